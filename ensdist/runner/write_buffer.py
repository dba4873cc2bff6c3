"""Results on their way to the store: gathered in memory, and written by a thread of their own."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from ensdist.store.manifest import Failure
from ensdist.store.notes import Tuning
from ensdist.store.predictions import Rows
from ensdist.store.writer import Success, Writer
from ensdist.trial import Fault, Problem, Scored, Trial

#: A flush rewrites whole chunks. Within these seconds, flushes are spaced to cost little.
_MIN_INTERVAL, _MAX_INTERVAL = 1.0, 7.0
_SHARE_OF_TIME = 0.05
#: With results this old still unsaved, the run waits for the store. That bounds them in memory.
_OVERDUE_SECONDS = 9.0


@dataclass
class _Page:
    rows: Rows
    successes: list[Success] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    tuning: dict[str, Tuning] = field(default_factory=dict)


class WriteBuffer:
    def __init__(self, writer: Writer, problem_of: Callable[[str], Problem]) -> None:
        self._writer, self._problem_of = writer, problem_of
        self._pages: dict[str, _Page] = {}
        self._complete: set[str] = set()
        self._outputs: dict[str, str] = {}
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="ensdist-ledger")
        self._flushing: Future[None] | None = None
        self._flushed, self._interval = time.monotonic(), _MIN_INTERVAL

    def add_trial(self, dataset: str, trial: Trial, outcome: Scored | Fault) -> None:
        if isinstance(outcome, Scored):
            success = Success(
                method=trial.method,
                repeat=trial.repeat,
                fold=trial.fold,
                scores=outcome.scores,
                diagnostics=outcome.diagnostics,
                proba=outcome.proba,
                holdout_proba=outcome.holdout_proba,
            )
            self._page(dataset).successes.append(success)
            self._outputs[trial.method] = outcome.output
            return
        method = self._writer.manifest.methods[trial.method]
        failure = Failure(
            dataset=dataset,
            method=trial.method,
            algorithm=method.algorithm,
            base=method.base,
            repeat=trial.repeat,
            fold=trial.fold,
            **vars(outcome),
        )
        self._page(dataset).failures.append(failure)

    def add_tuning(self, dataset: str, method: str, tuning: Tuning) -> None:
        self._page(dataset).tuning[method] = tuning

    def complete(self, dataset: str) -> None:
        """The dataset will get no more results, so waiting would spare no write."""
        self._complete.add(dataset)

    def flush_if_due(self) -> None:
        """Start a flush, and raise what the last one raised."""
        age = time.monotonic() - self._flushed
        if self._flushing:
            if not self._flushing.done() and age < _OVERDUE_SECONDS:
                return
            self._flushing.result()
            self._flushing = None
        if due := [name for name in self._pages if age > self._interval or name in self._complete]:
            self._start_flush(due)

    def close(self) -> None:
        """Write all that is left."""
        with self._thread:
            if self._flushing:
                self._flushing.result()
            self._start_flush([*self._pages]).result()

    def _start_flush(self, datasets: Sequence[str]) -> Future[None]:
        pages = {dataset: self._pages.pop(dataset) for dataset in datasets}
        if not self._pages:
            self._flushed = time.monotonic()
        for page in pages.values():
            page.tuning = {name: state.model_copy(deep=True) for name, state in page.tuning.items()}
        self._flushing = self._thread.submit(self._write, pages, dict(self._outputs))
        return self._flushing

    def _write(self, pages: dict[str, _Page], outputs: dict[str, str]) -> None:
        started, manifest = time.monotonic(), self._writer.manifest
        methods = {
            name: method.model_copy(update={"output": outputs.get(name, method.output)})
            for name, method in manifest.methods.items()
        }
        if methods != manifest.methods:
            self._writer.describe(manifest.model_copy(update={"methods": methods}))
        for dataset, page in pages.items():
            self._writer.record(dataset, page.rows, page.successes, page.failures, page.tuning)
        interval = (time.monotonic() - started) / _SHARE_OF_TIME
        self._interval = min(max(interval, _MIN_INTERVAL), _MAX_INTERVAL)

    def _page(self, dataset: str) -> _Page:
        if dataset not in self._pages:
            problem = self._problem_of(dataset)
            rows = Rows(problem.dataset.classes, problem.dataset.y, problem.folds)
            self._pages[dataset] = _Page(rows)
        return self._pages[dataset]
