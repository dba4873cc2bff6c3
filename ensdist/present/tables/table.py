"""A table as a reader sees it, beside the numbers that it shows."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

#: The width of some letters in widths of a digit. Capitals and accented letters count 1.5.
_LETTER_WIDTHS = {
    **dict.fromkeys(" .,:;'()[]!|-fijlrt", 0.75),
    **dict.fromkeys("mw%&@#+=<>±", 1.6),
    **dict.fromkeys("MW", 2.1),
}
#: The space between two columns, in widths of a digit.
GAP = 2


@dataclass(frozen=True, eq=False)
class ResultTable:
    title: str
    #: What it shows, with the test, alpha and N.
    caption: str
    #: The numbers with all their digits, for CSV.
    data: pd.DataFrame
    #: Plain text, not escaped. The index is the first column; the columns may have two levels.
    cells: pd.DataFrame
    #: Which cells are bold, in their shape.
    bold: ArrayLike = False
    #: The cells hold words, which are set flush left and wrap.
    prose: bool = False

    @property
    def spans(self) -> list[tuple[str, int]]:
        """The upper headings, each with the number of columns below it."""
        if self.cells.columns.nlevels == 1:
            return []
        upper = self.cells.columns.get_level_values(0)
        return [(heading, len(list(run))) for heading, run in groupby(upper)]

    @property
    def headings(self) -> list[str]:
        return [str(self.cells.index.name or ""), *self.cells.columns.get_level_values(-1)]

    @property
    def texts(self) -> list[list[str]]:
        """Each row's name and cells."""
        return [[name, *(text for text, _ in cells)] for name, cells in self.rows()]

    @property
    def widths(self) -> NDArray[np.float64]:
        """An estimate of each column's width in digits, with the space around it."""
        rows = [self.headings, *self.texts]
        widths = np.max([[text_width(text) for text in row] for row in rows], axis=0)
        if self.spans:
            upper = [text_width(heading) for heading in self.cells.columns.get_level_values(0)]
            below = [n for _, n in self.spans for _ in range(n)]
            widths[1:] = np.maximum(widths[1:], np.divide(upper, below))
        return widths + GAP

    def rows(self) -> Iterator[tuple[str, list[tuple[str, bool]]]]:
        """Each row's name, and its cells with whether they are bold."""
        bold = np.broadcast_to(self.bold, self.cells.shape)
        for name, texts, flags in zip(self.cells.index, self.cells.to_numpy(), bold, strict=True):
            yield str(name), list(zip(map(str, texts), flags.tolist(), strict=True))

    def part(self, rows: Any, columns: Any) -> Self:
        """Select rows and columns of the cells by position. The data stay whole."""
        bold = np.broadcast_to(self.bold, self.cells.shape)
        return replace(self, cells=self.cells.iloc[rows, columns], bold=bold[rows, columns])

    def shortened(self, most: int, keep: Collection[str]) -> Self:
        """Keep the first rows and those that are named, and say so in the title."""
        n_rows = len(self.cells)
        shown = (np.arange(n_rows) < most) | self.cells.index.isin(keep)
        if shown.all():
            return self
        title = f"{self.title} ({shown.sum()} of {n_rows} rows)"
        return replace(self.part(shown, np.s_[:]), title=title)

    def split(self, room: float, widths: NDArray[np.float64] | None = None) -> list[Self]:
        """Split a table of numbers into parts that are at most `room` digits wide.

        Each part has the rows' names and some of the columns. A table of words wraps instead.
        """
        if self.prose:
            return [self]
        widths = self.widths if widths is None else widths
        return [self.part(np.s_[:], columns) for columns in runs(widths[1:], room - widths[0])]


def runs(sizes: Iterable[float], room: float) -> list[slice]:
    """Divide items into runs that each fit the room. An item that is too large stands alone.

    >>> runs([2, 2, 9, 1], room=5)
    [slice(0, 2, None), slice(2, 3, None), slice(3, None, None)]
    """
    starts, used = [0], 0.0
    for position, size in enumerate(sizes):
        if used and used + size > room:
            starts.append(position)
            used = 0
        used += size
    return [slice(start, end) for start, end in zip(starts, [*starts[1:], None], strict=True)]


def text_width(text: str) -> float:
    """Estimate the width of text in a proportional font, in widths of a digit."""
    return float(sum(_LETTER_WIDTHS.get(each, 1 if _is_narrow(each) else 1.5) for each in text))


def _is_narrow(letter: str) -> bool:
    return letter.isascii() and not letter.isupper()


def number(value: float, spec: str = ".3f") -> str:
    """Format a number for a cell, or give a dash if there is none.

    >>> number(1031.2, ".0f"), number(100653.1, ".0f")
    ('1031', '100,653')
    """
    if pd.isna(value):
        return "\N{EN DASH}"
    if abs(value) >= 10_000 and "," not in spec:
        spec = spec.replace(".", ",.")
    return format(value, spec)


def decimals(values: ArrayLike) -> int:
    """Three decimals for the usual scores, fewer for percentages and more for tiny ones."""
    sizes = np.abs(np.asarray(values, dtype=float))
    sizes = sizes[sizes > 0]
    magnitude = int(np.floor(np.log10(np.median(sizes)))) if sizes.size else -1
    return max(0, 3 - magnitude) if magnitude > 0 else max(3, 1 - magnitude)


def record(frame: pd.DataFrame) -> pd.Series:
    """Write each row's wins, ties and losses as "8/8/3"."""
    counts = frame[["wins", "ties", "losses"]].to_numpy().tolist()
    return pd.Series(["/".join(map(str, row)) for row in counts], frame.index)


def plain_table(title: str, frame: pd.DataFrame, caption: str | None = None) -> ResultTable:
    """Show a result of `ensdist.stats` as it is, by default under its own caption."""

    def text(value: object) -> str:
        if isinstance(value, bool | np.bool_):
            return "yes" if value else "no"
        if isinstance(value, float):
            return number(value, ".0f" if abs(value) >= 1000 else ".4f")
        return str(value)

    cells = frame.reset_index().map(text).rename(columns=heading)
    cells = cells.set_index(cells.columns[0])
    return ResultTable(title, caption or frame.attrs["caption"], frame, cells)


def heading(column: str) -> str:
    """Turn a column's name into its heading.

    >>> heading("missing_cells")
    'Missing cells'
    """
    return column.replace("_", " ").capitalize()
