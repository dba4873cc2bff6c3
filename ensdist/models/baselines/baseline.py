"""What the baselines share: their parameters, their training rows, and the form of the target."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils import Tags, _safe_indexing

from ensdist.protocol.inner import stopping_split
from ensdist.tasks import CLASSIFICATION, Target, task_of

T = TypeVar("T")

#: A loss that the user chose may need the target in its own unit, as the Poisson deviance does.
_NEED_OWN_UNIT = {"objective", "loss", "loss_function", "base_score"}
#: A standardised target is rounded to multiples of this, so that its unit changes none of its bits.
_STEP = 2.0**-30


@dataclass(frozen=True)
class InnerSplit:
    """What a baseline is given, besides its training rows, when it is fitted on an inner split."""

    #: The rows on which the fit will be scored. They are never test rows of the study.
    X: Any
    y: Target
    #: All candidates on this split get the same dictionary, in which to share work.
    cache: dict[Any, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class TrainingSet:
    """The rows of one fit, and the parameters to fit them with."""

    X: Any
    y: Target
    params: dict[str, Any]
    #: (rows,) codes of the groups and ranks of the times, which early stopping respects.
    groups: NDArray[np.intp] | None = None
    times: NDArray[np.intp] | None = None
    inner: InnerSplit | None = None

    def renumbered(self) -> tuple[Self, NDArray[Any]]:
        """Number the classes from 0, in `class_weight` too. Also returns the original classes."""
        classes, y = np.unique(self.y, return_inverse=True)
        params = dict(self.params)
        if isinstance(weights := params.get("class_weight"), Mapping):
            params["class_weight"] = dict(enumerate(weights.get(c, 1.0) for c in classes.tolist()))
        if inner := self.inner:  # a model cannot be judged on a class that it has not seen
            known = np.flatnonzero(np.isin(inner.y, classes))
            X = _safe_indexing(inner.X, known)
            inner = replace(inner, X=X, y=np.searchsorted(classes, inner.y[known]))
        return replace(self, y=y, params=params, inner=inner), classes

    @property
    def validation(self) -> Self | None:
        """The inner split's unseen rows, on which a fit can stop without setting any aside."""
        if self.inner is None or not len(self.inner.y):
            return None
        return type(self)(self.inner.X, self.inner.y, self.params)

    def for_stopping(self, share: float, seed: int | None) -> tuple[Self, Self] | None:
        """Split into rows to train on and rows to stop on. None if no rows can be spared."""
        train, stop = stopping_split(self.y, self.groups, self.times, share, seed)
        if not len(stop) or np.ptp(self.y[train]) == 0:
            return None
        first, y_stop = type(self)(self.X[train], self.y[train], self.params), self.y[stop]
        if task_of(self.y) is CLASSIFICATION:  # the training side may lack a class
            first, classes = first.renumbered()
            y_stop = np.searchsorted(classes, y_stop)
        return first, type(self)(self.X[stop], y_stop, first.params)

    @property
    def has_related_rows(self) -> bool:
        return self.groups is not None or self.times is not None


class Baseline(BaseEstimator, ABC):
    """A library's estimator, adapted to fit any training rows. `params` are the library's own.

    Attributes
    ----------
    model_ : the library's fitted estimator.
    """

    def __init__(self, random_state: int | None = None, **params: Any) -> None:
        self.random_state = random_state
        self._params = params

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"random_state": self.random_state, **self._params}

    def set_params(self, **params: Any) -> Self:
        self.random_state = params.pop("random_state", self.random_state)
        self._params = self._params | params
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(
        self, X: Any, y: Any, groups: Any = None, times: Any = None, inner: InnerSplit | None = None
    ) -> Self:
        """Fit on these rows. Any that are set aside to stop early respect `groups` and `times`."""
        groups, times = (None if of is None else _ranks(of) for of in (groups, times))
        rows = self._encode(TrainingSet(X, y, self._library_params(), groups, times, inner))
        self.model_ = self._fit(rows) if np.ptp(rows.y) > 0 else self._fit_constant(rows)
        return self

    def fitted_params(self) -> dict[str, Any]:
        """The parameters that the fit ran with, the library's defaults included."""
        return self.model_.get_params()

    def _library_params(self) -> dict[str, Any]:
        return self._params

    def _for_task(self, classifier: T, regressor: T) -> T:
        """Return whichever of the two arguments belongs to this estimator's task."""
        return regressor if isinstance(self, RegressorMixin) else classifier

    def _fit_constant(self, rows: TrainingSet) -> Any:
        return self._for_task(DummyClassifier, DummyRegressor)().fit(rows.X, rows.y)

    def _predict(self, X: Any) -> NDArray[Any]:
        """Predict the target in the form that `_encode` gave it."""
        return self.model_.predict(X)

    @abstractmethod
    def _encode(self, rows: TrainingSet) -> TrainingSet:
        """Convert the target to the form in which the library is given it."""

    @abstractmethod
    def _fit(self, rows: TrainingSet) -> Any:
        """Fit the library's estimator on a target that is not constant, and return it."""


class BaselineClassifier(ClassifierMixin, Baseline):
    """A baseline for classes. The labels of its `model_` are positions in `classes_`."""

    #: Whether `predict` only repeats the work of `predict_proba`, so that a study can skip it.
    predicts_likeliest_class = False

    def predict(self, X: Any) -> NDArray[Any]:
        return self.classes_[self._predict(X)]

    def _encode(self, rows: TrainingSet) -> TrainingSet:
        rows, self.classes_ = rows.renumbered()
        return rows


class BaselineRegressor(RegressorMixin, Baseline):
    """A baseline for regression. Its `model_` learns the standardised target.

    The libraries' defaults and tolerances assume a target of about that size, and some libraries
    hold it in single precision.
    """

    def predict(self, X: Any) -> NDArray[np.float64]:
        return self._mean + self._scale * np.asarray(self._predict(X), dtype=np.float64)

    def _encode(self, rows: TrainingSet) -> TrainingSet:
        y = np.asarray(rows.y, dtype=np.float64)
        if np.ptp(y) == 0 or not _NEED_OWN_UNIT.isdisjoint(rows.params):
            self._mean, self._scale = 0.0, 1.0
            return replace(rows, y=y)
        self._mean, self._scale = float(y.mean()), float(y.std())
        inner = rows.inner and replace(rows.inner, y=self._standardised(rows.inner.y))
        return replace(rows, y=self._standardised(y), inner=inner)

    def _standardised(self, y: Target) -> NDArray[np.float64]:
        return np.rint((y - self._mean) / self._scale / _STEP) * _STEP


def _ranks(values: Any) -> NDArray[np.intp]:
    return np.unique(values, return_inverse=True)[1]
