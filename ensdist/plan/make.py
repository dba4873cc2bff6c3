"""Setting a study against a store."""

from collections import Counter
from collections.abc import Iterable
from itertools import product

import numpy as np

from ensdist.cube import Status
from ensdist.plan.costs import Costs
from ensdist.plan.plan import Pair, Plan, Work
from ensdist.plan.staleness import manifest_of
from ensdist.plan.stored import Holding, Holdings, read_holdings
from ensdist.store import StoreLike
from ensdist.store.manifest import Manifest
from ensdist.store.notes import Tuning
from ensdist.store.reader import read_all_notes
from ensdist.study import ResolvedStudy, StudyLike, read_study, resolve_study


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
    wanted = manifest_of(study)
    holdings = read_holdings(store, wanted)
    manifest = holdings.merged(wanted)
    trials, counts = _missing_trials(study, holdings, retry_failed)
    tuning = _tuning(study, store, holdings, trials)
    candidates = {p: study.methods[p[1]].n_candidates - len(t.scores) for p, t in tuning.items()}

    costs, proven = Costs(manifest), {p: held for p, held in holdings.kept.items() if held.n_done}
    for pair, held in proven.items():
        costs.observe(*pair, held.seconds, held.n_done)
    scored = (
        holdings.manifest.calibrations if holdings.manifest and proven else manifest.calibrations
    )
    work = Work(
        manifest=manifest,
        trials=trials,
        tuning=tuning,
        discards=holdings.discards(manifest),
        new_calibrations=[name for name in manifest.calibrations if name not in scored],
        costs=costs,
        proven=frozenset(proven),
        is_settled=not trials and _is_described(holdings, manifest),
    )
    return Plan(
        to_run=counts[Status.PENDING],
        done=counts[Status.DONE],
        failed=counts[Status.FAILED],
        tuning_fits=sum(candidates.values()),
        seconds=sum((len(t) + candidates.get(p, 0)) * costs.seconds(*p) for p, t in trials.items()),
        _stale=holdings.stale,
        _work=work,
    )


def _missing_trials(
    study: ResolvedStudy, holdings: Holdings, retry_failed: bool
) -> tuple[dict[Pair, list[tuple[int, int]]], Counter[int]]:
    """The (repeat, fold) to run, and a count by status of the study's trials that are not stale."""
    trials, counts = {}, Counter[int]()
    for pair in product(study.datasets, study.methods):
        held = holdings.pairs.get(pair, Holding())
        cells = held.within(study.protocol.repeats, study.protocol.folds)
        if retry_failed or held.change:  # a failure is no result that a change could lose
            cells[cells == Status.FAILED] = Status.PENDING
        stale = (cells == Status.DONE) & bool(held.change)
        counts.update(cells[~stale].tolist())
        if todo := np.argwhere(stale | (cells == Status.PENDING)).tolist():
            trials[pair] = [(repeat, fold) for repeat, fold in todo]
    return trials, counts


def _tuning(
    study: ResolvedStudy, store: StoreLike, holdings: Holdings, pairs: Iterable[Pair]
) -> dict[Pair, Tuning]:
    """How far tuning has come for each of these pairs that needs it."""
    tuning = {pair: Tuning() for pair in pairs if study.methods[pair[1]].tune}
    resumable = tuning.keys() & holdings.kept.keys()
    for dataset, notes in (read_all_notes(store) if resumable else {}).items():
        for method, state in notes.tuning.items():
            if state.best is None:  # candidates that failed get another chance
                state.scores = {position: s for position, s in state.scores.items() if s}
            if (dataset, method) in resumable:
                tuning[dataset, method] = state
    return tuning


def _is_described(holdings: Holdings, manifest: Manifest) -> bool:
    """Whether the store has this manifest, but for versions, and waits for no trial."""
    stored = holdings.manifest
    return (
        stored is not None
        and manifest == stored.model_copy(update={"versions": manifest.versions})
        and not any((held.cells == Status.PENDING).any() for held in holdings.pairs.values())
    )
