"""Feature extraction beside librosa and Praat."""

import kaldi_native_fbank as knf
import librosa
import numpy as np
import parselmouth
import soundfile
from harness import Array, Bench, Row, timed
from parselmouth.praat import call


def speech(bench: Bench, seconds: float, rate: int) -> Array:
    """Real speech, repeated as often as it takes. At another rate it is simply faster or slower."""
    paths = sorted((bench.data / "librispeech").glob("*/*.ogg"))[:60]
    parts = [soundfile.read(path, dtype="float32")[0] for path in paths]
    return np.resize(np.concatenate(parts), round(seconds * rate))


def librosa_mfcc(clip: Array, rate: int) -> Array:
    window = rate // 40
    sizes = {"n_fft": 1 << (window - 1).bit_length(), "win_length": window}
    return np.asarray(
        librosa.feature.mfcc(y=clip, sr=rate, n_mfcc=13, n_mels=24, hop_length=rate // 100, **sizes)
    )


def mfcc_of(bench: Bench, count: int, seconds: float, rate: int) -> tuple[Row, float]:
    """Beside the faster peer; and phonara's time for one streamed chunk."""
    clips = speech(bench, count * seconds, rate).reshape(count, -1)
    path, runs = bench.save("clips", clips), 1 if seconds > 60 else 3
    peers = {
        "librosa": timed(lambda: [librosa_mfcc(clip, rate) for clip in clips], runs)[0],
        "kaldi-native-fbank (Rust)": bench.rust_peer("mfcc", path, rate)["seconds"],
    }
    peer, ours = (
        min(peers, key=peers.__getitem__),
        bench.job("mfcc", bench.save("signal", clips.reshape(-1, 100)), clips.shape[1], rate),
    )
    job = f"MFCC, {count} × {seconds:g} s at {rate // 1000} kHz"
    return Row(job, peer, peers[peer], ours["seconds"]), ours["chunk_seconds"]


def mfcc(bench: Bench) -> list[Row]:
    cases = (100, 6, 16000), (1000, 0.3, 16000), (1, 3600, 16000), (100, 6, 8000), (100, 6, 48000)
    results = [mfcc_of(bench, *case) for case in cases]
    options = knf.MfccOptions()
    options.frame_opts.dither, options.mel_opts.num_bins = 0, 24
    online, chunks = knf.OnlineMfcc(options), speech(bench, 6, 16000).reshape(600, -1).tolist()
    seconds, _ = timed(lambda: [online.accept_waveform(16000, chunk) for chunk in chunks])
    streamed = Row("MFCC, one streamed 10 ms", "kaldi-native-fbank", seconds / 600, results[0][1])
    return [*(row for row, _ in results), streamed]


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
