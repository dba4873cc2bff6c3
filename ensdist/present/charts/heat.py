"""The heat map of every method's score on every dataset."""

from urllib.parse import urlencode

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ensdist.present.charts.kinds import ColorScale, HeatMap
from ensdist.present.charts.palette import blues

#: About this many letters fit side by side in a window of 1280 pixels, with the rows' names.
_LETTERS_IN_A_ROW = 140
#: A cell always has room for this many, as in ".862" or "12.3".
_FEWEST_LETTERS = 4


def score_grid(values: pd.DataFrame, texts: pd.DataFrame, is_lower_better: bool) -> HeatMap:
    """Shade the better values darker. `texts` are the values as a table would print them.

    The shade follows a value's rank among all cells. On a linear scale, a single far-off cell
    would leave all the others in one colour.
    """
    merit = pd.Series(values.to_numpy().ravel() * (-1 if is_lower_better else 1))
    shares = merit.rank(pct=True).to_numpy().reshape(values.shape)
    details = texts.where(values.notna(), "incomplete, or left out")
    scale = None
    if merit.notna().any():
        quartiles = np.nanquantile(values, np.linspace(0, 1, 5))
        labels = [f"{value:.3g}" for value in (quartiles[::-1] if is_lower_better else quartiles)]
        scale = ColorScale(blues(np.linspace(0, 1, 64)).tolist(), labels)
    room = _LETTERS_IN_A_ROW - max(map(len, values.index))
    letters = max(room // values.shape[1], _FEWEST_LETTERS)
    if texts.map(len).max(axis=None) > letters:
        short = np.vectorize(_shorten)(texts.to_numpy(), values.to_numpy(), letters)
        texts = pd.DataFrame(short, texts.index, texts.columns)
    texts = texts.rename_axis(index=None, columns=None)
    return HeatMap(texts, blues(shares), details, scale=scale)


def links(texts: pd.DataFrame, row_key: str, column_key: str) -> NDArray[np.str_]:
    """For each cell, the explorer's query that names its row and its column."""
    queries = [urlencode({row_key: i, column_key: j}) for i in texts.index for j in texts.columns]
    return np.reshape(queries, texts.shape)


def _shorten(text: str, value: float, letters: int) -> str:
    """Drop a leading zero, and then decimals until the number fits or has none left.

    >>> _shorten("0.862", 0.862, 4), _shorten("12.345", 12.345, 4), _shorten("1234.5", 1234.5, 4)
    ('.862', '12.3', '1234')

    Thousands are written as k, and millions as M.

    >>> _shorten("27,990", 27990, 5), _shorten("1,234,567", 1234567, 4)
    ('28.0k', '1.2M')
    """
    if len(text) > letters and abs(value) >= 10_000:
        unit, size = ("M", 1e6) if abs(value) >= 1e6 else ("k", 1e3)
        return _shorten(f"{value / size:.2f}", value / size, letters - 1) + unit
    decimals = len(text.partition(".")[2])
    while True:
        if text.startswith("0."):
            text = text[1:]
        if len(text) <= letters or not decimals:
            return text
        decimals -= 1
        text = f"{value:.{decimals}f}"
