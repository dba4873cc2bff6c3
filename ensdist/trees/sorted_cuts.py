"""The best cuts of eight features, by sorting a node's rows.

A sorting key is a value's rank above a *tag* of `tag_bits` bits. With two classes and counts for
weights, the tag is the row's count and class, and the scan needs nothing but the keys. Otherwise
it is the row's place in the node.
"""

import numpy as np

from ensdist.trees.criterion import NO_CUT, balance, imbalance
from ensdist.trees.jit import Floats, Indices, routine
from ensdist.trees.lanes import (
    LANES,
    Lanes,
    as_double,
    as_signed,
    gather,
    load,
    spread,
    store,
    where,
)
from ensdist.trees.network import RUN, sort_columns
from ensdist.trees.ranks import Ranks
from ensdist.trees.tactics import Tactics
from ensdist.trees.workspace import Workspace

_LAST_KEY = np.iinfo(np.int32).max


@routine
def tag_rows(work: Workspace, rows: Indices, counted: bool) -> None:
    for i in range(len(rows)):
        if counted:
            work.tags[i] = 2 * int(work.sums[rows[i], 0]) + (work.sums[rows[i], 1] > 0)
        else:
            work.tags[i] = i


@routine
def score_by_sorting(
    ranks: Ranks,
    work: Workspace,
    rows: Indices,
    totals: Floats,
    features: Indices,
    tactics: Tactics,
) -> None:
    """Set the score and the cut of up to eight features."""
    tag_bits = tactics.tag_bits
    sort_columns(work.keys, _list_keys(ranks, work, rows, features, tag_bits))
    if tactics.counted:
        scores, cut_ranks = _scan_counts(work, len(rows), totals, tag_bits)
    else:
        scores, cut_ranks = _scan_sums(work, rows, totals, tag_bits)
    store(work.lane_floats, 0, scores)
    store(work.lane_ints, 0, cut_ranks)
    for lane in range(len(features)):
        feature = features[lane]
        work.scores[feature] = work.lane_floats[lane]
        work.cuts[feature] = ranks.levels[ranks.first_bin[feature] + work.lane_ints[lane]]


@routine
def _list_keys(
    ranks: Ranks, work: Workspace, rows: Indices, features: Indices, tag_bits: int
) -> int:
    """Fill a column of `work.keys` for each feature, up to a length that can be sorted."""
    n_rows = ranks.bins.shape[1]
    for lane in range(LANES):
        feature = features[min(lane, len(features) - 1)]
        work.lane_ints[lane] = (feature // LANES) * n_rows * LANES + feature % LANES
        work.keys[0, lane] = ranks.first_bin[feature]
    places, first_bins = load(work.lane_ints, 0), load(work.keys, 0)
    for i in range(len(rows)):
        bins = as_signed(gather(ranks.bins, rows[i] * LANES, places))
        store(work.keys, i, (bins - first_bins) << tag_bits | work.tags[i])
    length = len(rows) + -len(rows) % RUN
    for i in range(len(rows), length):
        store(work.keys, i, spread(np.int32(_LAST_KEY)))
    return length


@routine
def _scan_counts(work: Workspace, n_rows: int, totals: Floats, tag_bits: int) -> tuple:
    """Each lane's best score, and the rank of the last value to the left of that cut."""
    weight, positives = spread(totals[0]), spread(totals[1])
    left_count = left_positives = spread(np.int32(0))
    best = spread(NO_CUT), spread(np.int32(0))
    for i in range(n_rows - 1):
        key = load(work.keys, i)
        count = (key & ((1 << tag_bits) - 1)) >> 1
        left_count += count
        left_positives += where(key & 1 != 0, count, 0)
        left_weight = as_double(left_count)
        score = imbalance(as_double(left_positives), left_weight, positives, weight)
        best = _better(best, score / balance(left_weight, weight), work.keys, i, tag_bits)
    return best


@routine
def _scan_sums(work: Workspace, rows: Indices, totals: Floats, tag_bits: int) -> tuple:
    """As `_scan_counts`, for any weights and any number of targets."""
    weight, left_weight = spread(totals[0]), spread(0.0)
    for target in range(1, len(totals) - 1):
        store(work.left, target * LANES, spread(0.0))
    best = spread(NO_CUT), spread(np.int32(0))
    for i in range(len(rows) - 1):
        places = gather(rows, 0, load(work.keys, i) & ((1 << tag_bits) - 1)) * len(totals)
        left_weight += gather(work.sums, 0, places)
        score = spread(0.0)
        for target in range(1, len(totals) - 1):
            left_sum = load(work.left, target * LANES) + gather(work.sums, target, places)
            store(work.left, target * LANES, left_sum)
            score += imbalance(left_sum, left_weight, spread(totals[target]), weight)
        best = _better(best, score / balance(left_weight, weight), work.keys, i, tag_bits)
    return best


@routine
def _better(best: tuple, score: Lanes, keys: np.ndarray, i: int, tag_bits: int) -> tuple:
    """Take the cut after the i-th key where it scores higher, unless it parts equal values."""
    best_score, best_rank = best
    rank = load(keys, i) >> tag_bits
    score = where(rank != load(keys, i + 1) >> tag_bits, score, NO_CUT)
    wins = score > best_score
    return where(wins, score, best_score), where(wins, rank, best_rank)
