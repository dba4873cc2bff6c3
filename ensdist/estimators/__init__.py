"""The paper's twelve algorithms as scikit-learn classifiers, each on either base learner."""

from ensdist.estimators.additive import LogitBoost
from ensdist.estimators.averaging import CART, Bagging, ClassSwitching, RandomForest, RandomPatches
from ensdist.estimators.ensemble import TreeClassifier
from ensdist.estimators.labels import make_estimator
from ensdist.estimators.reweighting import AdaBoost, AdaBoostStumps, ArcX4, VadaBoost
from ensdist.estimators.rotating import RotationForest, RotBoost

__all__ = [
    "CART",
    "AdaBoost",
    "AdaBoostStumps",
    "ArcX4",
    "Bagging",
    "ClassSwitching",
    "LogitBoost",
    "RandomForest",
    "RandomPatches",
    "RotBoost",
    "RotationForest",
    "TreeClassifier",
    "VadaBoost",
    "make_estimator",
]
