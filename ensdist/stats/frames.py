"""Anyone's table of scores, wide or long, as a grid. `docs/statistics.md` shows the layouts."""

import math
import re
from collections.abc import Hashable
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import xarray as xr

from ensdist.cube import Status
from ensdist.errors import InputError
from ensdist.phrases import listing
from ensdist.stats.columns import describe, folded, read_numbers, split_columns
from ensdist.stats.grid import (
    DIAGNOSTIC_NAMES,
    GRID_DIMS,
    GRID_TRIAL_DIMS,
    KNOWN_METRICS,
    UNNAMED,
    assemble,
    method_family,
    method_label,
    metric_attrs,
    paper_order,
)

#: Cells of one metric's grid: 400 MB.
MAX_CELLS = 50_000_000

_SUMMARY_ROW = re.compile(r"(mean|average|avg|median)(rank|ranks|score|accuracy)?|total|rank")


def grid_from_frame(frame: pd.DataFrame) -> xr.Dataset:
    """The grid of a table. Whatever was assumed about its layout is in the attribute `notes`."""
    frame = _with_index_as_columns(frame).dropna(how="all")
    if frame.empty:
        raise InputError("The table has no scores. It needs a header and a row for each dataset.")
    notes: list[str] = []
    keys, cells = split_columns(frame)
    keys = _completed(_rows_of_scores(keys, notes), notes)
    values = read_numbers(keys, cells.loc[keys.index], notes)
    if "method" not in keys or _is_transposed(keys, values):
        keys, values = _lengthen(keys, values, notes)
    _refuse_repeats(keys)
    _refuse_respellings(keys)
    if "metric" in keys:
        keys, values = _metrics_as_columns(keys, values)
    ours = {name.casefold(): name for name in values if name.casefold() in KNOWN_METRICS}
    values = values.rename(columns={typed: name for name, typed in ours.items()})
    return _scatter(keys, values).assign_attrs(notes=notes)


def _with_index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    headers = pd.Index([str(name).strip() for name in frame.columns])
    if headers.has_duplicates:
        raise InputError(
            f"Two columns are named {headers[headers.duplicated()][0]!r}. Rename or remove one."
        )
    frame = frame.set_axis(headers, axis=1)
    index = frame.index
    if index.names == [None] and pd.api.types.is_integer_dtype(index):
        return frame.reset_index(drop=True)
    names = [name or f"Unnamed: {level}" for level, name in enumerate(index.names)]
    return frame.rename_axis(names).reset_index(drop=any(name in headers for name in names))


