"""Charts that compare the methods' scores."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from ensdist.analysis.decision.sizes import first_size
from ensdist.analysis.decision.traits import TRAITS, Gains
from ensdist.analysis.decision.wording import estimate_text
from ensdist.analysis.significance.paired import in_common_unit, subtract
from ensdist.analysis.wording import ERROR_MEANING, ROW_TESTS, capitalised, format_p
from ensdist.errors import InputError, suggest
from ensdist.phrases import count
from ensdist.present.charts import kinds
from ensdist.present.charts.kinds import Axis, Chart, MethodRows, Panel, Panels, RankDiagram, Series
from ensdist.present.charts.palette import BETTER, INK, MUTED, WORSE, Style, method_styles
from ensdist.stats import Comparison, Scores
from ensdist.tasks.metrics.table import ERROR

_OUTCOMES = {
    "win": Style(BETTER, "^"),
    "tie": Style(MUTED, "o", hollow=True),
    "loss": Style(WORSE, "v"),
}
_SIZE_AXES = {"size": "members", "seconds": "estimated seconds for one fit"}


def critical_difference(result: Comparison) -> Chart:
    """The diagram of Demsar (2006). The better half of the methods is named on the right."""
    k = len(result.ranks)
    place = np.arange(k)
    is_right = place < k / 2
    table = result.ranks.to_frame("rank")
    table = table.assign(is_right=is_right, row=np.where(is_right, place, k - 1 - place))
    step = 1 if k <= 20 else 5 * math.ceil(k / 60)
    ticks = sorted({1, *range(step, k + 1, step)})
    ruler = None
    if result.cd:
        label = f"CD = {result.cd:.2f}"
        if result.cd > k - 1:
            label += " (longer than the axis)"
        ruler = min(result.cd, k - 1), label
    return Chart(
        f"Critical-difference diagram for {result.scores.title}",
        _diagram_caption(result),
        RankDiagram(table, method_styles(result.scores), ticks, result.bars, ruler),
    )


def _diagram_caption(result: Comparison) -> str:
    caption = f"Mean ranks, with the best on the right. {capitalised(result.caption)}."
    if result.test == "none":
        return caption
    if result.shortfall:
        return f"{caption} {result.shortfall}"
    if not result.groups:
        return f"{caption} Every pair differs."
    joined = "fitted models" if result.test in ROW_TESTS else "methods"
    caption += f" A bar joins {joined} that do not differ significantly."
    if not all(bar.solid for bar in result.bars):
        caption += " A dotted line joins only the methods that have a dot on it."
    return caption


def leaderboard(
    board: pd.DataFrame,
    scores: Scores,
    by: Literal["rank", "elo"] = "rank",
    alpha: float | None = None,
) -> Chart:
    """From `stats.leaderboard`: mean ranks or Elo ratings with intervals, best on the right."""
    if by not in ("rank", "elo"):
        raise InputError(f"A leaderboard is drawn by 'rank' or by 'elo', not by {by!r}.")
    level = f"{100 * (1 - scores.level(alpha)):g}%"
    if by == "rank":
        what, spec, ends = "mean ranks", ".2f", board[["rank", "low", "high"]]
        axis = Axis("mean rank (1 is best)", (len(board) + 0.3, 0.7), is_whole=True)
    else:
        what, spec, ends = "Elo ratings", ",.0f", board[["elo", "elo_low", "elo_high"]]
        ends = ends.sort_values("elo", ascending=False, kind="stable")
        axis = Axis("Elo rating (400 points more is odds of 10 to 1)", kinds.around(ends))
    table = ends.set_axis(["value", "low", "high"], axis=1)
    table["remark"] = [estimate_text(row, spec) for row in ends.to_numpy()]
    caption = f"Better is to the right; {scores.coverage}."
    if scores.metric == ERROR:
        caption += f" {ERROR_MEANING}"
    if table["low"].notna().any():
        caption += (
            f" The lines are {level} bootstrap intervals over the datasets. They do not test "
            "whether two methods differ."
        )
    title = f"{capitalised(what)} by {scores.title}"
    return Chart(title, caption, MethodRows(table, method_styles(scores), axis))


def against_control(frame: pd.DataFrame, scores: Scores, control: str) -> Chart:
    """From `stats.against_control`."""
    rows = _differences(frame, scores, "control", "rival")
    return Chart(f"{control} against the rest", frame.attrs["caption"], rows)


def base_effect(frame: pd.DataFrame, scores: Scores) -> Chart:
    """From `stats.base_effect`."""
    rows = _differences(frame.set_index("et"), scores, "ET", "DT")
    return Chart("Extremely randomised against decision trees", frame.attrs["change"], rows)


def calibration_effect(frame: pd.DataFrame, scores: Scores) -> Chart:
    """From `stats.calibration_effect`."""
    rows = _differences(frame, scores, "calibrated", "uncalibrated")
    return Chart(f"The effect of calibration on {scores.title}", frame.attrs["caption"], rows)


def _differences(frame: pd.DataFrame, scores: Scores, first: str, second: str) -> MethodRows:
    table = estimates(frame, "typical", [format_p(p, named=True) for p in frame["p"]])
    side = "left" if scores.lower_is_better else "right"
    limits = kinds.around(np.append(frame[["typical", "low", "high"]], 0))
    difference = f"{first} minus {second}"
    if not scores.can_average:
        difference += ", as a share of their mean"
    axis = Axis(f"{difference}; {first} is better on the {side}", limits)
    return MethodRows(table, method_styles(scores), axis, reference=0)


def estimates(frame: pd.DataFrame, column: str, remarks: Sequence[str]) -> pd.DataFrame:
    """The table that `MethodRows` takes, from one with an estimate, `low` and `high`."""
    return frame[["low", "high"]].assign(value=frame[column], remark=list(remarks))


def duel(tests: pd.DataFrame, scores: Scores, a: str, b: str) -> Chart:
    """From `stats.fold_tests`: one method's score against another's, a point for each dataset.

    Errors on different scales would all seem to lie on the diagonal, so for those it shows each
    dataset's relative difference instead.
    """
    points = tests.dropna(subset=["a", "b"])
    if scores.can_average:
        limits = kinds.around(points[["a", "b"]])
        x, y = Axis(b, limits), Axis(a, limits)
        points = points.assign(x=points["b"], y=points["a"])
        line, guide = kinds.diagonal(x), "the diagonal"
    else:
        shares = 100 * subtract(*in_common_unit(points["a"].to_numpy(), points["b"].to_numpy()))
        points = points.assign(x=pd.Series(shares, points.index).rank(method="first"), y=shares)
        x = Axis("datasets, in order of the difference", (0, len(points) + 1), is_whole=True)
        y = Axis("difference, in % of the two methods' mean", kinds.around([0, *shares]))
        line, guide = kinds.horizontal(0, x), "the line"
    series = [line]
    for outcome, style in _OUTCOMES.items():
        own = points[points["outcome"] == outcome]
        if len(own):
            notes = [f"{name}, {format_p(p, named=True)}" for name, p in own["p"].items()]
            series.append(Series(own["x"], own["y"], style, name=outcome, notes=notes))
    side = "Below" if scores.lower_is_better else "Above"
    caption = f"A point is a dataset. {side} {guide}, {a} is better. {tests.attrs['caption']}"
    return Chart(f"{a} against {b}", caption, Panels([Panel("", x, y, series)]))


def fold_scores(folds: pd.DataFrame, style: Style, metric_title: str, caption: str) -> Chart:
    """One method's (repeats, folds) scores on one dataset, around the line of their mean."""
    n_repeats, n_folds = folds.shape
    repeat, fold = np.indices(folds.shape).reshape(2, -1)
    scores = folds.to_numpy().ravel()
    x = Axis("repeat", (-0.6, n_repeats - 0.4), is_whole=True)
    # A repeat's folds stand side by side, since folds of the same size often have the same score.
    positions = repeat + 0.6 * ((fold + 0.5) / n_folds - 0.5)
    notes = [f"repeat {i}, fold {j}" for i, j in zip(repeat, fold, strict=True)]
    series = [
        kinds.horizontal(np.nanmean(scores), x),
        Series(positions, scores, style, notes=notes),
    ]
    panel = Panel("", x, Axis(metric_title, kinds.around(scores)), series)
    return Chart("Fold scores", f"{caption} The line is their mean.", Panels([panel]))


