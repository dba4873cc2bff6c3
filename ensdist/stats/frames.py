"""Anyone's table of scores, wide or long, as a grid. `docs/statistics.md` shows the layouts."""

import math
import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ensdist.cube import Status
from ensdist.errors import InputError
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
from ensdist.stats.wording import listing

#: Cells of one metric's grid: 400 MB.
MAX_CELLS = 50_000_000

#: The headers that give a column its role, most telling first, without case or punctuation.
_HEADERS = {
    "dataset": ("dataset", "datasets", "datasetname", "datasetid", "data", "task", "taskid",
                "problem", "benchmark"),
    "method": ("method", "methods", "methodname", "classifier", "classifiername", "model",
               "modelname", "learner", "learnerid", "estimator", "approach"),
    "algorithm": ("algorithm", "algorithmname"),
    "base": ("base",),
    "calibration": ("calibration",),
    "repeat": ("repeat", "repetition", "rep", "run", "seed", "resample"),
    "fold": ("fold", "foldid", "cvfold", "split"),
    "metric": ("metric", "measure"),
    "status": ("status",),
}  # fmt: skip
_ROW_LABEL = re.compile(r"|id|no|name|index|unnamed\d+|column0")
_SUMMARY_ROW = re.compile(r"(mean|average|avg|median)(rank|ranks|score|accuracy)?|total|rank")
_BLANKS = frozenset(("", "?", "-", "--", "\u2013", "\u2014", "na", "n/a", "nan", "null", "none"))


def grid_from_frame(frame: pd.DataFrame) -> xr.Dataset:
    """The grid of a table. Whatever was assumed about its layout is in the attribute `notes`."""
    frame = _with_index_as_columns(frame).dropna(how="all")
    if frame.empty:
        raise InputError("The table has no scores. It needs a header and a row for each dataset.")
    notes: list[str] = []
    keys, cells = _split_columns(frame, notes)
    keys, cells = _without_summary_rows(keys, cells, notes)
    if "method" in keys and not _is_transposed(keys, cells):
        keys, values = _long(keys, cells, notes)
    else:
        keys, values = _wide(keys, cells, notes)
    if "metric" in keys:
        keys, values = _metrics_as_columns(keys, values)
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


def _folded(header: Any) -> str:
    return re.sub(r"[\W_]+", "", str(header).casefold())


