"""A local worker's program. It reads its scheduler's address, and lives as long as its input."""

import asyncio
import logging
import os
import sys
import threading

import dask
from distributed import Worker

from ensdist.clusters.monitoring import LESS_MONITORING
from ensdist.clusters.versions import versions


async def work(scheduler: str) -> None:
    dask.config.set(LESS_MONITORING)
    async with Worker(
        scheduler,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        nthreads=1,
        memory_limit=0,
        death_timeout=60,
    ) as worker:
        await worker.finished()


def _exit_with_input() -> None:
    os.read(0, 1)  # returns when the driver has gone, however it went
    os._exit(0)


if __name__ == "__main__":
    logging.disable(logging.CRITICAL)
    versions()  # does the imports while the scheduler is starting
    if address := sys.stdin.buffer.readline().decode().strip():
        threading.Thread(target=_exit_with_input, daemon=True).start()
        asyncio.run(work(address))
    os._exit(0)
