"""Predicting rows that have neither level of a feature that had two levels in the training rows.

One indicator encodes such a feature, and a tree sends every row to one of its two sides. A new
level or a missing cell would thus pass for one of the known levels. So the row is predicted under
each of them, and the predictions are averaged by how common the levels were.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from ensdist.protocol import Features
from ensdist.tasks import ModelOutput

#: Each feature that is averaged over doubles the predictions that a row takes.
_MOST_AVERAGED = 6


@dataclass(frozen=True)
class LevelPairs:
    """The features that had two levels and no missing cell in a fit's training rows."""

    #: Their positions in the dataset, and in what the estimator is given.
    columns: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    #: (features, 2) the codes of their two levels, and (features,) the share of the second.
    codes: NDArray[np.intp] = field(default_factory=lambda: np.empty((0, 2), np.intp))
    shares: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))

    def has_neither(self, X: Any) -> bool:
        """Whether any of these rows, which are coded as `Dataset.X`, has neither of two levels."""
        return bool((self._indicators(_block(X, self.columns)) % 1).any())

    def mark(self, encoded: Any, X: Any) -> Any:
        """The encoded rows, with the share as the indicator where `X` has neither level."""
        if not self.has_neither(X):
            return encoded
        return _with_block(encoded, self.positions, self._indicators(_block(X, self.columns)))

    def average(self, predict: Callable[[Any], ModelOutput], X: Any) -> ModelOutput:
        """Predict encoded rows that have been marked, or a frame with categorical columns."""
        if not self.positions:
            return predict(X)
        if is_frame := isinstance(X, pd.DataFrame):
            found = np.column_stack([X.iloc[:, at].cat.codes for at in self.positions])
            seconds = self._indicators(found)
        else:
            seconds = _block(X, self.positions)
        if not (seconds % 1).any():
            return predict(X)
        rows, seconds, weights = _completions(seconds)
        if is_frame:
            completed = X.iloc[rows].copy()
            for position, codes, second in zip(self.positions, self.codes, seconds.T, strict=True):
                dtype, chosen = X.dtypes.iloc[position], codes[second.astype(np.intp)]
                completed.isetitem(position, pd.Categorical.from_codes(chosen, dtype=dtype))
        else:
            completed = _with_block(X[rows], self.positions, seconds)
        output = predict(completed)
        mixing = sparse.csr_array((weights, (rows, np.arange(len(rows)))))
        return replace(
            output,
            predicted=output.predicted.mix_rows(mixing),
            by_size={size: each.mix_rows(mixing) for size, each in output.by_size.items()},
            # Votes cannot be averaged, so they are those for the commonest levels.
            votes=None if output.votes is None else output.votes[:, : X.shape[0]],
        )

    def _indicators(self, found: NDArray[Any]) -> NDArray[np.float64]:
        """Turn codes into 0 for the first level, 1 for the second, and the share for any other."""
        is_second = found == self.codes[:, 1]
        return np.where(is_second | (found == self.codes[:, 0]), is_second, self.shares)


def level_pairs(X: Any, categorical: Iterable[int], features: Features | None) -> LevelPairs:
    """Find the `categorical` columns that have two levels in the training rows `X`.

    `features` is the encoding that was learnt from those rows, or None if they are not encoded.
    """
    kept = range(X.shape[1]) if features is None else features.columns.tolist()
    place = {column: position for position, column in enumerate(kept)}
    columns, codes, shares = [], [], []
    X = X.tocsc() if sparse.issparse(X) else X
    for column in sorted(place.keys() & categorical):
        found, counts = np.unique(_block(X, [column]), return_counts=True)
        if len(found) == 2 and not np.isnan(found).any():
            columns.append(column)
            codes.append(found)
            shares.append(counts[1] / counts.sum())
    positions = [place[column] for column in columns]
    return LevelPairs(columns, positions, np.array(codes, np.intp).reshape(-1, 2), np.array(shares))


def _completions(
    seconds: NDArray[np.float64],
) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.float64]]:
    """List every way to fill in the unknown levels, with the row it comes from and its weight.

    The list starts with each row under the commoner levels. In a row with very many unknown
    levels, only the most evenly split features are averaged over, and the others keep that level.
    """
    doubt = np.minimum(seconds, 1 - seconds)
    ranks = np.argsort(np.argsort(-doubt, axis=1, kind="stable"), axis=1)
    doubt[ranks >= _MOST_AVERAGED] = 0
    rows, weights, seconds = np.arange(len(seconds)), np.ones(len(seconds)), seconds.round()
    for feature in np.flatnonzero(doubt.any(axis=0)):
        at = np.flatnonzero(doubt[rows, feature])
        shares, twins = doubt[rows[at], feature], seconds[at]
        twins[:, feature] = 1 - twins[:, feature]
        rows, seconds = np.r_[rows, rows[at]], np.vstack([seconds, twins])
        weights = np.r_[weights, weights[at] * shares]
        weights[at] *= 1 - shares
    return rows, seconds, weights


def _block(X: Any, columns: list[int]) -> NDArray[np.float64]:
    return X[:, columns].toarray() if sparse.issparse(X) else X[:, columns]


def _with_block(X: Any, columns: list[int], values: NDArray[np.float64]) -> Any:
    changed = X.tolil() if sparse.issparse(X) else X.copy()
    changed[:, columns] = values
    return changed.tocsr() if sparse.issparse(X) else changed
