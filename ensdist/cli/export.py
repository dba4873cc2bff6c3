"""`ensdist export`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ensdist.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


@click.command()
@click.argument("store")
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), help="A .csv or .parquet file."
)
def export(store: str, out: Path) -> None:
    """Write the cube as a table: one row per trial and calibration."""
    from ensdist.store import open_cube
    from ensdist.store.manifest import count_datasets
    from ensdist.tables import write_csv

    suffix = out.suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise InputError(f"--out {out}: the name should end in .csv or .parquet.")
    cube = open_cube(store)
    rows = _rows(cube)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        if suffix == ".csv":
            write_csv(rows, out)
        else:
            rows.to_parquet(out, index=False)
    except OSError as error:
        raise InputError(f"--out {out}: {error.strerror or error}. Name another file.") from None
    datasets = count_datasets(cube.sizes["dataset"], cube.attrs["unavailable"])
    click.echo(f"Wrote {len(rows):,} rows to {out}, on {datasets}.")


def _rows(cube: "xr.Dataset") -> "pd.DataFrame":
    from ensdist.cube import SCORE_DIMS, Status

    rows = cube.to_dataframe(dim_order=SCORE_DIMS).reset_index()
    rows = rows[rows["status"] != Status.NOT_PLANNED].reset_index(drop=True)
    leading = ["dataset", "method", *SCORE_DIMS[1:], "status"]
    return rows[[*leading, *rows.columns.difference(leading, sort=False)]]
