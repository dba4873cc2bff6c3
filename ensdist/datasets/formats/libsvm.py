"""LIBSVM: a label, then index:value for each feature that is not zero."""

import io
import re
from array import array
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa

from ensdist.datasets.limits import check_shape
from ensdist.datasets.spec import DatasetSpec
from ensdist.datasets.table import Table
from ensdist.errors import InputError

_PAIR = re.compile(rb"([0-9]{1,18}):([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|inf)))")
_LINE_START = re.compile(rb"[^\s:;]+(\s+qid:\d+)?\s+\d+:[^\s:,;]+(\s+\d+:|$)")


def is_libsvm(text: bytes) -> bool:
    head = [line for _, line in islice(_lines(text), 20) if len(line.split(maxsplit=1)) > 1]
    return sum(bool(_LINE_START.match(line)) for line in head) > len(head) / 2


def read_libsvm(text: bytes, source: str, spec: DatasetSpec) -> Table:
    lines: list[int] = []
    labels, lengths = [], []
    indices, values = array("q"), array("d")
    highest = 0
    for number, line in _lines(text):
        place = f"{source}, line {number}"
        label, *fields = line.split()
        if b":" in label or b"," in label:
            raise InputError(f"{place} must start with one label, and has {label.decode()[:40]!r}.")
        row = _row(fields, place)
        highest = max(highest, max(row, default=0))
        remedy = "Check the indices, or keep fewer features."
        check_shape(place, len(lines) + 1, highest, remedy)
        lines.append(number)
        labels.append(label.decode())
        lengths.append(len(row))
        indices.extend(row)
        values.extend(row.values())

    by_column = np.zeros((highest + 1, len(lines)))
    by_column[np.asarray(indices), np.repeat(np.arange(len(lines)), lengths)] = values
    first = 0 if 0 in indices else 1
    names = ["label", *(f"feature {index}" for index in range(first, highest + 1))]
    columns = [pa.array(labels, pa.string()), *by_column[first:]]
    return Table(source, "LIBSVM", names, columns, target=0, lines=lines)


def _lines(text: bytes) -> Iterator[tuple[int, bytes]]:
    for number, line in enumerate(io.BytesIO(text), 1):
        if content := line.partition(b"#")[0].strip():
            yield number, content


def _row(fields: list[bytes], place: str) -> dict[int, float]:
    row = {}
    for field in fields:
        pair = _PAIR.fullmatch(field)
        if pair is None or int(pair[1]) in row:
            raise InputError(
                f"{place}: {field.decode()[:40]!r} must be an index that the line uses once, "
                "a colon and a number. Correct the line, or set `format`."
            )
        row[int(pair[1])] = float(pair[2])
    return row
