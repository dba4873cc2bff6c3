"""Rotation Forest's rotations: principal axes of random groups of features.

All arithmetic is written out. BLAS and LAPACK round differently from one CPU to the next, which
would change the trees, and a call to them costs more than the work on a 3 x 3 matrix.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from ensdist.trees.draws import below, child_seed, shuffle_step
from ensdist.trees.jit import Floats, Ints, Matrix, array_of, kernel, routine
from ensdist.trees.lanes import LANES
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


def draw_rotation(
    columns: Matrix, labels: Ints, n_classes: int, group_size: int, seed: int
) -> Rotation:
    """Draw a rotation for values of shape (features, rows), in which every class occurs."""
    by_class = np.argsort(labels, kind="stable").astype(np.int32)
    class_sizes = np.bincount(labels, minlength=n_classes).astype(np.int32)
    return Rotation(*_draw(columns, by_class, class_sizes, min(group_size, len(columns)), seed))


@kernel
def _draw(
    columns: Matrix, by_class: Ints, class_sizes: Ints, group_size: int, seed: int
) -> tuple[Ints, Matrix]:
    n_features, n_rows = columns.shape
    order = np.empty(n_features, np.int32)
    for feature in range(n_features):
        order[feature] = feature
    for position in range(n_features):
        shuffle_step(order, n_features, position, child_seed(seed, 0))
    axes = np.zeros((n_features, group_size))
    pool, sample = np.empty(n_rows, np.int32), np.empty(n_rows, np.int32)
    centred, scatter = np.empty((group_size, n_rows)), np.empty((group_size, group_size))
    for start in range(0, n_features, group_size):
        group, group_seed = order[start : start + group_size], child_seed(seed, 1 + start)
        n_pooled = _pool_classes(by_class, class_sizes, pool, child_seed(group_seed, 0))
        n_drawn, row_seed = math.ceil(_SAMPLE_SHARE * n_pooled), child_seed(group_seed, 1)
        for draw in range(n_drawn):
            sample[draw] = pool[below(row_seed, draw, n_pooled)]
        _fill_scatter(columns, group, sample[:n_drawn], centred, scatter)
        _principal_axes(scatter, axes[start : start + len(group)])
    return order, axes


@routine
def _pool_classes(by_class: Ints, class_sizes: Ints, pool: Ints, seed: int) -> int:
    """List the rows of one class of two, or of a non-empty set of more. Returns their number."""
    n_classes, count, attempt = len(class_sizes), 0, 0
    while count == 0:
        start = 0
        for label in range(n_classes):
            if n_classes > 2:
                chosen = below(seed, attempt * n_classes + label, 2) == 1
            else:
                chosen = below(seed, attempt, n_classes) == label
            if chosen:
                for i in range(class_sizes[label]):
                    pool[np.uint64(count + i)] = by_class[np.uint64(start + i)]
                count += class_sizes[label]
            start += class_sizes[label]
        attempt += 1
    return count


@routine
def _fill_scatter(
    columns: Matrix, group: Ints, sample: Ints, centred: Matrix, scatter: Matrix
) -> None:
    """The covariance of a group's features over the sample, up to a factor."""
    for i in range(len(group)):
        # Measured from one of its own values, a constant feature has a variance of exactly zero.
        values = columns[group[i]]
        origin, total = values[sample[0]], 0.0
        for draw in range(len(sample)):
            centred[i, draw] = values[np.uint32(sample[draw])] - origin
            total += centred[i, draw]
        mean = total / len(sample)
        for draw in range(len(sample)):
            centred[i, draw] -= mean
        for j in range(i + 1):
            scatter[i, j] = scatter[j, i] = _dot(centred[i], centred[j], len(sample))


@routine
def _dot(a: Floats, b: Floats, length: int) -> float:
    """In four running sums, so that an addition need not wait for the one before."""
    s0 = s1 = s2 = s3 = 0.0
    for quad in range(length // 4):
        s0 += a[4 * quad] * b[4 * quad]
        s1 += a[4 * quad + 1] * b[4 * quad + 1]
        s2 += a[4 * quad + 2] * b[4 * quad + 2]
        s3 += a[4 * quad + 3] * b[4 * quad + 3]
    for i in range(length - length % 4, length):
        s0 += a[i] * b[i]
    return (s0 + s1) + (s2 + s3)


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
    group_size = axes.shape[1]
    tiles = np.zeros(((n_features + LANES - 1) // LANES, n_rows, LANES), np.float32)
    rotated = np.empty(n_rows)
    for feature in range(n_features):
        start = feature - feature % group_size
        for row in range(n_rows):
            rotated[row] = 0.0
        for k in range(min(group_size, n_features - start)):
            source, weight = np.uint32(order[start + k]), axes[feature, k]
            for row in range(n_rows):
                rotated[row] += weight * columns[source, row]
        for row in range(n_rows):
            tiles[feature // LANES, row, feature % LANES] = rotated[row]
    return tiles
