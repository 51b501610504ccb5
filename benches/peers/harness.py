"""Running phonara and timing peers, for the jobs of compare.py."""

import json
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import log_loss

ROOT = Path(__file__).resolve().parents[2]
Array = NDArray[Any]
T = TypeVar("T")


@dataclass
class Row:
    """One line of the table. Times are seconds."""

    job: str
    peer: str
    peer_seconds: float
    our_seconds: float
    peer_result: str = ""
    our_result: str = ""


def timed(work: Callable[[], T], runs: int = 1) -> tuple[float, T]:
    """The shortest time of some runs, and the last result."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def quality(accuracy: float, loss: float | None = None) -> str:
    return f"{accuracy:.1%}" + ("" if loss is None else f", {loss:.3f}")


def our_quality(figures: dict[str, Any]) -> str:
    return quality(figures["accuracy"], figures["log_loss"])


def peer_quality(classes: Array, probabilities: Array, labels: Array) -> str:
    accuracy = float(np.mean(classes[probabilities.argmax(axis=1)] == labels))
    return quality(accuracy, log_loss(labels, probabilities, labels=classes))


def build() -> dict[str, str]:
    """Builds everything before anything is timed, and returns the executables by name."""
    command = "cargo build --release --workspace --bin phonara --bench jobs"
    output = subprocess.check_output(
        [*command.split(), "--message-format=json-render-diagnostics"], cwd=ROOT
    )
    messages = map(json.loads, output.splitlines())
    return {m["target"]["name"]: m["executable"] for m in messages if m.get("executable")}


@dataclass
class Bench:
    """The data folder, a scratch folder and the thread count of one run."""

    data: Path
    scratch: Path
    threads: int
    executables: dict[str, str]

    def _json(self, name: str, *arguments: object) -> dict[str, Any]:
        command = [self.executables[name], *map(str, arguments)]
        return dict(json.loads(subprocess.check_output(command)))

    def cli(self, *arguments: object) -> dict[str, Any]:
        return self._json("phonara", *arguments, "--json", "--threads", self.threads)

    def job(self, name: str, *files: object) -> dict[str, Any]:
        return self._json("jobs", name, self.threads, *files)

    def save(self, name: str, values: Array) -> Path:
        path = self.scratch / f"{name}.npy"
        np.save(path, values)
        return path

    def phone_tables(self) -> tuple[Path, Path]:
        """The paper's 181 features of the training and test speakers."""
        train, test = self.scratch / "train.npz", self.scratch / "test.npz"
        if not test.exists():
            manifest = self.data / "librispeech" / "phones-train.csv"
            model = self.scratch / "front-end"
            self.cli("train", "phones", manifest, "--model", "lr", "-o", model)
            for path in (train, test):
                source = manifest.with_name(f"phones-{path.stem}.csv")
                self.cli("features", "segments", source, "--from", model, "-o", path)
        return train, test
