"""Signs that a dataset, though readable, would give scores that mean less than they seem to."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ensdist.datasets.cells import is_number
from ensdist.datasets.dataset import Dataset
from ensdist.datasets.features import DATE

#: Five folds and the holdout, as in the default protocol.
ROWS_A_CLASS = 6

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid)$|^(index|idx|row|row.?names?)$)|[a-z]I[dD]$")
_SENTINELS = (-99_999, -9_999, -999)
_SAMPLE_ROWS = 300
_MIN_ROWS = 10
_SPELL_ALIKE = "If they are one, spell them alike."


@dataclass(frozen=True)
class Finding:
    #: What was seen. For a feature, it follows the column's title.
    sign: str
    remedy: str
    #: The position among the features, if the finding is about one.
    feature: int | None = None
    #: Whether the feature is so surely unfit that `init` drops it.
    unfit: bool = False
    #: Whether it limits what can be concluded from the scores, as a leak does.
    limits: bool = False


def examine(dataset: Dataset) -> list[Finding]:
    """At most one finding a feature, then those about the rows and the classes."""
    by_feature: dict[int | None, Finding] = {}
    for check in (_identifiers, _giveaways, _odd_levels, _odd_numbers):
        for finding in check(dataset):
            by_feature.setdefault(finding.feature, finding)
    findings = list(by_feature.values())
    if twins := _spelt_twice(dataset.classes):
        findings.append(Finding(f"{twins} are two classes.", _SPELL_ALIKE))
    if dataset.groups is None and (repeats := _repeated_rows(dataset.X)):
        sign = f"{repeats:,} of {len(dataset.y):,} rows duplicate the features of another."
        remedy = "If they are copies, they inflate the scores: remove them, or set `groups`."
        findings.append(Finding(sign, remedy))
    return findings


def rare_classes(dataset: Dataset) -> dict[str, int]:
    """The classes that are too small for the default protocol, with their counts."""
    return {name: count for name, count in dataset.class_counts.items() if count < ROWS_A_CLASS}


def describe_rare(counts: dict[str, int]) -> str:
    listed = ", ".join(f"{name!r} ({count})" for name, count in list(counts.items())[:10])
    more = f" and {len(counts) - 10} more" if len(counts) > 10 else ""
    return (
        f"A class needs {ROWS_A_CLASS} rows for 5 folds and the holdout. Too rare: {listed}{more}."
    )


def _repeated_rows(X: NDArray[np.float64]) -> int:
    sums_of_bits = pd.Series(X.view(np.uint64).sum(axis=1))
    suspects = np.flatnonzero(sums_of_bits.duplicated(keep=False))
    return len(suspects) - len({hash(X[row].tobytes()) for row in suspects})


def _identifiers(dataset: Dataset) -> Iterator[Finding]:
    rows = len(dataset.y)
    if rows < _MIN_ROWS:
        return
    top = dataset.X[:_SAMPLE_ROWS]
    for feature in np.flatnonzero((top == np.floor(top)).mean(axis=0) > 0.9).tolist():
        is_named_so = _ID_NAME.search(dataset.columns[feature]) is not None
        if not is_named_so and len(pd.unique(top[:, feature])) < 0.9 * len(top):
            continue
        values = np.unique(dataset.X[:, feature])
        count = f"it has {len(values):,} distinct values in {rows:,} rows."
        if len(values) == rows or (feature in dataset.levels and len(values) >= 0.9 * rows):
            counts_rows = values[-1] - values[0] == rows - 1
            unfit = is_named_so or bool(counts_rows) or feature in dataset.levels
            if unfit or rows >= 100:
                remedy = "If it is one, list it under `drop`."
                yield Finding(f"looks like an id: {count}", remedy, feature, unfit)
        elif is_named_so and len(values) >= max(_MIN_ROWS, rows / 50):
            remedy = "Name it as `groups` to keep such rows on one side of every split."
            yield Finding(f"looks like an id that rows share: {count}", remedy, feature)


def _giveaways(dataset: Dataset) -> Iterator[Finding]:
    X, y = dataset.X, dataset.y
    step = 1 + len(y) // _SAMPLE_ROWS
    suspects = set(np.flatnonzero(_have_own_ranges(X[::step], y[::step])).tolist())
    agreement = np.sum((np.bincount(y) / len(y)) ** 2)  # of two rows' classes, by chance
    suspects.update(n for n in dataset.levels if _is_pure(X[::step, n], y[::step]))
    for feature in sorted(suspects):
        present = ~np.isnan(X[:, feature])
        values, classes = X[present, feature], y[present]
        distinct = len(pd.unique(values))
        if feature in dataset.levels:
            tells = _is_pure(values, classes)
            free_choices = distinct
        else:
            tells = _have_own_ranges(values[:, None], classes)[0]
            free_choices = len(dataset.classes)
        by_chance = X.shape[1] * agreement ** max(0, len(values) - free_choices)
        if tells and by_chance < 1e-3 and present.mean() > 0.9 and np.ptp(classes) > 0:
            sign = "gives the target away: its value alone tells the class of every row."
            remedy = "If it is not known before the class is, list it under `drop`."
            yield Finding(sign, remedy, feature, unfit=distinct == len(dataset.classes))


def _is_pure(codes: NDArray[np.float64], y: NDArray[np.intp]) -> bool:
    """Whether each level occurs in one class only."""
    return len(pd.unique(codes * (y.max(initial=0) + 1) + y)) == len(pd.unique(codes))


def _have_own_ranges(X: NDArray[np.float64], y: NDArray[np.intp]) -> NDArray[np.bool_]:
    """For each column, whether no two classes' values overlap."""
    parts = [X[y == code] for code in np.unique(y)]
    lows = np.sort([np.fmin.reduce(part) for part in parts], axis=0)
    highs = np.sort([np.fmax.reduce(part) for part in parts], axis=0)
    return np.all(highs[:-1] < lows[1:], axis=0)


