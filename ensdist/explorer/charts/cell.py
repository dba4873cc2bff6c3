"""Figures of one method on one dataset."""

from typing import Any

import numpy as np
import pandas as pd
from bokeh.models import ColumnDataSource

from ensdist.explorer.charts.canvas import canvas, extent, hover, looks, mark, name_ticks, rule
from ensdist.explorer.charts.points import diagonal
from ensdist.plots.palette import Style

_HEIGHT = 300


def fold_scores(folds: pd.DataFrame, style: Style, label: str) -> Any:
    """A column of points for each row of (repeats, folds) scores, around the line of their mean."""
    n_repeats, n_folds = folds.shape
    repeat, fold = np.indices(folds.shape).reshape(2, -1)
    scores = folds.to_numpy().ravel()
    plot = canvas(_HEIGHT, "repeat", label, x_range=(-0.6, n_repeats - 0.4), y_range=extent(scores))
    plot.xgrid.visible = False
    name_ticks(plot.xaxis, map(str, folds.index))
    rule(plot, "width", np.nanmean(scores))
    # Side by side, since folds of the same size often have the same score.
    x = repeat + 0.6 * ((fold + 0.5) / n_folds - 0.5)
    columns = {"x": x, "repeat": repeat, "fold": fold, "score": scores}
    points = mark(plot, "x", "score", ColumnDataSource(columns | looks([style] * len(x))), size=7)
    hover(plot, points, {"Repeat": "@repeat", "Fold": "@fold", "Score": "@score{0.0000}"})
    return plot


def reliability(curve: pd.DataFrame, style: Style) -> Any:
    """One method's rows of `stats.reliability`."""
    unit = (-0.03, 1.03)
    plot = canvas(
        _HEIGHT, "predicted probability", "observed frequency", x_range=unit, y_range=unit
    )
    diagonal(plot)
    columns = {column: curve[column].to_numpy() for column in curve}
    source = ColumnDataSource(columns | looks([style] * len(curve)))
    plot.line("predicted", "observed", color=style.color, line_width=1.5, source=source)
    tips = {"Predicted": "@predicted{0.000}", "Observed": "@observed{0.000}", "Count": "@count"}
    hover(plot, mark(plot, "predicted", "observed", source), tips)
    return plot
