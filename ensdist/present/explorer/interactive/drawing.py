"""Draw a chart with Bokeh. Its title and its caption are left to the page."""

import math
from importlib.resources import files
from typing import Any

import numpy as np
from bokeh.core.properties import value
from bokeh.models import (
    ColorBar,
    Column,
    ColumnDataSource,
    CustomJS,
    CustomJSTickFormatter,
    FixedTicker,
    HBar,
    Label,
    LayoutDOM,
    Line,
    LinearColorMapper,
    MultiLine,
    PlainText,
    Plot,
    Rect,
    Scatter,
    Segment,
    Span,
    Step,
    TapTool,
    Text,
)

from ensdist.present.charts.kinds import (
    Chart,
    ColorScale,
    HeatMap,
    MethodRows,
    NamedPoints,
    Panels,
    RankDiagram,
)
from ensdist.present.charts.palette import INK, MUTED, ink_on
from ensdist.present.explorer.interactive import parts
from ensdist.present.explorer.interactive.panels import draw_panels
from ensdist.present.explorer.interactive.parts import FONT, ROW, short_name

#: The height of a row of a critical-difference diagram's bars, in rows of names.
_BAR_ROW = 0.45
#: Beyond this many rows, a heat map's headings are out of sight at its foot, and are repeated.
_ROWS_IN_SIGHT = 28
_CLICKED = """
const link = cb_data.source.data.link[cb_data.source.inspected.indices[0]]
if (link) follow(link)
if (link && reveals) reveal(plot)
"""


def draw(chart: Chart) -> LayoutDOM:
    match chart.content:
        case Panels() as content:
            return draw_panels(content)
        case MethodRows() as content:
            return _rows(content)
        case NamedPoints() as content:
            return _named_points(content)
        case RankDiagram() as content:
            return _rank_diagram(content)
        case HeatMap() as content:
            return _heat_map(content)


def _source(content: MethodRows | NamedPoints | RankDiagram, **more: Any) -> ColumnDataSource:
    """The content's table, with each method's `name` and style."""
    table = content.table
    styles = parts.style_columns(content.styles[name] for name in table.index)
    return ColumnDataSource(table.to_dict("list") | {"name": list(table.index)} | styles | more)


def _rows(content: MethodRows) -> Plot:
    names = [short_name(name, content.styles[name]) for name in content.table.index]
    down = (len(names) - 0.4, -0.6)
    plot = parts.frame(ROW * len(names) + 65, content.axis.limits, down, min_border_right=18)
    parts.add_names(plot, "left", dict(enumerate(names)))
    parts.add_axis(plot, "below", content.axis)
    if content.reference is not None:
        plot.add_layout(Span(location=content.reference, dimension="height", line_color=MUTED))
    source = _source(content, row=np.arange(len(names)))
    tips = {"Method": "@name", "Result": "@remark"}
    if content.as_bars:
        bar = HBar(y="row", height=0.65, left="low", line_color="color")
        hatched = bar.clone(
            right="high", fill_color="white", hatch_color="color", hatch_pattern="/"
        )
        parts.add_tooltips(plot, plot.add_glyph(source, hatched.clone(hatch_scale=6)), tips)
        plot.add_glyph(source, bar.clone(right="value", fill_color="color"))
    else:
        line = Segment(x0="low", y0="row", x1="high", y1="row", line_color="color", line_width=2)
        plot.add_glyph(source, line)
        tips |= {"Estimate": "@value{0.000} (@low{0.000} to @high{0.000})"}
        parts.add_tooltips(plot, parts.add_markers(plot, source, "value", "row"), tips)
    return plot


