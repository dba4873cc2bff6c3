"""What every kind of task provides: a type of prediction, a way to split, and its defaults."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

TaskName = Literal["classification", "regression"]
#: (rows,) positions among the classes as integers, or the values to be predicted as float64.
Target = NDArray[Any]


class Prediction(ABC):
    """What a fitted model said of some rows.

    A subclass is a dataclass whose fields are arrays with one entry for each row, or None. Code
    that only slices, joins, averages, stores or scores predictions needs no more than this class.
    """

    task: ClassVar[TaskName]

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        """The fields that are set, by name. `Task.prediction_from` turns them back."""
        return {name: values for name, values in vars(self).items() if values is not None}

    @property
    def content(self) -> bytes:
        """Bytes that are equal if two models said the same."""
        return b"".join(values.tobytes() for values in self.arrays.values())

    def __len__(self) -> int:
        return len(next(iter(self.arrays.values())))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(**{name: values[rows] for name, values in self.arrays.items()})

    def mix_rows(self, weights: Any) -> Self:
        """Make each new row a weighted mean of these rows, by a sparse (new rows, rows) matrix."""
        return type(self)(**{name: weights @ values for name, values in self.arrays.items()})

    @classmethod
    @abstractmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Put the rows of several predictions one after another."""

    @classmethod
    @abstractmethod
    def mean(cls, parts: Sequence[Self], weights: Sequence[float] | None = None) -> Self:
        """Average what several models said of the same rows."""

    @abstractmethod
    def error(self, y: Target) -> float:
        """The task's usual error on these rows, which the metric `error` reports."""


@dataclass(frozen=True)
class ModelOutput:
    """All that is kept of a fitted model's answers for some rows."""

    predicted: Prediction
    #: (members, rows) classes, for an ensemble of classifiers that shows its members.
    votes: NDArray[np.integer] | None = None
    #: The name of the estimator's method that the prediction comes from.
    output: str = "predict"
    #: What an ensemble's first members say, at each of the sizes asked for that it can show.
    by_size: Mapping[int, Prediction] = field(default_factory=dict)


@dataclass(frozen=True)
class Task:
    """A kind of prediction problem. The table of metrics says which metrics apply to it."""

    name: TaskName
    #: The type of the target's array.
    dtype: type[np.generic]
    prediction: type[Prediction]
    #: Asks a fitted estimator about rows. Its further arguments are the number of classes, the
    #: ensemble sizes and, optionally, the only part of the prediction that will be read.
    predict: Callable[..., ModelOutput]
    #: The metric that tunes methods, and the one that ranks them, unless a study chooses another.
    tune_metric: str
    leading_metric: str
    calibrations: tuple[str, ...]
    #: Whether each fold gets its share of every value of the target.
    is_stratified: bool
    #: From dense features and the target to the score by which the filter ranks each feature.
    merit: Callable[[Any, Target], NDArray[np.float64]]
    #: The same for sparse features. It may differ from `merit` by rounding.
    sparse_merit: Callable[[Any, Target], NDArray[np.float64]]

    def prediction_from(self, arrays: Mapping[str, NDArray[Any]]) -> Prediction:
        """Rebuild a prediction from its `arrays`."""
        return self.prediction(**arrays)

    def strata(self, y: Target) -> NDArray[np.intp]:
        """(rows,) codes from 0. Splits give each fold an equal share of the rows of each code."""
        if self.is_stratified:
            return np.unique(y, return_inverse=True)[1]
        return np.zeros(len(y), dtype=np.intp)


def ask(estimator: Any, name: str, X: Any) -> Any:
    """Call one of an estimator's methods on some rows. Returns None if it has no such method."""
    if (method := getattr(estimator, name, None)) is None:
        return None
    options = {}
    # CatBoost predicts on every core, however many it was fitted on.
    is_catboost = (getattr(method, "__module__", None) or "").startswith("catboost.")
    if is_catboost and "thread_count" in inspect.signature(method).parameters:
        options["thread_count"] = 1
    try:
        return method(X, **options)
    except NotImplementedError:
        return None


def ask_stages(estimator: Any, name: str, X: Any, sizes: Sequence[int]) -> dict[int, Any]:
    """Call one of scikit-learn's `staged_` methods, and keep its answers at these sizes."""
    answers = ask(estimator, name, X) if sizes else None
    numbered = enumerate(islice(answers or (), max(sizes, default=0)), start=1)
    return {size: np.array(answer) for size, answer in numbered if size in sizes}
