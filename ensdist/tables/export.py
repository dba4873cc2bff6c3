"""A cube as a long table that says enough of its study to be compared and paired safely."""

import hashlib
import json

import pandas as pd
import xarray as xr

from ensdist.cube import SCORE_DIMS, Status
from ensdist.errors import InputError
from ensdist.stats import Caveat
from ensdist.stats.analysis import Analysis
from ensdist.stats.grid import metric_names
from ensdist.stats.splits import identities_of, ratio_of
from ensdist.tables.csv import heading_column


def export_rows(cube: xr.Dataset, analysis: Analysis) -> pd.DataFrame:
    """A row for each selected trial and calibration, under the names that the analysis shows."""
    origin, grid = analysis.require_origin(), analysis.part
    rows = cube.to_dataframe(dim_order=SCORE_DIMS).reset_index()
    for dim in ("dataset", "method"):
        rows[dim] = rows[dim].map(analysis.shown(dim))
    rows = rows[rows["status"] != Status.NOT_PLANNED].dropna(subset=["dataset", "method"])
    leading = ["dataset", "method", *SCORE_DIMS[1:], "status", *metric_names(grid)]
    rows = rows[[*leading, *rows.columns.difference(leading, sort=False)]]
    rows = rows.merge(_splits(analysis), "left", on=["dataset", "repeat", "fold"])
    if own := [name for name in origin.manifest.added_metrics if name in grid]:
        directions = {name: grid[name].attrs["direction"] for name in own}
        rows["directions"] = heading_column([json.dumps(directions)], len(rows))
    return rows.assign(caveats=heading_column([c.line for c in _caveats(analysis)], len(rows)))


def _splits(analysis: Analysis) -> pd.DataFrame:
    rows = []
    for dataset, record in analysis.require_manifest().datasets.items():
        if splits := record.splits:
            digests = "".join(splits.digests).encode()
            digest = hashlib.sha256(digests).hexdigest()[:16] if digests else ""
            shared = digest, ratio_of(splits), record.groups or None
            rows += [(dataset, *at, same, *shared) for at, same in identities_of(splits).items()]
    columns = ["dataset", "repeat", "fold", "same_as", "splits", "test_ratio", "n_groups"]
    return pd.DataFrame(rows, columns=columns).astype({"n_groups": "Int64"})


def _caveats(analysis: Analysis) -> list[Caveat]:
    """Those of the leading metric, and of the others those that their scores would not show."""
    caveats = analysis.caveats
    for calibration in analysis.grid["calibration"].values.tolist():
        for metric in metric_names(analysis.grid):
            try:
                caveats += [
                    c for c in analysis.of(metric, calibration).scores.caveats if c.needs_store
                ]
            except InputError:  # there are no scores to have caveats
                continue
    return list(dict.fromkeys(caveats))
