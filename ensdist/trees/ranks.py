"""Ranks: each value replaced by its place among the distinct values of its feature.

Features are sorted here once, for all the trees that are grown on them. Each distinct value of
each feature is one *bin*, so a histogram over bins loses nothing.
"""

from typing import Annotated, NamedTuple

import numpy as np

from ensdist.trees.jit import Flags, IntMatrix, Ints, Singles, array_of, kernel, routine
from ensdist.trees.lanes import LANES
from ensdist.trees.tiles import Tiles

_Keys = Annotated[np.ndarray, array_of(np.int64, 2)]
_LAST_KEY = np.iinfo(np.int64).max


class Ranks(NamedTuple):
    #: (features, rows): the rank of each value.
    codes: IntMatrix
    #: (features + 1,): a value's bin is its feature's first bin plus its rank.
    first_bin: Ints
    #: (bins,): the value of each bin.
    levels: Singles
    #: (features,): whether a feature is mostly zero, and the bin of zero if so.
    sparse: Flags
    zero_bin: Ints
    #: The non-zero values of sparse features, as pairs of their bin and their feature's zero bin.
    #: Those of a row are `entries[first_entry[row] : first_entry[row + 1]]`.
    entries: IntMatrix
    first_entry: Ints


def rank(tiles: Tiles) -> Ranks:
    """Rank every feature, the spare lanes too."""
    keys, counts = _nonzero_keys(tiles)
    # NumPy sorts integers with vector instructions, several times faster than Numba does.
    keys[:, : counts.max()].sort(axis=1)
    codes, first_bin, levels, zero_bin = _assign_codes(keys, counts)
    sparse = 3 * counts < tiles.shape[1]
    entries, first_entry = _list_entries(keys, counts * sparse, codes, first_bin, zero_bin)
    return Ranks(codes, first_bin, levels, sparse, zero_bin, entries, first_entry)


def no_ranks() -> Ranks:
    """What stands in for ranks where a grower will not read them."""
    ints, matrix = np.zeros(1, np.int32), np.zeros((0, 0), np.int32)
    return Ranks(matrix, ints, np.zeros(0, np.float32), np.zeros(0, bool), ints, matrix, ints)


@routine
def _ordered(float_bits: int) -> int:
    """Turn the bits of a float into an integer that sorts as the float does, and back."""
    return float_bits ^ ((float_bits >> 31) & 0x7FFFFFFF)


@routine
def _row_of(key: int) -> int:
    return key & 0xFFFFFFFF


@kernel
def _nonzero_keys(tiles: Tiles) -> tuple[_Keys, Ints]:
    """For each feature, its non-zero values packed above their rows, and how many there are."""
    n_tiles, n_rows, _ = tiles.shape
    float_bits = tiles.view(np.int32)
    keys = np.empty((n_tiles * LANES, n_rows), np.int64)
    counts = np.empty(n_tiles * LANES, np.int32)
    for feature in range(n_tiles * LANES):
        count = 0
        for row in range(n_rows):
            value = float_bits[feature // LANES, row, feature % LANES]
            keys[feature, count] = (_ordered(value) << 32) | row
            count += (value & 0x7FFFFFFF) != 0
        counts[feature] = count
        for spare in range(count, n_rows):
            keys[feature, spare] = _LAST_KEY
    return keys, counts


@kernel
def _assign_codes(keys: _Keys, counts: Ints) -> tuple[IntMatrix, Ints, Singles, Ints]:
    n_features, n_rows = keys.shape
    codes = np.empty((n_features, n_rows), np.int32)
    first_bin = np.zeros(n_features + 1, np.int32)
    zero_bin = np.zeros(n_features, np.int32)
    levels = np.empty(n_features * n_rows, np.int32)
    for feature in range(n_features):
        column, first = keys[feature, : counts[feature]], first_bin[feature]
        negatives, zero_code = _count_negatives(column)
        for row in range(n_rows):
            codes[feature, row] = zero_code
        _number(column[:negatives], 0, codes[feature], levels[first:])
        has_zero = len(column) < n_rows
        if has_zero:
            levels[first + zero_code] = 0
        n_bins = _number(column[negatives:], zero_code + has_zero, codes[feature], levels[first:])
        zero_bin[feature] = first + zero_code
        first_bin[feature + 1] = first + n_bins
    return codes, first_bin, levels[: first_bin[n_features]].view(np.float32), zero_bin


@routine
def _count_negatives(keys: np.ndarray) -> tuple[int, int]:
    """How many of the sorted keys are negative, and how many distinct values those have."""
    count, distinct, previous = 0, 0, 0
    while count < len(keys) and keys[count] < 0:
        distinct += keys[count] >> 32 != previous
        previous = keys[count] >> 32
        count += 1
    return count, distinct


@routine
def _number(keys: np.ndarray, first_code: int, codes: Ints, levels: Ints) -> int:
    """Give the distinct values of sorted keys consecutive codes. Returns the next free code."""
    code, previous = first_code - 1, 0
    for i in range(len(keys)):
        value = keys[i] >> 32
        code += value != previous
        previous = value
        codes[_row_of(keys[i])] = code
        levels[code] = _ordered(value)
    return code + 1


@kernel
def _list_entries(
    keys: _Keys, counts: Ints, codes: IntMatrix, first_bin: Ints, zero_bin: Ints
) -> tuple[IntMatrix, Ints]:
    """Regroup by row the first `counts[feature]` keys of each feature."""
    n_features, n_rows = keys.shape
    first_entry = np.zeros(n_rows + 1, np.int32)
    for feature in range(n_features):
        for i in range(counts[feature]):
            first_entry[_row_of(keys[feature, i])] += 1
    for row in range(n_rows):
        first_entry[row + 1] += first_entry[row]
    # Each row's mark is now at its end, and filling from there leaves it at its start.
    entries = np.empty((first_entry[n_rows], 2), np.int32)
    for feature in range(n_features):
        for i in range(counts[feature]):
            row = _row_of(keys[feature, i])
            first_entry[row] -= 1
            entries[first_entry[row], 0] = first_bin[feature] + codes[feature, row]
            entries[first_entry[row], 1] = zero_bin[feature]
    return entries, first_entry
