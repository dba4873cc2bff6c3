"""The processes that a fit starts. They count toward its time and memory, and end with it."""

import ctypes
import os
import resource
import signal
import sys
import time
from contextlib import suppress
from functools import cache

import psutil

#: Finding descendants reads the machine's whole table of processes.
_SEARCH_SECONDS = 0.25
_PR_SET_CHILD_SUBREAPER = 36


class ProcessTree:
    """The leader of a process group and all its descendants, even those in other groups."""

    def __init__(self, pid: int) -> None:
        self._leader = psutil.Process(pid)
        self._descendants: set[psutil.Process] = set()
        self._unshared: dict[psutil.Process, int] = {}
        self._searched = -_SEARCH_SECONDS

    def memory(self) -> int:
        """Add up the largest process's resident memory and the others' unshared memory, in bytes.

        In this way the pages that forked processes share are counted once.
        """
        if time.monotonic() - self._searched >= _SEARCH_SECONDS:
            self._search()
            members = self._leader, *self._descendants
            self._unshared = {process: _unshared_memory(process) for process in members}
        resident = {process: _resident_memory(process) for process in self._unshared}
        largest = max(resident, key=resident.__getitem__)
        return resident[largest] + sum(self._unshared.values()) - self._unshared[largest]

    def kill(self) -> None:
        self.kill_descendants()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._leader.pid, signal.SIGKILL)

    def kill_descendants(self) -> None:
        self._search()
        for process in self._descendants:
            with suppress(psutil.Error):
                process.kill()

    def _search(self) -> None:
        """Update the descendants. Known ones are kept, since a dead leader has no children."""
        found = {process for process in self._descendants if process.is_running()}
        with suppress(psutil.Error):
            found.update(self._leader.children(recursive=True))
        self._descendants, self._searched = found, time.monotonic()


def adopt_orphans() -> None:
    """On Linux, become the parent of any descendant whose own parent exits, such as a daemon."""
    if sys.platform == "linux":
        _c_library().prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


@cache
def _c_library() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def has_children() -> bool:
    """Whether this process has running children. Those that have ended are reaped."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def cpu_seconds() -> float:
    """The CPU time of this process, with all its threads and all the processes that it started."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = time.process_time() + ended.ru_utime + ended.ru_stime
    with suppress(ChildProcessError):
        # This call reaps nothing. It raises if there is no child, so most fits skip the search.
        if hasattr(os, "waitid"):  # macOS lacks it before Python 3.13
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                used = process.cpu_times()
                seconds += used.user + used.system + used.children_user + used.children_system
    return seconds


def _resident_memory(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0


def _unshared_memory(process: psutil.Process) -> int:
    try:
        return process.memory_full_info().uss
    except psutil.Error:
        return 0
