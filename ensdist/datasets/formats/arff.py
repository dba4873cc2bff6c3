"""ARFF, dense and sparse, and its dialect KEEL."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ensdist.datasets.cells import is_number, label, missing_markers
from ensdist.datasets.limits import check_shape
from ensdist.datasets.spec import DatasetSpec
from ensdist.datasets.table import Column, Table
from ensdist.errors import InputError, suggest

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_TOKEN = re.compile(rf"""{_QUOTED}|[,%]|[^,%'"\s][^,%\s]*|['"]""")
_ATTRIBUTE = re.compile(rf"({_QUOTED}|[^\s{{]+)\s*(.*)")
_NOMINAL = re.compile(rf"\{{((?:{_QUOTED}|[^}}])*+)\}}")
_FREE_TEXT = ("string", "date")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}

Lines = Iterator[tuple[int, str]]


@dataclass
class _Attribute:
    name: str
    #: "numeric", "nominal", "string" or "date".
    kind: str
    #: Each level's code. A string's or a date's levels grow as its values are met.
    codes: dict[str, int] = field(default_factory=dict)

    def number(self, token: str, markers: frozenset[str]) -> float:
        """A value, or its level's code. Raises ValueError with the cause."""
        text = _unquote(token)
        if token in ("?", "<null>"):
            return np.nan
        if text in self.codes:
            return self.codes[text]
        if text in markers:
            return np.nan
        if self.kind == "numeric":
            try:
                return float(text)
            except ValueError:
                raise ValueError(f"{text!r} is not a number. Correct it, or write ?.") from None
        if self.kind != "nominal":
            return self.codes.setdefault(text, len(self.codes))
        if is_number(text) and label(pd.to_numeric(text, errors="coerce")) in self.codes:
            return self.codes[label(float(text))]
        raise ValueError(f"{text!r} is not among its declared values. {suggest(text, self.codes)}")

    def column(self, numbers: NDArray[np.float64]) -> Column:
        if self.kind == "numeric":
            return numbers
        codes = np.nan_to_num(numbers, nan=-1).astype(np.intp)
        if self.kind == "date":
            return pa.array(list(self.codes), pa.string()).take(pa.array(codes, mask=codes < 0))
        return pd.Categorical.from_codes(codes, list(self.codes))


def read_arff(text: bytes, source: str, spec: DatasetSpec) -> Table:
    stripped = (line.decode().strip() for line in io.BytesIO(text))
    lines = ((n, line) for n, line in enumerate(stripped, 1) if line and not line.startswith("%"))
    attributes, roles = _read_header(lines, source)
    rows = list(lines)
    check_shape(source, len(rows), len(attributes))
    markers = missing_markers(spec)

    # What a sparse row leaves out is 0: the number, or the first level if any is declared.
    numbers = np.zeros((len(rows), len(attributes)))
    undeclared = [n for n, attribute in enumerate(attributes) if attribute.kind in _FREE_TEXT]
    for row, (number, line) in zip(numbers, rows, strict=True):
        place = f"{source}, line {number}"
        row[undeclared] = np.nan
        split = _sparse_row if line.startswith("{") else _dense_row
        for column, token in split(line, len(attributes), place):
            try:
                row[column] = attributes[column].number(token, markers)
            except ValueError as error:
                raise InputError(f"{place}, column {attributes[column].name!r}: {error}") from None

    names = [attribute.name for attribute in attributes]
    is_sparse = any(line.startswith("{") for _, line in rows)
    is_keel = bool(roles) or spec.format == "keel" or source.lower().endswith(".dat")
    table = Table(
        source,
        "KEEL" if is_keel else "sparse ARFF" if is_sparse else "ARFF",
        names,
        [attribute.column(values) for attribute, values in zip(attributes, numbers.T, strict=True)],
        lines=[number for number, _ in rows],
    )
    return _with_roles(table, roles)


def _with_roles(table: Table, roles: dict[str, list[str]]) -> Table:
    """Apply KEEL's @inputs and @outputs."""
    inputs = {table.find(name, "@inputs") for name in roles.get("@input", [])}
    outputs = [table.find(name, "@outputs") for name in roles.get("@output", [])]
    target = outputs[-1] if outputs else None
    unused = set(range(len(table.names))) - inputs if inputs and outputs else set(outputs)
    return replace(table, target=target, unused=tuple(sorted(unused - {target})))


