"""Draw `Panels` with matplotlib: a grid of small plots, with one legend below them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from ensdist.present.charts.kinds import Panel, Panels, Series
from ensdist.present.charts.palette import FAINT, MUTED
from ensdist.present.figures.sheet import (
    FONT,
    LINE,
    MARGIN,
    ROW,
    SMALL,
    NewSheet,
    Sheet,
    emphasis,
    marker,
    set_axis,
    tick_width,
    widest,
    wrap,
)

#: The room for the ticks below a panel.
_TICKS = 0.24
_TALLEST_PANEL = 2.6


def draw_panels(content: Panels, new_sheet: NewSheet) -> Sheet:
    panels = content.panels
    columns = _count_columns(panels)
    rows = math.ceil(len(panels) / columns)
    most_ticks = 5 if columns <= 2 else 3
    width = 7.2 if columns > 1 else 4.6
    legend = _Legend(panels, width)

    # The label of the upright axis stands beside all rows, each at least about this tall.
    y_label = wrap(panels[0].y.label, rows * min(width / columns - 0.5, _TALLEST_PANEL), FONT)
    left = LINE * len(y_label) + 0.13
    pitch = (width - left - 2 * MARGIN) / columns
    gap = max(0.4, *(tick_width(panel.y, most_ticks) + 0.1 for panel in panels))
    across, up = pitch - gap, min(pitch - gap, _TALLEST_PANEL)
    titles = [wrap(panel.title, across, FONT) for panel in panels]
    remarks = [wrap(panel.remark, across, SMALL) if panel.remark else [] for panel in panels]
    above = LINE * (max(map(len, titles)) + max(map(len, remarks)))
    # Panels that differ in their lower axis each get its label. Otherwise they share one.
    shares_label = len({panel.x.label for panel in panels}) == 1
    labels = [wrap(panel.x.label, width - 1 if shares_label else across, FONT) for panel in panels]
    label_height = LINE * max(map(len, labels)) + 0.1
    below = _TICKS if shares_label else _TICKS + label_height
    bottom = legend.height + (label_height if shares_label else 0)
    step = below + up + above + 0.12

    sheet = new_sheet(width, bottom + rows * step)
    for i, panel in enumerate(panels):
        x = left + gap + pitch * (i % columns)
        y = bottom + below + step * (rows - 1 - i // columns)
        axes = sheet.panel(x, y, across, up)
        fitting = int(across / (tick_width(panel.x, most_ticks) + 0.05))
        set_axis(axes.xaxis, panel.x, most_ticks=min(most_ticks, max(fitting, 1)))
        set_axis(axes.yaxis, panel.y, most_ticks=most_ticks)
        if content.shows_others:
            _draw_others(axes, panels)
        for series in panel.series:
            _draw_series(axes, series, size=5 if columns <= 2 else 4)
        own = _own_series(panel)
        top = y + up + 0.04 + LINE * len(remarks[i])
        look = emphasis(own.style) if own else {}
        sheet.write_lines(x, top + LINE * len(titles[i]), titles[i], **look)
        sheet.write_lines(x, top, remarks[i], size=SMALL, color=MUTED)
        if not shares_label:
            sheet.write_lines(x + across / 2, y - _TICKS, labels[i], ha="center")
    if shares_label:
        sheet.write_lines((left + gap + width) / 2, bottom, labels[0], ha="center")
    middle = bottom + (below + rows * step - above) / 2
    sheet.write_upright(middle, y_label)
    legend.draw(sheet)
    return sheet


def _count_columns(panels: Sequence[Panel]) -> int:
    """More for many panels, and fewer if their titles are long."""
    wanted = 2 if len(panels) == 4 else min(len(panels), 3)
    if len(panels) > 9:
        wanted = 4 if len(panels) <= 16 else 5
    # A few long titles are wrapped, so that they do not make the whole figure longer.
    usual = np.quantile([widest([panel.title]) for panel in panels], 0.75)
    return min(wanted, max(2, int(6.6 / (usual + 0.5))))


def _own_series(panel: Panel) -> Series | None:
    """The series of the method that a panel is about."""
    return next((each for each in panel.series if each.name and each.name == panel.title), None)


def _draw_others(axes: Axes, panels: Sequence[Panel]) -> None:
    lines = [np.column_stack([own.x, own.y]) for own in map(_own_series, panels) if own]
    color = FAINT if len(lines) > 4 else "#909090"
    axes.add_collection(LineCollection(lines, colors=color, linewidths=0.6, zorder=1))


def _draw_series(axes: Axes, series: Series, size: float) -> None:
    x, y = np.asarray(series.x, dtype=float), np.asarray(series.y, dtype=float)
    color = series.style.color
    if series.interval is not None:
        low, high = (np.asarray(end, dtype=float) for end in series.interval)
        if series.has_points:
            axes.vlines(x, low, high, color=color, alpha=0.45, linewidth=1.2)
        else:
            axes.fill_between(x, low, high, color=color, alpha=0.25, linewidth=0)
    if series.shape == "rings":
        axes.scatter(x, y, s=110, facecolor="none", edgecolor=color, clip_on=False, zorder=3)
    elif series.shape == "points" and len(x) > 100:
        # A cloud has small, pale points, and stays an image in a PDF so that the file is small.
        axes.plot(x, y, "o", color=color, markersize=2.5, mew=0, alpha=0.4, rasterized=True)
    else:
        axes.plot(x, y, **_look(series, size))


def _look(series: Series, size: float) -> dict[str, Any]:
    """The keywords of `Axes.plot` for a series, or for its sample in the legend."""
    look = marker(series.style, size) if series.has_points else {}
    if series.has_line:
        width = 0.7 if series.shape == "guide" else 1.4
        look |= {"color": series.style.color, "linestyle": series.dashes, "linewidth": width}
    return look


class _Legend:
    """Samples and names in columns at the foot of a sheet. Its height is known before the sheet."""

    def __init__(self, panels: Sequence[Panel], width: float) -> None:
        named = {
            series.name: series
            for panel in panels
            for series in panel.series
            if series.name not in ("", panel.title)
        }
        room = width - 2 * MARGIN
        self._entries = [(wrap(name, room - 0.6, FONT), series) for name, series in named.items()]
        self._pitch = widest(line for lines, _ in self._entries for line in lines) + 0.5
        self._columns = max(1, int(room / self._pitch))
        self._step = ROW * max((len(lines) for lines, _ in self._entries), default=0)
        self.height = MARGIN / 2 + self._step * math.ceil(len(named) / self._columns)

    def draw(self, sheet: Sheet) -> None:
        canvas = sheet.overlay()
        for i, (lines, series) in enumerate(self._entries):
            row, column = divmod(i, self._columns)
            x, y = MARGIN + self._pitch * column, self.height - self._step * (row + 0.5)
            canvas.plot([x, x + 0.14, x + 0.28], [y, y, y], markevery=[1], **_look(series, 6))
            sheet.write_lines(
                x + 0.34, y + ROW * len(lines) / 2, lines, ROW, **emphasis(series.style)
            )
