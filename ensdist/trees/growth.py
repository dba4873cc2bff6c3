"""The loop that grows a tree, for every base learner and every algorithm.

At each node the features that vary are tried in random order, until one scores well enough or
enough were tried. The best is taken, and the first of equals. A feature offers its best cut (DT)
or a random one (ET). How the scores are found changes the speed and never the tree.
"""

from typing import NamedTuple

import numpy as np

from ensdist.trees import histogram
from ensdist.trees.criterion import NO_CUT, add_up, impurity
from ensdist.trees.draws import child_seed, shuffle_step
from ensdist.trees.jit import Floats, Indices, Matrix, kernel, routine
from ensdist.trees.lanes import LANES, bits, load, store
from ensdist.trees.random_cuts import score_tile
from ensdist.trees.ranks import Ranks
from ensdist.trees.sorted_cuts import score_by_sorting, tag_rows
from ensdist.trees.tiles import Masks, Tiles
from ensdist.trees.workspace import Workspace, make_workspace

UNLIMITED = 2**31 - 1

# What a node draws from its seed.
_LEFT_SEED, _RIGHT_SEED, _ORDER_SEED, _CUT_SEED = range(4)

# For each mask of lanes, the positions of its bits (then others) and their number.
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_SET_BITS = np.argsort(1 - _BITS, axis=1, kind="stable").astype(np.uint32)
_N_SET_BITS = _BITS.sum(axis=1, dtype=np.int64)


class Rule(NamedTuple):
    """What defines a tree. The default is DT."""

    random_cuts: bool = False
    #: Stop trying features at a cut that removes this share of the node's impurity.
    min_score: float = 1.0
    max_tries: int = UNLIMITED
    max_depth: int = UNLIMITED


class Tactics(NamedTuple):
    """What decides only how fast a tree is grown."""

    #: Nodes with at least this many rows are searched through a histogram.
    histogram_rows: int
    #: The bits of a sorting key that the rank leaves free, and whether the counts fit in them.
    tag_bits: int
    counted: bool


@kernel
def grow(
    tiles: Tiles,
    ranks: Ranks,
    sums: Matrix,
    rule: Rule,
    tactics: Tactics,
    allowed: Masks,
    seed: int,
) -> tuple[np.ndarray, Matrix]:
    """Grow a tree on the `allowed` features. Returns its nodes and the totals of their sums."""
    n_bins = len(ranks.levels) if tactics.histogram_rows <= len(sums) else 0
    work = make_workspace(sums, len(tiles), n_bins)
    size = _grow(tiles, ranks, work, rule, tactics, allowed, seed)
    return work.nodes[:size].copy(), work.totals[:size]


@routine
def _grow(
    tiles: Tiles,
    ranks: Ranks,
    work: Workspace,
    rule: Rule,
    tactics: Tactics,
    allowed: Masks,
    seed: int,
) -> int:
    n_rows = _list_weighted_rows(work)
    add_up(work.sums, work.rows[:n_rows], work.totals[0])
    n_nodes, n_varying = 1, 0
    n_waiting = _enqueue(work, rule, 0, (0, 0, n_rows, 0, seed))
    # The node that is to inherit the histogram, its sibling, and the sibling's rows.
    heir, sibling, sibling_rows = -1, 0, work.rows[:0]
    while n_waiting:
        n_waiting -= 1
        entry = work.waiting[n_waiting]
        node, start, stop, depth, seed = entry[0], entry[1], entry[2], entry[3], entry[4]
        rows, totals = work.rows[start:stop], work.totals[node]

        tallied = len(rows) >= tactics.histogram_rows
        if tallied:
            change, change_totals, sign = sibling_rows, work.totals[sibling], -1.0
            if node != heir:
                change, change_totals, sign = rows, totals, 1.0
                n_varying = _list_allowed(work, allowed)
                histogram.clear(ranks, work, n_varying)
            histogram.tally(ranks, work, change, change_totals, n_varying, sign)
            n_varying = histogram.narrow(work, n_varying)
        else:
            n_varying = _list_varying(tiles, work, rows, allowed)
        heir = -1
        if n_varying == 0:
            continue

        feature = _choose(tiles, ranks, work, rule, tactics, rows, totals, n_varying, seed)
        cut = work.cuts[feature]
        n_left, next_value = _partition(tiles, work, rows, feature, cut)
        record = work.nodes[node]
        record.feature, record.left = feature, n_nodes
        record.threshold = cut if rule.random_cuts else (np.float64(cut) + next_value) / 2

        left = (n_nodes, start, start + n_left, depth + 1, child_seed(seed, _LEFT_SEED))
        right = (n_nodes + 1, start + n_left, stop, depth + 1, child_seed(seed, _RIGHT_SEED))
        n_nodes += 2
        small, large = (left, right) if 2 * n_left < len(rows) else (right, left)
        sibling, sibling_rows = small[0], work.rows[small[1] : small[2]]
        add_up(work.sums, sibling_rows, work.totals[sibling])
        for column in range(len(totals)):
            work.totals[large[0], column] = totals[column] - work.totals[sibling, column]
        # The larger child is split next, while the histogram is still its parent's.
        n_waiting = _enqueue(work, rule, n_waiting, small)
        n_waiting = _enqueue(work, rule, n_waiting, large)
        heir = large[0]
    return n_nodes


