"""The driver's loop: keep the workers busy and the store current until the queue is empty."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from ensdist.engine.executors.executor import Executor, open_executor
from ensdist.engine.executors.worker import Workload
from ensdist.engine.fit import Problem
from ensdist.engine.plan import Work
from ensdist.engine.run.fit_queue import FitQueue
from ensdist.engine.run.progress import Observer, Progress
from ensdist.engine.run.write_buffer import WriteBuffer
from ensdist.store.write.writer import Writer
from ensdist.study import ResolvedStudy
from ensdist.study.imported import read_imported

if TYPE_CHECKING:
    from distributed import Client

#: Batches begin short, while their estimates are guesses, and grow until Dask's few milliseconds
#: a task no longer count. Towards the end they shrink, so that the workers finish together.
_FIRST_BATCH_SECONDS, _BATCH_SECONDS, _LAST_BATCH_SECONDS = 1.0, 3.0, 0.1
#: On a large cluster they grow further, up to a limit, so that about this many end in a second.
_BATCHES_A_SECOND, _LONGEST_BATCH_SECONDS = 5, 8.0
_REPORT_SECONDS = 0.5
#: When no fit has ended for this long, a report says what the run waits for.
_STALL_SECONDS = 10.0
#: It says so sooner if kernels are being compiled, but not while they only load from the cache.
_COMPILING_SECONDS = 3.0


def load_problem(study: ResolvedStudy, work: Work, name: str) -> Problem:
    """Read a dataset for the workers. Its trials are scored under all the store's calibrations."""
    reference, splits = study.datasets[name], study.splits(name)
    to_run = (method for method in study.methods.values() if (name, method.name) in work.trials)
    return Problem(
        dataset=reference.load(),
        splits=splits,
        protocol=study.protocol,
        calibrations=work.manifest.calibrations,
        max_features=work.manifest.max_features(name),
        own_metrics=study.metrics,
        imported={m.name: read_imported(m, reference, splits) for m in to_run if m.is_imported},
    )


@contextmanager
def deferred_interrupts(cancelled: threading.Event | None) -> Iterator[Callable[[], None]]:
    """Put off Ctrl-C, SIGTERM and `ensdist cancel`, so that a run stops between two writes.

    The function that it gives raises KeyboardInterrupt once one of those has come. A second signal
    interrupts at once.
    """
    signalled = threading.Event()

    def handle(*_: object) -> None:
        if signalled.is_set():
            raise KeyboardInterrupt
        signalled.set()

    def stop_if_asked() -> None:
        if signalled.is_set() or (cancelled and cancelled.is_set()):
            raise KeyboardInterrupt("Finished trials are saved, and the same command resumes.")

    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    previous = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield stop_if_asked
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def drive(
    client: "Client | None", study: ResolvedStudy, work: Work, writer: Writer, observer: Observer
) -> None:
    """Run the work into the store. Whatever ends it, what has finished is saved first."""

    def workload_of(name: str) -> Workload:
        limits = study.limits
        return Workload(
            load_problem(study, work, name), study.methods, limits.seconds, limits.memory
        )

    with ExitStack() as stack:
        stop_if_asked = stack.enter_context(deferred_interrupts(writer.lease.cancelled))
        buffer = WriteBuffer(writer)
        queue = FitQueue(study, work, buffer)
        executor = stack.enter_context(open_executor(client, study, queue, workload_of))
        stack.callback(buffer.close)
        started = advanced = time.monotonic()
        reported, batch_seconds = -math.inf, _FIRST_BATCH_SECONDS
        while not queue.is_finished:
            stop_if_asked()
            ended = queue.ended
            if (now := time.monotonic()) - reported > _REPORT_SECONDS:
                reported, progress = now, _progress(study, queue, executor, now - advanced)
                batch_seconds = _batch_seconds(progress, now - started)
                queue.share_among(executor.threads)
                observer(progress)
            executor.advance(batch_seconds)
            buffer.flush_if_due()
            if queue.ended > ended:
                advanced = time.monotonic()
        observer(_progress(study, queue, executor, 0))


def _batch_seconds(progress: Progress, elapsed: float) -> float:
    share = progress.seconds / (4 * max(progress.threads, 1))
    usual = min(max(progress.threads / _BATCHES_A_SECOND, _BATCH_SECONDS), _LONGEST_BATCH_SECONDS)
    return min(max(share, _LAST_BATCH_SECONDS), usual, _FIRST_BATCH_SECONDS + 2 * elapsed)


def _is_compiling(study: ResolvedStudy) -> bool:
    """Tell whether the study's trees are being compiled by a worker that shares our cache."""
    if not any(method.base != "none" for method in study.methods.values()):
        return False
    from ensdist.models.trees.jit import is_compiling

    return is_compiling()


def _progress(
    study: ResolvedStudy, queue: FitQueue, executor: Executor, stalled: float
) -> Progress:
    waiting = ""
    if stalled > _COMPILING_SECONDS and _is_compiling(study):
        waiting = "the trees to compile (first run only)"
    elif stalled > _STALL_SECONDS:
        waiting = f"{executor.waiting_for()} ({timedelta(seconds=round(stalled))} so far)"
    counts = queue.ended, queue.total, queue.n_failed
    return Progress(*counts, executor.threads, queue.seconds_left(), waiting)
