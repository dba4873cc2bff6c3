"""Processes that run functions on request, and that can be asked to fork.

The first is a new interpreter and not a fork of the caller, because a notebook or a Dask worker has
threads, OpenMP pools and perhaps a GPU, none of which survive a fork. It is a plain subprocess,
because Dask's workers are daemons, which may not use `multiprocessing`.
"""

import faulthandler
import io
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import warnings
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO, Any, NoReturn, TypeVar

from ensdist.models.user_code.process_tree import ProcessTree, adopt_orphans, has_children
from ensdist.threads import ONE_THREAD

T = TypeVar("T")

#: The environment of every process that fits. A fixed hash seed gives sets the same order.
ENVIRONMENT = ONE_THREAD | {"PYTHONHASHSEED": "0"}
#: -P keeps files in the working directory from hiding libraries.
_PYTHON = (sys.executable, "-P", "-X", "faulthandler")


class CrashError(Exception):
    """A process died during a call. A negative `status` is the signal that ended it."""

    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status

    def __str__(self) -> str:
        if self.status >= 0:
            return f"the fit exited its process with status {self.status}"
        number = -self.status
        death = f"the fit's process died of signal {number} ({signal.strsignal(number)})"
        return f"{death}, as happens when memory runs out" if number == signal.SIGKILL else death

    @property
    def was_killed(self) -> bool:
        """Whether the signal is one that usually comes from outside the process."""
        return -self.status in (signal.SIGKILL, signal.SIGTERM)


class _Connection:
    """One end of a socket that carries pickles."""

    def __init__(self, end: socket.socket) -> None:
        end.setblocking(True)  # whatever `socket.setdefaulttimeout` says
        self.socket, self._reader = end, end.makefile("rb")
        self._sending = threading.RLock()

    def send(self, *message: Any) -> None:
        with self._sending, self.socket.makefile("wb") as writer:
            pickle.dump(message, writer, pickle.HIGHEST_PROTOCOL)

    def receive(self) -> Any:
        return pickle.load(self._reader)

    def close(self) -> None:
        self._reader.close()
        self.socket.close()


class Process:
    """The caller's handle on a process. The process exits once this is closed or dropped."""

    def __init__(self, pid: int, end: socket.socket, wait: Callable[[], int]) -> None:
        """`wait` waits for the process to exit, and returns its status."""
        self.pid, self._wait = pid, wait
        self._connection, self._busy = _Connection(end), threading.RLock()
        #: The warnings that have been shown. A fork cannot know what earlier forks warned of.
        self._warnings: set[str] = set()
        self.close = weakref.finalize(self, self._connection.close)

    @classmethod
    def start(cls, log: IO[bytes] | None = None) -> "Process":
        """Start a new interpreter.

        It and its forks print and read through the caller's streams. With a `log`, their standard
        error goes to that file instead, and they have no other input or output.
        """
        ours, theirs = socket.socketpair()
        main = f"_main({theirs.fileno()}, shares_streams={log is None})"
        path = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        with theirs:
            started = subprocess.Popen(
                [*_PYTHON, "-c", f"from {__name__} import _main; {main}"],
                stdin=subprocess.DEVNULL,
                stdout=None if log is None else subprocess.DEVNULL,
                stderr=log,
                pass_fds=[theirs.fileno()],
                env=os.environ | ENVIRONMENT | path,
                start_new_session=True,  # so that Ctrl-C reaches only the caller
            )
        threading.Thread(target=started.wait, daemon=True).start()
        return cls(started.pid, ours, started.wait)

    @classmethod
    def fork_this(cls) -> "Process":
        """Fork the caller, which must be a new interpreter that has started no threads."""
        ours, theirs = socket.socketpair()
        if (pid := os.fork()) == 0:
            ours.close()
            _serve(theirs)
        theirs.close()
        return cls(pid, ours, lambda: -signal.SIGKILL)  # it runs no user's code, so it was killed

    @property
    def is_open(self) -> bool:
        return self.close.alive

    def call(
        self, function: Callable[..., T], *args: Any, on_notice: Callable[..., None] | None = None
    ) -> T:
        """Run `function(*args)` in the process. `on_notice` is given whatever it `notify`s."""
        with self._busy:
            try:
                self._connection.send(function, args)
                kind, value = self._await_reply(on_notice)
            except (EOFError, ConnectionError, pickle.UnpicklingError):
                self.kill()
                raise CrashError(self._wait()) from None
            except BaseException:  # after Ctrl-C, say, the next call would get this one's reply
                self.kill()
                raise
        if kind == "raised":
            raise value
        return value

    def fork(self, log: IO[bytes] | None = None) -> "Process":
        """Have the process fork. A `log` has the same effect as in `start`."""
        ours, theirs = socket.socketpair()
        descriptors = [theirs.fileno()] if log is None else [theirs.fileno(), log.fileno()]

        def hand_over() -> None:
            socket.send_fds(self._connection.socket, [b"."], descriptors)

        with theirs:
            pid = self.call(_fork, on_notice=hand_over)
        fork = Process(pid, ours, partial(self._wait_for_fork, pid))
        fork._warnings = self._warnings
        return fork

    def kill(self) -> None:
        self.close()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)

    def _await_reply(self, on_notice: Callable[..., None] | None) -> tuple[str, Any]:
        while True:
            kind, value = self._connection.receive()
            if kind in ("returned", "raised"):
                return kind, value
            if kind == "notice" and on_notice:
                on_notice(*value)
            elif kind == "stdin":
                self._connection.send(_read_line())
            elif kind in ("stdout", "stderr"):
                print(value, end="", file=getattr(sys, kind), flush=True)
            elif kind == "warning" and value not in self._warnings:
                self._warnings.add(value)
                sys.stderr.write(value)

    def _wait_for_fork(self, pid: int) -> int:
        """Ask this process how its fork exited. If it is gone too, they were killed together."""
        if self.is_open:
            with suppress(CrashError, ChildProcessError):
                return os.waitstatus_to_exitcode(self.call(os.waitpid, pid, 0)[1])
        return -signal.SIGKILL


