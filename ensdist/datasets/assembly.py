"""From a table to a dataset: give each column its role, and each feature its type."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ensdist.datasets.cells import Cells
from ensdist.datasets.dataset import Dataset
from ensdist.datasets.features import read_feature
from ensdist.datasets.limits import check_shape
from ensdist.datasets.spec import DatasetSpec
from ensdist.datasets.table import Table
from ensdist.datasets.target import choose_target, read_labels
from ensdist.errors import InputError

log = logging.getLogger(__name__)

_BLOCK_ROWS = 2048


@dataclass(frozen=True)
class Roles:
    """Positions in a table."""

    target: int
    groups: int | None
    features: tuple[int, ...]
    categorical: frozenset[int]


def assign_roles(table: Table, spec: DatasetSpec) -> Roles:
    if table.rows == 0:
        raise InputError(f"{table.source} has no rows of data. Check that it was saved whole.")
    groups = None if spec.groups is None else table.find(spec.groups, "groups")
    set_aside = {table.find(column, "drop") for column in spec.drop} | set(table.unused)
    if groups is not None:
        set_aside.add(groups)
    target = choose_target(table, spec, set_aside)
    if target == groups:
        raise InputError(f"{table.source}: `groups` is the target. Name another column.")
    features = tuple(sorted(set(range(len(table.names))) - set_aside - {target}))
    if not features:
        raise InputError(
            f"{table.source} has no column besides the target to learn from. "
            "If it should have, check `separator` and `drop`."
        )
    categorical = frozenset(table.find(column, "categorical") for column in spec.categorical)
    return Roles(target, groups, features, categorical)


def assemble(table: Table, roles: Roles, spec: DatasetSpec) -> Dataset:
    """The dataset of the table's rows that have a label."""
    labels = read_labels(table, roles.target, spec)
    if (unlabelled := labels.isna()).any():
        log.warning(
            "%s: left out %d row(s) with no label, the first at %s. If a class is called NA or "
            "the like, set `missing`.",
            *(table.source, unlabelled.sum(), table.line(unlabelled.argmax())),
        )
        table, labels = table.take(~unlabelled), labels[~unlabelled]

    cells = Cells(table, spec)
    features = []
    levels = {}
    for position, column in enumerate(roles.features):
        is_listed = column in roles.categorical
        values = cells.categories(column) if is_listed else read_feature(table, cells, column)
        if isinstance(values, pd.Categorical):
            levels[position] = tuple(values.categories)
            values = np.where(values.isna(), np.nan, values.codes)
        features.append(values)

    names = table.distinct_names()
    return Dataset(
        name=spec.name,
        X=_side_by_side(features),
        y=labels.codes.astype(np.intp),
        classes=tuple(labels.categories),
        columns=tuple(names[column] for column in roles.features),
        levels=levels,
        groups=None if roles.groups is None else _groups(table, cells, roles.groups),
    )


def check_width(table: Table, roles: Roles, dataset: Dataset) -> None:
    if dataset.levels:
        widest, levels = max(dataset.levels.items(), key=lambda item: len(item[1]))
        title = table.title(roles.features[widest])
        remedy = f"Start by listing {title}, with its {len(levels):,} levels, under `drop`."
        check_shape(f"{table.source}, one-hot encoded", len(dataset.y), dataset.width, remedy)


def _side_by_side(columns: list[NDArray[np.float64]]) -> NDArray[np.float64]:
    """`np.column_stack`, by blocks of rows that fit the processor's cache."""
    X = np.empty((len(columns[0]), len(columns)))
    for start in range(0, len(X), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        X[block] = np.array([column[block] for column in columns]).T
    return X


def _groups(table: Table, cells: Cells, column: int) -> NDArray[np.intp]:
    groups = cells.categories(column)
    for row in np.flatnonzero(groups.isna()).tolist():
        raise InputError(f"{table.cell(row, column)}: the group is missing. Give each row one.")
    return pd.factorize(groups.codes)[0]