def _read_header(lines: Lines, source: str) -> tuple[list[_Attribute], dict[str, list[str]]]:
    attributes: list[_Attribute] = []
    roles: dict[str, list[str]] = {}
    for number, line in lines:
        place = f"{source}, line {number}"
        keyword, rest = [*line.split(maxsplit=1), ""][:2]
        keyword = keyword.lower()
        if keyword == "@data":
            return attributes, roles
        if keyword == "@attribute":
            while "{" in rest and "}" not in rest and (more := next(lines, None)):
                rest += more[1]
            attributes.append(_read_attribute(rest, place))
            check_shape(source, 0, len(attributes))
        elif keyword in ("@input", "@inputs", "@output", "@outputs"):
            roles[keyword.removesuffix("s")] = [_unquote(name) for name in _split(rest, place)]
        elif keyword != "@relation":
            raise InputError(
                f"{place}: {line[:40]!r} is no declaration. Above @data, each line must start "
                "with @relation, @attribute or %."
            )
    raise InputError(f"{source} has no @data line. Add one between the attributes and the rows.")


def _read_attribute(declaration: str, place: str) -> _Attribute:
    match = _ATTRIBUTE.fullmatch(declaration)
    name, kind = (_unquote(match[1]), match[2]) if match else ("", "")
    if nominal := _NOMINAL.match(kind):
        levels = dict.fromkeys(_unquote(token) for token in _split(nominal[1], place))
        return _Attribute(name, "nominal", {level: code for code, level in enumerate(levels)})
    if re.match(r"(?i)numeric|real|integer", kind):
        return _Attribute(name, "numeric")
    if text := re.match(r"(?i)string|date", kind):
        return _Attribute(name, text[0].lower())
    raise InputError(
        f"{place}: attribute {name!r} has the type {kind[:40]!r}. Use numeric, string, date or a "
        "list of values in braces, and quote a name that has spaces."
    )


def _dense_row(line: str, width: int, place: str) -> Iterator[tuple[int, str]]:
    tokens = _split(line, place)
    if len(tokens) == 1 < width:
        tokens = _TOKEN.findall(tokens[0])
    if len(tokens) == width + 1 and not tokens[-1]:
        tokens.pop()
    if len(tokens) == width + 1 and tokens[-1].startswith("{"):
        raise _weighted(place)
    if len(tokens) != width:
        raise InputError(
            f"{place} has {len(tokens)} values for {width} attributes. Correct the line, "
            "quoting any value that has a comma."
        )
    return enumerate(tokens)


def _sparse_row(line: str, width: int, place: str) -> Iterator[tuple[int, str]]:
    braces = _NOMINAL.match(line)
    if braces is None:
        raise InputError(f"{place} has no closing brace. Check that the file was saved whole.")
    if line[braces.end() :].partition("%")[0].strip(" \t,"):
        raise _weighted(place)
    seen = set()
    for entry in filter(None, _split(braces[1], place)):
        pair = re.fullmatch(r"([0-9]{1,9})\s+(.+)", entry)
        if pair is None or int(pair[1]) >= width or pair[1] in seen:
            raise InputError(
                f"{place}: {entry[:40]!r} must be an index from 0 to {width - 1} that the row "
                "uses once, then a value. Correct the line."
            )
        seen.add(pair[1])
        yield int(pair[1]), pair[2]


def _weighted(place: str) -> InputError:
    return InputError(f"{place} ends with a weight. Rows cannot be weighted: remove the weights.")


def _split(line: str, place: str) -> list[str]:
    """The values between commas, still in their quotes, up to a comment."""
    if not re.search("['\"%]", line):
        return [value.strip() for value in line.split(",")]
    values, start, end = [], 0, len(line)
    for token in _TOKEN.finditer(line):
        if token[0] == "%":
            end = token.start()
            break
        if token[0] == ",":
            values.append(line[start : token.start()].strip())
            start = token.end()
        elif token[0] in ("'", '"'):
            raise InputError(f"{place} opens a quote and does not close it. Correct the line.")
    return [*values, line[start:end].strip()]


def _unquote(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
