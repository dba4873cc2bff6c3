"""A matplotlib figure that is laid out in inches, from the measured size of its text.

Sizes follow from the number and length of the names, so nothing overlaps or is cut off. This also
draws a figure only once, where matplotlib's layout engines would draw it several times.
"""

import io
import math
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from matplotlib.axes import Axes
from matplotlib.axis import Axis as MatplotlibAxis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager, get_font
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator

from ensdist.present.charts.kinds import Axis
from ensdist.present.charts.palette import INK, MUTED, Style

# STIX comes with matplotlib, suits a paper, and is embedded four times faster than its default.
# The others fill in letters that it lacks, as far as they are installed.
_FONTS = ("STIXGeneral", "DejaVu Sans", "Noto Sans CJK SC", "Microsoft YaHei", "Arial Unicode MS")
_FAMILY = [name for name in _FONTS if name in fontManager.get_font_names()]
FONT = 10.5
SMALL = 9.5
#: The height of a line of text, and of a row that holds one.
LINE = 0.17
ROW = 0.21
MARGIN = 0.12
_TITLE_LINE = 0.22


class Sheet(Figure):
    """A body of the given size below a title and a caption, which may both be empty.

    Places on it are in inches from the bottom left.
    """

    def __init__(self, width: float, height: float, title: str, caption: str) -> None:
        room = width - 2 * MARGIN
        titles = wrap(title, room, FONT + 2) if title else []
        captions = wrap(caption, room, SMALL) if caption else []
        top = height + _TITLE_LINE * len(titles) + LINE * len(captions)
        if titles:
            top += MARGIN
        super().__init__(figsize=(width, top + MARGIN), dpi=150, facecolor="white")
        self.set_layout_engine("none")
        self.write_lines(MARGIN, top, titles, _TITLE_LINE, size=FONT + 1, weight="bold")
        self.write_lines(MARGIN, top - _TITLE_LINE * len(titles), captions, size=SMALL, color=MUTED)

    def write(self, x: float, y: float, text: str, **style: Any) -> None:
        """Text at a place in inches. It is shown as typed: `$` starts no formula."""
        width, height = self.get_size_inches()
        style = {"size": FONT, "color": INK, "va": "center_baseline", **style}
        self.text(
            x / width,
            y / height,
            one_line(text),
            family=_FAMILY,
            parse_math=False,
            usetex=False,
            **style,
        )

    def write_lines(
        self, x: float, top: float, lines: Sequence[str], pitch: float = LINE, **style: Any
    ) -> None:
        for row, line in enumerate(lines):
            self.write(x, top - pitch * (row + 0.5), line, **style)

    def write_upright(self, middle: float, lines: Sequence[str]) -> None:
        """Write the label of an upright axis at the left edge, centred on a height."""
        for column, line in enumerate(lines, 1):
            self.write(LINE * column, middle, line, rotation=90, ha="center", va="center")

    def panel(self, left: float, bottom: float, width: float, height: float) -> Axes:
        across, up = self.get_size_inches()
        axes = self.add_axes((left / across, bottom / up, width / across, height / up))
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=SMALL, labelfontfamily=_FAMILY[0], length=2.5, pad=3.5)
        return axes

    def overlay(self) -> Axes:
        """Invisible axes over the whole sheet, to draw in inches."""
        width, height = self.get_size_inches()
        return self.add_axes(
            (0, 0, 1, 1), xlim=(0, width), ylim=(0, height), frameon=False, xticks=[], yticks=[]
        )

    def _repr_png_(self) -> bytes:
        """What a notebook shows, without pyplot."""
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=110)
        return buffer.getvalue()


#: Makes a sheet with a chart's title and caption, from the width and the height of its body.
NewSheet: TypeAlias = Callable[[float, float], Sheet]


def marker(style: Style, size: float = 6) -> dict[str, Any]:
    """The keywords that make `Axes.plot` draw a method's marker."""
    return {
        "marker": style.marker,
        "markersize": size * {"*": 1.4, "D": 0.85, "s": 0.9}.get(style.marker, 1.05),
        "markerfacecolor": style.fill,
        "markeredgecolor": style.color,
        "markeredgewidth": 1.1,
        "linestyle": "none",
        "clip_on": False,
        "zorder": 3,
    }


