"""The catalog of published datasets. Each named set is listed in a TOML file in this folder."""

import json
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ensdist.data.formats import read_content
from ensdist.data.formats.file_bytes import read_unpacked
from ensdist.data.sources.demo import DEMO_DATASETS, DEMOS
from ensdist.data.sources.download import RemoteFile, fetch, find_local
from ensdist.data.spec import DatasetSpec
from ensdist.data.table.cells import Cells
from ensdist.data.table.in_memory import table_of
from ensdist.data.table.table import Table
from ensdist.errors import InputError, UnavailableError, suggest
from ensdist.tasks import TaskName


@dataclass(frozen=True)
class CatalogEntry:
    about: str
    #: Rows, features and classes. Regression has 0 classes.
    shape: tuple[int, int, int]
    licence: str
    citation: str
    options: dict[str, Any]
    #: Several files are stacked.
    files: tuple[RemoteFile, ...]
    #: The columns' names, for a file that has no header.
    columns: Sequence[str] = ()
    #: For data without a column of ids: rows that are equal in these columns form a group.
    grouped_by: Sequence[str] = ()
    #: Whether rows that are equal in all their features form a group.
    has_copies: bool = False
    #: What each group is, such as a patient.
    subject: str = ""


def _entry(fields: dict[str, Any]) -> CatalogEntry:
    remote = (RemoteFile(**{**file, "urls": tuple(file["urls"])}) for file in fields["files"])
    return CatalogEntry(**{**fields, "shape": tuple(fields["shape"]), "files": tuple(remote)})


def _entries(file: str) -> dict[str, CatalogEntry]:
    text = files("ensdist.data.sources").joinpath(file).read_text("utf-8")
    return {name: _entry(fields) for name, fields in tomllib.loads(text).items()}


_SETS = {name: _entries(f"{name}.toml") for name in ("paper", "uci", "regression", "large")}
CATALOG = {name: entry for entries in _SETS.values() for name, entry in entries.items()}
NAMED_SETS = {name: tuple(entries) for name, entries in _SETS.items()} | {"demo": DEMO_DATASETS}
PAPER_DATASETS = NAMED_SETS["paper"]


def catalog_name(name: str) -> str:
    names = [*CATALOG, *DEMOS]
    if name.lower() not in names:
        raise InputError(f"The catalog has no dataset {name!r}. {suggest(name, names)}")
    return name.lower()


def task_in_catalog(name: str) -> TaskName:
    if name in DEMOS:
        return DEMOS[name].task
    return "classification" if CATALOG[name].shape[2] else "regression"


def groups_of_entry(
    entry: CatalogEntry, table: Table, features: Sequence[int], spec: DatasetSpec
) -> NDArray[np.intp] | None:
    """Each row's group, if the entry tells groups by equal values rather than by an id."""
    columns = features if entry.has_copies else [table.find(c, "groups") for c in entry.grouped_by]
    if not columns:
        return None
    cells = Cells(table, spec)
    codes = np.column_stack([pd.factorize(cells.values(column))[0] for column in columns])
    return pd.factorize(np.unique(codes, axis=0, return_inverse=True)[1].ravel())[0]


def bytes_to_download(name: str) -> int:
    """The size of a dataset's files that are neither in the cache nor in a mirror's folder."""
    files = CATALOG[name].files if name in CATALOG else ()
    return sum(file.size for file in files if find_local(file.name) is None)


def fetch_entry(name: str) -> list[Path]:
    try:
        return [fetch(file) for file in CATALOG[name].files]
    except UnavailableError as error:
        raise UnavailableError(f"{name} is unavailable: {error}") from None


def read_entry(name: str) -> Table:
    content = b"\n".join(read_unpacked(path) for path in fetch_entry(name))
    return _READERS.get(name, _read_as_any_file)(content, name)


def _read_as_any_file(content: bytes, name: str) -> Table:
    if not (names := CATALOG[name].columns):
        return read_content(content, name, DatasetSpec(name=name))
    return replace(read_content(content, name, DatasetSpec(path=name, header=False)), names=names)


def _read_adult(content: bytes, name: str) -> Table:
    """The labels of the test file end with a full stop."""
    return _read_as_any_file(content.replace(b"50K.", b"50K"), name)


def _read_ovarian(content: bytes, name: str) -> Table:
    fields = json.loads(content)
    return table_of(fields["x"], name, "JSON", fields["y"])


def _read_promoters(content: bytes, name: str) -> Table:
    """A row is a class, a name and a sequence, each of whose letters is a feature."""
    table = read_content(content, name, DatasetSpec(path=name, separator=",", header=False))
    labels, _, sequences = table.columns
    positions = zip(*(str(sequence).strip() for sequence in sequences), strict=True)
    columns = [labels, *map(pa.array, positions)]
    return replace(table, names=[""] * len(columns), columns=columns)


_READERS: dict[str, Callable[[bytes, str], Table]] = {
    "adult": _read_adult,
    "ovarian": _read_ovarian,
    "promoters": _read_promoters,
}
