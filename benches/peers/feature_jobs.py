"""Feature extraction beside librosa."""

import librosa
import numpy as np
import soundfile
from harness import Array, Bench, Row, timed


def speech_clips(bench: Bench, count: int, seconds: int) -> Array:
    """Equally long stretches of real speech, one in each row."""
    paths = sorted((bench.data / "librispeech").glob("*/*.ogg"))[: 2 * count]
    speech = np.concatenate([soundfile.read(path, dtype="float32")[0] for path in paths])
    return speech[: count * seconds * 16000].reshape(count, -1)


def mfcc(bench: Bench) -> list[Row]:
    clips = speech_clips(bench, 100, 6)

    def peer() -> None:
        for clip in clips:
            librosa.feature.mfcc(
                y=clip, sr=16000, n_mfcc=13, n_mels=24, n_fft=512, win_length=400, hop_length=160
            )

    seconds, _ = timed(peer, runs=5)
    ours = bench.job("mfcc", bench.save("clips", clips))["seconds"]
    return [Row("MFCC of 100 clips of 6 s", "librosa", seconds, ours)]
