"""Choosing the scores to compare: a metric, a calibration, datasets and methods."""

import logging
import re
from collections.abc import Sequence
from typing import TypedDict, Unpack

import numpy as np
import pandas as pd
import xarray as xr

from ensdist.cube import Status
from ensdist.errors import InputError, suggest
from ensdist.phrases import listing
from ensdist.stats.gaps import IncompleteError, Missing, apply_policy, find_gaps
from ensdist.stats.grid import families_of, metric_names
from ensdist.stats.scores import Scores
from ensdist.stats.sources import Results, Source, by_method
from ensdist.stats.wording import calibration_name

log = logging.getLogger(__name__)

_SOUNDS_LOWER = re.compile(r"err|loss|mse|mae|brier|time|seconds|cost|rank", re.IGNORECASE)


class Selection(TypedDict, total=False):
    """The options of `select_scores`, which the other functions accept and pass on."""

    metric: str | None
    calibration: str | None
    datasets: Sequence[str] | None
    methods: Sequence[str] | None
    lower_is_better: bool | None
    missing: Missing | None
    test_ratio: float | None


def select_scores(
    source: Results,
    *,
    metric: str | None = None,
    calibration: str | None = None,
    datasets: Sequence[str] | None = None,
    methods: Sequence[str] | None = None,
    lower_is_better: bool | None = None,
    missing: Missing | None = None,
    test_ratio: float | None = None,
) -> Scores:
    """Choose what to compare, and settle what to do about missing scores.

    The other functions call this with their spare keywords. Call it yourself to make several
    analyses of one selection, and pass them the result.

    Parameters
    ----------
    source
        A cube, a slice of one, or a wide or long DataFrame.
    metric, calibration
        By default accuracy without calibration, or else the first that the source has.
    datasets, methods
        By default all.
    lower_is_better
        By default the metric's own direction, and higher for a metric that has none.
    missing
        What to do when a method lacks any fold of a dataset: "drop-dataset", "drop-method" or
        "rank-last". By default datasets are dropped, or methods if no dataset would be left.
    test_ratio
        Test rows over training rows, for the corrected t-test. By default 1 / (folds - 1).

    Examples
    --------
    >>> table = pd.DataFrame({"A": [0.9, 0.8], "B": [0.7, None]}, index=["iris", "wine"])
    >>> scores = select_scores(table)
    >>> print(scores.coverage, *scores.notes, sep="\\n")
    N = 1 of 2 datasets
    Incomplete: B on wine (blank).
    Policy drop-dataset: left out the dataset wine.
    """
    grid = by_method(source)
    if not grid["status"].size:
        raise IncompleteError("There are no scores: no trial is planned. Run the study first.")
    notes = [*grid.attrs.get("notes", ()), *_unavailable(grid)]
    metric = _choose_metric(grid, metric, notes)
    calibrations = grid["calibration"].values.tolist()
    calibration = _choose("calibration", calibration, calibrations, "none")
    lower_is_better = _choose_direction(grid[metric], lower_is_better, notes)
    title = grid[metric].attrs.get("long_name", metric)
    if calibrations != ["none"]:
        title = f"{title} ({calibration_name(calibration)})"

    part = _subset(grid[[metric, "status"]], dataset=datasets, method=methods)
    n_asked = part.sizes["dataset"]
    if n_asked == grid.sizes["dataset"]:
        n_asked += len(grid.attrs.get("unavailable", ()))
    folds = part[metric].sel(calibration=calibration, drop=True).astype(float)
    complete, gaps = find_gaps(folds, part["status"].values, notes)
    rows, columns = apply_policy(complete, gaps, missing, title, notes)
    ratios = _test_ratios(part["status"], test_ratio)[rows]
    usable = np.isfinite(folds.values) & complete.to_numpy()[:, :, None, None]
    folds = folds.copy(data=np.where(usable, folds.values, np.nan))
    folds = folds.isel(dataset=rows, method=columns)
    return Scores(
        folds=folds,
        means=folds.mean(["repeat", "fold"]).to_pandas(),
        metric=metric,
        calibration=calibration,
        title=title,
        lower_is_better=lower_is_better,
        test_ratio=ratios,
        gaps=gaps,
        n_asked=n_asked,
        notes=tuple(notes),
        families=families_of(grid),
        alpha=grid.attrs.get("alpha", Scores.alpha),
        fold_test=grid.attrs.get("fold_test", Scores.fold_test),
    )


