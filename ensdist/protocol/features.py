"""Features: what a method sees of a table, after imputation, one-hot encoding and the filter.

`X` is (rows, columns) with NaN for a missing cell and a category as its code.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]

_NUMERIC = -2
_MISSING_LEVEL = -1


@dataclass(frozen=True)
class Features:
    """For each feature, the column it comes from and the level it indicates, if any."""

    columns: NDArray[np.intp]
    levels: NDArray[np.intp]


def choose_features(
    X: Matrix, y: NDArray[np.intp], categorical: Collection[int], max_features: int
) -> Features:
    """The features of these rows; the best `max_features` if there are more (0 keeps all)."""
    pairs = [
        (column, level)
        for column in range(X.shape[1])
        for level in (_levels(X[:, column]) if column in categorical else [_NUMERIC])
    ]
    columns, levels = np.array(pairs, dtype=np.intp).T
    if not 0 < max_features < len(pairs):
        return Features(columns, levels)
    merit = signal_to_noise(encode(X, Features(columns, levels), np.ones(len(X), dtype=bool)), y)
    kept = np.sort(np.argsort(-merit, kind="stable")[:max_features])
    return Features(columns[kept], levels[kept])


def encode(X: Matrix, features: Features, train: NDArray[np.bool_]) -> Matrix:
    """All rows as (rows, features), with missing numbers replaced by the training rows' median."""
    encoded = X.take(features.columns, axis=1).astype(np.float64, copy=False)
    for j in np.flatnonzero(features.levels != _NUMERIC):
        encoded[:, j] = np.nan_to_num(encoded[:, j], nan=_MISSING_LEVEL) == features.levels[j]
    missing = np.isnan(encoded)
    for j in np.flatnonzero(missing.any(axis=0)):
        known = encoded[train & ~missing[:, j], j]
        encoded[missing[:, j], j] = np.median(known) if known.size else 0.0
    return encoded


def signal_to_noise(X: Matrix, y: NDArray[np.intp]) -> NDArray[np.float64]:
    """Golub's |mean1 - mean0| / (sd1 + sd0) of each feature; the largest one against the rest.

    >>> signal_to_noise(np.array([[0.0, 1, 7], [2, 1, 7], [4, 2, 7], [6, 2, 7]]), np.r_[0, 0, 1, 1])
    array([1.41421356,        inf, 0.        ])
    """
    labels = np.unique(y)
    best = np.zeros(X.shape[1])
    for label in labels[1:] if len(labels) <= 2 else labels:
        (mean1, sd1), (mean0, sd0) = _moments(X[y == label]), _moments(X[y != label])
        with np.errstate(divide="ignore", invalid="ignore"):
            best = np.fmax(best, np.abs(mean1 - mean0) / (sd1 + sd0))  # fmax makes 0/0 a 0
    return best


def _moments(rows: Matrix) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Means and sample deviations of the columns. Overwrites `rows`."""
    # Measured from the first row, a constant column has exactly no spread: otherwise its ratio
    # would be rounding error over rounding error.
    origin = rows[0].copy()
    rows -= origin
    offset = rows.mean(axis=0)
    rows -= offset
    rows *= rows
    return origin + offset, np.sqrt(rows.sum(axis=0) / max(len(rows) - 1, 1))


def _levels(codes: NDArray[np.float64]) -> list[int]:
    """The levels that get an indicator. Of two, one says it all."""
    seen = np.unique(np.nan_to_num(codes, nan=_MISSING_LEVEL)).astype(int).tolist()
    return seen[1:] if len(seen) == 2 else seen
