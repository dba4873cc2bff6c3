"""A study whose datasets have been described and checked against its protocol and methods.

It refers to the data, and holds none of them in memory.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ensdist.data import DatasetSpec, Reference, check_width, describe
from ensdist.errors import InputError, UnavailableError
from ensdist.models.methods.building import tasks_of
from ensdist.models.methods.method import Method
from ensdist.models.user_code.own_metrics import OwnMetric
from ensdist.phrases import count, listing
from ensdist.protocol import Protocol, Splits, SplitsRecord, make_splits, rare_classes
from ensdist.protocol.search.rules import fitted_members
from ensdist.store.schema.manifest import DatasetRecord
from ensdist.study.baselines import Baselines, entry_of
from ensdist.study.definition import Study
from ensdist.study.imported import check_coverage, read_imported
from ensdist.study.options import (
    AnalysisOptions,
    Limits,
    calibrations_for_tasks,
    settings_for_tasks,
)
from ensdist.tasks.metrics.table import METRICS, tuning_metric

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ResolvedStudy:
    name: str
    datasets: Mapping[str, Reference]
    #: Only in a study that was resolved to plan: the datasets that are not on this machine yet, as
    #: the baselines describe them. They are not in `datasets`, but are in the mappings below.
    to_download: Mapping[str, DatasetRecord]
    #: For each dataset the summary of its splits, and its entry as a store keeps it.
    split_records: Mapping[str, SplitsRecord]
    entries: Mapping[str, dict[str, Any]]
    #: Datasets that were asked for and skipped.
    unavailable: Sequence[str]
    methods: Mapping[str, Method]
    #: For each dataset, the names of the methods that apply to it. No others are planned there.
    methods_on: Mapping[str, Sequence[str]]
    metrics: Sequence[OwnMetric]
    calibrations: Sequence[str]
    protocol: Protocol
    limits: Limits
    analysis: AnalysisOptions
    baselines: Baselines | None
    #: The keys that were not left to a default: those of the protocol and `metric`, and those of
    #: each dataset's entry.
    stated: frozenset[str]
    dataset_keys: Mapping[str, set[str]]

    def splits(self, dataset: str) -> Splits:
        """Make a dataset's splits. They are not kept, since those of a whole suite are large."""
        return make_splits(self.datasets[dataset], self.protocol)

    def tuning_direction(self, dataset: str) -> str:
        """Whether "higher" or "lower" inner scores win on a dataset."""
        name = tuning_metric(self.datasets[dataset].task, self.protocol.tune_metric)
        own = {metric.name: metric.direction for metric in self.metrics}
        return own.get(name) or METRICS[name].direction


def resolve_study(
    study: Study,
    *,
    skip_unavailable: bool = False,
    with_methods: bool = True,
    to_plan: bool = False,
) -> ResolvedStudy:
    """Describe every dataset, and report all that are unfit at once, before anything runs.

    Without its methods, a study still gives its data and splits. One that is resolved only
    `to_plan` does without the downloads that it can, and cannot be run.
    """
    methods = {method.name: method for method in study._methods()} if with_methods else {}
    specs, to_download = study._datasets, {}
    # Which datasets a file of predictions covers can be told only from their rows.
    if (baselines := study._baselines) and not any(m.is_imported for m in methods.values()):
        if methods and not study._lists_datasets:
            specs = _of_possible_tasks(specs, baselines, methods)
        if to_plan and not skip_unavailable:
            known = {spec.name: baselines.record_before_download(spec) for spec in specs}
            to_download = {name: record for name, record in known.items() if record}

    datasets, unavailable, unfit = {}, {}, []
    records = {name: record.splits for name, record in to_download.items()}
    for spec in (spec for spec in specs if spec.name not in to_download):
        try:
            dataset = _fit_for(describe(spec), study._protocol, methods)
            records[spec.name] = make_splits(dataset, study._protocol).record
            datasets[spec.name] = dataset
        except UnavailableError as error:
            unavailable[spec.name] = str(error)
        except InputError as error:
            unfit.append(str(error))
    for name, record in records.items():
        for warning in record.warnings:
            log.warning("Dataset %r: %s", name, warning)
    if unavailable and not (skip_unavailable and datasets):
        remedy = ["To run without what cannot be had, add --skip-unavailable."] if datasets else []
        unfit += [*unavailable.values(), *remedy]
    if unfit:
        raise InputError("\n".join(unfit))
    if unavailable:
        for reason in unavailable.values():
            log.warning("%s", reason)
        counts = len(datasets), len(specs)
        log.warning("Using %d of %d datasets. Unavailable: %s.", *counts, ", ".join(unavailable))
    task_of = {name: dataset.task for name, dataset in datasets.items()}
    task_of |= {name: record.task for name, record in to_download.items()}
    tasks = sorted(set(task_of.values()))
    reused = baselines.manifest if baselines else None
    protocol, analysis = settings_for_tasks(
        tasks, study._protocol, study._analysis, study._stated, reused
    )
    metrics = study._metrics()
    if with_methods:
        _check_own_metrics(metrics, tasks, protocol.tune_metric)
    calibrations = calibrations_for_tasks(tasks, study._calibrations)
    if "none" not in calibrations and any(method.is_imported for method in methods.values()):
        calibrations.insert(0, "none")  # Predictions from a file can be scored under no other.
    return ResolvedStudy(
        name=study.name,
        datasets=datasets,
        to_download=to_download,
        split_records=records,
        entries={spec.name: entry_of(spec, study._folder) for spec in specs},
        unavailable=list(unavailable),
        methods=methods,
        methods_on=_methods_on(task_of, datasets, methods, protocol),
        metrics=metrics,
        calibrations=calibrations,
        protocol=protocol,
        limits=study._limits,
        analysis=analysis,
        baselines=baselines,
        stated=study._stated,
        dataset_keys={spec.name: spec.model_fields_set for spec in specs},
    )


