"""Calibration: a map from a method's probabilities to better ones, learnt on the holdout."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression
from scipy.special import expit

from ensdist.metrics.predicted import Predicted
from ensdist.metrics.scores import Labels

Vector = NDArray[np.float64]
Map = Callable[[Vector], Vector]


def calibrate(calibration: str, test: Predicted, seen: Predicted, seen_y: Labels) -> Predicted:
    """Calibrate `test` by `seen`; for more than two classes, each against the rest, normalised."""
    if calibration == "none":
        return test
    proba = test.proba
    fit = {"isotonic": fit_isotonic, "platt": fit_platt}[calibration]

    def column(label: int) -> Vector:
        return fit(seen.proba[:, label], seen_y == label)(proba[:, label])

    if proba.shape[1] == 2:
        positive = column(1)
        return Predicted(np.column_stack([1 - positive, positive]))
    mapped = np.column_stack([column(label) for label in range(proba.shape[1])])
    mapped[mapped.sum(axis=1) == 0] = 1  # every class is ruled out: no preference
    return Predicted(mapped / mapped.sum(axis=1, keepdims=True))


def fit_isotonic(scores: Vector, positive: NDArray[np.bool_]) -> Map:
    """Pool adjacent violators (Zadrozny and Elkan 2002), stepping midway between blocks.

    >>> fit_isotonic(np.r_[0.2, 0.4, 0.6, 0.8], np.r_[0, 0, 1, 1] == 1)(np.r_[0.1, 0.49, 0.51, 0.9])
    array([0., 0., 1., 1.])
    """
    distinct, position, counts = np.unique(scores, return_inverse=True, return_counts=True)
    hits = np.bincount(position, weights=positive)
    starts = isotonic_regression(hits / counts, weights=counts).blocks[:-1]
    # From the counts, so that equal shares are equal floats and tie in the AUC.
    values = np.add.reduceat(hits, starts) / np.add.reduceat(counts, starts)
    below, above = distinct[starts[1:] - 1], distinct[starts[1:]]
    middle = (below + above) / 2
    steps = np.where(middle < above, middle, below)  # neighbouring floats have no middle
    return lambda new: values[steps.searchsorted(new)]


def fit_platt(scores: Vector, positive: NDArray[np.bool_]) -> Map:
    """Fit a sigmoid to Platt's (1999) softened targets, by Newton's method with step halving."""
    n_positive, n_negative = positive.sum(), (~positive).sum()
    targets = np.where(positive, (n_positive + 1) / (n_positive + 2), 1 / (n_negative + 2))
    centre = scores.mean()
    # Scores that differ by rounding error alone must not be stretched into a signal.
    scale = scores.std() if np.ptp(scores) > 1e-12 else np.inf
    x = (scores - centre) / scale

    def loss(line: Vector) -> float:
        logits = line[0] * x + line[1]
        return float(np.sum(np.logaddexp(0, logits) - targets * logits))

    line = np.zeros(2)
    for _ in range(100):
        step = _newton_step(x, expit(line[0] * x + line[1]), targets)
        current = loss(line)
        while loss(line - step) > current + 1e-9:
            step /= 2
        line -= step
        if np.abs(step).max() < 1e-9:
            break
    return lambda new: expit(line[0] * (new - centre) / scale + line[1])


def _newton_step(x: Vector, p: Vector, targets: Vector) -> Vector:
    """Solve the 2 x 2 system for (slope, intercept). The ridge covers constant scores."""
    weights, residuals = p * (1 - p), p - targets
    xx, x1, ones = np.sum(weights * x * x) + 1e-12, np.sum(weights * x), np.sum(weights) + 1e-12
    slope, intercept = np.sum(residuals * x), np.sum(residuals)
    return np.array([ones * slope - x1 * intercept, xx * intercept - x1 * slope]) / (
        xx * ones - x1 * x1
    )
