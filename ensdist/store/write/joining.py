"""Joining the manifests of several stores, or saying why the stores cannot be merged."""

import shlex
from collections import ChainMap, defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations

from ensdist.errors import NotComparableError
from ensdist.models.user_code.watching import joined
from ensdist.phrases import listing
from ensdist.store.read.last_run import as_last_run, with_last_run
from ensdist.store.read.snapshot import Snapshot
from ensdist.store.schema.dependencies import differences
from ensdist.store.schema.manifest import DatasetRecord, Manifest, MethodRecord
from ensdist.store.write.translating import same_metric

_MAX_LINES = 20


def joined_manifest(sources: Sequence[Snapshot]) -> Manifest:
    """Join the manifests. The first store decides the settings that no score depends on."""
    joined = _union([source.manifest for source in sources])
    lines = [line for pair in combinations(sources, 2) for line in _between(*pair)]
    # A store has one protocol, so it must also hold for the trials that no other store has.
    lines = lines or [
        f"{source.location.name} against {sources[0].location.name}, {reason}"
        for source in sources[1:]
        for reason in _reasons(joined, source.manifest)
    ]
    if lines:
        if len(lines) > _MAX_LINES:
            lines = [*lines[:_MAX_LINES], f"and {len(lines) - _MAX_LINES} more"]
        raise NotComparableError(
            "\n  ".join(["These stores cannot be merged:", *lines])
            + "\nRun the parts with the same data, protocol and methods, or give what differs "
            "another name."
        )
    return with_last_run(joined, [as_last_run(source.manifest) for source in sources])


def _union(manifests: Sequence[Manifest]) -> Manifest:
    datasets: dict[str, list[DatasetRecord]] = defaultdict(list)
    methods: dict[str, list[MethodRecord]] = defaultdict(list)
    for manifest in manifests:
        for name, dataset in manifest.datasets.items():
            datasets[name].append(dataset)
        for name, method in manifest.methods.items():
            methods[name].append(method)

    def distinct(field: str) -> list[str]:
        return list(dict.fromkeys(name for each in manifests for name in getattr(each, field)))

    def first(field: str) -> dict[str, str]:
        return dict(ChainMap(*(getattr(each, field) for each in manifests)))

    repeats = max(manifest.protocol["repeats"] for manifest in manifests)
    # Every trial must have a study's own metrics, so only those of all stores stay listed.
    promised = {
        name: code
        for name, code in first("metric_code").items()
        if all(name in each.metric_code for each in manifests)
        or name == manifests[0].settings.tune_metric
    }
    known_code = first("rescored_code") | first("metric_code")
    update = {
        "protocol": manifests[0].protocol | {"repeats": repeats},
        "datasets": {name: _one_dataset(records) for name, records in datasets.items()},
        "unavailable": [name for name in distinct("unavailable") if name not in datasets],
        "methods": {name: _one_method(records) for name, records in methods.items()},
        "calibrations": distinct("calibrations"),
        "added_metrics": first("added_metrics"),
        "metric_code": promised,
        "rescored_code": {name: code for name, code in known_code.items() if name not in promised},
        "versions": first("versions"),
        "machine": " and ".join(dict.fromkeys(each.machine for each in manifests if each.machine)),
    }
    return manifests[0].model_copy(update=update)


def _one_dataset(records: Sequence[DatasetRecord]) -> DatasetRecord:
    """Take the record that knows the most repeats."""
    most = max(records, key=lambda each: (len(each.splits.identities), len(each.splits.digests)))
    return most.model_copy(update={"levels_corrected": all(r.levels_corrected for r in records)})


def _one_method(records: Sequence[MethodRecord]) -> MethodRecord:
    """A store learns a method's `output` from its first trial, and until then has the default."""
    output = next((r.output for r in records if r.output != "predict_proba"), "predict_proba")
    sizes = [size for size in records[0].sizes if all(size in record.sizes for record in records)]
    files = reduce(joined, (record.files for record in records))
    faults = dict(ChainMap(*(record.faults for record in records)))
    defaults = dict(ChainMap(*(record.defaults for record in records)))
    learnt = {"output": output, "files": files, "defaults": defaults}
    return records[0].model_copy(update=learnt | {"sizes": sizes, "faults": faults})


def _between(first: Snapshot, second: Snapshot) -> Iterator[str]:
    old, new = first.manifest, second.manifest
    reasons = [*_reasons(old, new)]
    reasons += _metric_reasons(first, second)
    names = {(record.algorithm, record.base): name for name, record in old.methods.items()}
    for name, record in new.methods.items():
        if (other := names.get((record.algorithm, record.base), name)) != name:
            reasons.append(f"{name} and {other}: both are {record.algorithm} on {record.base}")
    yield from (f"{second.location.name} against {first.location.name}, {r}" for r in reasons)


def _metric_reasons(first: Snapshot, second: Snapshot) -> Iterator[str]:
    """Name the metrics that do not mean the same in both stores."""
    stores = first, second
    for name in sorted({*first.manifest.added_metrics, *second.manifest.added_metrics}):
        alike = [
            (store, each)
            for store in stores
            for each in store.layout.arrays
            if each.casefold() == name.casefold()
        ]
        if len(alike) < 2:
            continue
        is_users = all(
            each == name and name in store.manifest.added_metrics for store, each in alike
        )
        unknown = [
            store
            for store in stores
            if name not in store.manifest.rescored_code | store.manifest.metric_code
        ]
        if is_users and unknown:
            store = unknown[0]
            direction = store.layout.arrays[name].attrs["direction"]
            command = ["ensdist", "rescore", store.location.name, "--name", name]
            command += ["--metric", store.manifest.added_metrics[name], "--direction", direction]
            yield f"{name}: its code was not recorded. Record it with: {shlex.join(command)}"
        elif not is_users or not same_metric(name, first.manifest, second.manifest):
            yield f"{name}: two different metrics have this name"


def _reasons(old: Manifest, new: Manifest) -> Iterator[str]:
    """Say how the shared datasets and methods differ: each reason once, with where it holds."""
    where = defaultdict(list)
    for dataset in filter(old.datasets.__contains__, new.datasets):
        if reasons := differences(old, new, dataset):
            where["", "; ".join(reasons)].append(dataset)
            continue
        for method in filter(old.methods.__contains__, new.methods):
            if reasons := differences(old, new, dataset, method):
                where[f"{method} on ", "; ".join(reasons)].append(dataset)
    for (method, reason), datasets in where.items():
        yield f"{method}{listing(datasets, most=5)}: {reason}"