def emphasis(style: Style) -> dict[str, Any]:
    """The keywords that make the name of a user's own method stand out."""
    return {"bbox": {"facecolor": "#ffe49a", "linewidth": 0, "pad": 1.5}} if style.is_own else {}


def set_axis(ruler: MatplotlibAxis, axis: Axis, *, most_ticks: int) -> None:
    """Give `axes.xaxis` or `axes.yaxis` the scale, the limits and the ticks of an axis."""
    name = ruler.axis_name  # type: ignore[attr-defined]
    ruler.axes.set(
        **{f"{name}scale": "log" if axis.is_log else "linear", f"{name}lim": axis.limits}
    )
    ruler.set_minor_locator(NullLocator())
    if axis.is_log:
        ruler.set_major_locator(FixedLocator(_log_ticks(axis, most_ticks)))
    else:
        ruler.set_major_locator(_locator(axis, most_ticks))
    ruler.set_major_formatter(lambda value, _: _tick_text(value))


def tick_width(axis: Axis, most_ticks: int) -> float:
    """The room in inches that the longest number on an axis needs."""
    if axis.is_log:
        ticks = _log_ticks(axis, most_ticks)
    else:
        ticks = list(_locator(axis, most_ticks).tick_values(*axis.limits))
    return widest(map(_tick_text, ticks), SMALL) + 0.12


def _locator(axis: Axis, most: int) -> MaxNLocator:
    fewest = 1 if axis.is_whole else 2
    return MaxNLocator(most, steps=[1, 2, 5, 10], integer=axis.is_whole, min_n_ticks=fewest)


def _tick_text(value: float) -> str:
    return f"{round(value, 14):z,.12g}".replace("-", "\N{MINUS SIGN}")


def _log_ticks(axis: Axis, most: int) -> list[float]:
    if 0 < len(axis.ticks) <= 2 * most:
        return list(axis.ticks)
    low, high = axis.limits
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in (range(1, 10), (1, 2, 5), (1, 3), (1,)):
        ticks = [
            x for power in powers for step in steps if low <= (x := step * 10.0**power) <= high
        ]
        if len(ticks) <= most:
            break
    return ticks[:: math.ceil(len(ticks) / most) or 1]


def widest(texts: Iterable[str], size: float = FONT) -> float:
    """The width in inches of the longest of some texts."""
    return max((_width(one_line(text), size) for text in texts), default=0)


def one_line(text: str) -> str:
    """Remove line breaks, which a name that came from a spreadsheet may have."""
    return " ".join(text.split())


def wrap(text: str, width: float, size: float) -> list[str]:
    """Break text into lines no wider than `width`.

    A phrase such as "N = 8 datasets" stays on one line, and a word that is too long is broken.
    """
    lines = [""]
    for word in re.findall(r"N = \d+ (?:of \d+ )?\S+|\S+ [=<] \S+|\S+", text):
        joined = f"{lines[-1]} {word}".strip()
        if sum(_width(part, size) + 0.004 * size for part in joined.split()) <= width:
            lines[-1] = joined
            continue
        if lines[-1]:
            lines.append("")
        for letter in word:
            if lines[-1] and _width(lines[-1] + letter, size) > width:
                lines.append("")
            lines[-1] += letter
    return lines


@lru_cache(maxsize=4096)
def _width(text: str, size: float) -> float:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A missing glyph is reported when it is drawn.
        points = text_to_path.get_text_width_height_descent(
            text, FontProperties(family=_FAMILY, size=size), False
        )
    # Hinting makes text on a screen a little wider than its outline.
    return 1.03 * points[0] / 72


def can_draw(text: str) -> bool:
    """Whether the installed fonts have all the letters of a text."""
    fonts = [get_font(fontManager.findfont(FontProperties(family=[name]))) for name in _FAMILY]
    return all(any(font.get_char_index(ord(letter)) for font in fonts) for letter in text)
