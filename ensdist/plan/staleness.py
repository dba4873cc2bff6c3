"""What a trial's numbers depend on, written down so that a later run can tell what has changed."""

import hashlib
import json
import platform
from collections.abc import Iterator
from importlib import metadata

from ensdist import __version__
from ensdist.datasets import Dataset
from ensdist.methods import Method
from ensdist.store.manifest import DatasetRecord, Manifest, MethodRecord
from ensdist.study import ResolvedStudy

_LIBRARIES = ("scikit-learn", "numpy", "scipy", "numba", "pandas", "xarray", "zarr", "distributed")


def manifest_of(study: ResolvedStudy) -> Manifest:
    versions = {"ensdist": __version__, "python": platform.python_version()}
    versions |= {library: metadata.version(library) for library in _LIBRARIES}
    for method in study.methods.values():
        versions |= method.foreign.libraries if method.foreign else {}
    return Manifest(
        name=study.name,
        protocol=study.protocol.model_dump(),
        analysis=study.analysis.model_dump(),
        datasets={name: _dataset_record(dataset) for name, dataset in study.datasets.items()},
        unavailable=list(study.unavailable),
        methods={name: _method_record(method) for name, method in study.methods.items()},
        calibrations=list(study.calibrations),
        versions=versions,
    )


def dataset_changes(old: Manifest, new: Manifest, dataset: str) -> Iterator[str]:
    """Why no stored trial of a dataset can stand. The new study need not have the dataset."""
    before = old.datasets[dataset]
    if new.datasets.get(dataset, before).fingerprint != before.fingerprint:
        yield "the data changed"
    yield from _protocol_changes(old, new, "seed", "folds", "holdout")


def method_changes(old: Manifest, new: Manifest, dataset: str, method: str) -> Iterator[str]:
    """Why one method's stored trials on a dataset cannot stand, if the dataset's can."""
    before = old.methods[method]
    after = new.methods.get(method, before)
    if after.code != before.code:
        yield "the method's code or a library it uses changed"
    for key in sorted(before.params.keys() | after.params.keys()):
        # By their text, since 1 and 1.0 are equal numbers but different parameters.
        values = [repr(r.params[key]) if key in r.params else "unset" for r in (before, after)]
        if values[0] != values[1]:
            yield f"{key} changed from {values[0]} to {values[1]}"
    if repr(after.tune) != repr(before.tune):
        yield "the tuning grid changed"
    for key in ("base", "raw"):
        if getattr(after, key) != getattr(before, key):
            yield f"{key} changed from {getattr(before, key)} to {getattr(after, key)}"
    names = [each.datasets[dataset].names for each in (old, new) if dataset in each.datasets]
    if after.raw and len(set(filter(None, names))) > 1:
        yield "a column was renamed"
    width = old.datasets[dataset].width
    if not after.raw and any(0 < each.protocol["max_features"] < width for each in (old, new)):
        yield from _protocol_changes(old, new, "max_features", "selection")


def _protocol_changes(old: Manifest, new: Manifest, *keys: str) -> Iterator[str]:
    for key in keys:
        if old.protocol[key] != new.protocol[key]:
            yield f"{key} changed from {old.protocol[key]} to {new.protocol[key]}"


def _dataset_record(dataset: Dataset) -> DatasetRecord:
    return DatasetRecord(
        fingerprint=dataset.fingerprint,
        rows=dataset.X.shape[0],
        features=dataset.X.shape[1],
        width=dataset.width,
        classes=dataset.class_counts,
        missing=dataset.missing,
        grouped=dataset.groups is not None,
        source=dataset.source,
        checksums=dict(dataset.checksums),
        citation=dataset.citation,
        names=hashlib.sha256(json.dumps(dataset.columns).encode()).hexdigest(),
    )


def _method_record(method: Method) -> MethodRecord:
    return MethodRecord(
        algorithm=method.algorithm,
        base=method.base,
        origin=method.origin,
        params=dict(method.params),
        tune={key: list(values) for key, values in method.tune.items()},
        raw=method.raw,
        code=method.code,
    )
