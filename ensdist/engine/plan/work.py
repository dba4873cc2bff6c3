"""Setting a study against a store, to find the work that is left."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ensdist.cube import Status
from ensdist.data.sources.catalog import bytes_to_download
from ensdist.engine.plan.costs import Costs
from ensdist.engine.plan.former_defaults import unstated_settings, with_stored_metric
from ensdist.engine.plan.manifests import manifest_of
from ensdist.engine.plan.missing_fits import (
    MissingFits,
    PendingSearch,
    StoredFits,
    read_stored_fits,
)
from ensdist.engine.plan.plan import Pair, Plan
from ensdist.engine.plan.reuse import with_baselines
from ensdist.engine.plan.stored import Cells, Stored, StoredTrials, read_pairs, read_stored
from ensdist.protocol.search.rules import all_members
from ensdist.store import StoreLike
from ensdist.store.files.lease import Holder, read_holder
from ensdist.store.files.location import locate
from ensdist.store.files.parts import Place
from ensdist.store.read.last_run import as_last_run
from ensdist.store.schema.manifest import Manifest
from ensdist.store.schema.notes import Notes
from ensdist.study import ResolvedStudy, StudyLike, read_study, resolve_study

#: The fields in which two manifests may differ without the store having to be written. Only a run
#: that fits changes them, or the stores of earlier releases lack them.
_INCIDENTAL: dict[str, Any] = {
    "versions": True,
    "machine": True,
    "datasets": {
        "__all__": {
            *("names", "content", "splits", "is_sparse", "groups", "entry", "warnings"),
            "levels_corrected",
        }
    },
    "methods": {"__all__": {"corrections"}},
}


@dataclass(frozen=True)
class Work:
    """A plan in the detail that a run needs."""

    plan: Plan
    #: The last writer before the store was read. After another, the work must be planned again.
    holder: Holder | None
    #: The manifest that the store will have.
    manifest: Manifest
    #: The trials to run, stale ones included.
    trials: Mapping[Pair, Sequence[Place]]
    #: For each dataset on which there is anything to do, the searches that it needs.
    searches: Mapping[str, Sequence[PendingSearch]]
    #: For the same datasets, the stored notes that still hold.
    notes: Mapping[str, Notes]
    #: The most fits that each method can take on each dataset.
    fits: Mapping[Pair, int]
    #: To erase first: dataset to methods, or to None for all that it has.
    discards: Mapping[str, Sequence[str] | None]
    #: The trials to copy from the baselines.
    copies: Mapping[Pair, Sequence[Place]]
    costs: Costs
    #: The pairs with a finished trial that stays.
    proven: frozenset[Pair]
    #: The methods that run code which has not been seen to work, and are tried once before the run.
    unproven: Sequence[str]
    #: Whether the store already is as the run would leave it.
    is_settled: bool

    @property
    def datasets(self) -> list[str]:
        """The datasets on which there is anything to fit, choose or score."""
        return list(self.searches)

    @property
    def needs_workers(self) -> bool:
        """Whether there is more to do than picking the best of finished trials."""
        rules = (self.manifest.methods[method].rule for _, method in self.trials)
        return any(self.fits.values()) or any(not rule or rule.kind != "best_of" for rule in rules)


def make_plan(study: StudyLike, store: StoreLike, *, skip_unavailable: bool = False) -> Plan:
    """Count what `run` would do with these arguments. Nothing is fitted or written.

    A catalog dataset that the study's `baselines` describe is not downloaded either.

    Examples
    --------
    >>> from ensdist import Study
    >>> make_plan(Study(["iris"], ["RF", "RotET"]), "new.zarr").to_run
    30
    """
    resolved = resolve_study(read_study(study), skip_unavailable=skip_unavailable, to_plan=True)
    return plan_work(resolved, store).plan


def plan_work(study: ResolvedStudy, store: StoreLike, *, retry_failed: bool = False) -> Work:
    holder, wanted = read_holder(locate(store)), manifest_of(study)
    if study.baselines:
        wanted = with_baselines(wanted, study.baselines)
    stored = read_stored(store, wanted, study)
    if not (unstated := unstated_settings(study, stored, wanted)):
        wanted = with_stored_metric(study, stored.manifest, wanted)
    manifest = stored.merged(wanted)
    stored_fits = read_stored_fits(store, stored, manifest, study)
    trials, counts = _missing_trials(study, stored, stored_fits, retry_failed)
    copies, n_reused = _missing_baselines(study, stored, wanted)

    searches, notes, unfinished = {}, {}, {dataset for dataset, _ in trials}
    for dataset in study.methods_on:
        held = stored_fits.get(dataset, StoredFits())
        missing = MissingFits(study, manifest, dataset, held, trials, retry_failed=retry_failed)
        if (pending := list(missing.searches())) or dataset in unfinished:
            searches[dataset], notes[dataset] = pending, held.notes

    costs, proven = Costs(manifest), {p: each for p, each in stored.kept.items() if each.n_done}
    for pair, each in proven.items():
        costs.observe(*pair, each.seconds, each.n_done)
    fits, tuning_fits, disk_bytes = _count_fits(study, costs, trials, searches)
    asked = as_last_run(manifest)
    plan = Plan(
        to_run=counts[Status.PENDING],
        done=counts[Status.DONE] + n_reused,
        failed=counts[Status.FAILED],
        fits=fits.total(),
        tuning_fits=tuning_fits,
        seconds=_seconds(study, costs, trials, searches),
        untimed=costs.untimed(name for (_, name), n_fits in fits.items() if n_fits),
        disk_bytes=disk_bytes,
        download_bytes=sum(map(bytes_to_download, study.to_download)),
        name=manifest.name,
        n_methods=len(asked.methods),
        n_datasets=len(asked.datasets),
        unavailable=manifest.unavailable,
        stale_reasons=stored.stale,
        reused=n_reused,
        to_rescore=_unscored(stored.manifest, manifest) if stored.manifest and proven else [],
        unstated=unstated,
    )
    return Work(
        plan=plan,
        holder=holder,
        manifest=manifest,
        trials=trials,
        searches=searches,
        notes=notes,
        fits=fits,
        discards=stored.discards(manifest),
        copies=copies,
        costs=costs,
        proven=frozenset(proven),
        unproven=_unproven(study, {name for _, name in trials}, {name for _, name in proven}),
        is_settled=not (searches or copies or plan.stale) and _is_described(stored, manifest),
    )


def _missing_trials(
    study: ResolvedStudy, stored: Stored, stored_fits: Mapping[str, StoredFits], retry_failed: bool
) -> tuple[dict[Pair, list[Place]], Counter[int]]:
    """List the trials to run, and count by status the study's trials that are not stale."""
    trials, counts = {}, Counter[int]()
    for dataset, names in study.methods_on.items():
        present = np.array(study.split_records[dataset].identities) >= 0
        cells, stale = {}, {}
        for name in names:
            held = stored.pairs.get((dataset, name), StoredTrials())
            cells[name] = own = held.within(present)
            if retry_failed or held.change:  # A failure is not a result that a change could lose.
                own[own == Status.FAILED] = Status.PENDING
            stale[name] = (own == Status.DONE) & bool(held.change)
            own[stale[name]] = Status.PENDING
        _reopen_choices(study, cells, stored_fits.get(dataset, StoredFits()).notes)
        for name in names:
            counts.update(cells[name][~stale[name]].tolist())
            if todo := _places(cells[name] == Status.PENDING):
                trials[dataset, name] = todo
    return trials, counts


