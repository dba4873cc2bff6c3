"""The sources of scores that the statistics accept, and their one layout."""

import json
from typing import TypeAlias

import pandas as pd
import xarray as xr

from ensdist.errors import InputError
from ensdist.scores import grid_from_frame
from ensdist.stats.grid import grid_from_cube
from ensdist.stats.scores import Scores

Results: TypeAlias = xr.Dataset | xr.DataArray | pd.DataFrame
Source: TypeAlias = Results | Scores


def by_method(source: Results) -> xr.Dataset:
    """Lay out any source of scores by `dataset, method, calibration, repeat, fold`.

    Parameters
    ----------
    source
        A cube, a slice or one variable of a cube, or a wide or long DataFrame.

    Returns
    -------
    xarray.Dataset
        The metrics, and `status` and the diagnostics without `calibration`. Every function that
        takes a cube takes this too, and saves the conversion.

    Examples
    --------
    >>> table = pd.DataFrame({"A": [0.9, 0.8], "B": [0.7, 0.6]}, index=["iris", "wine"])
    >>> by_method(table)["score"].sel({"dataset": "wine", "method": "A"}).item()
    0.8
    """
    if isinstance(source, pd.DataFrame):
        return grid_from_frame(source)
    if isinstance(source, xr.DataArray):
        study = {key: source.attrs[key] for key in ("study", "store") if key in source.attrs}
        source = source.to_dataset(name=source.name or "score").assign_attrs(study)
    if not isinstance(source, xr.Dataset):
        raise InputError(
            f"Scores must be a cube or a DataFrame, not {type(source).__name__}. "
            "Open a store with ensdist.open_cube(store)."
        )
    if "method" not in source.dims:
        return grid_from_cube(source)
    is_grid = "status" in source and {"dataset", "calibration", "repeat", "fold"} <= {*source.dims}
    if is_grid:
        return source
    directions = {
        name: v.attrs["direction"] for name, v in source.items() if "direction" in v.attrs
    }
    frame = source.to_dataframe().reset_index()
    return grid_from_frame(frame.assign(directions=json.dumps(directions)) if directions else frame)
