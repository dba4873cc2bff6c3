"""Scatter plots whose points are methods or datasets. A drag zooms, and a double click resets."""

from collections.abc import Mapping

import pandas as pd
from bokeh.core.properties import field
from bokeh.events import DoubleTap
from bokeh.models import (
    BoxZoomTool,
    ColumnDataSource,
    CustomJS,
    FixedTicker,
    Legend,
    LegendItem,
    LogAxis,
    LogScale,
    Plot,
    PrintfTickFormatter,
    Step,
)

from ensdist.explorer.charts.canvas import (
    BETTER,
    FONT,
    INK,
    MUTED,
    WORSE,
    canvas,
    diagonal,
    extent,
    hover,
    looks,
    mark,
    number_axis,
    plane,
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


def duel(tests: pd.DataFrame, a: str, b: str) -> Plot:
    """From `stats.fold_tests`: a point for each dataset."""
    span = extent(tests[["a", "b"]])
    plot = plane(_HEIGHT, span, shorten(b), span, shorten(a))
    diagonal(plot)
    tips = {"Dataset": "@dataset", "First": "@a{0.0000}", "Second": "@b{0.0000}", "p": "@p{0.000}"}
    legend = _points(plot, tests, "b", "a", "outcome", _OUTCOMES, tips)
    legend.location = "top_left"
    plot.add_layout(legend)
    return plot


def kappa_error(centroids: pd.DataFrame, styles: Mapping[str, Style]) -> Plot:
    """One dataset's rows of `stats.kappa_error`."""
    x, y = extent(centroids["kappa"]), extent(centroids["error"])
    plot = plane(_HEIGHT, x, "mean kappa of pairs of members", y, "mean error of members")
    tips = {"Method": "@method", "Kappa": "@kappa{0.000}", "Error": "@error{0.000}"}
    plot.add_layout(_points(plot, centroids, "kappa", "error", "method", styles, tips), "right")
    return plot


def movement(moves: pd.DataFrame, styles: Mapping[str, Style]) -> Plot:
    """From `stats.relative_movement`, with a style for each algorithm."""
    x, y = (extent([0, *moves[column]]) for column in ("kappa", "error"))
    plot = plane(_HEIGHT, x, "kappa on DT minus kappa on ET", y, "error on DT minus error on ET")
    rule(plot, "width")
    rule(plot, "height")
    tips = {"Algorithm": "@algorithm", "Dataset": "@dataset"}
    plot.add_layout(_points(plot, moves, "kappa", "error", "algorithm", styles, tips, 7), "right")
    return plot


def cost(frame: pd.DataFrame, styles: Mapping[str, Style], sign: int) -> Plot:
    """From `stats.fit_cost`. Better is up, whichever `sign` makes a score higher for better."""
    seconds = (frame["seconds"].min() / 2, frame["seconds"].max() * 2)
    plot = canvas(_HEIGHT, seconds, extent(frame["score"])[::sign], x_scale=LogScale())
    # Bokeh's own ticks are evenly spaced on an axis of under two decades, and crowd at one end.
    steps = [1, 2, 5] if seconds[1] < 200 * seconds[0] else [1]
    ticks = {
        "ticker": FixedTicker(
            ticks=[step * 10.0**power for power in range(-6, 7) for step in steps]
        ),
        "formatter": PrintfTickFormatter(format="%g"),
    }
    number_axis(plot, "below", "seconds a fit, on a logarithmic scale", LogAxis, **ticks)
    number_axis(plot, "left", "mean score")
    front = ColumnDataSource(frame.loc[frame["pareto"], ["seconds", "score"]].to_dict("list"))
    plot.add_glyph(front, Step(x="seconds", y="score", mode="after", line_color=MUTED))
    tips = {"Method": "@method", "Seconds": "@seconds{0.000}", "Score": "@score{0.0000}"}
    # The legend then lists the methods as the points stand, from top to bottom.
    frame = frame.sort_values("score", ascending=sign < 0)
    plot.add_layout(_points(plot, frame, "seconds", "score", "method", styles, tips), "right")
    return plot


def _points(
    plot: Plot,
    frame: pd.DataFrame,
    x: str,
    y: str,
    kind: str,
    styles: Mapping[str, Style],
    tips: Mapping[str, str],
    size: int = 11,
) -> Legend:
    """Draw each row in the style of its `kind` column, and return the legend of the kinds."""
    columns = frame.reset_index().to_dict("list")
    kinds = columns[kind]
    columns |= looks(styles[name] for name in kinds) | {"label": list(map(shorten, kinds))}
    points = mark(plot, x, y, ColumnDataSource(columns), size)
    hover(plot, points, tips)
    plot.add_tools(BoxZoomTool())
    plot.js_on_event(DoubleTap, CustomJS(code="cb_obj.origin.reset.emit()"))
    return Legend(
        items=[LegendItem(label=field("label"), renderers=[points])],
        ncols=1 + (len(set(kinds)) - 1) // _LEGEND_ROWS,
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
