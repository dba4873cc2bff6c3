"""The driver's loop: keep the workers busy and the store current until the queue is empty."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING

from ensdist.clusters.versions import versions
from ensdist.plan import Work
from ensdist.runner.executor import open_executor
from ensdist.runner.fit_queue import FitQueue
from ensdist.runner.problems import load_problem
from ensdist.runner.progress import Observer, Progress
from ensdist.runner.worker import Workload
from ensdist.runner.write_buffer import WriteBuffer
from ensdist.store.writer import Writer
from ensdist.study import ResolvedStudy

if TYPE_CHECKING:
    from distributed import Client

#: Long enough to hide Dask's few milliseconds a task. Towards the end, batches shrink to the
#: shorter one, so that the workers finish together.
_BATCH_SECONDS, _LAST_BATCH_SECONDS = 1.0, 0.1
_REPORT_SECONDS = 0.5


def drive(
    client: "Client | None", study: ResolvedStudy, work: Work, writer: Writer, observer: Observer
) -> None:
    """Run the work into the store. Whatever ends it, what has finished is saved first."""
    wanted = required_versions(study)

    @lru_cache(maxsize=1)
    def workload_of(name: str) -> Workload:
        problem, limits = load_problem(study, work, name).compact(), study.limits
        return Workload(problem, study.methods, limits.seconds, limits.memory, wanted)

    with ExitStack() as stack:
        interrupted = stack.enter_context(_deferred_signals())
        buffer = WriteBuffer(writer)
        queue = FitQueue(study, work, buffer)
        executor = stack.enter_context(open_executor(client, queue, workload_of, wanted))
        stack.callback(buffer.close)
        reported, batch_seconds = 0.0, _BATCH_SECONDS
        while queue.ended < queue.total:
            if interrupted.is_set() or writer.lease.cancelled.is_set():
                raise KeyboardInterrupt("Finished trials are saved, and the same command resumes.")
            if time.monotonic() - reported > _REPORT_SECONDS:
                reported, progress = time.monotonic(), _progress(queue, executor.threads)
                share = progress.seconds / (4 * max(progress.threads, 1))
                batch_seconds = min(max(share, _LAST_BATCH_SECONDS), _BATCH_SECONDS)
                observer(progress)
            executor.advance(batch_seconds)
            buffer.flush_if_due()
        observer(_progress(queue, executor.threads))


def required_versions(study: ResolvedStudy) -> dict[str, str]:
    foreign = [method.foreign for method in study.methods.values() if method.foreign]
    return versions([library for each in [*foreign, *study.metrics] for library in each.libraries])


def _progress(queue: FitQueue, threads: int) -> Progress:
    return Progress(queue.ended, queue.total, queue.failed, threads, queue.seconds_left())


@contextmanager
def _deferred_signals() -> Iterator[threading.Event]:
    """Turn Ctrl-C and SIGTERM into a flag, so that the run stops between writes. Twice is now."""
    flag = threading.Event()

    def handle(*_: object) -> None:
        if flag.is_set():
            raise KeyboardInterrupt
        flag.set()

    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    previous = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield flag
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
