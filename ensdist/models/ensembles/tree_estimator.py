"""What the classifiers and the regressors share, and making one of them from its label."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ensdist.errors import InputError, suggest
from ensdist.models.algorithms import ALGORITHMS, LABELS
from ensdist.models.ensembles.parameters import (
    BASE,
    LIMIT,
    SEED,
    SHARE,
    check_parameters,
    estimator,
)
from ensdist.models.trees.draws import seed_stream
from ensdist.models.trees.growth.grower import Grower
from ensdist.models.trees.growth.tiles import (
    FEW_CELLS,
    Table,
    is_better_sparse,
    to_sparse_rows,
    to_table,
)
from ensdist.models.trees.growth.tree import UNLIMITED, SplitRule
from ensdist.models.trees.splitters.crossovers import BUCKET_ROWS
from ensdist.phrases import listing
from ensdist.tasks import TASKS

#: Checked input of shape (rows, features): an array or a CSR matrix.
Rows = Any
Seeds = Iterator[int]

_INPUT = {"dtype": (np.float64, np.float32), "accept_sparse": "csr"}


@estimator
class TreeEstimator(BaseEstimator, ABC):
    """The base of every classifier and regressor that is built on ensdist's trees.

    Parameters
    ----------
    base : "DT" takes the best cut of a feature, and "ET" a random one.
    min_score : ET stops trying features at a cut that removes this share of a node's impurity.
    max_tries : ET tries at most this many features at a node. None is no limit.
    random_state : with an integer, results are the same to the last bit on every run.

    Attributes
    ----------
    n_members_ : the number of members. Boosting can end with fewer than `n_estimators`.
    """

    base: Annotated[str, BASE] = "DT"
    min_score: Annotated[float, SHARE] = 0.1
    max_tries: Annotated[int | None, LIMIT] = None
    random_state: Annotated[int | np.random.RandomState | None, SEED] = None

    #: Whether a large sparse matrix reaches the trees as it is.
    _keeps_sparse: ClassVar[bool] = True

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from finite values of shape (rows, features), and a target for each row."""
        check_parameters(self, type(self).__name__)
        values, target = validate_data(self, X, y, **_INPUT)
        self._size = int(getattr(self, "n_estimators", 1))
        self.n_members_ = self._fit(values, self._encode(target), seed_stream(self._seed()))
        return self

    @abstractmethod
    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the target of each row."""

    def compile(self, n_classes: int = 2, X: Rows = None) -> None:
        """Compile the kernels that a fit calls, so that the fit's time excludes it.

        Pass the training rows as `X` if they may be sparse or mostly zero.
        """
        sparse = issparse(X) or self._makes_sparse(X)
        _warm_up(type(self), self.base, 3 if n_classes > 2 else 2, sparse)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @abstractmethod
    def _encode(self, y: np.ndarray) -> np.ndarray:
        """Check the target, and convert it to what `_fit` takes."""

    @abstractmethod
    def _fit(self, X: Rows, y: np.ndarray, seeds: Seeds) -> int:
        """Grow the members, and return how many there are."""

    def _rows_to_predict(self, X: ArrayLike) -> Rows:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **_INPUT)

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state) % 2**63
        return int(check_random_state(self.random_state).randint(2**63, dtype=np.int64))

    def _rule(self, max_tries: int = UNLIMITED, max_depth: int = UNLIMITED) -> SplitRule:
        """Combine the base learner's rule with an algorithm's own limits."""
        rule = SplitRule(max_tries=min(max_tries, UNLIMITED), max_depth=min(max_depth, UNLIMITED))
        if self.base == "DT":
            return rule
        max_tries = min(rule.max_tries, int(self.max_tries or UNLIMITED))
        return rule._replace(random_cuts=True, min_score=float(self.min_score), max_tries=max_tries)

    def _makes_sparse(self, X: Rows) -> bool:
        return self.base == "DT" and is_better_sparse(X)

    def _table_for_deep_trees(self, X: Rows) -> Table:
        """Lay out the training rows in the way that is quickest. The trees are the same in any."""
        return to_sparse_rows(csr_array(X)) if self._makes_sparse(X) else to_table(X)

    def _grower(self, table: Table, **limits: Any) -> Grower:
        n_classes = len(self.classes_) if hasattr(self, "classes_") else 1
        return Grower(table, self.n_features_in_, self._rule(**limits), n_classes)


def make_estimator(label: str, task: str = "classification", **params: Any) -> Any:
    """Make the scikit-learn estimator for an algorithm's label, with `ET` appended for that base.

    `task` is "classification" or "regression". The parameters are checked at once. CART takes
    `n_estimators` like the others, and ignores it.

    >>> make_estimator("RotbET", n_estimators=50, random_state=0)
    RotBoost(base='ET', n_estimators=50, random_state=0)
    >>> make_estimator("RF", task="regression")
    RandomForestRegressor()
    """
    labels = [each for each, (name, _) in LABELS.items() if ALGORITHMS[name].has_trees]
    if label not in labels:
        raise InputError(f"There is no method {label!r}. {suggest(str(label), labels)}")
    if task not in TASKS:
        raise InputError(f"There is no task {task!r}. {suggest(str(task), TASKS)}")
    name, base = LABELS[label]
    if task not in ALGORITHMS[name].tasks:
        able = [each.name for each in ALGORITHMS.values() if each.has_trees and task in each.tasks]
        raise InputError(f"{label} cannot do {task}. The methods that can are {listing(able)}.")

    model = pkgutil.resolve_name(ALGORITHMS[name].estimators[task])(base=base)
    known = model.get_params()
    if "n_estimators" not in known:
        params.pop("n_estimators", None)
    for key in params:
        if key not in known:
            raise InputError(f"{label} has no parameter {key!r}. {suggest(key, known)}")
    check_parameters(model.set_params(**params), label)
    if base == "ET" and model.base != "ET":
        raise InputError(f"{label} has base 'ET', not {model.base!r}. For DT, use {name}.")
    return model


@cache
def _warm_up(kind: type[TreeEstimator], base: str, n_classes: int, sparse: bool) -> None:
    """Fit a small model and predict with it, which calls the same kernels as a large one."""
    model, y = kind(base=base, random_state=0), np.arange(4 * BUCKET_ROWS) % n_classes
    if hasattr(model, "n_estimators"):
        model.n_estimators = 2
    X = np.column_stack([y + np.linspace(0, 0.5, len(y))] * 16)
    y[::7] = 0  # boosting reweights only after a mistake
    model.fit(X, y).predict(X)
    if base == "ET":  # which ranks only a table that is mostly zero
        model.fit(X * (np.arange(len(y)) % 20 == 0)[:, None], y)
    if sparse and model._keeps_sparse:  # a smaller matrix would be made dense
        wide = csr_array(X)
        wide.resize(len(X), FEW_CELLS // len(X) + 1)
        model.fit(wide, y).predict(wide)
