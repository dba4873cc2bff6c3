"""Figures with a row for each method: intervals, and bars of bias and variance."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from bokeh.models import ColumnDataSource

from ensdist.explorer.charts.canvas import extent, hover, looks, mark, named_rows, rule
from ensdist.plots.palette import Style


def rank_intervals(board: pd.DataFrame, styles: Mapping[str, Style]) -> Any:
    """From `stats.leaderboard`. The best is on the right."""
    return _intervals(board, "rank", styles, "mean rank", (len(board) + 0.3, 0.7))


def difference_intervals(frame: pd.DataFrame, styles: Mapping[str, Style], label: str) -> Any:
    """From a table with `difference`, `low` and `high`."""
    span = extent(np.append(frame[["difference", "low", "high"]], 0))
    plot = _intervals(frame, "difference", styles, label, span)
    rule(plot, "height")
    return plot


def bias_variance(frame: pd.DataFrame, styles: Mapping[str, Style]) -> Any:
    """From `stats.bias_variance`."""
    plot = named_rows(frame.index, "error", x_range=(0, 1.05 * frame["error"].max() or 0.01))
    plot.ygrid.visible = False
    bar = {"y": "row", "height": 0.65, "color": "color", "source": _source(frame, styles)}
    tips = {"Method": "@name", "Squared bias": "@bias{0.0000}", "Variance": "@variance{0.0000}"}
    hover(plot, plot.hbar(left=0, right="bias", **bar), tips)
    hover(plot, plot.hbar(left="bias", right="error", fill_alpha=0.2, **bar), tips)
    return plot


def _intervals(
    frame: pd.DataFrame,
    estimate: str,
    styles: Mapping[str, Style],
    label: str,
    span: tuple[float, float],
) -> Any:
    plot = named_rows(frame.index, label, x_range=span)
    source = _source(frame[[estimate, "low", "high"]], styles)
    plot.segment("low", "row", "high", "row", color="color", line_width=2, source=source)
    tips = {
        "Method": "@name",
        estimate.capitalize(): f"@{estimate}{{0.000}}",
        "Interval": "@low{0.000} to @high{0.000}",
    }
    hover(plot, mark(plot, estimate, "row", source), tips)
    return plot


def _source(frame: pd.DataFrame, styles: Mapping[str, Style]) -> ColumnDataSource:
    columns = {column: frame[column].to_numpy() for column in frame}
    columns |= {"name": list(frame.index), "row": np.arange(len(frame))}
    return ColumnDataSource(columns | looks(styles[name] for name in frame.index))
