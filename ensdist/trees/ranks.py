"""Ranks: each value replaced by its place among the distinct values of its feature.

Features are sorted here once, for all the trees that are grown on them. Each distinct value of
each feature is one *bin*, so a histogram over bins loses nothing.
"""

from functools import cache
from typing import Annotated, NamedTuple

import numpy as np

from ensdist.trees.jit import Flags, Indices, Singles, array_of, kernel, routine
from ensdist.trees.lanes import LANES, bits, load, lowest_bit, spread, store
from ensdist.trees.network import RUN, sort_columns
from ensdist.trees.tiles import Tiles

_Bins = Annotated[np.ndarray, array_of(np.uint32, 3)]
_Entries = Annotated[np.ndarray, array_of(np.uint32, 2)]

#: A tile is sparse if at most one in this many of its values is not zero.
SPARSE = 5

# A sorting key holds a value's bits above its row. Keys are compared as doubles, because every
# vector unit has a minimum of those, and one more bit keeps them clear of subnormals and NaN.
_ROW_BITS = 28
_NORMAL = 1 << 61
_ZERO = 1 << 31


class Ranks(NamedTuple):
    #: The bin of each value, laid out as the tiles are.
    bins: _Bins
    #: (features + 1,): a value's rank is its bin less its feature's first bin.
    first_bin: Indices
    #: (bins,): the value of each bin.
    levels: Singles
    #: (tiles,): whether a tile is sparse. (features,): the bin of zero, in a sparse tile.
    sparse: Flags
    zero_bin: Indices
    #: The non-zero values of sparse tiles, as pairs of their bin and their feature's zero bin.
    #: Those of a row are `entries[first_entry[row] : first_entry[row + 1]]`.
    entries: _Entries
    first_entry: Indices


@cache
def no_ranks() -> Ranks:
    """What stands in for ranks where a grower will not read them."""
    return rank(np.zeros((0, 0, LANES), np.float32), np.zeros(0, bool))


@kernel
def find_sparse(tiles: Tiles) -> Flags:
    sparse = np.empty(len(tiles), np.bool_)
    for tile in range(len(tiles)):
        values, count = tiles[tile].ravel(), 0
        for i in range(len(values)):
            count += values[i] != 0
        sparse[tile] = SPARSE * count <= len(values)
    return sparse


