"""The parts that all Bokeh plots share: frames, axes, markers, tooltips and legends.

Users' text must stay text. Bokeh reads a string between dollar signs as TeX in titles, axis labels
and overridden ticks, so a label is `PlainText` and names reach an axis through a formatter.
Tooltips escape their columns by themselves.

Plots are put together from `bokeh.models`. Most of a redraw's time goes into making and sending
models, and `bokeh.plotting` makes about twice as many.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bokeh.events import DoubleTap
from bokeh.models import (
    BasicTicker,
    BoxZoomTool,
    ColumnDataSource,
    CustomJS,
    CustomJSTickFormatter,
    FixedTicker,
    Grid,
    HoverTool,
    LinearAxis,
    LinearScale,
    LogAxis,
    LogScale,
    PlainText,
    Plot,
    Range1d,
    Scatter,
)

from ensdist.present.charts.kinds import Axis
from ensdist.present.charts.palette import INK, Style

FONT = "system-ui, sans-serif"
#: The height of a row that holds a name, in pixels.
ROW = 23
_LINE_COLOR, _GRID_COLOR = "#7b8596", "#e9edf3"
_LONGEST_NAME = 26
_AXIS: dict[str, Any] = {
    "axis_label_text_font": FONT,
    "axis_label_text_font_size": "12px",
    "axis_label_text_font_style": "normal",
    "axis_line_color": _LINE_COLOR,
    "major_label_text_font": FONT,
    "major_label_text_font_size": "12px",
    "major_label_text_color": INK,
    "major_tick_in": 0,
    "major_tick_line_color": _LINE_COLOR,
    "minor_tick_line_color": None,
}
_NUMBER = 'return tick.toLocaleString("en", {maximumSignificantDigits: 12}).replace(/^-0$/, "0")'


def frame(height: int, x: Sequence[float], y: Sequence[float], **options: Any) -> Plot:
    """A plot without axes, as wide as its card."""
    return Plot(
        height=height,
        sizing_mode="stretch_width",
        x_range=Range1d(start=x[0], end=x[1]),
        y_range=Range1d(start=y[0], end=y[1]),
        title=None,
        toolbar_location=None,
        outline_line_color=None,
        **options,
    )


def plane(height: int, x: Axis, y: Axis) -> Plot:
    """A plot with two axes of numbers. Dragging zooms in, and a double click zooms out."""
    x_scale, y_scale = (LogScale() if axis.is_log else LinearScale() for axis in (x, y))
    plot = frame(height, x.limits, y.limits, x_scale=x_scale, y_scale=y_scale, min_border_right=18)
    add_axis(plot, "below", x)
    add_axis(plot, "left", y)
    plot.add_tools(BoxZoomTool())
    plot.js_on_event(DoubleTap, CustomJS(code="cb_obj.origin.reset.emit()"))
    return plot


def add_axis(plot: Plot, side: Any, axis: Axis) -> None:
    """Add an axis of numbers, with its grid lines."""
    ticker: Any = BasicTicker(desired_num_ticks=5, min_interval=1 if axis.is_whole else 0)
    if axis.is_log:
        # Bokeh's own ticks are evenly spaced on an axis of under two decades, and crowd at one end.
        steps = [1, 2, 5] if axis.limits[1] < 500 * axis.limits[0] else [1]
        rounded = [step * 10.0**power for power in range(-9, 13) for step in steps]
        ticker = FixedTicker(ticks=list(axis.ticks) or rounded)
    kind = LogAxis if axis.is_log else LinearAxis
    formatter = CustomJSTickFormatter(code=_NUMBER)
    ruler = kind(axis_label=PlainText(axis.label), ticker=ticker, formatter=formatter, **_AXIS)
    plot.add_layout(ruler, side)
    dimension = 1 if side == "left" else 0
    plot.add_layout(Grid(axis=ruler, dimension=dimension, grid_line_color=_GRID_COLOR))


def add_names(plot: Plot, side: Any, names: Mapping[int, str], **options: Any) -> None:
    """Add an axis that has a name at each of some whole numbers."""
    texts = {str(tick): name for tick, name in names.items()}
    axis = LinearAxis(
        ticker=FixedTicker(ticks=list(names)),
        formatter=CustomJSTickFormatter(args={"texts": texts}, code="return texts[tick]"),
        **_AXIS | {"axis_line_color": None, "major_tick_out": 0} | options,
    )
    plot.add_layout(axis, side)


def short_name(name: str, style: Style | None = None) -> str:
    """A name that leaves room for the plot, with a star if it is the user's own method.

    The middle is cut out, since long names often differ only at their ends.

    >>> short_name("gradient boosting with 100 trees")
    'gradient boos…th 100 trees'
    """
    half = _LONGEST_NAME // 2
    if len(name) > _LONGEST_NAME:
        name = f"{name[:half]}…{name[1 - half :]}"
    return f"\N{BLACK STAR} {name}" if style and style.is_own else name


def style_columns(styles: Iterable[Style]) -> dict[str, list[str]]:
    """The columns that `add_markers` needs in its source."""
    own = list(styles)
    return {
        "color": [style.color for style in own],
        "fill": [style.fill for style in own],
        "marker": [style.bokeh_marker for style in own],
    }


def add_markers(plot: Plot, source: ColumnDataSource, x: str, y: str, **options: Any) -> Any:
    look = {"size": 9, "marker": "marker", "line_color": "color", "fill_color": "fill"} | options
    return plot.add_glyph(source, Scatter(x=x, y=y, line_width=1.5, **look))


def add_tooltips(plot: Plot, renderer: Any, tips: Mapping[str, str]) -> None:
    """`tips` maps a label to a template, such as "@score{0.000}". Neither may be users' text."""
    plot.add_tools(HoverTool(renderers=[renderer], tooltips=list(tips.items())))
