"""A plan, as a user sees it and as the runner needs it."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ensdist.phrases import count
from ensdist.plan.costs import Costs
from ensdist.store.manifest import Manifest, count_datasets
from ensdist.store.notes import Tuning

Pair = tuple[str, str]  # a dataset and a method


@dataclass(frozen=True)
class Stale:
    """Finished trials that the study, as it is now, would not reproduce."""

    dataset: str
    method: str
    trials: int
    reason: str


@dataclass(frozen=True)
class Work:
    """A plan in the detail that the runner needs."""

    #: The manifest that the store will have.
    manifest: Manifest
    #: The (repeat, fold) to run, stale ones included.
    trials: Mapping[Pair, Sequence[tuple[int, int]]]
    tuning: Mapping[Pair, Tuning]
    #: To erase first: dataset to methods, or to None for all that it has.
    discards: Mapping[str, Sequence[str] | None]
    #: Finished trials are to be scored under these from their stored probabilities.
    new_calibrations: Sequence[str]
    costs: Costs
    #: The pairs with a finished trial that stays.
    proven: frozenset[Pair]
    #: Whether the store already is as the run would leave it.
    is_settled: bool


@dataclass(frozen=True)
class Plan:
    """What `run` would do.

    Attributes
    ----------
    to_run, done, failed, stale
        Numbers of trials. None is counted twice: stale trials are run on top of `to_run`.
    tuning_fits
        Fits that tuning takes before the trials.
    seconds
        A rough estimate of the work, on one core.
    """

    to_run: int
    done: int
    failed: int
    tuning_fits: int
    seconds: float
    _stale: Sequence[Stale]
    _work: Work

    @property
    def stale(self) -> int:
        return sum(group.trials for group in self._stale)

    def _stale_lines(self) -> list[str]:
        """One line a reason, naming the methods and datasets that it touches."""
        lines = []
        for reason in dict.fromkeys(group.reason for group in self._stale):
            groups = [group for group in self._stale if group.reason == reason]
            methods = ", ".join(dict.fromkeys(group.method for group in groups))
            datasets = ", ".join(dict.fromkeys(group.dataset for group in groups))
            trials = sum(group.trials for group in groups)
            lines.append(f"{trials:,} trials of {methods} on {datasets}: {reason}")
        return lines

    def _facts(self) -> dict[str, str]:
        manifest = self._work.manifest
        datasets = count_datasets(len(manifest.datasets), manifest.unavailable)
        methods = count(len(manifest.methods), "method")
        tuning = f", after {self.tuning_fits:,} fits for tuning" * bool(self.tuning_fits)
        facts = {
            "study": f"{manifest.name}: {methods} on {datasets}",
            "to run": f"{self.to_run:,} trials{tuning}",
            "done": f"{self.done:,}",
            "failed": f"{self.failed:,}",
            "stale": "\n".join([f"{self.stale:,}", *self._stale_lines()]),
        }
        if self._work.new_calibrations:
            facts["to rescore"] = ", ".join(self._work.new_calibrations)
        if self.seconds:
            facts["estimate"] = f"roughly {_duration(self.seconds)} on one core"
        return facts

    def __repr__(self) -> str:
        return "\n".join(
            f"{key:<12}{text}".replace("\n", "\n" + " " * 12) for key, text in self._facts().items()
        )

    def _repr_html_(self) -> str:
        cell = "<td style='text-align:left;white-space:pre-line'>"
        rows = (
            f"<tr><th>{k}</th>{cell}{html.escape(v)}</td></tr>" for k, v in self._facts().items()
        )
        return f"<table>{''.join(rows)}</table>"


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
