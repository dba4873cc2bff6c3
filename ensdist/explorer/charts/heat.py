"""Heat maps whose cells are links."""

import math
from collections.abc import Mapping
from urllib.parse import urlencode

import numpy as np
import pandas as pd
from bokeh.colors import RGB
from bokeh.core.properties import value
from bokeh.models import ColumnDataSource, Plot, Rect, TapTool, Text
from bokeh.palettes import Blues256
from numpy.typing import ArrayLike, NDArray

from ensdist.explorer.charts.canvas import FONT, INK, canvas, hover, name_axis, shorten

#: The column of queries that the cells lead to, in the source of a figure's first renderer.
LINKS = "links"
BLANK = "#f1f2f4"
_BLUES = np.array(Blues256[240:25:-1])
#: Beyond this many columns, numbers would run into each other in a window of 1280 pixels.
_LEGIBLE_COLUMNS = 22


def blues(shares: ArrayLike) -> NDArray[np.str_]:
    """Pale at 0 and dark at 1."""
    known = np.asarray(shares, dtype=float)
    positions = (np.nan_to_num(known).clip(0, 1) * (len(_BLUES) - 1)).astype(int)
    return np.where(np.isnan(known), BLANK, _BLUES[positions])


def heat_map(
    texts: pd.DataFrame,
    colors: ArrayLike,
    details: ArrayLike,
    *,
    keys: tuple[str, str],
    link: Mapping[str, str] | None = None,
    marked: tuple[str, str] | None = None,
    row_height: int = 25,
) -> Plot:
    """A cell for each of `texts`, with its colour and the detail that its tooltip gives.

    A click puts the cell's row and column into the query under `keys`, along with `link`.
    """
    rows, columns = list(texts.index), list(texts.columns)
    y, x = np.indices(texts.shape).reshape(2, -1)
    fills = np.ravel(colors).tolist()
    inks = {
        fill: "white" if RGB.from_hex_string(fill).brightness < 0.55 else INK for fill in {*fills}
    }
    cells = [(rows[i], columns[j]) for i, j in zip(y, x, strict=True)]
    data = {
        "x": x,
        "y": y,
        "row": [row for row, _ in cells],
        "column": [column for _, column in cells],
        "text": texts.to_numpy().ravel().tolist(),
        "detail": np.ravel(details).tolist(),
        "fill": fills,
        "ink": [inks[fill] for fill in fills],
        LINKS: [urlencode({**(link or {}), **dict(zip(keys, c, strict=True))}) for c in cells],
    }
    source = ColumnDataSource(data)

    plot = _frame(rows, columns, row_height)
    tile = Rect(x="x", y="y", width=1, height=1, fill_color="fill", line_color="white")
    tiles = plot.add_glyph(source, tile, nonselection_glyph=None)
    if len(columns) <= _LEGIBLE_COLUMNS:
        font = {"text_font": value(FONT), "text_font_size": "10.5px", "text_color": "ink"}
        numbers = Text(x="x", y="y", text="text", anchor="center", **font)
        plot.add_glyph(source, numbers, nonselection_glyph=None)
    if marked in cells:
        at = [cells.index(marked)]
        outline = tile.clone(fill_color=None, line_color="#f0a202", line_width=3)
        plot.add_glyph(ColumnDataSource({"x": x[at], "y": y[at]}), outline)
    hover(plot, tiles, {"Row": "@row", "Column": "@column", "Result": "@detail"})
    plot.add_tools(TapTool(renderers=[tiles], mode="replace"))
    return plot


def _frame(rows: list[str], columns: list[str], row_height: int) -> Plot:
    headings = [shorten(name) for name in columns]
    longest = max(map(len, headings))
    is_crowded = longest * len(columns) > 40
    height = row_height * len(rows) + 20 + (7 * longest if is_crowded else 15)
    across, down = (-0.5, len(columns) - 0.5), (len(rows) - 0.5, -0.5)
    plot = canvas(height, across, down, max_width=200 + 130 * len(columns))
    angle = math.pi / 2 if is_crowded else "horizontal"
    name_axis(plot, "above", headings, major_label_orientation=angle)
    name_axis(plot, "left", map(shorten, rows))
    return plot
