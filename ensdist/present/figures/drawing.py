"""Draw a chart with matplotlib."""

from functools import partial

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from ensdist.present.charts.kinds import (
    Chart,
    HeatMap,
    MethodRows,
    NamedPoints,
    Panels,
    RankDiagram,
)
from ensdist.present.charts.palette import FAINT, INK, MUTED, ink_on
from ensdist.present.figures.panels import draw_panels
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

#: The length of a critical-difference diagram's axis, the height of a row of its bars, and the
#: distance from the end of the axis to a method's marker.
_RANK_AXIS, _BAR_ROW, _ARM = 4.2, 0.1, 0.2
#: Beyond this many columns, a heat map has no room for its numbers.
_MOST_NUMBERED = 30


def draw(chart: Chart, *, heading: bool = True) -> Figure:
    """Draw a chart, with its title and caption above it unless `heading` is false.

    Either way, the figure's `get_label()` gives the title and the caption.
    """
    content, caption = chart.content, chart.caption
    if isinstance(content, Panels) and content.shows_others and len(content.panels) > 1:
        caption += " Grey lines are the other methods."
    new_sheet = partial(Sheet, title="", caption="")
    if heading:
        new_sheet = partial(Sheet, title=chart.title, caption=caption)
    match content:
        case Panels():
            sheet = draw_panels(content, new_sheet)
        case MethodRows():
            sheet = _rows(content, new_sheet)
        case NamedPoints():
            sheet = _named_points(content, new_sheet)
        case RankDiagram():
            sheet = _rank_diagram(content, new_sheet)
        case HeatMap():
            sheet = _heat_map(content, new_sheet)
    sheet.set_label(f"{chart.title}. {caption}")
    return sheet


def _rows(content: MethodRows, new_sheet: NewSheet) -> Sheet:
    """Each row has its name on the left and its remark on the right."""
    table = content.table
    left, bottom, width, height = MARGIN + widest(table.index) + 0.1, 0.5, 4.6, ROW * len(table)
    right = left + width + 0.3
    sheet = new_sheet(right + widest(table["remark"], SMALL) + MARGIN, bottom + height)
    axes = sheet.panel(left, bottom, width, height)
    axes.set(ylim=(len(table) - 0.5, -0.5), yticks=[])
    axes.spines["left"].set_visible(False)
    set_axis(axes.xaxis, content.axis, most_ticks=6)
    axes.hlines(range(len(table)), *content.axis.limits, color=FAINT, linewidth=0.4, zorder=0)
    if content.reference is not None:
        axes.axvline(content.reference, color=MUTED, linewidth=0.8)
    for i, row in enumerate(table.itertuples()):
        style, y = content.styles[row.Index], bottom + height - ROW * (i + 0.5)
        sheet.write(left - 0.1, y, row.Index, ha="right", **emphasis(style))
        sheet.write(right, y, row.remark, size=SMALL, color=MUTED)
        if content.as_bars:
            bar = partial(axes.barh, i, height=0.62, edgecolor=style.color, linewidth=0.8)
            bar(row.value - row.low, left=row.low, color=style.color)
            bar(row.high - row.value, left=row.value, color="white", hatch="////")
        else:
            axes.plot([row.low, row.high], [i, i], color=style.color, linewidth=1.6)
            axes.plot(row.value, i, **marker(style))
    sheet.write(left + width / 2, 0.17, content.axis.label, ha="center")
    return sheet


def _named_points(content: NamedPoints, new_sheet: NewSheet) -> Sheet:
    """Names beside their points would collide, so they stand in a column with a line to each."""
    table = content.table
    width, height = 4.4, max(2.4, ROW * len(table))
    label = wrap(content.y.label, height, FONT)
    left, bottom = LINE * (len(label) + 1) + tick_width(content.y, 6), 0.5
    names = left + width + 0.65
    # Bold type is wider, so the names are measured two sizes up.
    sheet = new_sheet(names + widest(table["label"], FONT + 2) + MARGIN, bottom + height + 0.05)
    canvas, axes = sheet.overlay(), sheet.panel(left, bottom, width, height)
    axes.patch.set_visible(False)
    set_axis(axes.xaxis, content.x, most_ticks=8)
    set_axis(axes.yaxis, content.y, most_ticks=6)
    sheet.write(left + width / 2, 0.17, content.x.label, ha="center")
    sheet.write_upright(bottom + height / 2, label)
    axes.step(content.front["x"], content.front["y"], where="post", color=INK, linewidth=1)

    places = (axes.transData - sheet.dpi_scale_trans).transform(table[["x", "y"]])
    for i, (row, (x, y)) in enumerate(zip(table.itertuples(), places, strict=True)):
        style, level = content.styles[row.Index], bottom + height * (1 - (i + 0.5) / len(table))
        axes.plot(row.x, row.y, **marker(style))
        canvas.plot([x, left + width, names - 0.14], [y, y, level], color=FAINT, linewidth=0.5)
        canvas.plot(names - 0.14, level, **marker(style))
        weight = "bold" if row.on_front else "normal"
        sheet.write(names, level, row.label, weight=weight, **emphasis(style))
    return sheet


