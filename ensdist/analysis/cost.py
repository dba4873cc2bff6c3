"""What a score costs: against the time of a fit, the time of tuning, and the tuning budget."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Unpack

import numpy as np
import pandas as pd
import xarray as xr

from ensdist import store
from ensdist.analysis.diagnostics import trial_means
from ensdist.analysis.scores.by_method import Results, Source, by_method
from ensdist.analysis.scores.cube_grid import grid_from_cube
from ensdist.analysis.scores.scores import Scores, improvability
from ensdist.analysis.scores.selection import Selection, as_scores, select_scores
from ensdist.analysis.significance.paired import in_common_unit, subtract
from ensdist.analysis.significance.ranks import mean_ranks
from ensdist.analysis.wording import IMPROVABILITY_MEANING, capitalised
from ensdist.errors import InputError
from ensdist.phrases import count, listing

#: A method is nearly the best if its error exceeds the best one's by at most this mean share.
NEARLY = 0.05


def fit_cost(
    source: Results, *, tuning: bool = False, **selection: Unpack[Selection]
) -> pd.DataFrame:
    """Set each method's score against its time, and find the Pareto front.

    Parameters
    ----------
    source, **selection
        As for `select_scores`. The source must have `fit_seconds`.
    tuning
        Whether to count the fits that tuning took, which are in `search_seconds`.

    Returns
    -------
    pandas.DataFrame
        By method, fastest first. `score` is the mean score, or the improvability for errors that
        have units. `seconds` is the time for one split, as a geometric mean over datasets so that
        the largest does not decide. `pareto` is true if no other method is as good in both and
        better in one. `attrs["cheapest"]` names the cheapest method that is nearly the best.

    Examples
    --------
    >>> table = pd.DataFrame({"dataset": "iris", "method": ["A", "B", "C"],
    ...                       "acc": [0.8, 0.7, 0.803], "fit_seconds": [1, 2, 30]})
    >>> cost = fit_cost(table)
    >>> cost["pareto"].to_dict()
    {'A': True, 'B': False, 'C': True}
    >>> cost.attrs["cheapest"][:48]
    'A is the cheapest method that is nearly the best'
    """
    grid = by_method(source)
    scores = select_scores(grid, **selection)
    seconds = _seconds(grid, scores, "fit_seconds")
    if tuning:
        seconds += _search_seconds(grid, scores)
    else:
        seconds[_ensembles(scores)] = np.nan
    frame = pd.DataFrame({"score": scores.summary, "seconds": _typical(seconds, scores)}).dropna()
    if frame.empty:
        raise InputError("No method has a fit time on every dataset. Let the study finish.")
    merit, time = scores.sign * frame["score"].to_numpy(), frame["seconds"].to_numpy()
    no_worse = (merit >= merit[:, None]) & (time <= time[:, None])
    frame["pareto"] = ~(no_worse & ~no_worse.T).any(axis=1)
    frame = frame.sort_values("seconds")

    counted = "with tuning" if tuning else "without tuning"
    elsewhere = timed_apart(scores, frame.index)
    caption = (
        f"{capitalised(scores.summary_title)} against seconds for one split (geometric mean over "
        f"datasets, {counted}); no test, {scores.coverage}.{_summary_meaning(scores)}"
    )
    mixed = [] if tuning else _ensembles(scores)
    if mixed:
        caption += " Ensembles of candidates are left out, since all their fits count as tuning."
    if absent := [name for name in scores.methods if name not in (*frame.index, *mixed)]:
        caption += f" Left out, for lack of a score or a time on some dataset: {listing(absent)}."
    cheapest = _cheapest(scores, frame["seconds"], counted)
    front = (
        f"No other method is both faster and better than {listing(frame.index[frame['pareto']])}."
        f"{elsewhere} Times depend on the machines and on what else they were doing."
    )
    frame.attrs = {
        "caption": caption + elsewhere,
        "score_title": scores.summary_title,
        "cheapest": cheapest,
        "finding": f"{cheapest} {front}".strip(),
    }
    return frame


def _summary_meaning(scores: Scores) -> str:
    return "" if scores.can_average else f" {IMPROVABILITY_MEANING}"


def _seconds(grid: xr.Dataset, scores: Scores, name: str) -> pd.DataFrame:
    means = pd.DataFrame(trial_means(grid, name), grid.indexes["dataset"], grid.indexes["method"])
    return means.loc[scores.datasets, scores.methods]


def _ensembles(scores: Scores) -> list[str]:
    """List the methods that mix the models that were fitted in tuning, and fit none themselves."""
    records = scores.origin.manifest.methods if scores.origin else {}
    rules = {name: records[name].rule for name in scores.methods if name in records}
    return [name for name, rule in rules.items() if rule and rule.is_ensemble]


def _search_seconds(grid: xr.Dataset, scores: Scores) -> pd.DataFrame:
    """Read the time of tuning. It is 0 for an untuned method, and NaN if it was not recorded."""
    records = scores.origin.manifest.methods if scores.origin else {}
    tuned = [
        name
        for name, record in records.items()
        if name in scores.methods and (record.tune or (record.rule and record.rule.is_choice))
    ]
    if "search_seconds" in grid:
        seconds = _seconds(grid, scores, "search_seconds")
    else:
        seconds = scores.means * np.nan
    if seconds[tuned or scores.methods].isna().all(axis=None) and (tuned or not records):
        raise InputError(
            "These results do not record the time that tuning took. Run the study into a new store "
            "to get it."
        )
    return seconds.fillna({name: 0 for name in scores.methods if name not in tuned})


def _typical(seconds: pd.DataFrame, scores: Scores) -> pd.Series:
    """Take geometric means over the datasets.

    A method that can do only some of them is credited with its usual ratio to the other methods'
    times, so that it does not look cheap just because its datasets are small.
    """
    logs = np.log(seconds.clip(lower=1e-6))
    level = logs.loc[:, logs.notna().all()].mean(axis=1).fillna(0)
    is_whole = (logs.notna() | ~scores.applies).all()
    return np.exp(logs.sub(level, axis=0).mean() + level.mean()).where(is_whole)


def _excess(errors: pd.Series, best: pd.Series) -> float:
    """Return the mean share by which some errors exceed those of the best method."""
    shares = subtract(*in_common_unit(errors.to_numpy(), best.to_numpy()))
    return float(pd.Series(shares).mean())


def _cheapest(scores: Scores, seconds: pd.Series, counted: str) -> str:
    """Name the first of these methods, which come fastest first, that is nearly the best."""
    best, errors = mean_ranks(scores).index[0], scores.errors
    if len(seconds) < 2 or best not in seconds.index or np.isnan(scores.perfect):
        return ""
    # A method that cannot do all the best one's datasets cannot take its place.
    able = [name for name in seconds.index if (scores.applies[name] >= scores.applies[best]).all()]
    name = next(name for name in able if _excess(errors[name], errors[best]) <= NEARLY)
    if name == best:
        if best == seconds.index[0]:
            return f"{best} ranks first and is also the cheapest method, {counted}."
        return (
            f"{best} ranks first, and no cheaper method comes within {NEARLY:.0%} of its error on "
            f"average. It takes {seconds[best]:.3g} seconds for a split, {counted}."
        )
    excess = _excess(errors[name], errors[best])
    gap = f"{excess:.1%} above" if excess > 0 else "no higher than"
    return (
        f"{name} is the cheapest method that is nearly the best: its error is on average {gap} "
        f"that of {best}, and it takes {seconds[name]:.3g} seconds for a split against "
        f"{seconds[best]:.3g}, {counted}."
    )


def timed_apart(scores: Scores, methods: Iterable[str]) -> str:
    """Warn if the times come from more than one study, and so perhaps from several machines."""
    records = scores.origin.manifest.methods if scores.origin else {}
    runs: dict[str, list[str]] = {}
    for name in filter(records.__contains__, methods):
        place = "in this study"
        if reuse := records[name].reused:
            place = f"in {reuse.study} ({reuse.machine})" if reuse.machine else f"in {reuse.study}"
        runs.setdefault(place, []).append(name)
    if len(runs) < 2:
        return ""
    where = "; ".join(f"{listing(names, most=3)} {place}" for place, names in runs.items())
    return (
        f" These times were taken on different machines or days, and compare only roughly: {where}."
    )


def budget_curves(source: Source, **selection: Unpack[Selection]) -> pd.DataFrame:
    """Summarise each tuned method's score at each of the study's `budgets`, and at its full one.

    Parameters
    ----------
    source, **selection
        As for `select_scores`. The source must be the cube of a study that has `budgets`.

    Returns
    -------
    pandas.DataFrame
        Budgets by methods: the mean score over the datasets, or for errors that have units the
        improvability, measured from the best method at any budget. A point that lacks a split of
        any dataset is NaN.
    """
    scores = as_scores(source, **selection)
    points = _budget_points(scores)
    methods = points.columns.get_level_values("method")
    is_whole = (points.notna() | ~scores.applies[methods].to_numpy()).all()
    errors = scores.sign * (scores.perfect - points)
    if not scores.can_average:
        everything = pd.concat([errors, scores.errors], axis=1, ignore_index=True)
        shares = improvability(everything).iloc[:, : points.shape[1]]
        points = -scores.sign * shares.set_axis(points.columns, axis=1)
    frame = points.mean().where(is_whole).unstack("method")[methods.unique()].dropna(how="all")
    frame.attrs = {
        "caption": (
            f"{capitalised(scores.summary_title)} against the number of candidates that tuning "
            f"tried; no test, {scores.coverage}.{_summary_meaning(scores)}"
        ),
        "score_title": scores.summary_title,
        "lower_is_better": scores.lower_is_better,
        "finding": _enough_candidates(errors.loc[:, is_whole]),
    }
    return frame


def _budget_points(scores: Scores) -> pd.DataFrame:
    """Read the mean scores as a frame of datasets by (method, budget)."""
    if (origin := scores.origin) is None:
        raise InputError("Scores by budget need a store: a table holds only the final scores.")
    curves = store.open_curves(origin.store, over="budget")
    if scores.metric not in curves:
        raise InputError(f"The store has no {scores.metric} by budget. Choose another --metric.")
    labels = {dim: scores.folds[dim].values.tolist() for dim in scores.folds.dims}
    labels |= {dim: [origin.stored(name) for name in labels[dim]] for dim in ("dataset", "method")}
    is_due = scores.folds.notnull().values
    columns = {}
    for budget in curves["budget"].values.tolist():
        grid = grid_from_cube(curves[[scores.metric, "status"]].sel(budget=budget, drop=True))
        values = grid[scores.metric].sel(calibration=scores.calibration).reindex(labels).values
        with np.errstate(invalid="ignore"):
            means = np.where(is_due, values, 0).sum(axis=(2, 3)) / is_due.sum(axis=(2, 3))
        for name, column in zip(scores.methods, means.T, strict=True):
            if not np.isnan(column).all():
                columns[name, budget] = column
    if not columns:
        raise InputError("None of these methods has scores by budget. Choose a tuned method.")
    for name in {name for name, _ in columns}:
        if full := origin.manifest.methods[name].candidates:
            columns[name, full] = scores.means[name].to_numpy()
    order = sorted(columns, key=lambda point: (scores.position(point[0]), point[1]))
    points = pd.DataFrame(columns, scores.means.index)[order]
    return points.rename_axis(columns=["method", "budget"])


def _enough_candidates(errors: pd.DataFrame) -> str:
    """Say for each method from which budget on its error stays near that of its largest budget."""
    methods = defaultdict(list)
    for method in errors.columns.unique("method"):
        curve = errors[method]
        final = curve.iloc[:, -1]
        excess = pd.Series({budget: _excess(curve[budget], final) for budget in curve})
        is_near = excess[::-1].cummax() <= NEARLY
        if len(excess) > 1 and is_near.any():
            methods[is_near.index[is_near].min()].append(method)
    if not methods:
        return ""
    needs = (f"{count(n, 'candidate')} for {listing(methods[n])}" for n in sorted(methods))
    return (
        f"To come within {NEARLY:.0%} of its error at the full budget, tuning needs "
        f"{'; '.join(needs)}."
    )
