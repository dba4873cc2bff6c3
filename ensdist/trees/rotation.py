"""Rotation Forest's rotations: principal axes of random groups of features.

All arithmetic is written out. BLAS and LAPACK round differently from one CPU to the next, which
would change the trees, and a call to them costs more than the work on a 3 x 3 matrix.
"""

import math
from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numpy as np

from ensdist.trees.draws import below, child_seed, shuffle_step
from ensdist.trees.jit import Indices, Ints, Matrix, array_of, kernel, routine
from ensdist.trees.lanes import LANES, Lanes, as_single, gather, load, pick, spread, store
from ensdist.trees.tiles import Tiles

# An unpickled array can be read-only.
_Order = Annotated[np.ndarray, array_of(np.int32, readonly=True)]
_Axes = Annotated[np.ndarray, array_of(np.float64, 2, readonly=True)]

_SAMPLE_SHARE = 0.75
_MAX_SWEEPS = 30


class Rotation(NamedTuple):
    #: (features,): the features, shuffled. Each run of `group_size` is a group.
    order: np.ndarray
    #: (features, group_size): for each new feature, the weights of its group's features.
    axes: np.ndarray

    def apply(self, columns: Matrix) -> Tiles:
        """Rotate values of shape (features, rows). They are not centred, so zeros stay zeros."""
        return _rotate(columns, self.order, self.axes)


def draw_rotations(
    columns: Matrix, labels: Ints, group_size: int, seeds: Iterator[int]
) -> Iterator[Rotation]:
    """A rotation for each seed, of values of shape (features, rows). Every class must occur."""
    by_class = np.argsort(labels, kind="stable").astype(np.uint32)
    class_ends = np.bincount(labels).cumsum().astype(np.uint32)
    for seed in seeds:
        yield Rotation(*_draw(columns, by_class, class_ends, min(group_size, len(columns)), seed))


@kernel
def _draw(
    columns: Matrix, by_class: Indices, class_ends: Indices, group_size: int, seed: int
) -> tuple[Ints, Matrix]:
    n_features, n_rows = columns.shape
    order = np.empty(n_features, np.int32)
    for feature in range(n_features):
        order[feature] = feature
    for position in range(n_features):
        shuffle_step(order, n_features, position, child_seed(seed, 0))
    axes = np.zeros((n_features, group_size))
    pool, sample = np.empty(n_rows, np.uint32), np.empty(n_rows + LANES, np.uint32)
    shifted, scatter = np.empty((group_size, n_rows + LANES)), np.empty((group_size, group_size))
    for start in range(0, n_features, group_size):
        group, group_seed = order[start : start + group_size], child_seed(seed, 1 + start)
        n_pooled = _pool_classes(by_class, class_ends, pool, child_seed(group_seed, 0))
        size, row_seed = math.ceil(_SAMPLE_SHARE * n_pooled), child_seed(group_seed, 1)
        for draw in range(size):
            sample[draw] = pool[np.uint64(below(row_seed, draw, n_pooled))]
        _fill_scatter(columns, group, sample, size, shifted, scatter)
        _principal_axes(scatter, axes[start : start + len(group)])
    return order, axes


@routine
def _pool_classes(by_class: Indices, class_ends: Indices, pool: Indices, seed: int) -> int:
    """List the rows of one class of two, or of a non-empty set of more. Returns their number."""
    n_classes, count, attempt = len(class_ends), 0, 0
    while count == 0:
        start = 0
        for label in range(n_classes):
            if n_classes > 2:
                chosen = below(seed, attempt * n_classes + label, 2) == 1
            else:
                chosen = below(seed, attempt, n_classes) == label
            if chosen:
                rows, free = by_class[start : class_ends[label]], pool[count:]
                for i in range(len(rows)):
                    free[i] = rows[i]
                count += len(rows)
            start = class_ends[label]
        attempt += 1
    return count


@routine
def _fill_scatter(
    columns: Matrix, group: Ints, sample: Indices, size: int, shifted: Matrix, scatter: Matrix
) -> None:
    """The covariance of a group's features over `sample[:size]`, up to a factor.

    Values are measured from the first row of the sample. That keeps the subtraction of the means
    accurate, gives a constant feature exactly no variance, and lets that row be the padding.
    """
    store(sample, size, spread(sample[0]))
    last = shifted.shape[1] - 1  # where each feature's sum is kept
    for i in range(len(group)):
        values, total = columns[group[i]], spread(0.0)
        for start in range(0, size, LANES):
            eight = gather(values, 0, load(sample, start)) - values[sample[0]]
            store(shifted[i], start, eight)
            total += eight
        shifted[i, last] = _sum_of(total)
        for j in range(i + 1):
            products = spread(0.0)
            for start in range(0, size, LANES):
                products += load(shifted[i], start) * load(shifted[j], start)
            means = shifted[i, last] * shifted[j, last] / size
            scatter[i, j] = scatter[j, i] = _sum_of(products) - means


