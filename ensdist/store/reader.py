"""Reading a store, also while it is being written. Nothing here changes a file."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
import zarr

from ensdist.cube import DIAGNOSTICS, METRICS, SCORE_DIMS, TRIAL_DIMS, Status
from ensdist.errors import InputError, suggest
from ensdist.store.groups import open_group, read
from ensdist.store.location import RECORDS, Folder, Location, StoreLike, locate
from ensdist.store.manifest import (
    FORMAT_ATTRIBUTE,
    FORMAT_VERSION,
    MANIFEST,
    Failure,
    Manifest,
    parse,
)
from ensdist.store.notes import Notes, read_notes
from ensdist.store.predictions import predictions_prefix


def is_store(source: StoreLike) -> bool:
    """Whether `source` is an ensdist store, of any format version."""
    return _format_version(locate(source)) is not None


def stored_manifest(location: Location) -> Manifest | None:
    """The manifest, or None where a store could be started. Anything else is refused."""
    version = _format_version(location)
    if version is None:
        is_file = isinstance(location, Folder) and location.root.is_file()
        # A writer takes its lease before it writes anything else.
        begun = location.names() == ["records"] and location.names("records") == ["files"]
        if is_file or (location.names() and not begun):
            raise InputError(
                f"{location.name} holds something other than an ensdist store, and is left as it "
                "is. Name a store, or for a new one a path that is free or an empty folder."
            )
        return None
    if version != FORMAT_VERSION:
        raise InputError(
            f"Store {location.name} has format {version}, and this ensdist knows format "
            f"{FORMAT_VERSION}. Upgrade ensdist to open it."
        )
    return parse(Manifest, location, MANIFEST)


def read_manifest(store: StoreLike) -> Manifest:
    """The resolved study, with its data, code and library fingerprints."""
    location = locate(store)
    manifest = stored_manifest(location)
    if manifest is None:
        raise InputError(
            f"There is no store at {location.name}. Check the path, or make one with: "
            "ensdist run STUDY --store PATH"
        )
    return manifest


def open_cube(store: StoreLike) -> xr.Dataset:
    """Load a store's scores.

    Parameters
    ----------
    store
        A folder, an `s3://` address, or "paper-results" for the shipped reproduction.

    Returns
    -------
    xarray.Dataset
        In memory. Metrics are over (dataset, algorithm, base, calibration, repeat, fold), and NaN
        unless the trial's `status` is 2 (done). `method` labels each algorithm and base.

    Examples
    --------
    >>> cube = open_cube("paper-results")
    >>> cube.acc.sel(dataset="wdbc", algorithm="RF", base="DT", calibration="none").shape
    (10, 5)
    """
    manifest = read_manifest(store)
    group = _root(store)
    # The writer records a trial as done after its scores, so `status` has to be loaded first.
    names = ["status", "method", *SCORE_DIMS, *(v.name for v in (*METRICS, *DIAGNOSTICS))]
    names += manifest.added_metrics
    try:
        cube = xr.Dataset({name: _variable(group, name) for name in names})
    except (KeyError, RuntimeError, ValueError) as error:
        raise InputError(
            f"Store {store}: an array is damaged ({error}). Restore the store from a copy, or run "
            "the study into a new one."
        ) from None

    planned = cube.status != Status.NOT_PLANNED
    cube = cube.isel(
        {dim: planned.any([d for d in TRIAL_DIMS if d != dim]).values for dim in TRIAL_DIMS}
    )
    cube = cube.sel(calibration=[c for c in cube.calibration.values if c in manifest.calibrations])
    empty = cube.acc.isnull().all("calibration").values
    cube.status.values[(cube.status.values == Status.DONE) & empty] = Status.PENDING
    done = cube.status == Status.DONE
    for name, variable in list(cube.data_vars.items()):
        if variable.dtype.kind == "f":
            cube[name] = variable.where(done).assign_attrs(variable.attrs)
    return cube.assign_attrs(
        name=manifest.name,
        selection=manifest.protocol["selection"],
        unavailable=manifest.unavailable,
        **manifest.analysis,
    )


def has_predictions(store: StoreLike, dataset: str) -> bool:
    return _predictions(store, dataset) is not None


def open_predictions(store: StoreLike, dataset: str) -> xr.Dataset:
    """Open the uncalibrated probabilities of one dataset. They are loaded when used.

    Returns
    -------
    xarray.Dataset
        `y(row)`, a position in `label`; `fold(repeat, row)`, -1 for holdout rows; the out-of-fold
        `proba(algorithm, base, repeat, row, label)`; and each fold's view of the holdout,
        `holdout_proba(algorithm, base, repeat, test_fold, holdout_row, label)`. A probability that
        does not exist is NaN.
    """
    group = _predictions(store, dataset)
    if group is None:
        raise InputError(
            f"Store {store} has no predictions for {dataset!r}: either none of its trials has "
            "finished, or the store holds scores only. Run the study to get them."
        )
    predictions = xr.open_zarr(group.store, chunks=None, consolidated=True, zarr_format=3)
    text = [dim for dim in predictions.coords if predictions[dim].dtype.kind in "OT"]
    return predictions.assign_coords({dim: read(group, str(dim)) for dim in text})


def read_all_notes(store: StoreLike) -> dict[str, Notes]:
    location = locate(store)
    written = location.names(f"{RECORDS}/notes")
    return {
        dataset: read_notes(location, position)
        for position, dataset in enumerate(read(_root(store), "dataset"))
        if f"{position}.json" in written
    }


def read_failures(store: StoreLike, cube: xr.Dataset | None = None) -> list[Failure]:
    """The trials that have failed, with reasons and tracebacks; as of `cube`, if it is given."""
    status = (open_cube(store) if cube is None else cube).status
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
    """The values that tuning chose: columns dataset, method, parameter and value."""
    rows = [
        (dataset, method, parameter, value)
        for dataset, notes in read_all_notes(store).items()
        for method, tuning in notes.tuning.items()
        for parameter, value in tuning.params.items()
    ]
    return pd.DataFrame(rows, columns=["dataset", "method", "parameter", "value"], dtype=object)


def _format_version(location: Location) -> Any:
    try:
        return json.loads(location.read("zarr.json") or b"")["attributes"][FORMAT_ATTRIBUTE]
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
        return None


def _root(store: StoreLike) -> zarr.Group:
    group = open_group(locate(store))
    if group is None or not {*SCORE_DIMS, "status"} <= set(group.array_keys()):
        raise InputError(f"Store {store} has lost part of its cube. Restore it from a copy.")
    return group


def _variable(group: zarr.Group, name: str) -> xr.Variable:
    metadata: Any = group[name].metadata
    return xr.Variable(metadata.dimension_names, read(group, name), dict(metadata.attributes))


def _predictions(store: StoreLike, dataset: str) -> zarr.Group | None:
    known = read_manifest(store).datasets
    if dataset not in known:
        raise InputError(f"Store {store} has no dataset {dataset!r}. {suggest(dataset, known)}")
    position = read(_root(store), "dataset").tolist().index(dataset)
    group = open_group(locate(store), predictions_prefix(position))
    return group if group is not None and "proba" in group else None