def _odd_levels(dataset: Dataset) -> Iterator[Finding]:
    for feature, levels in dataset.levels.items():
        words = [level for level in levels if not is_number(level)]
        read_as = f"was read as {len(levels):,} categories"
        if sum(DATE.fullmatch(word) is not None for word in words) > len(levels) / 2:
            remedy = "To have them read as days, write every one as 2024-01-31."
            yield Finding(f"{read_as}, but looks like dates.", remedy, feature)
        elif 0 < len(words) < len(levels):
            remedy = f"If {words[0][:60]!r} marks a gap, list it under `missing`."
            yield Finding(f"{read_as}, some of which are numbers.", remedy, feature)
        elif len(words) > 10 and all(re.match(r"\W?\d", word) for word in words):
            remedy = "If they are quantities, keep only the numbers."
            yield Finding(f"{read_as}, such as {words[0][:60]!r}.", remedy, feature)
        elif twins := _spelt_twice(levels):
            yield Finding(f"has both {twins}.", _SPELL_ALIKE, feature)
        elif len(levels) > max(100, len(dataset.y) / 5):
            yield Finding(f"{read_as}, with few rows each.", "Consider `drop`.", feature)


def _odd_numbers(dataset: Dataset) -> Iterator[Finding]:
    lowest = np.fmin.reduce(dataset.X)
    for feature in np.flatnonzero(np.isnan(lowest)).tolist():
        yield Finding("is empty.", "List it under `drop`.", feature, unfit=True)
    for feature in np.flatnonzero(np.isin(lowest, _SENTINELS)).tolist():
        values, sentinel = dataset.X[:, feature], lowest[feature]
        if not np.any((values > sentinel) & (values < sentinel / 2)):
            remedy = "If that marks a gap, list it under `missing`."
            yield Finding(f"holds {sentinel:.0f}, far below its other values.", remedy, feature)


def _spelt_twice(labels: Sequence[str]) -> str | None:
    """Two labels that differ only in case, in spacing or by a full stop."""
    seen: dict[str, str] = {}
    for text in labels:
        plain = "".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
        if len(text) > 1 and (first := seen.setdefault(plain, text)) != text:
            return f"{first!r} and {text!r}"
    return None