@kernel
def rank(tiles: Tiles, sparse: Flags) -> Ranks:
    """Rank every feature, the spare lanes too. Of sparse tiles, only non-zero values are sorted."""
    n_tiles, n_rows, _ = tiles.shape
    bins = np.empty((n_tiles, n_rows, LANES), np.uint32)
    first_bin = np.zeros(n_tiles * LANES + 1, np.uint32)
    zero_bin = np.zeros(n_tiles * LANES, np.uint32)
    levels = np.empty(tiles.size, np.uint32)
    first_entry = np.zeros(n_rows + 1, np.uint32)
    keys, counts = np.empty((n_rows + RUN, LANES)), np.empty(LANES, np.uint32)
    # The row and the feature of each entry, in the order in which they are found.
    found, n_found = np.empty((tiles.size // SPARSE + 1, 2), np.uint32), 0
    key_bits, value_bits = keys.view(np.int64), tiles.view(np.int32)

    for tile in range(n_tiles):
        if sparse[tile]:
            _list_nonzero_keys(tiles[tile], value_bits[tile], key_bits, counts)
        else:
            _list_all_keys(value_bits[tile], key_bits, counts)
        sort_columns(keys, _pad(keys, counts))
        _assign_bins(key_bits, counts, tile, bins[tile], first_bin, zero_bin, levels)
        if sparse[tile]:
            n_found = _note_entries(key_bits, counts, tile, found, n_found)

    entries = np.empty((n_found, 2), np.uint32)
    _group_by_row(found[:n_found], bins, zero_bin, entries, first_entry)
    values = levels[: first_bin[n_tiles * LANES]].view(np.float32)
    return Ranks(bins, first_bin, values, sparse, zero_bin, entries, first_entry)


@routine
def _key(float_bits: int, row: int) -> int:
    """Sorts as the float does. Both zeros give the same key."""
    magnitude = float_bits & (_ZERO - 1)
    return _NORMAL | (_ZERO + (-magnitude if float_bits < 0 else magnitude)) << _ROW_BITS | row


@routine
def _signed_magnitude(key: int) -> int:
    return ((key - _NORMAL) >> _ROW_BITS) - _ZERO


@routine
def _row(key: int) -> int:
    return key & ((1 << _ROW_BITS) - 1)


@routine
def _list_all_keys(value_bits: np.ndarray, keys: np.ndarray, counts: Indices) -> None:
    for row in range(len(value_bits)):
        for lane in range(LANES):
            keys[row, lane] = _key(value_bits[row, lane], row)
    store(counts, 0, spread(np.uint32(len(value_bits))))


@routine
def _list_nonzero_keys(
    values: np.ndarray, value_bits: np.ndarray, keys: np.ndarray, counts: Indices
) -> None:
    store(counts, 0, spread(np.uint32(0)))
    # Eight rows make one word of flags, so that the inner loop's end is guessed less often.
    for start in range(0, len(values), 8):
        nonzero = 0
        for offset in range(min(8, len(values) - start)):
            nonzero |= bits(load(values, start + offset) != 0) << (LANES * offset)
        while nonzero:
            place = lowest_bit(nonzero)
            row, lane = start + place // LANES, place % LANES
            keys[counts[lane], lane] = _key(value_bits[row, lane], row)
            counts[lane] += 1
            nonzero &= nonzero - 1


@routine
def _pad(keys: np.ndarray, counts: Indices) -> int:
    """Fill the columns of keys up to a length that can be sorted, and return it."""
    length = 0
    for lane in range(LANES):
        length = max(length, counts[lane])
    length += -length % RUN
    for lane in range(LANES):
        for i in range(counts[lane], length):
            keys[i, lane] = np.inf
    return length


@routine
def _assign_bins(
    keys: np.ndarray,
    counts: Indices,
    tile: int,
    bins: np.ndarray,
    first_bin: Indices,
    zero_bin: Indices,
    levels: Indices,
) -> None:
    """Give a tile's distinct values consecutive bins. Rows that have no key get the bin of zero."""
    for lane in range(LANES):
        feature, column = tile * LANES + lane, keys[: counts[lane], lane]
        next_bin, negatives = first_bin[feature], 0
        zero_bin[feature] = next_bin  # any of its own bins serves a feature without zeros
        if len(column) < len(bins):
            while negatives < len(column) and _signed_magnitude(column[negatives]) < 0:
                negatives += 1
            next_bin = _number(column[:negatives], next_bin, levels)
            zero_bin[feature], levels[next_bin] = next_bin, 0
            next_bin += 1
        first_bin[feature + 1] = _number(column[negatives:], next_bin, levels)
    for row in range(len(bins)):
        store(bins, row, load(zero_bin, tile * LANES))
    for lane in range(LANES):
        for i in range(counts[lane]):
            bins[_row(keys[i, lane]), lane] = keys[i, lane] >> _ROW_BITS


@routine
def _number(keys: np.ndarray, first_bin: int, levels: Indices) -> int:
    """Put bins in place of the values in sorted keys. Returns the next free bin."""
    bin_, previous = first_bin - 1, _ZERO
    for i in range(len(keys)):
        value = _signed_magnitude(keys[i])
        bin_ += value != previous
        previous = value
        levels[np.uint64(bin_)] = _ZERO - value if value < 0 else value
        keys[i] = bin_ << _ROW_BITS | _row(keys[i])
    return bin_ + 1


@routine
def _note_entries(keys: np.ndarray, counts: Indices, tile: int, found: _Entries, size: int) -> int:
    for lane in range(LANES):
        for i in range(counts[lane]):
            found[size, 0], found[size, 1] = _row(keys[i, lane]), tile * LANES + lane
            size += 1
    return size


@routine
def _group_by_row(
    found: _Entries, bins: _Bins, zero_bin: Indices, entries: _Entries, first_entry: Indices
) -> None:
    for i in range(len(found)):
        first_entry[found[i, 0]] += 1
    for row in range(1, len(first_entry)):
        first_entry[row] += first_entry[row - 1]
    # Each row's mark is now at its end, and filling from there leaves it at its start.
    for i in range(len(found)):
        row, feature = found[i, 0], found[i, 1]
        first_entry[row] -= 1
        entries[first_entry[row], 0] = bins[feature // LANES, row, feature % LANES]
        entries[first_entry[row], 1] = zero_bin[feature]
