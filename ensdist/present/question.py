"""What a section is given: an analysis of some results, and the reader's choices."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from typing import Any, TypeVar

import xarray as xr

from ensdist import decision
from ensdist.analysis.analysis import Analysis
from ensdist.analysis.decision.predictions import OutOfFold
from ensdist.analysis.scores.cube_grid import lead_metric
from ensdist.analysis.scores.gaps import IncompleteError
from ensdist.analysis.significance.effects import base_twins
from ensdist.errors import InputError
from ensdist.present.charts.palette import Style, method_styles
from ensdist.present.choices import Choices, Menu
from ensdist.study.paper import PAPER_METHODS

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Question:
    analysis: Analysis
    choices: Choices = field(default_factory=lambda: Choices({}))
    #: Whether the reader can use controls. If so, a section shows one dataset or method at a time
    #: where it would otherwise show them all.
    is_interactive: bool = False
    #: Whether the reader asked for the paper's analyses, whatever the kind of study.
    wants_all_sections: bool = False
    #: What `remember` has computed. Questions about the same grid may share it.
    cache: dict[Hashable, Any] = field(default_factory=dict)

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Compute a value only the first time that it is asked for under this key."""
        if key not in self.cache:
            self.cache[key] = compute()
        return self.cache[key]

    @property
    def styles(self) -> Mapping[str, Style]:
        return self.remember("styles", lambda: method_styles(self.analysis.grid))

    @property
    def datasets(self) -> list[str]:
        """The selected datasets, whether or not they are finished."""
        return self.analysis.part["dataset"].values.tolist()

    @property
    def methods(self) -> list[str]:
        """The selected methods, whether or not they are finished."""
        return self.analysis.part["method"].values.tolist()

    @property
    def metric(self) -> str:
        return self.analysis.selection.get("metric") or lead_metric(self.analysis.grid)

    @property
    def calibration(self) -> str:
        return self.analysis.selection.get("calibration") or "none"

    @cached_property
    def is_single(self) -> bool:
        """Whether it is about one dataset, on which ranks say nothing."""
        try:
            return len(self.analysis.scores.datasets) == 1
        except IncompleteError:
            return len(self.datasets) == 1

    @property
    def tasks(self) -> set[str]:
        """The tasks of the selected datasets. A table of scores is taken to be of classes."""
        manifest = self.analysis.manifest
        if manifest is None:
            return {"classification"}
        return {record.task for record in manifest.datasets.values()}

    @property
    def has_classes(self) -> bool:
        return "classification" in self.tasks

    @property
    def shows_papers_analyses(self) -> bool:
        """Whether to show kappa-error, ET against DT, dominance and 1-RMS."""
        return self.wants_all_sections or self.remember(
            "kind", lambda: is_of_papers_kind(self.analysis.grid)
        )

    def one_dataset(self) -> Menu:
        """Offer the choice of the dataset that is shown in detail."""
        if self.is_interactive:
            return self.choices.one("on", "Dataset in detail", self.datasets)
        if not self.is_single:
            raise InputError("To get these sections, report on one dataset with --datasets NAME.")
        return self.choices.one("on", "Dataset in detail", self.analysis.scores.datasets)

    def out_of_fold(self, dataset: str) -> OutOfFold:
        """Read every method's predictions. Those of the last two datasets stay in memory."""
        read = partial(decision.out_of_fold, self.analysis.grid)
        cached = self.remember("out of fold", lambda: lru_cache(2)(read))
        return cached(dataset, calibration=self.calibration)


def is_of_papers_kind(grid: xr.Dataset) -> bool:
    """Whether a study sets ensembles on DT against their twins on ET, as the paper does.

    It must have such a pair, and either follow the paper's holdout scheme or have no methods but
    the paper's.
    """
    analysis = Analysis(grid)
    try:
        base_twins(grid, analysis.origin)
    except InputError:
        return False
    if analysis.origin is None:
        return set(grid["method"].values) <= set(PAPER_METHODS)
    manifest = analysis.origin.stored_manifest
    return manifest.protocol["scheme"] == "holdout" or set(manifest.methods) <= set(PAPER_METHODS)
