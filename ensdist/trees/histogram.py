"""A node's histogram: its sums by bin, from which cuts are scored without reading its rows.

It pays where a node has more rows than its features have distinct values. A node's larger child
inherits it, less the rows of the smaller child, so a lopsided split costs only its small side.
Of a sparse feature, only the non-zero values are touched.
"""

import numpy as np

from ensdist.trees.criterion import NO_CUT, balance, imbalance
from ensdist.trees.jit import Floats, Indices, Matrix, routine
from ensdist.trees.lanes import LANES, add_pair, load, pick
from ensdist.trees.random_cuts import random_cut
from ensdist.trees.ranks import Ranks
from ensdist.trees.workspace import Workspace


@routine
def clear(ranks: Ranks, work: Workspace, n_varying: int) -> None:
    """Empty the histogram, and let the varying features range over all their bins."""
    cells = work.histogram.flat
    for cell in range(work.histogram.size):
        cells[cell] = 0.0
    for feature in work.varying[:n_varying]:
        work.low[feature] = ranks.first_bin[feature]
        work.high[feature] = ranks.first_bin[feature + 1] - 1


@routine
def tally(
    ranks: Ranks, work: Workspace, rows: Indices, totals: Floats, n_varying: int, sign: float
) -> None:
    """Add rows, whose sums come to `totals`, to the histogram. A sign of -1 takes them out."""
    for target in range(1, len(totals) - 1):
        histogram, last_tile = work.histogram[target - 1], -1
        weight, total = sign * totals[0], sign * totals[target]
        for feature in work.varying[:n_varying]:
            tile = feature // LANES
            if ranks.sparse[tile]:
                add_pair(histogram, ranks.zero_bin[feature], weight, total)
            elif tile != last_tile:
                _tally_tile(histogram, ranks.bins[tile], work.sums, target, rows, sign)
                last_tile = tile
        if len(ranks.entries):
            _move_nonzeros(histogram, ranks, work.sums, target, rows, sign)


@routine
def _tally_tile(
    histogram: Matrix, bins: np.ndarray, sums: Matrix, target: int, rows: Indices, sign: float
) -> None:
    for row in rows:
        weight, total, eight = sign * sums[row, 0], sign * sums[row, target], load(bins, row)
        for lane in range(LANES):
            add_pair(histogram, pick(eight, lane), weight, total)


@routine
def _move_nonzeros(
    histogram: Matrix, ranks: Ranks, sums: Matrix, target: int, rows: Indices, sign: float
) -> None:
    """In sparse tiles all the rows were put in the bin of zero. Move those that are elsewhere."""
    for row in rows:
        weight, total = sign * sums[row, 0], sign * sums[row, target]
        for entry in range(ranks.first_entry[row], ranks.first_entry[row + 1]):
            bin_, zero_bin = ranks.entries[entry, 0], ranks.entries[entry, 1]
            add_pair(histogram, bin_, weight, total)
            add_pair(histogram, zero_bin, -weight, -total)


@routine
def narrow(work: Workspace, n_varying: int) -> int:
    """Trim empty bins off each feature, and forget those left with one. Returns how many vary."""
    kept = 0
    for i in range(n_varying):
        feature = work.varying[i]
        low, high = work.low[feature], work.high[feature]
        while work.histogram[0, low, 0] == 0:
            low = work.low[feature] = np.uint32(low + 1)
        while work.histogram[0, high, 0] == 0:
            high = work.high[feature] = np.uint32(high - 1)
        if low < high:
            work.varying[kept] = feature
            kept += 1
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
        left_weight += work.histogram[0, bin_, 0]
        left_sum += work.histogram[0, bin_, 1]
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
        if work.histogram[0, bin_, 0] == 0:
            continue
        left[0] += work.histogram[0, bin_, 0]
        score = 0.0
        for target in range(1, width):
            left[target] += work.histogram[target - 1, bin_, 1]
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
            left_weight -= work.histogram[0, bin_, 0]
            left_sum -= work.histogram[target - 1, bin_, 1]
            bin_ -= np.uint64(1)
        score += imbalance(left_sum, left_weight, totals[target], totals[0])
    work.scores[feature], work.cuts[feature] = score / balance(left_weight, totals[0]), cut