def _of_possible_tasks(
    specs: Sequence[DatasetSpec], baselines: Baselines, methods: Mapping[str, Method]
) -> list[DatasetSpec]:
    """Leave out the baselines' datasets of a task that none of the study's methods can do."""
    records, tasks = baselines.manifest.datasets, sorted(baselines.manifest.tasks)
    fitted = [method for method in methods.values() if method.is_fitted]
    possible = {task for method in fitted for task in tasks_of(method, tasks)}
    kept = [spec for spec in specs if records[spec.name].task in possible]
    if 0 < len(kept) < len(specs):
        log.info(
            "Using the baselines' %s for %s, since the study's methods can do no other task.",
            *(count(len(kept), "dataset"), listing(possible)),
        )
    return kept or list(specs)


def _check_own_metrics(
    metrics: Sequence[OwnMetric], tasks: Sequence[str], tune_metric: str
) -> None:
    for metric in metrics:
        missed = [task for task in tasks if task not in metric.tasks]
        if len(missed) == len(tasks):
            raise InputError(
                f"Metric {metric.name} does not work for {listing(missed)}, as made-up predictions "
                "show. Mend it, or remove it from `metrics`."
            )
        if missed and metric.name == tune_metric:
            raise InputError(
                f"Metric {metric.name} cannot tune methods for {listing(missed)}, since it does "
                'not work there. Set tune_metric = "error", or run each task as its own study.'
            )


def _methods_on(
    task_of: Mapping[str, str],
    datasets: Mapping[str, Reference],
    methods: Mapping[str, Method],
    protocol: Protocol,
) -> dict[str, list[str]]:
    """An estimator applies to the datasets of its tasks, and a choice wherever a member does."""
    tasks = sorted(set(task_of.values()))
    applies: dict[str, set[str]] = {}
    for name, method in methods.items():
        if method.is_fitted:
            able = tasks_of(method, tasks)
            applies[name] = {key for key, task in task_of.items() if task in able}
        elif method.is_imported:
            check_coverage(method, datasets)
            applies[name] = {
                key
                for key, dataset in datasets.items()
                if read_imported(method, dataset, make_splits(dataset, protocol))
            }
    for name in methods.keys() - applies.keys():
        applies[name] = set().union(*(applies[each] for each in fitted_members(methods, name)))
    if methods and not any(applies.values()):
        raise InputError(
            f"None of the methods ({listing(methods, most=5)}) can do {listing(tasks)}. List some "
            'that can, such as "RF", or set `task` on the dataset if its task is another.'
        )
    for task in tasks:
        of_task = {key for key in task_of if task_of[key] == task}
        if unable := [name for name in methods if of_task.isdisjoint(applies[name])]:
            log.warning("These methods are not run on datasets for %s: %s.", task, listing(unable))
    return {key: [name for name in methods if key in applies[name]] for key in task_of}


def _fit_for(dataset: Reference, protocol: Protocol, methods: Mapping[str, Method]) -> Reference:
    fitted = [method for method in methods.values() if method.is_fitted]
    if not all(method.raw or method.takes_categories for method in fitted):
        own = dataset.max_features
        check_width(dataset, protocol.max_features if own is None else own)
    is_drawn = dataset.given is None
    if (is_drawn or dataset.drop_rare) and (
        rare := rare_classes(dataset.y, dataset.groups, protocol)
    ):
        return _without_rare(dataset, protocol, rare)
    return dataset


def _without_rare(dataset: Reference, protocol: Protocol, rare: Mapping[int, int]) -> Reference:
    unit = "row" if dataset.groups is None else "group"
    sizes = ", ".join(
        f"{dataset.classes[label]!r} ({count(size, unit)})" for label, size in rare.items()
    )
    enough_left = len(dataset.classes) - len(rare) >= 2
    if dataset.drop_rare and enough_left:
        log.warning("Dataset %r: leaving out the rare classes %s.", dataset.name, sizes)
        return dataset.without_classes([dataset.classes[label] for label in rare])
    holdout = (
        f", after {protocol.holdout:.0%} are set aside as the holdout" if protocol.holdout else ""
    )
    drop = "leave rare classes out with drop_rare = true on the dataset, " if enough_left else ""
    raise InputError(
        f"Dataset {dataset.name!r} has too few {unit}s in class {sizes}. A class needs one {unit} "
        f"in each of the {protocol.folds} folds{holdout}. You can {drop}merge classes with "
        f"`positive`, use fewer folds, or add data.{dataset.regression_hint}"
    )