def _reopen_choices(study: ResolvedStudy, cells: Mapping[str, Cells], notes: Notes) -> None:
    """Make a choice pending again wherever a member is run again that could change it."""
    members = {name: all_members(study.methods, name) for name in cells}
    complete = {c.key for c in notes.choices if not any(each.passed_over for each in c.members)}
    for name in sorted(cells, key=lambda name: len(members[name])):  # members first
        if not members[name]:
            continue
        again = np.any([cells[m] == Status.PENDING for m in members[name] if m in cells], axis=0)
        rule = study.methods[name].rule
        for place in _places(again & (cells[name] >= Status.DONE)):
            # An ensemble needs only inner fits, and so may end before its members' trials do.
            if not (rule and rule.is_ensemble and (name, place) in complete):
                cells[name][place] = Status.PENDING


def _missing_baselines(
    study: ResolvedStudy, stored: Stored, wanted: Manifest
) -> tuple[dict[Pair, list[Place]], int]:
    """List the trials to copy, and count all finished trials that the baselines give."""
    copies, n_reused, kept, source = {}, 0, stored.kept, study.baselines
    reused = wanted.methods.keys() - study.methods.keys()
    for pair, offered in (read_pairs(source.store, source.manifest) if source else {}).items():
        if pair[0] in study.methods_on and pair[1] in reused:
            n_reused += offered.n_done
            if kept.get(pair, StoredTrials()).n_done < offered.n_done:
                copies[pair] = _places(offered.cells >= Status.DONE)
    return copies, n_reused


