"""The criterion: what a row adds to a node, and what a cut is worth.

Gini impurity is the squared error of the classes' indicators, so one criterion serves classes
and regression. A row's *sums* are its weight w, then w t for each of its targets t, then w t^2
summed over the targets. Two classes need one target, as regression does; K classes have K.

Every sum is exact, whatever the order of adding. So every way of searching a node finds the same
scores to the last bit, and taking rows out of a histogram leaves no residue.
"""

import math

import numpy as np

from ensdist.trees.jit import Floats, Ints, Matrix, kernel, routine

#: The score of a feature that offers no cut, or none better than the best so far.
NO_CUT = -1.0


@routine
def imbalance(left_sum: float, left_weight: float, total_sum: float, weight: float) -> float:
    """One target's share of a cut's score, before `balance` divides it. Takes lanes too.

    The score is the fall in weighted squared error times the node's weight. With counts for
    weights only the division rounds, so cuts that are equally good tie exactly.
    """
    excess = left_sum * weight - left_weight * total_sum
    return excess * excess


@routine
def balance(left_weight: float, weight: float) -> float:
    return left_weight * (weight - left_weight)


@routine
def impurity(totals: Floats) -> float:
    """The score of a cut that would leave both sides pure. Zero for a node that is pure itself."""
    squares = totals[0] * totals[len(totals) - 1]
    error = squares
    for target in range(1, len(totals) - 1):
        error -= totals[target] * totals[target]
    return error if error > 1e-13 * squares else 0.0


@routine
def add_up(sums: Matrix, rows: np.ndarray, totals: Floats) -> None:
    for column in range(len(totals)):
        total = 0.0
        for i in range(len(rows)):
            total += sums[rows[i], column]
        totals[column] = total


@routine
def _rounder(values: np.ndarray) -> float:
    """A number that, added and taken away again, rounds values so that all their sums are exact.

    The change is at most 2^-50 of their absolute total, and none for integers.
    """
    total = 0.0
    for i in range(len(values)):
        total += abs(values[i])
    return math.ldexp(3.0, math.frexp(total)[1])


@kernel
def class_sums(labels: Ints, weights: Floats, n_classes: int) -> tuple[Matrix, float]:
    """Also the largest weight, if there is one target and the weights are counts. Else infinity."""
    last = n_classes + 1 if n_classes > 2 else 2
    sums, rounder = np.empty((len(labels), last + 1)), _rounder(weights)
    largest, counted = 0.0, last == 2 and rounder < 2.0**32
    for row in range(len(labels)):
        weight = sums[row, 0] = weights[row] + rounder - rounder
        if last == 2:
            sums[row, 1] = sums[row, 2] = weight * labels[row]
        else:
            for label in range(n_classes):
                sums[row, 1 + label] = weight * (labels[row] == label)
            sums[row, last] = weight
        largest = max(largest, weight)
        counted &= weight == np.floor(weight)
    return sums, largest if counted else np.inf


@kernel
def regression_sums(targets: Floats, weights: Floats) -> Matrix:
    sums = np.empty((len(targets), 3))
    for row in range(len(targets)):
        sums[row, 0] = weights[row]
        sums[row, 1] = weights[row] * targets[row]
        sums[row, 2] = sums[row, 1] * targets[row]
    for column in range(3):
        rounder = _rounder(sums[:, column])
        for row in range(len(targets)):
            sums[row, column] = sums[row, column] + rounder - rounder
    return sums
