"""What the numbers of a trial depend on. Staleness, merging and reuse all compare this.

Data, code and splits enter by their digests, and settings by their values, so that a difference can
be named.
"""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from ensdist.models.algorithms import ALGORITHMS, Algorithm
from ensdist.models.algorithms.corrections import CORRECTIONS, on_dataset
from ensdist.models.user_code.watching import differing_files
from ensdist.protocol.search.rules import members_of
from ensdist.store.schema.manifest import DatasetRecord, Manifest, MethodRecord
from ensdist.tasks import TASKS
from ensdist.tasks.metrics.table import tuning_metric

#: The message for a difference in one of these, whose values would tell a reader nothing.
_CHANGES = {
    "code": "the method's code or a library it uses changed",
    "space": "the tuning grid changed",
    "metric code": "the tuning metric's code changed",
    "columns": "a column was renamed",
    "predictions": "the file of predictions changed",
}


def differences(old: Manifest, new: Manifest, dataset: str, method: str | None = None) -> list[str]:
    """List the reasons why results under `old` are not those that `new` would give.

    Both manifests have the dataset and the method. Without a method, only what all of them share
    is compared.
    """
    before, after = (_of_dataset(manifest, dataset) for manifest in (old, new))
    if before.pop("data") != after.pop("data"):
        change = _data_change(old.datasets[dataset], new.datasets[dataset])
        return [change, *_differing(before, after)]
    if reasons := [*_differing(before, after)]:
        return reasons
    if _splits_differ(old, new, dataset):
        return ["the splits changed"]
    if method is None:
        return []
    return _method_differences(old, new, dataset, method)


def _method_differences(old: Manifest, new: Manifest, dataset: str, method: str) -> list[str]:
    """A choice also depends on all that its members depend on."""
    rules = [_rule_text(manifest.methods[method]) for manifest in (old, new)]
    if rules[0] != rules[1]:
        return [f"the method was {rules[0]}, and is now {rules[1]}"]
    for member in members_of(new.methods[method]):
        if reasons := _method_differences(old, new, dataset, member):
            return reasons
    if reasons := differing_files(old.methods[method].files, new.methods[method].files):
        return reasons
    before, after = (_of_trials(manifest, dataset, method) for manifest in (old, new))
    if not (old.datasets[dataset].names and new.datasets[dataset].names):
        before["columns"] = after["columns"] = None
    if before.get("code") != after.get("code") and (fault := _fault(old.methods[method])):
        before["code"] = after["code"]
        return [fault, *_differing(before, after)]
    return [*_differing(before, after)]


def search_basis(manifest: Manifest, dataset: str, method: str) -> str:
    """A digest of what a candidate's inner fits and score depend on. The budget is not in it."""
    parts = _of_dataset(manifest, dataset) | _of_fits(manifest, dataset, method, is_searched=True)
    if (record := manifest.methods[method]).rule:
        parts["rule"] = _rule_text(record)
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def known_faults(manifest: Manifest) -> dict[str, str]:
    """Say what is wrong with each method that an earlier ensdist is known to have got wrong."""
    return {name: fault for name, record in manifest.methods.items() if (fault := _fault(record))}


def built_in(record: MethodRecord) -> Algorithm | None:
    """The built-in algorithm behind a method, or None for the user's own estimator."""
    return None if record.is_own else ALGORITHMS.get(record.origin)


def _fault(record: MethodRecord) -> str | None:
    if (algorithm := built_in(record)) is None:
        return None
    codes = {f"{algorithm.name} revision {n}": fault for n, fault in algorithm.faults.items()}
    return codes.get(record.code)


def _of_dataset(manifest: Manifest, dataset: str) -> dict[str, Any]:
    record = manifest.datasets[dataset]
    is_drawn = record.splits.kind == "folds"
    keys = ("seed", "folds", "holdout") if is_drawn else ("seed",)
    return {"data": record.fingerprint} | {key: manifest.protocol[key] for key in keys}


