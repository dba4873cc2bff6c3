"""A problem is one dataset with its splits. It is sent to each worker once."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ensdist.data import Dataset
from ensdist.engine.fit.handover import Form, fit
from ensdist.engine.fit.level_pairs import LevelPairs, level_pairs
from ensdist.engine.fit.splitters import USE_TUNE, bind_splitters, fit_options
from ensdist.models.baselines.baseline import InnerSplit
from ensdist.models.methods.method import Method
from ensdist.models.user_code.own_metrics import OwnMetric
from ensdist.protocol import Features, Protocol, Role, Splits, choose_features, derive_seed, encode
from ensdist.tasks import Prediction, Target, Task, task_of
from ensdist.tasks.class_weights import translate_labels
from ensdist.tasks.metrics.table import METRICS, Metric, metrics_of, tuning_metric

Rows = NDArray[np.intp]
#: By repeat and fold, the test rows' predictions from a file, and the seconds that it states.
Imported = Mapping[tuple[int, int], tuple[Prediction, float]]

#: Up to this size, the inner splits of one training part are all kept prepared.
_SMALL_CELLS = 2_000_000


@dataclass(frozen=True)
class FitData:
    """The data of one fit. Fits share them, and so must not change them."""

    X_train: Any
    X_unseen: Any
    #: The dataset's rows that `X_unseen` holds.
    unseen: Rows
    #: The dataset's rows that `X_train` holds.
    train: Rows
    #: For an inner fit, the test rows of its outer split, encoded as its training rows are.
    X_test: Any = None
    #: `X_unseen` and `X_test` are to be predicted through its `average`.
    pairs: LevelPairs = field(default_factory=LevelPairs)
    #: What the candidates of a search on this split have worked out for each other.
    cache: dict[Any, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class TrainingRows:
    """What a fit is told of its training rows, besides their features."""

    y: Target
    #: Empty for regression.
    classes: Sequence[str]
    groups: NDArray[Any] | None
    times: NDArray[Any] | None

    def fit(self, estimator: Any, X: Any, inner: InnerSplit | None = None) -> Form:
        """Fit an estimator, and return the form in which it takes rows.

        It is first told what it cannot see in `X` and the numbered classes: which class each label
        in its parameters stands for, and the groups and times by which to split the rows again.
        """
        if self.classes:
            translate_labels(estimator, self.classes, np.unique(self.y).tolist())
        bind_splitters(estimator, self.y, self.groups, self.times)
        try:
            options = fit_options(estimator, self.groups, self.times)
            return fit(estimator, X, self.y, inner, **options)
        except ValueError as error:
            if "'groups' parameter should not be None" in str(error):
                error.add_note(f"To be given the groups, name `groups` in your `fit`. {USE_TUNE}")
            raise


@dataclass(frozen=True, eq=False)
class Problem:
    dataset: Dataset
    splits: Splits
    protocol: Protocol
    #: Of the study's calibrations, only those that apply to the dataset's task are kept.
    calibrations: Sequence[str] = ("none",)
    #: How many features the filter keeps; 0 if it drops none.
    max_features: int = 0
    own_metrics: Sequence[OwnMetric] = ()
    #: For each method that is not fitted here, its predictions of this dataset.
    imported: Mapping[str, Imported] = field(default_factory=dict)
    #: Units arrive split by split, and all methods and candidates of a split share its parts.
    _parts: dict[tuple[Any, ...], FitData] = field(default_factory=dict, repr=False, init=False)
    _inner: dict[tuple[Any, ...], Any] = field(default_factory=dict, repr=False, init=False)

    def __post_init__(self) -> None:
        applicable = [name for name in self.calibrations if name in self.task.calibrations]
        object.__setattr__(self, "calibrations", applicable)

    @property
    def task(self) -> Task:
        return task_of(self.dataset.y)

    @property
    def is_calibrated(self) -> bool:
        return any(name != "none" for name in self.calibrations)

    def compact(self) -> "Problem":
        """Put the features in a narrower type if one holds them exactly, as with word counts."""
        X = self.dataset.X
        if not sparse.issparse(X) and not np.signbit(X).any():
            for dtype in (np.uint8, np.uint16):
                with np.errstate(invalid="ignore"):
                    narrow = X.astype(dtype)
                if np.array_equal(narrow, X):
                    return replace(self, dataset=replace(self.dataset, X=narrow))
        return self

    def metrics(self) -> dict[str, Metric]:
        """The metrics that every trial of this dataset is scored by."""
        return metrics_of([self.task.name]) | {own.name: own.load() for own in self.own_metrics}

    def tune_metric(self) -> Metric:
        own = {each.name: each.load_for_tuning() for each in self.own_metrics}
        return (METRICS | own)[tuning_metric(self.task.name, self.protocol.tune_metric)]

    def outer_part(self, method: Method, repeat: int, fold: int) -> FitData:
        """A trial's data. The rows to predict are its test rows, and after them the holdout."""
        if (
            part := self._parts.get(key := (repeat, fold, None, self.form(method), method.raw))
        ) is None:
            train, test = (self.splits.rows(repeat, fold, role) for role in (Role.TRAIN, Role.TEST))
            part = self._prepare(key, method, train, np.r_[test, self.splits.holdout])
        return part

    def inner_parts(
        self, method: Method, repeat: int | None, fold: int | None
    ) -> Iterator[FitData]:
        """The data on which a candidate is scored, for one split or for the whole dataset."""
        test = None if repeat is None or fold is None else self.splits.rows(repeat, fold, Role.TEST)
        for number, (train, unseen) in enumerate(self.inner_splits(repeat, fold)):
            key = repeat, fold, number, self.form(method), method.raw
            yield self._parts.get(key) or self._prepare(key, method, train, unseen, test)

    def inner_splits(self, repeat: int | None, fold: int | None) -> list[tuple[Rows, Rows]]:
        """The training rows and unseen rows of each inner split. All methods share them."""
        if (repeat, fold) not in self._inner:
            self._inner.clear()
            self._inner[repeat, fold] = self._inner_rows(repeat, fold)
        return self._inner[repeat, fold]

    def form(self, method: Method) -> str:
        """Whether a method is given the "columns" as they were read, or encoded "features"."""
        is_whole_table = not self.max_features and not sparse.issparse(self.dataset.X)
        is_native = method.takes_categories and is_whole_table
        return "columns" if method.raw or is_native else "features"

    def features(self, train: Rows) -> Features:
        """The encoding and the filter, as learnt from these rows."""
        return self._features_of_all_rows if self._selects_on_all_rows else self._choose(train)

    def level_pairs(self, train: Rows, features: Features | None = None) -> LevelPairs:
        """The features that have two levels in these rows, and some other value elsewhere."""
        # An encoding that is learnt from all rows has an indicator for each of those values.
        if self._selects_on_all_rows or not self._columns_of_many_levels:
            return LevelPairs()
        return level_pairs(self.dataset.X[train], self._columns_of_many_levels, features)

    def training(self, rows: Rows) -> TrainingRows:
        splits = self.splits
        groups, times = (None if of is None else of[rows] for of in (splits.groups, splits.times))
        return TrainingRows(self.dataset.y[rows], self.dataset.classes, groups, times)

    def _inner_rows(self, repeat: int | None, fold: int | None) -> list[tuple[Rows, Rows]]:
        splits, y, n_folds = self.splits, self.dataset.y, self.protocol.inner_folds
        if splits.holdout.size:
            return [(np.flatnonzero(splits.role[0, 0] != Role.HOLDOUT), splits.holdout)]
        place = () if repeat is None or fold is None else (repeat, fold)
        seed = derive_seed(self.protocol.seed, self.dataset.name, "inner", *place)
        if not place:
            return splits.final_inner(y, n_folds, seed)
        return splits.inner(place[0], place[1], y, n_folds, seed)

    def _prepare(
        self,
        key: tuple[Any, ...],
        method: Method,
        train: Rows,
        unseen: Rows,
        test: Rows | None = None,
    ) -> FitData:
        data = self.dataset
        if data.X.size > _SMALL_CELLS or any(other[:2] != key[:2] for other in self._parts):
            self._parts.clear()
        is_encoded, X = self.form(method) == "features", data.X
        features = self.features(train) if is_encoded else None
        # A raw method is given a new level as it is, and deals with that in its own way.
        pairs = LevelPairs() if method.raw else self.level_pairs(train, features)
        if features is not None:
            is_train = np.zeros(len(data.y), dtype=bool)
            is_train[train] = True
            X = pairs.mark(encode(X, features, is_train), X)

        def take(rows: Rows) -> Any:
            return X[rows] if is_encoded or sparse.issparse(X) else data.frame(rows=rows)

        X_test = None if test is None else take(test)
        part = self._parts[key] = FitData(take(train), take(unseen), unseen, train, X_test, pairs)
        return part

    @property
    def _selects_on_all_rows(self) -> bool:
        return self.protocol.selection == "all" and self.max_features > 0

    @cached_property
    def _columns_of_many_levels(self) -> list[int]:
        """The categorical columns with more than two values, of which "missing" may be one."""
        data = self.dataset
        return [column for column in data.levels if len(np.unique(data.column(column))) > 2]

    @cached_property
    def _features_of_all_rows(self) -> Features:
        return self._choose(slice(None))

    def _choose(self, rows: Rows | slice) -> Features:
        data = self.dataset
        return choose_features(data.X[rows], data.y[rows], data.levels, self.max_features)
