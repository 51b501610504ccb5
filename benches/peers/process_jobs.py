"""Whole commands, reading and writing included."""

import os
import subprocess
import sys
from pathlib import Path

import librosa
import numpy as np
import pandas as pd
import soundfile
from feature_jobs import librosa_mfcc, speech
from harness import Bench, Row, timed
from shape_jobs import table

IMPORTS = """
import pickle, time, pandas
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
start = time.perf_counter()
"""
TRAIN = """
frame = pandas.read_csv({path!r})
model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
model.fit(frame.drop(columns="label"), frame["label"])
with open({model!r}, "wb") as file:
    pickle.dump(model, file)
"""
PREDICT = """
with open({model!r}, "rb") as file:
    model = pickle.load(file)
probabilities = model.predict_proba(pandas.read_csv({path!r}).drop(columns="label"))
pandas.DataFrame(probabilities).to_json(orient="values", double_precision=15)
"""


def command(bench: Bench, job: str, script: str, *arguments: object) -> Row:
    """Process against process. The peer's result is its time after Python's start and imports."""
    threads = {f"{library}_NUM_THREADS": str(bench.threads) for library in ("OMP", "OPENBLAS")}
    program = [sys.executable, "-c", f"{IMPORTS}{script}print(time.perf_counter() - start)"]
    whole, work = timed(lambda: subprocess.check_output(program, env=os.environ | threads), runs=2)
    ours, _ = timed(lambda: bench.run(*arguments), runs=2)
    return Row(
        job, "pandas, scikit-learn", whole, ours, f"{float(work) * 1e3:.0f} ms after imports"
    )


def tables(bench: Bench, shape: tuple[int, int, int]) -> list[Row]:
    x, y, _, _ = table(shape, "float64")
    path, model = bench.scratch / "table.csv", bench.scratch / "model"
    pd.DataFrame(x).assign(label=y).to_csv(path, index=False, float_format="%.6g")
    files, job = (
        {"path": str(path), "model": f"{model}.pickle"},
        f"CSV of {shape[0]:,} × {shape[1]:,}",
    )
    train = "train", "table", path, "-o", model, "--model", "lr"
    return [
        command(bench, f"`train` LR, {job}", TRAIN.format(**files), *train),
        command(bench, f"`predict`, {job}", PREDICT.format(**files), "predict", model, path),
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
