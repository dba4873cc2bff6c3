"""The processes that a fit starts: they count toward its memory, and end with it."""

import ctypes
import os
import signal
import sys
import time
from contextlib import suppress

import psutil

#: Finding descendants reads the machine's whole table of processes.
_SEARCH_SECONDS = 0.25
_PR_SET_CHILD_SUBREAPER = 36


class Family:
    """The leader of a process group, and its descendants, in whatever group they are."""

    def __init__(self, pid: int) -> None:
        self._leader = psutil.Process(pid)
        self._descendants: set[psutil.Process] = set()
        self._their_memory = 0
        self._searched = -_SEARCH_SECONDS

    def memory(self) -> int:
        """In bytes. What a forked process shares with the leader counts once."""
        if time.monotonic() - self._searched >= _SEARCH_SECONDS:
            self._search()
            self._their_memory = sum(map(_unshared_memory, self._descendants))
        try:
            return self._leader.memory_info().rss + self._their_memory
        except psutil.Error:
            return 0

    def kill(self) -> None:
        self._search()
        for process in self._descendants:
            with suppress(psutil.Error):
                process.kill()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._leader.pid, signal.SIGKILL)

    def _search(self) -> None:
        """Those found earlier are remembered, as nothing leads to them once the leader is dead."""
        found = {process for process in self._descendants if process.is_running()}
        with suppress(psutil.Error):
            found.update(self._leader.children(recursive=True))
        self._descendants, self._searched = found, time.monotonic()


def adopt_orphans() -> None:
    """On Linux, keep as a descendant of this process one whose parent has exited: a daemon."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def has_offspring() -> bool:
    """Whether this process has running children, other than multiprocessing's bookkeeper."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        children = psutil.Process().children()
        return any("resource_tracker" not in " ".join(child.cmdline()) for child in children)
    except ChildProcessError:
        return False
    except psutil.Error:
        return True


def _unshared_memory(process: psutil.Process) -> int:
    try:
        return process.memory_full_info().uss
    except psutil.Error:
        return 0