def _named_points(content: NamedPoints) -> Plot:
    """The browser puts each name where there is room beside its point, again after each zoom."""
    table = content.table
    plot = parts.plane(460, content.x, content.y)
    front = ColumnDataSource(content.front[["x", "y"]].to_dict("list"))
    plot.add_glyph(front, Step(x="x", y="y", mode="after", line_color=MUTED))
    source = _source(
        content,
        label=[
            label.replace(name, short_name(name, content.styles[name]), 1)
            for name, label in table["label"].items()
        ],
        weight=np.where(table["on_front"], "bold", "normal").tolist(),
        shown=[""] * len(table),
        dx=np.zeros(len(table)),
        dy=np.zeros(len(table)),
    )
    names = Text(x="x", y="y", text="shown", x_offset="dx", y_offset="dy", anchor="center_left")
    names.update(text_font=value(FONT), text_font_size="12px", text_font_style="weight")
    plot.add_glyph(source, names.clone(text_color=INK))
    points = parts.add_markers(plot, source, "x", "y", size=10)
    parts.add_tooltips(plot, points, {"Method": "@name", "Score": "@note"})

    code = files(__package__).joinpath("place_names.js").read_text(encoding="utf-8")
    place = CustomJS(args={"plot": plot, "source": source, "font": FONT}, code=code)
    plot.js_on_change("inner_width", place)
    plot.js_on_event("rangesupdate", place)
    plot.js_on_event("reset", place)
    return plot


def _rank_diagram(content: RankDiagram) -> Plot:
    table, bars, k = content.table, content.bars, len(content.table)
    margin = 0.03 * max(k - 1, 1)
    top = -1.1 - _BAR_ROW * content.n_bar_rows
    bottom = content.n_rows + (0.8 if content.ruler else -0.5)
    across = (k + 1.5 * margin, 1 - 1.5 * margin)
    plot = parts.frame(round(ROW * (bottom - top)) + 35, across, (bottom, top))
    ticks = {tick: str(tick) for tick in content.ticks}
    parts.add_names(plot, "above", ticks, bounds=(1, k), axis_line_color=MUTED, major_tick_out=5)
    for side, own in (("right", table[table["is_right"]]), ("left", table[~table["is_right"]])):
        names = {
            row.row: f"{short_name(row.Index, content.styles[row.Index])} ({row.rank:.2f})"
            for row in own.itertuples()
        }
        parts.add_names(plot, side, names)

    tips = np.where(table["is_right"], 1 - margin, k + margin).tolist()
    source = _source(
        content,
        tip=tips,
        xs=[[rank, rank, tip] for rank, tip in zip(table["rank"], tips, strict=True)],
        ys=[[top, row, row] for row in table["row"]],
    )
    plot.add_glyph(source, MultiLine(xs="xs", ys="ys", line_color="color", line_width=1.3))
    markers = parts.add_markers(plot, source, "tip", "row")
    parts.add_tooltips(plot, markers, {"Method": "@name", "Mean rank": "@rank{0.00}"})

    levels = [top + 0.55 + _BAR_ROW * bar.row for bar in bars]
    columns = {
        "start": [bar.ranks[0] - margin / 6 for bar in bars],
        "end": [bar.ranks[-1] + margin / 6 for bar in bars],
        "y": levels,
        "width": [4 if bar.solid else 1 for bar in bars],
        "dashes": ["solid" if bar.solid else "dotted" for bar in bars],
        "members": [", ".join(bar.members) for bar in bars],
    }
    line = Segment(x0="start", y0="y", x1="end", y1="y", line_width="width", line_dash="dashes")
    groups = plot.add_glyph(ColumnDataSource(columns), line)
    parts.add_tooltips(plot, groups, {"No significant difference": "@members"})
    dots = [(x, y) for bar, y in zip(bars, levels, strict=True) if not bar.solid for x in bar.ranks]
    if dots:
        source = ColumnDataSource(dict(zip("xy", np.transpose(dots), strict=True)))
        plot.add_glyph(source, Scatter(x="x", y="y", size=5, fill_color=INK))

    if content.ruler:
        length, label = content.ruler
        y = content.n_rows + 0.45
        ruler = {"x": np.repeat([k, k - length], 3), "y": y + 0.15 * np.array([-1, 1, 0, 0, -1, 1])}
        plot.add_glyph(ColumnDataSource(ruler), Line(x="x", y="y", line_color=INK))
        font: dict[str, Any] = {"text_font": FONT, "text_font_size": "12px", "text_color": INK}
        plot.add_layout(Label(x=k, y=y, text=label, x_offset=6, y_offset=3, **font))
    return plot


