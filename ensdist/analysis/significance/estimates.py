"""The size of a difference, with an interval that agrees with the verdict of its test."""

import numpy as np
from numpy.typing import ArrayLike

from ensdist.analysis.scores.scores import Scores
from ensdist.analysis.significance.paired import (
    Floats,
    MeanDifference,
    hodges_lehmann,
    mean_difference,
    subtract,
)

#: Estimates, with the lower and the upper ends of their intervals.
Estimates = tuple[Floats, Floats, Floats]


def holm_level(adjusted: Floats, alpha: float) -> float:
    """Return the level at which unadjusted tests give the same verdicts as Holm's procedure.

    It is the level of the step at which that procedure stops, and is never above alpha.

    >>> holm_level(np.array([0.03, 0.06, 0.06]), alpha=0.05)
    0.025
    """
    return alpha / max(1, int((adjusted > alpha).sum()))


def across_datasets(a: Floats, b: Floats, level: float) -> Estimates:
    """Estimate a - b from (pairs, datasets) arrays, with the intervals of Wilcoxon's test.

    On so few datasets that such an interval has no ends, the t-interval stands in for it.
    """
    typical, low, high = np.array([hodges_lehmann(row, level) for row in subtract(a, b)]).T
    t_low, t_high = mean_difference(a, b).interval(level)
    return typical, np.where(np.isnan(low), t_low, low), np.where(np.isnan(high), t_high, high)


def within_dataset(change: MeanDifference, level: float) -> Estimates:
    """Take the estimates and intervals from the tests of some pairs on a single dataset."""
    low, high = change.interval(level)
    return change.mean[:, 0], low[:, 0], high[:, 0]


def agreeing(estimates: Estimates, shift: ArrayLike, scores: Scores) -> dict[str, Floats]:
    """Return the columns `typical`, `low` and `high`, made to agree with the tests about 0.

    `shift` is the sign of a significant difference, and 0 for any other. The tests are exact with
    ties and with few observations, and the intervals are not. Where the two disagree, the test
    decides, and the interval's nearer end moves to 0.
    """
    typical, low, high = estimates
    if scores.perfect > 0 and scores.means.min(axis=None) >= 0:
        # A t-interval from very few observations can reach beyond any possible difference.
        low, high = np.clip([low, high], -scores.perfect, scores.perfect)
    return {
        "typical": typical,
        "low": np.where(np.greater(shift, 0), np.maximum(low, 0), np.minimum(low, 0)),
        "high": np.where(np.less(shift, 0), np.minimum(high, 0), np.maximum(high, 0)),
    }


def describe_intervals(alpha: float, n_pairs: int, *, tests_ranks: bool = False) -> str:
    """Say in a sentence how the intervals of some differences relate to their test."""
    intervals = f"The {100 * (1 - alpha):g}% intervals"
    if tests_ranks:
        return (
            f"{intervals} are of the scores and are not adjusted, so they can disagree with the "
            "test, which is of the ranks."
        )
    if n_pairs == 1:
        return f"The {100 * (1 - alpha):g}% interval is that of the test."
    return f"{intervals} are widened for the number of tests, so that they agree with the p-values."
