"""Draw `Panels` with Bokeh. All series of one shape share a glyph, which keeps redraws quick."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from bokeh.core.properties import field
from bokeh.models import (
    Column,
    ColumnDataSource,
    LayoutDOM,
    Legend,
    LegendItem,
    MultiLine,
    Patches,
    PlainText,
    Plot,
    Row,
    Scatter,
    Segment,
    Title,
)

from ensdist.present.charts.kinds import Axis, Panel, Panels, Series
from ensdist.present.charts.palette import INK
from ensdist.present.explorer.interactive import parts

_HEIGHT, _SMALL_HEIGHT = 400, 290
_LEGEND_ROWS = 26
#: A legend of up to this many entries goes below the plot, and a longer one beside it.
_SHORT_LEGEND = 10


def draw_panels(content: Panels) -> LayoutDOM:
    if content.by_method:
        remarks = {panel.title: panel.remark for panel in content.panels}
        return _plot(_overlaid(content), _HEIGHT, remarks)
    if len(content.panels) == 1:
        return _plot(content.panels[0], _HEIGHT, {})
    plots = [_plot(panel, _SMALL_HEIGHT, {}) for panel in content.panels]
    rows = [
        Row(children=[*plots[i : i + 2]], sizing_mode="stretch_width")
        for i in range(0, len(plots), 2)
    ]
    return Column(children=[*rows], sizing_mode="stretch_width")


def _overlaid(content: Panels) -> Panel:
    """Make one panel with the series of all."""
    panels = content.panels
    focus = content.focus or [panels[0].title]
    series = []
    for each in dict.fromkeys(series for panel in panels for series in panel.series):
        interval = each.interval if each.name in focus else None
        dashes = each.style.dashes if each.dashes == "solid" else each.dashes
        series.append(replace(each, interval=interval, dashes=dashes))
    x, y = _widest([panel.x for panel in panels]), _widest([panel.y for panel in panels])
    return Panel("", x, y, series)


def _widest(axes: Sequence[Axis]) -> Axis:
    return max(axes, key=lambda axis: abs(axis.limits[1] - axis.limits[0]))


def _plot(panel: Panel, height: int, remarks: Mapping[str, str]) -> Plot:
    """`remarks` follow the names of series in the legend."""
    plot = parts.plane(height, panel.x, panel.y)
    if panel.title:
        text = ": ".join(filter(None, [panel.title, panel.remark]))
        font = {"text_font": parts.FONT, "text_font_size": "12px", "text_color": INK}
        plot.title = Title(text=PlainText(text), **font)
    labels = {each.name: parts.short_name(each.name, each.style) for each in panel.series}
    labels |= {name: f"{labels[name]}: {remark}" for name, remark in remarks.items() if remark}

    _add_intervals(plot, [each for each in panel.series if each.interval is not None])
    in_legend = []
    for is_named in (False, True):
        lines = [
            each
            for each in panel.series
            if each.has_line and is_named == (bool(each.name) and not each.has_points)
        ]
        if lines:
            renderer = _add_lines(plot, lines, labels)
            if is_named:
                tips = {"Line": "@name", "x": "$snap_x{0.000}", "y": "$snap_y{0.000}"}
                parts.add_tooltips(plot, renderer, tips)
                in_legend.append(renderer)
    if rings := [each for each in panel.series if each.shape == "rings"]:
        ring = Scatter(x="x", y="y", size=17, fill_color=None, line_color=INK)
        plot.add_glyph(ColumnDataSource(_coordinates(rings)), ring)
    if points := [each for each in panel.series if each.has_points]:
        renderer = _add_points(plot, points, labels)
        if all(each.name for each in points):
            in_legend.append(renderer)
    if in_legend:
        _add_legend(plot, in_legend, [label for label in labels.values() if label])
    return plot


def _floats(values: Any) -> np.ndarray:
    return np.asarray(values, dtype=float)


def _coordinates(series: Sequence[Series]) -> dict[str, Any]:
    return {
        "x": np.concatenate([_floats(each.x) for each in series]),
        "y": np.concatenate([_floats(each.y) for each in series]),
    }


def _add_intervals(plot: Plot, series: Sequence[Series]) -> None:
    for each in series:
        x, color = _floats(each.x), each.style.color
        low, high = map(_floats, each.interval or ())
        if each.has_points:
            bars = Segment(x0="x", y0="low", x1="x", y1="high", line_color=color, line_alpha=0.45)
            plot.add_glyph(ColumnDataSource({"x": x, "low": low, "high": high}), bars)
        else:
            known = np.isfinite(low + high)
            x, low, high = x[known], low[known], high[known]
            outline = {"xs": [np.r_[x, x[::-1]]], "ys": [np.r_[low, high[::-1]]]}
            band = Patches(xs="xs", ys="ys", fill_color=color, fill_alpha=0.2, line_color=None)
            plot.add_glyph(ColumnDataSource(outline), band)


def _add_lines(plot: Plot, series: Sequence[Series], labels: Mapping[str, str]) -> Any:
    columns = {
        "xs": [_floats(each.x) for each in series],
        "ys": [_floats(each.y) for each in series],
        "name": [each.name for each in series],
        "label": [labels[each.name] for each in series],
        "color": [each.style.color for each in series],
        "dashes": [each.dashes for each in series],
        "width": [_line_width(each) for each in series],
    }
    glyph = MultiLine(xs="xs", ys="ys", line_color="color", line_dash="dashes", line_width="width")
    return plot.add_glyph(ColumnDataSource(columns), glyph)


def _line_width(series: Series) -> float:
    if series.shape == "guide":
        return 1
    return 3 if series.style.is_own else 1.6


def _add_points(plot: Plot, series: Sequence[Series], labels: Mapping[str, str]) -> Any:
    owners, notes = [], []
    for each in series:
        n_points = len(_floats(each.x))
        owners += [each] * n_points
        notes += [", ".join(filter(None, [each.name, n])) for n in each.notes or [""] * n_points]
    columns = _coordinates(series) | parts.style_columns(each.style for each in owners)
    columns |= {"note": notes, "label": [labels[each.name] for each in owners]}
    look: dict[str, Any] = {"size": 7 if len(owners) > 30 else 10}
    if len(owners) > 500:
        look = {"size": 4, "fill_alpha": 0.4, "line_alpha": 0.3}
    renderer = parts.add_markers(plot, ColumnDataSource(columns), "x", "y", **look)
    parts.add_tooltips(
        plot, renderer, {"Point": "@note", "x": "@x{0,0.[0000]}", "y": "@y{0,0.[0000]}"}
    )
    return renderer


def _add_legend(plot: Plot, renderers: Sequence[Any], labels: Sequence[str]) -> None:
    """Add an entry for each different `label` in the renderers' sources."""
    legend = Legend(
        items=[LegendItem(label=field("label"), renderers=[each]) for each in renderers],
        label_text_font=parts.FONT,
        label_text_font_size="12px",
        label_text_color=INK,
        label_height=14,
        glyph_height=14,
        padding=4,
        margin=4,
        border_line_color=None,
    )
    if len(labels) <= _SHORT_LEGEND:
        # A card that shares its row has room for about 54 letters.
        columns = max(1, 54 // (max(map(len, labels)) + 4))
        legend.update(ncols=columns, location="center", spacing=8)
        plot.height = (plot.height or 0) + 22 * (len(labels) // columns)
        plot.add_layout(legend, "below")
    else:
        legend.update(ncols=1 + (len(labels) - 1) // _LEGEND_ROWS, location="top", spacing=0)
        plot.height = max(plot.height or 0, 15 * min(len(labels), _LEGEND_ROWS) + 70)
        plot.add_layout(legend, "right")