def _rows_of_scores(keys: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Without trials that were never planned, and rows that sum up the others."""
    if "status" in keys:
        # Another tool's status says nothing to us: its blank scores do.
        known = {folded(key): status for status in Status for key in (status.name, status.value)}
        codes = {label: known.get(folded(label), Status.DONE) for label in keys["status"].unique()}
        keys = keys.assign(status=keys["status"].map(codes))
        return keys[keys["status"] != Status.NOT_PLANNED]
    for role in keys.columns.intersection(["dataset", "repeat", "fold"]):
        if found := [x for x in keys[role].unique() if _SUMMARY_ROW.fullmatch(folded(x))]:
            notes.append(f"Left out as a summary, not a {role}: {listing(map(repr, found))}.")
            keys = keys[~keys[role].isin(found)]
    return keys


def _completed(keys: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """With the keys that follow from the others. A key that is blank is refused."""
    if keys.columns.empty:
        notes.append("No column names the datasets, so each row is taken as one dataset.")
        return keys.assign(dataset=[f"row {row + 1}" for row in keys.index])
    if "algorithm" in keys and "method" not in keys:
        bases = keys.get("base", ["none"] * len(keys))
        keys = keys.assign(method=list(map(method_label, keys["algorithm"], bases)))
    if "calibration" in keys:
        keys = keys.assign(calibration=keys["calibration"].replace({"": "none", "None": "none"}))
    for role in _identifying(keys):
        if (blank := keys[role] == "").any():
            raise InputError(
                f"Row {blank.idxmax() + 1} below the header has no {role}. "
                "Fill it in, or remove the row."
            )
    return keys


def _identifying(keys: pd.DataFrame) -> pd.DataFrame:
    return keys[keys.columns.intersection([*GRID_DIMS, "metric"])]


def _is_transposed(keys: pd.DataFrame, values: pd.DataFrame) -> bool:
    """Whether the rows are methods and the columns datasets, not metrics of one dataset."""
    metrics = {*KNOWN_METRICS, "accuracy", "error", "score"}
    return (
        keys.columns.intersection(["dataset", "repeat", "fold", "metric"]).empty
        and values.shape[1] > 1
        and metrics.isdisjoint(values.columns.str.casefold())
    )


def _lengthen(
    keys: pd.DataFrame, values: pd.DataFrame, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each score, where each column is a method, or a dataset if the rows are methods."""
    role = "dataset" if "method" in keys else "method"
    if role == "dataset":
        notes.append("Each row is taken as a method and each column as a dataset.")
    keys = pd.concat([keys.assign(**{role: name}) for name in values])
    return keys, pd.DataFrame({"score": values.to_numpy().ravel(order="F")}, keys.index)


def _metrics_as_columns(
    keys: pd.DataFrame, values: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    if values.shape[1] > 1:
        raise InputError(
            f"With a 'metric' column there must be one column of values, not "
            f"{listing(map(repr, values))}. Remove the others."
        )
    others = keys.drop(columns=["metric", "status"], errors="ignore")
    table = others.assign(metric=keys["metric"], value=values.iloc[:, 0].to_numpy())
    table = table.pivot(index=list(others), columns="metric", values="value")
    table = table.reindex(pd.MultiIndex.from_frame(others.drop_duplicates()))
    values = table[keys["metric"].unique()].reset_index(drop=True)
    return table.index.to_frame(index=False), values


def _refuse_repeats(keys: pd.DataFrame) -> None:
    keys = _identifying(keys)
    if (repeated := keys.duplicated().to_numpy()).any():
        second = keys.iloc[repeated.argmax()]
        first = (keys == second).all(axis=1).idxmax()
        raise InputError(
            f"Rows {first + 1} and {second.name + 1} below the header both hold "
            f"{describe(second)}. Remove one, or tell them apart in columns named 'method', "
            "'repeat' or 'fold'."
        )


def _refuse_respellings(keys: pd.DataFrame) -> None:
    """Two spellings of a name, each with the scores that the other lacks, are a slip."""
    keys = _identifying(keys)
    for role in keys.columns.intersection(["dataset", "method"]):
        names = keys[role].unique()
        plain = pd.Series(
            [" ".join(normalize("NFKC", name).casefold().split()) for name in names], names
        )
        plain = plain.str.rstrip(".")
        if plain.is_unique or keys.assign(**{role: keys[role].map(plain)}).duplicated().any():
            continue
        alike = plain.index[plain == plain[plain.duplicated()].iloc[0]]
        raise InputError(
            f"{listing(map(repr, alike))} look like one {role}, spelt differently. "
            "Spell it one way throughout."
        )


def _scatter(keys: pd.DataFrame, values: pd.DataFrame) -> xr.Dataset:
    """Put each row in its place. A place without a row is not planned."""
    keys = keys.assign(**{dim: UNNAMED[dim] for dim in GRID_DIMS if dim not in keys})
    labels = {dim: keys[dim].unique().tolist() for dim in GRID_DIMS}
    labels["method"] = paper_order(labels["method"])
    shape = {dim: len(labels[dim]) for dim in GRID_DIMS}
    if math.prod(shape.values()) > MAX_CELLS:
        sizes = " x ".join(f"{size:,} {dim}s" for dim, size in shape.items())
        raise InputError(
            f"The table spans {sizes}, over the limit of {MAX_CELLS:,} cells. Number repeats and "
            "folds alike in every dataset, or compare fewer at a time."
        )
    place = {dim: pd.Index(labels[dim]).get_indexer(keys[dim]) for dim in GRID_DIMS}

    def spread(dims: tuple[str, ...], column: Any, fill: float) -> tuple[Any, ...]:
        array = np.full([shape[dim] for dim in dims], fill)
        array[tuple(place[dim] for dim in dims)] = column
        return dims, array

    status = keys.get("status", Status.DONE)
    variables: dict[Hashable, Any] = {"status": spread(GRID_TRIAL_DIMS, status, 0)}
    for name, column in values.items():
        if name in DIAGNOSTIC_NAMES and values.shape[1] > 1:
            variables[name] = spread(GRID_TRIAL_DIMS, column, np.nan)
        else:
            variables[name] = (*spread(GRID_DIMS, column, np.nan), metric_attrs(str(name)))
    families = {method: method_family(method) for method in labels["method"]}
    if "algorithm" in keys and "base" in keys:
        stated = keys.drop_duplicates("method")[["method", "algorithm", "base"]].to_numpy()
        families |= {method: (algorithm, base) for method, algorithm, base in stated}
    return assemble(variables, labels, families, {})
