"""How the cost of fitting grows with ten times the rows, and with ten times the features."""

import math
import tracemalloc

import numpy as np
import pandas as pd
from reference import make_reference
from sklearn.tree import DecisionTreeClassifier
from timing import Fold, measure

from ensdist.cube import PAPER_METHODS
from ensdist.estimators import make_estimator

ROWS, FEATURES = 1000, 20
SHAPES = {
    "base": (ROWS, FEATURES),
    "rows": (10 * ROWS, FEATURES),
    "features": (ROWS, 10 * FEATURES),
}
LIMITS = {"rows": 10 * math.log(10 * ROWS) / math.log(ROWS), "features": 10.0}


def synthetic(n_rows, n_features):
    """Normal features, five of which decide the class together with noise."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows + n_rows // 4, n_features))
    y = (X[:, :5].sum(axis=1) + rng.normal(size=len(X)) > 0).astype(int)
    return Fold(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])


def growth_factors(trees):
    """For each method, the cost at each larger shape over the cost at the base."""
    folds = {name: synthetic(*shape) for name, shape in SHAPES.items()}
    factors = {}
    for who, make, size in (("ours", make_estimator, trees), ("reference", make_reference, 5)):
        for method in PAPER_METHODS:
            model = make(method, n_estimators=size, random_state=0)
            seconds = {name: measure(model, fold)[0] for name, fold in folds.items()}
            for name in LIMITS:
                factors.setdefault(f"{name}, {who}", {})[method] = seconds[name] / seconds["base"]
    return pd.DataFrame(factors).sort_index(axis=1, ascending=False)


def path_growth():
    """The same factor at ten times the rows for the summed depths of a CART's training rows.

    A search that reads each node's rows cannot grow more slowly. It is taken from scikit-learn.
    """
    folds = synthetic(*SHAPES["base"]), synthetic(*SHAPES["rows"])
    tree = DecisionTreeClassifier(random_state=0)
    small, large = (tree.fit(X, y).decision_path(X).nnz - len(X) for X, y, _, _ in folds)
    return large / small


def peak_megabytes(method, trees, fold):
    """The most that one fit and prediction has allocated at a time, its kernels included."""
    tracemalloc.start()
    model = make_estimator(method, n_estimators=trees, random_state=0)
    model.fit(fold.X_train, fold.y_train).predict_proba(fold.X_test)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6
