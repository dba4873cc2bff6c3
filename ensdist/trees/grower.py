"""The grower: one training set, prepared once for any number of trees."""

import numpy as np

from ensdist.trees.criterion import class_sums, regression_sums
from ensdist.trees.growth import grow
from ensdist.trees.jit import Floats, Ints
from ensdist.trees.ranks import find_sparse, no_ranks, rank
from ensdist.trees.rule import UNLIMITED, Rule
from ensdist.trees.tactics import choose_tactics, histograms_can_pay
from ensdist.trees.tiles import Masks, Tiles, to_masks
from ensdist.trees.tree import Tree, class_frequencies

_NO_LABELS = np.zeros(0, np.int32)


class Grower:
    """Grows trees on the same rows by the same rule.

    `histogram_rows` overrides the size of node from which histograms are used.

    >>> from ensdist.trees.tiles import to_tiles
    >>> tiles = to_tiles(np.array([[1.0], [2.0], [4.0]]))
    >>> grower = Grower(tiles, 1, Rule())
    >>> tree = grower.classify(np.array([0, 0, 1], np.int32), np.ones(3), seed=0)
    >>> float(tree.nodes["threshold"][0]), tree.vote(tiles).tolist()
    (3.0, [0, 0, 1])
    """

    def __init__(
        self,
        tiles: Tiles,
        n_features: int,
        rule: Rule,
        n_classes: int = 2,
        histogram_rows: int | None = None,
    ) -> None:
        self.tiles, self.rule, self.n_classes = tiles, rule, n_classes
        self._all_features = to_masks(np.ones(n_features, bool))
        sparse = find_sparse(tiles)
        if histogram_rows is None and not histograms_can_pay(rule, n_features, sparse):
            histogram_rows = UNLIMITED
        unranked = rule.random_cuts and histogram_rows == UNLIMITED
        self._ranks = no_ranks() if unranked else rank(tiles, sparse)
        self._for_counts = choose_tactics(rule, self._ranks, n_classes, True, histogram_rows)
        self._for_weights = choose_tactics(rule, self._ranks, n_classes, False, histogram_rows)

    def classify(
        self, labels: Ints, weights: Floats, seed: int, features: Masks | None = None
    ) -> Tree:
        """Grow a tree on the rows of positive weight, and on some features or all."""
        sums, largest_count = class_sums(labels, weights, self.n_classes)
        counts_fit = 2 * largest_count < 2**self._for_counts.tag_bits
        tactics = self._for_counts if counts_fit else self._for_weights
        features = self._all_features if features is None else features
        nodes, totals = grow(self.tiles, self._ranks, sums, self.rule, tactics, features, seed)
        return Tree(nodes, *class_frequencies(totals, self.n_classes))

    def regress(self, targets: Floats, weights: Floats, seed: int) -> Tree:
        """Grow a weighted least-squares tree."""
        sums, tactics = regression_sums(targets, weights), self._for_weights
        features = self._all_features
        nodes, totals = grow(self.tiles, self._ranks, sums, self.rule, tactics, features, seed)
        return Tree(nodes, totals[:, 1] / totals[:, 0], _NO_LABELS)
