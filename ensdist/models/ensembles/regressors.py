"""Regression trees, and the ensembles that average them."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from ensdist.errors import InputError
from ensdist.models.ensembles.averaging import count_features, share_of
from ensdist.models.ensembles.parameters import COUNT, FEATURE_COUNT, POSITIVE_SHARE, estimator
from ensdist.models.ensembles.rotating import Rotating
from ensdist.models.ensembles.tree_estimator import Rows, Seeds, TreeEstimator
from ensdist.models.trees.draws import draw_bootstrap, draw_subset
from ensdist.models.trees.growth.grower import Grower
from ensdist.models.trees.growth.tiles import Masks, Table, to_masks, to_table
from ensdist.models.trees.growth.tree import UNLIMITED, Tree

#: Beyond this, a sum over the rows or the trees could overflow.
_LARGEST_TARGET = 1e290
#: The usual gap between two neighbouring targets is about 2 to this power steps of the grid.
_GAP_BITS = 20
#: Sums are exact below 2^51. This leaves room for the rows that a bootstrap repeats.
_TOTAL_BITS = 47

#: What one tree is grown on: a grower, the count of each row, and some features or None for all.
_Sample = tuple[Grower, np.ndarray, Masks | None]


def round_to_grid(y: np.ndarray) -> np.ndarray:
    """Express a target in whole steps of a fine grid, counted from its median.

    Cuts are scored on these numbers. Their sums are exact however far the target is from zero, and
    they do not depend on its unit.

    >>> round_to_grid(np.array([1e9, 1e9 + 1, 1e9 + 4])) / 2**20
    array([-1.,  0.,  3.])
    """
    ordered = np.sort(y)
    span = ordered[-1] - ordered[0]
    if span == 0:
        return np.zeros(len(y))
    scaled = (y - ordered[len(y) // 2]) / span
    gaps = np.diff(ordered)
    gap = np.quantile(gaps[gaps > 0], 0.5, method="lower")
    wanted = round(math.log2(span) - math.log2(gap)) + _GAP_BITS
    possible = _TOTAL_BITS - round(math.log2(np.abs(scaled).sum()))
    return np.rint(scaled * 2.0 ** min(wanted, possible))


@estimator
class TreeRegressor(RegressorMixin, TreeEstimator):
    """The base of every regressor on ensdist's trees. `TreeEstimator` lists the parameters."""

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict each row's target, as the mean of the trees' predictions."""
        *_, total = self._running_totals(X)
        return total / self.n_members_

    def predict_members(self, X: ArrayLike) -> np.ndarray:
        """Return each tree's predictions, in an array of shape (members, rows)."""
        tables = self._views(self._rows_to_predict(X))
        return np.array(
            [tree.predict(table) for tree, table in zip(self._trees, tables, strict=False)]
        )

    def _running_totals(self, X: ArrayLike) -> Iterator[np.ndarray]:
        """Yield the sum of the predictions after each tree. It is one array, updated in place."""
        rows = self._rows_to_predict(X)
        total = np.zeros((rows.shape[0], 1))
        for tree, table in zip(self._trees, self._views(rows), strict=False):
            tree.accumulate(table, total)
            yield total[:, 0]

    def _encode(self, y: np.ndarray) -> np.ndarray:
        try:
            values = np.array(y, dtype=np.float64)
        except ValueError as error:
            raise InputError(
                f"{type(self).__name__} needs numbers as its target ({error}). For classes, use a "
                "classifier."
            ) from None
        if not (np.abs(values) <= _LARGEST_TARGET).all():
            raise InputError(
                f"{type(self).__name__} needs a finite target of at most {_LARGEST_TARGET:g} in "
                "size. Drop the rows that have none, or use a larger unit."
            )
        return values

    def _fit(self, X: Rows, y: np.ndarray, seeds: Seeds) -> int:
        samples, steps = self._samples(X, seeds), round_to_grid(y)
        self._trees: list[Tree] = []
        for _ in range(self._size):
            grower, counts, features = next(samples)
            weights = counts.astype(np.float64)
            self._trees.append(grower.regress(steps, weights, next(seeds), features, values=y))
        return len(self._trees)

    def _views(self, X: Rows) -> Iterable[Table]:
        """Return the rows as each tree sees them."""
        return repeat(to_table(X))

    @abstractmethod
    def _samples(self, X: Rows, seeds: Seeds) -> Iterator[_Sample]:
        """Yield what each tree is to be grown on, on demand."""


