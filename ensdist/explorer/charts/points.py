"""Scatter plots whose points are methods or datasets. A drag zooms, and a double click resets."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from bokeh.events import DoubleTap
from bokeh.models import (
    BoxZoomTool,
    ColumnDataSource,
    CustomJS,
    Legend,
    LegendItem,
    PrintfTickFormatter,
    Slope,
)

from ensdist.explorer.charts.canvas import (
    BETTER,
    FONT,
    INK,
    MUTED,
    WORSE,
    canvas,
    extent,
    hover,
    looks,
    mark,
    rule,
    shorten,
)
from ensdist.plots.palette import Style

_HEIGHT = 460
_LEGEND_ROWS = 22
_OUTCOMES = {
    "win": Style(BETTER, "^", hollow=False),
    "tie": Style(MUTED, "o", hollow=True),
    "loss": Style(WORSE, "v", hollow=False),
}


def duel(tests: pd.DataFrame, a: str, b: str) -> Any:
    """From `stats.fold_tests`: a point for each dataset."""
    span = extent(tests[["a", "b"]])
    plot = canvas(_HEIGHT, shorten(b), shorten(a), x_range=span, y_range=span)
    diagonal(plot)
    tips = {"Dataset": "@dataset", "First": "@a{0.0000}", "Second": "@b{0.0000}", "p": "@p{0.000}"}
    legend = _points(plot, tests.reset_index(), "b", "a", tests["outcome"], _OUTCOMES, tips)
    plot.add_layout(legend.clone(location="top_left"))
    return plot


def kappa_error(centroids: pd.DataFrame, styles: Mapping[str, Style]) -> Any:
    """One dataset's rows of `stats.kappa_error`."""
    ranges = {"x_range": extent(centroids["kappa"]), "y_range": extent(centroids["error"])}
    plot = canvas(_HEIGHT, "mean kappa of pairs of members", "mean error of members", **ranges)
    tips = {"Method": "@method", "Kappa": "@kappa{0.000}", "Error": "@error{0.000}"}
    frame = centroids.reset_index()
    plot.add_layout(_points(plot, frame, "kappa", "error", frame["method"], styles, tips), "right")
    return plot


def movement(moves: pd.DataFrame, styles: Mapping[str, Style]) -> Any:
    """From `stats.relative_movement`, with a style for each algorithm."""
    across, up = (extent([0, *moves[column]]) for column in ("kappa", "error"))
    labels = ("kappa on DT minus kappa on ET", "error on DT minus error on ET")
    plot = canvas(_HEIGHT, *labels, x_range=across, y_range=up)
    rule(plot, "width")
    rule(plot, "height")
    tips = {"Algorithm": "@algorithm", "Dataset": "@dataset"}
    frame = moves.reset_index()
    legend = _points(plot, frame, "kappa", "error", frame["algorithm"], styles, tips, size=7)
    plot.add_layout(legend, "right")
    return plot


def cost(frame: pd.DataFrame, styles: Mapping[str, Style], sign: int) -> Any:
    """From `stats.fit_cost`. Better is up, whichever `sign` makes a score higher for better."""
    plot = canvas(
        _HEIGHT,
        "seconds a fit, on a logarithmic scale",
        "mean score",
        x_axis_type="log",
        x_range=(frame["seconds"].min() / 1.5, frame["seconds"].max() * 1.5),
        y_range=extent(frame["score"])[::sign],
    )
    plot.xaxis.formatter = PrintfTickFormatter(format="%.2g")
    front = frame[frame["pareto"]]
    plot.step(front["seconds"].to_numpy(), front["score"].to_numpy(), mode="after", color=MUTED)
    tips = {"Method": "@method", "Seconds": "@seconds{0.000}", "Score": "@score{0.0000}"}
    frame = frame.reset_index()
    plot.add_layout(
        _points(plot, frame, "seconds", "score", frame["method"], styles, tips), "right"
    )
    return plot


def diagonal(plot: Any) -> None:
    plot.add_layout(Slope(gradient=1, y_intercept=0, line_color=MUTED, line_dash="dashed"))


def _points(
    plot: Any,
    frame: pd.DataFrame,
    x: str,
    y: str,
    kinds: Sequence[str],
    styles: Mapping[str, Style],
    tips: Mapping[str, str],
    size: int = 11,
) -> Legend:
    """Draw each row in the style of its kind, and return the legend of the kinds."""
    names = list(kinds)
    columns = {column: np.array(frame[column].tolist()) for column in frame}
    points = mark(plot, x, y, ColumnDataSource(columns | looks(styles[n] for n in names)), size)
    hover(plot, points, tips)
    plot.add_tools(BoxZoomTool())
    plot.js_on_event(DoubleTap, CustomJS(code="cb_obj.origin.reset.emit()"))
    plot.xaxis.ticker.desired_num_ticks = 5
    items = [
        LegendItem(label={"value": shorten(name)}, renderers=[points], index=names.index(name))
        for name in styles
        if name in names
    ]
    return Legend(
        items=items,
        ncols=1 + (len(items) - 1) // _LEGEND_ROWS,
        location="top",
        label_text_font=FONT,
        label_text_font_size="12px",
        label_text_color=INK,
        label_height=16,
        glyph_height=16,
        spacing=1,
        padding=4,
        margin=4,
        border_line_color=None,
    )
