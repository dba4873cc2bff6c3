"""The search for cuts in sparse rows, which reads only the non-zero values, or *entries*.

The entries are ranked once, by feature and then by value. A node keeps a copy of its own entries
in that order, so that it can read them in sequence. Its larger child inherits that list, and
removes the smaller child's entries from a feature when it next reads that feature.
"""

from typing import Annotated, NamedTuple

import numpy as np

from ensdist.models.trees.growth.node import Node, Workspace
from ensdist.models.trees.growth.sample import Sample, label_of, row_of, sums_of, tag_of
from ensdist.models.trees.growth.tiles import Masks, SparseRows
from ensdist.models.trees.growth.tree import SplitRule
from ensdist.models.trees.jit import (
    Flags,
    Floats,
    Indices,
    Ints,
    array_of,
    float32,
    int64,
    uint32,
)
from ensdist.models.trees.simd.lanes import LANES
from ensdist.models.trees.simd.routines import allocator, empty, routine, version, zeros
from ensdist.models.trees.splitters.choice import choose_in_order
from ensdist.models.trees.splitters.criterion import CELL, best_cut, score_cut
from ensdist.models.trees.splitters.random_cuts import random_cut
from ensdist.models.trees.splitters.splitter import (
    choose,
    divide,
    list_varying,
    midway,
    partition,
    score_features,
)

_ENTRY = np.dtype([("rank", np.uint32), ("feature", np.uint32), ("value", np.float32)])
_LISTED = np.dtype([*_ENTRY.descr, ("item", np.int64)])
# `_radix_sort` takes at most eight bits at a time.
_N_DIGITS = 256


class Entries(NamedTuple):
    #: A row's entries are from `starts[row]` up to `starts[row + 1]`.
    entries: Annotated[np.ndarray, array_of(_ENTRY)]
    starts: Indices


def rank_entries(rows: SparseRows) -> Entries:
    # One key that sorts as the feature and then the value, which is far quicker than two.
    bits = rows.values.view(np.int32)
    order = np.argsort((rows.features.astype(np.int64) << 32) + (bits ^ (bits >> 31 & 0x7FFFFFFF)))
    entries = np.empty(len(order), _ENTRY)
    entries["feature"], entries["value"] = rows.features, rows.values
    entries["rank"][order] = np.arange(len(order), dtype=np.uint32)
    return Entries(entries, rows.starts)


class Columns(NamedTuple):
    table: Entries
    allowed: Masks
    random_cuts: bool
    # The node's list, two buffers for sorting it, and by row whether it is still in the node.
    listed: np.ndarray
    spare: np.ndarray
    digits: Indices
    present: Flags
    # By feature, its stretch of the list, and how many of those entries are still in the node.
    start: Ints
    stop: Ints
    n_live: Ints
    # How many features varied in the last node, and one feature's cells.
    n_varying: Ints
    cells: np.ndarray
    # By row, its side of a cut relative to the side of zero: -1, 0 or 1. It is 0 between cuts.
    sides: np.ndarray


@allocator
def make_columns(
    table: Entries, allowed: Masks, rule: SplitRule, sample: Sample, items: np.ndarray
) -> Columns:
    n_entries, n_rows, n_features = 0, len(sample.labels), len(allowed) * LANES
    for i in range(len(items)):
        n_entries += len(table.entries[_entries_of(table, items[i])])
    return Columns(
        table=table,
        allowed=allowed,
        random_cuts=rule.random_cuts,
        listed=empty(n_entries, _LISTED),
        spare=empty(n_entries, _LISTED),
        digits=empty(_N_DIGITS + 1, np.uint32),
        present=empty(n_rows, np.bool_),
        start=empty(n_features, np.int32),
        stop=empty(n_features, np.int32),
        n_live=zeros(n_features, np.int32),
        n_varying=empty(1, np.int32),
        cells=empty(len(items) + sample.n_classes + 1, CELL),
        sides=zeros(n_rows, np.int8),
    )


@routine
def _entries_of(table: Entries, item: int) -> slice:
    return slice(table.starts[row_of(item)], table.starts[row_of(item) + 1])


@version(list_varying, Columns)
def _list_varying(
    search: Columns, sample: Sample, work: Workspace, node: Node, sibling: np.ndarray
) -> int:
    table, n_live = search.table, search.n_live
    for item in sibling:
        search.present[row_of(item)] = False
        for entry in table.entries[_entries_of(table, item)]:
            n_live[entry.feature] -= 1
    n_listed = (
        search.n_varying[0] if len(sibling) else _list_entries(search, node.items, work.varying)
    )

    kept = uint32(0)
    for feature in work.varying[:n_listed]:
        varies = n_live[feature] > 0
        if n_live[feature] == len(node.items):  # no zeros
            entries = search.listed[_drop_absent(search, feature)]
            varies = entries[0].value != entries[-1].value
        work.varying[kept] = feature
        kept = uint32(kept + varies)
    search.n_varying[0] = kept
    return int64(kept)


