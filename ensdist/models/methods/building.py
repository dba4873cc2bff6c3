"""Building a method's estimator for one fit, and finding out which tasks it can do."""

import copy
import inspect
import pkgutil
from collections.abc import Collection
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from ensdist.errors import InputError
from ensdist.models.algorithms import ALGORITHMS
from ensdist.models.algorithms.aliases import CATBOOST_OUTPUT, with_main_names
from ensdist.models.methods.method import Method
from ensdist.models.user_code.fork_server import run_in_fork
from ensdist.models.user_code.objects import unpickle
from ensdist.models.user_code.payload import Payload
from ensdist.models.user_code.processes import CrashError

#: The task of each of scikit-learn's types of estimator.
_TASK_OF_TYPE = {"classifier": "classification", "regressor": "regression"}

#: What the users' estimators that had to be asked in a fork have answered.
_answers: WeakKeyDictionary[Payload, str] = WeakKeyDictionary()


def build(method: Method, candidate: int | None, seed: int, task: str = "classification") -> Any:
    """Make a method's unfitted estimator for a task, with a seed and a single thread.

    `candidate` is a position among the method's points, if it is tuned. A user's estimator must be
    built inside `run_in_fork` or `private_import`, where its code can be imported.
    """
    if method.payload is None:
        from ensdist.models.ensembles.tree_estimator import make_estimator

        params = {"random_state": seed, **method.params, **method.point(candidate)}
        return make_estimator(method.origin, task, base=method.base, **params)

    estimator = _load(method.payload, candidate, task)
    if task == "regression" and _declared_task(estimator) == "classification":
        raise InputError(
            f"{type(estimator).__name__} is a classifier, but the dataset's task is regression. "
            'Give a regressor or, if the target holds classes, set `task = "classification"`.'
        )
    if hasattr(estimator, "get_params"):
        _seed_and_confine(estimator, seed)
    elif getattr(estimator, "random_state", seed) is None:
        estimator.random_state = seed
    return estimator


def tasks_of(method: Method, wanted: Collection[str]) -> tuple[str, ...]:
    """Return those of a study's tasks that a method can do.

    A user's own code is asked, in a fork, only if the study has several tasks. Otherwise planning
    runs none of it, and its first fit shows whether it suits the task.
    """
    able: Collection[str] = wanted
    candidate = next(iter(method.points), None)
    if not (method.is_own and method.payload):
        names = [*with_main_names(method.origin, method.params), *method.tuned_parameters]
        able = ["classification"] if "class_weight" in names else ALGORITHMS[method.origin].tasks
    elif declared := _ask_library(method.payload, candidate):
        able = [declared]
    elif len(set(wanted)) > 1:
        able = [_ask_in_fork(method.name, method.payload, candidate)]
    return tuple(task for task in dict.fromkeys(wanted) if task in able)


def libraries_of(estimator: Any) -> set[str]:
    """List the top-level packages of an estimator's class and of its ancestors."""
    return {kind.__module__.partition(".")[0] for kind in type(estimator).__mro__}


def _ask_library(payload: Payload, candidate: int | None) -> str | None:
    """Ask an estimator in this process, if it holds no code of the user's."""
    if payload.is_stateless:
        with suppress(Exception):  # its first fit will report the fault, with a traceback
            return _task_of_payload(payload, candidate)
    return None


def _ask_in_fork(name: str, payload: Payload, candidate: int | None) -> str:
    if payload in _answers:
        return _answers[payload]
    try:
        answer, _ = run_in_fork(payload, 0, _task_of_payload, payload, candidate, on_error=repr)
    except CrashError as crash:
        answer = str(crash)
    start = f"The study has both classification and regression, and method {name!r}"
    if answer is None:
        raise InputError(
            f"{start} does not say which it does. Derive its class from scikit-learn's "
            "`ClassifierMixin` or `RegressorMixin`, followed by `BaseEstimator`."
        )
    if answer not in _TASK_OF_TYPE.values():
        raise InputError(
            f"{start} cannot be built to see which it does ({answer}). Mend the estimator or its "
            "`params`."
        )
    _answers[payload] = answer
    return answer


def _task_of_payload(payload: Payload, candidate: int | None) -> str | None:
    return _declared_task(_load(payload, candidate))


def _declared_task(estimator: Any) -> str | None:
    """Read an estimator's task from its scikit-learn tags or, failing that, from its methods."""
    try:
        kind = estimator.__sklearn_tags__().estimator_type
    except AttributeError:  # it, or a step of it, is not a scikit-learn estimator
        kind = None
    if task := _TASK_OF_TYPE.get(kind or getattr(estimator, "_estimator_type", "")):
        return task
    if hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function"):
        return "classification"
    return None


def _load(payload: Payload, candidate: int | None, task: str | None = None) -> Any:
    maker, params, points = unpickle(payload.pickled)
    if type(maker) is dict:  # a baseline, which has a class for each task
        maker = maker[task]
    if isinstance(maker, str):
        maker = pkgutil.resolve_name(maker)
    return _instantiate(maker, {**params, **points.get(candidate, {})})


def _instantiate(maker: Any, params: dict[str, Any]) -> Any:
    """`maker` is a class, a function that returns an estimator, or an estimator to copy."""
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
            owner = getattr(type(params.get(path, estimator)).__init__, "__module__", "")
            if value is not None or not owner.startswith("sklearn."):
                changes[key] = 1
    if changes:
        estimator.set_params(**changes)
    for part in (estimator, *params.values()):
        if hasattr(part, "get_params") and not isinstance(part, type):
            _refuse_fitted(part)
            if "catboost" in libraries_of(part):
                _confine_catboost(part, seed)


def _confine_catboost(model: Any, seed: int) -> None:
    """Seed CatBoost separately, since its `get_params` lists only the parameters that were set."""
    given = model.get_params().keys()
    changes: dict[str, Any] = {"thread_count": 1}
    if not given & {"random_seed", "random_state"}:
        changes["random_seed"] = seed
    if not given & {"allow_writing_files", "train_dir", "save_snapshot"}:
        changes["allow_writing_files"] = False
    if not given & CATBOOST_OUTPUT:
        changes["logging_level"] = "Silent"
    model.set_params(**changes)


def _refuse_fitted(part: Any) -> None:
    """Refuse an estimator that would keep an earlier fit, which may have seen the test rows."""
    if type(part).__name__ == "FrozenEstimator":
        what = "a FrozenEstimator"
    elif isinstance(cv := getattr(part, "cv", None), str) and cv == "prefit":
        what = f'a {type(part).__name__} with cv="prefit"'
    elif getattr(part, "warm_start", None) is True and "n_features_in_" in vars(part):
        what = f"a fitted {type(part).__name__} with warm_start=True"
    else:
        return
    raise InputError(
        f"the estimator holds {what}, which keeps what it learnt before, perhaps from the rows "
        "that it would be tested on. Give it unfitted. If it learnt from other data only, load it "
        "in the `fit` of a class of your own."
    )