def _split_columns(frame: pd.DataFrame, notes: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The columns that say whose a score is, under our names, and all the other columns."""
    by_folded = {_folded(header): header for header in reversed(frame.columns)}
    roles = {
        role: by_folded[found[0]]
        for role, headers in _HEADERS.items()
        if (found := [header for header in headers if header in by_folded])
    }
    if "method" not in roles and "algorithm" not in roles:
        roles.pop("base", None)  # In a wide table, "base" is a method's name.
    others = [header for header in frame.columns if header not in roles.values()]
    first = frame.columns[0]
    if first in others and (_ROW_LABEL.fullmatch(_folded(first)) or _is_text(frame[first])):
        counts_rows = not _is_text(frame[first]) and len(roles) > 0
        if "dataset" not in roles and not counts_rows:
            roles["dataset"] = first
        if roles.get("dataset") == first or counts_rows:
            others.remove(first)

    keys = pd.DataFrame({role: _labels(frame[header]) for role, header in roles.items()})
    keys = keys.reindex(frame.index)
    if "status" in keys:
        keys["status"] = keys["status"].map({x: _status(x) for x in keys["status"].unique()})
        keys = keys[keys["status"] != Status.NOT_PLANNED]
    if "algorithm" in keys and "method" not in keys:
        bases = keys.get("base", ["none"] * len(keys))
        keys["method"] = list(map(method_label, keys["algorithm"], bases))
    for role in keys.columns.intersection([*GRID_DIMS, "metric"]):
        if role == "calibration":
            keys[role] = keys[role].replace("", "none")
        elif (blank := keys[role] == "").any():
            raise InputError(
                f"Row {blank.idxmax() + 1} below the header has no {role}. "
                "Fill it in, or remove the row."
            )
    if keys.columns.empty:
        keys["dataset"] = [f"row {row + 1}" for row in keys.index]
        notes.append("No column names the datasets, so each row is taken as one dataset.")
    empty = [name for name in others if _ROW_LABEL.fullmatch(_folded(name))]
    empty = [name for name in empty if frame[name].isna().all()]
    return keys, frame.loc[keys.index, others].drop(columns=empty)


def _labels(column: pd.Series) -> pd.Series:
    def text(value: Any) -> str:
        whole = isinstance(value, float) and value.is_integer()
        return str(int(value) if whole else value).strip()

    codes, values = pd.factorize(column)
    return pd.Series(np.array([*map(text, values), ""], dtype=object)[codes], column.index)


def _status(label: str) -> int:
    """Our status by name or number. Another tool's says nothing: its blank scores do."""
    known = {_folded(key): status for status in Status for key in (status.name, status.value)}
    return known.get(_folded(label), Status.DONE)


def _without_summary_rows(
    keys: pd.DataFrame, cells: pd.DataFrame, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    for role in keys.columns.intersection(["dataset", "repeat", "fold"]):
        if found := [x for x in keys[role].unique() if _SUMMARY_ROW.fullmatch(_folded(x))]:
            notes.append(f"Left out as a summary, not a {role}: {listing(map(repr, found))}.")
            keys = keys[~keys[role].isin(found)]
    return keys, cells.loc[keys.index]


def _is_transposed(keys: pd.DataFrame, cells: pd.DataFrame) -> bool:
    """Whether the rows are methods and the columns datasets, not metrics of one dataset."""
    metrics = {*KNOWN_METRICS, "accuracy", "error", "score"}
    return (
        keys.columns.intersection(["dataset", "repeat", "fold", "metric"]).empty
        and cells.shape[1] > 1
        and metrics.isdisjoint(cells.columns.str.casefold())
    )


def _long(
    keys: pd.DataFrame, cells: pd.DataFrame, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row is one method's, and each numeric column is a metric."""
    values = _numbers(keys, cells, notes)
    ours = {name.casefold(): name for name in values if name.casefold() in KNOWN_METRICS}
    return keys, values.rename(columns={name: folded for folded, name in ours.items()})


def _wide(
    keys: pd.DataFrame, cells: pd.DataFrame, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each numeric column is a method, or a dataset if the rows are methods."""
    values = _numbers(keys, cells, notes)
    role = "dataset" if "method" in keys else "method"
    if role == "dataset":
        notes.append("Each row is taken as a method and each column as a dataset.")
    keys = pd.concat([keys.assign(**{role: name}) for name in values])
    return keys, pd.DataFrame({"score": values.to_numpy().ravel(order="F")}, keys.index)


def _numbers(keys: pd.DataFrame, cells: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """The columns of scores. One of words is left out; a word among numbers is refused."""
    numbers = {}
    for name, column in cells.items():
        if _is_text(column):
            notes.append(f"The column {name!r} holds no numbers and is left out.")
            continue
        numbers[name], unreadable = _parse(column)
        if unreadable.any():
            row = unreadable.idxmax()
            raise InputError(
                f"Row {row + 1} below the header ({_describe(keys.loc[row])}), column {name!r}: "
                f"{column[row]!r} is not a number. Correct it, or leave the cell blank."
            )
    if not numbers:
        raise InputError(
            "No column holds scores. Give a 'dataset' column and a column of numbers for each "
            "method, or the columns 'dataset', 'method' and one for each metric."
        )
    return pd.DataFrame(numbers)


def _parse(column: pd.Series) -> tuple[pd.Series, pd.Series]:
    """A column's numbers, and which cells are neither a number nor blank."""
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float), pd.Series(False, column.index)
    text = _labels(column).astype(str)
    # "85.2 ± 1.3" and "85.2%" are how published tables write 85.2.
    bare = text.str.replace(r"\s*%?\s*((±|\+/?-)\s*[\d.]+\s*%?)?$", "", regex=True)
    numbers = pd.to_numeric(bare, errors="coerce").astype(float)
    return numbers, numbers.isna() & ~text.str.casefold().isin(_BLANKS)


def _is_text(column: pd.Series) -> bool:
    numbers, unreadable = _parse(column)
    has_digits = column[unreadable].astype(str).str.match(r"[-+]?\d*[.,]\d").any()
    return bool(unreadable.sum() > numbers.notna().sum() and not has_digits)


def _metrics_as_columns(
    keys: pd.DataFrame, values: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    if values.shape[1] > 1:
        raise InputError(
            f"With a 'metric' column there must be one column of values, not "
            f"{listing(map(repr, values))}. Remove the others."
        )
    _refuse_repeats(keys)
    others = keys.drop(columns=["metric", "status"], errors="ignore")
    table = others.assign(metric=keys["metric"], value=values.iloc[:, 0].to_numpy())
    table = table.pivot(index=list(others), columns="metric", values="value")
    table = table.reindex(pd.MultiIndex.from_frame(others.drop_duplicates()))
    values = table[keys["metric"].unique()].reset_index(drop=True)
    return table.index.to_frame(index=False), values


def _refuse_repeats(keys: pd.DataFrame) -> None:
    keys = keys[keys.columns.intersection([*GRID_DIMS, "metric"])]
    if (repeated := keys.duplicated().to_numpy()).any():
        second = keys.iloc[repeated.argmax()]
        first = (keys == second).all(axis=1).idxmax()
        raise InputError(
            f"Rows {first + 1} and {second.name + 1} below the header both hold "
            f"{_describe(second)}. Remove one, or tell them apart in columns named 'method', "
            "'repeat' or 'fold'."
        )


def _describe(key: pd.Series) -> str:
    return ", ".join(f"{role} {key[role]!r}" for role in GRID_DIMS if role in key)


def _scatter(keys: pd.DataFrame, values: pd.DataFrame) -> xr.Dataset:
    """Put each row in its place. A place without a row is not planned."""
    _refuse_repeats(keys)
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
