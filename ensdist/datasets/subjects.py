"""Whether a column names subjects, such as patients, who each have several rows.

Rows of one subject resemble each other. If they fall on both sides of a split, a model scores well
by recognising the subject, whether or not the column is among its features.
"""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid)$|^(index|idx|row|row.?names?)$)|[a-z]I[dD]$")
SUBJECT_NAME = re.compile(
    r"(?i)(patient|subject|subj|participant|person|individual|volunteer|speaker|writer|user"
    r"|customer|client|donor|animal|student|household)[\W_]*(id|no|nr|nbr|num|number|code|name)?\W*"
    r"|[psu]id|mrn"
)
#: With fewer subjects than this, folds of whole subjects are too coarse to be chosen unasked.
ENOUGH_SUBJECTS = 10
_COLUMNS_COMPARED = 50
_ROWS_SCREENED = 500


def subject_sign(
    name: str, values: NDArray[Any], y: NDArray[Any], others: Iterable[NDArray[Any]]
) -> str | None:
    """What shows that a column of codes or whole numbers names subjects, if anything does."""
    present = ~np.isnan(values)
    codes, distinct = pd.factorize(values[present])
    rows, count = len(codes), len(distinct)
    if count == rows or count < 5 or present.mean() < 0.9 or np.any(distinct % 1):
        return None
    sign = f"it has {count:,} distinct values in {rows:,} rows"
    if SUBJECT_NAME.fullmatch(name):
        return sign
    if ID_NAME.search(name) and count >= max(ENOUGH_SUBJECTS, rows / 50):
        return sign
    if not 2 * ENOUGH_SUBJECTS <= count <= 0.6 * rows:
        return None
    classes = y[present]
    agreement = np.sum(pd.Series(classes).value_counts(normalize=True) ** 2)  # of two rows
    if agreement ** (rows - count) < 1e-6 and is_constant_within(codes, classes):
        return f"{sign}, and each has one class"
    top = np.flatnonzero(present)[:_ROWS_SCREENED]
    compared = islice(others, _COLUMNS_COMPARED if count >= rows / 200 else 0)
    traits = (other[present] for other in compared if is_constant_within(values[top], other[top]))
    varied = (trait for trait in traits if len(pd.unique(trait)) >= ENOUGH_SUBJECTS)
    if sum(is_constant_within(codes, trait) for trait in varied) >= 2:
        return f"{sign}, and other columns repeat with it"
    return None


def is_constant_within(groups: NDArray[Any], values: NDArray[Any]) -> bool:
    """Whether the rows of each group have one value."""
    group, found = pd.factorize(groups, use_na_sentinel=False)
    value = pd.factorize(values, use_na_sentinel=False)[0]
    of_group = np.empty(len(found), np.intp)
    of_group[group] = value
    return bool(np.array_equal(of_group[group], value))
