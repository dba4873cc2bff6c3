"""The workspace: the arrays that a grower reuses from node to node and from tree to tree."""

from typing import Annotated, NamedTuple

import numpy as np

from ensdist.trees.jit import Flags, Floats, IntMatrix, Ints, Matrix, Singles, array_of
from ensdist.trees.lanes import LANES
from ensdist.trees.tiles import Tiles
from ensdist.trees.tree import NODE

#: Unsigned, which spares each use as an index Numba's test for a negative one.
Rows = Annotated[np.ndarray, array_of(np.uint32)]


class Workspace(NamedTuple):
    # The tree so far, and the totals of each node's sums.
    nodes: Annotated[np.ndarray, array_of(NODE)]
    totals: Matrix
    # Nodes that wait to be split: index, start and stop in `rows`, depth, seed.
    waiting: Annotated[np.ndarray, array_of(np.int64, 2)]
    # By row: the criterion's sums; the rows grouped by node; room for regrouping them.
    sums: Matrix
    rows: Rows
    spare_rows: Rows
    # The features that vary in the node, in ascending order and in the order of trying.
    varying: Ints
    order: Ints
    # By feature: the score and the place of its cut. By tile: whether it has been scored.
    scores: Floats
    cuts: Singles
    scored: Flags
    # The node's sums by bin, and by feature the lowest and highest bin in use.
    histogram: Matrix
    low: Rows
    high: Rows
    # Eight features' sorting keys, and the low bits of those of each row.
    keys: IntMatrix
    tags: Ints
    # The sums to the left of a cut, and room for taking lanes apart.
    left: Floats
    lane_floats: Floats
    lane_ints: Ints


def make_workspace(tiles: Tiles, n_targets: int, n_bins: int) -> Workspace:
    n_tiles, n_rows, _ = tiles.shape
    n_features = n_tiles * LANES
    return Workspace(
        nodes=np.empty(2 * n_rows, NODE),
        totals=np.empty((2 * n_rows, n_targets + 2)),
        waiting=np.empty((n_rows + 1, 5), np.int64),
        sums=np.empty((n_rows, n_targets + 2)),
        rows=np.empty(n_rows, np.uint32),
        spare_rows=np.empty(n_rows, np.uint32),
        varying=np.empty(n_features + 1, np.int32),
        order=np.empty(n_features, np.int32),
        scores=np.empty(n_features),
        cuts=np.empty(n_features, np.float32),
        scored=np.empty(n_tiles, bool),
        histogram=np.empty((n_bins, n_targets + 1)),
        low=np.empty(n_features, np.uint32),
        high=np.empty(n_features, np.uint32),
        keys=np.empty((n_rows + LANES, LANES), np.int32),
        tags=np.empty(n_rows, np.int32),
        left=np.empty(n_targets + 2),
        lane_floats=np.empty(LANES),
        lane_ints=np.empty(LANES, np.int32),
    )
