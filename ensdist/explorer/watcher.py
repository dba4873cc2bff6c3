"""One copy of a store in memory for all pages, read again whenever a writer has been at work."""

import threading
import time
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd
import xarray as xr

from ensdist import stats
from ensdist.cube import Status
from ensdist.errors import InputError
from ensdist.plots.palette import Style, method_styles
from ensdist.store import open_cube, open_predictions, read_failures, read_manifest, read_tuned
from ensdist.store.lease import Holder, read_holder
from ensdist.store.location import locate
from ensdist.store.manifest import Failure, Manifest
from ensdist.store.reader import stored_manifest
from ensdist.store.state import State

PAUSE_SECONDS = 2.0
#: A store that is slow to read is read less often: the pause is at least this many readings long.
_REST = 5


@dataclass(frozen=True, eq=False)
class Results:
    """What a store held at one moment."""

    store: str
    manifest: Manifest
    #: As from `stats.by_method`.
    grid: xr.Dataset
    tuned: pd.DataFrame
    failures: list[Failure]
    _bias_variance: dict[str, pd.DataFrame] = field(default_factory=dict, init=False)

    @cached_property
    def styles(self) -> dict[str, Style]:
        return method_styles(self.grid)

    def bias_variance(self, dataset: str) -> pd.DataFrame:
        """Of every finished method. It takes all of a dataset's predictions, and so is kept."""
        if dataset not in self._bias_variance:
            predictions = open_predictions(self.store, dataset)
            self._bias_variance[dataset] = stats.bias_variance(predictions)
        return self._bias_variance[dataset]

    def equals(self, other: "Results") -> bool:
        return (
            (self.manifest, self.failures) == (other.manifest, other.failures)
            and self.tuned.equals(other.tuned)
            and self.grid.equals(other.grid)
        )


@dataclass(frozen=True, eq=False)
class Reading:
    #: The same object for as long as the store's content stays the same. None without a store.
    results: Results | None = None
    state: State | None = None
    #: Why the store could not be read this time.
    problem: str = ""


class Watcher:
    """Holds the latest `reading`. With `wait`, a store that does not exist yet is no error."""

    def __init__(self, store: str, *, wait: bool = False) -> None:
        self.store = store
        self.reading = Reading()
        if not wait:
            read_manifest(store)
        self.reading = self._read()

    def watch(self, stop: threading.Event) -> None:
        """Keep `reading` current until `stop` is set."""
        seconds = 0.0
        while not stop.wait(max(PAUSE_SECONDS, _REST * seconds)):
            start = time.monotonic()
            self.refresh()
            seconds = time.monotonic() - start

    def refresh(self) -> None:
        try:
            self.reading = self._read()
        # Whatever went wrong may pass, as an outage does: keep the last results and try again.
        except Exception as error:
            problem = str(error) if isinstance(error, InputError) else repr(error)
            self.reading = replace(self.reading, problem=problem)

    def _read(self) -> Reading:
        location, last = locate(self.store), self.reading
        if last.results is None and stored_manifest(location) is None:
            return Reading()
        # The lease first: a run that is seen to have ended has written all that it will.
        holder = read_holder(location)
        is_running = holder is not None and holder.is_live
        manifest = read_manifest(self.store)
        # Every writer takes the lease, so a store whose lease lies untouched has not changed.
        is_idle = last.state and not (last.state.is_running or is_running or last.problem)
        if is_idle and last.state and last.state.holder == holder:
            return last

        cube = open_cube(self.store)
        if not cube.status.size:  # a store on S3 exists a moment before its trials are planned
            return Reading()
        failures = read_failures(self.store, cube) if (cube.status == Status.FAILED).any() else []
        grid, tuned = stats.by_method(cube), read_tuned(self.store)
        results = Results(self.store, manifest, grid, tuned, failures)
        if last.results and results.equals(last.results):
            results = last.results
        return Reading(results, _state(results, holder, is_running))


def count_trials(status: xr.DataArray, *dims: str) -> xr.Dataset:
    """The trials that are `done`, `pending` and `failed`, summed over `dims` or over all."""
    kinds = (Status.DONE, Status.PENDING, Status.FAILED)
    return xr.Dataset({kind.name.lower(): (status == kind).sum(dims or None) for kind in kinds})


def _state(results: Results, holder: Holder | None, is_running: bool) -> State:
    counts = count_trials(results.grid["status"])
    return State(
        name=results.manifest.name,
        n_datasets=results.grid.sizes["dataset"],
        unavailable=results.manifest.unavailable,
        pending=int(counts["pending"]),
        done=int(counts["done"]),
        failed=int(counts["failed"]),
        failures=results.failures,
        holder=holder,
        is_running=is_running,
    )