def as_scores(source: Source, **selection: Unpack[Selection]) -> Scores:
    """Select scores for a caller who will not see the notes, and so log them."""
    if isinstance(source, Scores):
        if selection:
            raise TypeError(
                f"These scores are already selected: {listing(selection)} cannot apply."
            )
        return source
    scores = select_scores(source, **selection)
    for note in scores.notes:
        log.warning(note)
    return scores


def _unavailable(grid: xr.Dataset) -> list[str]:
    if not (skipped := list(grid.attrs.get("unavailable", ()))):
        return []
    present = grid.sizes["dataset"]
    return [
        f"These results cover {present} of {present + len(skipped)} datasets: "
        f"{listing(skipped)} {'was' if len(skipped) == 1 else 'were'} unavailable."
    ]


def _choose(noun: str, wanted: str | None, choices: list[str], usual: str) -> str:
    if not choices:
        raise InputError(f"The scores have no {noun}. Select less narrowly.")
    if wanted is None:
        return usual if usual in choices else choices[0]
    by_folded = {choice.casefold(): choice for choice in choices}
    if wanted not in choices and wanted.casefold() not in by_folded:
        raise InputError(f"The scores have no {noun} {wanted!r}. {suggest(wanted, choices)}")
    return wanted if wanted in choices else by_folded[wanted.casefold()]


def _choose_metric(grid: xr.Dataset, wanted: str | None, notes: list[str]) -> str:
    names = metric_names(grid)
    metric = _choose("metric", wanted, names, "acc" if "acc" in names else "accuracy")
    if wanted is None and metric != "acc" and len(names) > 1:
        notes.append(f"Of {listing(names)}, {metric} is compared. Choose another with --metric.")
    return metric


def _choose_direction(variable: xr.DataArray, lower: bool | None, notes: list[str]) -> bool:
    name, declared = str(variable.name), variable.attrs.get("direction")
    if lower is None:
        if declared is None and _SOUNDS_LOWER.search(name):
            notes.append(f"Higher {name} is taken as better. If it is not, use --lower-is-better.")
        return declared == "lower"
    if declared and lower != (declared == "lower"):
        notes.append(f"{declared.capitalize()} {name} is better, but the opposite was asked for.")
    return lower


def _subset(grid: xr.Dataset, **wanted: Sequence[str] | None) -> xr.Dataset:
    for dim, names in wanted.items():
        if names is None:
            continue
        names = [names] if isinstance(names, str) else list(names)
        labels = grid[dim].values.tolist()
        if unknown := [name for name in names if name not in labels]:
            raise InputError(f"There is no {dim} {unknown[0]!r}. {suggest(unknown[0], labels)}")
        grid = grid.isel({dim: np.isin(labels, names)})
    for dim in wanted:
        if not grid.sizes[dim]:
            raise InputError(f"No {dim} is selected. Choose at least one.")
    return grid


def _test_ratios(status: xr.DataArray, given: float | None) -> pd.Series:
    if given is not None and not 0 < given < np.inf:
        raise InputError(f"test_ratio must be above 0, not {given}. An 80/20 split has 0.25.")
    folds = (status.values > Status.NOT_PLANNED).any(axis=1).sum(axis=2).max(axis=1)
    ratios = 1 / np.where(folds > 1, folds - 1, np.nan)
    return pd.Series(given or ratios, status.indexes["dataset"], dtype=float)
