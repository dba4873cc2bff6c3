"""The table of built-in algorithms, and the labels of their methods. It imports no estimator."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

MISSING_LIBRARY = (
    "{name} needs {library}, which is not installed. Run `python -m pip install {library}`, or, "
    "for all three boosters, `python -m pip install '.[boosters]'` in ensdist's checkout."
)


@dataclass(frozen=True)
class Algorithm:
    """All that ensdist knows of a built-in algorithm without importing its class."""

    name: str
    #: Its class for each task that it can do, as "module:Name".
    estimators: Mapping[str, str]
    color: str
    #: One of matplotlib's markers.
    marker: str
    #: What is tuned unless the study says otherwise, written as a study's `tune` is.
    space: Mapping[str, Any] = field(default_factory=dict)
    #: The factor on its time for a fit in a first estimate, for which see `engine/plan/costs.py`.
    cost: float = 1.0
    #: Whether that time grows with the square of the rows.
    is_quadratic: bool = False
    #: If its candidates share their work, the number of them that take any time to speak of.
    costly_candidates: int | None = None
    #: Raise it whenever the algorithm gives other numbers for a seed: its trials then go stale.
    revision: int = 1
    #: What was wrong with the results of each earlier revision that had a fault.
    faults: Mapping[int, str] = field(default_factory=dict)
    #: The base learners that it runs on; ("none",) unless it is built on ensdist's trees.
    bases: tuple[str, ...] = ("none",)
    #: The module that it needs beyond ensdist's own dependencies.
    library: str | None = None
    #: Whether it is given categories and missing cells as they are, in a DataFrame.
    takes_categories: bool = False
    #: Whether a random search gives up candidates that fall behind on their first inner split.
    races: bool = False

    @property
    def tasks(self) -> tuple[str, ...]:
        """The names of the tasks that it can do."""
        return tuple(self.estimators)

    @property
    def has_trees(self) -> bool:
        """Whether it is built on ensdist's own trees."""
        return self.bases != ("none",)

    @property
    def code(self) -> str:
        """The text that identifies this revision of its code in a store."""
        return f"{self.name} revision {self.revision}"

    def label(self, base: str) -> str:
        """Name its method on a base. "ET" is appended to the name, and other bases are not."""
        return f"{self.name}ET" if base == "ET" else self.name


def _classes(module: str, classifier: str, regressor: str | None = None) -> dict[str, str]:
    names = {"classification": classifier, "regression": regressor}
    return {task: f"{module}:{name}" for task, name in names.items() if name}


def _range(low: float, high: float, log: bool = False) -> dict[str, Any]:
    return {"low": low, "high": high, "log": log}


_log = partial(_range, log=True)
_booster = partial(Algorithm, takes_categories=True, races=True, revision=2)
_RATE = _log(0.05, 0.3)
_trees = partial(_classes, "ensdist.estimators")
_boosters = partial(_classes, "ensdist.models.baselines.boosters")
_standard = partial(_classes, "ensdist.models.baselines.standard")
_neighbours = partial(_classes, "ensdist.models.baselines.neighbours")
_networks = partial(_classes, "ensdist.models.baselines.network")
_dummies = partial(_classes, "sklearn.dummy")
_TENTHS = [step / 10 for step in range(1, 11)]
_row = partial(Algorithm, bases=("DT", "ET"), revision=2)

# The colours are CARTO's "Safe", after Paul Tol, which are made for colour-blind readers. Its sand
# and blues are darkened here, or they would fade in greyscale.
ENSEMBLES = (
    _row("Rot", _trees("RotationForest", "RotationForestRegressor"), "#332288", "o", cost=3.0),
    _row("Bag", _trees("Bagging", "BaggingRegressor"), "#117733", "s"),
    _row("Ad", _trees("AdaBoost"), "#CC6677", "^"),
    _row("RF", _trees("RandomForest", "RandomForestRegressor"), "#44AA99", "D", cost=0.6),
    _row("Rotb", _trees("RotBoost"), "#AA4499", "v", cost=1.5),
    _row("ArcX4", _trees("ArcX4"), "#999933", "P"),
    _row("AdSt", _trees("AdaBoostStumps"), "#661100", "X", cost=0.2),
    _row("CART", _trees("CART", "CARTRegressor"), "#888888", "h"),
    _row("Logb", _trees("LogitBoost"), "#C09A3A", "p", cost=0.5, revision=3,
         faults={2: "a floor on its weights stopped it learning, and its probabilities tied at 1"}),
    _row("Swt", _trees("ClassSwitching"), "#4FA8D8", "<", cost=1.8,
         space={"switch_rate": _TENTHS[:-1]}),
    _row("RadP", _trees("RandomPatches", "RandomPatchesRegressor"), "#4466AA", "*",
         space={"max_samples": _TENTHS, "max_features": _TENTHS}),
    _row("Vad", _trees("VadaBoost"), "#882255", ">", space={"penalty": _TENTHS}),
)  # fmt: skip

