"""The workspace: the arrays that growing a tree reuses from node to node."""

from typing import NamedTuple

import numpy as np

from ensdist.trees.jit import Flags, Floats, Indices, Ints, Matrix, Singles, allocator
from ensdist.trees.lanes import LANES
from ensdist.trees.network import RUN
from ensdist.trees.tree import NODE


class Workspace(NamedTuple):
    # The tree so far, and the totals of each node's sums.
    nodes: np.ndarray
    totals: Matrix
    # Nodes that wait to be split: index, start and stop in `rows`, depth, seed.
    waiting: np.ndarray
    # The criterion's sums by row, and the rows grouped by node.
    sums: Matrix
    rows: Indices
    # Room for regrouping rows: those that go right, and the values that decide it.
    right_rows: Indices
    values: Singles
    # The features that vary in the node, in ascending order and in the order of trying.
    varying: Indices
    order: Indices
    # By feature, the score and the place of its cut. By tile, whether they are known.
    scores: Floats
    cuts: Singles
    scored: Flags
    # (targets, bins, 2): the node's weight and sum in each bin. By feature, its range of bins.
    histogram: np.ndarray
    low: Indices
    high: Indices
    # Eight features' sorting keys, and the low bits of those of each row.
    keys: np.ndarray
    tags: Ints
    # The sums to the left of a cut, and room for putting lanes together and taking them apart.
    left: Floats
    lane_floats: Floats
    lane_ints: Ints


@allocator
def make_workspace(sums: Matrix, n_tiles: int, n_bins: int) -> Workspace:
    n_rows, width = sums.shape
    n_features = n_tiles * LANES
    return Workspace(
        nodes=np.empty(2 * n_rows, NODE),
        totals=np.empty((2 * n_rows, width)),
        waiting=np.empty((n_rows + 1, 5), np.int64),
        sums=sums,
        rows=np.empty(n_rows, np.uint32),
        right_rows=np.empty(n_rows, np.uint32),
        values=np.empty(n_rows, np.float32),
        varying=np.empty(n_features + LANES, np.uint32),
        order=np.empty(n_features, np.uint32),
        scores=np.empty(n_features),
        cuts=np.empty(n_features, np.float32),
        scored=np.empty(n_tiles, np.bool_),
        histogram=np.empty((width - 2, n_bins, 2)),
        low=np.empty(n_features, np.uint32),
        high=np.empty(n_features, np.uint32),
        keys=np.empty((n_rows + RUN, LANES), np.int32),
        tags=np.empty(n_rows, np.int32),
        left=np.empty(width * LANES),
        lane_floats=np.empty(LANES),
        lane_ints=np.empty(LANES, np.int32),
    )