def _rank_diagram(content: RankDiagram, new_sheet: NewSheet) -> Sheet:
    table = content.table
    labels = {method: f"{method} ({rank:.2f})" for method, rank in table["rank"].items()}
    on_left, on_right = (
        MARGIN + widest(labels[method] for method in table.index[side]) + 0.12 + _ARM
        for side in (~table["is_right"], table["is_right"])
    )
    start, end = on_left, on_left + _RANK_AXIS
    top_name = 0.2 + ROW * (content.n_rows - 1)
    axis = top_name + 0.28 + _BAR_ROW * content.n_bar_rows
    sheet = new_sheet(end + on_right, axis + (0.55 if content.ruler else 0.25))
    canvas, inches_a_rank = sheet.overlay(), _RANK_AXIS / max(len(table) - 1, 1)

    canvas.plot([start, end], [axis, axis], color=INK, linewidth=1)
    for tick in content.ticks:
        x = end - inches_a_rank * (tick - 1)
        canvas.plot([x, x], [axis, axis + 0.05], color=INK, linewidth=1)
        sheet.write(x, axis + 0.14, str(tick), size=SMALL, ha="center")
    if content.ruler:
        length, label = content.ruler
        ends = [start, start + inches_a_rank * length]
        canvas.plot(ends, [axis + 0.32] * 2, color=INK, linewidth=1, marker="|")
        sheet.write(start, axis + 0.45, label, size=SMALL)

    for method, rank, is_right, row in table[["rank", "is_right", "row"]].itertuples():
        style, x, y = content.styles[method], end - inches_a_rank * (rank - 1), top_name - ROW * row
        tip, gap, align = (end + _ARM, 0.12, "left") if is_right else (start - _ARM, -0.12, "right")
        canvas.plot([x, x, tip], [axis, y, y], color=style.color, linewidth=0.9)
        canvas.plot(tip, y, **marker(style))
        sheet.write(tip + gap, y, labels[method], ha=align, **emphasis(style))

    for bar in content.bars:
        xs, y = end - inches_a_rank * (np.array(bar.ranks) - 1), axis - 0.12 - _BAR_ROW * bar.row
        if bar.solid:
            # A longer bar would seem to reach a close neighbour, but one over a tie must be seen.
            overhang = 0.01 if np.ptp(xs) > 0.04 else 0.035
            ends = [xs.min() - overhang, xs.max() + overhang]
            canvas.plot(ends, [y, y], color=INK, linewidth=3, solid_capstyle="butt", gid="group")
        else:
            level = np.full_like(xs, y)
            canvas.plot(xs, level, "o:", color=INK, linewidth=0.9, markersize=3.5, gid="members")
    return sheet


def _heat_map(content: HeatMap, new_sheet: NewSheet) -> Sheet:
    texts, colors = content.texts, np.reshape(content.colors, content.texts.shape)
    n_rows, n_columns = texts.shape
    is_numbered = n_columns <= _MOST_NUMBERED
    if is_numbered:
        size, cell = (
            SMALL,
            max(2.4 / n_columns, widest(texts.to_numpy().ravel(), SMALL) + 0.06, 0.22),
        )
    else:
        size, cell = max(3.0, SMALL * _MOST_NUMBERED / n_columns), 6.6 / n_columns
    longest = widest(texts.columns, size)
    is_upright = longest > cell - 0.05
    left, bottom = 0.42 + widest(texts.index, size), 0.42 + (longest if is_upright else 0.17)
    width, height = cell * n_columns, cell * n_rows
    sheet = new_sheet(max(left + width + MARGIN, 4.6), bottom + height + 0.05)
    axes = sheet.panel(left, bottom, width, height)
    shades, codes = np.unique(colors, return_inverse=True)
    cells = codes.reshape(colors.shape)[::-1]
    axes.pcolormesh(cells, cmap=ListedColormap(shades.tolist()), edgecolor="white", lw=0.5)
    axes.set_axis_off()

    xs, ys = (
        left + cell * (np.arange(n_columns) + 0.5),
        bottom + height - cell * (np.arange(n_rows) + 0.5),
    )
    for name, y in zip(texts.index, ys, strict=True):
        sheet.write(left - 0.06, y, name, ha="right", size=size)
    for name, x in zip(texts.columns, xs, strict=True):
        angle = 90 if is_upright else 0
        sheet.write(x, bottom - 0.06, name, rotation=angle, ha="center", va="top", size=size)
    if is_numbered:
        for i, j in np.argwhere(texts.to_numpy() != ""):
            ink = ink_on(colors[i, j])
            sheet.write(xs[j], ys[i], texts.iloc[i, j], ha="center", size=size, color=ink)
    sheet.write(left + width / 2, 0.17, texts.columns.name or "", ha="center")
    sheet.write_upright(ys.mean(), [texts.index.name or ""])
    return sheet