def _heat_map(content: HeatMap) -> LayoutDOM:
    """A map that is too wide for its card scrolls sideways, so that every number can be read."""
    texts = content.texts
    y, x = np.indices(texts.shape).reshape(2, -1)
    fills = np.ravel(content.colors).tolist()
    data = {
        "x": x,
        "y": y,
        "row": texts.index[y].tolist(),
        "column": texts.columns[x].tolist(),
        "text": texts.to_numpy().ravel().tolist(),
        "detail": np.ravel(content.details).tolist(),
        "fill": fills,
        "ink": [ink_on(fill) for fill in fills],
        "link": np.broadcast_to(content.links, texts.shape).ravel().tolist(),
    }
    source, plot = ColumnDataSource(data), _heat_map_frame(content)
    tile = Rect(x="x", y="y", width=1, height=1, fill_color="fill", line_color="white")
    tiles = plot.add_glyph(source, tile)
    size = "10.5px" if texts.shape[1] > 8 else "12.5px"
    font = {"text_font": value(FONT), "text_font_size": size, "text_color": "ink"}
    plot.add_glyph(source, Text(x="x", y="y", text="text", anchor="center", **font))
    row, column = content.marked or (None, None)
    if row in texts.index and column in texts.columns:
        place = {"x": [texts.columns.get_loc(column)], "y": [texts.index.get_loc(row)]}
        outline = tile.clone(fill_color=None, line_color="#f0a202", line_width=3)
        plot.add_glyph(ColumnDataSource(place), outline)
    parts.add_tooltips(plot, tiles, {"Row": "@row", "Column": "@column", "Result": "@detail"})
    if any(data["link"]):
        clicked = CustomJS(args={"reveals": content.reveals, "plot": plot}, code=_CLICKED)
        plot.add_tools(TapTool(renderers=[tiles], behavior="inspect", callback=clicked))
    return Column(children=[plot], sizing_mode="stretch_width", styles={"overflow-x": "auto"})


def _heat_map_frame(content: HeatMap) -> Plot:
    """The plot and its headings. Sizes are in pixels, at about 7 for a letter of a name."""
    texts = content.texts
    rows, headings = (
        [short_name(name, content.styles.get(name)) for name in names]
        for names in (texts.index, texts.columns)
    )
    longest = max(map(len, headings))
    # A square map may have to share its row with another figure.
    is_crowded = longest * len(headings) > (40 if rows == headings else 90)
    sides = ["above", "below"] if len(rows) > _ROWS_IN_SIGHT else ["above"]
    row_height = int(np.clip(300 / len(rows), 20, 60)) if rows == headings else 25
    heading_height = 20 + (7 * longest if is_crowded else 15) + (20 if texts.columns.name else 0)
    names_width = 7 * max(map(len, rows)) + 20
    # A column is at least as wide as an upright heading, and as its longest number.
    column_width = max(14, round(6.2 * texts.map(len).max(axis=None)) + 2)
    plot = parts.frame(
        row_height * len(rows) + len(sides) * heading_height + (50 if content.scale else 0),
        (-0.5, len(headings) - 0.5),
        (len(rows) - 0.5, -0.5),
        min_width=names_width + column_width * len(headings),
        max_width=names_width + 130 * len(headings),
    )
    angle = math.pi / 2 if is_crowded else "horizontal"
    row_label, column_label = (PlainText(axis.name) if axis.name else None for axis in texts.axes)
    for side in sides:
        names = dict(enumerate(headings))
        parts.add_names(plot, side, names, major_label_orientation=angle, axis_label=column_label)
    parts.add_names(plot, "left", dict(enumerate(rows)), axis_label=row_label)
    if content.scale:
        plot.add_layout(_color_bar(content.scale), "above")
    return plot


def _color_bar(scale: ColorScale) -> ColorBar:
    labels = list(scale.labels)
    return ColorBar(
        color_mapper=LinearColorMapper(palette=list(scale.colors), low=0, high=len(labels) - 1),
        ticker=FixedTicker(ticks=list(range(len(labels)))),
        formatter=CustomJSTickFormatter(args={"labels": labels}, code="return labels[tick]"),
        major_label_text_font=FONT,
        major_label_text_color=INK,
        location="left",
        width=240,
        height=10,
        padding=8,
    )
