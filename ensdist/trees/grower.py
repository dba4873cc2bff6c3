"""The grower: one training set, prepared once for any number of trees."""

from functools import cache
from typing import cast

import numpy as np

from ensdist.trees.buckets import Buckets, empty_buckets, group_ranks
from ensdist.trees.columns import sort_entries
from ensdist.trees.growth import grow_best, grow_random, grow_sparse
from ensdist.trees.jit import Floats, Ints
from ensdist.trees.ranks import Ranks, rank
from ensdist.trees.rule import UNLIMITED, Rule
from ensdist.trees.sample import MAX_TOTAL_COUNT, REGRESSION, Counts, Sample, Weights, weigh
from ensdist.trees.sorted_keys import tag_bits_beside
from ensdist.trees.tactics import Tactics, choose_tactics
from ensdist.trees.tiles import Masks, SparseRows, Table, count_rows, to_masks
from ensdist.trees.tree import Tree

_NO_BUCKETS = empty_buckets()


class Grower:
    """Grows trees on the same rows by the same rule.

    `tactics` overrides the usual ones, and `tag_bits` the bits that a sorting key has for a tag.

    >>> from ensdist.trees.tiles import to_tiles
    >>> tiles = to_tiles(np.array([[1.0], [2.0], [4.0]]))
    >>> grower = Grower(tiles, 1, Rule())
    >>> tree = grower.classify(np.array([0, 0, 1], np.int32), np.ones(3, np.int32), seed=0)
    >>> float(tree.splits["threshold"][1]), tree.vote(tiles).tolist()
    (3.0, [0, 0, 1])
    """

    def __init__(
        self,
        table: Table,
        n_features: int,
        rule: Rule,
        n_classes: int = 2,
        tactics: Tactics | None = None,
        tag_bits: int | None = None,
    ) -> None:
        self.table, self.rule, self.n_classes = table, rule, n_classes
        self._n_features, n_rows = n_features, count_rows(table)
        self._bits = (n_classes - 1).bit_length(), tag_bits or tag_bits_beside(n_rows + 1)
        self._takes_counts = n_rows < MAX_TOTAL_COUNT and self._bits[0] < self._bits[1]
        self._tactics = tactics
        self._means: dict[type, tuple[Ranks, Buckets, Tactics]] = {}
        if isinstance(table, SparseRows):
            self._entries, self._takes_counts = sort_entries(table), False
        elif not rule.random_cuts:
            self._ranks = rank(table, n_features)

    def classify(
        self, labels: Ints, weights: Ints | Floats, seed: int, features: Masks | None = None
    ) -> Tree:
        """Grow a tree on the rows of positive weight, and on some features or all.

        Integer weights are counts, which are far quicker. Their mean must not be much above 1.
        """
        if self._takes_counts and weights.dtype == np.int32:
            return self._grow(Counts(labels, weights, self.n_classes, *self._bits), seed, features)
        sample = weigh(labels, np.asarray(weights, float), np.ones(len(labels)), self.n_classes)
        return self._grow(sample, seed, features)

    def regress(self, targets: Floats, weights: Floats, seed: int) -> Tree:
        """Grow a weighted least-squares tree."""
        labels = np.zeros(len(targets), np.int32)
        return self._grow(weigh(labels, weights, targets, REGRESSION), seed, None)

    def _grow(self, sample: Sample, seed: int, features: Masks | None) -> Tree:
        rule, allowed = self.rule, _all(self._n_features) if features is None else features
        if isinstance(self.table, SparseRows):
            return Tree(*grow_sparse(self._entries, cast(Weights, sample), rule, allowed, seed))
        if rule.random_cuts:
            return Tree(*grow_random(self.table, sample, rule, allowed, seed))
        means = self._means.get(type(sample)) or self._prepare(sample)
        return Tree(*grow_best(*means, sample, rule, allowed, seed))

    def _prepare(self, sample: Sample) -> tuple[Ranks, Buckets, Tactics]:
        """What the search for best cuts needs for samples of this kind."""
        ranks, n_features, counted = self._ranks, self._n_features, isinstance(sample, Counts)
        tactics = self._tactics or choose_tactics(
            ranks, n_features, self.rule, sample.n_classes, counted
        )
        if counted and sample.n_classes == 2 and tactics.bucket_rows < tactics.histogram_rows:
            means = ranks, group_ranks(ranks, n_features), tactics
        else:
            means = ranks, _NO_BUCKETS, tactics._replace(bucket_rows=UNLIMITED)
        return self._means.setdefault(type(sample), means)


@cache
def _all(n_features: int) -> Masks:
    return to_masks(np.ones(n_features, bool))
