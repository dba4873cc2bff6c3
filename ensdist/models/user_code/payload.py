"""Packing an estimator or a metric, with its source files, so that another process can load it."""

import importlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from ensdist.errors import InputError
from ensdist.models.user_code.objects import ObjectGraph
from ensdist.models.user_code.sources import Source, gather, read_source

#: These libraries keep nothing between fits, so code that uses no others needs no fork for each.
_STATELESS = {
    "builtins", "functools", "numpy", "pandas", "scipy", "sklearn", "imblearn", "xgboost",
    "lightgbm", "catboost", "ensdist",
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Payload:
    """Everything that a worker needs to load a user's metric, a user's estimator or a baseline."""

    #: A pickled tuple that starts with the object or its "module:Name". For an estimator, its
    #: parameters and candidates follow. Only a process that runs the code unpickles it.
    pickled: bytes
    #: The user's modules, by name.
    sources: Mapping[str, Source]
    #: The installed distributions that the worker must have, with their versions.
    libraries: Mapping[str, str]
    #: The study's folder.
    folder: Path = Path()
    #: Whether it is made only of libraries that are known to keep nothing from fit to fit.
    is_stateless: bool = False

    @property
    def home(self) -> Path:
        """The folder of the user's file or, if there is none, that of the study."""
        paths = [source.path for source in self.sources.values() if source.path]
        return Path(paths[0]).parent if paths else self.folder


def pack(parts: tuple[Any, ...], folder: Path) -> tuple[Payload, Any, set[str]]:
    """Make an estimator or a metric ready to be sent to other processes.

    `parts` starts with the object or a reference to it. Returns the payload, that first part as it
    is sent, and the installed packages that the code uses.
    """
    target, *rest = parts
    sources: dict[str, Source] = {}
    installed: set[str] = set()
    if isinstance(target, str):
        target, sources, installed = find_code(target, folder)
    graph = ObjectGraph((target, *rest))
    try:
        pickled = graph.pickle()
    except Exception as error:
        raise InputError(
            f"the object cannot be sent to the workers ({error}). Keep files, locks and "
            "connections out of it, or put its code in a file and give 'file.py:Name'."
        ) from error
    installed |= graph.installed
    is_stateless = not (sources or graph.has_own_code or installed - _STATELESS)
    libraries = library_versions(installed)
    return Payload(pickled, sources, libraries, folder.absolute(), is_stateless), target, installed


def find_code(reference: str, folder: Path) -> tuple[str, dict[str, Source], set[str]]:
    """Locate "module:Name" or "file.py:Name" without importing it.

    Returns a reference that can be imported once the sources are made `importable`, those sources,
    and the installed packages that they use.
    """
    place, _, attribute = reference.rpartition(":")
    if not place or not all(part.isidentifier() for part in attribute.split(".")):
        raise InputError(
            f"{reference!r} does not name a Python object. Write 'module:Name' or 'file.py:Name', "
            "such as 'sklearn.svm:SVC'."
        )
    importlib.invalidate_caches()
    if place.endswith(".py"):
        path = folder / Path(place).expanduser()
        if not path.is_file():
            raise InputError(f"there is no file {path}. Paths are relative to the study file.")
        module = "_file_" + re.sub(r"\W", "_", path.stem)
        return f"{module}:{attribute}", *gather([], path.parent, {module: read_source(path)})
    sources, installed = gather([place], folder, {})
    if place not in sources and place.partition(".")[0] not in installed:
        raise InputError(
            f"there is no module {place!r}. Check the spelling, install its package, or give a "
            "file as 'file.py:Name'."
        )
    return reference, sources, installed


def library_versions(packages: Iterable[str]) -> dict[str, str]:
    """Look up the distributions that provide these packages, and return their versions."""
    names = {name for package in packages for name in _distributions().get(package, ())}
    return {name: metadata.version(name) for name in sorted(names - {"ensdist"})}


@cache
def _distributions() -> dict[str, list[str]]:
    return dict(metadata.packages_distributions())
