"""Scores: one metric of some methods on some datasets, with every gap accounted for."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypedDict, Unpack

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ensdist.cube import Status
from ensdist.errors import InputError, suggest
from ensdist.stats.frames import grid_from_frame
from ensdist.stats.gaps import IncompleteError, Missing, apply_policy, find_gaps
from ensdist.stats.grid import families_of, grid_from_cube, metric_names
from ensdist.stats.wording import calibration_name, count, listing

log = logging.getLogger(__name__)

Results: TypeAlias = xr.Dataset | xr.DataArray | pd.DataFrame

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


@dataclass(frozen=True, eq=False)
class Scores:
    """One metric under one calibration, ready to be tested. Made by `select_scores`."""

    #: (dataset, method, repeat, fold), with the coordinates `algorithm` and `base`.
    folds: xr.DataArray
    #: Datasets by methods: the mean over the folds. NaN only where a method is to rank last.
    means: pd.DataFrame
    metric: str
    calibration: str
    #: The metric in words, with the calibration if there is a choice of them.
    title: str
    lower_is_better: bool
    #: Per dataset, a fold's test rows over its training rows. NaN where that is not known.
    test_ratio: pd.Series
    #: The incomplete cells: dataset, method, found, expected (folds), reason.
    gaps: pd.DataFrame
    #: Datasets that were asked for, whether or not they could be used.
    n_asked: int
    #: What a reader must be told: gaps, the policy applied, assumptions.
    notes: tuple[str, ...]
    #: The algorithm and base of every method in the source, selected or not.
    families: dict[str, tuple[str, str]]
    #: The study's defaults.
    alpha: float = 0.05
    fold_test: str = "corrected"

    @property
    def datasets(self) -> list[str]:
        return self.means.index.tolist()

    @property
    def methods(self) -> list[str]:
        return self.means.columns.tolist()

    @property
    def sign(self) -> int:
        """The factor that makes higher better."""
        return -1 if self.lower_is_better else 1

    @property
    def merit(self) -> NDArray[np.float64]:
        """(datasets, methods): the means with higher better, and a gap worse than any score."""
        means = self.means.to_numpy()
        return np.where(np.isnan(means), -np.inf, self.sign * means)

    @property
    def coverage(self) -> str:
        """N in words, such as "N = 18 of 19 datasets"."""
        return coverage(len(self.means), self.n_asked)

    def level(self, alpha: float | None) -> float:
        """The level of significance to use: the one given, or the study's."""
        if alpha is not None and not 0 < alpha < 1:
            raise InputError(f"alpha must lie between 0 and 1, not {alpha}. The usual is 0.05.")
        return self.alpha if alpha is None else alpha

    def position(self, method: str) -> int:
        """The column of a method that the user named."""
        if method in self.methods:
            return self.methods.index(method)
        if method in set(self.gaps["method"]):
            raise InputError(
                f"{method!r} was left out because its scores are incomplete. Finish its trials, "
                "or keep it with --missing rank-last."
            )
        raise InputError(f"There is no method {method!r}. {suggest(method, self.methods)}")


Source: TypeAlias = Results | Scores


def by_method(source: Results) -> xr.Dataset:
    """Lay out any source of scores by `dataset, method, calibration, repeat, fold`.

    Parameters
    ----------
    source
        A cube, a slice or one variable of a cube, or a wide or long DataFrame.

    Returns
    -------
    xarray.Dataset
        The metrics, and `status` and the diagnostics without `calibration`. Every function that
        takes a cube takes this too, and saves the conversion.

    Examples
    --------
    >>> table = pd.DataFrame({"A": [0.9, 0.8], "B": [0.7, 0.6]}, index=["iris", "wine"])
    >>> by_method(table)["score"].sel({"dataset": "wine", "method": "A"}).item()
    0.8
    """
    if isinstance(source, pd.DataFrame):
        return grid_from_frame(source)
    if isinstance(source, xr.DataArray):
        source = source.to_dataset(name=source.name or "score")
    if not isinstance(source, xr.Dataset):
        raise InputError(
            f"Scores must be a cube or a DataFrame, not {type(source).__name__}. "
            "Open a store with ensdist.open_cube(store)."
        )
    if "method" not in source.dims:
        return grid_from_cube(source)
    is_grid = "status" in source and {"dataset", "calibration", "repeat", "fold"} <= {*source.dims}
    return source if is_grid else grid_from_frame(source.to_dataframe().reset_index())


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


def coverage(used: int, asked: int) -> str:
    """N in words."""
    return f"N = {count(used, 'dataset')}" if used == asked else f"N = {used} of {asked} datasets"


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
