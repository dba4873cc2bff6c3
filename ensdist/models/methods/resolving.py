"""Checking a method as the user wrote it, and fixing its identity: labels, parameters and code."""

import hashlib
import importlib.util
import json
import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ensdist.errors import InputError, suggest
from ensdist.models.algorithms import ALGORITHMS, LABELS, MISSING_LIBRARY, Algorithm, parse_label
from ensdist.models.algorithms.aliases import main_names, with_main_names
from ensdist.models.methods.identity import as_json, revision_in, stable_repr
from ensdist.models.methods.method import Method, MethodSpec
from ensdist.models.user_code.objects import ObjectGraph
from ensdist.models.user_code.payload import Payload, library_versions, pack
from ensdist.protocol import Protocol, derive_seed
from ensdist.protocol.search import MAX_CANDIDATES, Point, Space, draw_candidates, parse_space

#: Nearly all code imports these, and upgrading them should not make every trial stale.
_FOUNDATIONS = {"numpy", "pandas", "scipy"}
#: The budget for a space that cannot be tried whole, if the protocol has none.
_DRAWN_CANDIDATES = 20


@dataclass(frozen=True)
class _Search:
    space: Space
    #: The candidates of the method's own search, and those for each of the study's `budgets`.
    points: dict[int, Point]
    budgets: dict[int, dict[int, Point]]

    @property
    def all_points(self) -> dict[int, Point]:
        drawn = (self.points, *self.budgets.values())
        return {position: point for points in drawn for position, point in points.items()}


def resolve(spec: MethodSpec, folder: Path, protocol: Protocol) -> Method:
    """Resolve a method that is fitted. A local file is looked for in `folder`."""
    if spec.estimator is not None:
        return _own(spec, folder, protocol)
    label = spec.method or spec.name or ""
    if label not in LABELS:
        raise InputError(
            f"there is no method {label!r}. {suggest(label, [*LABELS, 'paper'])} "
            "An estimator of your own goes under `estimator`."
        )
    name, base = LABELS[label]
    if ALGORITHMS[name].has_trees:
        return _ensemble(spec, ALGORITHMS[name], base, protocol)
    return _baseline(spec, ALGORITHMS[name], protocol)


def _ensemble(spec: MethodSpec, algorithm: Algorithm, base: str, protocol: Protocol) -> Method:
    from ensdist.models.ensembles.tree_estimator import make_estimator

    search = _search(spec, algorithm.space, protocol)
    if "base" in search.space.parameters:
        raise InputError("`base` is a dimension of the cube, not tuned. List one method for each.")
    takes_size = "n_estimators" in make_estimator(algorithm.name).get_params()
    is_sized = takes_size and "n_estimators" not in search.space.parameters
    params: dict[str, Any] = {"n_estimators": protocol.trees} if is_sized else {}
    params |= spec.params
    base = params.pop("base", base)
    for point in [{}, *search.all_points.values()]:
        make_estimator(algorithm.name, **params, **point, base=base)

    name = spec.name or algorithm.label(base)
    refuse_borrowed_label(name, (algorithm.name, base))
    return Method(
        name=name,
        algorithm=algorithm.name if LABELS.get(name) == (algorithm.name, base) else name,
        base=base,
        origin=algorithm.name,
        code=algorithm.code,
        **_settings(spec, params, search),
    )


def _baseline(spec: MethodSpec, algorithm: Algorithm, protocol: Protocol) -> Method:
    name = spec.name or algorithm.name
    refuse_borrowed_label(name, None)
    libraries = library_versions({"sklearn", algorithm.library or "sklearn"})
    if algorithm.library and importlib.util.find_spec(algorithm.library) is None:
        raise InputError(MISSING_LIBRARY.format(name=algorithm.name, library=algorithm.library))
    unfixed = parse_space(algorithm.space).without(with_main_names(algorithm.name, spec.params))
    search = _search(spec, unfixed.written(), protocol)
    for grid in search.space.grids:  # Refuse a parameter that is fixed and tuned under two names.
        main_names(algorithm.name, [*spec.params, *grid])
    pickled = pack((algorithm.estimators, spec.params, search.all_points), Path())[0].pickled
    return Method(
        name=name,
        algorithm=name,
        base="none",
        origin=algorithm.name,
        code=f"{algorithm.code} on {' '.join(' '.join(each) for each in libraries.items())}",
        takes_categories=algorithm.takes_categories,
        # In a space that can be listed, the order of the candidates would depend on the budget.
        races=algorithm.races and search.space.size > MAX_CANDIDATES,
        payload=Payload(pickled, {}, libraries),
        **_settings(spec, spec.params, search),
    )


