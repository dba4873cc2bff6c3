"""The controls that all views share, and the question that they put."""

from functools import cached_property
from typing import Any, cast

from ensdist.analysis.analysis import Analysis
from ensdist.analysis.scores.cube_grid import lead_metric, metric_names
from ensdist.analysis.scores.selection import Selection
from ensdist.analysis.wording import ALPHA, calibration_name, capitalised
from ensdist.errors import InputError
from ensdist.phrases import listing
from ensdist.present.choices import Checklist, Choices, Menu
from ensdist.present.explorer.watcher import LoadedStore
from ensdist.present.question import Question

_TESTS = {"auto": "Automatic", "wilcoxon": "Wilcoxon-Holm", "nemenyi": "Nemenyi"}
_POLICIES = {
    "auto": "Automatic",
    "drop-dataset": "Leave out the dataset",
    "drop-method": "Leave out the method",
    "rank-last": "Rank the method last",
}
_SECTIONS = {"usual": "Hidden", "all": "Shown"}
#: Below this level, the quantile of Nemenyi's range is lost in rounding.
_LEAST_ALPHA = 1e-6


class Sidebar:
    def __init__(self, results: LoadedStore, choices: Choices) -> None:
        self.results, self.choices = results, choices
        grid = results.grid
        metrics = {name: grid[name].attrs["long_name"] for name in metric_names(grid)}
        calibrations = {name: calibration_name(name) for name in grid["calibration"].values}
        self._metric = choices.one("metric", "Metric", _labels(metrics), lead_metric(grid))
        self._calibration = choices.one("calibration", "Calibration", _labels(calibrations), "none")
        self._missing = choices.one("missing", "Where scores are missing", _POLICIES)
        self._test = choices.one("test", "Test", _TESTS)
        self._alpha = choices.number(
            "alpha", f"Level {ALPHA}", (0.01, 0.05, 0.1), grid.attrs["alpha"], _is_level
        )
        self._sections = choices.one("sections", "Kappa-error and ET against DT", _SECTIONS)
        self._methods = choices.some("method", "Methods", grid["method"].values.tolist())
        self._datasets = choices.some("dataset", "Datasets", grid["dataset"].values.tolist())

    @property
    def controls(self) -> list[Menu | Checklist]:
        """A menu that could change nothing is left out."""
        controls: list[Menu | Checklist] = [self._metric]
        if len(self._calibration.options) > 1:
            controls.append(self._calibration)
        controls += [self._missing, self._test, self._alpha]
        if (
            self.results.has_classes
            and self.results.has_trees
            and not self.results.is_of_papers_kind
        ):
            controls.append(self._sections)
        return [*controls, self._methods, self._datasets]

    @cached_property
    def question(self) -> Question:
        selection: dict[str, Any] = {
            "metric": self._metric.value,
            "calibration": self._calibration.value,
        }
        for checklist in (self._datasets, self._methods):
            if not checklist.values:
                raise InputError(f"No {checklist.key} is selected. Tick at least one on the left.")
            if not checklist.is_whole:
                selection[f"{checklist.key}s"] = checklist.values
        if self._missing.value != "auto":
            selection["missing"] = self._missing.value
        test: Any = None if self._test.value == "auto" else self._test.value
        grid, alpha = self.results.grid, float(self._alpha.value)
        return Question(
            Analysis(grid, cast(Selection, selection), test, alpha),
            self.choices,
            is_interactive=True,
            wants_all_sections=self._sections.value == "all",
            cache=self.results.cache,
        )

    @property
    def measure(self) -> str:
        """The metric and the calibration, with which a download's name ends."""
        return f"{self._metric.value} {self._calibration.value}"

    @property
    def summary(self) -> str:
        """The choices in words, which every download carries."""
        sentences = [f"Study: {self.results.manifest.name}."]
        for control in self.controls:
            if isinstance(control, Menu):
                chosen = control.options[control.value]
            elif control.is_whole:
                chosen = f"all {len(control.values)}"
            else:
                chosen = listing(control.values, most=60)
            sentences.append(f"{control.title}: {chosen}.")
        return " ".join(sentences)


def _labels(titles: dict[Any, str]) -> dict[str, str]:
    return {str(name): capitalised(str(title)) for name, title in titles.items()}


def _is_level(alpha: float) -> bool:
    return _LEAST_ALPHA <= alpha < 1
