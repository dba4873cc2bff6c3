"""Scores from wherever the user keeps them: a store, or a file with a table."""

from pathlib import Path

import xarray as xr

from ensdist.datasets import read_table
from ensdist.errors import InputError
from ensdist.stats import by_method
from ensdist.store import StoreLike, is_store, open_cube
from ensdist.tables.csv import unguard


def open_scores(source: StoreLike) -> xr.Dataset:
    """Read a store, or a wide or long table of scores, into the layout of `stats.by_method`.

    A table may be delimited text, an Excel sheet or Parquet.
    """
    path = Path(str(source))
    if is_store(source) or "://" in str(source) or path.is_dir():
        return by_method(open_cube(source))
    if not path.exists():
        raise InputError(f"There is no store or file of scores at {source}. Check the path.")
    table = read_table(path)
    try:
        grid = by_method(table if path.suffix == ".parquet" else unguard(table))
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    return grid.assign_attrs(name=path.stem)
