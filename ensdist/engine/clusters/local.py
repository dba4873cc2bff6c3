"""A cluster on this machine: a scheduler in this process, and workers, restarted if they die.

The workers come from a plain subprocess. Those of Dask's `LocalCluster` import the user's script
again, which then needs a `__main__` guard, and they are sent the terminal's Ctrl-C.
"""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ensdist.engine.clusters.cluster import Cluster
from ensdist.engine.clusters.monitoring import quiet_dask
from ensdist.errors import InputError
from ensdist.models.user_code.processes import ENVIRONMENT

if TYPE_CHECKING:
    from distributed import Client, Security

MAX_WORKERS = 512
#: This machine's resources, such as GPUs, are unknown. Its first worker holds this resource, which
#: stands for any that a method asks for, so that such fits take turns.
ANY_RESOURCE = "ensdist-any"


@dataclass(frozen=True)
class Local(Cluster):
    #: By default there is one for each core. With 0, the fits run in this process.
    workers: int | None = None
    _prepared: list["_Workers"] = field(default_factory=list, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.workers is not None and not 0 <= self.workers <= MAX_WORKERS:
            raise InputError(f"workers = {self.workers}: give a number from 0 to {MAX_WORKERS}.")

    @contextmanager
    def prepare(self) -> Iterator[None]:
        """Let the workers import their libraries while this process imports its own."""
        if self.workers != 0:
            self._prepared.append(_Workers(self.workers))
        try:
            yield
        finally:
            while self._prepared:
                self._prepared.pop().close()

    @contextmanager
    def connect(self) -> Iterator["Client | None"]:
        if self.workers == 0:
            yield None
            return
        workers = self._prepared.pop() if self._prepared else _Workers(self.workers)
        with closing(workers), ExitStack() as stack:
            from distributed import Client

            from ensdist.engine.clusters.scheduler import local_scheduler

            stack.enter_context(quiet_dask())
            cluster = stack.enter_context(local_scheduler())
            workers.serve(cluster.scheduler_address, cluster.security)
            client = stack.enter_context(Client(cluster, set_as_default=False))
            stack.callback(workers.close)  # first, or the scheduler would wait for their fits
            client.set_metadata(ANY_RESOURCE, True)
            yield client


class _Workers:
    """The workers, and the process that starts them."""

    def __init__(self, count: int | None) -> None:
        self._count = count
        # Dask imports modules from its scratch folder, so no other user may be able to replace it.
        self._scratch = tempfile.TemporaryDirectory(prefix="ensdist-", ignore_cleanup_errors=True)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "ensdist.engine.clusters.local_worker"],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env=os.environ | ENVIRONMENT | {"DASK_TEMPORARY_DIRECTORY": self._scratch.name},
            start_new_session=True,
        )

    def serve(self, scheduler: str, security: "Security") -> None:
        """Send the address and the keys through a pipe, where other users cannot see them."""
        assert self._process.stdin is not None
        try:
            self._process.stdin.write(pickle.dumps((self._count, scheduler, security)))
        except BrokenPipeError:
            raise InputError(
                "The local workers could not start; any reason is printed above. With --workers 0 "
                "the study runs without them."
            ) from None

    def close(self) -> None:
        if self._process.returncode is None:
            with self._process, suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._scratch.cleanup()
