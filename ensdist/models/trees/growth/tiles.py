"""The layouts in which trees read features: tiles, or sparse rows. Both are in single precision.

`tiles[t, row, lane]` is feature `LANES * t + lane` of a row. One load brings a tile's features,
and a pass over a node's rows stays within one tile. Spare lanes are zero.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from scipy import sparse

from ensdist.errors import InputError
from ensdist.models.trees.jit import Indices, Singles, array_of
from ensdist.models.trees.simd.lanes import LANES
from ensdist.models.trees.simd.routines import ALIGNMENT

Tiles = Annotated[np.ndarray, array_of(np.float32, 3)]
#: A set of features: a word for each tile, with lane 0 in the lowest bit.
MASK = np.dtype(f"u{LANES // 8}")
Masks = Annotated[np.ndarray, array_of(MASK)]

LARGEST = float(np.finfo(np.float32).max)
_MAX_CELLS = 2**31  # the kernels index cells and bins with 32-bit integers
#: A table is searched as sparse rows only if it has more cells than this, both in all and for each
#: value that is not zero.
FEW_CELLS, _CELLS_PER_VALUE = 2**22, 8


class SparseRows(NamedTuple):
    """A matrix in CSR form. A row's values are from `starts[row]` up to `starts[row + 1]`."""

    starts: Indices
    features: Indices
    values: Singles
    n_features: int


Table = Tiles | SparseRows


def to_table(X: Any) -> Table:
    """Lay out a dense or a CSR matrix of finite values. Those beyond single precision saturate."""
    if not sparse.issparse(X):
        return to_tiles(X)
    if X.shape[0] * X.shape[1] <= max(FEW_CELLS, _CELLS_PER_VALUE * X.nnz):
        return to_tiles(X.toarray())
    return to_sparse_rows(X)


def is_better_sparse(X: Any) -> bool:
    """Tell whether deep trees of best cuts grow sooner on a dense array if it is made sparse.

    They do if it is large and mostly zero, and most of its other values differ. Repeated values,
    such as counts or indicators, are quicker in the histograms of tiles. Some rows are sampled.
    """
    if not isinstance(X, np.ndarray) or X.size <= FEW_CELLS:
        return False
    some = X[:: 1 + len(X) // 1000]
    values = some[some != 0]
    return _CELLS_PER_VALUE * len(values) < some.size and 2 * len(np.unique(values)) > len(values)


def to_tiles(X: np.ndarray) -> Tiles:
    n_rows, n_features = X.shape
    n_tiles = -(-n_features // LANES)
    _check_size(n_tiles * (n_rows + 1) * LANES, f"{n_rows:,} rows of {n_features:,} features")
    tiles = aligned((n_tiles, n_rows, LANES), np.float32)
    tiles[-1] = 0
    for tile, first in zip(tiles, range(0, n_features, LANES), strict=True):
        values = X[:, first : first + LANES]
        values.clip(-LARGEST, LARGEST, out=tile[:, : values.shape[1]])
    return tiles


def to_sparse_rows(X: Any) -> SparseRows:
    _check_size(max(X.nnz, *X.shape), f"{X.nnz:,} values in {X.shape[1]:,} features")
    X = X.copy()
    X.sum_duplicates()
    X.data = X.data.clip(-LARGEST, LARGEST).astype(np.float32)
    X.eliminate_zeros()
    return SparseRows(X.indptr.astype(np.uint32), X.indices.astype(np.uint32), X.data, X.shape[1])


def aligned(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Allocate an aligned array through NumPy, whose huge pages speed up random access."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + ALIGNMENT, np.uint8)
    return memory[-memory.ctypes.data % ALIGNMENT :][:size].view(dtype).reshape(shape)


def count_rows(table: Table) -> int:
    return len(table.starts) - 1 if isinstance(table, SparseRows) else table.shape[1]


def to_masks(chosen: np.ndarray) -> Masks:
    """Pack a flag for each feature into a bit mask for each tile."""
    padded = np.zeros(len(chosen) + -len(chosen) % LANES, bool)
    padded[: len(chosen)] = chosen
    return np.packbits(padded, bitorder="little").view(MASK)


def _check_size(n_cells: int, what: str) -> None:
    if n_cells >= _MAX_CELLS:
        raise InputError(
            f"{what} are too many for the built-in trees, which take fewer than "
            f"{_MAX_CELLS:,} cells. Use fewer rows or features."
        )
