"""The arithmetic between one boosting round and the next.

A last bit that differs here grows into another ensemble. So sums run in row order, and the
exponential and the logarithm are our own: those of NumPy and of C libraries vary with the CPU.
"""

import math

import numpy as np

from ensdist.trees.jit import Floats, Ints, Matrix, kernel, routine

_LN2 = 0.6931471805599453
# ln 2 in two parts, the first so short that its product with an exponent is exact.
_LN2_HEAD, _LN2_TAIL = 0.693145751953125, 1.4286068203094173e-06
_EXP_SERIES = np.array([1 / math.factorial(power) for power in range(13, -1, -1)])

# AdaBoost's weights stay above this, so that neither they nor their squares underflow.
_LEAST_WEIGHT = 1e-100
_LEAST_LOGIT_WEIGHT = 1e-10
_LARGEST_RESPONSE = 3.0


@routine
def _exp(x: float) -> float:
    """For x <= 0: a power of two times the Taylor series of what is left."""
    x = max(x, -700.0)
    twos = np.floor(x / _LN2 + 0.5)
    rest = x - twos * _LN2_HEAD - twos * _LN2_TAIL
    series = 0.0
    for power in range(len(_EXP_SERIES)):
        series = series * rest + _EXP_SERIES[power]
    return series * np.int64((np.int32(twos) + 1023) << 52).view(np.float64)  # times 2^twos


@kernel
def log(x: float) -> float:
    """The natural logarithm of a positive number, by the series of the inverse tanh."""
    fraction, twos = math.frexp(x)
    if fraction < 0.7:
        fraction, twos = 2 * fraction, twos - 1
    ratio = (fraction - 1) / (fraction + 1)
    series = 0.0
    for odd in range(23, 0, -2):
        series = series * ratio * ratio + 1 / odd
    return twos * _LN2 + 2 * ratio * series


@kernel
def weighted_error(weights: Floats, votes: Ints, labels: Ints) -> float:
    wrong = total = 0.0
    for row in range(len(weights)):
        wrong += weights[row] * (votes[row] != labels[row])
        total += weights[row]
    return wrong / total


@kernel
def reweight(weights: Floats, votes: Ints, labels: Ints, factor: float) -> None:
    """Multiply the weights of the wrong rows by `factor`, and bring their total back to 1."""
    total = 0.0
    for row in range(len(weights)):
        weights[row] *= factor if votes[row] != labels[row] else 1.0
        total += weights[row]
    for row in range(len(weights)):
        weights[row] = max(weights[row] / total, _LEAST_WEIGHT)


@kernel
def add_votes(tally: Matrix, votes: Ints, weight: float) -> None:
    """Add to a tally of shape (rows, classes)."""
    for row in range(len(votes)):
        tally[row, votes[row]] += weight


@kernel
def softmax(scores: Matrix) -> Matrix:
    """Probabilities from scores, both of shape (classes, rows)."""
    n_classes, n_rows = scores.shape
    proba = np.empty((n_classes, n_rows))
    highest, total = np.full(n_rows, -np.inf), np.zeros(n_rows)
    for label in range(n_classes):
        for row in range(n_rows):
            highest[row] = max(highest[row], scores[label, row])
    for label in range(n_classes):
        for row in range(n_rows):
            proba[label, row] = _exp(scores[label, row] - highest[row])
            total[row] += proba[label, row]
    for label in range(n_classes):
        for row in range(n_rows):
            proba[label, row] /= total[row]
    return proba


@kernel
def working_response(proba: Floats, labels: Ints, label: int) -> tuple[Floats, Floats]:
    """LogitBoost's targets (y - p) / (p (1 - p)) and weights p (1 - p), for one class."""
    targets, weights = np.empty(len(proba)), np.empty(len(proba))
    for row in range(len(proba)):
        p = proba[row]
        target = 1 / p if labels[row] == label else -1 / (1 - p)
        targets[row] = min(max(target, -_LARGEST_RESPONSE), _LARGEST_RESPONSE)
        weights[row] = max(p * (1 - p), _LEAST_LOGIT_WEIGHT)
    return targets, weights
