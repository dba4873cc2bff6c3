"""Caveats that come from how a study was run, and that its scores alone do not show."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ensdist.analysis.caveats.budgets import budget_caveats
from ensdist.analysis.caveats.caveat import Caveat
from ensdist.analysis.scores.design import identities_of
from ensdist.analysis.scores.scores import Scores
from ensdist.analysis.wording import OUTPUTS
from ensdist.phrases import count, listing
from ensdist.store.schema.manifest import Manifest
from ensdist.tasks.metrics.table import ERROR, METRICS

#: From this share of one class, accuracy says more about the classes than about a method.
IMBALANCE = 0.8
#: For a method without predict_proba, the parts of its predictions that are only stand-ins.
_STAND_INS = {"decision_function": ("proba",), "predict": ("proba", "ranking")}
#: The built-in metrics whose value changes when two classes swap places.
OF_POSITIVE_CLASS = frozenset(name for name, row in METRICS.items() if row.of_positive_class)
_NAMED = 6


def study_caveats(scores: Scores) -> Iterator[Caveat]:
    """What limits these scores, on the datasets and for the methods that are compared."""
    if scores.origin is None:
        return
    manifest = scores.origin.narrowed(scores.datasets, scores.methods)
    yield from _faults(scores.origin.faults, scores)
    yield from _filter(manifest)
    for dataset, record in manifest.datasets.items():
        stored = scores.origin.stored(dataset)
        for warning in record.warnings:
            # A store holds what was seen and its remedy as one text, with the remedy last.
            sign, *remedy = re.split(r"(?<=\.) (?!.*\. )", warning, maxsplit=1)
            yield Caveat("data", _of_dataset(sign, dataset, stored), advice="".join(remedy))
        for warning in record.splits.warnings:
            yield Caveat("data", _of_dataset(warning, dataset, stored))
    yield from _repeated_splits(manifest)
    yield from budget_caveats(scores.origin.manifest, scores.methods)
    positive = name_positive_classes(manifest, most=len(manifest.datasets))
    if positive and may_depend_on_class(scores.metric):
        yield Caveat("positive", positive, scores.metric, scores.calibration)
    if scores.metric == "acc":
        yield from _imbalance(manifest, scores)
    if scores.calibration == "none":
        yield from _outputs(manifest, scores)


def filtered(manifest: Manifest) -> dict[int, list[str]]:
    """The datasets that lose features to the filter, by the number that they keep."""
    datasets = defaultdict(list)
    for name in manifest.datasets:
        if kept := manifest.max_features(name):
            datasets[kept].append(name)
    return datasets


def positive_classes(manifest: Manifest) -> dict[str, str]:
    """The positive class of each dataset that has two classes."""
    labels = {name: list(record.classes) for name, record in manifest.datasets.items()}
    return {name: classes[1] for name, classes in labels.items() if len(classes) == 2}


def name_positive_classes(manifest: Manifest, *, most: int) -> str:
    """A sentence that names them, which is empty if no dataset has two classes."""
    named = [f"{label!r} in {name}" for name, label in positive_classes(manifest).items()]
    return f"The positive class is {listing(named, most=most)}." if named else ""


def may_depend_on_class(metric: str) -> bool:
    """Whether a metric can depend on which class is positive, as any of the user's own can."""
    return metric in OF_POSITIVE_CLASS or metric not in METRICS


def with_class(title: str, metric: str, manifest: Manifest) -> str:
    """A metric's title with the positive class, if the metric depends on it.

    A title has room for one class. Where the datasets differ, a caveat lists their classes.
    """
    positive = positive_classes(manifest)
    if metric not in OF_POSITIVE_CLASS or not positive:
        return title
    label, *others = set(positive.values())
    if others or len(positive) < len(manifest.datasets):
        return title
    return f"{title} with {label!r} as positive"


def _faults(faults: Mapping[tuple[str, str], str], scores: Scores) -> Iterator[Caveat]:
    datasets = defaultdict(list)
    for (dataset, method), fault in faults.items():
        if dataset in scores.means.index and method in scores.means.columns:
            datasets[method, fault].append(dataset)
    for (method, fault), names in datasets.items():
        where = f" on {listing(names, most=_NAMED)}" if len(names) < len(scores.datasets) else ""
        yield Caveat(
            "fault",
            f"The stored results of {method}{where} are known to be wrong: {fault}.",
            advice="Run the study again with --rerun-stale.",
        )


