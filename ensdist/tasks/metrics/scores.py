"""The metrics of one fold's probabilities, and of the order of its scores.

They equal scikit-learn's, without the input checks that would cost more than a small trial's fit.
"""

from itertools import permutations

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.intp]
Probabilities = NDArray[np.float64]

_ECE_BINS = 10


def auc(y: Labels, ranking: Probabilities) -> float:
    """The area under the ROC curve; Hand and Till's mean over pairs for more than two classes."""
    present = np.flatnonzero(np.bincount(y))
    if len(present) < 2:
        return np.nan
    if ranking.shape[1] == 2:
        return _outranks(ranking[y == 1, 1], ranking[y == 0, 1])
    rows = {label: ranking[y == label] for label in present}
    pairs = permutations(rows, 2)
    return float(np.mean([_outranks(rows[a][:, a], rows[b][:, a]) for a, b in pairs]))


def _outranks(positive: NDArray[np.float64], negative: NDArray[np.float64]) -> float:
    """The chance that a positive scores above a negative, with ties counting half."""
    # Searching for values in their order is several times quicker.
    positive, negative = np.sort(positive), np.sort(negative)
    twice = negative.searchsorted(positive, "left") + negative.searchsorted(positive, "right")
    return float(twice.sum() / (2 * len(positive) * len(negative)))


def average_precision(y: Labels, ranking: Probabilities) -> float:
    """The area under the precision-recall curve, as a sum of steps: lines would flatter it.

    For more than two classes, the mean of each class that the fold has against the rest.
    """
    present = np.flatnonzero(np.bincount(y))
    if len(present) < 2:
        return np.nan
    labels = [1] if ranking.shape[1] == 2 else present
    return sum(_mean_precision(ranking[:, label], y == label) for label in labels) / len(labels)


def _mean_precision(scores: NDArray[np.float64], positive: NDArray[np.bool_]) -> float:
    """The precision at each positive row's score as the threshold, averaged over those rows."""
    cuts = np.sort(scores[positive])
    found = len(cuts) - cuts.searchsorted(cuts)
    flagged = len(scores) - np.sort(scores).searchsorted(cuts)
    return float((found / flagged).sum() / len(cuts))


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
