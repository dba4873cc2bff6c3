"""The workers that may be given trials: those that are alive and have the driver's versions."""

import asyncio
import logging
import time
from collections.abc import Coroutine, Mapping
from concurrent.futures import Future
from typing import Any

from distributed import Client

from ensdist.clusters.versions import differences, versions
from ensdist.errors import InputError

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_SILENCE_SECONDS = 60.0
#: How long to go on with no worker before saying so, and with only unfit ones before giving up.
_PATIENCE_SECONDS = 15.0


class Admission:
    """Follows the cluster from the client's event loop, so that a slow worker holds nobody up."""

    def __init__(self, client: Client, wanted: Mapping[str, str]) -> None:
        self._client, self._wanted = client, wanted
        self._present: dict[str, int] = {}
        self._checks: dict[str, asyncio.Task[None]] = {}
        self._admitted: set[str] = set()
        self._refused: set[str] = set()
        self._ever_staffed = self._said_waiting = False
        self._heard = self._staffed = time.monotonic()
        self._watch = in_background(client, self._follow())

    def threads(self) -> dict[str, int]:
        """Address to number of threads. Raises if there is no hope of any."""
        now, present = time.monotonic(), self._present
        if self._client.status != "running" or now - self._heard > _SILENCE_SECONDS:
            raise lost_scheduler()
        threads = {address: n for address, n in present.items() if address in self._admitted}
        if threads:
            self._staffed, self._ever_staffed, self._said_waiting = now, True, False
        elif now - self._staffed > _PATIENCE_SECONDS:
            if present and present.keys() <= self._refused and not self._ever_staffed:
                raise InputError(
                    "No worker has the versions of this process (see the warnings above). Install "
                    "the same ones on the workers, restart them, and give the same command again."
                )
            if not self._said_waiting:
                log.warning("Waiting for workers: the cluster has none that can take trials.")
                self._said_waiting = True
        return threads

    def recheck(self, address: str) -> None:
        self._admitted.discard(address)
        self._checks.pop(address, None)

    def close(self) -> None:
        self._watch.cancel()

    async def _follow(self) -> None:
        while self._client.status == "running":
            self._present = await self._client.nthreads()
            self._heard = time.monotonic()
            for address in self._checks.keys() - self._present.keys():
                self.recheck(address)
                self._refused.discard(address)
            for address in self._present.keys() - self._checks.keys():
                self._checks[address] = asyncio.create_task(self._check(address))
            await asyncio.sleep(_POLL_SECONDS)

    async def _check(self, address: str) -> None:
        try:
            replies = await self._client.run(versions, list(self._wanted), workers=[address])
            problem = differences(replies[address], self._wanted)
        except (OSError, KeyError):  # it is leaving
            self._checks.pop(address, None)
            return
        except Exception as error:
            problem = f"it cannot load this ensdist ({error})"
        if problem:
            self._refused.add(address)
            log.warning("Worker %s is given no trials: %s.", address, problem)
        else:
            self._admitted.add(address)


def in_background(client: Client, coroutine: Coroutine[Any, Any, None]) -> Future[None]:
    """Run on the client's event loop, where its methods can be awaited."""
    loop: Any = client.loop
    return asyncio.run_coroutine_threadsafe(coroutine, loop.asyncio_loop)


def lost_scheduler() -> InputError:
    return InputError(
        "The connection to the scheduler was lost. Finished trials are saved: once a scheduler is "
        "up, the same command resumes."
    )
