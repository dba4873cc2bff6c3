"""Splits in time: train on the past, and test on the period that follows it."""

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]


def forward_splits(times: Rows, groups: Rows | None, n_folds: int) -> list[tuple[Rows, Rows]]:
    """Training and test rows for each period but the first. Needs more distinct times than folds.

    A group that is tested in a period is left out of that period's training rows.

    >>> forward_splits(np.r_[0, 1, 1, 2, 3, 3], None, 1)
    [(array([0, 1, 2]), array([3, 4, 5]))]
    """
    periods = _periods(times, n_folds + 1)
    splits = []
    for period in range(1, n_folds + 1):
        train, test = periods < period, periods == period
        if groups is not None:
            train &= ~np.isin(groups, groups[test])
        splits.append((np.flatnonzero(train), np.flatnonzero(test)))
    return splits


def _periods(times: Rows, n_periods: int) -> Rows:
    """Each row's period. They are as equal in rows as they can be while equal times share one."""
    _, ranks, counts = np.unique(times, return_inverse=True, return_counts=True)
    rows_before = np.r_[0, np.cumsum(counts)]
    starts = [0]
    for later in range(n_periods - 1, 0, -1):
        # Each period takes its share of what is left, and leaves a time for each later one.
        sizes = rows_before[starts[-1] + 1 : len(counts) - later + 1] - rows_before[starts[-1]]
        left = len(times) - rows_before[starts[-1]]
        starts.append(starts[-1] + 1 + int(np.abs(sizes * (later + 1) - left).argmin()))
    return np.searchsorted(starts, ranks, side="right") - 1