@routine
def _list_entries(search: Columns, items: np.ndarray, features: Indices) -> int:
    """List these items' entries, and the allowed features that have any. Returns their number."""
    table, size = search.table, uint32(0)
    for item in items:
        search.present[row_of(item)] = True
        for entry in table.entries[_entries_of(table, item)]:
            own, feature = search.listed[size], entry.feature
            own.rank, own.feature, own.value, own.item = entry.rank, feature, entry.value, item
            size = uint32(size + (search.allowed[feature // LANES] >> feature % LANES & 1))
    _radix_sort(search.listed[:size], search.spare[:size], search.digits, len(table.entries))

    n_features, previous = 0, -1
    for i in range(size):
        feature = search.listed[i].feature
        if feature != previous:
            features[n_features], search.start[feature] = feature, i
            n_features, previous = n_features + 1, feature
        search.stop[feature], search.n_live[feature] = i + 1, i + 1 - search.start[feature]
    return n_features


@routine
def _radix_sort(entries: np.ndarray, other: np.ndarray, digits: Indices, n_ranks: int) -> None:
    """Sort by rank in four passes. An even number of them leaves the result in `entries`."""
    width = 1
    while 1 << 4 * width < n_ranks:
        width += 1
    starts, mask = digits[: (1 << width) + 1], (1 << width) - 1
    for shift in range(0, 4 * width, width):
        for digit in range(len(starts)):
            starts[digit] = 0
        for entry in entries:
            starts[uint32((entry.rank >> shift & mask) + 1)] += 1
        for digit in range(mask):
            starts[digit + 1] += starts[digit]
        for entry in entries:
            bucket = uint32(entry.rank >> shift & mask)
            other[starts[bucket]] = entry
            starts[bucket] += 1
        entries, other = other, entries


@routine
def _drop_absent(search: Columns, feature: int) -> slice:
    """Leave in a feature's stretch of the list only the entries of the node, and return it."""
    entries, kept = search.listed[search.start[feature] : search.stop[feature]], uint32(0)
    if len(entries) > search.n_live[feature]:
        for entry in entries:
            is_present = search.present[row_of(entry.item)]
            entries[kept] = entry
            kept = uint32(kept + is_present)
        search.stop[feature] = search.start[feature] + kept
    return slice(search.start[feature], search.stop[feature])


@version(choose, Columns)
def _choose(
    search: Columns, sample: Sample, work: Workspace, node: Node, rule: SplitRule, n_varying: int
) -> int:
    return int64(choose_in_order(search, sample, work, node, n_varying, rule.max_tries, 1))


@version(score_features, Columns)
def _score_features(
    search: Columns, sample: Sample, work: Workspace, node: Node, features: Indices, to_beat: float
) -> None:
    feature, left = features[0], work.left
    cells = search.cells[: _list_cells(search, sample, node, left, feature)]
    if not search.random_cuts:
        work.scores[feature], work.cuts[feature] = best_cut(cells, len(cells), node, left, to_beat)
        return
    cut, left_weight = random_cut(cells[0].level, cells[-1].level, node.cut_seed, feature), 0.0
    for label in node.classes:
        left[label] = 0.0
    for cell in cells:
        if cell.level > cut:
            break
        left_weight += cell.weight
        left[cell.label] += cell.amount
    work.scores[feature], work.cuts[feature] = score_cut(node, left, left_weight), cut


@routine
def _list_cells(search: Columns, sample: Sample, node: Node, rest: Floats, feature: int) -> int:
    """List a cell for each entry and one for each class's zeros, in order. Returns the count."""
    entries, rest_weight, n_negative = search.listed[_drop_absent(search, feature)], node.weight, 0
    n_zeros = len(node.classes) if len(entries) < len(node.items) else 0
    for label in node.classes:
        rest[label] = node.totals[label]
    for i in range(len(entries)):
        item, value = entries[i].item, entries[i].value
        weight, amount, _ = sums_of(sample, item)
        label = label_of(sample, tag_of(item))
        cell = search.cells[uint32(i + n_zeros * (value > 0))]
        cell.weight, cell.amount, cell.level, cell.label = weight, amount, value, label
        rest_weight, n_negative = rest_weight - weight, n_negative + (value < 0)
        rest[label] -= amount
    for k in range(n_zeros):  # no cut separates them, so the first can hold the weight of all
        cell, label = search.cells[n_negative + k], node.classes[k]
        cell.weight, cell.amount = rest_weight * (k == 0), rest[label]
        cell.level, cell.label = 0, label
    return len(entries) + n_zeros


@version(divide, Columns)
def _divide(search: Columns, work: Workspace, items: np.ndarray, feature: int) -> tuple:
    entries, cut = search.listed[_drop_absent(search, feature)], float32(work.cuts[feature])
    zero_goes_right = int64(cut < 0)
    next_value = float32(0 if zero_goes_right and len(entries) < len(items) else np.inf)
    for entry in entries:
        search.sides[row_of(entry.item)] = (entry.value > cut) - zero_goes_right
        if cut < entry.value < next_value:
            next_value = entry.value
    n_left = partition(search.sides, 1, 0, items, work.spare, -zero_goes_right)
    for entry in entries:
        search.sides[row_of(entry.item)] = 0
    return n_left, cut if search.random_cuts else midway(cut, next_value)
