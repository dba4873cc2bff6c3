"""Fitting in a child process, which can crash or be killed without harm to anything else.

Dask cannot end a task that runs too long, and blames a crash on every task of the worker. The
child stays alive between units, and a user's code runs in forks of it.
"""

import math
import os
import signal
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import IO

from ensdist.engine.fit.attempts import attempt
from ensdist.engine.fit.problem import Problem
from ensdist.engine.fit.units import Fault, Outcome, Unit
from ensdist.models.methods.method import Method
from ensdist.models.user_code.fork_server import fork_from_here
from ensdist.models.user_code.process_tree import ProcessTree
from ensdist.models.user_code.processes import CrashError, Process, notify

#: Imports, compilation and preprocessing do not count against a time limit, but may not hang.
_SETUP_SECONDS = 600.0
_POLL_SECONDS = 0.02

_origin: Process | None = None


def fork_children_from(origin: Process) -> None:
    """Let children be forks of a process that has imported the libraries, which takes seconds."""
    global _origin
    _origin = origin


def _start_process(log: IO[bytes]) -> Process:
    if _origin and _origin.is_open:
        with suppress(CrashError):  # it has been killed
            return _origin.fork(log)
    return Process.start(log)


class Child:
    """A process that runs units one at a time. It is started on demand, and again after a fault."""

    def __init__(self) -> None:
        self._process: Process | None = None
        self._tree: ProcessTree | None = None
        self._closed = False
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        #: What the process has been sent already.
        self._problem: Problem | None = None
        self._methods: dict[str, Method] = {}

    def attempt(
        self,
        problem: Problem,
        method: Method,
        unit: Unit,
        seconds: float | None = None,
        memory: int | None = None,
    ) -> Outcome:
        """Run a unit, ending it if it takes more than `seconds` or `memory` bytes."""
        was_used = self._process is not None
        outcome = self._exchange(problem, method, unit, seconds, memory)
        # A kill usually comes from outside, and the memory may be what earlier fits left behind.
        # A fit that is itself at fault will do the same in a new process.
        was_killed = isinstance(outcome, CrashError) and outcome.was_killed
        if was_killed or (was_used and isinstance(outcome, Fault) and outcome.reason == "memory"):
            outcome = self._exchange(problem, method, unit, seconds, memory)
        if isinstance(outcome, CrashError):
            outcome = Fault("crash", str(outcome))
        if isinstance(outcome, Fault) and outcome.reason in ("crash", "timeout"):
            return replace(outcome, traceback=outcome.traceback or self.printed())
        return outcome

    def printed(self) -> str:
        """Return the end of what the latest unit wrote to standard error."""
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 50_000))
        text = self._log.read().decode(errors="replace")
        return text.partition("\nExtension modules:")[0][-4_000:]  # faulthandler's long list

    def close(self) -> None:
        """End the process for good. This may be called from another thread, during a fit."""
        self._closed = True
        self._end()

    def _exchange(
        self,
        problem: Problem,
        method: Method,
        unit: Unit,
        seconds: float | None,
        memory: int | None,
    ) -> Outcome | CrashError:
        if self._closed:
            raise InterruptedError("the run has ended")
        process, tree = self._process, self._tree
        if process is None or tree is None:
            process = self._process = _start_process(self._log)
            tree = self._tree = ProcessTree(process.pid)
            self._problem, self._methods = None, {}
        self._log.truncate(0)
        new_problem = None if problem is self._problem else problem
        new_method = None if method is self._methods.get(unit.method) else method
        watchdog = _Watchdog(tree, seconds, memory)
        outcome: Outcome | CrashError
        try:
            with watchdog.watching():
                if self._problem is None:
                    process.call(_set_up)
                outcome = process.call(
                    _attempt, new_problem, new_method, unit, on_notice=watchdog.start_clock
                )
        except CrashError as crash:
            outcome = crash
        except BaseException:
            self._end()
            raise
        self._problem, self._methods[unit.method] = problem, method
        if watchdog.fault or isinstance(outcome, CrashError):
            self._end()
        return watchdog.fault or outcome

    def _end(self) -> None:
        tree, self._tree, self._process = self._tree, None, None
        if tree:
            tree.kill()


class _Watchdog:
    """Kills a child and its descendants if they pass a limit, and keeps the reason in `fault`."""

    def __init__(self, tree: ProcessTree, seconds: float | None, memory: int | None) -> None:
        self._tree, self._seconds, self._memory = tree, seconds or math.inf, memory
        self._deadline = time.monotonic() + _SETUP_SECONDS + self._seconds
        self._fitting: int | None = None
        self._is_over = threading.Event()
        self.fault: Fault | None = None

    def start_clock(self, pid: int) -> None:
        """Note that a fit has begun in this process, which is the child or a fork of it."""
        self._fitting, self._deadline = pid, time.monotonic() + self._seconds

    @contextmanager
    def watching(self) -> Iterator[None]:
        if math.isinf(self._seconds) and not self._memory:
            yield
            return
        thread = threading.Thread(target=self._watch, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._is_over.set()
            thread.join()

    def _watch(self) -> None:
        is_over = False
        while not (is_over or self.fault):
            is_over = self._is_over.wait(_POLL_SECONDS)
            if self._memory and (used := self._tree.memory()) > self._memory:
                detail = (
                    f"The fit held {_mb(used)}, with Python, its libraries and any subprocesses."
                )
                self.fault = Fault("memory", f"passed the limit of {_mb(self._memory)}", detail)
            elif not is_over and time.monotonic() > self._deadline:
                self._print_stack()
                self.fault = Fault("timeout", f"passed the limit of {self._seconds:g} s")
        if self.fault:
            self._tree.kill()

    def _print_stack(self) -> None:
        """Have the process that fits write its stack to the log."""
        if self._fitting:
            with suppress(ProcessLookupError):
                os.kill(self._fitting, signal.SIGUSR1)
                time.sleep(0.1)


def _mb(n_bytes: int) -> str:
    return f"{n_bytes / 1e6:,.0f} MB"


# The rest runs in the child.

_problem: Problem
#: A user's code stays imported for as long as its method is kept here.
_methods: dict[str, Method] = {}


def _set_up() -> None:
    fork_from_here()  # before this process has a thread, or has fitted anything
    threading.Thread(target=_die_with, args=(os.getppid(),), daemon=True).start()


def _attempt(problem: Problem | None, method: Method | None, unit: Unit) -> Outcome:
    """Run a unit. A problem or a method of None is the same as the last time."""
    global _problem
    if problem is not None:
        _problem = problem
    if method is not None:
        _methods[unit.method] = method
    try:
        return attempt(_problem, _methods[unit.method], unit, notify)
    except BaseException as error:  # such as KeyboardInterrupt, which must not stop the worker
        return Fault("crash", f"the fit was ended by {error!r}")


def _die_with(parent: int) -> None:
    """End a fit that is still running when the worker has been killed."""
    while os.getppid() == parent:
        time.sleep(0.5)
    ProcessTree(os.getpid()).kill()
