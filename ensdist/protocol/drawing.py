"""Drawing splits: one stratified holdout, and repeated stratified folds of the other rows.

They are drawn here, from NumPy's frozen `RandomState` stream, and not by scikit-learn, whose
splitters may change between releases: a study that grows next year must get the same folds.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from ensdist.errors import InputError
from ensdist.protocol.settings import Protocol, derive_seed

HOLDOUT = -1
_GROUP_ATTEMPTS = 50

Codes = NDArray[np.intp]


def rare_classes(y: Codes, groups: Codes | None, protocol: Protocol) -> dict[int, int]:
    """The classes too small to be in the holdout and in every fold, with their rows (or groups)."""
    sizes = np.bincount(y if groups is None else np.unique(np.c_[y, groups], axis=0)[:, 0])
    return {
        label: int(size)
        for label, size in enumerate(sizes)
        if size - _held_out(size, protocol.holdout) < protocol.folds
    }


def assign_folds(
    name: str, y: Codes, groups: Codes | None, protocol: Protocol
) -> NDArray[np.int16]:
    """The test fold of each row in each repeat, (repeats, rows); HOLDOUT for holdout rows.

    >>> y = np.repeat([0, 1], 10)
    >>> folds = assign_folds("toy", y, None, Protocol(repeats=1, folds=2))
    >>> np.unique(folds, return_counts=True)[1].tolist()
    [4, 8, 8]
    """

    def stream(*coordinates: str | int) -> RandomState:
        return RandomState(derive_seed(protocol.seed, name, *coordinates))

    if groups is None:
        held = _hold_out_rows(y, protocol.holdout, stream("holdout"))
    elif protocol.holdout:
        shares = np.array([1 - protocol.holdout, protocol.holdout])
        held = _until_mixed(name, y, group_dealer(y, groups, shares, stream("holdout"))) == 1
    else:
        held = np.zeros(len(y), dtype=bool)

    folds = np.full((protocol.repeats, len(y)), HOLDOUT, dtype=np.int16)
    for repeat in range(protocol.repeats):
        rng = stream("folds", repeat)
        if groups is None:
            folds[repeat, ~held] = deal_rows(y[~held], protocol.folds, rng)
        else:
            shares = np.full(protocol.folds, 1 / protocol.folds)
            deal = group_dealer(y[~held], groups[~held], shares, rng)
            folds[repeat, ~held] = _until_mixed(name, y[~held], deal, protocol.folds)
    return folds


def _held_out(size: int, holdout: float) -> int:
    return max(1, round(size * holdout)) if holdout else 0


def _hold_out_rows(y: Codes, holdout: float, rng: RandomState) -> NDArray[np.bool_]:
    held = np.zeros(len(y), dtype=bool)
    for label in np.unique(y):
        rows = rng.permutation(np.flatnonzero(y == label))
        held[rows[: _held_out(len(rows), holdout)]] = True
    return held


def deal_rows(y: Codes, n_folds: int, rng: RandomState) -> Codes:
    """Deal the shuffled rows like cards, class after class, so that folds differ by one at most."""
    shuffled = rng.permutation(len(y))
    by_class = shuffled[np.argsort(y[shuffled], kind="stable")]
    folds = np.empty(len(y), dtype=np.intp)
    folds[by_class] = np.arange(len(y)) % n_folds
    return folds


def group_dealer(
    y: Codes, groups: Codes, shares: NDArray[np.float64], rng: RandomState
) -> Callable[[], Codes]:
    """A function that gives each group to the part that most lacks its classes."""
    _, groups = np.unique(groups, return_inverse=True)
    counts = np.zeros((groups.max() + 1, y.max() + 1))
    np.add.at(counts, (groups, y), 1)
    weights = counts / counts.sum(axis=0)

    def deal() -> Codes:
        # Heavy groups go first, while there is room for them. The jitter makes repeats differ
        # even when no two groups have the same size.
        order = np.argsort(-weights.sum(axis=1) * rng.uniform(0.2, 1, len(weights)), kind="stable")
        filled = np.zeros((len(shares), weights.shape[1]))
        part_of = np.empty(len(weights), dtype=np.intp)
        for group in order:
            fullness = ((filled + weights[group] / 2) * weights[group]).sum(axis=1) / shares
            part_of[group] = fullness.argmin()
            filled[part_of[group]] += weights[group]
        return part_of[groups]

    return deal


def _until_mixed(name: str, y: Codes, deal: Callable[[], Codes], n_parts: int = 2) -> Codes:
    """Deal until every part has every class, without which some scores would not exist."""
    n_classes = y.max() + 1
    for _ in range(_GROUP_ATTEMPTS):
        parts = deal()
        if len(np.unique(parts * n_classes + y)) == n_parts * n_classes:
            return parts
    raise InputError(
        f"Dataset {name!r}: its groups cannot be split so that the holdout and every fold have "
        "every class, because a few groups hold most of a class. Use fewer folds or finer groups."
    )
