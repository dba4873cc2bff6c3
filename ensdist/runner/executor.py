"""What takes batches from the queue and brings back their outcomes: Dask, or this process."""

from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, Protocol

from ensdist.runner.fit_queue import FitQueue
from ensdist.runner.worker import Workload, attempt_units
from ensdist.trial import Child

if TYPE_CHECKING:
    from distributed import Client

WorkloadOf = Callable[[str], Workload]


class Executor(Protocol):
    #: How many fits can run at once, as of the last `advance`.
    threads: int

    def advance(self, batch_seconds: float) -> None:
        """Start batches of about this length, and settle those that have ended."""

    def close(self) -> None: ...


def open_executor(
    client: "Client | None", queue: FitQueue, workload_of: WorkloadOf, wanted: dict[str, str]
) -> closing[Executor]:
    if client is None:
        return closing(InProcessExecutor(queue, workload_of))
    from ensdist.runner.dask_executor import DaskExecutor

    return closing(DaskExecutor(client, queue, workload_of, wanted))


class InProcessExecutor:
    """Fits in the caller's thread, where a breakpoint works. Only a limit calls for a child."""

    threads = 1

    def __init__(self, queue: FitQueue, workload_of: WorkloadOf) -> None:
        self._queue, self._workload_of = queue, workload_of
        self._child = Child()

    def advance(self, batch_seconds: float) -> None:
        if batch := self._queue.take(batch_seconds):
            workload = self._workload_of(batch.dataset)
            outcomes = attempt_units(workload, batch.units, self._child, isolate=lambda _: False)
            self._queue.settle(batch, outcomes)

    def close(self) -> None:
        self._child.close()
