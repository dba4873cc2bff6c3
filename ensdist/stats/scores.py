"""Scores: one metric of some methods on some datasets, with every gap accounted for."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ensdist.errors import InputError, suggest
from ensdist.stats.wording import coverage


@dataclass(frozen=True, eq=False)
class Scores:
    """One metric under one calibration, ready to be tested. Made by `select_scores`."""

    #: (dataset, method, repeat, fold), with the coordinates `algorithm` and `base`.
    folds: xr.DataArray
    #: Datasets by methods: the mean over the folds. NaN only where a method is to rank last.
    means: pd.DataFrame
    metric: str
    calibration: str
    #: The metric in words, with the calibration if there is a choice of them.
    title: str
    lower_is_better: bool
    #: Per dataset, a fold's test rows over its training rows. NaN where that is not known.
    test_ratio: pd.Series
    #: The incomplete cells: dataset, method, found, expected (folds), reason.
    gaps: pd.DataFrame
    #: Datasets that were asked for, whether or not they could be used.
    n_asked: int
    #: What a reader must be told: gaps, the policy applied, assumptions.
    notes: tuple[str, ...]
    #: The algorithm and base of every method in the source, selected or not.
    families: dict[str, tuple[str, str]]
    #: The study's defaults.
    alpha: float = 0.05
    fold_test: str = "corrected"

    @property
    def datasets(self) -> list[str]:
        return self.means.index.tolist()

    @property
    def methods(self) -> list[str]:
        return self.means.columns.tolist()

    @property
    def sign(self) -> int:
        """The factor that makes higher better."""
        return -1 if self.lower_is_better else 1

    @property
    def merit(self) -> NDArray[np.float64]:
        """(datasets, methods): the means with higher better, and a gap worse than any score."""
        means = self.means.to_numpy()
        return np.where(np.isnan(means), -np.inf, self.sign * means)

    @property
    def coverage(self) -> str:
        """N in words, such as "N = 18 of 19 datasets"."""
        return coverage(len(self.means), self.n_asked)

    def level(self, alpha: float | None) -> float:
        """The level of significance to use: the one given, or the study's."""
        if alpha is not None and not 0 < alpha < 1:
            raise InputError(f"alpha must lie between 0 and 1, not {alpha}. The usual is 0.05.")
        return self.alpha if alpha is None else alpha

    def position(self, method: str) -> int:
        """The column of a method that the user named."""
        if method in self.methods:
            return self.methods.index(method)
        if method in set(self.gaps["method"]):
            raise InputError(
                f"{method!r} was left out because its scores are incomplete. Finish its trials, "
                "or keep it with --missing rank-last."
            )
        raise InputError(f"There is no method {method!r}. {suggest(method, self.methods)}")
