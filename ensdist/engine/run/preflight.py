"""A first fit of each user's estimator, so that a typo stops the run in seconds.

It runs on a worker, since the driver's machine may lack the memory or the GPU.
"""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from ensdist.engine.executors.executor import Accept, Batch, open_executor
from ensdist.engine.executors.worker import Workload
from ensdist.engine.fit import Fault, Outcome, Trial
from ensdist.engine.plan import Work
from ensdist.engine.run.driver import deferred_interrupts, load_problem
from ensdist.errors import InputError
from ensdist.models.methods.method import Method
from ensdist.phrases import listing
from ensdist.study import ResolvedStudy

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger(__name__)

#: A first fit that lasts this long is taken to be sound, and is not waited for.
_SECONDS = 10.0
_MAX_SAMPLES = 12


def probe(
    client: "Client | None",
    study: ResolvedStudy,
    work: Work,
    cancelled: threading.Event | None = None,
) -> None:
    """Refuse a method that raises wherever it is tried. Other faults are left to the run."""
    if not work.unproven:
        return
    # A limit takes a child process, which a run in this process has only if it asks for limits.
    seconds = min(study.limits.seconds or _SECONDS, _SECONDS)
    limits = seconds if client or study.limits.seconds else None, study.limits.memory

    def workload_of(name: str) -> Workload:
        return Workload(load_problem(study, work, name), study.methods, *limits, echo=True)

    queue = _FirstFits(study, work)
    with (
        deferred_interrupts(cancelled) as stop_if_asked,
        open_executor(client, study, queue, workload_of) as executor,
    ):
        # The others need not wait for a method whose kind of worker has yet to join.
        while not all(executor.lacks(batch.resources) for batch in queue.untried.values()):
            stop_if_asked()
            executor.advance(_SECONDS)


class _FirstFits:
    """A queue with one trial of each method, and another for as long as they raise."""

    def __init__(self, study: ResolvedStudy, work: Work) -> None:
        self._methods = {name: m for name, m in study.methods.items() if name in work.unproven}
        self._samples = {name: _sample_trials(study, work, m) for name, m in self._methods.items()}
        self._faults: dict[str, list[tuple[str, Fault]]] = defaultdict(list)
        self._taken: set[str] = set()
        self.untried: dict[str, Batch] = {}
        log.info("Making a test fit of %s, to catch errors early.", listing(self._methods))
        for name in self._methods:
            self._queue_next(name)

    def take(self, seconds: float, accept: Accept = lambda *_: True) -> Batch | None:
        for name, batch in self.untried.items():
            if name not in self._taken and accept(batch.dataset, batch.resources):
                self._taken.add(name)
                return batch
        return None

    def settle(self, batch: Batch, outcomes: Sequence[Outcome]) -> None:
        name = batch.units[0].method
        self._taken.remove(name)
        for outcome in outcomes:
            del self.untried[name]
            if isinstance(outcome, Fault) and outcome.reason == "exception":
                self._faults[name].append((batch.dataset, outcome))
                self._queue_next(name)

    def lose(self, batch: Batch, cause: str, workers: int = 1) -> None:
        self.settle(batch, [Fault("crash", cause)])

    def is_open(self, dataset: str) -> bool:
        return any(batch.dataset == dataset for batch in self.untried.values())

    def _queue_next(self, name: str) -> None:
        method = self._methods[name]
        if sample := next(self._samples[name], None):
            self.untried[name] = Batch(sample[0], [sample[1]], _SECONDS, False, method.resources)
            return
        dataset, fault = self._faults[name][0]
        culprit = "the estimator or its `params`" if method.payload else "the study's `metrics`"
        raise InputError(
            f"Method {name!r} ({method.origin}) failed on {dataset!r}, and wherever else it was "
            f"tried. Nothing was run. Mend {culprit}. Its traceback:\n{fault.traceback.rstrip()}"
        )


def _sample_trials(study: ResolvedStudy, work: Work, method: Method) -> Iterator[tuple[str, Trial]]:
    """Give a trial of each dataset, the smallest first, and then other splits and candidates."""
    records = work.manifest.datasets
    names = [name for name in study.datasets if method.name in study.methods_on[name]]
    names.sort(key=lambda name: records[name].rows * records[name].features)
    places = {
        name: np.argwhere(np.array(study.split_records[name].identities) >= 0).tolist()
        for name in names
    }
    candidates: list[int | None] = [*method.points] or [None]
    samples = (
        (name, Trial(method.name, repeat, fold, candidates[-turn % len(candidates)]))
        for turn in range(study.protocol.folds)
        for name in names
        for repeat, fold in [places[name][turn % len(places[name])]]
    )
    return islice(samples, _MAX_SAMPLES)
