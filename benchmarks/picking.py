"""How much of the optimism of a pick `decision.chosen` removes, and how often its interval holds.

Each simulated study cross-validates 12 methods on 120 rows and picks the best. A method is a linear
model on 3 columns. The truth is the score of the picked method's fitted models on fresh rows. With
groups, 30 subjects have 4 rows each, which share their class and most of their noise.

The 95% interval must hold the truth at least 90% of the time, and the score must be unbiased.
Fitted methods on noise miss the second aim, so this exits with 1. Each row is both a test row and
a training row, so a chance pattern helps a method on the drawn rows and on the rest alike. The
design whose models are trained on another sample shows that this is the cause. `left` is the share
of the optimism that remains.
Run: python benchmarks/picking.py [STUDIES] [DESIGNS...]
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import expit

from ensdist import decision
from ensdist.analysis.decision.predictions import OutOfFold
from ensdist.tasks.metrics.table import METRICS
from ensdist.tasks.predicted import Predicted
from ensdist.tasks.regression import PredictedValues

LEAST_COVERAGE = 0.9
#: The mean bias may be this many of its standard errors.
MOST_BIAS = 3
ROWS, FRESH, FOLDS, METHODS, WIDTH, NEIGHBOURS = 120, 10_000, 5, 12, 3, 9


class Design(NamedTuple):
    metric: str = "auc"
    #: With 36, each method has columns of its own. With fewer, the methods share them.
    columns: int = 8
    group_size: int = 1
    signal: float = 0
    #: Whether the models are trained on another sample, and not on each other's test rows.
    trains_apart: bool = False
    #: Whether the methods are nearest neighbours, in the place of linear models.
    is_local: bool = False
    repeats: int = 1


DESIGNS = {
    "noise, trained apart": Design(trains_apart=True),
    "noise": Design(),
    "noise, own columns": Design(columns=36),
    "noise, groups": Design(group_size=4),
    "noise, neighbours": Design(is_local=True, repeats=3),
    "weak signal": Design(signal=0.25),
    "signal": Design(signal=0.5),
    "regression": Design("rmse", signal=0.3),
}


def sample(rng, n_rows, design):
    """The last column has half the signal of the first."""
    groups = np.arange(n_rows) // design.group_size
    y = groups % 2 if design.metric == "auc" else rng.normal(size=n_rows)
    shared = rng.normal(size=(groups[-1] + 1, design.columns))[groups]
    noise = np.sqrt(0.7) * shared + np.sqrt(0.3) * rng.normal(size=shared.shape)
    return noise + np.outer(y, design.signal * np.linspace(1, 0.5, design.columns)), y, groups


def fit(X, y, columns, design):
    weights = np.linalg.lstsq(np.c_[np.ones(len(X)), X[:, columns]], y)[0]

    def predict(rows):
        if design.is_local:
            value = y[KDTree(X[:, columns]).query(rows[:, columns], NEIGHBOURS)[1]].mean(axis=1)
        else:
            value = weights[0] + rows[:, columns] @ weights[1:]
        if design.metric == "rmse":
            return PredictedValues(value)
        proba = expit(4 * (value - 0.5))
        return Predicted(np.c_[1 - proba, proba])

    return predict


def study(rng, design):
    X, y, groups = sample(rng, ROWS, design)
    seen, seen_y, _ = sample(rng, ROWS, design) if design.trains_apart else (X, y, groups)
    tests = {}
    for repeat in range(design.repeats):
        # Two groups, one of each class, go into a fold together.
        folds = rng.permutation(groups[-1] // 2 + 1)[groups // 2] % FOLDS
        tests |= {(repeat, fold): folds == fold for fold in range(FOLDS)}
    trials, models = {}, {}
    for method in range(METHODS):
        name, columns = f"M{method}", np.arange(WIDTH) + WIDTH * method
        if design.columns < METHODS * WIDTH:
            columns = rng.choice(design.columns, WIDTH, replace=False)
        models[name] = {at: fit(seen[~t], seen_y[~t], columns, design) for at, t in tests.items()}
        trials[name] = {
            at: (np.flatnonzero(test), y[test], models[name][at](X[test]))
            for at, test in tests.items()
        }
    counts = {"no": ROWS // 2, "yes": ROWS // 2} if design.metric == "auc" else {}
    groups = groups if design.group_size > 1 else None
    predictions = OutOfFold("simulated", ROWS, counts, list(trials), trials.get, groups=groups)
    result = decision.chosen(predictions, design.metric)

    fresh, fresh_y, _ = sample(rng, FRESH // design.repeats, design._replace(group_size=1))
    score, picked = METRICS[design.metric].function, models[result["method"]].values()
    truth = np.mean([score(fresh_y, predict(fresh)) for predict in picked])
    return {
        "truth": truth,
        "optimistic": result["optimistic"],
        "corrected": result["score"],
        "bias": result["score"] - truth,
        "coverage": result["low"] <= truth <= result["high"],
    }


def summarise(results: pd.DataFrame) -> dict[str, float]:
    optimism = results["optimistic"] - results["truth"]
    left = results["bias"].mean() / optimism.mean()
    return {
        **results.mean(),
        "error of bias": results["bias"].sem(),
        "left": left,
        "error of left": (results["bias"] - left * optimism).sem() / abs(optimism.mean()),
    }


def main(studies: str = "80", *names: str) -> int:
    rows = {}
    for name in names or DESIGNS:
        rng = np.random.default_rng([*name.encode()])
        results = pd.DataFrame([study(rng, DESIGNS[name]) for _ in range(int(studies))])
        rows[name] = summarise(results)
    table = pd.DataFrame(rows).T
    print(table.to_string(float_format="{:.3f}".format))
    print(f"Means of {studies} studies each. The errors are standard errors.")
    is_biased = table["bias"].abs() > MOST_BIAS * table["error of bias"]
    if is_biased.any():
        print("Biased:", ", ".join(table.index[is_biased]))
    return int(is_biased.any() or table["coverage"].min() < LEAST_COVERAGE)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
