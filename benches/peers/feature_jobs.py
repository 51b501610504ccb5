"""Feature extraction beside librosa and Praat."""

import librosa
import numpy as np
import parselmouth
import soundfile
from harness import Array, Bench, Row, timed
from parselmouth.praat import call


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


def voice(bench: Bench) -> list[Row]:
    """Both sides read the files. phonara's time is that of the whole process."""

    def peer() -> None:
        for path in sorted((bench.data / "voiced").glob("*.flac")):
            sound = parselmouth.Sound(str(path))
            pitch = sound.to_pitch(pitch_floor=75, pitch_ceiling=500)
            pulses = call([sound, pitch], "To PointProcess (cc)")
            call(pulses, "Get jitter (local)", 0, 0, 1e-4, 0.02, 1.3)
            call([sound, pulses], "Get shimmer (local)", 0, 0, 1e-4, 0.02, 1.3, 1.6)
            call(sound.to_harmonicity_cc(), "Get mean", 0, 0)

    manifest, output = bench.data / "voiced" / "voices.csv", bench.scratch / "voice.csv"
    ours, _ = timed(lambda: bench.cli("features", "voice", manifest, "-o", output), runs=3)
    return [Row("Voice measures of 208 vowels", "Praat", timed(peer)[0], ours)]
