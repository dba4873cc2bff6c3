"""What all views share: the results, the reader's selection of them, and its comparison."""

from functools import cached_property
from typing import Any

import xarray as xr

from ensdist import stats
from ensdist.errors import InputError
from ensdist.explorer.choices import Checklist, Choices, Menu
from ensdist.explorer.results import Results, count_trials
from ensdist.stats.grid import metric_names
from ensdist.stats.wording import ALPHA, calibration_name, capitalised

_TESTS = {"auto": "Automatic", "nemenyi": "Nemenyi", "wilcoxon": "Wilcoxon-Holm"}
_POLICIES = {
    "auto": "Automatic",
    "drop-dataset": "Leave out the dataset",
    "drop-method": "Leave out the method",
    "rank-last": "Rank the method last",
}


class Question:
    """Each part is computed when first needed, and raises `InputError` if it cannot be."""

    def __init__(self, results: Results, choices: Choices) -> None:
        self.results, self.choices, self.styles = results, choices, results.styles
        grid = results.grid
        metrics = {name: grid[name].attrs["long_name"] for name in metric_names(grid)}
        calibrations = {name: calibration_name(name) for name in grid["calibration"].values}
        metric = choices.one("metric", "Metric", _labels(metrics))
        calibration = choices.one("calibration", "Calibration", _labels(calibrations), "none")
        test = choices.one("test", "Test", _TESTS)
        alpha = choices.number(
            "alpha", f"Level {ALPHA}", (0.01, 0.05, 0.1), grid.attrs["alpha"], _is_level
        )
        missing = choices.one("missing", "Where scores are missing", _POLICIES)
        datasets = choices.some("dataset", "Datasets", grid["dataset"].values.tolist())
        methods = choices.some("method", "Methods", grid["method"].values.tolist())

        self.controls: list[Menu | Checklist] = [
            metric, calibration, missing, test, alpha, datasets, methods,
        ]  # fmt: skip
        self.metric, self.calibration = metric.value, calibration.value
        self.datasets, self.methods = datasets.values, methods.values
        self.alpha = float(alpha.value)
        self.test: Any = None if test.value == "auto" else test.value
        #: The labels along each dimension of which not all are selected.
        self.narrowed = {c.key: c.values for c in (datasets, methods) if not c.is_whole}
        #: The keywords of `stats.select_scores`, without those that have their defaults.
        self.selection: dict[str, Any] = {"metric": self.metric, "calibration": self.calibration}
        self.selection |= {f"{dim}s": names for dim, names in self.narrowed.items()}
        if missing.value != "auto":
            self.selection["missing"] = missing.value

    @cached_property
    def part(self) -> xr.Dataset:
        """The grid of the selected datasets and methods."""
        for noun, names in (("dataset", self.datasets), ("method", self.methods)):
            if not names:
                raise InputError(f"No {noun} is selected. Tick at least one on the left.")
        part = self.results.grid.sel(self.narrowed)
        return part.assign_attrs(unavailable=[]) if "dataset" in self.narrowed else part

    @cached_property
    def trials(self) -> dict[str, int]:
        """How many of the selected trials are `done`, `pending` and `failed`."""
        return {str(kind): int(n) for kind, n in count_trials(self.part["status"]).items()}

    @cached_property
    def scores(self) -> stats.Scores:
        return stats.select_scores(self.results.grid, **self.selection)

    @cached_property
    def comparison(self) -> stats.Comparison:
        return stats.compare(self.scores, test=self.test, alpha=self.alpha)


def _labels(titles: dict[Any, str]) -> dict[str, str]:
    return {str(name): capitalised(str(title)) for name, title in titles.items()}


def _is_level(alpha: float) -> bool:
    # Below this, the quantile of Nemenyi's range is lost in rounding.
    return 1e-6 <= alpha < 1
