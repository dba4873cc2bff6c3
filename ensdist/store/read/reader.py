"""Reading a store's cube and records, also while it is being written. Nothing here changes it."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from ensdist.cube import SCORE_DIMS, TRIAL_DIMS, Status
from ensdist.store.files.location import Location, StoreLike, locate
from ensdist.store.files.overlap import overlap
from ensdist.store.read.arrays import Blocks, per_calibration
from ensdist.store.read.contents import Contents
from ensdist.store.read.scoring import derive_once, lacking_variables
from ensdist.store.read.snapshot import Snapshot, reading, steadily, take_snapshot
from ensdist.store.schema.layout import built_in_variables
from ensdist.store.schema.manifest import MANIFEST, Failure, Manifest
from ensdist.store.schema.metadata import ROOT, format_version
from ensdist.store.schema.notes import Notes, Search


def is_store(source: StoreLike) -> bool:
    """Whether `source` is an ensdist store, of any format version, whole or damaged."""
    location = locate(source)
    return format_version(location.read(ROOT)) is not None or location.read(MANIFEST) is not None


def stored_manifest(location: Location) -> Manifest | None:
    """Read the manifest, or return None where a new store could be started."""
    snapshot = steadily(partial(take_snapshot, location))
    return snapshot.manifest if snapshot else None


def read_manifest(store: StoreLike) -> Manifest:
    """The resolved study, with its data, code and library fingerprints."""
    return reading(store, lambda snapshot: snapshot.manifest)


def open_cube(store: StoreLike) -> xr.Dataset:
    """Load a store's scores.

    Parameters
    ----------
    store
        A folder, a zip file, an `s3://` address, or a shipped one: "tabular-results",
        "uci-results" or "paper-results".

    Returns
    -------
    xarray.Dataset
        In memory. Metrics are over (dataset, algorithm, base, calibration, repeat, fold), and NaN
        unless the trial's `status` is 2 (done). `method` labels each algorithm and base. A built-in
        metric that is newer than the store is computed from its predictions, if it has them.

    Examples
    --------
    >>> cube = open_cube("paper-results")
    >>> cube.acc.sel(dataset="wdbc", algorithm="RF", base="DT", calibration="none").shape
    (10, 5)
    """
    return reading(store, partial(load_cube, complete=True))


def open_stored_cube(store: StoreLike) -> xr.Dataset:
    """As `open_cube`, but quick in any store, since it computes no metric that the store lacks."""
    return reading(store, partial(load_cube, complete=False))


def load_cube(store: Snapshot, *, complete: bool) -> xr.Dataset:
    layout, manifest = store.layout, store.manifest
    read = _checked_blocks(store)
    described = {name: (array.dims, dict(array.attrs)) for name, array in layout.arrays.items()}
    lacking = lacking_variables(layout, manifest) if complete else []
    if lacking and any(dataset.has_predictions for dataset, _ in read):
        described |= {variable.name: (variable.dims, variable.attrs) for variable in lacking}
        for dataset, blocks in read:
            blocks |= derive_once(dataset, blocks, lacking)

    origin = {"study": manifest.model_dump_json(), "store": store.location.url}
    variables: dict[str, tuple] = {
        "method": (("algorithm", "base"), layout.method_names(manifest), origin)
    }
    for name, (dims, attrs) in described.items():
        values = [_if_done(blocks, name) for _, blocks in read]
        shape = len(values), *(len(layout.labels[dim]) for dim in dims[1:])
        variables[name] = dims, np.reshape(values, shape), attrs | origin
    built_in = (variable.name for variable in built_in_variables())
    order = dict.fromkeys(["status", "method", *built_in, *manifest.added_metrics, *variables])
    labels = {**layout.labels, "dataset": [dataset.name for dataset, _ in read]}
    cube = xr.Dataset(
        {name: variables[name] for name in order if name in variables},
        {dim: _coordinate(labels[dim]) for dim in SCORE_DIMS},
    )

    planned = cube.status != Status.NOT_PLANNED
    used = {dim: planned.any([d for d in TRIAL_DIMS if d != dim]).values for dim in TRIAL_DIMS}
    used["calibration"] = np.isin(labels["calibration"], manifest.calibrations)
    return cube.isel(used).assign_attrs(
        name=manifest.name,
        selection=manifest.protocol["selection"],
        unavailable=manifest.unavailable,
        **{key: value for key, value in manifest.analysis.items() if value is not None},
        **origin,
    )


def read_all_notes(store: StoreLike) -> dict[str, Notes]:
    def read(snapshot: Snapshot) -> dict[str, Notes]:
        datasets = _datasets(snapshot)
        notes = overlap(dataset.notes for dataset in datasets)
        return {dataset.name: each for dataset, each in zip(datasets, notes, strict=True)}

    return reading(store, read)


def read_searches(store: StoreLike) -> dict[str, list[Search]]:
    """Read each dataset's searches. One without a winner is unfinished, or was made stale."""

    def order(search: Search) -> tuple[str, int, int]:  # they are stored as they ended
        return search.method, search.repeat or 0, search.fold or 0

    notes = read_all_notes(store)
    return {dataset: sorted(each.searches, key=order) for dataset, each in notes.items()}


def read_failures(store: StoreLike, cube: xr.Dataset | None = None) -> list[Failure]:
    """Read why trials failed, with tracebacks. With `cube`, only those that it shows as failed."""
    status = (open_stored_cube(store) if cube is None else cube).status
    labels = [status[dim].values.tolist() for dim in TRIAL_DIMS]
    failed = {
        tuple(labels[axis][i] for axis, i in enumerate(cell))
        for cell in np.argwhere(status.values == Status.FAILED)
    }
    return [
        failure
        for notes in (read_all_notes(store).values() if failed else ())
        for failure in notes.failures
        if tuple(getattr(failure, dim) for dim in TRIAL_DIMS) in failed
    ]


def read_tuned(store: StoreLike) -> pd.DataFrame:
    """The values that tuning chose.

    Returns
    -------
    pandas.DataFrame
        Columns dataset, method, parameter, value, repeat and fold. The last two are missing for a
        search on the holdout, which serves every split.
    """
    rows = [
        (dataset, search.method, parameter, value, search.repeat, search.fold)
        for dataset, searches in read_searches(store).items()
        for search in searches
        for parameter, value in search.params.items()
    ]
    columns = ["dataset", "method", "parameter", "value", "repeat", "fold"]
    frame = pd.DataFrame(rows, columns=columns, dtype=object)
    return frame.astype({"repeat": "Int64", "fold": "Int64"})


def _datasets(store: Snapshot) -> list[Contents]:
    names = (name for name in store.layout.labels["dataset"] if name in store.manifest.datasets)
    return [Contents(store, name) for name in names]


def _checked_blocks(store: Snapshot) -> list[tuple[Contents, Blocks]]:
    datasets = _datasets(store)
    blocks = overlap(partial(dataset.blocks, store.layout.variables) for dataset in datasets)
    return list(zip(datasets, blocks, strict=True))


def _if_done(blocks: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    if name == "status":
        return blocks[name]
    done = per_calibration(blocks["status"] == Status.DONE, blocks[name])
    return np.where(done, blocks[name], np.nan)


def _coordinate(labels: Sequence[str | int]) -> np.ndarray:
    return np.array(labels, dtype=np.int64 if labels and isinstance(labels[0], int) else object)