def _own(spec: MethodSpec, folder: Path, protocol: Protocol) -> Method:
    estimator = spec.estimator
    if isinstance(estimator, str):
        origin, own_name = estimator, estimator.rpartition(":")[2]
    else:
        estimator = _unfitted(estimator)
        origin = " ".join(stable_repr(estimator).split())
        own_name = getattr(estimator, "__name__", type(estimator).__name__)
    name = spec.name or own_name
    refuse_borrowed_label(name, None)

    search = _search(spec, {}, protocol)
    payload, estimator, installed = pack((estimator, spec.params, search.all_points), folder)
    sources, libraries = payload.sources, payload.libraries
    texts = {module: source.text for module, source in sources.items()}
    identity = [
        ObjectGraph(estimator).digest,
        texts,
        {library: version for library, version in libraries.items() if library not in _FOUNDATIONS},
        revision_in([origin, *texts.values()]) if "ensdist" in installed else None,
    ]
    return Method(
        name=name,
        algorithm=name,
        base="none",
        origin=origin,
        code=hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest(),
        is_own=True,
        raw=spec.raw,
        payload=payload,
        **_settings(spec, spec.params, search),
    )


def _search(spec: MethodSpec, own: Any, protocol: Protocol) -> _Search:
    """Draw the method's candidates. `own` is the space that its algorithm has by default."""
    space = parse_space(own).without(spec.params) if spec.tune is None else parse_space(spec.tune)
    if both := sorted(spec.params.keys() & set(space.parameters)):
        raise InputError(f"{both[0]!r} is in both `params` and `tune`; keep one.")
    if protocol.grid_order == "sorted":
        space = space.sorted()
    if spec.candidates and not space.grids:
        raise InputError("`candidates` is for a method that is tuned. Add `tune`, or remove it.")
    whole = _DRAWN_CANDIDATES if math.isinf(space.size) else space.size
    budget = spec.candidates or protocol.candidates or whole
    if budget > MAX_CANDIDATES:
        raise InputError(
            f"`tune` has {budget:,} combinations; the limit is {MAX_CANDIDATES:,}. To try only "
            "some of them, set `candidates` below [protocol]."
        )
    draw = partial(draw_candidates, space, seed=derive_seed(protocol.seed, "candidates"))
    # A method is given fewer candidates to save time, so its curve ends there too.
    most = spec.candidates or MAX_CANDIDATES
    budgets = {each: draw(each) for each in protocol.budgets if space.grids and each <= most}
    return _Search(space, draw(int(budget)), budgets)


def _settings(spec: MethodSpec, params: dict[str, Any], search: _Search) -> dict[str, Any]:
    written = {position: as_json(point) for position, point in search.all_points.items()}
    return {
        "params": as_json(params),
        "tune": as_json(search.space.written()),
        "points": {position: written[position] for position in search.points},
        "budgets": {
            budget: {position: written[position] for position in points}
            for budget, points in search.budgets.items()
        },
        "resources": spec.resources,
    }


def _unfitted(estimator: Any) -> Any:
    from sklearn.base import clone

    if isinstance(estimator, type) or (callable(estimator) and not hasattr(estimator, "fit")):
        return estimator
    if not hasattr(estimator, "fit"):
        raise InputError(f"{estimator!r:.80} is not an estimator: it has no `fit` method.")
    try:
        return clone(estimator, safe=False)
    except Exception as error:
        raise InputError(
            f"scikit-learn cannot clone the estimator ({error}). Its __init__ should store each "
            "argument, unchanged, under the same name."
        ) from error


def refuse_borrowed_label(name: str, identity: tuple[str, str] | None) -> None:
    """Refuse the label of a built-in ensemble, which has a fixed place in the cube, as a name."""
    if parse_label(name)[1] != "none" and parse_label(name) != identity:
        raise InputError(f"{name!r} is the label of another, built-in method. Choose a new `name`.")
