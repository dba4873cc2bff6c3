"""Quick estimates of the loss of many mixtures of the same predictions.

Selecting an ensemble scores thousands of means of the candidates' predictions. For squared errors
and the log loss, that can be done without forming those means.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ensdist.tasks.task import Target

Values = NDArray[np.float64]
#: From how often each candidate is in a mixture to a number for each candidate. Up to rounding,
#: the lowest is that of the candidate which improves the metric most if it is added once more.
Estimate = Callable[[NDArray[np.intp]], Values]

_BLOCK_CELLS = 1 << 20


def estimate_for(metric: str, predictions: Sequence[Values], y: Target) -> Estimate | None:
    """Prepare to estimate a built-in metric. Returns None if there is no shortcut to it.

    Each prediction is (rows, classes) of probabilities, or (rows,) of values.

    >>> estimate = estimate_for("rmse", [np.array([0.0]), np.array([3.0])], np.array([2.0]))
    >>> estimate(np.array([1, 0])).tolist()  # the means are 0 and 1.5
    [4.0, 0.25]
    """
    n_classes = 0 if predictions[0].ndim == 1 else predictions[0].shape[1]
    if metric in ("rms", "rmse", "r2") or (metric == "error" and not n_classes):
        return _squared_errors(predictions, np.eye(n_classes)[y] if n_classes else y)
    if metric == "log_loss" or (metric == "error" and n_classes > 2):
        return _log_losses(predictions, y)
    return None


def _squared_errors(predictions: Sequence[Values], truth: Values) -> Estimate:
    """The squared error of a mean follows from the inner products of its members' errors."""
    products = np.zeros((len(predictions), len(predictions)))
    step = max(1, _BLOCK_CELLS // (len(predictions) * truth[0].size))
    for start in range(0, len(truth), step):
        rows = slice(start, start + step)
        errors = np.array([(each[rows] - truth[rows]).ravel() for each in predictions])
        products += errors @ errors.T

    def estimate(counts: NDArray[np.intp]) -> Values:
        with_mixture = products @ counts
        total = counts @ with_mixture + 2 * with_mixture + products.diagonal()
        return total / (counts.sum() + 1) ** 2

    return estimate


def _log_losses(predictions: Sequence[Values], y: Target) -> Estimate:
    """The log loss reads only the probability of each row's true class."""
    of_truth = np.array([each[np.arange(len(y)), y] for each in predictions])
    eps = np.finfo(np.float64).eps

    def estimate(counts: NDArray[np.intp]) -> Values:
        means = of_truth + counts @ of_truth
        means /= counts.sum() + 1
        return -np.log(means.clip(eps, 1 - eps, out=means), out=means).mean(axis=1)

    return estimate