@routine
def _list_weighted_rows(work: Workspace) -> int:
    count = 0
    for row in range(len(work.sums)):
        work.rows[count] = row
        count += work.sums[row, 0] > 0
    return count


@routine
def _enqueue(work: Workspace, rule: Rule, n_waiting: int, entry: tuple) -> int:
    """Make a node a leaf, and let it wait for a split if it needs one. Returns how many wait."""
    node, _, _, depth, _ = entry
    record = work.nodes[node]
    record.feature, record.left, record.threshold = 0, 0, 0.0
    for field in range(len(entry)):
        work.waiting[n_waiting, field] = entry[field]
    return n_waiting + ((depth < rule.max_depth) & (impurity(work.totals[node]) > 0))


@routine
def _list_allowed(work: Workspace, allowed: Masks) -> int:
    count = 0
    for tile in range(len(allowed)):
        count = _append_lanes(work.varying, count, tile, allowed[tile])
    return count


@routine
def _list_varying(tiles: Tiles, work: Workspace, rows: Indices, allowed: Masks) -> int:
    """List the allowed features that are not constant on `rows`, and count them."""
    count = 0
    for tile in range(len(allowed)):
        values, wanted, varying = tiles[tile], allowed[tile], 0
        first = load(values, rows[0])
        for i in range(1, len(rows)):
            varying |= bits(load(values, rows[i]) != first) & wanted
            if varying == wanted:  # with continuous features, at the second row
                break
        count = _append_lanes(work.varying, count, tile, varying)
    return count


@routine
def _append_lanes(features: Indices, count: int, tile: int, mask: int) -> int:
    """Append those of a tile's features whose bits are set, in one store and with no branch."""
    store(features, count, load(_SET_BITS, mask) + tile * LANES)
    return count + _N_SET_BITS[mask]


@routine
def _choose(
    tiles: Tiles,
    ranks: Ranks,
    work: Workspace,
    rule: Rule,
    tactics: Tactics,
    rows: Indices,
    totals: Floats,
    n_varying: int,
    seed: int,
) -> int:
    """The feature to split on. Its cut is left in `work.cuts`."""
    order_seed, cut_seed = child_seed(seed, _ORDER_SEED), child_seed(seed, _CUT_SEED)
    tallied = len(rows) >= tactics.histogram_rows
    sorting = not tallied and not rule.random_cuts
    if sorting:
        tag_rows(work, rows, tactics.counted)
    for i in range(n_varying):
        work.order[i] = work.varying[i]
    for tile in range(len(work.scored)):
        work.scored[tile] = False

    enough = rule.min_score * impurity(totals)
    n_tries, n_drawn = min(n_varying, rule.max_tries), 0
    best, best_feature = NO_CUT, work.order[0]
    for attempt in range(n_tries):
        if attempt == n_drawn:
            n_drawn = min(attempt + LANES, n_tries) if sorting else attempt + 1
            for position in range(attempt, n_drawn):
                shuffle_step(work.order, n_varying, position, order_seed)
            if sorting:
                batch = work.order[attempt:n_drawn]
                score_by_sorting(
                    ranks, work, rows, totals, batch, tactics.tag_bits, tactics.counted
                )
        feature = work.order[attempt]
        if tallied and rule.random_cuts:
            histogram.score_random_cut(ranks, work, totals, feature, cut_seed)
        elif tallied:
            histogram.score_best_cut(ranks, work, totals, feature, best)
        elif rule.random_cuts and not work.scored[feature // LANES]:
            score_tile(tiles, work, rows, totals, feature // LANES, cut_seed)
            work.scored[feature // LANES] = True
        if work.scores[feature] > best:
            best, best_feature = work.scores[feature], feature
            if best >= enough:
                break
    return best_feature


@routine
def _partition(
    tiles: Tiles, work: Workspace, rows: Indices, feature: int, cut: float
) -> tuple[int, float]:
    """Move the rows with values up to `cut` to the front. Returns their number and the next value.

    Each row is written to both sides and counted on one, so that nothing branches on the data.
    """
    values = tiles[feature // LANES, :, feature % LANES]
    n_left = n_right = np.uint64(0)
    next_value = np.float32(np.inf)
    # Fetched apart from the moves, the values' cache misses overlap.
    for i in range(len(rows)):
        value = work.values[i] = values[rows[i]]
        value = value if value > cut else np.float32(np.inf)
        next_value = next_value if next_value < value else value
    for i in range(len(rows)):
        row, goes_left = rows[i], work.values[i] <= cut
        rows[n_left] = work.right_rows[n_right] = row
        n_left += np.uint64(goes_left)
        n_right = np.uint64(i + 1) - n_left
    for j in range(n_right):
        rows[n_left + j] = work.right_rows[j]
    return np.int64(n_left), next_value  # type: ignore[return-value]
