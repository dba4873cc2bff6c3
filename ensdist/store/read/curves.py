"""Reading scores along one more dimension: an ensemble's size, or the budget of a search."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Literal, NamedTuple

import numpy as np
import xarray as xr

from ensdist.cube import SCORE_DIMS
from ensdist.errors import InputError
from ensdist.store.files.location import StoreLike
from ensdist.store.files.parts import Place, decode
from ensdist.store.read.contents import Contents
from ensdist.store.read.reader import load_cube
from ensdist.store.read.snapshot import Snapshot, reading
from ensdist.store.schema.layout import split_shape

Over = Literal["size", "budget"]

_NONE_STORED = {
    "size": "scores by ensemble size. Set `sizes` in the study's [protocol], as in "
    "sizes = [1, 3, 10, 30, 100], and run it.",
    "budget": "scores by tuning budget. Set `budgets` in the study's [protocol], as in "
    "budgets = [1, 3, 10], and run it with a method that is tuned.",
}


class _Point(NamedTuple):
    """One trial's scores at one size or budget."""

    method: str
    place: Place
    x: int
    #: (calibrations, metrics) in the cube's order, or None if they are the trial's own scores.
    scores: np.ndarray | None


def has_curves(store: StoreLike, over: Over = "size") -> bool:
    """Whether `open_curves` would find any scores."""

    def read(snapshot: Snapshot) -> bool:
        datasets = (Contents(snapshot, name) for name in snapshot.manifest.datasets)
        if over == "budget":
            return any(search.leaders for each in datasets for search in each.notes().searches)
        return any(part.kind == "curves" for each in datasets for part in each.parts.listed)

    return reading(store, read)


def open_curves(store: StoreLike, over: Over = "size") -> xr.Dataset:
    """Load scores by the number of an ensemble's members, or by the number of candidates tried.

    Parameters
    ----------
    store
        As for `open_cube`.
    over
        "size" for the study's `sizes`, or "budget" for its `budgets`. The scores at a budget are
        those that a study with that many `candidates` has.

    Returns
    -------
    xarray.Dataset
        As from `open_cube`, but with the metrics over one more dimension, named by `over`, and
        without the diagnostics. A score is NaN where a method has no such size or is not tuned.
        By size, it is also NaN under a calibration or a metric that was added after the trial.
    """
    if over not in _NONE_STORED:
        raise InputError(f'over = {over!r} is not allowed: it should be "size" or "budget".')
    return reading(store, lambda snapshot: _load(snapshot, over))


def _load(store: Snapshot, over: Over) -> xr.Dataset:
    cube = load_cube(store, complete=False)
    metrics = [str(name) for name in cube.data_vars if "direction" in cube[name].attrs]
    calibrations = cube["calibration"].values.tolist()
    points_of = _size_points if over == "size" else _budget_points
    found = {
        name: list(points_of(Contents(store, name), calibrations, metrics))
        for name in cube["dataset"].values
    }
    xs = sorted({point.x for points in found.values() for point in points})
    if not xs:
        raise InputError(f"Store {store.location.name} has no {_NONE_STORED[over]}")

    own = np.stack([cube[name].values for name in metrics], axis=-1)
    values = np.full((*own.shape, len(xs)), np.nan)
    at = {dim: {label: i for i, label in enumerate(cube[dim].values)} for dim in SCORE_DIMS}
    for name, points in found.items():
        for method, (repeat, fold), x, scores in points:
            record = store.manifest.methods[method]
            labels = name, record.algorithm, record.base, repeat, fold
            dims = "dataset", "algorithm", "base", "repeat", "fold"
            cell = [at[dim].get(label) for dim, label in zip(dims, labels, strict=True)]
            if None not in cell:
                trial = *cell[:3], slice(None), *cell[3:]
                values[trial][..., xs.index(x)] = own[trial] if scores is None else scores
    curves = {
        name: ((*SCORE_DIMS, over), values[..., i, :], cube[name].attrs)
        for i, name in enumerate(metrics)
    }
    return cube[["method", "status", *metrics]].assign(curves).assign_coords({over: xs})


def _size_points(
    dataset: Contents, calibrations: Sequence[str], metrics: Sequence[str]
) -> Iterator[_Point]:
    for part in dataset.parts.listed:
        if part.kind != "curves" or part.method not in dataset.store.manifest.methods:
            continue
        finished = set(dataset.places(part.method)).intersection(part.trials)
        arrays = decode(dataset.parts.read(part))
        scores = np.full((len(arrays["points"]), len(calibrations), len(metrics)), np.nan)
        for (c, calibration), (m, metric) in product(
            enumerate(arrays["calibrations"]), enumerate(arrays["metrics"])
        ):
            is_shown = calibration in calibrations and metric in metrics
            if is_shown and _is_current(dataset.store, metric, arrays["codes"][m]):
                column = calibrations.index(calibration), metrics.index(metric)
                scores[:, *column] = arrays["values"][:, c, m]
        for (repeat, fold, size), each in zip(arrays["points"].tolist(), scores, strict=True):
            if (repeat, fold) in finished:
                yield _Point(part.method, (repeat, fold), size, each)


def _is_current(store: Snapshot, metric: str, code: str) -> bool:
    """Whether a metric's name still means the code that it did when a curve was scored."""
    if metric in store.manifest.added_metrics:
        return store.manifest.metric_code.get(metric) == code
    return not code


def _budget_points(
    dataset: Contents, calibrations: Sequence[str], metrics: Sequence[str]
) -> Iterator[_Point]:
    """At each budget, take the scores of the outer fit of the candidate that leads there."""
    notes, manifest = dataset.notes(), dataset.store.manifest
    fits = {fit.key: fit.scores for fit in notes.leaders}
    for search in notes.searches:
        if search.method not in manifest.methods:
            continue
        places = search.places(split_shape(manifest, dataset.name))
        for place, (budget, leader) in product(places, search.leaders.items()):
            if leader is not None and leader == search.best:
                yield _Point(search.method, place, budget, None)
                continue
            scores = {} if leader is None else fits.get((search.method, place, leader), {})
            table = [[scores.get(c, {}).get(m, np.nan) for m in metrics] for c in calibrations]
            yield _Point(search.method, place, budget, np.array(table))
