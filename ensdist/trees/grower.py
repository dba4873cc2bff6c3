"""The grower: one training set, prepared once for any number of trees."""

import numpy as np

from ensdist.trees.criterion import fill_class_sums, fill_regression_sums, n_targets
from ensdist.trees.growth import UNLIMITED, Rule, Tactics, grow
from ensdist.trees.jit import Floats, Ints
from ensdist.trees.ranks import Ranks, no_ranks, rank
from ensdist.trees.tiles import Tiles
from ensdist.trees.tree import Tree, class_frequencies
from ensdist.trees.workspace import make_workspace

_NO_LABELS = np.zeros(0, np.int32)


class Grower:
    """Grows trees on the same rows by the same rule, one at a time.

    `histogram_rows` overrides the size of node from which histograms are used.

    >>> from ensdist.trees.tiles import to_tiles
    >>> tiles = to_tiles(np.array([[1.0], [2.0], [4.0]]))
    >>> grower = Grower(tiles, Rule(), n_classes=2)
    >>> tree = grower.classify(np.array([0, 0, 1], np.int32), np.ones(3), seed=0)
    >>> float(tree.nodes["threshold"][0]), tree.vote(tiles).tolist()
    (3.0, [0, 0, 1])
    """

    def __init__(
        self, tiles: Tiles, rule: Rule, n_classes: int = 2, histogram_rows: int | None = None
    ) -> None:
        self.tiles, self.rule, self.n_classes = tiles, rule, n_classes
        ranked = histogram_rows is not None or _ranks_pay(tiles, rule)
        self._ranks = rank(tiles) if ranked else no_ranks()
        n_levels = np.diff(self._ranks.first_bin)
        self._features = np.arange(len(tiles) * tiles.shape[2], dtype=np.int32)
        if ranked:
            self._features = self._features[n_levels > 1]
        self._tag_bits = 31 - int(n_levels.max(initial=1)).bit_length()
        if histogram_rows is None:
            histogram_rows = _break_even(self._ranks, rule, n_classes) if ranked else UNLIMITED
        if not rule.random_cuts:  # a row's place in a sorted node must fit in a tag
            histogram_rows = min(histogram_rows, 2**self._tag_bits)
        self._histogram_rows = histogram_rows
        n_bins = len(self._ranks.levels) if histogram_rows <= tiles.shape[1] else 0
        self._work = make_workspace(tiles, n_targets(n_classes), n_bins)

    def classify(
        self, labels: Ints, weights: Floats, seed: int, features: Ints | None = None
    ) -> Tree:
        """Grow a tree on the rows of positive weight, and on ascending `features` or all."""
        largest_count = fill_class_sums(labels, weights, self._work.sums)
        nodes, totals = self._grow(features, seed, 2 * largest_count < 2**self._tag_bits)
        return Tree(nodes, *class_frequencies(totals, self.n_classes))

    def regress(self, targets: Floats, weights: Floats, seed: int) -> Tree:
        """Grow a weighted least-squares tree. The grower must be one for two classes."""
        fill_regression_sums(targets, weights, self._work.sums)
        nodes, totals = self._grow(None, seed, False)
        return Tree(nodes, totals[:, 1] / totals[:, 0], _NO_LABELS)

    def _grow(self, features: Ints | None, seed: int, counted: bool) -> tuple[np.ndarray, ...]:
        tactics = Tactics(self._histogram_rows, self._tag_bits, counted)
        features = self._features if features is None else features
        size = grow(self.tiles, self._ranks, self._work, self.rule, tactics, features, seed)
        return self._work.nodes[:size].copy(), self._work.totals[:size]


def _ranks_pay(tiles: Tiles, rule: Rule) -> bool:
    """Random cuts need no ranks, and gain from them only in the lopsided trees of sparse data."""
    return not rule.random_cuts or 3 * int(np.count_nonzero(tiles)) < tiles.size


def _break_even(ranks: Ranks, rule: Rule, n_classes: int) -> int:
    """The size of node from which a histogram is faster than reading the rows."""
    bins_per_feature = len(ranks.levels) / len(ranks.codes)
    return int(16 + bins_per_feature * (1.5 if rule.random_cuts else 0.7))
