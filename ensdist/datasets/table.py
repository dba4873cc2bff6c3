"""A table: the columns of a file as its reader found them, before any is chosen as the target."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ensdist.errors import InputError, suggest

#: Numbers or categories.
Values: TypeAlias = NDArray[np.float64] | pd.Categorical
#: Values whose type the file declares, or else text, whose type is yet to be told.
Column: TypeAlias = Values | pa.Array


def printable(text: str) -> str:
    r"""Text with control characters escaped, so that it cannot steer a terminal.

    >>> print(printable("caf\xe9\x1b[2J"))
    café\x1b[2J
    """
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


@dataclass(frozen=True, eq=False)
class Table:
    #: What messages call the table, and what its reader found out about its format.
    source: str
    format: str
    #: A name may repeat, and is empty for a column that has none.
    names: Sequence[str]
    columns: Sequence[Column]
    #: The column that the file declares to be the class.
    target: int | None = None
    #: Columns that the file marks as no features, such as row names.
    unused: tuple[int, ...] = ()
    #: Each row's line in a text file, or its row in a sheet.
    lines: Sequence[int] | None = None
    line_word: str = "line"
    #: The decimal mark, if the reader had to settle it.
    decimal: str | None = None

    @property
    def rows(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def take(self, rows: NDArray[np.bool_]) -> "Table":
        """The table of the rows that are marked."""
        if rows.all():
            return self
        mask = pa.array(rows)
        columns = [c.filter(mask) if isinstance(c, pa.Array) else c[rows] for c in self.columns]
        lines = np.arange(1, self.rows + 1) if self.lines is None else np.asarray(self.lines)
        line_word = "row" if self.lines is None else self.line_word
        return replace(self, columns=columns, lines=lines[rows].tolist(), line_word=line_word)

    def name(self, column: int) -> str:
        return self.names[column] or f"column {column}"

    def distinct_names(self) -> list[str]:
        """The names, with a count after those that repeat."""
        last_count: dict[str, int] = {}
        for column in range(len(self.names)):
            name = distinct = self.name(column)
            while distinct in last_count:
                last_count[name] += 1
                distinct = f"{name} ({last_count[name]})"
            last_count[distinct] = 1
        return list(last_count)

    def reference(self, column: int) -> str | int:
        """How a study file refers to a column: by its name if that is its own, else by position."""
        name = self.names[column]
        return name if name and self.names.count(name) == 1 else column

    def title(self, column: int) -> str:
        return f"column {self.reference(column)!r}"

    def line(self, row: int) -> str:
        return f"row {row + 1}" if self.lines is None else f"{self.line_word} {self.lines[row]}"

    def cell(self, row: int, column: int) -> str:
        return f"{self.source}, {self.line(row)}, {self.title(column)}"

    def find(self, reference: str | int, option: str) -> int:
        """The position of the column that an option refers to."""
        count = len(self.names)
        place = f"{self.source}: `{option}`"
        if isinstance(reference, int):
            if -count <= reference < count:
                return reference % count
            raise InputError(f"{place} is {reference}, but the columns run from 0 to {count - 1}.")
        names = self.distinct_names()
        name = unicodedata.normalize("NFC", reference.strip())
        if self.names.count(name) > 1:
            positions = [column for column in range(count) if self.names[column] == name]
            raise InputError(f"{place} is {name!r}, as are columns {positions}. Give a position.")
        if name in names:
            return names.index(name)
        if name.removeprefix("-").isdecimal():
            return self.find(int(name), option)
        remedy = suggest(name, names)
        if not any(self.names):
            remedy = "No header was found: give a position from 0, or set `header = true`."
        raise InputError(f"{place} is {name!r}, but there is no such column. {remedy}")
