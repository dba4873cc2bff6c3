"""The program behind the local workers: it imports the libraries once, and forks each worker.

Its input is the number of workers, the scheduler's address and the TLS keys. The workers exit when
that input is closed, so they end with the driver, however it ends.
"""

import asyncio
import gc
import logging
import os
import pickle
import select
import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any, NoReturn

from ensdist.engine.clusters.local import ANY_RESOURCE
from ensdist.engine.clusters.monitoring import LESS_MONITORING
from ensdist.engine.clusters.versions import versions
from ensdist.models.user_code.processes import CrashError, Process

if TYPE_CHECKING:
    from distributed import Security

_RESTART_SECONDS = 0.5


def main() -> None:
    origin = _fork_origin()
    logging.disable(logging.CRITICAL)
    gc.disable()
    for module in ("distributed", "ensdist.estimators", "ensdist.engine.executors.worker"):
        import_module(module)
    versions()
    gc.freeze()  # so that collections do not copy the memory that the workers share
    gc.enable()
    try:
        count, scheduler, security = pickle.load(sys.stdin.buffer)
    except EOFError:  # the run needed no workers
        return
    numbers = range(count or import_module("dask.system").CPU_COUNT)
    workers = {_fork(scheduler, security, number, origin): number for number in numbers}
    while True:
        number = workers.pop(os.wait()[0], None)
        if select.select([0], [], [], _RESTART_SECONDS)[0]:
            return
        if number is not None:
            workers[_fork(scheduler, security, number, origin)] = number


async def work(scheduler: str, **options: Any) -> None:
    import dask
    from distributed import Worker

    dask.config.set(LESS_MONITORING | {"distributed.worker.http.routes": []})
    local: dict[str, Any] = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "nthreads": 1}
    async with Worker(scheduler, memory_limit=0, death_timeout=60, **local | options) as worker:
        await worker.finished()


def _fork_origin() -> Process:
    """Import what fits need, and fork the process from which the workers' children descend.

    It comes before Dask and Numba are imported, since each fork for a user's fit would copy them.
    """
    gc.disable()
    from ensdist.models.user_code.fork_server import preload

    preload("ensdist.engine.fit.fitting")
    gc.enable()
    return Process.fork_this()


def _fork(scheduler: str, security: "Security", number: int, origin: Process) -> int:
    from ensdist.engine.fit.isolation import fork_children_from

    # Each worker gets its own copy, which kills the worker's children when the worker dies.
    copy = None
    with suppress(CrashError):  # if the origin has been killed, children import for themselves
        copy = origin.fork() if origin.is_open else None
    if pid := os.fork():
        return pid
    try:
        origin.close()
        if copy:
            fork_children_from(copy)
        threading.Thread(target=_exit_with_input, daemon=True).start()
        resources = {ANY_RESOURCE: 1} if number == 0 else {}
        asyncio.run(work(scheduler, security=security, resources=resources))
    finally:
        os._exit(0)


def _exit_with_input() -> NoReturn:
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    main()
    os._exit(0)
