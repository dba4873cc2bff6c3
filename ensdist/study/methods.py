"""A study's methods: those that it lists, the variants of those, and the choices among them."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from ensdist.errors import InputError, suggest
from ensdist.models.methods.method import Method, MethodSpec
from ensdist.models.methods.resolving import refuse_borrowed_label, resolve
from ensdist.phrases import listing
from ensdist.protocol import Protocol
from ensdist.protocol.search.rules import HasRule, Rule, members_of
from ensdist.study.entries import refuse_repeats
from ensdist.study.imported import resolve_imported
from ensdist.study.validation import at

#: Raise it whenever a choice among the same fits would give other numbers.
_CHOICE_CODE = "choice revision 2"


def resolve_methods(
    specs: Sequence[tuple[str, MethodSpec]],
    folder: Path,
    protocol: Protocol,
    baselines: Mapping[str, HasRule],
) -> list[Method]:
    """Resolve each entry, followed by its variants. `baselines` has the methods found there."""
    methods = []
    for place, spec in specs:
        with at(place):
            method = _listed(spec, folder, protocol)
            methods.append(method)
            for variant in protocol.variants if method.points else ():
                is_default = variant == "default"
                methods.append(
                    _default(method, spec, folder, protocol) if is_default else _ensembled(method)
                )
    refuse_repeats("methods", (method.name for method in methods))
    _check_members({method.name: method for method in methods}, baselines)
    return methods


def _listed(spec: MethodSpec, folder: Path, protocol: Protocol) -> Method:
    if spec.best_of:
        return _choice(spec, Rule(kind="best_of", members=tuple(spec.best_of)), "best")
    if spec.ensemble_of:
        return _choice(spec, Rule(kind="ensemble_of", members=tuple(spec.ensemble_of)), "ensemble")
    if spec.predictions:
        method = resolve_imported(spec, folder)
        refuse_borrowed_label(method.name, None)
        return method
    return resolve(spec, folder, protocol)


def _choice(spec: MethodSpec, rule: Rule, noun: str) -> Method:
    assert spec.name is not None
    refuse_borrowed_label(spec.name, None)
    origin = f"{noun} of {listing(rule.members, most=len(rule.members))}"
    return Method(spec.name, spec.name, "none", origin, _CHOICE_CODE, rule=rule)


def _default(method: Method, spec: MethodSpec, folder: Path, protocol: Protocol) -> Method:
    return replace(
        resolve(spec.model_copy(update={"tune": {}, "candidates": None}), folder, protocol),
        name=f"{method.name} (default)",
        algorithm=f"{method.algorithm} (default)",
        rule=Rule(kind="default", members=(method.name,)),
    )


def _ensembled(method: Method) -> Method:
    return Method(
        name=f"{method.name} (ensembled)",
        algorithm=f"{method.algorithm} (ensembled)",
        base=method.base,
        origin=f"{method.origin} (ensembled)",
        code=_CHOICE_CODE,
        rule=Rule(kind="ensembled", members=(method.name,)),
    )


def how_to_run(name: str, baselines: Mapping[str, HasRule]) -> str:
    """Say what a study must list in order to run one of its baselines' methods itself."""
    rule = baselines[name].rule
    if rule is None:
        return "Add it to `methods` to have it run."
    if rule.kind == "predictions":
        return "Its predictions come from a file, so it cannot be run here."
    if rule.kind in ("default", "ensembled"):
        return f"Add {rule.members[0]!r} to `methods` to have it run."
    title, members = (json.dumps(each, ensure_ascii=False) for each in (name, rule.members))
    entry = f"{{ name = {title}, {rule.kind} = {members} }}"
    return f"Add {entry} and its members to `methods` to have it run."


def _check_members(methods: Mapping[str, Method], baselines: Mapping[str, HasRule]) -> None:
    for name, method in methods.items():
        for member in members_of(method):
            if member not in methods:
                remedy = _remedy(member, methods, baselines)
                raise InputError(f"{name!r} lists {member!r}, which is {remedy}")
            if methods[member].is_imported:
                raise InputError(
                    f"{name!r} lists {member!r}, whose predictions come from a file. It has no "
                    "inner fits, so only the test rows could choose it. Remove it from the list."
                )
    try:
        TopologicalSorter({name: members_of(each) for name, each in methods.items()}).prepare()
    except CycleError as error:
        first, *rest = map(repr, reversed(error.args[1]))
        raise InputError(
            f"`methods` is circular: {first} lists {', which lists '.join(rest)}. Remove one of "
            "them from its list."
        ) from None


def _remedy(member: str, methods: Collection[str], baselines: Mapping[str, HasRule]) -> str:
    """Finish the sentence that refuses an unknown member."""
    for variant in ("default", "ensembled"):
        if (stem := member.removesuffix(f" ({variant})")) in methods:
            return (
                f"not a method of the study. It exists if {stem!r} is tuned, and [protocol] has "
                f'variants = ["{variant}"].'
            )
    if member in baselines:
        remedy = how_to_run(member, baselines)
        return f"only among the baselines, and a choice needs its members' inner fits. {remedy}"
    return f"not a method of the study. Add it to `methods`. {suggest(member, methods)}"
