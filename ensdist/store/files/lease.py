"""The lease that makes one process a store's only writer.

Leases are numbered files, and the highest number holds. A number can be created only once, on
disk and on S3, so two contenders cannot both win. Nobody ever has to unlock a store: a lease is
taken over when its holder has ended, is seen to be dead, or has stopped renewing it.
"""

import getpass
import logging
import os
import socket
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil
from pydantic import BaseModel, ValidationError

from ensdist.errors import InputError, StoreBusyError
from ensdist.outputs import machine
from ensdist.store.files.location import RECORDS, Location, Writable, writable

log = logging.getLogger(__name__)

RENEW_SECONDS = 2.0
EXPIRE_SECONDS = 20.0
LEASES = f"{RECORDS}/lease"
_CANCEL = f"{RECORDS}/cancel"
#: The outcome of a merge that ran to its end. The stores that it joined may have been unfinished.
MERGED = "merged"

#: The tokens of this process's leases that have ended, whether or not the store could be told.
_ended: set[str] = set()


class Holder(BaseModel):
    """The content of a lease. The defaults stand for one that was cut short while being created."""

    token: str = ""
    user: str = "someone"
    host: str = "an unknown host"
    #: Equal for two processes only if each can see the other's pid.
    machine: str = ""
    pid: int = 0
    process_started: float = 0.0
    #: The start in ticks since boot, if the system gives them. Setting the clock does not move it.
    started_ticks: int | None = None
    renewed: float = 0.0
    #: How the run ended; None while it lasts, and if it was killed.
    outcome: str | None = None
    #: The latest warnings of a run that has no terminal.
    notices: list[str] = []
    #: Whether the holder is a merge, which may be given again if it was stopped.
    is_merge: bool = False

    def __str__(self) -> str:
        return f"{self.user} on {self.host} (process {self.pid})"

    @property
    def age(self) -> float:
        return max(0.0, time.time() - self.renewed)

    @property
    def is_local(self) -> bool:
        return self.machine == machine()

    @property
    def is_live(self) -> bool:
        if self.outcome is not None or self.token in _ended:
            return False
        if not self.is_local:
            return self.age < EXPIRE_SECONDS
        try:
            process = psutil.Process(self.pid)
            if self.started_ticks is None:  # pids are reused
                same = abs(process.create_time() - self.process_started) < 2
            else:
                same = _started_ticks(self.pid) in (self.started_ticks, None)
            return same and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False


def read_holder(location: Location) -> Holder | None:
    """Who holds the store, or held it last.

    A full disk or a kill can cut a new lease short. Its process has then written nothing else, and
    has not removed the lease before it, so that one still names the last writer.
    """
    holders = [_holder(location, number) for number in reversed(_numbers(location))]
    found = [holder for holder in holders if holder is not None]
    if holders and not found:  # a new holder has just removed the lease that was listed
        return _holder(location, _latest(location))
    return next((holder for holder in found if holder != Holder()), Holder() if found else None)


def lease_problem(location: Location) -> tuple[str, str] | None:
    """The file and what is wrong with it, if the record of the last writer is lost."""
    if (holder := read_holder(location)) is None:
        return LEASES, "is missing"
    return (_key(_latest(location)), "cannot be read") if holder == Holder() else None


def request_cancel(location: Location, holder: Holder) -> None:
    writable(location).write(_CANCEL, holder.token.encode())


def refuse_if_held(location: Location) -> None:
    """Refuse early a store that is plainly in use. Only taking the lease proves it free."""
    if (holder := read_holder(location)) and holder.is_live:
        _await_free(location, _latest(location))


