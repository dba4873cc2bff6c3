"""What all figures share: the look, and the ways in which users' text stays text.

Bokeh reads a string between dollar signs as TeX in titles, axis labels and overridden ticks. So an
axis label is `PlainText`, and names reach an axis through a formatter. Tooltips escape their
columns by themselves.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from bokeh.models import CustomJSTickFormatter, FixedTicker, HoverTool, PlainText, Span
from bokeh.plotting import figure
from numpy.typing import ArrayLike

from ensdist.plots.palette import Style

INK, MUTED, FAINT = "#1f2733", "#7b8596", "#e9edf3"
BETTER, WORSE = "#1f5fae", "#c8551b"
FONT = "system-ui, sans-serif"
#: The height of a row that holds a name, in pixels.
ROW = 23
_LONGEST_NAME = 26


def canvas(height: int, x_label: str = "", y_label: str = "", **options: Any) -> Any:
    """An empty figure, as wide as its card."""
    plot = figure(
        height=height,
        sizing_mode="stretch_width",
        tools=[],
        toolbar_location=None,
        outline_line_color=None,
        **options,
    )
    for axis, label in ((plot.xaxis, x_label), (plot.yaxis, y_label)):
        axis.update(
            axis_label=PlainText(label) if label else None,
            axis_label_text_font=FONT,
            axis_label_text_font_size="12px",
            axis_label_text_font_style="normal",
            major_label_text_font=FONT,
            major_label_text_font_size="12px",
            major_label_text_color=INK,
            axis_line_color=MUTED,
            major_tick_line_color=MUTED,
            major_tick_in=0,
            minor_tick_line_color=None,
        )
    plot.grid.grid_line_color = FAINT
    return plot


def name_ticks(axis: Any, labels: Iterable[str]) -> None:
    """Put the labels at 0, 1, 2 and so on."""
    texts = list(labels)
    axis.update(
        ticker=FixedTicker(ticks=list(range(len(texts)))),
        formatter=CustomJSTickFormatter(args={"texts": texts}, code="return texts[tick]"),
        axis_line_color=None,
        major_tick_line_color=None,
        major_tick_out=0,
    )


def named_rows(names: Sequence[str], x_label: str, **options: Any) -> Any:
    """A figure with a row for each name. Row 0 is at the top."""
    rows = (len(names) - 0.4, -0.6)
    plot = canvas(ROW * len(names) + 65, x_label, y_range=rows, min_border_right=16, **options)
    name_ticks(plot.yaxis, map(shorten, names))
    plot.xaxis.ticker.desired_num_ticks = 5
    return plot


def shorten(name: str) -> str:
    """A name that leaves room for the figure. Long names often differ only at their ends.

    >>> shorten("gradient boosting with 100 trees")
    'gradient boos…th 100 trees'
    """
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"


def looks(styles: Iterable[Style]) -> dict[str, list[str]]:
    """The columns that `mark` needs."""
    own = list(styles)
    return {
        "color": [style.color for style in own],
        "fill": [style.fill for style in own],
        "marker": [style.bokeh_marker for style in own],
    }


def mark(plot: Any, x: str, y: str, source: Any, size: int = 9) -> Any:
    """Each method's marker."""
    look = {"marker": "marker", "line_color": "color", "fill_color": "fill", "line_width": 1.5}
    return plot.scatter(x, y, size=size, source=source, **look)


def hover(plot: Any, renderer: Any, tips: Mapping[str, str]) -> None:
    """`tips` maps a label to a template, such as "@score{0.000}". Neither may be users' text."""
    plot.add_tools(HoverTool(renderers=[renderer], tooltips=list(tips.items())))


def rule(plot: Any, dimension: Any, at: float = 0) -> None:
    """A line across the figure's "width" or "height"."""
    plot.add_layout(Span(location=at, dimension=dimension, line_color=MUTED, level="underlay"))


def extent(values: ArrayLike, margin: float = 0.08) -> tuple[float, float]:
    """A range around the finite values, which is not empty even if they are all the same."""
    numbers = np.asarray(values, dtype=float)
    finite = numbers[np.isfinite(numbers)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    room = margin * (high - low) if high - low > 1e-9 else 0.01
    return low - room, high + room
