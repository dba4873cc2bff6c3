"""Signs that a dataset, though readable, would give scores that mean less than they seem to."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ensdist.datasets.dataset import Dataset
from ensdist.datasets.feature_findings import (
    SAMPLE_ROWS,
    SPELL_ALIKE,
    UNQUOTE,
    examine_features,
    in_single_quotes,
    spelt_twice,
)
from ensdist.datasets.finding import Finding

__all__ = ["ROWS_A_CLASS", "Finding", "describe_rare", "examine", "rare_classes"]

#: Five folds and the holdout, as in the default protocol.
ROWS_A_CLASS = 6


def examine(dataset: Dataset) -> list[Finding]:
    """At most one finding a feature, then those about the rows and the classes."""
    findings = examine_features(dataset)
    if twins := spelt_twice(dataset.classes) or _one_number_twice(dataset.classes):
        findings.append(Finding(f"{twins} are two classes.", SPELL_ALIKE))
    if quoted := in_single_quotes(dataset.classes):
        findings.append(Finding(f"The classes are in single quotes, such as {quoted}.", UNQUOTE))
    # Rows that a test file shares with the training file have a finding of their own.
    given = dataset.given
    X = dataset.X[~given.values.astype(bool)] if given and given.kind == "test" else dataset.X
    if dataset.groups is None and (repeats := _repeated_rows(X)):
        sign = f"{repeats:,} of {X.shape[0]:,} rows duplicate the features of another."
        remedy = "If they are copies, they inflate the scores: remove them, or set `groups`."
        # Where every feature has few values, rows are equal by chance.
        limits = repeats > X.shape[0] / 20 and _has_measurements(dataset)
        findings.append(Finding(sign, remedy, limits=limits))
    return findings


def rare_classes(dataset: Dataset) -> dict[str, int]:
    """The classes that are too small for the default protocol, with their counts."""
    return {name: count for name, count in dataset.class_counts.items() if count < ROWS_A_CLASS}


def describe_rare(counts: dict[str, int]) -> str:
    listed = ", ".join(f"{name!r} ({count})" for name, count in list(counts.items())[:10])
    more = f" and {len(counts) - 10} more" if len(counts) > 10 else ""
    return f"A class needs {ROWS_A_CLASS} rows for 5 folds and tuning. Too rare: {listed}{more}."


def _repeated_rows(X: Any) -> int:
    if not isinstance(X, np.ndarray):
        spans = (slice(*span) for span in pairwise(X.indptr))
        rows = {hash((X.indices[span].tobytes(), X.data[span].tobytes())) for span in spans}
        return int(X.shape[0]) - len(rows)
    sums_of_bits = pd.Series(X.view(np.uint64).sum(axis=1))
    suspects = np.flatnonzero(sums_of_bits.duplicated(keep=False))
    return len(suspects) - len({hash(X[row].tobytes()) for row in suspects})


def _has_measurements(dataset: Dataset) -> bool:
    top = dataset.X[:SAMPLE_ROWS]
    columns = [top.data] if dataset.is_sparse else top.T
    return any(len(pd.unique(column)) > SAMPLE_ROWS / 10 for column in columns)


def _one_number_twice(labels: Sequence[str]) -> str | None:
    """Two labels such as 1.1 and 1.10."""
    numbers = pd.to_numeric(pd.Series(labels), errors="coerce").dropna()
    alike = numbers.index[numbers.duplicated(keep=False)]
    return f"{labels[alike[0]]!r} and {labels[alike[1]]!r}" if len(alike) else None
