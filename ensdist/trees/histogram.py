"""A node's histogram: its sums by bin, from which cuts are scored without reading its rows.

It pays where a node has more rows than its features have distinct values. A node's larger child
inherits it, less the rows of the smaller child, so a lopsided split costs only its small side.
Of a sparse feature, only the non-zero values are touched.
"""

import numpy as np

from ensdist.trees.criterion import NO_CUT, balance, imbalance
from ensdist.trees.jit import Floats, Ints, routine
from ensdist.trees.random_cuts import random_cut
from ensdist.trees.ranks import Ranks
from ensdist.trees.workspace import Rows, Workspace


@routine
def clear(ranks: Ranks, work: Workspace, features: Ints) -> None:
    """Empty the histogram, and take all of `features` to vary over all their bins."""
    cells = work.histogram.flat
    for cell in range(work.histogram.size):
        cells[cell] = 0.0
    for i in range(len(features)):
        feature = work.varying[i] = features[i]
        work.low[feature] = ranks.first_bin[feature]
        work.high[feature] = ranks.first_bin[feature + 1] - 1


@routine
def tally(
    ranks: Ranks, work: Workspace, rows: Rows, totals: Floats, n_varying: int, sign: float
) -> None:
    """Add rows, whose sums come to `totals`, to the histogram. A sign of -1 takes them out."""
    width = work.histogram.shape[1]
    if width == 2:  # a constant lets the compiler unroll the loops over columns
        _tally(ranks, work, rows, totals, n_varying, sign, 2)
    else:
        _tally(ranks, work, rows, totals, n_varying, sign, width)


@routine
def _tally(
    ranks: Ranks,
    work: Workspace,
    rows: Rows,
    totals: Floats,
    n_varying: int,
    sign: float,
    width: int,
) -> None:
    histogram, sums = work.histogram, work.sums
    for feature in work.varying[:n_varying]:
        if ranks.sparse[feature]:
            for column in range(width):
                histogram[ranks.zero_bin[feature], column] += sign * totals[column]
        else:
            codes, first = ranks.codes[feature], ranks.first_bin[feature]
            for row in rows:
                bin_ = np.uint32(first + codes[row])
                for column in range(width):
                    histogram[bin_, column] += sign * sums[row, column]
    # All rows went to the zero bins of sparse features. Move those that belong elsewhere.
    for row in rows:
        for entry in range(
            np.uint32(ranks.first_entry[row]), np.uint32(ranks.first_entry[row + 1])
        ):
            bin_, zero_bin = np.uint32(ranks.entries[entry, 0]), np.uint32(ranks.entries[entry, 1])
            for column in range(width):
                amount = sign * sums[row, column]
                histogram[bin_, column] += amount
                histogram[zero_bin, column] -= amount


@routine
def narrow(work: Workspace, n_varying: int) -> int:
    """Trim empty bins off each feature, and forget those left with one. Returns how many vary."""
    kept = 0
    for i in range(n_varying):
        feature = work.varying[i]
        while work.histogram[work.low[feature], 0] == 0:
            work.low[feature] += 1
        while work.histogram[work.high[feature], 0] == 0:
            work.high[feature] -= 1
        work.varying[kept] = feature
        kept += work.low[feature] < work.high[feature]
    return kept


@routine
def score_best_cut(
    ranks: Ranks, work: Workspace, totals: Floats, feature: int, to_beat: float
) -> None:
    """Set a feature's score and cut, if its best cut scores above `to_beat`."""
    low, high = work.low[feature], work.high[feature]
    if len(totals) == 3:
        score, bin_ = _scan_one_target(work, totals, low, high, to_beat)
    else:
        score, bin_ = _scan_targets(work, totals, low, high)
    work.scores[feature], work.cuts[feature] = score, ranks.levels[bin_]


@routine
def _scan_one_target(
    work: Workspace, totals: Floats, low: int, high: int, to_beat: float
) -> tuple[float, int]:
    weight, total = totals[0], totals[1]
    left_weight = left_sum = 0.0
    best, best_bin = NO_CUT, low
    # Nearly every cut loses, which a product shows sooner than a quotient. The bar is a little
    # low, so that rounding cannot hide a winner.
    bar = to_beat * (1 - 1e-15)
    for bin_ in range(low, high):
        left_weight += work.histogram[bin_, 0]
        left_sum += work.histogram[bin_, 1]
        above, below = imbalance(left_sum, left_weight, total, weight), balance(left_weight, weight)
        if above > bar * below and above / below > best:
            best, best_bin = above / below, bin_
            bar = best * (1 - 1e-15)
    return best, best_bin


@routine
def _scan_targets(work: Workspace, totals: Floats, low: int, high: int) -> tuple[float, int]:
    left, width = work.left, len(totals) - 1
    for column in range(width):
        left[column] = 0.0
    best, best_bin = NO_CUT, low
    for bin_ in range(low, high):
        if work.histogram[bin_, 0] == 0:
            continue
        left[0] += work.histogram[bin_, 0]
        score = 0.0
        for target in range(1, width):
            left[target] += work.histogram[bin_, target]
            score += imbalance(left[target], left[0], totals[target], totals[0])
        score /= balance(left[0], totals[0])
        if score > best:
            best, best_bin = score, bin_
    return best, best_bin


@routine
def score_random_cut(
    ranks: Ranks, work: Workspace, totals: Floats, feature: int, seed: int
) -> None:
    """Set a feature's score and cut, for a cut drawn at random."""
    high = work.high[feature]
    cut = random_cut(ranks.levels[work.low[feature]], ranks.levels[high], seed, feature)
    score = left_weight = 0.0
    for target in range(1, len(totals) - 1):
        # From the top, because counts and amounts have few distinct values in their upper range.
        left_weight, left_sum, bin_ = totals[0], totals[target], np.uint64(high)
        while ranks.levels[bin_] > cut:
            left_weight -= work.histogram[bin_, 0]
            left_sum -= work.histogram[bin_, target]
            bin_ -= np.uint64(1)
        score += imbalance(left_sum, left_weight, totals[target], totals[0])
    work.scores[feature], work.cuts[feature] = score / balance(left_weight, totals[0]), cut
