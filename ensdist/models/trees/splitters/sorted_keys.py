"""Finding the best cut of one feature in each lane, by sorting a node's items.

A sorting key has a value's rank in its high bits, and identifies the item in its low bits. With
counts, the low bits are the item's tag and a key has 32 bits. All scores are then estimated in
single precision, and only the likely winners are scored exactly. With weights, the low bits are
the row and a key has 64 bits. Keys that span few ranks, as in one-hot features, are not sorted.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ensdist.models.trees.growth.node import Node
from ensdist.models.trees.growth.sample import (
    Counts,
    Sample,
    Weights,
    label_of,
    row_of,
    sums_of,
    tag_of,
)
from ensdist.models.trees.jit import Floats, Singles, int64, uint32
from ensdist.models.trees.simd.lanes import (
    LANES,
    Lanes,
    bits,
    convert,
    flags,
    largest,
    load,
    lowest_bit,
    multiply_add,
    spread,
    store,
    where,
)
from ensdist.models.trees.simd.network import sort_columns
from ensdist.models.trees.simd.routines import (
    allocator,
    empty,
    generic,
    routine,
    subroutine,
    version,
)
from ensdist.models.trees.splitters.criterion import NO_CUT, best_cut, read_cell
from ensdist.models.trees.splitters.passes import make_amounts, score_pass

# Keys start from these, so that they are normal numbers when they are compared as floats.
FIRST_NARROW_KEY, LAST_NARROW_KEY, _FIRST_WIDE_KEY = 2**23, 0x7F800000, 2**61
_ROW_BITS = 29
# In a node of at most this weight, two scores that differ also differ in single precision.
_SMALL_WEIGHT = 24
# Estimates pay while a node has at most this many classes for each lane that is wanted.
_CLASSES_PER_LANE = 3


class Keys(NamedTuple):
    keys: np.ndarray
    #: By lane, the best score and the rank of the last value to the left of that cut.
    scores: Floats
    cuts: Floats
    #: For each target, each lane's count to the left of a cut, and the node's total, negated.
    left: np.ndarray
    totals: Singles
    #: For `score_pass`.
    amounts: np.ndarray


class Lane(NamedTuple):
    """One feature's sorted keys, as cells."""

    sample: Any
    keys: np.ndarray


