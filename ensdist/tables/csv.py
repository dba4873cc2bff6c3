"""CSV that a spreadsheet shows as text, and does not run as formulas."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import pandas as pd

# Text that already begins with apostrophes gets one more, so that reading can take one off.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


def write_csv(frame: pd.DataFrame, path_or_buffer: str | Path | IO[str]) -> None:
    """Write a table as UTF-8, with an apostrophe before any text that could start a formula.

    Numbers keep every digit. The index is written unless it only counts the rows.

    Examples
    --------
    >>> import sys
    >>> write_csv(pd.DataFrame({"method": ["=1+1"], "gain": [-0.5]}), sys.stdout)
    method,gain
    '=1+1,-0.5
    """
    counts_rows = frame.index.names == [None] and pd.api.types.is_integer_dtype(frame.index)
    _map_text(frame, _guard).to_csv(path_or_buffer, index=not counts_rows, lineterminator="\n")


def unguard(frame: pd.DataFrame) -> pd.DataFrame:
    """Take off the apostrophes that `write_csv` adds."""
    return _map_text(frame, lambda text: text.removeprefix("'") if _FORMULA.match(text) else text)


def _guard(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def _map_text(frame: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    def cell(value: Any) -> Any:
        return change(value) if isinstance(value, str) else value

    frame = frame.rename(columns=cell).rename_axis(index=cell, columns=cell)
    if not pd.api.types.is_numeric_dtype(frame.index):
        frame = frame.rename(index=cell)
    for position, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            frame.isetitem(position, frame.iloc[:, position].astype(object).map(cell))
    return frame
