"""From a table to a dataset: give each column its role, and each feature its type."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ensdist.datasets.cells import NO_NUMBER, Cells, is_number
from ensdist.datasets.dataset import Dataset
from ensdist.datasets.limits import check_shape
from ensdist.datasets.spec import DatasetSpec
from ensdist.datasets.table import Table, Values
from ensdist.datasets.target import choose_target, read_labels
from ensdist.errors import InputError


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
    check_shape(table.source, table.rows, len(roles.features))
    cells = Cells(table, spec)
    labels = read_labels(table, cells, roles.target, spec)
    labelled = ~labels.isna()

    by_column = np.empty((len(roles.features), labelled.sum()))
    levels = {}
    for position, column in enumerate(roles.features):
        is_categorical = column in roles.categorical
        values = cells.categories(column) if is_categorical else _feature(table, cells, column)
        values = values[labelled]
        if isinstance(values, pd.Categorical):
            values = values.remove_unused_categories()
            levels[position] = tuple(values.categories)
            values = np.where(values.isna(), np.nan, values.codes)
        by_column[position] = values

    names = table.distinct_names()
    dataset = Dataset(
        name=spec.name,
        X=np.ascontiguousarray(by_column.T),
        y=labels.codes[labelled].astype(np.intp),
        classes=tuple(labels.categories),
        columns=tuple(names[column] for column in roles.features),
        levels=levels,
        groups=None if roles.groups is None else _groups(table, cells, roles.groups, labelled),
    )
    if levels:
        widest = max(levels, key=lambda position: len(levels[position]))
        title = table.title(roles.features[widest])
        remedy = f"Start by listing {title}, with its {len(levels[widest]):,} levels, under `drop`."
        check_shape(f"{table.source}, one-hot encoded", len(dataset.y), dataset.width, remedy)
    return dataset


def _feature(table: Table, cells: Cells, column: int) -> Values:
    values = cells.values(column)
    if isinstance(values, np.ndarray):
        for row in np.flatnonzero(np.isinf(values)):
            raise InputError(
                f"{table.cell(row, column)}: the value is infinite. Correct it, or have it read "
                f'as missing with `missing = ["{values[row]}"]`.'
            )
    elif isinstance(table.columns[column], pa.Array):
        _refuse_stray_words(table, values, column)
    return values


def _refuse_stray_words(table: Table, values: pd.Categorical, column: int) -> None:
    """A column of numbers with a few words in it is a mistake, and not a set of categories."""
    levels = [level for level in values.categories if level.lower() not in NO_NUMBER]
    words = [level for level in levels if not is_number(level)]
    is_word = values.isin(words)
    numbers = values.isin(levels).sum() - is_word.sum()
    # Codes such as 2, 3, 4, "5more" are a few levels, each of them frequent.
    are_codes = len(levels) <= 10 and is_word.sum() >= max(5, len(values) / 10)
    if not levels or are_codes or numbers < is_word.sum():
        return
    if not words:
        raise InputError(
            f"{table.source}, {table.title(column)}: the numbers do not agree on a decimal mark "
            "or a unit. Spell them alike, check `decimal`, or list the column under `categorical`."
        )
    row = int(is_word.argmax())
    raise InputError(
        f"{table.cell(row, column)}: {values[row][:60]!r} is not a number, but {numbers:,} other "
        "cells of the column are. Correct it, list it under `missing`, or list the column under "
        "`categorical` or `drop`."
    )


def _groups(
    table: Table, cells: Cells, column: int, labelled: NDArray[np.bool_]
) -> NDArray[np.intp]:
    groups = cells.categories(column)
    for row in np.flatnonzero(groups.isna() & labelled):
        raise InputError(f"{table.cell(row, column)}: the group is missing. Give each row one.")
    return pd.factorize(groups.codes[labelled])[0]
