"""The tables that `speed.py` fits: a fold of a published dataset, or a generated one."""

import sys
from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_digits
from timing import Fold

from ensdist.data import NAMED_SETS, DatasetSpec, load
from ensdist.errors import UnavailableError
from ensdist.protocol import Protocol, assign_folds, choose_features, encode


def paper_folds():
    """The first fold of each dataset that can be had, as the `paper` preset prepares it."""
    for data in _available(NAMED_SETS["paper"]):
        folds = assign_folds(data.name, data.y, None, Protocol(scheme="holdout", repeats=1))[0]
        yield data.name, _prepare(data, folds > 0, folds == 0)


def multiclass_folds():
    """The UCI sets of more than two classes, and scikit-learn's digits. Every fifth row tests."""
    for data in _available(NAMED_SETS["uci"]):
        if data.y.max() > 1:
            test = _every_fifth(data.y)
            yield data.name, _prepare(data, ~test, test)
    yield "digits", digits_fold()


def digits_fold():
    X, y = load_digits(return_X_y=True)
    test = _every_fifth(y)
    return Fold(X[~test], y[~test], X[test], y[test])


def regression_folds():
    """The datasets of the `regression` set. Every fifth row tests."""
    for data in _available(NAMED_SETS["regression"]):
        test = np.arange(len(data.y)) % 5 == 4
        yield data.name, _prepare(data, ~test, test)


def _available(names):
    for name in names:
        try:
            yield load(DatasetSpec(name=name))
        except UnavailableError:
            print(f"{name} is unavailable, and left out.", file=sys.stderr)


def _every_fifth(y):
    """Within each class, so that even the rarest has a row to train on."""
    return np.array([np.sum(y[:row] == label) % 5 == 4 for row, label in enumerate(y)])


def _prepare(data, train, test):
    X = encode(data.X, choose_features(data.X, data.y, data.levels, 100), train)
    return Fold(X[train], data.y[train], X[test], data.y[test])


class Generated(NamedTuple):
    """Normal features, the first 16 of them around a centre for each class, which overlap.

    "few-valued" rounds them to 16 levels, and "sparse" leaves about one in 20 of them not zero.
    """

    kind: str
    rows: int
    features: int
    classes: int

    def __str__(self):
        return f"{self.rows:,} x {self.features}, {self.classes} classes, {self.kind}"

    def fold(self):
        rng = np.random.default_rng(0)
        y = rng.integers(self.classes, size=self.rows + self.rows // 4)
        X = rng.normal(size=(len(y), self.features))
        centres = rng.normal(scale=0.5 if self.classes == 2 else 1, size=(self.classes, 16))
        X[:, :16] += centres[y]
        if self.kind == "few-valued":
            X = np.clip(np.round(2 * X), -8, 7)
        elif self.kind == "sparse":
            X[X < 1.65] = 0
        return Fold(X[: self.rows], y[: self.rows], X[self.rows :], y[self.rows :])


#: The two tables whose times give the cost of ten times the rows.
GROWTH = Generated("continuous", 10_000, 50, 2), Generated("continuous", 100_000, 50, 2)
GENERATED = (
    *GROWTH,
    Generated("few-valued", 20_000, 16, 26),
    Generated("continuous", 10_000, 50, 100),
    Generated("few-valued", 100_000, 50, 2),
    Generated("sparse", 100_000, 50, 2),
)
MILLION_SPARSE = Generated("sparse", 1_000_000, 50, 2)
LARGEST = (
    Generated("continuous", 100_000, 50, 100),
    Generated("sparse", 100_000, 50, 10),
    Generated("continuous", 1_000_000, 50, 2),
    Generated("few-valued", 1_000_000, 20, 100),
    MILLION_SPARSE,
)
