"""A study written down as a manifest, so that a later run can tell what has changed."""

import hashlib
import json
import platform
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from ensdist import __version__
from ensdist.models.algorithms import corrections
from ensdist.models.methods.building import build
from ensdist.models.methods.method import Method
from ensdist.protocol import Protocol
from ensdist.store.schema.manifest import DatasetRecord, Manifest, MethodRecord
from ensdist.study import ResolvedStudy

_LIBRARIES = ("scikit-learn", "numpy", "scipy", "numba", "pandas", "xarray", "zarr", "distributed")


def manifest_of(study: ResolvedStudy) -> Manifest:
    versions = dict(_own_versions())
    for method in study.methods.values():
        versions |= method.payload.libraries if method.payload else {}
    return Manifest(
        name=study.name,
        protocol=study.protocol.model_dump(),
        analysis=study.analysis.model_dump(),
        datasets={
            name: study.to_download.get(name) or _dataset_record(study, name)
            for name in study.methods_on
        },
        unavailable=list(study.unavailable),
        methods={name: _method_record(study, method) for name, method in study.methods.items()},
        calibrations=list(study.calibrations),
        added_metrics={metric.name: metric.reference for metric in study.metrics},
        metric_code={metric.name: f"{metric.code} {metric.direction}" for metric in study.metrics},
        versions=versions,
        machine=_processor(),
    )


def _dataset_record(study: ResolvedStudy, name: str) -> DatasetRecord:
    dataset = study.datasets[name]
    return DatasetRecord(
        fingerprint=dataset.fingerprint,
        rows=dataset.rows,
        features=dataset.features,
        width=dataset.width,
        classes=dataset.class_counts,
        missing=dataset.missing,
        grouped=dataset.groups is not None,
        source=dataset.source,
        checksums=dict(dataset.checksums),
        citation=dataset.citation,
        names=hashlib.sha256(json.dumps(dataset.columns).encode()).hexdigest(),
        splits=study.split_records[name],
        task=dataset.task,
        max_features=dataset.max_features,
        is_sparse=dataset.is_sparse,
        groups=0 if dataset.groups is None else len(set(dataset.groups.tolist())),
        entry=study.entries[name],
        warnings=list(dataset.warnings),
        content=dataset.content,
        levels_corrected=True,
    )


def _method_record(study: ResolvedStudy, method: Method) -> MethodRecord:
    # Whether any other estimator has staged predictions shows only when it is fitted.
    has_sizes = not method.payload and "n_estimators" in {*method.params, *method.tuned_parameters}
    return MethodRecord(
        algorithm=method.algorithm,
        base=method.base,
        origin=method.origin,
        params=dict(method.params),
        tune=method.tune,
        raw=method.raw,
        code=method.code,
        candidates=len(method.points),
        is_own=method.is_own,
        rule=method.rule,
        corrections=_corrections(method, study.protocol),
        sizes=study.protocol.sizes if has_sizes else [],
    )


def _corrections(method: Method, protocol: Protocol) -> list[str]:
    values: dict[str, list[object]] = {}
    for point in (method.params, *method.points.values()):
        for name, value in point.items():
            values.setdefault(name, []).append(value)
    if not (method.is_own and method.payload):
        return corrections.of_method(method.origin, values, "")
    texts = [source.text for source in method.payload.sources.values()]
    names = corrections.of_method("", values, " ".join([method.origin, *texts]))
    if protocol.scheme == "holdout" and not method.raw and (texts or _may_take_sparse(method)):
        names.append("sparse")
    return names


def _may_take_sparse(method: Method) -> bool:
    """Ask an estimator that needs none of the user's files, since planning must not run those."""
    try:
        return bool(build(method, None, seed=0).__sklearn_tags__().input_tags.sparse)
    except Exception:  # It declares nothing, or it is faulty, which its first fit will report.
        return False


@cache
def _own_versions() -> dict[str, str]:
    versions = {"ensdist": __version__, "python": platform.python_version()}
    return versions | {library: metadata.version(library) for library in _LIBRARIES}


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
