"""Choosing the scores to compare: a metric, a calibration, datasets and methods."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TypedDict, Unpack

import numpy as np
import xarray as xr

from ensdist.analysis.caveats.caveat import Caveat, carried
from ensdist.analysis.caveats.flaws import study_caveats, with_class
from ensdist.analysis.caveats.passed_over import member_caveats
from ensdist.analysis.scores.applicability import (
    has_units,
    is_foreign,
    measurable_part,
    tasks_of,
    without_imported,
)
from ensdist.analysis.scores.by_method import Results, Source, data_digests, shown_part
from ensdist.analysis.scores.cube_grid import families_of, lead_metric, metric_names
from ensdist.analysis.scores.design import find_design
from ensdist.analysis.scores.gaps import IncompleteError, Missing, apply_policy, find_gaps
from ensdist.analysis.scores.origin import origin_of
from ensdist.analysis.scores.pooling import allow_for_pooling
from ensdist.analysis.scores.scores import Scores
from ensdist.analysis.wording import calibration_name
from ensdist.cube import Status
from ensdist.errors import InputError, suggest
from ensdist.phrases import listing
from ensdist.tasks import TASKS

log = logging.getLogger(__name__)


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
        By default the study's metric or accuracy, without calibration; or else the source's first.
    datasets, methods
        By default all; of a store, those of the study as it was last run. Datasets that hold the
        same data count once.
    lower_is_better
        By default the metric's own direction. A DataFrame that names no metric needs this, unless
        its scores look like accuracies.
    missing
        What to do when a method lacks any fold of a dataset: "drop-dataset", "drop-method" or
        "rank-last". By default datasets are dropped, or methods if no dataset would be left.
    test_ratio
        Test rows over training rows, for the t-test on folds. By default that of the study's
        splits, and for a table 1 / (folds - 1).

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"A": [0.9, 0.8], "B": [0.7, None]}, index=["iris", "wine"])
    >>> scores = select_scores(table)
    >>> print(scores.coverage, *scores.notes, sep="\\n")
    N = 1 of 2 datasets
    Scores are incomplete for B on wine (blank).
    The dataset wine is left out (policy drop-dataset).
    """
    grid = shown_part(source, _names(datasets), _names(methods))
    if not grid["status"].size:
        raise IncompleteError("There are no scores: no trial is planned. Run the study first.")
    chosen = _choose("metric", metric, metric_names(grid), lead_metric(grid))
    calibration = _choose("calibration", calibration, grid["calibration"].values.tolist(), "none")
    lower = _choose_direction(grid[chosen], lower_is_better)

    part = subset(grid[[chosen, "status"]], datasets, methods)
    part, copies = _without_copies(part)
    part, uncalibrated = without_imported(part, calibration)
    part, applies, of_tasks = measurable_part(part, grid, chosen, calibration)
    title = title_of(part, chosen, calibration)
    n_asked = part.sizes["dataset"] + len(part.attrs.get("unavailable", ()))
    folds = part[chosen].sel(calibration=calibration, drop=True).astype(float)
    lacks: list[str] = []
    complete, gaps = find_gaps(folds, part["status"].values, applies, lacks)
    rows, columns = apply_policy(complete, applies, gaps, missing, title, lacks)
    usable = np.isfinite(folds.values) & complete.to_numpy()[:, :, None, None]
    folds = folds.copy(data=np.where(usable, folds.values, np.nan))
    folds = folds.isel(dataset=rows, method=columns)

    caveats = [Caveat("reading", note) for note in grid.attrs.get("notes", ())]
    caveats += [*_unavailable(part), *copies, *uncalibrated, *of_tasks]
    if metric is None:
        caveats += _unasked(grid, chosen, calibration)
    caveats += [
        Caveat("direction", text, chosen, calibration) for text in _reversed(grid[chosen], lower)
    ]
    caveats += [Caveat("gaps", text, chosen, calibration) for text in lacks]
    caveats += carried(grid.attrs.get("caveats", ()), chosen, calibration)
    origin = origin_of(grid)
    scores = Scores(
        folds=folds,
        means=folds.mean(["repeat", "fold"]).to_pandas(),
        applies=applies.loc[rows, columns],
        metric=chosen,
        calibration=calibration,
        title=title,
        lower_is_better=lower,
        has_units=has_units(grid, chosen, lower),
        is_foreign=is_foreign(grid),
        design=find_design(part.isel(dataset=rows), origin, test_ratio),
        gaps=gaps,
        n_asked=n_asked,
        caveats=(),
        families=families_of(grid),
        origin=origin,
        alpha=grid.attrs.get("alpha", Scores.alpha),
        fold_test=grid.attrs.get("fold_test", Scores.fold_test),
    )
    caveats += [*study_caveats(scores), *member_caveats(scores, grid)]
    return allow_for_pooling(replace(scores, caveats=tuple(caveats)), grid)


