"""Batches in flight: which worker has which, and what comes back.

Each batch is pinned to a worker that has been admitted. Dask's own means would not keep a
task from a worker that joins later with other versions.
"""

import asyncio
import pickle
import uuid
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue

from distributed import Client, Future

from ensdist.runner.admission import Admission, in_background, lost_scheduler
from ensdist.runner.fit_queue import Batch, FitQueue
from ensdist.runner.worker import Workload, end_run, run_batch

#: A thread is handed its next batch in advance, unless it has this many batches' worth already.
_LOOKAHEAD_BATCHES = 3
_TICK_SECONDS = 0.1


@dataclass(frozen=True, eq=False)
class _Flight:
    worker: str
    batch: Batch
    future: Future


class DaskExecutor:
    def __init__(
        self,
        client: Client,
        queue: FitQueue,
        workload_of: Callable[[str], Workload],
        wanted: Mapping[str, str],
    ) -> None:
        self._client, self._queue, self._workload_of = client, queue, workload_of
        self._admission = Admission(client, wanted)
        self.threads = 0
        self._run = uuid.uuid4().hex
        self._workloads: dict[str, Future] = {}
        self._flights: dict[str, list[_Flight]] = defaultdict(list)
        self._landed: SimpleQueue[tuple[_Flight, bytes | BaseException]] = SimpleQueue()

    def advance(self, batch_seconds: float) -> None:
        threads = self._admission.threads()
        self.threads = sum(threads.values())
        try:
            self._refill(threads, batch_seconds)
        except Exception as error:
            if self._client.status == "running":
                raise
            raise lost_scheduler() from error
        self._collect()

    def _refill(self, threads: Mapping[str, int], batch_seconds: float) -> None:
        """Give every idle thread a batch, and then every busy one its next."""
        for worker in self._flights.keys() - threads.keys():
            for flight in self._flights.pop(worker):
                self._queue.lose(flight.batch, f"{worker} left")
                flight.future.cancel()
        for depth in (1, 2):
            for worker, n_threads in threads.items():
                while self._has_room(worker, n_threads, depth, batch_seconds):
                    if (batch := self._queue.take(batch_seconds)) is None:
                        return
                    self._submit(worker, batch)

    def _collect(self) -> None:
        """Settle the batches that have ended, waiting a moment if there is none."""
        for flight, result in self._arrivals():
            if flight not in self._flights.get(flight.worker, ()):
                continue  # given up with its worker
            self._flights[flight.worker].remove(flight)
            if isinstance(result, BaseException):
                self._queue.lose(flight.batch, f"{type(result).__name__}: {result}")
                self._workloads.pop(flight.batch.dataset, None)  # the error may be the workload's
                self._admission.recheck(flight.worker)
            else:
                self._queue.settle(flight.batch, pickle.loads(result))
            flight.future.release()
        self._workloads = {d: f for d, f in self._workloads.items() if self._queue.is_open(d)}

    def close(self) -> None:
        """Leave nothing behind on a cluster that may outlive the run, or may be gone."""
        self._admission.close()
        if self._client.status != "running":
            return
        futures = [flight.future for flights in self._flights.values() for flight in flights]

        async def withdraw() -> None:
            await self._client.cancel([*futures, *self._workloads.values()])
            await self._client.run(end_run, self._run, on_error="ignore")

        with suppress(Exception):
            self._client.sync(withdraw, callback_timeout=5)

    def _has_room(self, worker: str, n_threads: int, depth: int, batch_seconds: float) -> bool:
        flights = self._flights[worker]
        if len(flights) < n_threads:
            return True
        load = sum(flight.batch.seconds for flight in flights) / n_threads
        return len(flights) < depth * n_threads and load < _LOOKAHEAD_BATCHES * batch_seconds

    def _submit(self, worker: str, batch: Batch) -> None:
        workload = self._workload(batch.dataset)
        args = workload, self._run, batch.dataset, pickle.dumps(batch.units), batch.isolate
        key = f"trials-{uuid.uuid4().hex}"
        flight = _Flight(
            worker, batch, self._client.submit(run_batch, *args, key=key, workers=worker)
        )
        self._flights[worker].append(flight)
        in_background(self._client, self._await(flight))

    def _workload(self, dataset: str) -> Future:
        """The dataset as a task, which the scheduler can run again. Scattered data can be lost.

        It names no worker, even loosely: if all were lost, Dask would never offer it to a new one.
        """
        if dataset not in self._workloads:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", message="Sending large graph")
                self._workloads[dataset] = self._client.submit(
                    bytes,
                    self._workload_of(dataset).pack(),
                    key=f"dataset-{uuid.uuid4().hex}",
                    priority=1,
                )
        return self._workloads[dataset]

    async def _await(self, flight: _Flight) -> None:
        # Not in the driver's thread: fetching from a worker that has just died never returns.
        try:
            self._landed.put((flight, await flight.future))
        except (Exception, asyncio.CancelledError) as error:
            self._landed.put((flight, error))

    def _arrivals(self) -> Iterator[tuple[_Flight, bytes | BaseException]]:
        with suppress(Empty):
            yield self._landed.get(timeout=_TICK_SECONDS)
            while True:
                yield self._landed.get_nowait()
