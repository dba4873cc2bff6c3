"""Whether the compared methods were given the same effort in tuning."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from ensdist.analysis.caveats.caveat import Caveat
from ensdist.phrases import count, listing
from ensdist.protocol.search import parse_space
from ensdist.store.schema.dependencies import built_in
from ensdist.store.schema.manifest import Manifest, MethodRecord

_NAMED = 6
#: These ignore the features, so no budget could help them.
_CONSTANT = ("Majority", "Constant")


def budget_caveats(manifest: Manifest, methods: Collection[str]) -> list[Caveat]:
    """State the budgets of the compared methods if they differ, or are not known.

    A method that chooses among others or mixes them has the budgets of its members. "M (default)"
    is untuned on purpose, as its name says, and so does not count.
    """
    records, imported = {}, []
    pending = [name for name in methods if name in manifest.methods]
    while pending:
        record = manifest.methods[name := pending.pop(0)]
        if record.rule is None:
            records[name] = record
        elif record.rule.kind == "predictions":
            imported.append(name)
        elif record.rule.kind != "default":
            pending += [member for member in record.rule.members if member in manifest.methods]
    caveats = []
    if _budgets_differ(records.values(), manifest.settings.candidates if records else None):
        caveats.append(_unequal(records))
    if imported:
        text = (
            f"The predictions of {listing(dict.fromkeys(imported), most=_NAMED)} were imported, so "
            "their tuning budget is not known, and it was not checked that their models saw no "
            "test rows."
        )
        caveats.append(Caveat("budget", text))
    return caveats


def _unequal(records: Mapping[str, MethodRecord]) -> Caveat:
    # The study's own methods come first, so that a shortened list still names them.
    ordered = sorted(records.items(), key=lambda item: (not item[1].is_own, bool(item[1].reused)))
    methods = defaultdict(list)
    for name, record in ordered:
        methods[count(record.candidates, "candidate") if record.tune else "no tuning"].append(name)
    budgets = [f"{budget} for {listing(names, most=_NAMED)}" for budget, names in methods.items()]
    return Caveat(
        "budget",
        f"The tuning budgets differ: {'; '.join(budgets)}. A difference between methods may come "
        "from their budgets.",
        advice="For an equal budget, tune each method with the same number of `candidates`.",
    )


def _budgets_differ(records: Iterable[MethodRecord], candidates: int | None) -> bool:
    """Built-in methods that one study ran with their usual search spaces count as treated alike.

    Some of them have nothing to tune, and some have a grid that is smaller than the budget.
    """
    usual, custom, untunable = set(), set(), set()
    for record in records:
        algorithm = built_in(record)
        if algorithm is None or (record.tune or {}) != algorithm.space:
            custom.add(record.candidates)
        elif record.tune:
            is_whole = record.candidates in (0, parse_space(record.tune).size)
            is_as_asked = not record.reused and (is_whole or candidates is None)
            usual.add(candidates if is_as_asked else record.candidates)
        elif algorithm.name not in _CONSTANT:
            untunable.add(0)
    return len(custom | (usual or untunable)) > 1
