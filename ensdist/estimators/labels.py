"""The paper's labels, such as `RotbET`, and the estimators that they stand for."""

from typing import Any

from ensdist.errors import InputError, suggest
from ensdist.estimators.additive import LogitBoost
from ensdist.estimators.averaging import CART, Bagging, ClassSwitching, RandomForest, RandomPatches
from ensdist.estimators.ensemble import TreeClassifier
from ensdist.estimators.reweighting import AdaBoost, AdaBoostStumps, ArcX4, VadaBoost
from ensdist.estimators.rotating import RotationForest, RotBoost

_ALGORITHMS: dict[str, type[TreeClassifier]] = {
    "Rot": RotationForest,
    "Bag": Bagging,
    "Ad": AdaBoost,
    "RF": RandomForest,
    "Rotb": RotBoost,
    "ArcX4": ArcX4,
    "AdSt": AdaBoostStumps,
    "CART": CART,
    "Logb": LogitBoost,
    "Swt": ClassSwitching,
    "RadP": RandomPatches,
    "Vad": VadaBoost,
}
_LABELS = (*_ALGORITHMS, *(f"{algorithm}ET" for algorithm in _ALGORITHMS))


def make_estimator(label: str, **params: Any) -> TreeClassifier:
    """The scikit-learn classifier for an algorithm's label, with `ET` appended for that base.

    The parameters are checked at once. CART takes `n_estimators` like the others, and ignores it.

    >>> make_estimator("RotbET", n_estimators=50, random_state=0)
    RotBoost(base='ET', n_estimators=50, random_state=0)
    """
    if label not in _LABELS:
        raise InputError(f"There is no method {label!r}. {suggest(str(label), _LABELS)}")
    model = _ALGORITHMS[label.removesuffix("ET")](base="ET" if label.endswith("ET") else "DT")
    if isinstance(model, CART):
        params.pop("n_estimators", None)
    known = model.get_params()
    for name in params:
        if name not in known:
            raise InputError(f"{label} has no parameter {name!r}. {suggest(name, known)}")
    model.set_params(**params)._check_parameters(label)
    if label.endswith("ET") and model.base != "ET":
        raise InputError(f"{label} has base 'ET', not {model.base!r}. For DT, use {label[:-2]}.")
    return model
