"""What the columns of someone's table are: which say whose a score is, and which hold scores."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ensdist.errors import InputError
from ensdist.stats.grid import GRID_DIMS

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
#: What pandas, R and our reader call a column that has no header, or that numbers the rows.
_NAMELESS = re.compile(r"|id|no|name|index|(unnamed|column)\d+")
_BLANKS = frozenset(("", "?", "-", "--", "\u2013", "\u2014", "na", "n/a", "nan", "null", "none"))


def folded(text: Any) -> str:
    """Without case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", str(text).casefold())


def split_columns(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The keys, as text under the names of their roles, and all the other columns as they are."""
    nameless = [header for header in frame if _NAMELESS.fullmatch(folded(header))]
    frame = frame.drop(columns=[header for header in nameless if frame[header].isna().all()])
    by_folded = {folded(header): header for header in reversed(frame.columns)}
    roles = {
        role: by_folded[found[0]]
        for role, headers in _HEADERS.items()
        if (found := [header for header in headers if header in by_folded])
    }
    if "method" not in roles and "algorithm" not in roles:
        roles.pop("base", None)  # In a wide table, "base" is a method's name.

    first = frame.columns[0]
    if first not in roles.values():
        if "dataset" not in roles and (_is_text(frame[first]) or (first in nameless and not roles)):
            roles["dataset"] = first
        elif first in nameless:
            frame = frame.drop(columns=first)
    keys = pd.DataFrame({role: _labels(frame[name]) for role, name in roles.items()}, frame.index)
    return keys, frame.drop(columns=list(roles.values()))


def read_numbers(keys: pd.DataFrame, cells: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """The columns of scores. One of words is left out; a word among numbers is refused."""
    numbers = {}
    for name, column in cells.items():
        if _is_text(column):
            notes.append(f"The column {name!r} holds words rather than scores, and is left out.")
            continue
        numbers[name], unreadable = _parse(column)
        if unreadable.any():
            row = unreadable.idxmax()
            raise InputError(
                f"Row {row + 1} below the header ({describe(keys.loc[row])}), column {name!r}: "
                f"{column[row]!r} is not a number. Correct it, or leave the cell blank."
            )
    if not numbers:
        raise InputError(
            "No column holds scores. Give a 'dataset' column and a column of numbers for each "
            "method, or the columns 'dataset', 'method' and one for each metric."
        )
    return pd.DataFrame(numbers)


def describe(key: pd.Series) -> str:
    """A row's keys in words."""
    return ", ".join(f"{role} {key[role]!r}" for role in GRID_DIMS if role in key)


def _labels(column: pd.Series) -> pd.Series:
    def text(value: Any) -> str:
        whole = isinstance(value, float) and value.is_integer()
        return str(int(value) if whole else value).strip()

    codes, values = pd.factorize(column)
    return pd.Series(np.array([*map(text, values), ""], dtype=object)[codes], column.index)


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