def by_size(
    frame: pd.DataFrame, styles: Mapping[str, Style], x: Literal["size", "seconds"] = "size"
) -> Chart:
    """From `decision.by_size`, against the number of members or against time."""
    if x not in _SIZE_AXES:
        raise InputError(f"Scores cannot be set against {x!r}. {suggest(x, _SIZE_AXES)}")
    points = frame.reset_index("size").dropna(subset=x)
    if points.empty:
        raise InputError("No time can be estimated, since no method states its n_estimators.")
    enough = first_size(frame, "enough")
    across = kinds.log_axis(_SIZE_AXES[x], points[x])
    up = kinds.score_axis(frame.attrs["score_title"], points["score"], frame.attrs["sign"])
    panels = []
    for method, own in points.groupby("method", sort=False):
        notes = [f"{size:,} members" for size in own["size"]]
        line = Series(own[x], own["score"], styles[method], "joined", method, notes=notes)
        ringed = own[own["size"] == enough.get(method)]
        ring = Series(ringed[x], ringed["score"], Style(INK, "o"), "rings")
        remark = f"{enough[method]:,} is enough" if method in enough else "still gaining"
        panels.append(Panel(method, across, up, [line, ring], remark))
    return Chart(
        "Score against ensemble size" if x == "size" else "Score against the time of each size",
        f"{frame.attrs['caption']} A ring marks the smallest size that is enough.",
        Panels(panels, by_method=True, shows_others=True),
    )