def _data_change(old: DatasetRecord, new: DatasetRecord) -> str:
    """Where the same file is read in another way, say how, and which line reads it as before."""
    if old.checksums != new.checksums or old.rows != new.rows:
        return "the data changed"
    ways = []
    if len(old.classes) == 2 and list(new.classes) == list(old.classes)[::-1]:
        positive = json.dumps(list(old.classes)[1], ensure_ascii=False)
        ways.append(f"the other class is positive (to undo that, set positive = {positive})")
    if new.grouped and not old.grouped:
        ways.append("rows that belong together stay in one fold (to undo that, set groups = false)")
    if new.features < old.features and old.checksums and old.entry == new.entry:
        ways.append("a column is left out (to undo that, list it under `keep`)")
    return f"the data changed, in that {', and '.join(ways)}" if ways else "the data changed"


def _splits_differ(old: Manifest, new: Manifest, dataset: str) -> bool:
    """Only the repeats that both have count, so that a study can grow by more."""
    before, after = (manifest.datasets[dataset].splits for manifest in (old, new))
    pairs = zip(before.digests, after.digests, strict=False)
    return before.kind != after.kind or any(first != second for first, second in pairs)


def _rule_text(record: MethodRecord) -> str:
    if record.rule is None:
        return "an estimator"
    members = ", ".join(record.rule.members)
    return {
        "default": f"the default of {members}",
        "ensembled": f"the ensembled {members}",
        "best_of": f"the best of {members}",
        "ensemble_of": f"an ensemble of {members}",
        "predictions": "read from a file",
    }[record.rule.kind]


def _of_fits(manifest: Manifest, dataset: str, method: str, *, is_searched: bool) -> dict[str, Any]:
    """`is_searched` says whether inner scores enter the result."""
    record, data, protocol = manifest.methods[method], manifest.datasets[dataset], manifest.protocol
    if record.rule and record.rule.kind == "predictions":
        return {"predictions": record.code}
    # Parameters are compared as text, since 1 and 1.0 are equal but mean different things.
    parts: dict[str, Any] = {"code": record.code}
    parts |= {f"params.{key}": repr(value) for key, value in sorted(record.params.items())}
    parts |= {"space": repr(record.tune), "base": record.base, "raw": record.raw}
    in_time = data.splits.in_time or data.splits.kind == "time"
    corrections = on_dataset(
        record.corrections, data.classes, data.grouped, in_time, data.is_sparse
    )
    parts |= {f"correction.{name}": True for name in corrections}
    parts["columns"] = data.names if record.raw else None
    kept = 0 if record.raw or members_of(record) else manifest.max_features(dataset)
    parts |= {"max_features": kept, "selection": protocol["selection"] if kept else None}
    if is_searched:
        metric = tuning_metric(data.task, protocol["tune_metric"])
        parts |= {"tune_metric": metric, "metric code": manifest.metric_code.get(metric)}
    calibrations = set(manifest.calibrations) & set(TASKS[data.task].calibrations)
    is_inner = is_searched or not calibrations <= {"none"}
    if is_inner and not data.splits.has_holdout:
        parts["inner_folds"] = protocol["inner_folds"]
    return parts


def _of_trials(manifest: Manifest, dataset: str, method: str) -> dict[str, Any]:
    record = manifest.methods[method]
    parts = _of_fits(manifest, dataset, method, is_searched=bool(record.tune or members_of(record)))
    return parts | {"candidates": record.candidates or None}


def _are_the_same_method(before: dict[str, Any], after: dict[str, Any]) -> bool:
    keys = [key for key in before | after if key in ("code", "space") or key.startswith("params.")]
    return all(before.get(key) == after.get(key) for key in keys)


def _differing(before: dict[str, Any], after: dict[str, Any]) -> Iterator[str]:
    for key in before | after:
        old, new = before.get(key), after.get(key)
        if old == new:
            continue
        if key.startswith("correction."):
            if _are_the_same_method(before, after):  # else it follows from another difference
                yield CORRECTIONS[key.removeprefix("correction.")]
        elif key.startswith("params."):
            yield f"{key.removeprefix('params.')} changed from {old or 'unset'} to {new or 'unset'}"
        elif old is not None and new is not None:  # else it follows from another difference
            yield _CHANGES.get(key, f"{key} changed from {old} to {new}")
        elif key == "metric code" and before.get("tune_metric") == after.get("tune_metric"):
            yield _CHANGES[key]
