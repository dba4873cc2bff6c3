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
_Values = Annotated[np.ndarray, array_of(np.float64, 2, readonly=True)]
_Labels = Annotated[np.ndarray, array_of(np.int32, readonly=True)]
_Leaves = Annotated[np.ndarray, array_of(np.int64)]


class Tree(NamedTuple):
    #: (nodes,), the root first.
    nodes: np.ndarray
    #: (nodes, classes) of class frequencies, or (nodes,) of a regression's means.
    values: np.ndarray
    #: (nodes,): the most frequent class, the first on a tie. Empty for a regression.
    labels: np.ndarray

    def predict(self, tiles: Tiles) -> np.ndarray:
        return self.values.take(_leaves(self.nodes, tiles), axis=0)

    def vote(self, tiles: Tiles) -> Ints:
        return self.labels.take(_leaves(self.nodes, tiles))

    def poll(self, tiles: Tiles, total: Matrix) -> Ints:
        """`vote`, while adding `predict` to `total`."""
        return _collect(self.values, self.labels, _leaves(self.nodes, tiles), total)


@kernel
def _leaves(nodes: _Nodes, tiles: Tiles) -> np.ndarray:
    """The leaf of each row. All rows move down a level at a time.

    Following one row to its leaf would wait for each load and guess each turn. Here the steps
    are independent and nothing branches.
    """
    n_moving = tiles.shape[1]
    reached, moving = np.zeros(n_moving, np.int64), np.empty(n_moving, np.uint32)
    at, goes_on = np.zeros(n_moving, np.uint32), np.empty(n_moving, np.bool_)
    for row in range(n_moving):
        moving[row] = row
    while n_moving and nodes[0].left:
        for i in range(n_moving):
            node = nodes[at[i]]
            value = tiles[node.feature // LANES, moving[i], node.feature % LANES]
            at[i] = node.left + (value > node.threshold)
            goes_on[i] = nodes[at[i]].left != 0
        kept = np.uint64(0)
        for i in range(n_moving):
            row, index, more = moving[i], at[i], goes_on[i]
            reached[row], moving[kept], at[kept] = index, row, index
            kept += np.uint64(more)
        n_moving = np.int64(kept)
    return reached


@kernel
def _collect(values: _Values, labels: _Labels, leaves: _Leaves, total: Matrix) -> Ints:
    votes = np.empty(len(leaves), np.int32)
    for row in range(len(leaves)):
        votes[row] = labels[leaves[row]]
        for label in range(total.shape[1]):
            total[row, label] += values[leaves[row], label]
    return votes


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
