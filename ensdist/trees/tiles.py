"""Tiles: the layout in which trees read features.

`tiles[t, row, lane]` is feature `8 t + lane` of a row, in single precision. One load brings
eight features, and a pass over a node's rows stays within one tile. Spare lanes are zero.
"""

from typing import Annotated

import numpy as np

from ensdist.errors import InputError
from ensdist.trees.jit import array_of
from ensdist.trees.lanes import LANES

Tiles = Annotated[np.ndarray, array_of(np.float32, 3)]
#: A set of features: a byte for each tile, with lane 0 in the lowest bit.
Masks = Annotated[np.ndarray, array_of(np.uint8)]

LARGEST = float(np.finfo(np.float32).max)
_MAX_CELLS = 2**31  # the kernels index cells and bins with 32-bit integers


def to_tiles(X: np.ndarray) -> Tiles:
    """Lay out finite values of shape (rows, features). Those beyond single precision saturate."""
    n_rows, n_features = X.shape
    width = n_features + -n_features % LANES
    if n_rows * width >= _MAX_CELLS:
        raise InputError(
            f"{n_rows:,} rows of {n_features:,} features are too many for the built-in trees, "
            f"which take fewer than {_MAX_CELLS:,} cells. Use fewer rows or features."
        )
    padded = np.zeros((n_rows, width), np.float32)
    padded[:, :n_features] = np.clip(X, -LARGEST, LARGEST)
    return np.ascontiguousarray(padded.reshape(n_rows, -1, LANES).swapaxes(0, 1))


def to_masks(chosen: np.ndarray) -> Masks:
    """The set of the features whose flag is true."""
    return np.packbits(chosen, bitorder="little")
