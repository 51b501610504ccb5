"""Writes the reference values that the tests compare phonara with.

Run it from anywhere with the packages of benches/peers/requirements.txt installed.
"""

import json
from pathlib import Path
from typing import Any

import kaldi_native_fbank as knf
import librosa
import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_toeplitz
from sklearn import metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

Array = NDArray[Any]


def rounded(values: Array, digits: int) -> Any:
    return np.round(np.asarray(values, dtype=float), digits).tolist()


def signal() -> Array:
    """A chirp in noise with an offset, after some digital silence, as 16-bit values."""
    n = np.arange(4000)
    chirp = 8000 * np.sin(0.03 * n + 2e-4 * n**2)
    noisy = chirp + 300 * np.random.default_rng(0).normal(size=n.size) + 150
    return np.concatenate([np.zeros(1200), noisy]).round()


def kaldi(options: Any, computer: Any, samples: Array, rate: int) -> Array:
    options.frame_opts.dither = 0
    options.frame_opts.samp_freq = rate
    online = computer(options)
    online.accept_waveform(rate, samples.tolist())
    online.input_finished()
    return np.array([online.get_frame(i) for i in range(online.num_frames_ready)])


def features() -> dict[str, Any]:
    samples = signal()
    scaled = (samples / 32768).astype(np.float32)
    cases = []
    for rate in (8000, 16000, 44100):
        mel = librosa.feature.melspectrogram(y=scaled, sr=rate)
        values = {
            "kaldi_fbank": kaldi(knf.FbankOptions(), knf.OnlineFbank, samples, rate),
            "kaldi_mfcc": kaldi(knf.MfccOptions(), knf.OnlineMfcc, samples, rate),
            "librosa_fbank": librosa.power_to_db(mel).T,
            "librosa_mfcc": librosa.feature.mfcc(y=scaled, sr=rate).T,
        }
        cases.append({"rate": rate} | {k: rounded(v, 4) for k, v in values.items()})
    return {"signal": samples.astype(int).tolist(), "cases": cases} | prediction(samples)


def all_pole(lags: Array) -> tuple[Array, Array]:
    """The predictor, and cepstra 1 to 12 of its model by way of the log spectrum."""
    predictor = solve_toeplitz(lags[:-1] * np.r_[1 + 1e-6, np.ones(len(lags) - 2)], lags[1:])
    spectrum = np.fft.rfft(np.r_[1, -predictor], 8192)
    return predictor, np.fft.irfft(-2 * np.log(np.abs(spectrum)))[1:13]


def prediction(samples: Array) -> dict[str, Any]:
    """LPC, its cepstra and PLP of frame 15 at 16 kHz."""
    frame = samples[2400:2800] - samples[2400:2800].mean()
    frame = (frame - 0.97 * np.r_[frame[0], frame[:-1]]) * np.hamming(400)
    predictor, cepstra = all_pole(np.correlate(frame, frame, "full")[399:410])
    bands = np.exp(kaldi(knf.FbankOptions(), knf.OnlineFbank, samples, 16000)[15])
    square = (700 * np.expm1(np.linspace(np.log1p(20 / 700), np.log1p(8000 / 700), 25)[1:-1])) ** 2
    loudness = np.cbrt(
        bands * (square / (square + 1.6e5)) ** 2 * (square + 1.44e6) / (square + 9.61e6)
    )
    plp = all_pole(np.fft.irfft(np.pad(loudness, 1, mode="edge"))[:13])[1]
    return {"lpc": rounded(predictor, 6), "lpcc": rounded(cepstra, 6), "plp": rounded(plp, 6)}


def mixtures() -> dict[str, Any]:
    """Eight steps of EM from unit covariances around the first three rows."""
    x, _ = blobs(3, 90, 1)
    starts = {
        "spherical": np.ones(3),
        "diag": np.ones((3, 5)),
        "tied": np.eye(5),
        "full": np.array([np.eye(5)] * 3),
    }
    values: dict[str, Any] = {"x": x.tolist()}
    for shape, start in starts.items():
        model = GaussianMixture(
            3,
            covariance_type=shape,
            tol=0,
            reg_covar=0,
            max_iter=8,
            weights_init=np.ones(3) / 3,
            means_init=x[:3],
            precisions_init=start,
        ).fit(x)
        values[shape] = {
            "means": rounded(model.means_, 8),
            "log_densities": rounded(model.score_samples(x), 8),
            "bic": model.bic(x),
            "aic": model.aic(x),
        }
    return values