def tag_bits_beside(n_ranks: int) -> int:
    """How many bits of a narrow key its rank leaves free."""
    return min(23, ((LAST_NARROW_KEY - FIRST_NARROW_KEY) // n_ranks).bit_length() - 1)


@allocator
def make_keys(sample: Sample, n_items: int) -> Keys:
    most = max(_CLASSES_PER_LANE * LANES, _SMALL_WEIGHT)
    return Keys(
        keys=empty((n_items + 1, LANES), _layout(sample)[0]),
        scores=empty(LANES, np.float64),
        cuts=empty(LANES, np.float64),
        left=empty((most, LANES), np.float32),
        totals=empty(most, np.float32),
        amounts=make_amounts(sample),
    )


@routine
def make_key(sample: Sample, ranks: Lanes, item: int) -> Lanes:
    dtype, first, shift = _layout(sample)
    return (convert(ranks, dtype) << shift) + first | _low_bits(sample, item)


@routine
def score_keys(
    buffers: Keys,
    sample: Sample,
    node: Node,
    left: Floats,
    wanted: int,
    n_wanted: int,
    to_beat: float,
) -> None:
    """Set the scores and cuts of the lanes whose bits are in `wanted`."""
    # A small node may use estimates as its scores, and exact scores would not tie with those.
    is_small = len(node.items) <= _SMALL_WEIGHT
    if not is_small and _score_each_rank(buffers, sample, node, wanted, n_wanted):
        return
    sort_columns(buffers.keys, len(node.items))
    store(buffers.scores, 0, NO_CUT)
    wanted, to_beat = _shortlist(sample, buffers, node, wanted, n_wanted, to_beat)
    while wanted:
        lane = lowest_bit(wanted)
        cells = Lane(sample, buffers.keys[:, lane])
        score, rank = best_cut(cells, len(node.items), node, left, min(to_beat, node.enough))
        buffers.scores[lane], buffers.cuts[lane] = score, rank
        wanted, to_beat = wanted & (wanted - 1), max(to_beat, score)


@subroutine
def _score_each_rank(buffers: Keys, sample: Sample, node: Node, wanted: int, n_wanted: int) -> bool:
    """Score the cuts by a pass each, if that costs less than sorting. Returns whether it did."""
    (_, first, shift), n_items = _layout(sample), len(node.items)
    # In rough cycles, what it costs to sort and score the items, and to make one pass over them.
    sorting = n_items * (10 + 4 * min(len(node.targets), _CLASSES_PER_LANE * n_wanted))
    most_passes = sorting // (n_items + 10 * len(node.classes) + 26)
    rank = highest = load(buffers.keys, 0) - first >> shift
    for i in range(1, n_items):
        own = load(buffers.keys, i) - first >> shift
        rank, highest = where(own < rank, own, rank), where(own > highest, own, highest)
        if bits(highest - rank > most_passes) & wanted:
            return False
    best, best_rank = spread(NO_CUT, np.float64), rank
    while wanted:
        last_key = (rank + 1 << shift) + (first - 1)
        scores = score_pass(buffers.keys, False, last_key, sample, node, buffers.amounts)
        wins = flags(bits(scores > best) & wanted)
        best, best_rank, rank = where(wins, scores, best), where(wins, rank, best_rank), rank + 1
        wanted &= bits(rank < highest)
    store(buffers.scores, 0, best)
    store(buffers.cuts, 0, convert(best_rank, np.float64))
    return True


@version(read_cell, Lane)
def _read_key(lane: Lane, i: int) -> tuple:
    sample, key = lane.sample, int64(lane.keys[uint32(i)])
    _, first, shift = _layout(sample)
    item = _item(sample, key & ((1 << shift) - 1))
    weight, amount, _ = sums_of(sample, item)
    return (key - first) >> shift, weight, amount, label_of(sample, tag_of(item))


@generic
def _layout(sample: Sample) -> None:
    """The type of a key, the first key, and the number of bits below the rank."""


@generic
def _low_bits(sample: Sample, item: int) -> None:
    """Return the part of an item that a key keeps."""


@generic
def _item(sample: Sample, low_bits: int) -> None:
    """Rebuild enough of an item from a key's low bits to look up its sums and its label."""


@generic
def _shortlist(
    sample: Sample, buffers: Keys, node: Node, wanted: int, n_wanted: int, to_beat: float
) -> None:
    """The lanes that have yet to be scored, and a score that the winner is known to reach."""


@version(_layout, Weights)
def _wide(sample: Weights) -> tuple:
    return np.int64, _FIRST_WIDE_KEY, _ROW_BITS


@version(_low_bits, Weights)
def _row(sample: Weights, item: int) -> Any:
    return row_of(item)


@version(_item, Weights)
def _item_of_row(sample: Weights, row: int) -> Any:
    return sample.labels[row] << 32 | row


@version(_shortlist, Weights)
def _all(
    sample: Weights, buffers: Keys, node: Node, wanted: int, n_wanted: int, to_beat: float
) -> tuple:
    return wanted, to_beat


@version(_layout, Counts)
def _narrow(sample: Counts) -> tuple:
    return np.int32, FIRST_NARROW_KEY, sample.tag_bits


@version(_low_bits, Counts)
def _tag(sample: Counts, item: int) -> Any:
    return tag_of(item)


@version(_item, Counts)
def _item_of_tag(sample: Counts, tag: int) -> int:
    return tag << 32


@version(_shortlist, Counts)
def _likely(
    sample: Counts, buffers: Keys, node: Node, wanted: int, n_wanted: int, to_beat: float
) -> tuple:
    # In a small node the estimates are used as scores. They must all be, or ties would break.
    n_targets, small = (
        len(node.targets),
        node.weight <= _SMALL_WEIGHT and node.enough == node.impurity,
    )
    if n_targets > _CLASSES_PER_LANE * n_wanted and not small:
        return wanted, to_beat
    if n_targets == 1:  # a separate call, so that the compiler removes the loop over targets
        scores, keys = _estimate(buffers, sample, node, 1)
    else:
        scores, keys = _estimate(buffers, sample, node, n_targets)
    scores = where(flags(wanted), scores, NO_CUT)
    if small:
        store(buffers.scores, 0, convert(scores, np.float64))
        store(buffers.cuts, 0, convert(keys - FIRST_NARROW_KEY >> sample.tag_bits, np.float64))
        return 0, to_beat
    bar = surely_reached(node, largest(scores), to_beat)
    return bits(scores >= bar), max(to_beat, bar)


@routine
def surely_reached(node: Node, best_estimate: float, to_beat: float) -> float:
    """Return a lower bound for both the winning cut's score and its single-precision estimate."""
    # An excess is off by under 2^-22 W^2, and its balance is at least W - 1. That leaves room in
    # this bound, on the error of a score's square root, for all the other roundings.
    error = 2.0**-20 * node.weight * math.sqrt(node.weight)
    reached = min(max(np.float64(best_estimate), max(to_beat, 0.0)), node.enough)
    root = max(math.sqrt(reached) - 2 * error, 0.0)
    return root * root


@routine
def _estimate(buffers: Keys, sample: Counts, node: Node, n_targets: int) -> tuple[Lanes, Lanes]:
    """Each lane's best score in single precision, and the last key to the left of that cut."""
    tag_mask, label_mask = (1 << sample.tag_bits) - 1, (1 << sample.label_bits) - 1
    weight, left_weight = spread(node.weight, np.float32), spread(0, np.float32)
    for k in range(n_targets):
        store(buffers.left, k, 0)
        buffers.totals[k] = -node.totals[node.targets[k]]
    best, best_key = spread(NO_CUT, np.float32), load(buffers.keys, 0)
    for i in range(len(node.items) - 1):
        key = load(buffers.keys, i)
        count, label = convert((key & tag_mask) >> sample.label_bits, np.float32), key & label_mask
        left_weight += count
        above = spread(-0.0, np.float32)
        for k in range(n_targets):
            left = load(buffers.left, k)
            left = where(label == node.targets[k], left + count, left)
            store(buffers.left, k, left)
            excess = multiply_add(left, weight, left_weight * buffers.totals[k])
            above = multiply_add(excess, excess, above)
        score = above / (left_weight * (weight - left_weight))
        wins = (key ^ load(buffers.keys, i + 1) > tag_mask) & (score > best)
        best, best_key = where(wins, score, best), where(wins, key, best_key)
    return best, best_key
