"""What the boosters share: their columns, and one rule for the number of rounds.

A first fit stops early on a fifth of the training rows. A second, on all of them, runs for as many
rounds as were best, so that a booster learns from the same rows as the methods beside it.
"""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.dummy import DummyClassifier

from ensdist.methods.baselines import Baseline

Labels = NDArray[np.intp]
#: Rows and their labels.
Part = tuple[Any, Labels]

_MAX_ROUNDS = 1_000
#: A few rows can favour the very first round by chance.
_MIN_ROUNDS = 20
_PATIENCE = 20


class Booster(Baseline):
    """It takes a matrix, or a frame with categorical columns and missing cells.

    `n_estimators` is the most rounds, and `early_stopping_rounds` the patience: 0 runs them all.

    Attributes
    ----------
    n_rounds_ : the number of rounds of the final fit.
    """

    #: The library's own name for `n_estimators`.
    _rounds_name: ClassVar[str] = "n_estimators"
    _max_levels: ClassVar[int | None] = None

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        if isinstance(self.model_, DummyClassifier):
            return self.model_.predict_proba(X)
        proba = np.asarray(self._proba(self._matrix(X)), dtype=np.float64)
        return proba / proba.sum(axis=1, keepdims=True)  # it may have been in single precision

    def predict(self, X: Any) -> NDArray[Any]:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _fit(self, X: Any, y: Labels) -> Any:
        X = self._learn_columns(X)
        if not _varies(X):
            return DummyClassifier().fit(X, y)
        params = dict(self._params)
        rounds = params.pop(self._rounds_name, params.pop("n_estimators", _MAX_ROUNDS))
        patience = params.pop("early_stopping_rounds", _PATIENCE)
        stop = _stopping_rows(y, self.random_state)
        if patience and stop.any() and _varies(X[~stop]):
            first = self._make(rounds, params, len(y))
            best = self._best_round(first, (X[~stop], y[~stop]), (X[stop], y[stop]), patience)
            rounds = min(max(best, _MIN_ROUNDS), rounds)
        self.n_rounds_ = rounds
        return self._train(self._make(rounds, params, len(y)), (X, y))

    def _learn_columns(self, X: Any) -> Any:
        """Note each category's levels, the commonest first, and each number's origin."""
        self._levels: dict[int, pd.Index] = {}
        self._origins = np.zeros(X.shape[1])
        if issparse(X):
            return X
        for position, dtype in enumerate(getattr(X, "dtypes", ())):
            if isinstance(dtype, pd.CategoricalDtype):
                counts = X.iloc[:, position].value_counts(sort=False)
                seen = counts[counts > 0].sort_values(ascending=False, kind="stable")
                self._levels[position] = pd.Index(seen.index.tolist()[: self._max_levels])
        # Two of the libraries round to single precision, which would hide a time stamp's seconds.
        values = self._matrix(X)
        self._origins = np.nan_to_num(np.clip(0, np.fmin.reduce(values), np.fmax.reduce(values)))
        return values - self._origins

    def _matrix(self, X: Any) -> Any:
        """Numbers, with a category as its code. A level that is new counts as missing."""
        if issparse(X):
            return X
        if self._levels:
            X = X.copy()
            for position, levels in self._levels.items():
                codes = levels.get_indexer(X.iloc[:, position].astype(object))
                X.isetitem(position, np.where(codes < 0, np.nan, codes))
        return np.asarray(X, dtype=np.float64) - self._origins

    def _train(self, model: Any, part: Part, **options: Any) -> Any:
        return model.fit(*part, **options)

    def _proba(self, X: Any) -> Any:
        return self.model_.predict_proba(X)

    @abstractmethod
    def _make(self, rounds: int, params: dict[str, Any], n_rows: int) -> Any:
        """The library's classifier, unfitted."""

    @abstractmethod
    def _best_round(self, model: Any, train: Part, stop: Part, patience: int) -> int:
        """Fit the model, and count its rounds up to the lowest log loss on `stop`."""


def _stopping_rows(y: Labels, seed: int | None) -> NDArray[np.bool_]:
    """A random fifth of each class, rounded so that a class of one or two rows gives none."""
    rng, stop = np.random.default_rng(seed), np.zeros(len(y), dtype=bool)
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        stop[rng.choice(rows, round(len(rows) / 5), replace=False)] = True
    return stop


def _varies(X: Any) -> bool:
    """Whether any column has two values. CatBoost refuses a table in which none has."""
    if issparse(X):
        return (X.max(axis=0) != X.min(axis=0)).nnz > 0
    return bool(np.ptp(np.nan_to_num(X, nan=-1e38), axis=0).any())
