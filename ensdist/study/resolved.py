"""A study with its data loaded and found fit for the protocol."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ensdist.datasets import Dataset, DatasetSpec, load
from ensdist.errors import InputError, UnavailableError
from ensdist.methods import Method
from ensdist.phrases import count
from ensdist.protocol import Protocol, assign_folds, rare_classes
from ensdist.study.definition import Analysis, Limits, Study

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ResolvedStudy:
    name: str
    datasets: Mapping[str, Dataset]
    #: Datasets that were asked for and skipped.
    unavailable: Sequence[str]
    methods: Mapping[str, Method]
    calibrations: Sequence[str]
    protocol: Protocol
    limits: Limits
    analysis: Analysis


def resolve_study(study: Study, *, skip_unavailable: bool = False) -> ResolvedStudy:
    """Load every dataset, and report all that are unfit at once, before anything is submitted."""
    datasets, unavailable, unfit = {}, {}, []
    for spec in study._datasets:
        try:
            datasets[spec.name] = _splittable(load(spec), spec, study._protocol)
        except UnavailableError as error:
            unavailable[spec.name] = str(error)
        except InputError as error:
            unfit.append(str(error))
    if unavailable and not (skip_unavailable and datasets):
        remedy = ["To run without what cannot be had, add --skip-unavailable."] if datasets else []
        unfit += [*unavailable.values(), *remedy]
    if unfit:
        raise InputError("\n".join(unfit))
    if unavailable:
        counts = len(datasets), len(study._datasets)
        log.warning("Using %d of %d datasets. Unavailable: %s.", *counts, ", ".join(unavailable))
    return ResolvedStudy(
        name=study.name,
        datasets=datasets,
        unavailable=list(unavailable),
        methods={method.name: method for method in study._methods()},
        calibrations=study._calibrations,
        protocol=study._protocol,
        limits=study._limits,
        analysis=study._analysis,
    )


def _splittable(dataset: Dataset, spec: DatasetSpec, protocol: Protocol) -> Dataset:
    if rare := rare_classes(dataset.y, dataset.groups, protocol):
        dataset = _without_rare(dataset, spec, protocol, rare)
    if dataset.groups is not None:  # only dealing them shows whether groups can be split
        assign_folds(dataset.name, dataset.y, dataset.groups, protocol)
    return dataset


def _without_rare(
    dataset: Dataset, spec: DatasetSpec, protocol: Protocol, rare: Mapping[int, int]
) -> Dataset:
    unit = "row" if dataset.groups is None else "group"
    sizes = ", ".join(
        f"{dataset.classes[label]!r} ({count(size, unit)})" for label, size in rare.items()
    )
    enough_left = len(dataset.classes) - len(rare) >= 2
    if spec.drop_rare and enough_left:
        log.warning("Dataset %r: leaving out the rare classes %s.", dataset.name, sizes)
        return dataset.without_classes([dataset.classes[label] for label in rare])
    holdout = f", after {protocol.holdout:.0%} are set aside as the holdout" * bool(
        protocol.holdout
    )
    drop = "leave rare classes out with drop_rare = true on the dataset, " * enough_left
    raise InputError(
        f"Dataset {dataset.name!r} has too few {unit}s in class {sizes}. A class needs one {unit} "
        f"in each of the {protocol.folds} folds{holdout}. You can {drop}merge classes with "
        "`positive`, use fewer folds, or add data."
    )