# docs/baselines.md gives the sources of these spaces.
BASELINES: tuple[Algorithm, ...] = (
    _booster("XGB", _boosters("XGB", "XGBRegressor"), "#D55E00", "o",
             library="xgboost", cost=2.3,
             space={"learning_rate": _RATE, "max_depth": _range(4, 10),
                    "min_child_weight": _range(0.5, 1.5), "colsample_bytree": _range(0.5, 1.0)}),
    _booster("LGBM", _boosters("LGBM", "LGBMRegressor"), "#5B3FD6", "^",
             library="lightgbm", cost=1.5,
             space={"learning_rate": _RATE, "num_leaves": _log(2, 200),
                    "min_child_samples": _log(1, 64), "colsample_bytree": _range(0.4, 1.0),
                    "subsample": _range(0.7, 1.0), "reg_lambda": _range(1e-4, 2.0)}),
    _booster("CatBoost", _boosters("CatBoost", "CatBoostRegressor"), "#B8860B", "D",
             library="catboost", cost=10.0,
             space={"learning_rate": _RATE, "depth": _range(4, 8),
                    "l2_leaf_reg": _range(1.0, 5.0)}),
    _booster("HGB", _boosters("HGB", "HGBRegressor"), "#0072B2", "s", cost=5.0,
             space={"learning_rate": _RATE, "max_leaf_nodes": _log(2, 200),
                    "min_samples_leaf": _log(1, 64), "max_features": _range(0.4, 1.0),
                    "l2_regularization": _range(1e-4, 2.0)}),
    Algorithm("LogReg", _standard("LogReg"), "#222222", "v", cost=0.1,
              space={"C": _log(1e-4, 1e4)}),
    Algorithm("SVM", _standard("SVM", "SVMRegressor"), "#7B3294", "P", cost=1.5, is_quadratic=True,
              space={"C": _log(2.0**-5, 2.0**15), "gamma": _log(2.0**-15, 8.0)}),
    Algorithm("kNN", _neighbours("KNN", "KNNRegressor"), "#8C564B", "*", cost=0.4, revision=2,
              is_quadratic=True, costly_candidates=2,  # one neighbour search for each `p`
              space={"n_neighbors": _log(1, 100), "weights": ["uniform", "distance"], "p": [1, 2]}),
    Algorithm("MLP", _networks("MLP", "MLPRegressor"), "#66A61E", "X", cost=13.0, revision=2,
              races=True,
              space={"hidden_layer_sizes": _log(16, 264), "activation": ["relu", "tanh"],
                     "alpha": _log(1e-5, 1.0), "learning_rate_init": _log(1e-4, 0.1)}),
    Algorithm("Majority", _dummies("DummyClassifier"), "#666666", "d", cost=0.01),
    Algorithm("Linear", _standard("LogReg", "RidgeRegressor"), "#222222", "<", cost=0.1,
              space={"C": _log(1e-4, 1e4)}),
    Algorithm("Constant", _dummies("DummyClassifier", "DummyRegressor"), "#666666", "p", cost=0.01),
)  # fmt: skip

ALGORITHMS = {algorithm.name: algorithm for algorithm in (*ENSEMBLES, *BASELINES)}
#: The algorithm and base of each built-in method's label, in the order in which tables list them.
LABELS = {
    algorithm.label(base): (algorithm.name, base)
    for base in ("DT", "ET", "none")
    for algorithm in ALGORITHMS.values()
    if base in algorithm.bases
}


def parse_label(label: str) -> tuple[str, str]:
    """The algorithm and base that a method's name stands for. Any other name is its own algorithm.

    >>> parse_label("RotbET"), parse_label("RF"), parse_label("ResNET")
    (('Rotb', 'ET'), ('RF', 'DT'), ('ResNET', 'none'))
    """
    return LABELS.get(label, (label, "none"))
