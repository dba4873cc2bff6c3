"""Gaps in the scores: finding them, naming them, and the policies that deal with them."""

from typing import Literal, get_args

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ensdist.analysis.wording import capitalised
from ensdist.cube import Status
from ensdist.errors import InputError, suggest
from ensdist.phrases import count, listing

Missing = Literal["drop-dataset", "drop-method", "rank-last"]


class IncompleteError(InputError):
    """So many scores are missing that nothing can be compared."""


def find_gaps(
    folds: xr.DataArray, status: NDArray[np.integer], applies: pd.DataFrame, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Find the cells that have a score for every fold, and list what the others lack.

    A cell that does not apply is neither complete nor a gap.
    """
    datasets, methods = folds.indexes["dataset"], folds.indexes["method"]
    scored = np.isfinite(folds.values)
    due = (scored | (status == Status.PENDING) | (status == Status.FAILED)).any(axis=1)
    expected, found = due.sum(axis=(1, 2)), scored.sum(axis=(2, 3))
    # A metric can be undefined on a fold, for every method alike: AUC on a single class.
    undefined = ((status == Status.DONE).any(axis=1) & ~due).sum(axis=(1, 2))
    for row in np.flatnonzero((undefined > 0) & (expected > 0)):
        notes.append(
            f"On {datasets[row]}, no method has a score for {count(undefined[row], 'fold')}: "
            f"its means are over the other {expected[row]}."
        )
    complete = (found == expected[:, None]) & (found > 0)

    lacking = ~scored & (due | (expected == 0)[:, None, None])[:, None]
    causes = {
        "failed": status == Status.FAILED,
        "pending": status == Status.PENDING,
        "infinite": np.isinf(folds.values),
        "blank": status == Status.DONE,
    }
    found_causes = [(lacking & cause).any(axis=(2, 3)) for cause in causes.values()]
    reasons = np.select(found_causes, list(causes), "absent")
    rows, columns = np.nonzero(~complete & applies.to_numpy())
    gaps = pd.DataFrame(
        {
            "dataset": datasets[rows],
            "method": methods[columns],
            "found": found[rows, columns],
            "expected": expected[rows],
            "reason": reasons[rows, columns],
        }
    )
    return pd.DataFrame(complete, datasets, methods), gaps


def _name_gaps(gaps: pd.DataFrame) -> str:
    def name(dataset: str, method: str, found: int, expected: int, reason: str) -> str:
        detail = f"{found} of {expected} folds, the rest {reason}" if found else reason
        return f"{method} on {dataset} ({detail})"

    return f"Scores are incomplete for {listing((name(*gap) for gap in gaps.to_numpy()), most=10)}."


def apply_policy(
    complete: pd.DataFrame,
    applies: pd.DataFrame,
    gaps: pd.DataFrame,
    policy: Missing | None,
    title: str,
    notes: list[str],
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Decide which datasets and which methods stay, and add sentences on that to `notes`."""
    if policy is not None and policy not in get_args(Missing):
        raise InputError(f"There is no policy {policy!r}. {suggest(policy, get_args(Missing))}")
    cells = complete.to_numpy()
    # A dataset or method with no complete cell is dropped first, or the policy would drop all.
    rows, columns = cells.any(axis=1), cells.any(axis=0)
    if gaps.empty:
        return rows, columns
    if not cells.any():
        raise IncompleteError(
            f"No method has all its scores for {title} on any dataset. {_name_gaps(gaps)} "
            "Let the study finish, or see `ensdist status` for failures."
        )
    due = applies.to_numpy()
    settled = cells | ~due
    whole_rows = rows & settled[:, columns].all(axis=1)
    whole_columns = columns & settled[rows].all(axis=0)
    policy = policy or ("drop-dataset" if whole_rows.any() else "drop-method")
    rows, columns = {
        "drop-dataset": (whole_rows, columns),
        "drop-method": (rows, whole_columns),
        "rank-last": (rows, np.ones_like(columns)),
    }[policy]
    rows, columns = rows & due[:, columns].any(axis=1), columns & due[rows].any(axis=0)
    if not (rows.any() and columns.any()):
        raise IncompleteError(
            f"{_name_gaps(gaps)} The policy {policy} leaves nothing to compare. "
            "Fill the gaps, or use --missing rank-last."
        )
    actions = []
    if policy == "rank-last":
        actions.append("a method ranks last where it is incomplete")
    for noun, names in (("dataset", complete.index[~rows]), ("method", complete.columns[~columns])):
        if len(names) == 1:
            actions.append(f"the {noun} {names[0]} is left out")
        elif len(names):
            actions.append(f"the {noun}s {listing(names)} are left out")
    outcome = capitalised(", and ".join(actions))
    # The policy has no say over a dataset or a method that has no complete cell.
    if policy == "rank-last" or cells[~rows].any() or cells[:, ~columns].any():
        outcome += f" (policy {policy})"
    notes += [_name_gaps(gaps), f"{outcome}."]
    return rows, columns