def by_budget(curves: pd.DataFrame, styles: Mapping[str, Style]) -> Chart:
    """From `stats.budget_curves`, with a line for each tuned method."""
    x = replace(kinds.log_axis("candidates tried", curves.index), ticks=curves.index.tolist())
    sign = -1 if curves.attrs["lower_is_better"] else 1
    y = kinds.score_axis(curves.attrs["score_title"], curves, sign)
    series = []
    for method, column in curves.items():
        own, style = column.dropna(), styles[method]
        notes = [count(budget, "candidate") for budget in own.index]
        series.append(
            Series(own.index, own, style, "joined", method, dashes=style.dashes, notes=notes)
        )
    caption = f"{curves.attrs['caption']} Better is up."
    return Chart("Score against the tuning budget", caption, Panels([Panel("", x, y, series)]))


def by_trait(gains: Gains, styles: Mapping[str, Style]) -> Chart:
    """From `decision.by_trait`: a panel for each trait, and a point for each dataset."""
    points, correlations = gains.points, gains.correlations
    # The axis holds 0 and every gain, and cuts the few long intervals that would flatten it.
    gain = points["gain"]
    room = max((points["high"] - gain).fillna(0).median(), 0.1 * np.ptp(gain))
    up = Axis("gain", (min(gain.min(), 0) - room, max(gain.max(), 0) + room))
    panels = []
    for trait, row in correlations.iterrows():
        across = kinds.log_axis(TRAITS[trait], points[trait], 1.3)
        datasets = Series(
            points[trait],
            gain,
            styles[gains.method],
            interval=(points["low"], points["high"]),
            notes=list(points.index),
        )
        title = (
            f"Correlation {row['correlation']:z.2f} ({row['low']:z.2f} to {row['high']:z.2f}), "
            f"{format_p(row['p'], named=True)}"
        )
        panels.append(Panel(title, across, up, [kinds.horizontal(0, across), datasets]))
    caption = f"{points.attrs['caption']} Long intervals are cut. {correlations.attrs['caption']}"
    return Chart(f"Where {gains.method} gains", caption, Panels(panels))
