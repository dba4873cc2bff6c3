"""A problem: one dataset with its splits. It is what travels to a worker, once."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ensdist.datasets import Dataset
from ensdist.protocol import HOLDOUT, Features, Protocol, choose_features, encode
from ensdist.trial.units import Trial, Unit

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Split:
    """Rows to fit on, and rows to predict: first the test fold's, then the holdout's."""

    X_train: Any
    y_train: NDArray[np.intp]
    X_unseen: Any
    y_test: NDArray[np.intp]
    y_holdout: NDArray[np.intp]
    holdout_rows: NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Problem:
    dataset: Dataset
    #: (repeats, rows), from `assign_folds`.
    folds: NDArray[np.int16]
    protocol: Protocol
    calibrations: Sequence[str]
    #: Trials arrive fold by fold, and all methods of a fold see the same features.
    _latest: dict[tuple[Any, ...], Split] = field(default_factory=dict, repr=False)

    def compact(self) -> "Problem":
        """The same values in a narrower type, if one holds them exactly, as with word counts."""
        X = self.dataset.X
        if not np.signbit(X).any():
            for dtype in (np.uint8, np.uint16):
                with np.errstate(invalid="ignore"):
                    narrow = X.astype(dtype)
                if np.array_equal(narrow, X):
                    return replace(self, dataset=replace(self.dataset, X=narrow), _latest={})
        return self

    def split(self, unit: Unit, *, raw: bool = False) -> Split:
        """The data of a unit. They are shared between units, so a fit must not change them."""
        where = (unit.repeat, unit.fold) if isinstance(unit, Trial) else None
        if (split := self._latest.get((where, raw))) is None:
            self._latest.clear()
            split = self._latest[where, raw] = self._prepare(where, raw)
        return split

    def _prepare(self, where: tuple[int, int] | None, raw: bool) -> Split:
        y = self.dataset.y
        holdout = self.folds[0] == HOLDOUT
        test = self.folds[where[0]] == where[1] if where else np.zeros_like(holdout)
        train = ~(test | holdout)
        rows = np.flatnonzero(train), np.r_[np.flatnonzero(test), np.flatnonzero(holdout)]
        if raw:
            frame = self.dataset.frame()
            X_train, X_unseen = (frame.iloc[some].reset_index(drop=True) for some in rows)
        else:
            X = encode(self.dataset.X, self._features(train), train)
            X_train, X_unseen = (X[some] for some in rows)
        return Split(X_train, y[train], X_unseen, y[test], y[holdout], np.flatnonzero(holdout))

    def _features(self, train: Mask) -> Features:
        if self.protocol.selection == "all" and self._is_filtered:
            return self._features_of_all_rows
        return self._choose(train)

    @cached_property
    def _is_filtered(self) -> bool:
        return self.protocol.filters(self.dataset.width)

    @cached_property
    def _features_of_all_rows(self) -> Features:
        return self._choose(slice(None))

    def _choose(self, rows: Mask | slice) -> Features:
        data = self.dataset
        return choose_features(data.X[rows], data.y[rows], data.levels, self.protocol.max_features)
