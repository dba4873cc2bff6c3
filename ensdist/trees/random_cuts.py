"""The random cuts of an extremely randomised tree, scored from a node's rows a tile at a time."""

import numpy as np

from ensdist.trees.criterion import balance, imbalance
from ensdist.trees.draws import uniform
from ensdist.trees.jit import Floats, Indices, routine
from ensdist.trees.lanes import LANES, as_double, as_single, load, spread, store, where
from ensdist.trees.tiles import Tiles
from ensdist.trees.workspace import Workspace


@routine
def random_cut(lowest: float, highest: float, seed: int, feature: int) -> float:
    """A single-precision cut in [lowest, highest)."""
    span = np.float64(highest) - np.float64(lowest)
    cut = np.float32(lowest + span * uniform(seed, feature))
    return cut if cut < highest else lowest  # type: ignore[return-value]


@routine
def score_tile(
    tiles: Tiles, work: Workspace, rows: Indices, totals: Floats, tile: int, seed: int
) -> None:
    """Set the score and the cut of a tile's eight features, for about the cost of one."""
    values = tiles[tile]
    lowest = highest = load(values, rows[0])
    for i in range(1, len(rows)):
        value = load(values, rows[i])
        lowest = where(lowest < value, lowest, value)
        highest = where(highest > value, highest, value)

    # `random_cut`, lane by lane.
    for lane in range(LANES):
        work.lane_floats[lane] = uniform(seed, tile * LANES + lane)
    span = as_double(highest) - as_double(lowest)
    cut = as_single(as_double(lowest) + span * load(work.lane_floats, 0))
    cut = where(cut < highest, cut, lowest)

    weight = spread(totals[0])
    score = left_weight = spread(0.0)
    for target in range(1, len(totals) - 1):
        left_weight = left_sum = spread(0.0)
        for i in range(len(rows)):
            goes_left = load(values, rows[i]) <= cut
            left_weight += where(goes_left, spread(work.sums[rows[i], 0]), 0.0)
            left_sum += where(goes_left, spread(work.sums[rows[i], target]), 0.0)
        score += imbalance(left_sum, left_weight, spread(totals[target]), weight)
    store(work.scores, tile * LANES, score / balance(left_weight, weight))
    store(work.cuts, tile * LANES, cut)
