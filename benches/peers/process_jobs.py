"""Whole commands, reading and writing included, beside Python that has already started."""

import pickle
from pathlib import Path
from typing import Any

import librosa
import numpy as np
import pandas as pd
import soundfile
from feature_jobs import librosa_mfcc, speech
from harness import Bench, Row, timed
from shape_jobs import peer, table


def tables(bench: Bench, shape: tuple[int, int, int]) -> list[Row]:
    x, y, _, _ = table(shape, "float64")
    path, model = bench.scratch / "table.csv", bench.scratch / "model"
    pd.DataFrame(x).assign(label=y).to_csv(path, index=False, float_format="%.6g")

    def train() -> Any:
        frame = pd.read_csv(path)
        fitted = peer("LR", *shape[:2]).fit(frame.drop(columns="label"), frame["label"])
        model.with_suffix(".pickle").write_bytes(pickle.dumps(fitted))
        return fitted

    def predict() -> str:
        probabilities = fitted.predict_proba(pd.read_csv(path).drop(columns="label"))
        return str(pd.DataFrame(probabilities).to_json(orient="values", double_precision=15))

    seconds, fitted = timed(train)
    ours, _ = timed(lambda: bench.run("train", "table", path, "-o", model, "--model", "lr"))
    job, peers = f"CSV of {shape[0]:,} × {shape[1]:,}", "pandas, scikit-learn"
    return [
        Row(f"`train` LR, {job}", peers, seconds, ours),
        Row(
            f"`predict`, {job}",
            peers,
            timed(predict)[0],
            timed(lambda: bench.run("predict", model, path))[0],
        ),
    ]


def features(bench: Bench, name: str, seconds: int, rate: int) -> Row:
    path, output = bench.scratch / name, bench.scratch / "frames.npy"
    with soundfile.SoundFile(path, "w", rate, 1) as file:
        for block in speech(bench, seconds, rate).reshape(seconds, -1):
            file.write(block)

    def extract(path: Path = path) -> None:
        np.save(output, librosa_mfcc(librosa.load(path, sr=None)[0], rate))

    ours, _ = timed(lambda: bench.run("features", "mfcc", path, "-o", output), runs=2)
    job = f"`features mfcc`, {seconds} s of {path.suffix[1:].upper()} at {rate // 1000} kHz"
    return Row(job, "librosa", timed(extract, runs=2)[0], ours)


def processes(bench: Bench) -> list[Row]:
    rows = [
        row
        for shape in ((200, 4, 2), (1_000_000, 4, 2), (4000, 2000, 10))
        for row in tables(bench, shape)
    ]
    audio = (
        ("a.wav", 3600, 16000),
        ("a.flac", 600, 48000),
        ("a.ogg", 600, 16000),
        ("a.mp3", 600, 16000),
    )
    return rows + [features(bench, *case) for case in audio]
