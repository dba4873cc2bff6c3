"""A cluster on this machine: a scheduler in this process, and workers, restarted if they die.

The workers are plain subprocesses. Those of Dask's `LocalCluster` import the user's script again,
which then needs a `__main__` guard, and they are sent the terminal's Ctrl-C.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ensdist.clusters.monitoring import quiet_dask
from ensdist.errors import InputError
from ensdist.trial.isolation import ONE_THREAD

if TYPE_CHECKING:
    from distributed import Client

MAX_WORKERS = 512


@dataclass(frozen=True)
class Local:
    #: One a core by default. With 0 there is no cluster, and the fits run in this process.
    workers: int | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and not 0 <= self.workers <= MAX_WORKERS:
            raise InputError(f"workers = {self.workers}: give a number from 0 to {MAX_WORKERS}.")

    @contextmanager
    def connect(self) -> Iterator["Client | None"]:
        if self.workers == 0:
            yield None
            return
        from dask.system import CPU_COUNT
        from distributed import Client

        from ensdist.clusters.scheduler import local_scheduler

        with quiet_dask(), ExitStack() as stack:
            # Workers start first, and import their libraries while the scheduler imports its own.
            workers = [_Worker() for _ in range(self.workers or CPU_COUNT)]
            for worker in workers:
                stack.callback(worker.stop)
            cluster = stack.enter_context(local_scheduler())
            client = stack.enter_context(Client(cluster, set_as_default=False))
            for worker in workers:
                worker.serve(cluster.scheduler_address)
                stack.callback(worker.stop)
            yield client


class _Worker:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stopped = False
        self._process = _spawn()

    def serve(self, scheduler: str) -> None:
        threading.Thread(target=self._supervise, args=(scheduler,), daemon=True).start()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            self._process.kill()
            self._process.wait()

    def _supervise(self, scheduler: str) -> None:
        while True:
            with self._process as process:
                assert process.stdin is not None
                if process.poll() is None:
                    process.stdin.write(f"{scheduler}\n".encode())
                process.wait()
            time.sleep(0.5)
            with self._lock:
                if self._stopped:
                    return
                self._process = _spawn()


def _spawn() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "ensdist.clusters.local_worker"],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        env={**os.environ, **ONE_THREAD},
        process_group=0,
    )
