"""A snapshot of a user's modules, to which they can be returned after a fit."""

import random
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from io import IOBase
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

#: Larger arrays and containers are taken for constant tables: copying them would slow every fit.
_MAX_BYTES = 1_000_000
_MAX_ITEMS = 10_000


class ModuleSnapshot:
    """The variables of some modules, of their classes and functions, and all that those hold.

    Restoring in place, unlike importing again, keeps what an import has loaded or compiled.
    """

    def __init__(self, modules: Mapping[str, ModuleType]) -> None:
        self._names = set(modules)
        self._undos: list[Callable[[], Any]] = []
        #: False if it met an iterator, which cannot be wound back.
        self.is_whole = True
        seen: dict[int, Any] = {}
        waiting: list[Any] = list(modules.values())
        while waiting:
            if id(item := waiting.pop()) not in seen:
                seen[id(item)] = item
                waiting += self._record(item)

    def restore(self) -> None:
        for undo in self._undos:
            undo()

    def _record(self, item: Any) -> Iterable[Any]:
        """Note how to restore an item, and return the items that it holds."""
        keep = self._undos.append
        match item:
            case None | int() | float() | str() | bytes() | IOBase():
                pass
            case ModuleType() if item.__name__ in self._names:
                keep(partial(_refill, vars(item), vars(item).copy()))
                return [value for name, value in vars(item).items() if not name.startswith("__")]
            case type() if item.__module__ in self._names:
                keep(partial(_restore_class, item, dict(vars(item))))
                return [value for name, value in vars(item).items() if name != "__annotations__"]
            case FunctionType() if item.__module__ in self._names:
                return [item.__defaults__, item.__kwdefaults__, vars(item), *self._cells(item)]
            case ModuleType() | type() | FunctionType():
                pass
            case staticmethod() | classmethod():
                return [item.__func__]
            case MethodType() | BuiltinMethodType():
                return [item.__self__]
            case partial():
                return [item.func, item.args, item.keywords]
            case tuple() | frozenset() if len(item) <= _MAX_ITEMS:
                return item
            case list() | set() | deque() | dict() if len(item) <= _MAX_ITEMS:
                keep(partial(_refill, item, dict(item) if isinstance(item, dict) else list(item)))
                return item.values() if isinstance(item, dict) else item
            case np.ndarray() if item.flags.writeable and item.nbytes <= _MAX_BYTES:
                keep(partial(np.copyto, item, item.copy()))
            case np.random.Generator():
                return [item.bit_generator]
            case np.random.BitGenerator():
                keep(partial(setattr, item, "state", item.state))
                return [item.seed_seq]
            case np.random.SeedSequence():  # it counts what it has spawned
                keep(partial(item.__init__, **item.state))  # type: ignore[misc]
            case np.random.RandomState():
                keep(partial(item.set_state, item.get_state(legacy=False)))
            case random.Random() if type(item) is not random.SystemRandom:
                keep(partial(item.setstate, item.getstate()))
            case Iterator():
                self.is_whole = False
            case _ if (type(item).__module__, type(item).__name__) == ("torch._C", "Generator"):
                keep(partial(item.set_state, item.get_state()))  # type: ignore[union-attr]
            case _ if self._is_plain(type(item)):
                return [getattr(item, "__dict__", None)]
        return ()

    def _is_plain(self, kind: type) -> bool:
        """Whether its objects are the sum of their attributes. A library's handles need not be."""
        is_plain = kind.__module__.startswith(("scipy.stats", "sklearn.", "types", "argparse"))
        return is_plain or kind.__module__ in self._names

    def _cells(self, function: FunctionType) -> Iterator[Any]:
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # an empty cell
                self._undos.append(partial(setattr, cell, "cell_contents", cell.cell_contents))
                yield cell.cell_contents


def _refill(container: Any, content: Any) -> None:
    if isinstance(container, dict):
        # It may be a module's globals, which a thread must never find empty.
        for key in container.keys() - content.keys():
            del container[key]
        for key, value in content.items():
            container[key] = value
    else:
        container.clear()
        (container.update if isinstance(container, set) else container.extend)(content)


def _restore_class(kind: type, attributes: dict[str, Any]) -> None:
    for name in vars(kind).keys() - attributes.keys():
        delattr(kind, name)
    for name, value in attributes.items():
        if vars(kind).get(name) is not value:
            setattr(kind, name, value)
