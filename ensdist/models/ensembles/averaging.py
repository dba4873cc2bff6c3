"""Trees grown independently on changed copies of the data, whose leaf frequencies are averaged."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from itertools import repeat
from numbers import Integral
from typing import Annotated

import numpy as np

from ensdist.models.ensembles.classifier import (
    ClassifierAnswer,
    Stages,
    TreeClassifier,
    TreeEnsemble,
)
from ensdist.models.ensembles.parameters import (
    FEATURE_COUNT,
    POSITIVE_SHARE,
    SHARE_BELOW_ONE,
    estimator,
)
from ensdist.models.ensembles.tree_estimator import Rows, Seeds
from ensdist.models.trees.draws import draw_bootstrap, draw_subset, switch_labels
from ensdist.models.trees.growth.grower import Grower
from ensdist.models.trees.growth.tiles import Table, to_masks, to_table
from ensdist.models.trees.growth.tree import UNLIMITED, Tree


def each_once(labels: np.ndarray) -> np.ndarray:
    """Return the counts of a sample that holds every row once."""
    return np.ones(len(labels), np.int32)


def average(
    trees: list[Tree], views: Iterable[Table], n_classes: int, votes: np.ndarray, sizes: list[int]
) -> Stages:
    """Yield the mean leaf frequencies at each size, and fill `votes`. Each tree has a table."""
    total = np.zeros((votes.shape[1], n_classes))
    for size, (tree, table, vote) in enumerate(zip(trees, views, votes, strict=False), 1):
        vote[:] = tree.accumulate(table, total)
        if size in sizes:
            yield size, ClassifierAnswer(total / size)


@estimator
class CART(TreeClassifier):
    """One unpruned tree (Breiman, Friedman, Olshen and Stone 1984).

    >>> CART().fit([[1], [2], [4]], ["a", "a", "b"]).predict([[2.9], [3.1]]).tolist()
    ['a', 'b']
    """

    _has_votes = False

    def _fit(self, X: Rows, labels: np.ndarray, seeds: Seeds) -> int:
        grower = self._grower(self._table_for_deep_trees(X))
        self._tree = grower.classify(labels, each_once(labels), next(seeds))
        return 1

    def _predict(self, X: Rows, votes: np.ndarray, sizes: list[int]) -> Stages:
        return average([self._tree], [to_table(X)], len(self.classes_), votes, sizes)


class _Averaging(TreeEnsemble):
    def _fit(self, X: Rows, labels: np.ndarray, seeds: Seeds) -> int:
        grower = self._grower(self._table_for_deep_trees(X), max_tries=self._features_per_node())
        self._trees = [self._grow(grower, labels, seeds) for _ in range(self.n_estimators)]
        return len(self._trees)

    def _predict(self, X: Rows, votes: np.ndarray, sizes: list[int]) -> Stages:
        return average(self._trees, repeat(to_table(X)), len(self.classes_), votes, sizes)

    def _features_per_node(self) -> int:
        return UNLIMITED

    @abstractmethod
    def _grow(self, grower: Grower, labels: np.ndarray, seeds: Seeds) -> Tree:
        """Grow one member."""


@estimator
class Bagging(_Averaging):
    """Bag: each tree sees n rows drawn with replacement (Breiman 1996)."""

    def _grow(self, grower: Grower, labels: np.ndarray, seeds: Seeds) -> Tree:
        return grower.classify(labels, draw_bootstrap(len(labels), next(seeds)), next(seeds))


@estimator
class RandomForest(Bagging):
    """RF: bagging in which each node tries only some of the features (Breiman 2001).

    `max_features` is "sqrt" or "log2" of the number of features, a count, a fraction, or None
    for all. It is rounded down, to no less than one.
    """

    max_features: Annotated[str | float | None, FEATURE_COUNT] = "sqrt"

    def _features_per_node(self) -> int:
        return count_features(self.max_features, self.n_features_in_)


def count_features(wanted: str | float | None, available: int) -> int:
    """Work out how many features a random forest's `max_features` stands for."""
    if wanted is None:
        return available
    if isinstance(wanted, str):
        return max(1, math.isqrt(available) if wanted == "sqrt" else available.bit_length() - 1)
    return int(wanted) if isinstance(wanted, Integral) else max(1, int(wanted * available))


@estimator
class RandomPatches(_Averaging):
    """RadP: each tree sees some of the rows and some of the features (Louppe and Geurts 2012).

    `max_samples` and `max_features` are fractions. Both are drawn without replacement.
    """

    max_samples: Annotated[float, POSITIVE_SHARE] = 0.5
    max_features: Annotated[float, POSITIVE_SHARE] = 0.5

    def _features_per_node(self) -> int:
        return share_of(self.n_features_in_, self.max_features)

    def _grow(self, grower: Grower, labels: np.ndarray, seeds: Seeds) -> Tree:
        rows = draw_subset(len(labels), share_of(len(labels), self.max_samples), next(seeds))
        features = draw_subset(self.n_features_in_, self._features_per_node(), next(seeds))
        return grower.classify(labels, rows, next(seeds), to_masks(features))


def share_of(n: int, share: float) -> int:
    """Round a share of n to the nearest count, but to no less than 1."""
    return max(1, int(share * n + 0.5))


@estimator
class ClassSwitching(_Averaging):
    """Swt: each tree sees all rows, some with a wrong label (Martínez-Muñoz and Suárez 2005).

    A label is switched with probability `switch_rate` (K - 1) / K, for K classes. At a rate of 1
    the labels would be pure noise.
    """

    switch_rate: Annotated[float, SHARE_BELOW_ONE] = 0.5

    def _grow(self, grower: Grower, labels: np.ndarray, seeds: Seeds) -> Tree:
        n_classes = len(self.classes_)
        probability = float(self.switch_rate) * (n_classes - 1) / n_classes
        switched = switch_labels(labels, n_classes, probability, next(seeds))
        return grower.classify(switched, each_once(labels), next(seeds))