class Lease:
    """A lease, which is held from its construction until `release`. A thread renews it."""

    def __init__(self, location: Writable, *, is_merge: bool = False) -> None:
        self._location = location
        self._released = threading.Event()
        self.cancelled = threading.Event()
        self.holder = Holder(
            token=uuid.uuid4().hex,
            user=_user(),
            host=socket.gethostname(),
            machine=machine(),
            pid=os.getpid(),
            process_started=psutil.Process().create_time(),
            started_ticks=_started_ticks(os.getpid()),
            is_merge=is_merge,
        )
        while True:
            latest = _latest(location)
            _await_free(location, latest)
            #: Who held the store last, if anyone has.
            self.predecessor = read_holder(location)
            self._number = latest + 1
            if location.create(_key(self._number), self._stamped()):
                break
        try:
            self.check()
            for name in location.names(f"{RECORDS}/drafts"):
                location.remove(f"{RECORDS}/drafts/{name}")
        except BaseException:
            _ended.add(self.holder.token)
            raise
        with suppress(InputError):  # where deleting is forbidden, an old lease does no harm
            for number in _numbers(location):
                if number < self._number:
                    location.remove(_key(number))
        self._renewer = threading.Thread(target=self._renew, daemon=True)
        self._renewer.start()

    def check(self) -> None:
        """Raise unless this is still the latest lease: a suspended process may have lost it."""
        if _latest(self._location) != self._number:
            successor = read_holder(self._location)
            cause = f"was taken over by {successor}" if successor else "was moved or deleted"
            raise InputError(
                f"Store {self._location.name} {cause}, so this run stops without writing more. "
                "See where it stands with: ensdist status"
            )

    def release(self, outcome: str) -> None:
        self._released.set()
        self._renewer.join()
        self.holder.outcome = outcome
        _ended.add(self.holder.token)
        if not self._try_to_end():
            self.ending = threading.Thread(target=self._keep_trying_to_end, daemon=True)
            self.ending.start()

    def _try_to_end(self) -> bool:
        with suppress(InputError):
            if _latest(self._location) == self._number:
                self._location.write(_key(self._number), self._stamped(), self.check)
            return True
        return False

    def _keep_trying_to_end(self) -> None:
        """Retry, or a disk that was full would lock others out while this process lives."""
        while not self._try_to_end():
            time.sleep(RENEW_SECONDS)

    def _renew(self) -> None:
        while not self._released.wait(RENEW_SECONDS):
            with suppress(InputError):  # the next write of results meets it too, and says so
                if self._location.read(_CANCEL) == self.holder.token.encode():
                    self.cancelled.set()
                self.check()
                self._location.write(_key(self._number), self._stamped(), self.check)

    def _stamped(self) -> bytes:
        self.holder.renewed = time.time()
        return self.holder.model_dump_json().encode()


def _await_free(location: Location, number: int) -> None:
    holder = _holder(location, number)
    if holder is None or holder.outcome is not None or (holder.is_local and not holder.is_live):
        return
    # A local holder that has fallen silent may be about to say that it has ended.
    if not holder.is_local or holder.age > 2 * RENEW_SECONDS:
        # Clocks differ between hosts, so an old stamp proves nothing: watch for a new one.
        patience = max(0 if holder.is_local else EXPIRE_SECONDS - holder.age, 2.5 * RENEW_SECONDS)
        log.info("Checking whether %s is still running (up to %.0f s).", holder, patience)
        deadline = time.monotonic() + patience
        while (current := _holder(location, number)) == holder:
            if time.monotonic() > deadline:
                if not holder.is_local:
                    return
                break
            time.sleep(0.25)
        if current is None or current.outcome is not None:
            return
        holder = current
    raise StoreBusyError(
        f"Store {location.name} is being written by {holder}, last heard from {holder.age:.0f} s "
        "ago. A store has one writer at a time: follow that run with 'ensdist status --watch', or "
        "stop it with 'ensdist cancel'."
    )


def _key(number: int) -> str:
    return f"{LEASES}/{number}"


def _numbers(location: Location) -> list[int]:
    return sorted(int(name) for name in location.names(LEASES) if name.isdecimal())


def _latest(location: Location) -> int:
    return max(_numbers(location), default=0)


def _holder(location: Location, number: int) -> Holder | None:
    raw = location.read(_key(number)) if number else None
    try:
        return None if raw is None else Holder.model_validate_json(raw)
    except ValidationError:
        return Holder()


def _started_ticks(pid: int) -> int | None:
    """Read a process's start from Linux. psutil's value moves when the clock is set."""
    try:
        return int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[19])
    except OSError:
        return None


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's uid may have no name
        return "someone"
