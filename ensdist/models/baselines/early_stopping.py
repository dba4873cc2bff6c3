"""What the boosters share: their columns, and one rule for the number of rounds.

A first fit stops early on a fifth of the training rows. A second, on all of them, runs for as many
rounds as were best, so that a booster learns from the same rows as the methods beside it. On an
inner split there is only one fit, which stops on the rows that the split leaves out.
"""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.dummy import DummyClassifier, DummyRegressor

from ensdist.models.algorithms.aliases import with_main_names
from ensdist.models.baselines.baseline import (
    Baseline,
    BaselineClassifier,
    BaselineRegressor,
    TrainingSet,
)

_MAX_ROUNDS = 1_000
#: A few rows can favour the very first round by chance.
_MIN_ROUNDS = 20
_PATIENCE = 20
_STOPPING_SHARE = 0.2
#: The rounds of a booster that cannot stop early, as in XGBoost, LightGBM and scikit-learn.
_FIXED_ROUNDS = 100
#: The number of bins into which a feature's values are put.
_USUAL_BINS, _FEWEST_BINS, _ROWS_PER_BIN = 254, 63, 25


class Booster(Baseline):
    """A gradient booster. It takes a matrix, or a frame with categorical columns and missing cells.

    `n_estimators` is the most rounds, and `early_stopping_rounds` the patience: 0 runs them all.

    Attributes
    ----------
    n_rounds_ : the number of rounds that it predicts with. `model_` may hold some more.
    """

    #: Its name in the table of algorithms.
    _name: ClassVar[str]
    _max_levels: ClassVar[int | None] = None
    #: The parameter for the number of bins, if lowering it saves time.
    _bins_parameter: ClassVar[str | None] = None
    #: A smaller fall of the loss does not count as progress.
    _tolerance: ClassVar[float]

    def _library_params(self) -> dict[str, Any]:
        return with_main_names(self._name, self._params)

    def _fit(self, rows: TrainingSet) -> Any:
        X, params = self._learn_columns(rows.X), dict(rows.params)
        if not _varies(X):
            return self._fit_constant(replace(rows, X=X))
        given = params.pop("n_estimators", None)
        fixed, most = (_FIXED_ROUNDS, _MAX_ROUNDS) if given is None else (given, given)
        patience = params.pop("early_stopping_rounds", _PATIENCE)
        share = params.pop("validation_fraction", None) or _STOPPING_SHARE
        if share >= 1:  # a number of rows
            share /= len(rows.y)
        rows = replace(rows, X=X, params=params)

        def stop_early(train: TrainingSet, stop: TrainingSet) -> Any:
            model = self._make(most, train.params, len(rows.y))
            best = self._best_round(model, train, stop, patience)
            self.n_rounds_ = min(max(best, _MIN_ROUNDS), most)
            return model

        if not self._can_stop(params):
            self.n_rounds_ = fixed
        elif not patience:
            self.n_rounds_ = most
        elif stop := rows.validation:
            rows = replace(rows, params=self._fewer_bins(len(rows.y)) | params)
            return stop_early(rows, replace(stop, X=self._matrix(stop.X)))
        elif (parts := rows.for_stopping(share, self.random_state)) and _varies(parts[0].X):
            stop_early(*parts)
        else:
            self.n_rounds_ = fixed if rows.has_related_rows else most
        return self._train(self._make(self.n_rounds_, params, len(rows.y)), rows)

    def _fewer_bins(self, n_rows: int) -> dict[str, int]:
        """On a small table most of a fit's time goes to trying cuts, so an inner fit tries fewer.

        Regression keeps them all, since a precise target needs them.
        """
        bins = max(_FEWEST_BINS, n_rows // _ROWS_PER_BIN)
        if self._bins_parameter is None or bins >= _USUAL_BINS:
            return {}
        return self._for_task({self._bins_parameter: bins}, {})

    def _learn_columns(self, X: Any) -> Any:
        """Record each category's levels, the commonest first, and each number's offset."""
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
        """Convert rows to numbers, with codes for categories. A new level counts as missing."""
        if issparse(X):
            return X
        if self._levels:
            X = X.copy()
            for position, levels in self._levels.items():
                codes = levels.get_indexer(X.iloc[:, position].astype(object))
                X.isetitem(position, np.where(codes < 0, np.nan, codes))
        return np.asarray(X, dtype=np.float64) - self._origins

    def _can_stop(self, params: dict[str, Any]) -> bool:
        """Whether the loss after each round tells how many rounds are best."""
        return True

    def _train(self, model: Any, rows: TrainingSet, **options: Any) -> Any:
        return model.fit(rows.X, rows.y, **options)

    @abstractmethod
    def _ask(self, method: str, X: Any) -> Any:
        """Predict with the first `n_rounds_` rounds, for rows that `_matrix` has converted."""

    @abstractmethod
    def _make(self, rounds: int, params: dict[str, Any], n_rows: int) -> Any:
        """Make the library's estimator, unfitted."""

    @abstractmethod
    def _best_round(self, model: Any, train: TrainingSet, stop: TrainingSet, patience: int) -> int:
        """Fit the model, and count its rounds up to the lowest loss on `stop`."""


class BoostedClassifier(BaselineClassifier, Booster):
    predicts_likeliest_class = True
    _tolerance = 1e-4

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        if isinstance(self.model_, DummyClassifier):
            return self.model_.predict_proba(X)
        proba = np.asarray(self._ask("predict_proba", self._matrix(X)), dtype=np.float64)
        return proba / proba.sum(axis=1, keepdims=True)  # it may have been in single precision

    def _predict(self, X: Any) -> NDArray[Any]:
        return self.predict_proba(X).argmax(axis=1)


class BoostedRegressor(BaselineRegressor, Booster):
    # The error on a target with little noise can be far below any fixed tolerance.
    _tolerance = 0.0

    def _predict(self, X: Any) -> NDArray[Any]:
        if isinstance(self.model_, DummyRegressor):
            return self.model_.predict(X)
        return self._ask("predict", self._matrix(X))


def _varies(X: Any) -> bool:
    """Whether any column has two values. CatBoost refuses a table in which none has."""
    if issparse(X):
        return (X.max(axis=0) != X.min(axis=0)).nnz > 0
    return bool(np.ptp(np.nan_to_num(X, nan=-1e38), axis=0).any())
