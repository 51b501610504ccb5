"""`train table` without options, beside a grid-searched SVC."""

from pathlib import Path

import numpy as np
from harness import Array, Bench, Row, quality, timed
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


def read(path: Path) -> tuple[Array, Array, Array | None]:
    """Features, labels and speakers."""
    cells = np.loadtxt(path, delimiter=",", dtype=str)
    has_speakers = int(cells[0, 0] == "speaker")
    return (
        cells[1:, has_speakers:-1].astype(float),
        cells[1:, -1],
        cells[1:, 0] if has_speakers else None,
    )


def write_wide(folder: Path) -> None:
    """3,000 training rows of 400 columns, most of which are noise."""
    x, y = make_classification(
        5000, 400, n_informative=30, n_redundant=120, n_classes=6, class_sep=1.5, random_state=0
    )
    header = ",".join([*(f"x{j}" for j in range(400)), "label"])
    for part, rows in (("train", slice(3000)), ("test", slice(3000, None))):
        np.savetxt(
            folder / f"wide-{part}.csv", np.c_[x, y][rows], "%.6g", ",", header=header, comments=""
        )


def side_by_side(bench: Bench, folder: Path, name: str) -> Row:
    train, test = folder / f"{name}-train.csv", folder / f"{name}-test.csv"
    (x, y, speakers), (test_x, test_y, _) = read(train), read(test)
    grid = {"svc__C": [1, 10, 100], "svc__gamma": np.array([0.3, 1, 3]) / x.shape[1]}
    folds = 3 if speakers is None else GroupKFold(4)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), SVC()), grid, cv=folds, n_jobs=bench.threads
    )
    seconds, _ = timed(lambda: search.fit(x, y, groups=speakers))
    fit = bench.cli("train", "table", train, "-o", bench.scratch / "model")
    ours = bench.cli("evaluate", bench.scratch / "model", test)["accuracy"]
    results = quality(search.score(test_x, test_y)), quality(ours)
    return Row(f"Tuned fit: {name}", "SVC, 3 × 3 grid", seconds, fit["fit_seconds"], *results)


def tables(bench: Bench) -> list[Row]:
    write_wide(bench.scratch)
    rows = [
        side_by_side(bench, bench.data / "tables", name) for name in ("letter", "satimage", "vowel")
    ]
    return [*rows, side_by_side(bench, bench.scratch, "wide")]
