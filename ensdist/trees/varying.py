"""The features that vary in a node. Only they are tried, and they are listed in `work.varying`."""

import numpy as np

from ensdist.trees.jit import Indices, routine
from ensdist.trees.lanes import LANES, bits, load, store
from ensdist.trees.tiles import Masks, Tiles
from ensdist.trees.workspace import Workspace

# For each mask of lanes, the positions of its bits (then others) and their number.
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_SET_BITS = np.argsort(1 - _BITS, axis=1, kind="stable").astype(np.uint32)
_N_SET_BITS = _BITS.sum(axis=1, dtype=np.int64)


@routine
def list_allowed(work: Workspace, allowed: Masks) -> int:
    """List all the allowed features, and count them."""
    count = 0
    for tile in range(len(allowed)):
        count = _append_lanes(work.varying, count, tile, allowed[tile])
    return count


@routine
def list_varying(tiles: Tiles, work: Workspace, rows: Indices, allowed: Masks) -> int:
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
