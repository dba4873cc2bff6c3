"""A grown tree, and the way from a row to its leaf."""

from typing import Annotated, NamedTuple

import numpy as np

from ensdist.trees.jit import Ints, Matrix, array_of, kernel
from ensdist.trees.lanes import LANES
from ensdist.trees.tiles import Tiles

#: Values up to the threshold go to node `left`, others to the next. A leaf's `left` is 0.
NODE = np.dtype([("threshold", np.float64), ("feature", np.uint32), ("left", np.uint32)])

# An unpickled array can be read-only.
_Nodes = Annotated[np.ndarray, array_of(NODE, readonly=True)]


class Tree(NamedTuple):
    #: (nodes,), the root first.
    nodes: np.ndarray
    #: (nodes, classes) of class frequencies, or (nodes,) of a regression's means.
    values: np.ndarray
    #: (nodes,): the most frequent class, the first on a tie. Empty for a regression.
    labels: np.ndarray

    def leaves(self, tiles: Tiles) -> np.ndarray:
        return _find_leaves(self.nodes, tiles)

    def predict(self, tiles: Tiles) -> np.ndarray:
        return self.values.take(self.leaves(tiles), axis=0)

    def vote(self, tiles: Tiles) -> Ints:
        return self.labels.take(self.leaves(tiles))


@kernel
def _find_leaves(nodes: _Nodes, tiles: Tiles) -> np.ndarray:
    """Move all rows down a level at a time.

    Following one row to its leaf would wait for each load and guess each turn. Here the steps
    are independent and nothing branches.
    """
    n_moving = tiles.shape[1]
    reached = np.zeros(n_moving, np.uint64)
    moving = np.empty(n_moving, np.uint32)
    for row in range(n_moving):
        moving[row] = row
    while n_moving and nodes[0].left:
        kept = np.uint64(0)
        for i in range(n_moving):
            row = moving[i]
            node = nodes[reached[row]]
            value = tiles[node.feature // np.uint32(LANES), row, node.feature % np.uint32(LANES)]
            child = np.uint64(node.left + (value > node.threshold))
            reached[row] = child
            moving[kept] = row
            kept += np.uint64(nodes[child].left != 0)
        n_moving = np.int64(kept)
    return reached.view(np.int64)


@kernel
def class_frequencies(totals: Matrix, n_classes: int) -> tuple[Matrix, Ints]:
    """A tree's `values` and `labels`, from the totals of the criterion's sums in each node."""
    values = np.empty((len(totals), n_classes))
    labels = np.empty(len(totals), np.int32)
    for node in range(len(totals)):
        weight, best = totals[node, 0], 0
        for label in range(n_classes):
            if n_classes > 2:
                values[node, label] = totals[node, 1 + label] / weight
            else:
                values[node, label] = (
                    totals[node, 1] if label else weight - totals[node, 1]
                ) / weight
            best = label if values[node, label] > values[node, best] else best
        labels[node] = best
    return values, labels
