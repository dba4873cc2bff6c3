"""Checking a method as the user wrote it, and fixing its identity: labels, parameters and code."""

import hashlib
import importlib
import json
import math
import re
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from ensdist.cube import ALGORITHMS
from ensdist.errors import InputError, suggest
from ensdist.methods.method import Foreign, Method, MethodSpec
from ensdist.methods.objects import Survey
from ensdist.methods.sources import Source, gather, read_source

#: A built-in method's label to its algorithm and base.
LABELS = {name: (name, "DT") for name in ALGORITHMS} | {
    f"{name}ET": (name, "ET") for name in ALGORITHMS
}

_TENTHS = [step / 10 for step in range(1, 11)]
_GRIDS = {
    "RadP": {"max_samples": _TENTHS, "max_features": _TENTHS},
    "Swt": {"switch_rate": _TENTHS[:-1]},
    "Vad": {"penalty": _TENTHS},
}
#: Nearly all code imports these, and upgrading them should not make every trial stale.
_FOUNDATIONS = {"numpy", "pandas", "scipy"}


def resolve(spec: MethodSpec, folder: Path, trees: int) -> Method:
    """`folder` is where a local file is looked for; `trees` is the protocol's ensemble size."""
    return _builtin(spec, trees) if spec.estimator is None else _foreign(spec, folder)


def find_code(reference: str, folder: Path) -> tuple[str, dict[str, Source], set[str]]:
    """Locate "module:Name" or "file.py:Name" without importing it.

    Returns a reference that can be imported once the sources are activated, those sources, and the
    installed packages they use.
    """
    place, _, attribute = reference.rpartition(":")
    if not place or not all(part.isidentifier() for part in attribute.split(".")):
        raise InputError(
            f"{reference!r} does not name a Python object. Write 'module:Name' or 'file.py:Name', "
            "such as 'sklearn.svm:SVC'."
        )
    importlib.invalidate_caches()
    if place.endswith(".py"):
        path = folder / Path(place).expanduser()
        if not path.is_file():
            raise InputError(f"there is no file {path}. Paths are relative to the study file.")
        module = "_file_" + re.sub(r"\W", "_", path.stem)
        return f"{module}:{attribute}", *gather([], path.parent, {module: read_source(path)})
    sources, installed = gather([place], folder, {})
    if place not in sources and place.partition(".")[0] not in installed:
        raise InputError(
            f"there is no module {place!r}. Check the spelling, install its package, or give a "
            "file as 'file.py:Name'."
        )
    return reference, sources, installed


def _builtin(spec: MethodSpec, trees: int) -> Method:
    from ensdist.estimators import REVISION, make_estimator

    label = spec.method or spec.name or ""
    if label not in LABELS:
        raise InputError(
            f"there is no method {label!r}. {suggest(label, [*LABELS, 'paper'])} "
            "A classifier of your own goes under `estimator`."
        )
    algorithm, base = LABELS[label]
    size = {} if algorithm == "CART" else {"n_estimators": trees}
    params = {**size, **spec.params}
    base = params.pop("base", base)
    own_grid = {k: v for k, v in _GRIDS.get(algorithm, {}).items() if k not in params}
    tune = own_grid if spec.tune is None else spec.tune
    if "base" in tune:
        raise InputError("`base` is a dimension of the cube, not tuned. List one method for each.")
    params = {key: value for key, value in params.items() if key not in tune}
    make_estimator(algorithm, **params, base=base)
    for key, values in tune.items():
        for value in values:
            make_estimator(algorithm, **params, base=base, **{key: value})

    name = spec.name or algorithm + base.removesuffix("DT")
    _refuse_borrowed_label(name, (algorithm, base))
    return Method(
        name=name,
        algorithm=algorithm if name in LABELS else name,
        base=base,
        origin=algorithm,
        code=f"{algorithm} revision {REVISION}",
        params=_plain(params),
        tune=_plain(tune),
    )


def _foreign(spec: MethodSpec, folder: Path) -> Method:
    estimator, tune = spec.estimator, spec.tune or {}
    sources: dict[str, Source] = {}
    installed: set[str] = set()
    if isinstance(estimator, str):
        origin, own_name = estimator, estimator.rpartition(":")[2]
        estimator, sources, installed = find_code(estimator, folder)
    else:
        estimator = _unfitted(estimator)
        origin = " ".join(_label(estimator).split())
        own_name = getattr(estimator, "__name__", type(estimator).__name__)
    name = spec.name or own_name
    _refuse_borrowed_label(name, None)

    survey = Survey((estimator, spec.params, tune))
    try:
        pickled = survey.pickle()
    except Exception as error:
        raise InputError(
            f"the estimator cannot be sent to the workers ({error}). Keep files, locks and "
            "connections out of it, or put its class in a file and give 'file.py:Name'."
        ) from error
    installed |= survey.installed
    libraries = _versions(installed)
    identity = [
        Survey(estimator).digest,
        {module: source.text for module, source in sources.items()},
        {library: version for library, version in libraries.items() if library not in _FOUNDATIONS},
        importlib.import_module("ensdist.estimators").REVISION if "ensdist" in installed else None,
    ]
    return Method(
        name=name,
        algorithm=name,
        base="none",
        origin=origin,
        code=hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest(),
        params=_plain(spec.params),
        tune=_plain(tune),
        raw=spec.raw,
        foreign=Foreign(pickled, sources, libraries),
    )


def _unfitted(estimator: Any) -> Any:
    from sklearn.base import clone

    if isinstance(estimator, type) or (callable(estimator) and not hasattr(estimator, "fit")):
        return estimator
    if not hasattr(estimator, "fit"):
        raise InputError(f"{estimator!r:.80} is not a classifier: it has no `fit` method.")
    try:
        return clone(estimator, safe=False)
    except Exception as error:
        raise InputError(
            f"scikit-learn cannot clone the estimator ({error}). Its __init__ should store each "
            "argument, unchanged, under the same name."
        ) from error


def _refuse_borrowed_label(name: str, identity: tuple[str, str] | None) -> None:
    if LABELS.get(name, identity) != identity:
        raise InputError(f"{name!r} is the label of another, built-in method. Choose a new `name`.")


def _versions(packages: Iterable[str]) -> dict[str, str]:
    names = {name for package in packages for name in _distributions().get(package, ())}
    return {name: metadata.version(name) for name in sorted(names - {"ensdist"})}


@cache
def _distributions() -> dict[str, list[str]]:
    return dict(metadata.packages_distributions())


def _label(value: Any) -> str:
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


def _plain(value: Any) -> Any:
    """The value as JSON. An object becomes its repr, with a digest of what the repr may hide."""
    match value:
        case np.generic():
            return _plain(value.item())
        case float() if not math.isfinite(value):
            return str(value)
        case None | bool() | int() | float() | str():
            return value
        case list() | tuple():
            return [_plain(item) for item in value]
        case dict():
            return {str(key): _plain(item) for key, item in value.items()}
    return f"{_label(value)} #{Survey(value).digest[:8]}"
