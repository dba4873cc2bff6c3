"""Results on their way to the store: gathered in memory, and written by a thread of their own."""

import logging
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from ensdist.engine.fit import Fault, Scored
from ensdist.models.user_code.watching import Files, joined
from ensdist.protocol.search.rules import fitted_members
from ensdist.store.files.parts import Place
from ensdist.store.schema.manifest import Failure, Manifest
from ensdist.store.schema.notes import Choice, LeaderFit, Search, SearchKey
from ensdist.store.schema.trials import KeptFit, KeptKey
from ensdist.store.write.recording import Pick, Results, Success
from ensdist.store.write.writer import Writer
from ensdist.tasks.scoring import Predictions

log = logging.getLogger(__name__)

#: A flush rewrites whole chunks, so flushes are spaced to take only this share of the time. They
#: are never closer or further apart than these seconds.
_SHARE_OF_TIME = 0.02
_MIN_INTERVAL, _MAX_INTERVAL = 1.0, 7.0
#: The run waits for the store while results this old, or candidates' predictions of this size, are
#: unsaved. That bounds the memory that they take.
_OVERDUE_SECONDS, _FULL_BYTES = 9.0, 32 * 10**6
_NOTICE_SECONDS = 15.0


class WriteBuffer:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        #: By dataset, the results since the last flush, and those that it is still writing.
        self._unsaved: dict[str, Results] = defaultdict(Results)
        self._saving: dict[str, Results] = {}
        self._searches: dict[str, dict[SearchKey, Search]] = defaultdict(dict)
        self._kept_bytes: dict[str, int] = defaultdict(int)
        self._complete: set[str] = set()
        #: By method, the fields of its record that its fits have shown, and the files they used.
        self._learnt: dict[str, dict[str, Any]] = defaultdict(dict)
        self._files: dict[str, Files] = {}
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="ensdist-flush")
        self._flushing: Future[None] | None = None
        self._flushed, self._seconds_a_dataset = time.monotonic(), 0.0
        self.n_failed = 0

    def add_success(
        self, dataset: str, method: str, place: Place, scored: Scored, search_seconds: float
    ) -> None:
        diagnostics = {**scored.diagnostics, "search_seconds": search_seconds}
        self._unsaved[dataset].successes.append(
            Success(method, *place, scored.scores, diagnostics, scored.predictions, scored.curves)
        )
        if scored.output:
            self._learnt[method]["output"] = scored.output

    def add_failure(self, dataset: str, method: str, place: Place, fault: Fault) -> None:
        record = self._writer.manifest.methods[method]
        failure = Failure(
            dataset=dataset,
            method=method,
            algorithm=record.algorithm,
            base=record.base,
            repeat=place[0],
            fold=place[1],
            **vars(fault),
        )
        self._unsaved[dataset].notes.failures.append(failure)
        self.n_failed += 1

    def add_pick(self, dataset: str, pick: Pick) -> None:
        self._unsaved[dataset].picks.append(pick)

    def add_choice(self, dataset: str, choice: Choice) -> None:
        self._unsaved[dataset].notes.choices.append(choice)

    def add_leader(self, dataset: str, fit: LeaderFit) -> None:
        self._unsaved[dataset].notes.leaders.append(fit)

    def add_kept(self, dataset: str, fit: KeptFit) -> None:
        self._unsaved[dataset].kept.append(fit)
        for side in (fit.predictions.test, fit.predictions.calibration):
            self._kept_bytes[dataset] += sum(values.nbytes for values in side.arrays.values())

    def add_search(self, dataset: str, search: Search) -> None:
        """The search may go on changing. It is saved as it stands at the next flush."""
        if dataset not in self._unsaved:
            self._unsaved[dataset] = Results()
        self._searches[dataset][search.key] = search

    def add_defaults(self, method: str, defaults: Mapping[str, Any]) -> None:
        self._learnt[method]["defaults"] = defaults

    def add_files(self, method: str, files: Files) -> None:
        """Note the files that a method's fits used. They are saved before any result of those."""
        self._files[method] = joined(self._files.get(method, {}), files)

    def read_kept(self, dataset: str, keys: Sequence[KeptKey]) -> list[Predictions]:
        """Get candidates' predictions back, from the store unless they are still on their way."""
        on_their_way = [each[dataset] for each in (self._saving, self._unsaved) if dataset in each]
        found = {fit.key: fit.predictions for results in on_their_way for fit in results.kept}
        if saved := [key for key in keys if key not in found]:
            found |= zip(saved, self._writer.read_kept(dataset, saved), strict=True)
        return [found[key] for key in keys]

    def complete(self, dataset: str) -> None:
        """Note that a dataset will get no more results, so that nothing is gained by waiting."""
        self._complete.add(dataset)

    def flush_if_due(self) -> None:
        """Start a flush if it is time, and raise any error of the last one."""
        age = time.monotonic() - self._flushed
        is_full = sum(self._kept_bytes.values()) > _FULL_BYTES
        if self._flushing:
            if not self._flushing.done() and age < _OVERDUE_SECONDS and not is_full:
                return
            self._await_flush()
        interval = len(self._unsaved) * self._seconds_a_dataset / _SHARE_OF_TIME
        is_due = is_full or age > min(max(interval, _MIN_INTERVAL), _MAX_INTERVAL)
        if due := [name for name in self._unsaved if is_due or name in self._complete]:
            self._start_flush(due)

    def close(self) -> None:
        """Write all that is left."""
        with self._thread:
            self._await_flush()
            self._start_flush([*self._unsaved])
            self._await_flush()

    def _await_flush(self) -> None:
        if self._flushing is None:
            return
        if not self._flushing.done() and wait([self._flushing], _NOTICE_SECONDS).not_done:
            log.warning("Waiting for store %s to take the results.", self._writer.location.name)
        self._flushing.result()
        self._flushing, self._saving = None, {}

    def _start_flush(self, datasets: Sequence[str]) -> None:
        self._saving = {dataset: self._unsaved.pop(dataset) for dataset in datasets}
        if not self._unsaved:
            self._flushed = time.monotonic()
        for dataset, results in self._saving.items():
            self._kept_bytes.pop(dataset, None)
            searches = self._searches.pop(dataset, {}).values()
            results.notes.searches = [_as_it_stands(search) for search in searches]
        self._flushing = self._thread.submit(self._write, self._saving, self._described())

    def _write(self, results: Mapping[str, Results], manifest: Manifest) -> None:
        started = time.monotonic()
        if manifest.methods != self._writer.manifest.methods:
            self._writer.describe(manifest)
        for dataset, each in results.items():
            self._writer.record(dataset, each)
        self._seconds_a_dataset = (time.monotonic() - started) / max(len(results), 1)

    def _described(self) -> Manifest:
        """Add to the store's manifest what only their fits can tell of the methods."""
        manifest = self._writer.manifest
        methods = dict(manifest.methods)
        for name, fields in self._learnt.items():
            methods[name] = methods[name].model_copy(update=fields)
        for name, used in self._files.items():
            all_used = joined(methods[name].files, used)
            methods[name] = methods[name].model_copy(update={"files": all_used})
        for name, record in methods.items():
            # A choice has true probabilities only if all of its members have.
            for member in fitted_members(methods, name):
                if (output := methods[member].output) != "predict_proba":
                    methods[name] = record.model_copy(update={"output": output})
        return manifest.model_copy(update={"methods": methods})


def _as_it_stands(search: Search) -> Search:
    """Copy a search. The values in its dicts are never changed, and a deep copy is slow."""
    dicts = {name: dict(value) for name, value in search if isinstance(value, dict)}
    return search.model_copy(update=dicts)
