"""A fork server, which runs a user's code from the same state every time.

A template process imports the code once and never runs it. Each fit, and each call of a metric,
runs in a fork of that template which exits once it has answered, so none of its changes last.
Code that uses only well-known stateless libraries runs in the template itself, which is quicker.
"""

import gc
import importlib
import io
import os
import pkgutil
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import psutil

from ensdist.models.user_code.in_process import seed_generators
from ensdist.models.user_code.objects import unpickle
from ensdist.models.user_code.payload import Payload
from ensdist.models.user_code.process_tree import ProcessTree, has_children
from ensdist.models.user_code.processes import ENVIRONMENT, CrashError, Process
from ensdist.models.user_code.sources import importable, imports_of, is_installed
from ensdist.models.user_code.watching import Files, Watch, as_they_are

T = TypeVar("T")

#: Numba's signatures, by the position of their function in `_jitted`.
_Signatures = Mapping[int, Sequence[Any]]


@dataclass
class _Template:
    process: Process
    #: False if the code must be imported in each fork, as when its import starts a thread.
    has_imported: bool = False
    #: The files whose digests it has cached, so that its forks need not compute them.
    digested: set[str] = field(default_factory=set)


#: The process that templates are forked from. It is kept by the caller's pid, because a fork of the
#: caller must not share the connection to it.
_roots: dict[int, Process] = {}
#: A template lasts as long as the study that was read for a run, so the next run imports anew.
_templates: WeakKeyDictionary[Payload, _Template] = WeakKeyDictionary()
_starting = threading.Lock()


def run_in_fork(
    payload: Payload,
    seed: int,
    function: Callable[..., T],
    *args: Any,
    on_error: Callable[[BaseException], T],
    on_notice: Callable[..., None] | None = None,
) -> tuple[T, Files]:
    """Return `function(*args)`, run in a fork that has the user's code, and the files it used.

    An exception, also one from importing the code, is handed to `on_error` inside the fork, and
    what that returns is the result. `CrashError` is raised if the fork dies.
    """

    def attempt() -> tuple[T, Files]:
        template = _template_of(payload, function.__module__)
        to_import = None if template.has_imported else payload
        if payload.is_stateless and template.has_imported:
            call = template.process.call
            return call(_run, None, seed, function, args, on_error, on_notice=on_notice)[:2]
        fork = template.process.fork()
        try:
            result, files, compiled = fork.call(
                _run, to_import, seed, function, args, on_error, on_notice=on_notice
            )
        finally:
            fork.close()
        if compiled:
            template.process.call(_compile, compiled)
        if not template.digested.issuperset(files):
            template.digested.update(files)
            template.process.call(as_they_are, files, payload)
        return result, files

    try:
        return attempt()
    except CrashError as crash:
        if not crash.was_killed:
            raise
    return attempt()  # if the code itself was at fault, it will crash again


def fork_from_here() -> None:
    """Fork templates from a copy of this process as it is now, instead of a new interpreter."""
    _roots[os.getpid()] = Process.fork_this()


def _template_of(payload: Payload, needed_module: str) -> _Template:
    with _starting:
        root = _roots.get(os.getpid())
        template = _templates.get(payload)
        if root and template and template.process.is_open:
            return template
        if not (root and root.is_open):
            _templates.clear()
            root = _roots[os.getpid()] = Process.start()
        root.call(preload, needed_module)
    template = _Template(_fork_in_place(root))
    with suppress(CrashError):  # it will crash in the fork too, and be reported from there
        template.has_imported = template.process.call(_prepare, payload)
    if not template.has_imported:
        template = _Template(_fork_in_place(root))
    _templates[payload] = template
    return template


def _fork_in_place(root: Process) -> Process:
    """Fork a process that has the caller's current folder, environment and module path."""
    process = root.fork()
    process.call(_adopt, Path.cwd(), os.environ | ENVIRONMENT, sys.path)
    return process


# The rest runs in the templates and their forks.

_watch: Watch
#: The functions that Numba will compile when they are first called.
_jitted: list[Any] = []
#: It is never closed, so that the user's modules stay importable until the process exits.
_importers = ExitStack()


