"""Get a spec's table from wherever it is, and make a dataset of it."""

import hashlib
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ensdist.datasets.assembly import assemble, assign_roles
from ensdist.datasets.catalog import CATALOG, read_entry
from ensdist.datasets.cells import Cells
from ensdist.datasets.dataset import Dataset
from ensdist.datasets.demo import DEMOS, read_demo
from ensdist.datasets.entries import catalog_name
from ensdist.datasets.formats import read_file
from ensdist.datasets.memory import table_of, with_column
from ensdist.datasets.spec import DatasetSpec

log = logging.getLogger(__name__)


def load(spec: DatasetSpec) -> Dataset:
    """Read one dataset, as `expand` specified it.

    Raises `UnavailableError` if it cannot be fetched, and `InputError` for all bad input.

    >>> load(DatasetSpec(name="iris")).class_counts
    {'setosa': 50, 'versicolor': 50, 'virginica': 50}
    """
    origin: dict[str, Any] = {}
    if spec.data is not None:
        table = table_of(spec.data, spec.name, "in memory", spec.y)
        if not isinstance(spec.groups, str | int | None):
            table = with_column(table, "groups", spec.groups)
            spec = spec.model_copy(update={"groups": -1})
    elif spec.path is not None:
        path = Path(spec.path)
        table = read_file(path, spec)
        with path.open("rb") as file:
            checksum = f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
        origin = {"source": path.name, "checksums": {path.name: checksum}}
    elif (name := catalog_name(spec.name)) in DEMOS:
        table = read_demo(name)
        origin = {"source": table.format, "citation": DEMOS[name].citation}
    else:
        entry = CATALOG[name]
        table = read_entry(name)
        spec = DatasetSpec(**{**entry.options, **spec.model_dump(exclude_defaults=True)})
        origin = {
            "source": entry.files[0].urls[0],
            "checksums": {file.name: file.checksum for file in entry.files},
            "citation": entry.citation,
        }
    return replace(assemble(table, assign_roles(table, spec), spec), **origin)


def read_table(path: str | Path) -> pd.DataFrame:
    """Read a table that has a header, as tolerantly as a dataset.

    A column of numbers and missing markers is float. Any other is text as it was typed, less its
    padding, with NaN for a missing cell.
    """
    spec = DatasetSpec(path=str(path), header=True)
    table = read_file(Path(path), spec)
    cells = Cells(table, spec)
    columns = {name: cells.values(column) for column, name in enumerate(table.distinct_names())}
    frame = pd.DataFrame(columns)
    return frame.astype(dict.fromkeys(frame.select_dtypes("category"), object))