@routine
def _sum_of(lanes: Lanes) -> float:
    total = 0.0
    for lane in range(LANES):
        total += pick(lanes, lane)
    return total


@routine
def _principal_axes(scatter: Matrix, axes: Matrix) -> None:
    """Jacobi's method. Fills the rows of `axes`, which are zero, with eigenvectors of `scatter`."""
    size, trace = len(axes), 0.0
    for i in range(size):
        axes[i, i] = 1.0
        trace += scatter[i, i]
    for _ in range(_MAX_SWEEPS):
        turned = False
        for p in range(size):
            for q in range(p + 1, size):
                if abs(scatter[p, q]) > 1e-15 * trace:
                    _turn(scatter, axes, p, q)
                    turned = True
        if not turned:
            break
    _fix_order_and_signs(scatter, axes)


@routine
def _turn(scatter: Matrix, axes: Matrix, p: int, q: int) -> None:
    """Turn axes p and q by the smaller angle that leaves them uncorrelated."""
    ratio = (scatter[q, q] - scatter[p, p]) / (2 * scatter[p, q])
    tangent = math.copysign(1.0, ratio) / (abs(ratio) + math.sqrt(ratio * ratio + 1))
    cosine = 1 / math.sqrt(tangent * tangent + 1)
    sine = tangent * cosine
    for k in range(len(axes)):
        axes[p, k], axes[q, k] = _turned(axes[p, k], axes[q, k], cosine, sine)
        scatter[p, k], scatter[q, k] = _turned(scatter[p, k], scatter[q, k], cosine, sine)
    for k in range(len(axes)):
        scatter[k, p], scatter[k, q] = _turned(scatter[k, p], scatter[k, q], cosine, sine)
    scatter[p, q] = scatter[q, p] = 0.0


@routine
def _turned(x: float, y: float, cosine: float, sine: float) -> tuple[float, float]:
    return cosine * x - sine * y, sine * x + cosine * y


@routine
def _fix_order_and_signs(scatter: Matrix, axes: Matrix) -> None:
    """Put the axes in order of falling variance, each with its largest weight positive."""
    size = len(axes)
    for i in range(size):
        widest, largest = i, 0
        for j in range(i + 1, size):
            widest = j if scatter[j, j] > scatter[widest, widest] else widest
        scatter[i, i], scatter[widest, widest] = scatter[widest, widest], scatter[i, i]
        for k in range(size):
            axes[i, k], axes[widest, k] = axes[widest, k], axes[i, k]
            largest = k if abs(axes[i, k]) > abs(axes[i, largest]) else largest
        sign = math.copysign(1.0, axes[i, largest])
        for k in range(size):
            axes[i, k] *= sign


@kernel
def _rotate(columns: Matrix, order: _Order, axes: _Axes) -> Tiles:
    n_features, n_rows = columns.shape
    tiles = np.empty(((n_features + LANES - 1) // LANES, n_rows, LANES), np.float32)
    # A tile's features are worked out as rows of `rotated`, and then transposed.
    rotated, offsets = np.empty((LANES, n_rows)), np.empty(LANES, np.uint32)
    for tile in range(len(tiles)):
        for lane in range(LANES):
            offsets[lane] = lane * n_rows
            _combine(columns, order, axes, tile * LANES + lane, rotated[lane])
        places, values = load(offsets, 0), tiles[tile]
        for row in range(n_rows):
            store(values, row, as_single(gather(rotated, row, places)))
    return tiles


@routine
def _combine(columns: Matrix, order: _Order, axes: _Axes, feature: int, out: np.ndarray) -> None:
    """One rotated feature, or zeros for a spare lane."""
    for row in range(len(out)):
        out[row] = 0.0
    if feature < len(axes):
        start = feature - feature % axes.shape[1]
        group = order[start : start + axes.shape[1]]
        for k in range(len(group)):
            source, weight = columns[group[k]], axes[feature, k]
            for row in range(len(out)):
                out[row] += weight * source[row]