def as_scores(source: Source, **selection: Unpack[Selection]) -> Scores:
    """Select scores, and log their caveats, since the caller may never look at them."""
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


def title_of(grid: xr.Dataset, metric: str, calibration: str) -> str:
    """A metric in words, with its positive class and its calibration where those matter."""
    title = grid[metric].attrs.get("long_name", metric)
    if origin := origin_of(grid):
        title = with_class(title, metric, origin.narrowed(grid.indexes["dataset"], ()))
    is_plain = grid["calibration"].values.tolist() == ["none"]
    is_plain |= all(task and TASKS[task].calibrations == ("none",) for task in tasks_of(grid))
    return title if is_plain else f"{title} ({calibration_name(calibration)})"


def subset(
    grid: xr.Dataset, datasets: Sequence[str] | None, methods: Sequence[str] | None
) -> xr.Dataset:
    """Select datasets and methods. If datasets are named, unavailable ones do not count in N."""
    part = grid
    for dim, names in (("dataset", datasets), ("method", methods)):
        if names is None:
            continue
        names = _names(names)
        labels = grid[dim].values.tolist()
        if unknown := [name for name in names if name not in labels]:
            if unknown[0] in grid.attrs.get("earlier", {}).get(dim, ()):
                raise InputError(
                    f"The {dim} {unknown[0]!r} is from an earlier run. To include it, pass "
                    "stats.by_method(cube, all_runs=True) in place of the cube."
                )
            raise InputError(f"There is no {dim} {unknown[0]!r}. {suggest(unknown[0], labels)}")
        if not names:
            raise InputError(f"No {dim} is selected. Choose at least one.")
        part = part.isel({dim: np.isin(labels, names)})
    is_whole = part.sizes["dataset"] == grid.sizes["dataset"]
    return part if is_whole else part.assign_attrs(unavailable=[])


def _names(names: Sequence[str] | None) -> list[str]:
    if names is None:
        return []
    return [names] if isinstance(names, str) else list(names)


def _without_copies(grid: xr.Dataset) -> tuple[xr.Dataset, list[Caveat]]:
    """Of datasets that hold the same data, keep the first that the most methods finished."""
    digests, groups = data_digests(grid), defaultdict(list)
    for name in grid.indexes["dataset"]:
        if name in digests:
            groups[digests[name]].append(name)
    copies: dict[str, str] = {}
    for names in (names for names in groups.values() if len(names) > 1):
        status = grid["status"].sel(dataset=names)
        is_finished = (status == Status.DONE).any(["repeat", "fold"])
        is_finished &= status.isin([Status.DONE, Status.NOT_PLANNED]).all(["repeat", "fold"])
        kept = names[int(is_finished.sum("method").values.argmax())]
        copies |= {name: kept for name in names if name != kept}
    if not copies:
        return grid, []
    pairs = listing(f"{name} (the same as {kept})" for name, kept in copies.items())
    text = f"Datasets that hold the same data count once, which leaves out {pairs}."
    advice = "To see a copy, name it alone with --datasets."
    return grid.drop_sel(dataset=list(copies)), [Caveat("copies", text, advice=advice)]


def _unavailable(grid: xr.Dataset) -> list[Caveat]:
    if not (skipped := list(grid.attrs.get("unavailable", ()))):
        return []
    present = grid.sizes["dataset"]
    text = (
        f"These results cover {present} of {present + len(skipped)} datasets: "
        f"{listing(skipped)} {'was' if len(skipped) == 1 else 'were'} unavailable."
    )
    return [Caveat("unavailable", text)]


def _choose(noun: str, wanted: str | None, choices: list[str], usual: str) -> str:
    if not choices:
        raise InputError(f"The scores have no {noun}. Select less narrowly.")
    if wanted is None:
        return usual if usual in choices else choices[0]
    by_folded = {choice.casefold(): choice for choice in choices}
    if wanted not in choices and wanted.casefold() not in by_folded:
        raise InputError(f"The scores have no {noun} {wanted!r}. {suggest(wanted, choices)}")
    return wanted if wanted in choices else by_folded[wanted.casefold()]


def _unasked(grid: xr.Dataset, metric: str, calibration: str) -> list[Caveat]:
    names = metric_names(grid)
    if len(names) == 1 or metric in ("acc", grid.attrs.get("metric")):
        return []
    text = f"Of {listing(names)}, {metric} is compared."
    return [Caveat("choice", text, metric, calibration, advice="Choose another with --metric.")]


def _choose_direction(variable: xr.DataArray, lower: bool | None) -> bool:
    if lower is None and "doubt" in variable.attrs:
        raise InputError(variable.attrs["doubt"])
    return variable.attrs.get("direction") == "lower" if lower is None else lower


def _reversed(variable: xr.DataArray, lower: bool) -> list[str]:
    declared = variable.attrs.get("direction")
    if not declared or lower == (declared == "lower"):
        return []
    return [f"{declared.capitalize()} {variable.name} is better, but the opposite was asked for."]
