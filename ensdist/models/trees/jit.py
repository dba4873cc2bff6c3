"""How kernels are declared, compiled and cached.

A *kernel* is a compiled function that Python calls. Its annotations give its signature. If one is
a union, a version of the kernel is compiled for each member. Kernels call `simd.routines`.
"""

import hashlib
import inspect
import itertools
import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, cast, get_args, get_origin

import locket
import numba
import numpy as np
from numba import types
from numba.core import event

from ensdist.models.trees.compiler import KernelCompiler, prepare_numba

log = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])


def array_of(dtype: Any, ndim: int = 1, readonly: bool = False) -> types.Array:
    """Numba's type for a C-contiguous array."""
    return types.Array(numba.from_dtype(np.dtype(dtype)), ndim, "C", readonly=readonly)


Floats = Annotated[np.ndarray, array_of(np.float64)]
Matrix = Annotated[np.ndarray, array_of(np.float64, 2)]
Singles = Annotated[np.ndarray, array_of(np.float32)]
Ints = Annotated[np.ndarray, array_of(np.int32)]
#: These are unsigned, so that Numba does not test for a negative index at each use.
Indices = Annotated[np.ndarray, array_of(np.uint32)]
Flags = Annotated[np.ndarray, array_of(np.bool_)]

# Casts for compiled code. Numba unifies the types of numbers, which a type checker cannot be told.
uint32: Any = np.uint32
uint64: Any = np.uint64
int64: Any = np.int64
float32: Any = np.float32

# Numba notices an edit only in a kernel's own file, but kernels take in routines from their
# neighbours. So the name under which a kernel is cached holds a digest of the whole package.
_SOURCES = sorted(Path(__file__).parent.rglob("*.py"))
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]

# NumPy's error model leaves out the test for zero before each division.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}

_kernels: list["_Kernel"] = []
_compiling = threading.Lock()


class _Announcer(event.Listener):
    """Logs once that compiling has begun. Numba does not call it for a kernel that is cached."""

    has_spoken = False

    def on_start(self, _: event.Event) -> None:
        if not self.has_spoken:
            log.info("Compiling the code of the trees. It is cached for later runs.")
        self.has_spoken = True

    def on_end(self, _: event.Event) -> None:
        pass


_announcer = _Announcer()


class _Kernel:
    def __init__(self, function: Any) -> None:
        choices = [_members(p.annotation) for p in inspect.signature(function).parameters.values()]
        self.unions = [place for place, members in enumerate(choices) if len(members) > 1]
        #: The signatures not yet compiled, by the classes of the arguments that are unions.
        self.pending = {
            tuple(getattr(each[place], "__origin__", each[place]) for place in self.unions): each
            for each in itertools.product(*choices)
        }
        self.dispatcher = numba.njit(nogil=True, pipeline_class=KernelCompiler, **OPTIONS)(function)
        self.__doc__ = function.__doc__
        #: The compiled code of each version. It does not check the types of its arguments.
        self.entries: dict[tuple[type, ...], Callable[..., Any]] = {}

    def __call__(self, *args: Any) -> Any:
        if self.pending and (version := self.version_for(args)) in self.pending:
            self.compile(version)
        return self.dispatcher(*args)

    def version_for(self, args: tuple) -> tuple[type, ...]:
        return tuple([type(args[place]) for place in self.unions])

    def compile(self, version: tuple[type, ...]) -> None:
        """Compile one version of the kernel, or load it from the cache."""
        with _compiling, ExitStack() as stack:
            if version not in self.pending:
                return
            prepare_numba()  # here, so that no other process has to wait for it
            # Each version has its own files and lock, so processes can compile several at once.
            function = self.dispatcher.py_func
            name = "_".join(each.__name__ for each in (function, *version))
            function.__qualname__ = f"{name}_{_DIGEST}"
            if _lock_cache(name, stack):
                self.dispatcher.enable_caching()
                _remove_outdated(Path(self.dispatcher.stats.cache_path))
            self.dispatcher.disable_compile(False)
            signature = tuple(map(_numba_type, self.pending[version]))
            with event.install_listener("numba:compile", _announcer):
                self.entries[version] = self.dispatcher.compile(signature)
            self.dispatcher.disable_compile()
            del self.pending[version]


def _members(annotation: Any) -> tuple:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _numba_type(annotation: Any) -> types.Type:
    if hasattr(annotation, "_fields"):
        fields = [_numba_type(field) for field in annotation.__annotations__.values()]
        return types.BaseTuple.from_types(fields, annotation)
    scalars = {int: types.int64, float: types.float64, bool: types.boolean}
    return scalars.get(annotation) or get_args(annotation)[1]


def kernel(function: Function) -> Function:
    """Declare a kernel. It is compiled when it is first called."""
    _kernels.append(_Kernel(function))
    return cast(Function, _kernels[-1])


def repeatedly(function: Function) -> Function:
    """Wrap a kernel for many calls with the same types of arguments, checking only the first.

    On a small table, Numba's check takes a third as long as growing a tree.
    """
    entry = None

    def call(*args: Any) -> Any:
        nonlocal entry
        if entry:
            return entry(*args)
        result, compiled = function(*args), cast(_Kernel, function)
        entry = compiled.entries[compiled.version_for(args)]
        return result

    return cast(Function, call)


def compile_kernels() -> None:
    """Fill the cache with every kernel, as when building an image. A fit compiles only its own."""
    for each in _kernels:
        for version in list(each.pending):
            each.compile(version)


def is_compiling() -> bool:
    """Tell whether a process that shares this one's cache is compiling or loading a kernel."""
    folder = _cache_folder()
    for lock in folder.glob("*.lock") if folder else []:
        try:
            with suppress(OSError), locket.lock_file(lock, timeout=0):
                pass
        except locket.LockError:
            return True
    return False


@cache
def _cache_folder() -> Path | None:
    """Find Numba's cache, which is beside the package or in the user's home. None if read-only."""
    try:
        probe = numba.njit(cache=True)(_lock_cache)
    except RuntimeError:
        return None
    return Path(str(probe.stats.cache_path))


def _lock_cache(name: str, stack: ExitStack) -> bool:
    """Wait for sole use of a kernel's cache: two processes that write at once can corrupt it.

    False means doing without the cache, as on a network file system that has no locks.
    """
    folder = _cache_folder()
    if folder is None:
        return False
    lock = folder / f"{name}.lock"
    try:
        stack.enter_context(locket.lock_file(lock))
    except OSError:
        return False
    with suppress(OSError):
        lock.chmod(0o666)  # for other users of the same cache
    return True


@cache
def _remove_outdated(folder: Path) -> None:
    for path in folder.glob("*.nb[ic]"):
        if _DIGEST not in path.name:
            with suppress(OSError):
                path.unlink()
