"""The kinds of chart that matplotlib and Bokeh both draw. Everything is in the data's units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ensdist.analysis.significance.groups import Bar
from ensdist.present.charts.palette import MUTED, Dashes, Style

#: "joined" is points with a line through them. A "guide" is a thin line to read the others by.
Shape: TypeAlias = Literal["points", "line", "joined", "rings", "guide"]


@dataclass(frozen=True)
class Axis:
    label: str
    #: The values at the left or the bottom, and at the other end. The first may be the larger.
    limits: tuple[float, float]
    is_log: bool = False
    #: Whether only whole numbers get ticks.
    is_whole: bool = False
    #: Where a logarithmic axis has its ticks, if not at round numbers.
    ticks: Sequence[float] = ()


@dataclass(frozen=True, eq=False)
class Series:
    x: ArrayLike
    y: ArrayLike
    style: Style
    shape: Shape = "points"
    #: Its entry in the legend, if it has one.
    name: str = ""
    #: The ends of an interval for each y: a band around a line, or a bar through each point.
    interval: tuple[ArrayLike, ArrayLike] | None = None
    dashes: Dashes = "solid"
    #: What each point stands for, which its tooltip gives beside its coordinates.
    notes: Sequence[str] | None = None

    @property
    def has_points(self) -> bool:
        return self.shape in ("points", "joined")

    @property
    def has_line(self) -> bool:
        return self.shape in ("line", "joined", "guide")


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    x: Axis
    y: Axis
    #: Later ones are drawn over earlier ones.
    series: Sequence[Series]
    #: A few words that sum the panel up, such as the area under its curve.
    remark: str = ""


@dataclass(frozen=True, eq=False)
class Panels:
    """Lines and points between two axes, in one panel or several."""

    panels: Sequence[Panel]
    #: Whether each panel is one method, whose series has the panel's title as its name. The
    #: explorer, where a reader can zoom and point, lays such panels over each other.
    by_method: bool = False
    #: Whether on paper each panel shows the lines of the other methods in grey.
    shows_others: bool = False
    #: When panels are laid over each other, only these keep their intervals.
    focus: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class MethodRows:
    """A row for each method, with an estimate and its interval."""

    #: By method, from the top down: `value`, `low`, `high`, and a `remark` in words.
    table: pd.DataFrame
    styles: Mapping[str, Style]
    axis: Axis
    #: Where an upright line marks "no difference".
    reference: float | None = None
    #: Draw a solid bar from `low` to `value` and a hatched one from there to `high` instead.
    as_bars: bool = False


@dataclass(frozen=True, eq=False)
class NamedPoints:
    """A point for each method with its name, and a staircase through the best of them."""

    #: By method, from the top down: `x`, `y`, its `label`, a `note`, and `on_front`.
    table: pd.DataFrame
    styles: Mapping[str, Style]
    x: Axis
    y: Axis

    @property
    def front(self) -> pd.DataFrame:
        return self.table[self.table["on_front"]].sort_values("x")


@dataclass(frozen=True, eq=False)
class RankDiagram:
    """A critical-difference diagram, with rank 1 on the right."""

    #: By method, best first: its mean `rank`, whether its name `is_right` of the axis, and the
    #: `row` of that name, counted from the top.
    table: pd.DataFrame
    styles: Mapping[str, Style]
    ticks: Sequence[int]
    bars: Sequence[Bar]
    #: The length in ranks of the ruler that shows the critical difference, and its label.
    ruler: tuple[float, str] | None

    @property
    def n_rows(self) -> int:
        return int(self.table["row"].max()) + 1

    @property
    def n_bar_rows(self) -> int:
        return max((bar.row + 1 for bar in self.bars), default=0)


@dataclass(frozen=True)
class ColorScale:
    #: From one end to the other.
    colors: Sequence[str]
    #: Evenly spaced along it, with the first and the last at its ends.
    labels: Sequence[str]


@dataclass(frozen=True, eq=False)
class HeatMap:
    """A table of coloured cells. `colors`, `details` and `links` have the shape of `texts`."""

    #: The names of its index and its columns, if it has any, label the axes.
    texts: pd.DataFrame
    colors: ArrayLike
    #: What each cell's tooltip says.
    details: ArrayLike
    #: The explorer's query that a click on each cell follows.
    links: ArrayLike = ""
    #: Whether a click also scrolls to what comes after the chart.
    reveals: bool = False
    #: The row and the column of a cell to outline.
    marked: tuple[str | None, str | None] | None = None
    styles: Mapping[str, Style] = field(default_factory=dict)
    scale: ColorScale | None = None


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    #: It names the test, alpha and N, and says how to read the chart.
    caption: str
    content: Panels | MethodRows | NamedPoints | RankDiagram | HeatMap


def around(values: ArrayLike, margin: float = 0.08) -> tuple[float, float]:
    """Limits that hold the finite values with a margin, even if those are all the same.

    >>> around([0, 10, np.nan], 0.1), around([5, 5])
    ((-1.0, 11.0), (4.95, 5.05))
    """
    numbers = np.asarray(values, dtype=float)
    finite = numbers[np.isfinite(numbers)]
    if not finite.size:
        return 0.0, 1.0
    low, high = float(finite.min()), float(finite.max())
    size = max(abs(low), abs(high))
    room = margin * (high - low) if high - low > 1e-12 * size else 0.01 * (size or 1)
    return low - room, high + room


def log_axis(label: str, values: ArrayLike, factor: float = 1.4) -> Axis:
    """A logarithmic axis that reaches beyond the values by a factor."""
    numbers = np.asarray(values, dtype=float)
    limits = np.nanmin(numbers) / factor, np.nanmax(numbers) * factor
    return Axis(f"{label}, on a logarithmic scale", limits, is_log=True)


def score_axis(label: str, values: ArrayLike, sign: int) -> Axis:
    """An axis on which better is up, or right. `sign` is -1 if lower scores are better."""
    low, high = around(values)
    return Axis(label, (low, high) if sign > 0 else (high, low))


def unit_axis(label: str) -> Axis:
    return Axis(label, (-0.02, 1.02))


def guide(x: ArrayLike, y: ArrayLike, dashes: Dashes = "solid", name: str = "") -> Series:
    return Series(x, y, Style(MUTED, "o"), "guide", name, dashes=dashes)


def horizontal(y: float, across: Axis, dashes: Dashes = "solid") -> Series:
    return guide(across.limits, [y, y], dashes)


def vertical(x: float, along: Axis) -> Series:
    return guide([x, x], along.limits)


def diagonal(axis: Axis) -> Series:
    return guide(axis.limits, axis.limits, "dashed")