@cache
def preload(module: str) -> None:
    """Import and warm up the libraries that nearly every fit needs, once for all templates."""
    importlib.import_module(module)
    # pandas starts a thread, Arrow's, which is harmless but would fail the check in `_prepare`.
    importlib.import_module("pandas")
    from sklearn.tree import DecisionTreeClassifier

    # The first fit in a process fills caches all over scikit-learn, which takes some 15 ms.
    DecisionTreeClassifier(random_state=0).fit(np.eye(4), [0, 1, 0, 1]).predict_proba(np.eye(4))
    gc.freeze()  # otherwise the garbage collector makes each fork copy the pages of all objects


def _adopt(folder: Path, environment: Mapping[str, str], path: Sequence[str]) -> None:
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    # Numba's other layer, OpenMP, aborts in a fork.
    os.environ.setdefault("NUMBA_THREADING_LAYER", "forksafe")
    sys.path[:] = path


def _prepare(payload: Payload) -> bool:
    """Import the code, and tell whether forks of this process can be trusted to run it."""
    process = psutil.Process()
    inherited = {file.fd for file in process.open_files()}
    try:
        _import(payload)
        _import_libraries(payload)
    except (Exception, SystemExit):
        return False
    if numba := sys.modules.get("numba.core.dispatcher"):
        found = (each for each in gc.get_objects() if issubclass(type(each), numba.Dispatcher))
        # Compiling a parallel function starts threads.
        _jitted.extend(each for each in found if not each.targetoptions.get("parallel"))
    gc.freeze()
    # Threads, such as a GPU driver's, do not survive a fork, and forks would share open files.
    has_open_files = any(file.fd not in inherited for file in process.open_files())
    return process.num_threads() == 1 and not has_open_files and not has_children()


def _import(payload: Payload) -> None:
    global _watch
    _watch = Watch(payload)
    _importers.enter_context(importable(payload.sources, {}))
    seed_generators(0)  # in case the modules draw numbers as they are imported
    target, *parameters = unpickle(payload.pickled)
    if isinstance(target, str):
        target = pkgutil.resolve_name(target)
    if "torch" in payload.libraries:
        importlib.import_module("torch")  # if the fit imported it, it could not be seeded
    _watch.add_named([target, parameters])


def _import_libraries(payload: Payload) -> None:
    """Import the modules that the code imports inside its functions, to save each fit that time.

    This is done only for libraries that are partly loaded already. The code may be delaying the
    import of any other until it has changed a setting.
    """
    for name, source in payload.sources.items():
        for imported in imports_of(name, source):
            top = imported.partition(".")[0]
            library = sys.modules.get(top)
            if library and is_installed(top, getattr(library, "__file__", None)):
                with suppress(ImportError):  # the last part may name a class
                    importlib.import_module(imported)
    if trees := sys.modules.get("ensdist.models.trees.jit"):
        trees.compile_kernels()


def _run(
    to_import: Payload | None,
    seed: int,
    function: Callable[..., T],
    args: tuple[Any, ...],
    on_error: Callable[[BaseException], T],
) -> tuple[T, Files, _Signatures]:
    known = [len(each.signatures) for each in _jitted]
    try:
        if to_import:
            _import(to_import)
        _watch.restart_clock()
        seed_generators(seed)
        result = function(*args)
    except (Exception, SystemExit) as error:
        result = on_error(error)
    if to_import:
        _flush_open_files()
    if has_children():
        ProcessTree(os.getpid()).kill_descendants()
    compiled = {
        position: each.signatures[count:]
        for position, (each, count) in enumerate(zip(_jitted, known, strict=True))
        if len(each.signatures) > count
    }
    return result, _watch.files(), compiled


def _flush_open_files() -> None:
    """Flush every open file, since a fork exits without doing so and a log would lose its end."""
    for each in gc.get_objects():
        if type(each) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with suppress(OSError, ValueError):
                each.flush()


def _compile(compiled: _Signatures) -> None:
    """Compile in the template the Numba functions that a fit compiled, for later fits to use."""
    for position, signatures in compiled.items():
        for signature in signatures:
            with suppress(Exception):  # the next fit will then compile it for itself
                _jitted[position].compile(signature)
