"""Charts of what a store records beside the scores: diversity, time and probabilities."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from ensdist.analysis.probabilities import pool_bias_variance, pool_reliability
from ensdist.analysis.scores.origin import origin_of
from ensdist.analysis.significance.effects import base_twins
from ensdist.analysis.wording import coverage
from ensdist.errors import InputError, suggest
from ensdist.present.charts import kinds
from ensdist.present.charts.kinds import Axis, Chart, MethodRows, NamedPoints, Panel, Panels, Series
from ensdist.present.charts.palette import FAINT, Style, method_styles
from ensdist.stats import Scores

#: The least distance from the middle of a kappa-error panel to its edges. Without it, a few close
#: centroids would be blown up to fill the panel.
_LEAST_REACH = 0.03
#: A method is off the scale if it is behind the best by this many times the range of the better
#: three quarters of the methods.
_FAR_BEHIND = 4


def kappa_error(
    centroids: pd.DataFrame, styles: Mapping[str, Style], datasets: Sequence[str] | None = None
) -> Chart:
    """From `stats.kappa_error`: the paper's Figure 2, with a panel for each dataset."""
    known = centroids.index.unique("dataset").tolist()
    if unknown := [name for name in datasets or () if name not in known]:
        raise InputError(f"There is no centroid on {unknown[0]!r}. {suggest(unknown[0], known)}")
    panels = []
    for dataset in datasets or known:
        own = centroids.loc[dataset]
        x, y = (
            kinds.around([*values, values.mean() - _LEAST_REACH, values.mean() + _LEAST_REACH])
            for values in (own["kappa"], own["error"])
        )
        series = [
            Series([row["kappa"]], [row["error"]], styles[method], name=method)
            for method, row in own.iterrows()
        ]
        axes = Axis("mean kappa of pairs of members", x), Axis("mean error of members", y)
        panels.append(Panel(dataset, *axes, series))
    caption = f"{centroids.attrs['caption']} Diverse and accurate members lie bottom left."
    return Chart("Diversity and error of the members", caption, Panels(panels))


def relative_movement(moves: pd.DataFrame, grid: xr.Dataset) -> Chart:
    """From `stats.relative_movement`: the paper's Figure 3, with a panel for each algorithm."""
    styles, twins = method_styles(grid), base_twins(grid, origin_of(grid))
    twins = twins[twins.index.isin(moves.index.unique("algorithm"))]
    panels = []
    for algorithm, method in twins["dt"].items():
        own = moves.xs(algorithm, level="algorithm")
        x = _centred_axis("kappa on DT minus kappa on ET", own["kappa"])
        y = _centred_axis("error on DT minus on ET", own["error"])
        points = Series(
            own["kappa"], own["error"], styles[method], name=algorithm, notes=list(own.index)
        )
        panels.append(
            Panel(algorithm, x, y, [kinds.horizontal(0, x), kinds.vertical(0, y), points])
        )
    caption = (
        f"{moves.attrs['caption']} A point is a dataset. To the right, ET's members are more "
        "diverse; above, they are more accurate."
    )
    title = "What extremely randomised trees do to the members"
    return Chart(title, caption, Panels(panels, by_method=True))


def _centred_axis(label: str, values: pd.Series) -> Axis:
    limit = 1.15 * max(values.abs().max(), 0.01)
    return Axis(label, (-limit, limit))


