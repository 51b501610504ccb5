"""Every classifier on synthetic tables of extreme shapes, in each precision and memory order."""

from typing import Any

import numpy as np
from harness import Array, Bench, Row, quality, timed
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

MODELS = "LR", "LDA", "KLR", "SVM", "5-NN", "GMM", "MLP"
Shape = tuple[int, int, int]


class Mixtures(BaseEstimator):  # type: ignore[misc]
    """One mixture for each class."""

    def fit(self, x: Array, y: Array) -> "Mixtures":
        mixture = {"covariance_type": "diag", "random_state": 0, "reg_covar": 0.01}
        self.mixtures_ = [GaussianMixture(4, **mixture).fit(x[y == c]) for c in np.unique(y)]
        return self

    def predict(self, x: Array) -> Array:
        return np.asarray(np.argmax([m.score_samples(x) for m in self.mixtures_], axis=0))


def peer(name: str, rows: int, columns: int) -> Any:
    steps = {
        "LR": [LogisticRegression(max_iter=1000)],
        "LDA": [LinearDiscriminantAnalysis(solver="lsqr")],
        "KLR": [
            Nystroem(gamma=0.5 / columns, random_state=0),
            LogisticRegression(C=10, max_iter=1000),
        ],
        "SVM": [SVC(C=3, gamma=1 / columns, cache_size=1024)],
        "5-NN": [KNeighborsClassifier(5)],
        "GMM": [Mixtures()],
        "MLP": [
            MLPClassifier(
                (64,), max_iter=200 if rows < 1000 else 4, learning_rate_init=0.003, random_state=0
            )
        ],
    }
    return make_pipeline(StandardScaler(), *steps[name])


def table(shape: Shape, dtype: str) -> tuple[Array, Array, Array, Array]:
    """Overlapping classes of two clusters each, in correlated columns. A fifth more is for testing."""
    (rows, columns, classes), random = shape, np.random.default_rng(0)
    latent, total = min(columns, 32), rows + rows // 5
    cluster = random.permutation(total) % (2 * classes)
    x = random.normal(size=(2 * classes, latent))[cluster] + random.normal(size=(total, latent))
    x = x @ random.normal(size=(latent, columns)) + random.normal(size=(total, columns))
    x, y = x.astype(dtype), cluster // 2
    return x[:rows], y[:rows], x[rows:], y[rows:]


def side_by_side(
    bench: Bench, name: str, shape: Shape, dtype: str = "float32", order: Any = "C"
) -> list[Row]:
    x, y, test, truth = table(shape, dtype)
    paths = bench.scratch / "shape-train.npz", bench.scratch / "shape-test.npz"
    np.savez(paths[0], x=x, y=y)
    np.savez(paths[1], x=test, y=truth)
    x, test, model = (
        np.asarray(x, order=order),
        np.asarray(test, order=order),
        peer(name, *shape[:2]),
    )
    fit_seconds, _ = timed(lambda: model.fit(x, y))
    predict = getattr(model, "predict_proba", model.predict)
    predict_seconds, answers = timed(lambda: predict(test))
    predicted = answers.argmax(axis=1) if answers.ndim == 2 else answers
    ours = bench.job("classify", name, order, *paths)
    results = quality(np.mean(predicted == truth)), quality(ours["accuracy"])
    job = f"{name}, {shape[0]:,} × {shape[1]:,}, {shape[2]} classes"
    job += "" if (dtype, order) == ("float32", "C") else f", {dtype} {order}"
    one_row = timed(lambda: predict(test[:1]))[0], ours["row_seconds"]
    fit, later = (fit_seconds, ours["fit_seconds"]), (predict_seconds, ours["predict_seconds"])
    rows = [
        Row(f"{job}: fit", "scikit-learn", *fit, *results),
        Row(f"{job}: predict", "scikit-learn", *later),
    ]
    if name == "5-NN":
        # Its fit is a copy of the rows.
        rows = [
            Row(
                f"{job}: fit and predict",
                "scikit-learn",
                fit[0] + later[0],
                fit[1] + later[1],
                *results,
            )
        ]
    return [*rows, Row(f"{job}: one row", "scikit-learn", *one_row)]


def shapes(bench: Bench) -> list[Row]:
    rows = []
    for shape in (200, 4, 2), (1_000_000, 4, 2), (4000, 2000, 10), (20_000, 32, 500):
        for name in MODELS:
            # LIBSVM would take hours.
            size = (
                (min(shape[0], 20_000 if shape[2] == 2 else 4000), *shape[1:])
                if name == "SVM"
                else shape
            )
            rows += side_by_side(bench, name, size)
    return rows


def layouts(bench: Bench) -> list[Row]:
    forms = [(dtype, order) for dtype in ("float32", "float64") for order in "CF"]
    cases = [(name, (50_000, 64, 10), *form) for name in ("LR", "KLR") for form in forms]
    return [row for case in cases for row in side_by_side(bench, *case)[:2]]


def linfa(bench: Bench) -> list[Row]:
    shape = 50_000, 64, 10
    x, y, test, truth = table(shape, "float32")
    scale = StandardScaler().fit(x).transform
    train_path = bench.save("linfa-train", np.c_[scale(x), y].astype("float32"))
    test_path = bench.save("linfa-test", np.c_[scale(test), truth].astype("float32"))
    figures = bench.rust_peer("logistic", train_path, test_path)
    row = side_by_side(bench, "LR", shape, "float64")[0]
    row.peer, row.peer_seconds, row.peer_result = (
        "linfa",
        figures["seconds"],
        quality(figures["accuracy"]),
    )
    return [row]