def _count_fits(
    study: ResolvedStudy,
    costs: Costs,
    trials: Mapping[Pair, Sequence[Place]],
    searches: Mapping[str, Sequence[PendingSearch]],
) -> tuple[Counter[Pair], int, int]:
    """Count the most fits of each pair, the inner fits among them, and the bytes to be stored."""
    fits, tuning_fits, disk_bytes = Counter[Pair](), 0, 0
    for (dataset, name), places in trials.items():
        method = study.methods[name]
        if method.is_fitted:
            fits[dataset, name] += len(places) * costs.fits_per_trial(dataset)
        if not (method.rule and method.rule.kind == "best_of"):  # which shares its member's
            disk_bytes += len(places) * costs.bytes_per_trial(dataset)
    for dataset, pending in searches.items():
        for each in pending:
            method = study.methods[each.search.method]
            inner = len(each.candidates) * costs.fits_per_candidate(dataset)
            leaders = each.most_leader_fits(method)
            tuning_fits += inner
            fits[dataset, method.name] += inner + leaders * costs.fits_per_trial(dataset)
            n_kept = sum(position in each.to_keep for position in each.candidates)
            disk_bytes += n_kept * costs.bytes_per_candidate(dataset)
            disk_bytes += leaders * costs.bytes_per_trial(dataset)
    return fits, tuning_fits, disk_bytes


def _seconds(
    study: ResolvedStudy,
    costs: Costs,
    trials: Mapping[Pair, Sequence[Place]],
    searches: Mapping[str, Sequence[PendingSearch]],
) -> float:
    """Estimate the time of all the fits on one core."""
    fitted = [pair for pair in trials if study.methods[pair[1]].is_fitted]
    seconds = sum(costs.of_trials(*pair, len(trials[pair])) for pair in fitted)
    for dataset, pending in searches.items():
        for each in pending:
            method = study.methods[each.search.method]
            seconds += costs.of_search(dataset, method.name, len(each.candidates))
            seconds += costs.of_trials(dataset, method.name, each.most_leader_fits(method))
    return seconds


def _places(chosen: NDArray[np.bool_]) -> list[Place]:
    return [(repeat, fold) for repeat, fold in np.argwhere(chosen).tolist()]


def _unscored(old: Manifest, new: Manifest) -> list[str]:
    calibrations = [name for name in new.calibrations if name not in old.calibrations]
    return calibrations + [
        n for n, code in new.metric_code.items() if old.metric_code.get(n) != code
    ]


def _unproven(study: ResolvedStudy, to_run: set[str], proven: set[str]) -> list[str]:
    methods = [each for each in study.methods.values() if each.name in to_run and each.is_fitted]
    names = [method.name for method in methods if method.payload and method.name not in proven]
    # Any method's trial will do to try the study's own metrics.
    return names or [method.name for method in methods[:1] if study.metrics]


def _is_described(stored: Stored, manifest: Manifest) -> bool:
    """Whether the store has this manifest in all that matters, and waits for no trial."""
    old = stored.manifest
    return (
        old is not None
        and old.model_dump(exclude=_INCIDENTAL) == manifest.model_dump(exclude=_INCIDENTAL)
        and not any((held.cells == Status.PENDING).any() for held in stored.pairs.values())
    )