def _filter(manifest: Manifest) -> Iterator[Caveat]:
    wide = filtered(manifest)
    raw = [name for name, record in manifest.methods.items() if record.raw]
    others = [name for name in manifest.methods if name not in raw]
    if not (wide and others):
        return
    cuts = [
        f"{kept:,} of the {manifest.datasets[names[0]].width:,} encoded features of {names[0]}"
        if len(names) == 1
        else f"{kept:,} features of each of {listing(names, most=_NAMED)}"
        for kept, names in wide.items()
    ]
    whom = (
        f"for {listing(others, most=_NAMED)}; {listing(raw)} saw all" if raw else "for every method"
    )
    advice = "Set max_features = 0 to keep all."
    if any(record.reused for record in manifest.methods.values()):
        advice = "To keep all, list the baselines' methods in place of `baselines`, with no filter."
    yield Caveat(
        "filter",
        f"A filter kept {listing(cuts)}, {whom}. It judges each feature alone, and can drop ones "
        "that matter.",
        advice=advice,
    )
    if manifest.protocol["selection"] == "all":
        leaky = listing((name for names in wide.values() for name in names), most=_NAMED)
        yield Caveat(
            "leak",
            'With selection = "all", features are ranked on every row, so test labels leak into '
            f"training. Scores on {leaky} are therefore too good, in every metric.",
        )


def _of_dataset(warning: str, dataset: str, stored: str) -> str:
    return warning if dataset == stored and dataset in warning else f"In {dataset}: {warning}"


def _repeated_splits(manifest: Manifest) -> Iterator[Caveat]:
    few = []
    for name, record in manifest.datasets.items():
        if record.splits.kind == "folds":
            identities = list(identities_of(record.splits).values())
            if 2 * (distinct := len(set(identities))) <= len(identities):
                few.append(f"{name} ({distinct} of {len(identities)})")
    if few:
        yield Caveat(
            "splits",
            f"Few splits are distinct on {listing(few, most=_NAMED)}. A repeated split is no "
            "new evidence, so the tests count it once.",
        )


def _imbalance(manifest: Manifest, scores: Scores) -> Iterator[Caveat]:
    shares = {
        name: max(record.classes.values()) / sum(record.classes.values())
        for name, record in manifest.datasets.items()
    }
    worst = sorted(shares.items(), key=lambda item: -item[1])
    if skewed := [f"{name} ({share:.0%})" for name, share in worst if share >= IMBALANCE]:
        where = f" on {len(skewed)} of {count(len(shares), 'dataset')}" if len(shares) > 1 else ""
        yield Caveat(
            "imbalance",
            f"A ranking by {scores.title} misleads{where}: always predicting the largest class is "
            f"right for most rows of {listing(skewed, most=_NAMED)}.",
            scores.metric,
            scores.calibration,
            advice="Compare by balanced_acc, auc or pr_auc.",
        )


def _outputs(manifest: Manifest, scores: Scores) -> Iterator[Caveat]:
    classified = {name: len(r.classes) for name, r in manifest.datasets.items() if r.classes}
    if scores.metric == ERROR:
        reads = {"ranking" if n_classes == 2 else "proba" for n_classes in classified.values()}
    else:
        reads = {METRICS[scores.metric].reads or ""} if scores.metric in METRICS else set()
    is_classifier = scores.applies.loc[list(classified)].any()
    for output, stand_ins in _STAND_INS.items():
        names = [n for n, r in manifest.methods.items() if r.output == output and is_classifier[n]]
        if names and not reads.isdisjoint(stand_ins):
            yield Caveat(
                "probabilities",
                f"A ranking by {scores.title} is unfair to {_having(names)} no predict_proba. "
                f"The probabilities that were scored are {OUTPUTS[output]}.",
                scores.metric,
                scores.calibration,
            )


def _having(names: Sequence[str]) -> str:
    return f"{listing(names)}, which {'has' if len(names) == 1 else 'have'}"
