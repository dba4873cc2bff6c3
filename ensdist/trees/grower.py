"""The grower: one training set, prepared once for any number of trees."""

import numpy as np

from ensdist.trees.criterion import class_sums, regression_sums
from ensdist.trees.growth import UNLIMITED, Rule, Tactics, grow
from ensdist.trees.jit import Floats, Ints
from ensdist.trees.lanes import LANES
from ensdist.trees.ranks import find_sparse, no_ranks, rank
from ensdist.trees.tiles import Masks, Tiles, to_masks
from ensdist.trees.tree import Tree, class_frequencies

_NO_LABELS = np.zeros(0, np.int32)
_MAX_HISTOGRAM_CELLS = 2**24  # 256 MB


class Grower:
    """Grows trees on the same rows by the same rule, one at a time.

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
        # With few features to score, or one cut in each, a histogram pays only in the deep and
        # lopsided trees of sparse data. Random cuts then need no ranks at all.
        light = rule.random_cuts or 3 * rule.max_tries <= n_features
        if histogram_rows is None and light and 3 * sum(sparse.tolist()) < len(tiles):
            histogram_rows = UNLIMITED
        unranked = rule.random_cuts and histogram_rows == UNLIMITED
        self._ranks = no_ranks() if unranked else rank(tiles, sparse)
        self._tactics = [self._choose_tactics(counted, histogram_rows) for counted in (False, True)]

    def _choose_tactics(self, counted: bool, histogram_rows: int | None) -> Tactics:
        n_bins, n_features = len(self._ranks.levels), len(self.tiles) * LANES
        if histogram_rows is None:
            # Measured: a histogram breaks even at about this many rows for each bin of a feature.
            rows_per_bin = 0.8 if counted or self.rule.random_cuts else 0.2
            histogram_rows = int(16 + rows_per_bin * n_bins / n_features)
            if n_bins * (self.n_classes - 1) > _MAX_HISTOGRAM_CELLS:
                histogram_rows = UNLIMITED
        tag_bits = 31 - self.tiles.shape[1].bit_length()
        if not self.rule.random_cuts:  # a row's place in a sorted node must fit in a tag
            histogram_rows = min(histogram_rows, 2**tag_bits)
        return Tactics(histogram_rows, tag_bits, counted)

    def classify(
        self, labels: Ints, weights: Floats, seed: int, features: Masks | None = None
    ) -> Tree:
        """Grow a tree on the rows of positive weight, and on some features or all."""
        sums, largest_count = class_sums(labels, weights, self.n_classes)
        tactics = self._tactics[2 * largest_count < 2 ** self._tactics[0].tag_bits]
        features = self._all_features if features is None else features
        nodes, totals = grow(self.tiles, self._ranks, sums, self.rule, tactics, features, seed)
        return Tree(nodes, *class_frequencies(totals, self.n_classes))

    def regress(self, targets: Floats, weights: Floats, seed: int) -> Tree:
        """Grow a weighted least-squares tree."""
        sums, tactics = regression_sums(targets, weights), self._tactics[False]
        features = self._all_features
        nodes, totals = grow(self.tiles, self._ranks, sums, self.rule, tactics, features, seed)
        return Tree(nodes, totals[:, 1] / totals[:, 0], _NO_LABELS)
