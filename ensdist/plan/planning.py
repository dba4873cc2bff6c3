"""Setting a study against a store."""

import html
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ensdist.cube import Status
from ensdist.plan.costs import Costs
from ensdist.plan.identity import dataset_changes, manifest_of, method_changes
from ensdist.store import StoreLike, open_cube
from ensdist.store.location import locate
from ensdist.store.manifest import Manifest
from ensdist.store.notes import Tuning
from ensdist.store.reader import read_all_notes, stored_manifest
from ensdist.study import ResolvedStudy, StudyLike, read_study, resolve_study

Pair = tuple[str, str]  # a dataset and a method
Cells = NDArray[np.int8]  # the status of a pair's trials, (repeats, folds)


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
        n_datasets = str(len(manifest.datasets))
        if manifest.unavailable:
            n_datasets += f" of {len(manifest.datasets) + len(manifest.unavailable)}"
        tuning = f", after {self.tuning_fits:,} fits for tuning" * bool(self.tuning_fits)
        facts = {
            "study": f"{manifest.name}: {n_datasets} datasets, {len(manifest.methods)} methods",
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


def make_plan(study: StudyLike, store: StoreLike, *, skip_unavailable: bool = False) -> Plan:
    """Count what `run` would do with these arguments. Nothing is fitted or written.

    Examples
    --------
    >>> from ensdist import Study
    >>> make_plan(Study(["iris"], ["RF", "RotET"]), "new.zarr").to_run
    100
    """
    return draw_plan(resolve_study(read_study(study), skip_unavailable=skip_unavailable), store)


def draw_plan(study: ResolvedStudy, store: StoreLike, *, retry_failed: bool = False) -> Plan:
    old, wanted = stored_manifest(locate(store)), manifest_of(study)
    status, seconds = _stored_trials(store, old) if old else ({}, {})
    reasons = {pair: why for pair in status if old and (why := _why_stale(old, wanted, *pair))}
    kept = {pair: cells for pair, cells in status.items() if pair not in reasons}
    n_done = {pair: int(np.sum(cells == Status.DONE)) for pair, cells in status.items()}
    proven = frozenset(pair for pair in kept if n_done[pair])
    manifest = _merge(old, wanted, kept) if old else wanted

    counts: Counter[Status] = Counter()
    trials, n_redone = {}, 0
    for pair in product(study.datasets, study.methods):
        cells = _within(kept.get(pair), study)
        if retry_failed:
            cells[cells == Status.FAILED] = Status.PENDING
        counts.update({state: int(np.sum(cells == state)) for state in Status})
        if todo := np.argwhere(cells == Status.PENDING).tolist():
            trials[pair] = [(repeat, fold) for repeat, fold in todo]
        if pair in reasons:
            n_redone += int(np.sum(_within(status[pair], study) == Status.DONE))

    costs = Costs(manifest)
    for pair in proven:
        costs.observe(*pair, seconds[pair], n_done[pair])
    tuning = _tuning(study, store if old else None, [*trials], reasons)
    candidates = {
        pair: study.methods[pair[1]].n_candidates - len(state.scores)
        for pair, state in tuning.items()
    }
    is_same = old is not None and manifest == old.model_copy(update={"versions": manifest.versions})
    is_waiting = any((cells == Status.PENDING).any() for cells in status.values())
    return Plan(
        to_run=counts[Status.PENDING] - n_redone,
        done=counts[Status.DONE],
        failed=counts[Status.FAILED],
        tuning_fits=sum(candidates.values()),
        seconds=sum(
            (len(todo) + candidates.get(pair, 0)) * costs.seconds(*pair)
            for pair, todo in trials.items()
        ),
        _stale=[Stale(*pair, n_done[pair], why) for pair, why in reasons.items() if n_done[pair]],
        _work=Work(
            manifest=manifest,
            trials=trials,
            tuning=tuning,
            discards=_discards(old, manifest) if old else {},
            new_calibrations=[
                name
                for name in manifest.calibrations
                if old and proven and name not in old.calibrations
            ],
            costs=costs,
            proven=proven,
            is_settled=is_same and not trials and not is_waiting,
        ),
    )


def _stored_trials(
    store: StoreLike, manifest: Manifest
) -> tuple[dict[Pair, Cells], dict[Pair, float]]:
    """For each pair in the store, its trials' status and the seconds that they took."""
    cube = open_cube(store)
    datasets, algorithms, bases = (cube[dim].values.tolist() for dim in cube.status.dims[:3])
    all_cells, all_seconds = cube.status.values, cube.fit_seconds.values
    status, seconds = {}, {}
    for dataset, (name, method) in product(manifest.datasets, manifest.methods.items()):
        pair = dataset, name
        status[pair] = np.zeros((0, 0), dtype=np.int8)
        if dataset in datasets and method.algorithm in algorithms and method.base in bases:
            at = (
                datasets.index(dataset),
                algorithms.index(method.algorithm),
                bases.index(method.base),
            )
            status[pair] = np.zeros(
                [cube[dim].values.max() + 1 for dim in ("repeat", "fold")], np.int8
            )
            status[pair][np.ix_(cube["repeat"].values, cube["fold"].values)] = all_cells[at]
            seconds[pair] = float(np.nansum(all_seconds[at]))
    return status, seconds


def _why_stale(old: Manifest, new: Manifest, dataset: str, method: str) -> str:
    changes = [*dataset_changes(old, new, dataset)] or method_changes(old, new, dataset, method)
    return "; ".join(changes)


def _within(stored: Cells | None, study: ResolvedStudy) -> Cells:
    """The status of the trials that the study asks of a pair."""
    cells = np.zeros((study.protocol.repeats, study.protocol.folds), dtype=np.int8)
    if stored is not None:
        repeats, folds = np.minimum(cells.shape, stored.shape)
        cells[:repeats, :folds] = stored[:repeats, :folds]
    return np.maximum(cells, np.int8(Status.PENDING))


def _merge(old: Manifest, wanted: Manifest, kept: Mapping[Pair, Cells]) -> Manifest:
    """The study's manifest, with whatever else the store has results for."""
    ended = {pair: cells >= Status.DONE for pair, cells in kept.items()}
    ended = {pair: cells for pair, cells in ended.items() if cells.any()}
    if not ended:
        return wanted
    with_results = [set(names) for names in zip(*ended, strict=True)]
    datasets = {n: r for n, r in old.datasets.items() if n in with_results[0]} | wanted.datasets
    methods = {n: r for n, r in old.methods.items() if n in with_results[1]} | wanted.methods
    for name in with_results[1]:
        methods[name] = methods[name].model_copy(update={"output": old.methods[name].output})
    repeats = max(int(np.flatnonzero(cells.any(axis=1)).max()) + 1 for cells in ended.values())
    return wanted.model_copy(
        update={
            "protocol": wanted.protocol | {"repeats": max(repeats, wanted.protocol["repeats"])},
            "datasets": datasets,
            "unavailable": [name for name in wanted.unavailable if name not in datasets],
            "methods": methods,
            "calibrations": list(dict.fromkeys([*old.calibrations, *wanted.calibrations])),
            "added_metrics": old.added_metrics,
            "versions": old.versions | wanted.versions,
        }
    )


def _discards(old: Manifest, new: Manifest) -> dict[str, Sequence[str] | None]:
    """What has changed, and what the new manifest forgets and so could never call stale."""
    discards: dict[str, Sequence[str] | None] = {}
    for dataset in old.datasets:
        if dataset not in new.datasets or any(dataset_changes(old, new, dataset)):
            discards[dataset] = None
        elif methods := [
            method
            for method in old.methods
            if method not in new.methods or any(method_changes(old, new, dataset, method))
        ]:
            discards[dataset] = methods
    return discards


def _tuning(
    study: ResolvedStudy, store: StoreLike | None, pairs: Sequence[Pair], stale: Mapping[Pair, str]
) -> dict[Pair, Tuning]:
    """How far tuning has come for each of these pairs that needs it."""
    pairs = [pair for pair in pairs if study.methods[pair[1]].tune]
    notes = read_all_notes(store) if store and pairs else {}
    tuning = {}
    for dataset, method in pairs:
        state = notes[dataset].tuning.get(method) if dataset in notes else None
        if state is None or (dataset, method) in stale:
            state = Tuning()
        elif state.best is None:  # candidates that failed get another chance
            state.scores = {position: score for position, score in state.scores.items() if score}
        tuning[dataset, method] = state
    return tuning


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
