"""The critical-difference diagram (Demsar 2006), with the best on the right as in the report."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from bokeh.models import ColumnDataSource, FixedTicker

from ensdist.explorer.charts.canvas import (
    FONT,
    INK,
    ROW,
    canvas,
    hover,
    looks,
    mark,
    name_ticks,
    shorten,
)
from ensdist.plots.palette import Style
from ensdist.stats import Comparison

#: The height of a row of bars, in rows of names.
_BAR_ROW = 0.45


def critical_difference(result: Comparison, styles: Mapping[str, Style]) -> Any:
    ranks, bars = result.ranks, result.bars
    k = len(ranks)
    half, margin = math.ceil(k / 2), 0.03 * (k - 1)
    top = -1.1 - _BAR_ROW * max((bar.row + 1 for bar in bars), default=0)
    bottom = half - 0.5 + 1.3 * bool(result.cd)
    plot = canvas(
        round(ROW * (bottom - top)) + 35,
        x_range=(k + 1.5 * margin, 1 - 1.5 * margin),
        y_range=(bottom, top),
        x_axis_location="above",
    )
    plot.grid.visible = False
    step = math.ceil(k / 25)
    plot.xaxis.update(ticker=FixedTicker(ticks=list(range(1, k + 1, step))), bounds=(1, k))

    labels = [f"{shorten(name)} ({rank:.2f})" for name, rank in ranks.items()]
    plot.add_layout(plot.yaxis[0].clone(), "right")
    name_ticks(plot.right[0], labels[:half])
    name_ticks(plot.left[0], reversed(labels[half:]))
    rows = [place if place < half else k - 1 - place for place in range(k)]
    ends = [1 - margin if place < half else k + margin for place in range(k)]
    source = ColumnDataSource(
        {
            "name": list(ranks.index),
            "rank": ranks.to_numpy(),
            "end": ends,
            "row": rows,
            "xs": [[rank, rank, end] for rank, end in zip(ranks, ends, strict=True)],
            "ys": [[top, row, row] for row in rows],
            **looks(styles[name] for name in ranks.index),
        }
    )
    plot.multi_line("xs", "ys", color="color", line_width=1.3, source=source)
    hover(plot, mark(plot, "end", "row", source), {"Method": "@name", "Mean rank": "@rank{0.00}"})

    _draw_bars(plot, result, top + 0.55, margin / 6)
    if result.cd:
        y, end = half + 0.45, k - min(result.cd, k - 1)
        plot.line([k, k, k, end, end, end], y + np.array([-1, 1, 0, 0, -1, 1]) * 0.15, color=INK)
        text = f"CD = {result.cd:.2f}" + " (longer than the axis)" * (result.cd > k - 1)
        font = {"text_font": {"value": FONT}, "text_font_size": "12px", "text_color": INK}
        plot.text([k], [y], text=[text], x_offset=6, y_offset=-3, **font)
    return plot


def _draw_bars(plot: Any, result: Comparison, top: float, overhang: float) -> None:
    """A group that passes over a method outside it is a thin line with a dot on each member."""
    bars = result.bars
    levels = [top + _BAR_ROW * bar.row for bar in bars]
    source = ColumnDataSource(
        {
            "start": [bar.ranks[0] - overhang for bar in bars],
            "end": [bar.ranks[-1] + overhang for bar in bars],
            "y": levels,
            "width": [4 if bar.solid else 1 for bar in bars],
            "members": [", ".join(bar.members) for bar in bars],
        }
    )
    lines = plot.segment("start", "y", "end", "y", line_width="width", color=INK, source=source)
    hover(plot, lines, {"Not told apart": "@members"})
    dots = [(x, y) for bar, y in zip(bars, levels, strict=True) if not bar.solid for x in bar.ranks]
    if dots:
        plot.scatter(*map(list, zip(*dots, strict=True)), size=6, color=INK)
