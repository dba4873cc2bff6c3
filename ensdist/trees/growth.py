"""The loop that grows a tree, for every base learner and every algorithm."""

import numpy as np

from ensdist.trees import histogram
from ensdist.trees.choice import LEFT_SEED, RIGHT_SEED, choose_feature
from ensdist.trees.criterion import add_up, impurity
from ensdist.trees.draws import child_seed
from ensdist.trees.jit import Indices, Matrix, kernel, routine
from ensdist.trees.lanes import LANES
from ensdist.trees.ranks import Ranks
from ensdist.trees.rule import Rule
from ensdist.trees.tactics import Tactics
from ensdist.trees.tiles import Masks, Tiles
from ensdist.trees.varying import list_allowed, list_varying
from ensdist.trees.workspace import Workspace, make_workspace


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
    """Apart from `grow`, because a routine passes arrays around for free and a kernel does not."""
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

        if len(rows) >= tactics.histogram_rows:
            change, change_totals, sign = sibling_rows, work.totals[sibling], -1.0
            if node != heir:
                change, change_totals, sign = rows, totals, 1.0
                n_varying = list_allowed(work, allowed)
                histogram.clear(ranks, work, n_varying)
            histogram.tally(ranks, work, change, change_totals, n_varying, sign)
            n_varying = histogram.narrow(work, n_varying)
        else:
            n_varying = list_varying(tiles, work, rows, allowed)
        if n_varying == 0:
            continue

        feature = choose_feature(tiles, ranks, work, rule, tactics, rows, totals, n_varying, seed)
        cut = work.cuts[feature]
        n_left, next_value = _partition(tiles, work, rows, feature, cut)
        record = work.nodes[node]
        record.feature, record.left = feature, n_nodes
        record.threshold = cut if rule.random_cuts else (np.float64(cut) + next_value) / 2

        left = (n_nodes, start, start + n_left, depth + 1, child_seed(seed, LEFT_SEED))
        right = (n_nodes + 1, start + n_left, stop, depth + 1, child_seed(seed, RIGHT_SEED))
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
