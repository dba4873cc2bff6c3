"""How far a store has come, and whether anyone is still working on it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import xarray as xr

from ensdist.cube import Status
from ensdist.store.files.lease import MERGED, Holder, read_holder
from ensdist.store.files.location import StoreLike, locate
from ensdist.store.read.last_run import as_last_run, describe_rest, has_trial
from ensdist.store.read.reader import open_stored_cube, read_all_notes, read_failures
from ensdist.store.schema.layout import split_shape
from ensdist.store.schema.manifest import Failure, Manifest, count_datasets


@dataclass(frozen=True)
class State:
    name: str
    n_datasets: int
    unavailable: Sequence[str]
    pending: int
    done: int
    failed: int
    failures: Sequence[Failure]
    holder: Holder | None
    is_running: bool
    #: A sentence on what the store holds beyond its latest study; empty if nothing.
    rest: str = ""
    #: Whether a run that stopped after its last trial has left fits of budget curves undone.
    lacks_curves: bool = False

    @property
    def is_finished(self) -> bool:
        return not (self.pending or self.lacks_curves)

    @property
    def datasets(self) -> str:
        return count_datasets(self.n_datasets, self.unavailable)

    @property
    def verdict(self) -> str:
        """A sentence that says whether the run is going on, has finished or has stopped."""
        holder = self.holder
        if holder and self.is_running:
            return f"Running: {holder}, last heard from {holder.age:.0f} s ago."
        if self.is_finished:
            return "Finished."
        missing = "Some scores for `budgets` are missing. " if self.lacks_curves else ""
        if holder and holder.outcome == MERGED:
            return (
                f"Not finished: it was merged from unfinished results. {missing}"
                "To go on, run its study into it. A zip file must be unzipped first."
            )
        resume = f"{missing}The command that started it resumes it."
        if holder and holder.outcome is None:
            return f"The run is dead: {holder} was last heard from {holder.age:.0f} s ago. {resume}"
        ending = holder.outcome.rstrip(".") if holder and holder.outcome else "not started"
        return f"Not running: {ending}. {resume}"


def read_state(store: StoreLike) -> State:
    # The lease is read first, so that a run which has ended has also written all of its results.
    holder = read_holder(locate(store))
    is_running = holder is not None and holder.is_live
    cube = open_stored_cube(store)
    return state_of(cube, read_failures(store, cube), holder, is_running, store)


def state_of(
    cube: xr.Dataset,
    failures: Sequence[Failure],
    holder: Holder | None,
    is_running: bool,
    store: StoreLike,
) -> State:
    """The state of the study as it was last run. `cube` and `failures` are the whole store's."""
    whole = Manifest.model_validate_json(cube.attrs["study"])
    study = as_last_run(whole)
    repeats = {name: split_shape(study, name)[0] for name in study.datasets}
    limits = cube.dataset.copy(data=[repeats.get(name, 0) for name in cube.dataset.values])
    is_asked = cube["method"].isin(list(study.methods)) & (cube["repeat"] < limits)
    pending, done, failed = (
        int(((cube.status == status) & is_asked).sum())
        for status in (Status.PENDING, Status.DONE, Status.FAILED)
    )
    was_stopped = holder is not None and not is_running and holder.outcome != "finished"
    return State(
        name=cube.attrs["name"],
        n_datasets=int((limits > 0).sum()),
        unavailable=cube.attrs["unavailable"],
        pending=pending,
        done=done,
        failed=failed,
        failures=[f for f in failures if has_trial(study, f.dataset, f.method, f.repeat)],
        holder=holder,
        is_running=is_running,
        rest=describe_rest(whole, study),
        lacks_curves=was_stopped and not pending and _lacks_curves(store, study, failures),
    )


def _lacks_curves(store: StoreLike, study: Manifest, failures: Sequence[Failure]) -> bool:
    """Whether the leader at some budget is still to be found or fitted. Only the notes tell."""
    if not (budgets := study.protocol["budgets"]):
        return False
    failed = {(each.dataset, each.method, (each.repeat, each.fold)) for each in failures}
    for dataset, notes in read_all_notes(store).items():
        fitted = defaultdict(set)
        for fit in notes.leaders:
            fitted[fit.method, fit.place].add(fit.candidate)
        for search in notes.searches:
            name = search.method
            is_asked = has_trial(study, dataset, name, search.repeat)
            if search.best is None or not is_asked or study.methods[name].reused:
                continue
            if any(
                search.lacks_point(budgets, fitted[name, place])
                for place in search.places(split_shape(study, dataset))
                if (dataset, name, place) not in failed
            ):
                return True
    return False
