"""The same state for every fit of a user's code, whatever ran before it in the process.

The user's modules are imported once. Before each fit they, and the settings of the process, are
put back as that import left them; after it, the process is as it was found.
"""

import importlib
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import lru_cache
from types import ModuleType

from ensdist.methods.method import Method
from ensdist.methods.objects import unpickle
from ensdist.methods.process import changes_since, left_as_found, read_settings, seed_generators
from ensdist.methods.snapshots import ModuleSnapshot
from ensdist.methods.sources import Source, importable

_Sources = tuple[tuple[str, Source], ...]


def same_state(method: Method, seed: int) -> AbstractContextManager[None]:
    """The context in which a method is built, fitted and asked.

    It is not for threads. Ensdist's own trees, which do share a process, need nothing of it.
    """
    if (foreign := method.foreign) is None:
        return nullcontext()
    if "torch" in foreign.libraries:
        importlib.import_module("torch")  # the fit may import it, too late to have it seeded
    return _code_of(foreign.pickled, tuple(foreign.sources.items())).entered(seed)


class _Code:
    """A module and the user's modules that it imports. Methods from one module share them."""

    def __init__(self, module: str | None, sources: Mapping[str, Source]) -> None:
        self._module, self._sources = module, sources
        self._modules: dict[str, ModuleType] = {}
        self._snapshot: ModuleSnapshot | None = None
        self._change_settings: Callable[[], None] = lambda: None

    @contextmanager
    def entered(self, seed: int) -> Iterator[None]:
        snapshot = self._snapshot if self._snapshot and self._snapshot.is_whole else None
        # A copy, so that a module which the fit itself imports is imported by the next fit too.
        with left_as_found(), importable(self._sources, self._modules.copy() if snapshot else {}):
            if snapshot:
                snapshot.restore()
                self._change_settings()
            else:
                self._import()
            seed_generators(seed)
            yield

    def _import(self) -> None:
        before = read_settings()
        seed_generators(0)  # for what the modules draw as they are imported
        if self._module:
            importlib.import_module(self._module)
        self._modules = {name: sys.modules[name] for name in self._sources if name in sys.modules}
        self._snapshot = ModuleSnapshot(self._modules)
        self._change_settings = changes_since(before)


@lru_cache(maxsize=256)
def _code_of(pickled: bytes, sources: _Sources) -> _Code:
    maker = unpickle(pickled)[0]
    return _shared_code(maker.partition(":")[0] if isinstance(maker, str) else None, sources)


_shared_code = lru_cache(maxsize=256)(lambda module, sources: _Code(module, dict(sources)))
