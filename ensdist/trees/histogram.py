"""A node's histogram: its sums by bin, from which cuts are scored without reading its items.

It pays where a node has more rows than its features have distinct values. A node's larger child
inherits it, less the items of the smaller child, so a lopsided split costs only its small side.
Of a sparse feature, only the non-zero values are touched.
"""

from typing import NamedTuple

import numpy as np

from ensdist.trees.criterion import LOWERED, NO_CUT, balance, imbalance, score_cut
from ensdist.trees.jit import Floats, Indices, Matrix, int64, uint32, uint64
from ensdist.trees.lanes import LANES, add_pair
from ensdist.trees.node import Node
from ensdist.trees.ranks import Ranks
from ensdist.trees.routines import allocator, empty, routine
from ensdist.trees.sample import Sample, end_of_class, label_of, row_of, sums_of, tag_of
from ensdist.trees.varying import list_features


class Histogram(NamedTuple):
    #: By bin, the weight and then each class's amount. Of one or two classes, only the last's.
    sums: Matrix
    #: By feature, the first and the last bin that is not empty.
    low: Indices
    high: Indices


@allocator
def make_histogram(n_bins: int, n_features: int, n_classes: int) -> Histogram:
    sums = empty((n_bins, n_classes + 1 if n_classes > 2 else 2), np.float64)
    return Histogram(sums, empty(n_features, np.uint32), empty(n_features, np.uint32))


@routine
def update(
    histogram: Histogram,
    ranks: Ranks,
    sample: Sample,
    node: Node,
    sibling: np.ndarray,
    varying: Indices,
) -> None:
    """Make the histogram the node's, and take the features that are constant out of its masks."""
    features, items, sign = varying[: list_features(node.masks, varying)], sibling, -1.0
    sums, low, high = histogram
    if not len(sibling):
        items, sign, cells = node.items, 1.0, sums.flat
        for cell in range(sums.size):
            cells[cell] = 0.0
        for feature in features:
            low[feature], high[feature] = ranks.first_bin[feature], ranks.first_bin[feature + 1] - 1

    start = 0
    while start < len(items):
        stop = end_of_class(sample, items, start)
        _tally(sums, ranks, sample, items[start:stop], node.masks, features, sign)
        start = stop

    for feature in features:
        first, last = low[feature], high[feature]
        while sums[first, 0] == 0:
            first = low[feature] = uint32(first + 1)
        while sums[last, 0] == 0:
            last = high[feature] = uint32(last - 1)
        if first == last:
            node.masks[feature // LANES] ^= 1 << feature % LANES


@routine
def _tally(
    sums: Matrix,
    ranks: Ranks,
    sample: Sample,
    items: np.ndarray,
    masks: np.ndarray,
    features: Indices,
    sign: float,
) -> None:
    """Add items of one class to the histogram. A sign of -1 takes them out."""
    label = label_of(sample, tag_of(items[0]))
    column = uint32(label + 1 if sample.n_classes > 2 else 1)
    amount_sign = 0.0 if sample.n_classes == 2 and label == 0 else sign
    for tile in range(len(masks)):
        for first in range(0, 0 if ranks.sparse[tile] else LANES, 8):
            if masks[tile] >> first & 255:
                bins = ranks.bins[tile].flat
                for item in items:
                    weight, amount, _ = sums_of(sample, item)
                    place = uint64(row_of(item) * LANES + first)
                    _add_eight(sums, bins, place, column, sign * weight, amount_sign * amount)

    # In sparse tiles, all the items go in the bin of zero, and some are moved from there.
    total_weight = total_amount = 0.0
    for item in items:
        weight, amount, _ = sums_of(sample, item)
        change, row = (sign * weight, amount_sign * amount), row_of(item)
        total_weight, total_amount = total_weight + change[0], total_amount + change[1]
        if len(ranks.entries):
            for entry in range(ranks.first_entry[row], ranks.first_entry[row + 1]):
                bin_, zero_bin = (
                    ranks.entries[uint32(entry), 0],
                    ranks.entries[uint32(entry), 1],
                )
                _add(sums, bin_, column, change[0], change[1])
                _add(sums, zero_bin, column, -change[0], -change[1])
    for feature in features:
        if ranks.sparse[feature // LANES]:
            zero_bin = uint32(ranks.bins[feature // LANES, -1, feature % LANES])
            _add(sums, zero_bin, column, total_weight, total_amount)


@routine
def _add_eight(
    sums: Matrix, bins: np.ndarray, place: int, column: int, weight: float, amount: float
) -> None:
    for lane in range(8):
        _add(sums, uint32(bins[place + uint64(lane)]), column, weight, amount)


@routine
def _add(sums: Matrix, bin_: int, column: int, weight: float, amount: float) -> None:
    if sums.shape[1] == 2:
        add_pair(sums, bin_, weight, amount)
    else:
        sums[bin_, 0] += weight
        sums[bin_, column] += amount


@routine
def best_bin(histogram: Histogram, node: Node, left: Floats, feature: int, to_beat: float) -> tuple:
    """A feature's best score, unless it is below `to_beat`, and the last bin left of that cut."""
    sums, low, high = histogram.sums, histogram.low[feature], histogram.high[feature]
    best, chosen, left_weight = NO_CUT, int64(low), 0.0
    if len(node.targets) == 1:
        column = uint32(node.targets[0] + 1 if sums.shape[1] > 2 else 1)
        total, left_sum, bar = node.totals[node.targets[0]], 0.0, to_beat * LOWERED
        for bin_ in range(int64(low), int64(high)):
            left_weight += sums[bin_, 0]
            left_sum += sums[bin_, column]
            above = imbalance(left_sum, left_weight, total, node.weight)
            below = balance(left_weight, node.weight)
            if above > bar * below and above / below > best:
                best, chosen = above / below, bin_
                bar = best * LOWERED
        return best, chosen

    for target in node.targets:
        left[target] = 0.0
    for bin_ in range(int64(low), int64(high)):
        if sums[bin_, 0]:
            left_weight += sums[bin_, 0]
            for target in node.targets:
                left[target] += sums[bin_, target + 1]
            score = score_cut(node, left, left_weight)
            if score > best:
                best, chosen = score, bin_
    return best, chosen
