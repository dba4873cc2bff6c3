"""Regression: the target is a number, and a model predicts one number for each row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ensdist.tasks.task import ModelOutput, Prediction, Target, Task, ask, ask_stages

Values = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class PredictedValues(Prediction):
    """What a regressor said of some rows."""

    task = "regression"

    #: (rows,) in the unit of the target.
    value: Values

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(np.concatenate([part.value for part in parts]))

    @classmethod
    def mean(cls, parts: Sequence[Self], weights: Sequence[float] | None = None) -> Self:
        return cls(np.average([part.value for part in parts], axis=0, weights=weights))

    def error(self, y: Target) -> float:
        """The root mean squared error."""
        return rmse(y, self.value)


def predict_values(
    estimator: Any, X: Any, n_classes: int = 0, sizes: Sequence[int] = (), reads: str | None = None
) -> ModelOutput:
    """Ask a regressor for its predictions, and an ensemble also for those of its first members."""
    n_rows = np.shape(X)[0]
    if (answer := ask(estimator, "predict", X)) is None:
        raise TypeError("the estimator has no `predict` method, which regression needs")
    stages = ask_stages(estimator, "staged_predict", X, sizes)
    by_size = {size: _checked(stage, n_rows) for size, stage in stages.items()}
    return ModelOutput(_checked(answer, n_rows), by_size=by_size)


def _checked(answer: Any, n_rows: int) -> PredictedValues:
    values = np.array(answer, dtype=np.float64)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"predict gave shape {values.shape}; {n_rows} rows need one number each")
    if not np.isfinite(values).all():
        raise ValueError("predict gave NaN or infinite values")
    return PredictedValues(values.reshape(n_rows))


def rmse(y: Values, predicted: Values) -> float:
    return float(np.sqrt(np.mean((y - predicted) ** 2)))


def mae(y: Values, predicted: Values) -> float:
    return float(np.mean(np.abs(y - predicted)))


def r2(y: Values, predicted: Values) -> float:
    """The share of the target's variance that is explained. It is NaN if the target is constant.

    >>> r2(np.array([1.0, 2, 3]), np.array([1.0, 2, 4]))
    0.5
    """
    if y.min() == y.max():
        return np.nan
    return float(1 - np.sum((y - predicted) ** 2) / np.sum((y - y.mean()) ** 2))


def correlation(X: Values, y: Values) -> Values:
    """The absolute correlation of each feature with the target, by which the filter ranks them.

    >>> correlation(np.array([[1.0, 5, 0], [2, 5, 1], [3, 5, 0]]), np.array([6.0, 4, 2])).round(9)
    array([1., 0., 0.])
    """
    # Measured from the first row, a constant column is exactly zero, with no rounding error.
    centred = X - X[0]
    centred -= centred.mean(axis=0)
    products = (centred * _standardised(y)[:, None]).sum(axis=0)
    return _ratio(products, (centred**2).sum(axis=0))


def sparse_correlation(X: csr_array, y: Values) -> Values:
    """`correlation` up to rounding, computed from the stored values of a sparse matrix."""
    n_rows, width = X.shape
    target = _standardised(y)
    mean = np.bincount(X.indices, X.data, width) / n_rows
    stored = np.bincount(X.indices, (X.data - mean[X.indices]) ** 2, width)
    zeros = (n_rows - np.bincount(X.indices, minlength=width)) * mean**2
    is_constant = X.max(axis=0).toarray().ravel() == X.min(axis=0).toarray().ravel()
    return _ratio(X.T @ target - mean * target.sum(), np.where(is_constant, 0, stored + zeros))


def _standardised(y: Values) -> Values:
    """The target with a mean of 0 and a sum of squares of 1, or zeros if it is constant."""
    centred = y - y[0]
    centred -= centred.mean()
    return centred / (np.sqrt(np.sum(centred**2)) or 1.0)


def _ratio(products: Values, squares: Values) -> Values:
    return np.abs(products) / np.sqrt(np.where(squares > 0, squares, np.inf))


REGRESSION = Task(
    name="regression",
    dtype=np.float64,
    prediction=PredictedValues,
    predict=predict_values,
    tune_metric="rmse",
    leading_metric="rmse",
    calibrations=("none",),
    is_stratified=False,
    merit=correlation,
    sparse_merit=sparse_correlation,
)
