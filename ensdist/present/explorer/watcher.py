"""One copy of a store in memory for all pages, read again whenever a writer has been at work."""

import threading
import time
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from ensdist import stats
from ensdist.analysis.scores.cube_grid import count_splits
from ensdist.errors import InputError
from ensdist.phrases import count, listing
from ensdist.present.charts.palette import Style, method_styles
from ensdist.present.question import is_of_papers_kind
from ensdist.store import open_cube, read_failures, read_manifest, read_tuned
from ensdist.store.files.lease import read_holder
from ensdist.store.files.location import locate
from ensdist.store.read.last_run import as_last_run, has_trial
from ensdist.store.read.reader import stored_manifest
from ensdist.store.read.run_state import State, state_of
from ensdist.store.schema.manifest import Failure, Manifest

PAUSE_SECONDS = 2.0
#: A store that is slow to read is read less often: the pause is this many times the last read.
_REST = 5


@dataclass(frozen=True, eq=False)
class LoadedStore:
    """What a store held at one moment. Its predictions are read only when they are asked for."""

    store: str
    manifest: Manifest
    #: As from `stats.by_method`.
    grid: xr.Dataset
    tuned: pd.DataFrame
    failures: list[Failure]

    @cached_property
    def cache(self) -> dict[Hashable, Any]:
        """What the sections have computed, shared by all readers. See `Question.remember`."""
        return {"failures": self.failures, "styles": self.styles}

    @cached_property
    def styles(self) -> dict[str, Style]:
        return method_styles(self.grid)

    @property
    def has_classes(self) -> bool:
        return "classification" in self.manifest.tasks

    @property
    def has_trees(self) -> bool:
        """Whether any method is one of the built-in tree methods."""
        return any(record.base != "none" for record in self.manifest.methods.values())

    @cached_property
    def is_of_papers_kind(self) -> bool:
        return is_of_papers_kind(self.grid)

    @cached_property
    def address(self) -> str:
        """The store, as a program in any folder finds it."""
        path = Path(self.store).expanduser()
        return str(path.absolute()) if path.exists() else self.store

    @cached_property
    def design(self) -> str:
        """The methods, with any that were reused, and the splits."""
        methods = count(self.grid.sizes["method"], "method")
        records = self.manifest.methods.values()
        if studies := Counter(record.reused.study for record in records if record.reused):
            methods += f" ({listing(f'{n} reused from {name}' for name, n in studies.items())})"
        return f"{methods}, {count_splits(self.grid)}"

    def equals(self, other: "LoadedStore") -> bool:
        return (
            (self.manifest, self.failures) == (other.manifest, other.failures)
            and self.tuned.equals(other.tuned)
            and self.grid.equals(other.grid)
        )


@dataclass(frozen=True, eq=False)
class Poll:
    """The outcome of one look at the store."""

    #: The same object for as long as the store's content stays the same. None without a store.
    results: LoadedStore | None = None
    state: State | None = None
    #: Why the store could not be read this time.
    problem: str = ""


class Watcher:
    """Holds the latest `reading`. With `wait`, a store that does not exist yet is no error."""

    def __init__(self, store: str, *, wait: bool = False) -> None:
        self.store = store
        self.reading = Poll()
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

    def _read(self) -> Poll:
        location, last = locate(self.store), self.reading
        if last.results is None and stored_manifest(location) is None:
            return Poll()
        # The lease first: a run that is seen to have ended has written all that it will.
        holder = read_holder(location)
        is_running = holder is not None and holder.is_live
        read_manifest(self.store)  # raises if the store has gone
        # Every writer takes the lease, so a store whose lease lies untouched has not changed.
        is_untouched = last.state and (last.state.holder, last.state.is_running) == (holder, False)
        if is_untouched and not (is_running or last.problem):
            return last

        cube = open_cube(self.store)
        if not cube.status.size:  # a store on S3 exists a moment before its trials are planned
            return Poll()
        failures = read_failures(self.store, cube)
        state = state_of(cube, failures, holder, is_running, self.store)
        manifest = as_last_run(Manifest.model_validate_json(cube.attrs["study"]))
        tuned = read_tuned(self.store)
        trials = zip(tuned["dataset"], tuned["method"], tuned["repeat"].fillna(0), strict=True)
        tuned = tuned.loc[[has_trial(manifest, *trial) for trial in trials]]
        results = LoadedStore(
            self.store, manifest, stats.by_method(cube), tuned, list(state.failures)
        )
        if last.results and results.equals(last.results):
            results = last.results
        return Poll(results, state)
