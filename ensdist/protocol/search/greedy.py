"""Greedy ensemble selection with replacement.

Caruana, Niculescu-Mizil, Crew and Ksikes (2004), "Ensemble selection from libraries of models".
"""

from collections.abc import Callable, Sequence

import numpy as np

from ensdist.tasks.metrics.mixtures import Estimate, Values

#: As in TabArena (Erickson et al. 2025).
STEPS = 40
#: An estimate that is within this share of the lowest might be the lowest if it were exact.
_ROUGHNESS = 1e-9


def select_greedily(
    predictions: Sequence[Values],
    loss: Callable[[Values], float],
    estimate: Estimate | None = None,
    steps: int = STEPS,
) -> list[int]:
    """Count how often each candidate enters the ensemble whose mean prediction has the least loss.

    Each step adds the candidate that gives the mean the lowest loss, and the earliest of those
    that tie. The result is the earliest of the best prefixes of these steps. A loss that is not
    finite rules a mean out, so all counts are 0 if no candidate has a finite loss. With an
    `estimate`, the loss is computed only for the candidates that may be a step's best.

    >>> guesses = [np.array([0.0]), np.array([9.0]), np.array([3.0])]
    >>> select_greedily(guesses, lambda mean: abs(mean.item() - 2))
    [1, 0, 2]
    """
    total, counts = np.zeros_like(predictions[0]), [0] * len(predictions)
    best_loss, best_counts = np.inf, counts.copy()
    for size in range(1, steps + 1):
        rough = estimate(np.array(counts)) if estimate else np.zeros(len(predictions))
        is_worse = rough > rough.min() + _ROUGHNESS * abs(rough.min())
        losses = np.full(len(predictions), np.inf)
        for position in np.flatnonzero(~is_worse).tolist():
            losses[position] = loss((total + predictions[position]) / size)
        if not np.isfinite(losses).any():
            break
        chosen = int(np.argmin(np.where(np.isfinite(losses), losses, np.inf)))
        total += predictions[chosen]
        counts[chosen] += 1
        if losses[chosen] < best_loss:
            best_loss, best_counts = losses[chosen], counts.copy()
    return best_counts
