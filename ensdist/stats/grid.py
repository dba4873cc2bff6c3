"""The grid: any source of scores, laid out by dataset, method, calibration, repeat and fold.

A cube is indexed by algorithm and base, a table by whatever its author chose. The statistics read
neither: they read a grid, an `xarray.Dataset` with a `method` dimension, a `status` and the
coordinates `algorithm(method)` and `base(method)`.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from ensdist.cube import (
    ALGORITHMS,
    DIAGNOSTICS,
    METRICS,
    PAPER_METHODS,
    SCORE_DIMS,
    TRIAL_DIMS,
    Status,
)
from ensdist.errors import InputError

GRID_DIMS = ("dataset", "method", "calibration", "repeat", "fold")
GRID_TRIAL_DIMS = ("dataset", "method", "repeat", "fold")

KNOWN_METRICS = {metric.name: metric for metric in METRICS}
DIAGNOSTIC_NAMES = tuple(diagnostic.name for diagnostic in DIAGNOSTICS)

#: The label of a dimension that a source does not have.
UNNAMED = {
    "dataset": "data", "algorithm": "method", "base": "none",
    "calibration": "none", "repeat": 0, "fold": 0,
}  # fmt: skip


def grid_from_cube(cube: xr.Dataset) -> xr.Dataset:
    """The grid of a cube or of any slice of one. Only finished trials have scores."""
    names = [name for name in cube.data_vars if _is_score(cube[name])]
    if not names or "algorithm" not in cube.coords:
        raise InputError(
            "This is not a cube: it needs an 'algorithm' coordinate and a metric. Open one with "
            "ensdist.open_cube(store), or pass a DataFrame of scores."
        )
    labels = {dim: labels_of(cube, dim) for dim in SCORE_DIMS}
    # A running study writes `status` last, so it is read first.
    if "status" in cube:
        status = _values(cube["status"], TRIAL_DIMS)
        planned = (status > Status.NOT_PLANNED).any(axis=(0, 3, 4))
    else:
        status = np.full([len(labels[dim]) for dim in TRIAL_DIMS], Status.DONE)
        planned = ~np.isnan(_values(cube[names[0]], SCORE_DIMS)).all(axis=(0, 3, 4, 5))
    places = _method_places(cube, planned)
    rows, columns = np.array(list(places.values()), dtype=int).reshape(-1, 2).T
    status = status[:, rows, columns]

    variables: dict[Hashable, Any] = {"status": (GRID_TRIAL_DIMS, status)}
    for name in names:
        if name in DIAGNOSTIC_NAMES:
            values = _values(cube[name], TRIAL_DIMS)[:, rows, columns]
            variables[name] = (GRID_TRIAL_DIMS, np.where(status == Status.DONE, values, np.nan))
        else:
            values = _values(cube[name], SCORE_DIMS)[:, rows, columns]
            values = np.where(status[:, :, None] == Status.DONE, values, np.nan)
            variables[name] = (GRID_DIMS, values, metric_attrs(str(name)) | cube[name].attrs)
    families = {
        name: (labels["algorithm"][row], labels["base"][column])
        for name, (row, column) in places.items()
    }
    return assemble(variables, labels, families, dict(cube.attrs))


def assemble(
    variables: Mapping[Hashable, Any],
    labels: Mapping[str, Sequence[Any]],
    families: Mapping[str, tuple[str, str]],
    attrs: Mapping[str, Any],
) -> xr.Dataset:
    """Label a grid. `families` gives each method's algorithm and base, in the arrays' order."""
    coords: dict[str, Any] = {dim: list(labels[dim]) for dim in GRID_DIMS if dim != "method"}
    coords["method"] = np.array(list(families), dtype=object)
    coords["algorithm"] = ("method", [algorithm for algorithm, _ in families.values()])
    coords["base"] = ("method", [base for _, base in families.values()])
    return xr.Dataset(variables, coords, attrs)


def _method_places(cube: xr.Dataset, planned: ArrayLike) -> dict[str, tuple[int, int]]:
    """The position along `algorithm` and `base` of each planned method, in the paper's order."""
    algorithms, bases = labels_of(cube, "algorithm"), labels_of(cube, "base")
    if "method" in cube.variables:
        names = _values(cube["method"], ("algorithm", "base")).tolist()
    else:
        names = [[method_label(algorithm, base) for base in bases] for algorithm in algorithms]
    places = {names[row][column]: (row, column) for row, column in np.argwhere(planned).tolist()}
    named = [name for name in places if isinstance(name, str) and name]
    return {name: places[name] for name in paper_order(named)}


def families_of(grid: xr.Dataset | xr.DataArray) -> dict[str, tuple[str, str]]:
    """Each method's algorithm and base."""
    methods, algorithms, bases = (grid[c].values.tolist() for c in ("method", "algorithm", "base"))
    return dict(zip(methods, zip(algorithms, bases, strict=True), strict=True))


def paper_order(methods: Sequence[str]) -> list[str]:
    """The paper's methods in the order of its Table 2, then the others as they came."""
    ours = [name for name in PAPER_METHODS if name in methods]
    return ours + [name for name in methods if name not in PAPER_METHODS]


def method_label(algorithm: str, base: str) -> str:
    """The name of an algorithm on a base, where the source does not give it."""
    return f"{algorithm}ET" if base == "ET" and algorithm in ALGORITHMS else algorithm


def method_family(method: str) -> tuple[str, str]:
    """The algorithm and base that a method's name stands for.

    >>> method_family("RotbET"), method_family("SVM")
    (('Rotb', 'ET'), ('SVM', 'none'))
    """
    if method in ALGORITHMS:
        return method, "DT"
    return (method.removesuffix("ET"), "ET") if method in PAPER_METHODS else (method, "none")


def metric_attrs(name: str) -> dict[str, str]:
    """The title and direction of one of our metrics; of another, only the title."""
    return KNOWN_METRICS[name].attrs if name in KNOWN_METRICS else {"long_name": name}


def metric_names(grid: xr.Dataset) -> list[str]:
    """The grid's metrics: ours in their usual order, then the others."""
    names = [str(name) for name, variable in grid.items() if "calibration" in variable.dims]
    ours = [name for name in KNOWN_METRICS if name in names]
    return ours + [name for name in names if name not in KNOWN_METRICS]


def labels_of(cube: xr.Dataset, dim: str) -> list[Any]:
    """The labels along a dimension, also when a slice has reduced it to one or removed it."""
    if dim in cube.coords or dim in cube.dims:
        return np.atleast_1d(cube[dim].values).tolist()
    return [UNNAMED[dim]]


def _is_score(variable: xr.DataArray) -> bool:
    known = variable.name in (*KNOWN_METRICS, *DIAGNOSTIC_NAMES, "score")
    return known or "direction" in variable.attrs


def _values(variable: xr.DataArray, dims: Sequence[str]) -> NDArray[Any]:
    if extra := [dim for dim in variable.dims if dim not in dims]:
        raise InputError(
            f"{variable.name!r} has the dimension {extra[0]!r}, which a cube lacks. "
            f"Select one value of it first, with .sel({extra[0]}=...)."
        )
    return np.asarray(variable.variable.set_dims(dims).values)
