"""What the report and the explorer look at in one dataset, unless the reader chooses otherwise."""

from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from ensdist.analysis.analysis import Analysis
from ensdist.analysis.decision.predictions import OutOfFold
from ensdist.analysis.decision.thresholds import AIMS
from ensdist.analysis.decision.wording import HOW_TO_GET_PREDICTIONS
from ensdist.analysis.scores.selection import Selection
from ensdist.analysis.significance.estimates import describe_intervals
from ensdist.cube import Status
from ensdist.errors import InputError
from ensdist.phrases import listing
from ensdist.tasks import TASKS
from ensdist.tasks.metrics.table import METRICS, metrics_of


@dataclass(frozen=True, eq=False)
class Depth:
    """The methods, the metric and the aim by which one dataset is shown in depth."""

    analysis: Analysis
    #: The predictions of every method, whether or not it is selected.
    available: OutOfFold
    #: The metric that was asked for.
    asked: str

    @cached_property
    def predictions(self) -> OutOfFold:
        """The predictions of the selected methods, best first."""
        where = {"dataset": self.available.dataset, "calibration": self.available.calibration}
        means = self.analysis.part[self.metric].sel(where).mean(["repeat", "fold"]).to_series()
        is_lower = METRICS[self.metric].direction == "lower"
        order = means.sort_values(ascending=is_lower, kind="stable").index
        if not (methods := [name for name in order if name in self.available.methods]):
            raise InputError(" ".join(self._reasons_for_absence))
        return self.available.of(methods)

    @property
    def metric(self) -> str:
        """The metric that was asked for, or the task's usual one if that cannot be computed."""
        task = self.available.task
        is_usable = self.asked in metrics_of([task]) and not self._asks_own_metric
        return self.asked if is_usable else TASKS[task].leading_metric

    @property
    def _asks_own_metric(self) -> bool:
        added = self.analysis.require_origin().manifest.added_metrics
        return self.asked in added or self.asked not in METRICS

    @property
    def aim(self) -> str:
        """The metric that chooses a threshold. It is not accuracy, which favours a large class."""
        return self.metric if self.metric in AIMS and self.metric != "acc" else AIMS[0]

    @property
    def method(self) -> str:
        """The method that is shown in detail."""
        return main_method(self.analysis, self.predictions.methods)

    def leading(self, n: int, method: str | None = None) -> OutOfFold:
        """The predictions of the method in detail and of the best others, `n` in all."""
        methods = self.predictions.methods
        kept = list(dict.fromkeys([method or self.method, *methods]))[:n]
        return self.predictions.of([name for name in methods if name in kept])

    @cached_property
    def tested(self) -> Analysis:
        """The analysis of this dataset alone, by the metric that is shown."""
        analysis, dataset = self.analysis, self.available.dataset
        if self.metric == self.asked and analysis.part.sizes["dataset"] == 1:
            return analysis
        narrower = Selection(datasets=[dataset], metric=self.metric, lower_is_better=None)
        return replace(analysis, selection=analysis.selection | narrower)

    def differences(self, methods: list[str], against: str) -> pd.DataFrame | None:
        """Lay out the test's intervals as `decision.intervals` does, or None if there is no test.

        They come from the test that gives the verdict, so that a difference has only one interval.
        """
        result, ends = self.tested.comparison, ["typical", "low", "high"]
        others = [name for name in methods if name != against and name in result.ranks]
        if result.test == "none" or against not in result.ranks or not others:
            return None
        if against == self.tested.control:
            rivals = self.tested.rivals
            frame = -rivals.loc[others, ["typical", "high", "low"]].set_axis(ends, axis=1)
            test, n_pairs = rivals.attrs["test"], len(rivals)
        else:
            frame = pd.DataFrame({name: result.pair(name, against)[ends] for name in others}).T
            test, n_pairs = result.caption, len(result.pairs)
        frame = frame.astype(float).rename(columns={"typical": "difference"})
        frame.attrs = {
            "dataset": self.available.dataset,
            "against": against,
            "caption": f"The difference in {result.scores.title} from {against}: {test}. "
            f"{describe_intervals(result.alpha, n_pairs)}",
        }
        return frame

    @property
    def notes(self) -> list[str]:
        """Sentences on where this shows something other than was asked for."""
        notes, title = [], METRICS[self.metric].title
        if self._asks_own_metric:
            notes.append(
                f"The intervals are of the {title}: those of {self.asked} would need its code, "
                "which is never run from a store."
            )
        elif self.metric != self.asked:
            notes.append(
                f"The intervals are of the {title}, since {self.asked} has no meaning for "
                f"{self.available.task}."
            )
        return notes + self._reasons_for_absence

    @property
    def _reasons_for_absence(self) -> list[str]:
        """Say why each selected method without predictions has none, and what would help."""
        dataset = self.available.dataset
        status = self.analysis.part["status"].sel(dataset=dataset)
        reasons = {
            Status.FAILED: "Some trials of {} failed on {dataset}. The list of failures gives the "
            "cause; mend it, and run the study with --retry-failed.",
            Status.PENDING: "Some trials of {} on {dataset} have not run yet. Let the study run.",
            Status.DONE: "The store has scores but no predictions of {} on {dataset}. "
            + HOW_TO_GET_PREDICTIONS,
            Status.NOT_PLANNED: "The study does not run {} on {dataset}, whose task is {task}.",
        }
        absent = [name for name in status["method"].values if name not in self.available.methods]
        sentences = []
        for kind, reason in reasons.items():
            if names := [name for name in absent if (status.loc[{"method": name}] == kind).any()]:
                absent = [name for name in absent if name not in names]
                task = self.available.task
                sentences.append(reason.format(listing(names, most=6), dataset=dataset, task=task))
        return sentences


def main_method(analysis: Analysis, ranked: list[str]) -> str:
    """Choose the control, or else the best of the user's own methods, or else the best."""
    own = analysis.origin.own_methods if analysis.origin else []
    return min(ranked, key=lambda name: (name != analysis.control, name not in own))