def _read_line() -> str:
    try:
        return input() + "\n"
    except (EOFError, OSError, NotImplementedError):  # nobody is there to type
        return ""


# The rest runs in the process that is called.

_caller: _Connection
_serving_pid = 0


def notify(*values: Any) -> None:
    """Pass values to the `on_notice` of the call that is running."""
    _caller.send("notice", values)


def _main(descriptor: int, shares_streams: bool) -> None:
    if shares_streams:
        sys.stdin = _Keyboard()
        sys.stdout, sys.stderr = (
            io.TextIOWrapper(_Output(name), "utf-8", "backslashreplace", write_through=True)
            for name in ("stdout", "stderr")
        )
        warnings.showwarning = _send_warning
    _serve(socket.socket(fileno=descriptor))


def _send_warning(
    message: Warning | str,
    category: type[Warning],
    filename: str,
    lineno: int,
    file: IO[str] | None = None,
    line: str | None = None,
) -> None:
    """Take the place of `warnings.showwarning`, so that the caller can leave out repeats."""
    text = warnings.formatwarning(message, category, filename, lineno, line)
    if file is None and os.getpid() == _serving_pid:
        _caller.send("warning", text)
    else:
        (file or sys.stderr).write(text)


def _fork() -> int:
    has_children()  # which reaps the earlier forks
    notify()
    _, (end, *log), _, _ = socket.recv_fds(_caller.socket, 1, 2)
    if (pid := os.fork()) == 0:
        if log:
            _write_to_log(*log)
        _serve(socket.socket(fileno=end))
    for descriptor in (end, *log):
        os.close(descriptor)
    return pid


def _write_to_log(log: int) -> None:
    """Send standard error to the log, with the stack of a crash, and have no other streams."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream, target in enumerate((nowhere, nowhere, log)):
        os.dup2(target, stream)
    os.close(nowhere)
    os.close(log)
    faulthandler.enable(2)


def _serve(end: socket.socket) -> NoReturn:
    """Answer calls until the caller has gone. Then exit, and kill every process started here."""
    global _caller, _serving_pid
    try:
        end.set_inheritable(False)
        _caller, _serving_pid = _Connection(end), os.getpid()
        os.register_at_fork(after_in_child=_caller.close)
        with suppress(PermissionError):  # the leader of a session has its own group already
            os.setpgid(0, 0)
        adopt_orphans()
        faulthandler.register(signal.SIGUSR1, file=2, all_threads=False)
        while True:
            _answer(*_caller.receive())
    except (EOFError, ConnectionError):
        pass
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        if has_children():
            ProcessTree(os.getpid()).kill()
        os._exit(1)


def _answer(function: Callable[..., Any], args: tuple[Any, ...]) -> None:
    reply: tuple[str, Any]
    try:
        reply = "returned", function(*args)
    except BaseException as error:
        reply = "raised", error
    if os.getpid() != _serving_pid:  # the function has forked, and both copies have returned
        os._exit(0)
    _caller.send(*reply)


class _Output(io.RawIOBase):
    """Writes to a stream of the caller's, which in a notebook is not the one that is inherited."""

    def __init__(self, name: str) -> None:
        self.name = name

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1 if self.name == "stdout" else 2

    def write(self, content: Any) -> int:
        if os.getpid() != _serving_pid:
            return os.write(self.fileno(), content)
        _caller.send(self.name, bytes(content).decode(errors="replace"))
        return len(content)


class _Keyboard(io.TextIOBase):
    """Reads lines from the caller's standard input, so that a breakpoint works."""

    def readline(self, size: int = -1) -> str:  # type: ignore[override]
        _caller.send("stdin", None)
        return _caller.receive()[0]
