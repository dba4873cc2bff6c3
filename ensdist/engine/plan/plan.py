"""A plan, as a user sees it."""

import html
from collections.abc import Sequence
from dataclasses import dataclass

from ensdist.engine.plan.costs import STAND_IN
from ensdist.phrases import count, listing
from ensdist.store.schema.manifest import count_datasets

Pair = tuple[str, str]  # a dataset and a method


@dataclass(frozen=True)
class Stale:
    """Finished trials that the study, as it is now, would not reproduce."""

    dataset: str
    method: str
    trials: int
    reason: str


@dataclass(frozen=True)
class Unstated:
    """A setting that the study leaves to a default, under which the store was not made."""

    place: str
    #: The line that keeps the store's results, and the line that states the default.
    keep: str
    change: str


@dataclass(frozen=True)
class Plan:
    """What `run` would do.

    Attributes
    ----------
    to_run, done, failed, stale
        Numbers of trials. None is counted twice: stale trials are run on top of `to_run`.
    fits
        The most fits that the run can take. With `budgets` it usually takes fewer, since one
        candidate may lead at several of them.
    tuning_fits
        The inner fits among those, by which candidates are scored.
    disk_bytes
        Roughly how much the predictions add to the store, before they are compressed.
    download_bytes
        The size of the catalog's files that the run has to download first.
    seconds
        A rough estimate of the work, on one core.
    untimed
        The user's own methods of which the store has no fit. The estimate assumes that they are
        as fast as XGB.
    """

    to_run: int
    done: int
    failed: int
    fits: int
    tuning_fits: int
    seconds: float
    untimed: Sequence[str]
    disk_bytes: int
    download_bytes: int
    name: str
    n_methods: int
    n_datasets: int
    unavailable: Sequence[str]
    stale_reasons: Sequence[Stale]
    #: Trials that come from the baselines. They count as done even before they are copied.
    reused: int
    #: Calibrations and metrics that finished trials get from their stored probabilities.
    to_rescore: Sequence[str]
    #: The run is refused until the study states these.
    unstated: Sequence[Unstated]

    @property
    def stale(self) -> int:
        return sum(group.trials for group in self.stale_reasons)

    def _facts(self) -> dict[str, str]:
        datasets = count_datasets(self.n_datasets, self.unavailable)
        tuning = f", after {self.tuning_fits:,} fits for tuning" if self.tuning_fits else ""
        reused = f", of which {self.reused:,} come from the baselines" if self.reused else ""
        stale = " besides the stale ones" if self.stale else ""
        facts = {
            "study": f"{self.name}: {count(self.n_methods, 'method')} on {datasets}",
            "to run": f"{self.to_run:,} trials{stale}{tuning}",
            "done": f"{self.done:,}{reused}",
            "failed": f"{self.failed:,}",
            "stale": "\n".join([f"{self.stale:,}", *stale_lines(self.stale_reasons)]),
        }
        if self.unstated:
            lines = (f"{setting.keep} {setting.place}" for setting in self.unstated)
            facts["to add"] = "\n".join(["these lines, to keep the store's results:", *lines])
        if self.to_rescore:
            facts["to rescore"] = ", ".join(self.to_rescore)
        if self.fits:
            facts["fits"] = f"at most {self.fits:,}"
        if self.download_bytes:
            facts["download"] = _size(self.download_bytes)
        if self.disk_bytes:
            facts["disk"] = f"roughly {_size(self.disk_bytes)} of predictions, before compression"
        if self.seconds:
            facts["estimate"] = f"roughly {_duration(self.seconds)} on one core"
        if self.untimed:
            verb = "is" if len(self.untimed) == 1 else "are"
            facts["estimate"] += (
                f", if {listing(self.untimed, most=3)} {verb} as fast as {STAND_IN}"
            )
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


def stale_lines(stale: Sequence[Stale]) -> list[str]:
    """Write one line for each reason, with the methods and datasets that it concerns."""
    lines = []
    for reason in dict.fromkeys(group.reason for group in stale):
        groups = [group for group in stale if group.reason == reason]
        methods = ", ".join(dict.fromkeys(group.method for group in groups))
        datasets = ", ".join(dict.fromkeys(group.dataset for group in groups))
        trials = sum(group.trials for group in groups)
        lines.append(f"{trials:,} trials of {methods} on {datasets}: {reason}")
    return lines


def _size(n_bytes: int) -> str:
    if n_bytes < 10**6:
        return f"{max(n_bytes / 10**3, 1):.0f} kB"
    return f"{n_bytes / 10**6:.0f} MB" if n_bytes < 10**9 else f"{n_bytes / 10**9:.1f} GB"


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
