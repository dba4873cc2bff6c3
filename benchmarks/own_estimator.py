"""A nested study of a user's estimator, against the scikit-learn script that makes the same fits.

    python -m benchmarks.own_estimator [--quick] [--milliseconds 3 10 30 100] [--repeats 3]

The script is `GridSearchCV` inside `cross_validate(n_jobs=2)`, and the study runs on two workers.
Both fit 20 candidates on 3 inner folds of 5 outer folds, and both are timed as whole commands,
start-up included. The estimator is scikit-learn's SVC, either named as such or wrapped in a class
of the user's own, which makes ensdist fork for each fit. The table's size sets the time of a fit.

The first two lines are for a study of 35 tiny fits, and show the fixed cost. After those, `--quick`
times only fits of 10 ms.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.svm import SVC

from benchmarks.commands import time_command

GRID = {"C": [0.25, 0.5, 1.0, 2.0, 4.0], "gamma": [0.01, 0.02, 0.04, 0.08]}
ESTIMATORS = {"library": "sklearn.svm:SVC", "own class": "mine:Mine"}

MINE = """
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import SVC

class Mine(ClassifierMixin, BaseEstimator):
    def __init__(self, C=1.0, gamma="scale"):
        self.C, self.gamma = C, gamma

    def fit(self, X, y):
        self.model_ = SVC(C=self.C, gamma=self.gamma).fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    def decision_function(self, X):
        return self.model_.decision_function(X)

    def predict(self, X):
        return self.model_.predict(X)
"""
SCRIPT = """
import pandas as pd
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, cross_validate
from {module} import {name}

table = pd.read_csv("table.csv")
y = table.pop("y").to_numpy()
search = GridSearchCV({name}(), {grid}, scoring="roc_auc", cv=3)
folds = RepeatedStratifiedKFold(n_splits=5, n_repeats={repeats}, random_state=0)
scores = cross_validate(search, table.to_numpy(), y, scoring="roc_auc", cv=folds, n_jobs=2)
print(scores["test_score"].mean())
"""
STUDY = """
datasets = [{{ path = "table.csv", target = "y" }}]
methods = [{{ name = "Mine", estimator = "{module}:{name}", tune = {{ {tune} }} }}]

[protocol]
folds = 5
inner_folds = 3
repeats = {repeats}
candidates = 20
tune_metric = "auc"
"""


def make_table(rows: int) -> pd.DataFrame:
    X, y = make_classification(rows, 20, flip_y=0.1, random_state=0)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def inner_fit_seconds(rows: int) -> float:
    """The mean CPU time to fit a candidate on an inner split of this many rows, and to predict."""
    X = make_table(rows)
    y, X = X.pop("y").to_numpy(), X.to_numpy()
    train, unseen = rows * 8 // 15, rows * 12 // 15
    started = time.process_time()
    for C, gamma in zip(GRID["C"], GRID["gamma"], strict=False):
        SVC(C=C, gamma=gamma).fit(X[:train], y[:train]).decision_function(X[train:unseen])
    return (time.process_time() - started) / len(GRID["gamma"])


def rows_for(seconds: float) -> int:
    rows = 1000
    for _ in range(5):  # SVC's time grows about as the square of the rows
        rows = max(60, round(rows * np.sqrt(seconds / inner_fit_seconds(rows))))
    return rows


def compare(reference: str, rows: int, grid: dict[str, list[float]], repeats: int) -> str:
    module, name = reference.split(":")
    tune = ", ".join(f"{parameter} = {values}" for parameter, values in grid.items())
    blanks = {"module": module, "name": name, "grid": grid, "tune": tune, "repeats": repeats}
    with tempfile.TemporaryDirectory() as folder:
        make_table(rows).to_csv(Path(folder, "table.csv"), index=False)
        Path(folder, "mine.py").write_text(MINE)
        Path(folder, "script.py").write_text(SCRIPT.format(**blanks))
        Path(folder, "study.toml").write_text(STUDY.format(**blanks))
        theirs = time_command(folder, "script.py")
        ours = time_command(folder, "-m", "ensdist", "run", "--workers", "2")
    return "".join(
        f"{script:9.1f}{study:9.1f}{script / study:7.2f}"
        for script, study in zip(theirs, ours, strict=True)
    )


def main(milliseconds: list[float], repeats: int) -> None:
    print(f"{'':30}{'wall seconds':>25}{'CPU seconds':>25}")
    print(f"{'estimator':12}{'ms a fit':>10}{'fits':>8}" + "   script  ensdist  ratio" * 2)
    cases = [(100, {"C": [0.5, 2.0]}, 1)]
    cases += [(rows_for(each / 1000), GRID, repeats) for each in milliseconds]
    for rows, grid, n_repeats in cases:
        fit_ms = 1000 * inner_fit_seconds(rows)
        fits = 5 * n_repeats * (3 * np.prod([len(values) for values in grid.values()]) + 1)
        for label, reference in ESTIMATORS.items():
            times = compare(reference, rows, grid, n_repeats)
            print(f"{label:12}{fit_ms:10.0f}{fits:8}{times}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--milliseconds", type=float, nargs="*", default=[3, 10, 30, 100])
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    main([10] if args.quick else args.milliseconds, args.repeats)
