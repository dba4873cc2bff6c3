"""Tactics: the way in which nodes are searched. They change the speed and never the tree."""

from typing import NamedTuple

from ensdist.trees.jit import Flags
from ensdist.trees.ranks import Ranks
from ensdist.trees.rule import UNLIMITED, Rule

_MAX_HISTOGRAM_CELLS = 2**24  # 256 MB


class Tactics(NamedTuple):
    #: Nodes with at least this many rows are searched through a histogram.
    histogram_rows: int
    #: The bits of a sorting key that the rank leaves free, and whether the counts fit in them.
    tag_bits: int
    counted: bool


def histograms_can_pay(rule: Rule, n_features: int, sparse: Flags) -> bool:
    """With few features or cuts to score, they do only in the lopsided trees of sparse data."""
    light = rule.random_cuts or 3 * rule.max_tries <= n_features
    return not light or 3 * sum(sparse.tolist()) >= len(sparse)


def choose_tactics(
    rule: Rule, ranks: Ranks, n_classes: int, counted: bool, histogram_rows: int | None
) -> Tactics:
    """`histogram_rows`, if given, takes the place of the size at which a histogram breaks even."""
    if histogram_rows is None:
        histogram_rows = _break_even(ranks, n_classes, counted or rule.random_cuts)
    tag_bits = 31 - ranks.bins.shape[1].bit_length()
    if not rule.random_cuts:  # a row's place in a sorted node must fit in a tag
        histogram_rows = min(histogram_rows, 2**tag_bits)
    return Tactics(histogram_rows, tag_bits, counted)


def _break_even(ranks: Ranks, n_classes: int, rows_in_lanes: bool) -> int:
    """The constants are measured. Halving or doubling them changes little."""
    n_bins, n_features = len(ranks.levels), len(ranks.zero_bin)
    if n_bins * (n_classes - 1) > _MAX_HISTOGRAM_CELLS:
        return UNLIMITED
    return int(16 + (0.8 if rows_in_lanes else 0.2) * n_bins / n_features)
