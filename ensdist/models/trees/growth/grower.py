"""Preparing a training set once, and growing any number of trees on it."""

from collections.abc import Callable
from functools import cache, cached_property, partial

import numpy as np

from ensdist.models.trees.growth.loop import grow_best, grow_random, grow_sparse
from ensdist.models.trees.growth.ranks import NO_RANKS, rank
from ensdist.models.trees.growth.sample import (
    MAX_TOTAL_COUNT,
    NO_VALUES,
    REGRESSION,
    Counts,
    Sample,
    weigh,
)
from ensdist.models.trees.growth.tiles import Masks, SparseRows, Table, count_rows, to_masks
from ensdist.models.trees.growth.tree import UNLIMITED, SplitRule, Tree
from ensdist.models.trees.jit import Floats, Ints, repeatedly
from ensdist.models.trees.splitters.buckets import empty_buckets, group_ranks
from ensdist.models.trees.splitters.columns import rank_entries
from ensdist.models.trees.splitters.crossovers import Crossovers, choose_crossovers, is_mostly_zero
from ensdist.models.trees.splitters.sorted_keys import tag_bits_beside

_NO_BUCKETS = empty_buckets()
#: It takes a sample, the rule, the allowed features and a seed, and returns a tree's arrays.
_Grow = Callable[..., tuple[np.ndarray, np.ndarray]]


class Grower:
    """Grows trees on the same rows by the same rule.

    Tests use `crossovers` and `tag_bits` to force a way of searching. Neither changes a tree.

    >>> from ensdist.models.trees.growth.tiles import to_tiles
    >>> tiles = to_tiles(np.array([[1.0], [2.0], [4.0]]))
    >>> grower = Grower(tiles, 1, SplitRule())
    >>> tree = grower.classify(np.array([0, 0, 1], np.int32), np.ones(3, np.int32), seed=0)
    >>> float(tree.splits["threshold"][1]), tree.vote(tiles).tolist()
    (3.0, [0, 0, 1])
    """

    def __init__(
        self,
        table: Table,
        n_features: int,
        rule: SplitRule,
        n_classes: int = 2,
        crossovers: Crossovers | None = None,
        tag_bits: int | None = None,
    ) -> None:
        self.table, self.rule, self.n_classes = table, rule, n_classes
        self._n_features, n_rows = n_features, count_rows(table)
        self._bits = (n_classes - 1).bit_length(), tag_bits or tag_bits_beside(n_rows + 1)
        self._takes_counts = n_rows < MAX_TOTAL_COUNT and self._bits[0] < self._bits[1]
        self._crossovers = crossovers
        self._kernels: dict[type, _Grow] = {}
        if isinstance(table, SparseRows):
            self._entries = rank_entries(table)
        elif not rule.random_cuts or crossovers or is_mostly_zero(table, n_features):
            self._ranks = rank(table, n_features)
        else:
            self._ranks = NO_RANKS

    def classify(
        self, labels: Ints, weights: Ints | Floats, seed: int, features: Masks | None = None
    ) -> Tree:
        """Grow a tree on the rows of positive weight, and on some features or all.

        Integer weights are counts, which are far quicker. Their mean must not be much above 1.
        """
        if self._takes_counts and weights.dtype == np.int32:
            return self._grow(Counts(labels, weights, self.n_classes, *self._bits), seed, features)
        sample = weigh(labels, np.asarray(weights, float), self._ones, self.n_classes)
        return self._grow(sample, seed, features)

    def regress(
        self,
        targets: Floats,
        weights: Floats,
        seed: int,
        features: Masks | None = None,
        values: Floats = NO_VALUES,
    ) -> Tree:
        """Grow a weighted least-squares tree.

        If `values` are given, the leaves hold their means. `targets` must then be those values
        rounded to whole numbers on some scale, and `weights` must be whole numbers too.
        """
        sample = weigh(self._no_labels, weights, targets, REGRESSION, values)
        return self._grow(sample, seed, features)

    @cached_property
    def _ones(self) -> Floats:
        return np.ones(count_rows(self.table))

    @cached_property
    def _no_labels(self) -> Ints:
        return np.zeros(count_rows(self.table), np.int32)

    def _grow(self, sample: Sample, seed: int, features: Masks | None) -> Tree:
        kind, allowed = type(sample), _all(self._n_features) if features is None else features
        grow = self._kernels.get(kind) or self._kernels.setdefault(kind, self._prepare(sample))
        return Tree(*grow(sample, self.rule, allowed, seed))

    def _prepare(self, sample: Sample) -> _Grow:
        """Choose the kernel for samples of this kind, and bind the arrays that it searches."""
        if isinstance(self.table, SparseRows):
            return partial(repeatedly(grow_sparse), self._entries)
        ranks, n_features, counted = self._ranks, self._n_features, isinstance(sample, Counts)
        crossovers = self._crossovers or choose_crossovers(
            ranks, n_features, self.rule, sample.n_classes, counted
        )
        if self.rule.random_cuts:
            return partial(repeatedly(grow_random), self.table, ranks, crossovers.histogram_rows)
        if counted and sample.n_classes == 2 and crossovers.bucket_rows < crossovers.histogram_rows:
            return partial(repeatedly(grow_best), ranks, group_ranks(ranks, n_features), crossovers)
        crossovers = crossovers._replace(bucket_rows=UNLIMITED)
        return partial(repeatedly(grow_best), ranks, _NO_BUCKETS, crossovers)


@cache
def _all(n_features: int) -> Masks:
    return to_masks(np.ones(n_features, bool))
