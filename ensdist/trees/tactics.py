"""Tactics: which means search a node for its best cuts. They change the speed, never the tree."""

import math
from typing import NamedTuple

from ensdist.trees.lanes import LANES
from ensdist.trees.ranks import Ranks
from ensdist.trees.rule import UNLIMITED, Rule

#: From this many items, buckets cost less than sorting them all.
BUCKET_ROWS = 400
# A histogram may take 32 MB, or twice as much as the table does in double precision.
_FEW_SUMS = 2**22


class Tactics(NamedTuple):
    #: A node of at least this many items is searched through a histogram.
    histogram_rows: int
    #: Else, one of at least this many by buckets, if it has counts of two classes. Else by sorting.
    bucket_rows: int


def choose_tactics(
    ranks: Ranks, n_features: int, rule: Rule, n_classes: int, counted: bool
) -> Tactics:
    """The costs are rough numbers of cycles. Halving or doubling a threshold changes little."""
    n_bins, n_rows = len(ranks.levels), ranks.bins.shape[1]
    n_targets, n_tries = n_classes if n_classes > 2 else 1, min(rule.max_tries, n_features)
    n_lanes = math.ceil(n_tries / LANES) * LANES
    bucket_rows = (
        BUCKET_ROWS if counted and n_classes == 2 and n_rows > 4 * BUCKET_ROWS else UNLIMITED
    )

    # For each item. Half of them are in nodes that inherit their histogram.
    if counted:
        sorting = 2.5 * n_lanes + min(n_lanes * n_targets / 8, 8 * n_tries)
    else:
        sorting = 4 * n_lanes + 6 * n_tries
    n_dense = min(n_features, LANES * ranks.sparse.tolist().count(False))
    tallying = (n_dense + 2 * len(ranks.entries) / n_rows) * (1.5 if n_targets > 1 else 0.75)
    # For each node.
    scanning = (n_bins / n_features + 10) * n_tries * (2 + 2 * n_targets) + n_bins * n_targets / 4

    histogram_rows = _break_even(scanning, sorting - tallying)
    if bucket_rows < UNLIMITED and (histogram_rows > bucket_rows or tallying > 2 * n_tries):
        histogram_rows = _break_even(scanning, 1.5 * n_tries + 8 - tallying)
    if n_bins * (n_targets + 1) > max(_FEW_SUMS, 2 * ranks.bins.size):
        histogram_rows = UNLIMITED
    return Tactics(histogram_rows, bucket_rows)


def _break_even(cost: float, saving_by_item: float) -> int:
    return min(int(cost / saving_by_item), UNLIMITED) if saving_by_item > 0 else UNLIMITED
