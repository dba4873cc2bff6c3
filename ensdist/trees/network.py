"""A sorting network, which sorts eight columns at once.

Batcher's bitonic network compares the same positions whatever the data. So each lane can hold
another feature, and no branch is ever mispredicted.
"""

import numpy as np

from ensdist.trees.jit import routine
from ensdist.trees.lanes import Lanes, load, store, where

#: This many rows are sorted or merged in registers. A length must be a multiple of it.
RUN = 8


@routine
def sort_columns(keys: np.ndarray, length: int) -> None:
    """Sort each column of `keys[:length]`."""
    for start in range(0, length, RUN):
        _sort_run(keys, start)
    size = RUN
    while size < length:
        middle = size
        while middle < length:
            _merge(keys, middle - size, middle, min(middle + size, length))
            middle += 2 * size
        size *= 2


@routine
def _merge(keys: np.ndarray, start: int, middle: int, stop: int) -> None:
    """Merge two sorted stretches. Rows that the second lacks count as infinite, and never move."""
    for offset in range(0, stop - middle, RUN):
        for i in range(RUN):
            _exchange(keys, middle - 1 - offset - i, middle + offset + i)
    gap = (middle - start) >> 1
    while gap >= RUN:
        upper = start + gap
        while upper < stop:
            for i in range(RUN):
                _exchange(keys, upper - gap + i, upper + i)
            upper += RUN
            upper += gap * (upper & gap == 0)
        gap >>= 1
    for row in range(start, stop, RUN):
        _finish_run(keys, row, _load_four(keys, row), _load_four(keys, row + 4))


@routine
def _sort_run(keys: np.ndarray, start: int) -> None:
    first = _sort_four(_load_four(keys, start))
    a, b, c, d = _sort_four(_load_four(keys, start + 4))
    _finish_run(keys, start, first, (d, c, b, a))


@routine
def _finish_run(keys: np.ndarray, start: int, first: tuple, second: tuple) -> None:
    """Store in order eight rows that rise and then fall, or a rotation of such."""
    a, e = _in_order(first[0], second[0])
    b, f = _in_order(first[1], second[1])
    c, g = _in_order(first[2], second[2])
    d, h = _in_order(first[3], second[3])
    _finish_four(keys, start, a, b, c, d)
    _finish_four(keys, start + 4, e, f, g, h)


@routine
def _finish_four(keys: np.ndarray, start: int, a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> None:
    a, c = _in_order(a, c)
    b, d = _in_order(b, d)
    _store_in_order(keys, start, start + 1, a, b)
    _store_in_order(keys, start + 2, start + 3, c, d)


@routine
def _sort_four(four: tuple) -> tuple:
    a, b = _in_order(four[0], four[1])
    c, d = _in_order(four[2], four[3])
    a, c = _in_order(a, c)
    b, d = _in_order(b, d)
    b, c = _in_order(b, c)
    return a, b, c, d


@routine
def _load_four(keys: np.ndarray, row: int) -> tuple:
    return load(keys, row), load(keys, row + 1), load(keys, row + 2), load(keys, row + 3)


@routine
def _exchange(keys: np.ndarray, lower: int, upper: int) -> None:
    _store_in_order(keys, lower, upper, load(keys, lower), load(keys, upper))


@routine
def _store_in_order(keys: np.ndarray, lower: int, upper: int, a: Lanes, b: Lanes) -> None:
    a, b = _in_order(a, b)
    store(keys, lower, a)
    store(keys, upper, b)


@routine
def _in_order(a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    return where(a < b, a, b), where(a > b, a, b)
