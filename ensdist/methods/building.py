"""Building a method's estimator for one fit: with its parameters, a seed and a single thread."""

import copy
import inspect
import pickle
import pkgutil
import random
from typing import Any

import numpy as np

from ensdist.methods.method import Foreign, Method, grid_point
from ensdist.methods.sources import activate


def build(method: Method, candidate: int | None, seed: int) -> Any:
    """A fresh classifier. `candidate` is a position in the method's grid, if it has one.

    A foreign method imports the user's code and seeds the global generators, so it is built only
    in a process of its own.
    """
    if method.foreign is not None:
        return _build_foreign(method.foreign, candidate or 0, seed)
    from ensdist.estimators import make_estimator
    from ensdist.trees import compile_kernels

    compile_kernels()  # here, so that no trial's time or time limit includes it
    params = {"random_state": seed, **method.params, **grid_point(method.tune, candidate or 0)}
    return make_estimator(method.origin, base=method.base, **params)


def _build_foreign(foreign: Foreign, candidate: int, seed: int) -> Any:
    activate(foreign.sources)
    maker, params, tune = pickle.loads(foreign.pickled)
    if isinstance(maker, str):
        maker = pkgutil.resolve_name(maker)
    random.seed(seed)
    np.random.seed(seed)
    params = {**params, **grid_point(tune, candidate)}
    estimator = _instantiate(maker, params)
    if hasattr(estimator, "get_params"):
        _seed_and_confine(estimator, seed)
    elif getattr(estimator, "random_state", seed) is None:
        estimator.random_state = seed
    return estimator


def _instantiate(maker: Any, params: dict[str, Any]) -> Any:
    """`maker` is a class, a function that returns a classifier, or a classifier to copy."""
    if isinstance(maker, type):
        own = {key: value for key, value in params.items() if "__" not in key}
        estimator = maker(**own)
    elif hasattr(maker, "fit"):
        own, estimator = {}, copy.deepcopy(maker)
    else:
        accepted = inspect.signature(maker).parameters
        takes_any = any(p.kind is p.VAR_KEYWORD for p in accepted.values())
        own = {key: value for key, value in params.items() if takes_any or key in accepted}
        estimator = maker(**own)
    if rest := {key: value for key, value in params.items() if key not in own}:
        estimator.set_params(**rest)
    return estimator


def _seed_and_confine(estimator: Any, seed: int) -> None:
    """Fill every `random_state` that the user left open, at any depth, and use one job."""
    params = estimator.get_params(deep=True)
    changes: dict[str, Any] = {}
    for key, value in params.items():
        path, _, name = key.rpartition("__")
        if name == "random_state" and value is None:
            changes[key] = seed
        elif name == "n_jobs":
            # To scikit-learn None means one job; to some libraries, every core.
            owner = type(params.get(path, estimator)).__module__
            if value is not None or not owner.startswith("sklearn."):
                changes[key] = 1
    if changes:
        estimator.set_params(**changes)
