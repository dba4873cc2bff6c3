"""Delimited text."""

import csv

import pyarrow as pa

from ensdist.datasets.cells import is_number
from ensdist.datasets.spec import DatasetSpec
from ensdist.datasets.table import Table
from ensdist.errors import InputError


def read_delimited(text: bytes, source: str, spec: DatasetSpec) -> Table:
    lines = text.decode().split("\n")
    separator = spec.separator or max(",;\t", key=lines[0].count)
    rows = {n: row for n, row in enumerate(csv.reader(lines, delimiter=separator), 1) if row}
    if len({len(row) for row in rows.values()}) != 1:
        raise InputError(f"{source}: the rows differ in length. Correct them.")
    first = rows[min(rows)]
    header = not any(map(is_number, first)) if spec.header is None else spec.header
    names = [name.strip() for name in rows.pop(min(rows))] if header else [""] * len(first)
    columns = [pa.array(column) for column in zip(*rows.values(), strict=True)]
    return Table(source, "CSV", names, columns, lines=list(rows))
