"""What a store held at one moment, in memory."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd
import xarray as xr

from ensdist import stats
from ensdist.cube import Status
from ensdist.errors import InputError
from ensdist.plots.palette import Style, method_styles
from ensdist.store import has_predictions, open_predictions
from ensdist.store.manifest import Failure, Manifest


@dataclass(frozen=True, eq=False)
class Results:
    """Predictions are too many to hold: they are read when asked for, and their summaries kept."""

    store: str
    manifest: Manifest
    #: As from `stats.by_method`.
    grid: xr.Dataset
    tuned: pd.DataFrame
    failures: list[Failure]
    _summaries: dict[Hashable, pd.DataFrame | None] = field(default_factory=dict, init=False)

    @cached_property
    def styles(self) -> dict[str, Style]:
        return method_styles(self.grid)

    def bias_variance(self, dataset: str) -> pd.DataFrame:
        """Of every method that has finished the dataset."""
        return self._summary("bias and variance", stats.bias_variance, dataset, None)

    def reliability(self, dataset: str, method: str) -> pd.DataFrame:
        curves = self._summary("reliability diagram", stats.reliability, dataset, (method,))
        return curves.loc[method]

    def equals(self, other: "Results") -> bool:
        return (
            (self.manifest, self.failures) == (other.manifest, other.failures)
            and self.tuned.equals(other.tuned)
            and self.grid.equals(other.grid)
        )

    def _summary(
        self, name: str, summarise: Any, dataset: str, methods: tuple[str] | None
    ) -> pd.DataFrame:
        if (key := (name, dataset, methods)) not in self._summaries:
            self._summaries[key] = (
                summarise(open_predictions(self.store, dataset), methods=methods)
                if has_predictions(self.store, dataset)
                else None
            )
        if (summary := self._summaries[key]) is None:
            raise InputError(f"The store holds no predictions for {dataset}, so it has no {name}.")
        return summary


def count_trials(status: xr.DataArray, *dims: str) -> xr.Dataset:
    """The trials that are `done`, `pending` and `failed`, summed over `dims` or over all."""
    kinds = (Status.DONE, Status.PENDING, Status.FAILED)
    return xr.Dataset({kind.name.lower(): (status == kind).sum(dims or None) for kind in kinds})