def blobs(classes: int, rows: int, seed: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(rows) % (classes + 1) % classes)
    x = rng.normal(size=(rows, 5)) + 1.5 * np.eye(5)[y]
    return (x * [1, 2, 0.5, 1, 1] + [0, 3, 0, -1, 0]).round(3), y


def logistic(x: Array, y: Array, test: Array, **options: Any) -> Array:
    weights = options.pop("sample_weight", None)
    model = LogisticRegression(C=4, tol=1e-12, solver="newton-cg", **options)
    return np.asarray(model.fit(x, y, sample_weight=weights).predict_proba(test))


def classifiers(classes: int) -> dict[str, Any]:
    (x, y), (test, _) = blobs(classes, 90, 1), blobs(classes, 12, 2)
    weights = 0.5 + np.arange(len(y)) % 3
    values = {
        "linear": logistic(x, y, test),
        "weighted": logistic(x, y, test, sample_weight=weights),
        "balanced": logistic(x, y, test, class_weight="balanced"),
    }
    kernels = {
        "rbf": Nystroem("rbf", gamma=0.1, n_components=90),
        "poly": Nystroem("poly", gamma=0.1, degree=2, coef0=1, n_components=90),
    }
    for name, kernel in kernels.items():
        values[name] = logistic(kernel.fit_transform(x), y, kernel.transform(test))
    lda = LinearDiscriminantAnalysis(solver="eigen").fit(x, y)
    values["lda_projection"] = lda.transform(test) - lda.transform(x).mean(axis=0)
    values["lda"] = lda.predict_proba(test)
    shrunk = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.3)
    values["lda_shrunk"] = shrunk.fit(x, y).predict_proba(test)
    values["knn"] = KNeighborsClassifier(5).fit(x, y).predict_proba(test)
    values["ova"] = (
        OneVsRestClassifier(LogisticRegression(C=4, tol=1e-12)).fit(x, y).predict_proba(test)
    )
    for name, sample_weight in (("rbf", None), ("linear", None), ("rbf", weights)):
        svc = SVC(C=2, kernel=name, gamma=0.1, tol=1e-6, decision_function_shape="ovo")
        decisions = svc.fit(x, y, sample_weight).decision_function(test).reshape(len(test), -1)
        # scikit-learn turns LIBSVM's sign around when there are two classes.
        key = f"svm_{name}" if sample_weight is None else "svm_weighted"
        values[key] = -decisions if classes == 2 else decisions
    inputs = {"x": x.tolist(), "y": y.tolist(), "test": test.tolist()}
    return inputs | {name: rounded(value, 8) for name, value in values.items()}


def scores(classes: int) -> dict[str, Any]:
    """Two classes get coarse probabilities, so that many scores are tied."""
    rng = np.random.default_rng(classes)
    y = rng.permutation(np.arange(80) % (classes + 1) % classes)
    p = rng.random((80, classes)) + 0.3 * np.eye(classes)[y]
    p /= p.sum(axis=1, keepdims=True)
    values = {}
    if classes == 2:
        second = np.floor(p[:, 1] * 8) / 8 + 1 / 16
        p = np.column_stack([1 - second, second])
        values["auc"] = metrics.roc_auc_score(y, second)
    else:
        values["top10_accuracy"] = metrics.top_k_accuracy_score(y, p, k=10)
    values["accuracy"] = metrics.accuracy_score(y, p.argmax(axis=1))
    values["balanced_accuracy"] = metrics.balanced_accuracy_score(y, p.argmax(axis=1))
    values["log_loss"] = metrics.log_loss(y, p)
    values["brier"] = metrics.brier_score_loss(y, p)
    per_class = metrics.precision_recall_fscore_support(y, p.argmax(axis=1), zero_division=0)
    return {
        "y": y.tolist(),
        "probabilities": rounded(p, 10),
        "metrics": values,
        "per_class": rounded(np.transpose(per_class), 10),
        "confusion": metrics.confusion_matrix(y, p.argmax(axis=1)).tolist(),
    }


def main() -> None:
    files = {
        "features": features(),
        "classifiers": [classifiers(2), classifiers(4)],
        "mixtures": mixtures(),
        "metrics": [scores(2), scores(14)],
    }
    for name, contents in files.items():
        text = json.dumps(contents, separators=(",", ":"))
        Path(__file__).with_name(f"{name}.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
