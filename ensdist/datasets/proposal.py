"""The entry that a study file should have for a data file, with the reasons for its options."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ensdist.datasets.assembly import assemble, assign_roles, check_width
from ensdist.datasets.cells import Cells
from ensdist.datasets.findings import ROWS_A_CLASS, describe_rare, examine, rare_classes
from ensdist.datasets.formats import read_file
from ensdist.datasets.loading import Reading
from ensdist.datasets.spec import DatasetSpec
from ensdist.datasets.table import Table
from ensdist.datasets.target import choose_target, named_as_target, possible_targets, read_labels
from ensdist.errors import InputError

_MAX_DOUBTS = 10


@dataclass
class Proposal:
    #: Keys of a `DatasetSpec` besides its name and path.
    options: dict[str, object]
    summary: str
    #: What was decided for the user, or is left for them to decide.
    doubts: list[str] = field(default_factory=list)


def propose(path: Path) -> Proposal:
    """Options under which the file runs with the default protocol. Raises if there are none."""
    spec = DatasetSpec(path=str(path))
    table = read_file(path, spec)
    usual = assign_roles(table, spec).target
    target = _likeliest_target(table, spec)
    spec = spec.model_copy(update={"target": target})
    options: dict[str, object] = {"target": table.reference(target)}
    doubts = []
    if target != usual:
        doubts.append(f"{table.title(target)} is taken as the target, not the last. Check it.")

    reading = _assembled(table, spec)
    unfit = {finding.feature: finding for finding in examine(reading.dataset) if finding.unfit}
    if 0 < len(unfit) < len(reading.roles.features):
        drop = [column for n, column in enumerate(reading.roles.features) if n in unfit]
        options["drop"] = [table.reference(column) for column in drop]
        for finding in unfit.values():
            doubts.append(f"{reading.describe(finding, with_remedy=False)} It is dropped.")
        reading = _assembled(table, spec.model_copy(update={"drop": tuple(drop)}))
    dataset = reading.dataset
    check_width(table, reading.roles, dataset)
    doubts += map(reading.describe, examine(dataset)[:_MAX_DOUBTS])

    if rare := rare_classes(dataset):
        if len(dataset.classes) - len(rare) < 2:
            raise InputError(
                f"{table.source}: the target, {table.title(target)}, does not have two classes "
                f"of {ROWS_A_CLASS} rows or more. Set `target` to another column, or fewer folds."
            )
        options["drop_rare"] = True
        doubts.append(f"{describe_rare(rare)} `drop_rare` leaves out their rows.")
    rows, features = dataset.X.shape
    summary = f"{rows:,} rows, {features:,} features, {len(dataset.classes)} classes"
    return Proposal(options, f"{summary}; {table.format}", doubts)


def _assembled(table: Table, spec: DatasetSpec) -> Reading:
    roles = assign_roles(table, spec)
    return Reading(table, roles, assemble(table, roles, spec))


def _likeliest_target(table: Table, spec: DatasetSpec) -> int:
    """The usual choice, unless that holds numbers and another column is plainly the class."""
    usual = choose_target(table, spec, set(table.unused))
    if table.target is not None or not isinstance(Cells(table, spec).values(usual), np.ndarray):
        return usual
    named, possible = named_as_target(table), possible_targets(table, spec)
    try:
        classes = len(read_labels(table, usual, spec).categories)
    except InputError:
        # The class often comes first, or after an id.
        classes, named = 0, possible[0] if named is None and possible in ([0], [1]) else named
    return named if named is not None and named in possible and classes != 2 else usual