@estimator
class CARTRegressor(TreeRegressor):
    """One unpruned regression tree (Breiman, Friedman, Olshen and Stone 1984).

    >>> CARTRegressor().fit([[1], [2], [4]], [0.5, 0.5, 7.0]).predict([[2.9], [3.1]]).tolist()
    [0.5, 7.0]
    """

    def _samples(self, X: Rows, seeds: Seeds) -> Iterator[_Sample]:
        yield self._grower(self._table_for_deep_trees(X)), np.ones(X.shape[0]), None


@estimator
class _EnsembleRegressor(TreeRegressor):
    n_estimators: Annotated[int, COUNT] = 200

    def staged_predict(self, X: ArrayLike) -> Iterator[np.ndarray]:
        """Yield what fits of 1, 2, ... `n_estimators` trees would predict, to the last bit."""
        for size, total in enumerate(self._running_totals(X), start=1):
            yield total / size


@estimator
class BaggingRegressor(_EnsembleRegressor):
    """Bag: each tree sees n rows drawn with replacement (Breiman 1996)."""

    def _samples(self, X: Rows, seeds: Seeds) -> Iterator[_Sample]:
        grower = self._grower(self._table_for_deep_trees(X), max_tries=self._features_per_node())
        for seed in seeds:
            yield grower, draw_bootstrap(X.shape[0], seed), None

    def _features_per_node(self) -> int:
        return UNLIMITED


@estimator
class RandomForestRegressor(BaggingRegressor):
    """RF: bagging in which each node tries only some of the features (Breiman 2001).

    `max_features` takes the same values as in `RandomForest`. The default is a third of the
    features, as is usual for regression.
    """

    max_features: Annotated[str | float | None, FEATURE_COUNT] = 1 / 3

    def _features_per_node(self) -> int:
        return count_features(self.max_features, self.n_features_in_)


@estimator
class RandomPatchesRegressor(_EnsembleRegressor):
    """RadP: each tree sees some of the rows and some of the features (Louppe and Geurts 2012).

    `max_samples` and `max_features` are fractions. Both are drawn without replacement.
    """

    max_samples: Annotated[float, POSITIVE_SHARE] = 0.5
    max_features: Annotated[float, POSITIVE_SHARE] = 0.5

    def _samples(self, X: Rows, seeds: Seeds) -> Iterator[_Sample]:
        n_rows, n_features = X.shape
        height, width = share_of(n_rows, self.max_samples), share_of(n_features, self.max_features)
        grower = self._grower(self._table_for_deep_trees(X), max_tries=width)
        while True:
            rows = draw_subset(n_rows, height, next(seeds))
            yield grower, rows, to_masks(draw_subset(n_features, width, next(seeds)))


@estimator
class RotationForestRegressor(Rotating, _EnsembleRegressor):
    """Rot: a tree on all rows for each rotation (Rodríguez, Kuncheva and Alonso 2006).

    A rotation turns random groups of `group_size` features to their principal axes. There are no
    classes to choose from, so the sample that gives those axes is drawn from all the rows.
    """

    def _samples(self, X: Rows, seeds: Seeds) -> Iterator[_Sample]:
        one_class, counts = np.zeros(X.shape[0], np.int32), np.ones(X.shape[0])
        for grower in self._growers(X, one_class, seeds):
            yield grower, counts, None