def fit_cost(cost: pd.DataFrame, scores: Scores, *, tuning: bool = False) -> Chart:
    """From `stats.fit_cost`. Methods that are far behind, such as Majority, are put on the edge."""
    sign = scores.sign
    cost = cost.sort_values("score", ascending=sign < 0, kind="stable")
    n_on_scale = _count_on_scale(sign * cost["score"].to_numpy())
    on_scale, off_scale = cost.iloc[:n_on_scale], cost.iloc[n_on_scale:]
    y = kinds.score_axis(cost.attrs["score_title"], on_scale["score"], sign)
    # The points that are off the scale stand just inside the edge, where they can be seen whole.
    edge = y.limits[0]
    if len(off_scale):
        y = replace(y, limits=(edge - 0.03 * (y.limits[1] - edge), y.limits[1]))
    labels = [f"{name} ({score:.3g}, off the scale)" for name, score in off_scale["score"].items()]
    table = pd.DataFrame(
        {
            "x": cost["seconds"],
            "y": [*on_scale["score"], *np.full(len(off_scale), edge)],
            "label": [*on_scale.index, *labels],
            "note": [f"{row.score:.4g} in {row.seconds:.3g} seconds" for row in cost.itertuples()],
            "on_front": cost["pareto"],
        }
    )
    x = kinds.log_axis(
        "seconds with tuning" if tuning else "seconds for one fit", cost["seconds"], 2
    )
    caption = (
        f"{cost.attrs['caption']} Better is up and left. The line and the bold names are the "
        "Pareto front: no other method is both faster and better than one of these."
    )
    if len(off_scale):
        caption += " Methods that are far behind the rest are drawn on the lower edge."
    title = "Score against the total time" if tuning else "Score against time"
    return Chart(title, caption, NamedPoints(table, method_styles(scores), x, y))


def _count_on_scale(merits: np.ndarray) -> int:
    """Count the scores, sorted best first, that fit on an axis without squeezing most of them.

    >>> _count_on_scale(np.array([0.9, 0.89, 0.87, 0.5])), _count_on_scale(np.array([0.9, 0.5]))
    (3, 2)
    """
    behind = merits[0] - merits
    usual = behind[: max(3, math.ceil(0.75 * len(merits)))].max()
    return int((behind <= _FAR_BEHIND * usual).sum())


def reliability(curves: pd.DataFrame, styles: Mapping[str, Style]) -> Chart:
    """From `stats.reliability`, of one dataset or of several that are joined under `dataset`."""
    curves = _by_dataset(curves)
    has_several = len(curves.index.unique("dataset")) > 1
    x, y = kinds.unit_axis("predicted probability"), kinds.unit_axis("observed frequency")
    panels = []
    for method, pooled in pool_reliability(curves).groupby("method", sort=False):
        series = []
        if has_several:
            series = [
                Series(own["predicted"], own["observed"], Style(FAINT, "o"), "guide")
                for _, own in curves.xs(method, level="method").groupby("dataset")
            ]
        line = Series(pooled["predicted"], pooled["observed"], styles[method], "joined", method)
        panels.append(Panel(method, x, y, [*series, kinds.diagonal(x), line]))
    caption = (
        f"Uncalibrated out-of-fold probabilities; no test, {coverage_of(curves)}. With two classes "
        "they are those of the positive class, and with more those of the likeliest. On the "
        "diagonal, probabilities mean what they say."
    )
    if has_several:
        caption += " Grey lines are datasets; in the marked curve each has the same weight."
    return Chart("Reliability", caption, Panels(panels, by_method=True))


def bias_variance(parts: pd.DataFrame, styles: Mapping[str, Style]) -> Chart:
    """From `stats.bias_variance`, of one dataset or of several that are joined under `dataset`."""
    parts = _by_dataset(parts)
    means = pool_bias_variance(parts).sort_values("error", kind="stable")
    remarks = [f"{row.bias:.3f} + {row.variance:.3f}" for row in means.itertuples()]
    table = pd.DataFrame(
        {"low": 0.0, "value": means["bias"], "high": means["error"], "remark": remarks}
    )
    axis = Axis("error", (0, 1.05 * means["error"].max() or 0.01))
    caption = (
        f"Kohavi-Wolpert decomposition of the uncalibrated out-of-fold error; no test, "
        f"{coverage_of(parts)}. Solid: squared bias, with the labels' noise. Hatched: variance."
    )
    return Chart("Bias and variance", caption, MethodRows(table, styles, axis, as_bars=True))


def _by_dataset(table: pd.DataFrame) -> pd.DataFrame:
    return table if "dataset" in table.index.names else pd.concat({"": table}, names=["dataset"])


def coverage_of(table: pd.DataFrame) -> str:
    """How many datasets a table by dataset covers, as in "N = 7 of 8 datasets"."""
    used = len(table.index.unique("dataset"))
    return coverage(used, table.attrs.get("n_asked", used))
