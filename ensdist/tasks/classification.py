"""Classification: each row belongs to one of a few classes, and a model gives probabilities."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ensdist.tasks.classifiers import predict_classes
from ensdist.tasks.predicted import Predicted
from ensdist.tasks.task import Task

Matrix = NDArray[np.float64]
Moments = tuple[NDArray[np.float64], NDArray[np.float64]]

_LARGE = 1e6


def signal_to_noise(X: Matrix, y: NDArray[np.intp]) -> NDArray[np.float64]:
    """Golub's |mean1 - mean0| / (sd1 + sd0) of each feature, by which the filter ranks them.

    With more than two classes it is the largest such ratio of one class against the rest.

    >>> signal_to_noise(np.array([[0.0, 1, 7], [2, 1, 7], [4, 2, 7], [6, 2, 7]]), np.r_[0, 0, 1, 1])
    array([1.41421356,        inf, 0.        ])
    """
    return _largest_ratio(X, y, _moments)


def rough_signal_to_noise(X: csr_array, y: NDArray[np.intp]) -> NDArray[np.float64]:
    """`signal_to_noise` up to rounding, computed from the stored values of a sparse matrix."""
    # Rounding gives a spread to values that have none, so that inf may be any large number.
    is_constant = X.max(axis=0).toarray().ravel() == X.min(axis=0).toarray().ravel()
    return np.where(is_constant, 0, np.minimum(_largest_ratio(X, y, _sparse_moments), _LARGE))


def _largest_ratio(X: Any, y: NDArray[np.intp], moments: Callable[[Any], Moments]) -> Matrix:
    labels = np.unique(y)
    best = np.zeros(X.shape[1])
    for label in labels[1:] if len(labels) <= 2 else labels:
        (mean1, sd1), (mean0, sd0) = moments(X[y == label]), moments(X[y != label])
        with np.errstate(divide="ignore", invalid="ignore"):
            best = np.fmax(best, np.abs(mean1 - mean0) / (sd1 + sd0))  # fmax makes 0/0 a 0
    return best


def _moments(rows: Matrix) -> Moments:
    """Means and sample deviations of the columns. Overwrites `rows`."""
    # Measured from the first row, a constant column has exactly no spread: otherwise its ratio
    # would be rounding error over rounding error.
    origin = rows[0].copy()
    rows -= origin
    offset = rows.mean(axis=0)
    rows -= offset
    rows *= rows
    return origin + offset, np.sqrt(rows.sum(axis=0) / max(len(rows) - 1, 1))


def _sparse_moments(rows: csr_array) -> Moments:
    n, width = rows.shape
    mean = np.bincount(rows.indices, rows.data, width) / max(n, 1)
    stored = np.bincount(rows.indices, (rows.data - mean[rows.indices]) ** 2, width)
    zeros = (n - np.bincount(rows.indices, minlength=width)) * mean**2
    return mean, np.sqrt((stored + zeros) / max(n - 1, 1))


CLASSIFICATION = Task(
    name="classification",
    dtype=np.intp,
    prediction=Predicted,
    predict=predict_classes,
    # The root of the Brier score rewards both the order and the size of the probabilities. AUC
    # can prefer a candidate that always predicts one class.
    tune_metric="rms",
    leading_metric="auc",
    calibrations=("none", "isotonic", "platt"),
    is_stratified=True,
    merit=signal_to_noise,
    sparse_merit=rough_signal_to_noise,
)
