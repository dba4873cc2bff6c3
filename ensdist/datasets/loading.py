"""Get a spec's table from wherever it is, make a dataset of it, and say what is doubtful."""

import hashlib
import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ensdist.datasets import openml
from ensdist.datasets.assembly import Roles, assemble, assign_roles, check_width
from ensdist.datasets.catalog import CATALOG, read_entry
from ensdist.datasets.cells import Cells
from ensdist.datasets.dataset import Dataset
from ensdist.datasets.demo import DEMOS, read_demo
from ensdist.datasets.entries import catalog_name, openml_id
from ensdist.datasets.findings import Finding, examine
from ensdist.datasets.formats import read_file
from ensdist.datasets.memory import table_of, with_column
from ensdist.datasets.spec import OPENML, DatasetSpec
from ensdist.datasets.table import Table, Values
from ensdist.datasets.target import named_as_target

log = logging.getLogger(__name__)

_MAX_WARNINGS = 10


@dataclass(frozen=True)
class Reading:
    """A dataset, with the table that it came from and the roles of that table's columns."""

    table: Table
    roles: Roles
    dataset: Dataset

    def describe(self, finding: Finding, *, with_remedy: bool = True) -> str:
        parts = [finding.sign, finding.remedy] if with_remedy else [finding.sign]
        if finding.feature is not None:
            parts.insert(0, self.table.title(self.roles.features[finding.feature]))
        return " ".join(parts)


def load(spec: DatasetSpec) -> Dataset:
    """Read one dataset, as `expand` specified it, and log what was guessed or looks wrong.

    Raises `UnavailableError` if it cannot be fetched, and `InputError` for all bad input.

    >>> load(DatasetSpec(name="iris")).class_counts
    {'setosa': 50, 'versicolor': 50, 'virginica': 50}
    """
    return read(spec).dataset


def read(spec: DatasetSpec) -> Reading:
    table, resolved, origin = _open(spec)
    roles = assign_roles(table, resolved)
    is_users = spec.path is not None or spec.data is not None
    if is_users:
        _log_choices(table, roles, spec)
    reading = Reading(table, roles, replace(assemble(table, roles, resolved), **origin))
    check_width(table, roles, reading.dataset)
    if is_users:
        _log_findings(reading)
    return reading


def read_table(path: str | Path) -> pd.DataFrame:
    """Read a table that has a header, as tolerantly as a dataset.

    A column of numbers and missing markers is float. Any other is text as it was typed, less its
    padding, with NaN for a missing cell.
    """
    spec = DatasetSpec(path=str(path), header=True)
    table = read_file(Path(path), spec)
    cells = Cells(table, spec)
    columns = (_plain_column(cells.values(column)) for column in range(len(table.columns)))
    return pd.DataFrame(dict(zip(table.distinct_names(), columns, strict=False)))


def _plain_column(values: Values) -> pd.Series:
    if not isinstance(values, pd.Categorical):
        return pd.Series(values)
    text = pd.Series(values, dtype=object)
    # Among numbers with decimal commas, let a stray word be the only cell that `float` rejects.
    has_comma = text.str.fullmatch(r"-?\d+,\d+", na=False)
    return text.mask(has_comma, text.str.replace(",", ".")) if has_comma.mean() >= 0.5 else text


def _open(spec: DatasetSpec) -> tuple[Table, DatasetSpec, dict[str, Any]]:
    """The table, the spec that applies to it, and the dataset's fields that tell its origin."""
    if spec.data is not None:
        table = table_of(spec.data, spec.name, "in memory", spec.y)
        if isinstance(spec.groups, str | int | None):
            return table, spec, {}
        table = with_column(table, "groups", spec.groups)
        return table, spec.model_copy(update={"groups": len(table.names) - 1}), {}

    if spec.path is not None and spec.path.startswith(OPENML):
        number = openml_id(spec.path)
        url = f"https://www.openml.org/d/{number}"
        return openml.read_openml(number), spec, {"source": url, "citation": openml.CITATION}

    if spec.path is not None:
        path = Path(spec.path)
        table = read_file(path, spec)
        with path.open("rb") as file:
            checksum = f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
        return table, spec, {"source": table.source, "checksums": {table.source: checksum}}

    name = catalog_name(spec.name)
    if name in DEMOS:
        table = read_demo(name)
        return table, spec, {"source": table.format, "citation": DEMOS[name].citation}

    entry = CATALOG[name]
    origin = {
        "source": entry.files[0].urls[0],
        "checksums": {file.name: file.checksum for file in entry.files},
        "citation": entry.citation,
    }
    own = DatasetSpec(name=name, **entry.options)
    options = {**entry.options, **spec.model_dump(exclude_defaults=True)}
    return read_entry(name), DatasetSpec(**{**options, "drop": own.drop + spec.drop}), origin


def _log_choices(table: Table, roles: Roles, spec: DatasetSpec) -> None:
    source, target = table.source, table.title(roles.target)
    if left_out := [table.title(c) for c in table.unused if c not in (roles.target, roles.groups)]:
        log.info(
            "%s: left out %s, which the file marks as no feature.", source, ", ".join(left_out)
        )
    if spec.target is not None or spec.y is not None:
        return
    if table.target is not None:
        log.info("%s: the target is %s, as the file declares.", source, target)
        return
    log.info("%s: the target is %s, the last. Set `target` for another.", source, target)
    if (named := named_as_target(table)) in roles.features:
        log.warning(
            "%s: %s is used as a feature. If it is the class, set `target`.",
            *(source, table.title(named)),
        )


def _log_findings(reading: Reading) -> None:
    findings = examine(reading.dataset)
    for finding in findings[:_MAX_WARNINGS]:
        log.warning("%s: %s", reading.table.source, reading.describe(finding))
    if (more := len(findings) - _MAX_WARNINGS) > 0:
        log.warning("%s: %d more warnings are not shown.", reading.table.source, more)
