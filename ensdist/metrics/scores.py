"""The metrics of one fold.

They equal scikit-learn's, without the input checks that would cost more than a small trial's fit.
"""

from collections.abc import Callable
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.intp]
Probabilities = NDArray[np.float64]
Scorer = Callable[[Labels, Probabilities], float]

_ECE_BINS = 10


def accuracy(y: Labels, proba: Probabilities) -> float:
    """The share of rows whose most probable class, the first on a tie, is the true one."""
    return float(np.mean(proba.argmax(axis=1) == y))


def balanced_accuracy(y: Labels, proba: Probabilities) -> float:
    sizes = np.bincount(y)
    hits = np.bincount(y, weights=proba.argmax(axis=1) == y)
    return float(np.mean(hits[sizes > 0] / sizes[sizes > 0]))


def auc(y: Labels, proba: Probabilities) -> float:
    """The area under the ROC curve; Hand and Till's mean over pairs for more than two classes."""
    if proba.shape[1] == 2:
        return _outranks(proba[y == 1, 1], proba[y == 0, 1])
    rows = {label: proba[y == label] for label in np.unique(y)}
    pairs = permutations(rows, 2)
    return float(np.mean([_outranks(rows[a][:, a], rows[b][:, a]) for a, b in pairs]))


def _outranks(positive: NDArray[np.float64], negative: NDArray[np.float64]) -> float:
    """The chance that a positive scores above a negative, with ties counting half."""
    negative = np.sort(negative)
    twice = negative.searchsorted(positive, "left") + negative.searchsorted(positive, "right")
    return float(twice.sum() / (2 * len(positive) * len(negative)))


def rms(y: Labels, proba: Probabilities) -> float:
    """sqrt(Brier / 2): for two classes, the root mean squared error of the positive probability."""
    errors = proba - (y[:, None] == np.arange(proba.shape[1]))
    return float(np.sqrt(np.sum(errors**2) / (2 * len(y))))


def log_loss(y: Labels, proba: Probabilities) -> float:
    eps = np.finfo(np.float64).eps
    return float(-np.mean(np.log(proba[np.arange(len(y)), y].clip(eps, 1 - eps))))


def expected_calibration_error(y: Labels, proba: Probabilities) -> float:
    """The mean gap between confidence and accuracy, over ten equal bins of the top probability."""
    confidence = proba.max(axis=1)
    bins = np.minimum((confidence * _ECE_BINS).astype(np.intp), _ECE_BINS - 1)
    gaps = np.bincount(bins, weights=(proba.argmax(axis=1) == y) - confidence)
    return float(np.abs(gaps).sum() / len(y))


SCORERS: dict[str, Scorer] = {
    "acc": accuracy,
    "auc": auc,
    "rms": rms,
    "log_loss": log_loss,
    "balanced_acc": balanced_accuracy,
    "ece": expected_calibration_error,
}
