"""How far a store has come, and whether anyone is still working on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import xarray as xr

from ensdist.cube import Status
from ensdist.store.lease import Holder, read_holder
from ensdist.store.location import StoreLike, locate
from ensdist.store.manifest import Failure, count_datasets
from ensdist.store.reader import open_stored_cube, read_failures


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

    @property
    def datasets(self) -> str:
        return count_datasets(self.n_datasets, self.unavailable)

    @property
    def verdict(self) -> str:
        """A sentence that tells a live run from a dead one."""
        holder = self.holder
        if holder and self.is_running:
            return f"Running: {holder}, last heard from {holder.age:.0f} s ago."
        if not self.pending:
            return "Finished."
        resume = "The command that started it resumes it."
        if holder and holder.outcome is None:
            return f"The run is dead: {holder} was last heard from {holder.age:.0f} s ago. {resume}"
        ending = holder.outcome.rstrip(".") if holder and holder.outcome else "not started"
        return f"Not running: {ending}. {resume}"


def read_state(store: StoreLike) -> State:
    # The lease first: a run that is seen to have ended has written all that it will.
    holder = read_holder(locate(store))
    is_running = holder is not None and holder.is_live
    cube = open_stored_cube(store)
    return state_of(cube, read_failures(store, cube), holder, is_running)


def state_of(
    cube: xr.Dataset, failures: Sequence[Failure], holder: Holder | None, is_running: bool
) -> State:
    pending, done, failed = (
        int((cube.status == status).sum())
        for status in (Status.PENDING, Status.DONE, Status.FAILED)
    )
    return State(
        name=cube.attrs["name"],
        n_datasets=cube.sizes["dataset"],
        unavailable=cube.attrs["unavailable"],
        pending=pending,
        done=done,
        failed=failed,
        failures=failures,
        holder=holder,
        is_running=is_running,
    )
