"""A study's protocol in sentences. Datasets or methods that were treated alike share one."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import TypeVar

from ensdist.analysis.caveats.flaws import filtered, positive_classes
from ensdist.analysis.scores.design import identities_of
from ensdist.analysis.wording import calibration_name
from ensdist.phrases import count, listing
from ensdist.present.tables.tuning import describe_rule, describe_space
from ensdist.protocol import LEFT_OUT
from ensdist.stats import Scores
from ensdist.store.schema.dependencies import built_in
from ensdist.store.schema.manifest import DatasetRecord, Manifest, MethodRecord
from ensdist.tasks.metrics.table import METRICS, tuning_metric

Key = TypeVar("Key", bound=Hashable)

#: Up to this many datasets, or reused methods, are named one by one.
_FEW = 5
#: Up to this many search spaces are described in the text.
_FEW_SPACES = 3
#: A limit on a list of names that is never reached.
_ALL = 1000


def data(manifest: Manifest) -> Iterator[str]:
    """Give the numbers of rows, groups and events."""
    records, positive = manifest.datasets, positive_classes(manifest)
    if len(records) <= _FEW:
        for name, record in records.items():
            yield _describe_dataset(name, record, positive.get(name))
        return
    rows = _range([record.rows for record in records.values()])
    features = _range([record.features for record in records.values()])
    yield f"The datasets have {rows} rows and {features} features."
    if n := sum(record.task == "regression" for record in records.values()):
        if n == len(records):
            yield "All are regression problems."
        else:
            yield f"They comprise {len(records) - n} for classification and {n} for regression."
    if groups := [f"{r.groups:,} in {name}" for name, r in records.items() if r.groups]:
        yield f"Some rows belong together in groups: {listing(groups, most=_ALL)}."
    if positive:
        events = _range([records[name].classes[label] for name, label in positive.items()])
        yield (
            f"Those with two classes have {events} events (rows of the positive class). The table "
            "of datasets describes each."
        )


def _describe_dataset(name: str, record: DatasetRecord, positive: str | None) -> str:
    rows = count(record.rows, "row")
    if record.groups:
        rows += f" in {count(record.groups, 'group')}"
    if record.task == "regression":
        target = "a numeric target"
    elif positive is None:
        target = (
            f"{len(record.classes)} classes, the smallest of {min(record.classes.values()):,} rows"
        )
    else:
        events = record.classes[positive]
        target = (
            f"{count(events, 'event')} ({events / record.rows:.1%}) of the positive class "
            f"{positive!r}"
        )
    return f"The dataset {name} has {rows}, {count(record.features, 'feature')} and {target}."


def _range(numbers: list[int]) -> str:
    low, high = min(numbers), max(numbers)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def splits(manifest: Manifest, scores: Scores) -> Iterator[str]:
    has_run = scores.folds.notnull().any(["method", "fold"]).to_pandas()
    sentences = {}
    for name, record in manifest.datasets.items():
        repeats = has_run.columns[has_run.loc[name]]
        used = [
            same for (repeat, _), same in identities_of(record.splits).items() if repeat in repeats
        ]
        rare, _, sentences[name] = record.splits.sentence.rpartition(f"{LEFT_OUT} ")
        if rare:
            yield f"In {name}, {rare[0].lower()}{rare[1:]}{LEFT_OUT}"
        if len(repeats) > 1 and len(set(used)) < len(used):
            sentences[name] += (
                f" This was run {len(repeats)} times, which gave "
                f"{count(len(set(used)), 'distinct split')}; repeats of a split were averaged."
            )
        elif record.splits.kind == "folds":
            times = {1: "once", 2: "twice"}.get(len(repeats), f"{len(repeats)} times")
            sentences[name] += f" Cross-validation was run {times}."
    for sentence, names in sorted(_alike(sentences).items(), key=lambda each: len(each[1])):
        is_rest = max(_FEW, len(sentences) / 2) < len(names) < len(sentences)
        which = f"the other {len(names)} datasets" if is_rest else _some(names, manifest)
        if len(manifest.datasets) == 1:
            yield sentence
        else:
            yield f"For {which}, {sentence[:1].lower()}{sentence[1:]}"
    yield f"All methods had the same splits (seed {manifest.settings.seed})."


def models(manifest: Manifest) -> Iterator[str]:
    """Say what the models saw, how they were calibrated, and which were not fitted here."""
    fitted = {
        name: record
        for name, record in manifest.methods.items()
        if record.rule is None or record.rule.kind == "default"
    }
    if fitted:
        yield from _preparation(manifest.model_copy(update={"methods": fitted}))
        yield from _trees(fitted, manifest.settings.trees)
        yield from _calibration(manifest)
    reused = {name: r.reused.study for name, r in manifest.methods.items() if r.reused}
    for study, names in _alike(reused).items():
        which = listing(names) if len(names) <= _FEW else f"{len(names)} of the methods"
        yield f"The results of {which} were reused from {study}."
    rules = {name: record.rule for name, record in manifest.methods.items() if record.rule}
    if elsewhere := [name for name, rule in rules.items() if rule.kind == "predictions"]:
        yield (
            f"The predictions of {listing(elsewhere, most=_ALL)} were made outside ensdist, for "
            "the same splits. Their preprocessing and tuning are not on record here."
        )


def _preparation(manifest: Manifest) -> Iterator[str]:
    raw = [name for name, record in manifest.methods.items() if record.raw]
    if len(raw) == len(manifest.methods):
        yield "The methods saw the columns as they were read."
        return
    yield (
        "Within each training set, missing values were replaced by the median and categories "
        "were one-hot encoded."
    )
    where = "within each training set" if manifest.settings.selection == "fold" else "on all rows"
    for kept, names in filtered(manifest).items():
        yield (
            f"For {listing(names, most=_ALL)} we kept the {kept} features of highest "
            f"{_filter_criterion(manifest, names)}, ranked {where}."
        )
    native = [
        name
        for name, record in manifest.methods.items()
        if name not in raw and (algorithm := built_in(record)) and algorithm.takes_categories
    ]
    if native:
        is_plain = not (filtered(manifest) or any(r.is_sparse for r in manifest.datasets.values()))
        unless = "" if is_plain else ", except on filtered or sparse datasets"
        yield f"{listing(native)} handled categories and missing values natively{unless}."
    if raw:
        yield f"{listing(raw)} saw the columns without this preparation."


def _filter_criterion(manifest: Manifest, datasets: list[str]) -> str:
    criteria = {
        "classification": "signal-to-noise ratio",
        "regression": "correlation with the target",
    }
    return " or ".join(dict.fromkeys(criteria[manifest.datasets[name].task] for name in datasets))


def _trees(methods: Mapping[str, MethodRecord], usual: int) -> Iterator[str]:
    sizes = {
        name: record.params.get("n_estimators", usual)
        for name, record in methods.items()
        if _is_ensemble(record)
    }
    if others := [f"{name}: {size}" for name, size in sizes.items() if size != usual]:
        yield f"The built-in ensembles had up to {usual} trees ({', '.join(others)})."
    elif sizes:
        yield f"The built-in ensembles had up to {usual} trees."


def _is_ensemble(record: MethodRecord) -> bool:
    algorithm = built_in(record)
    return algorithm is not None and algorithm.has_trees and algorithm.name != "CART"


def tuning(manifest: Manifest) -> Iterator[str]:
    """Say which methods were tuned, by what, and with what budget."""
    budgets = {name: record.candidates for name, record in manifest.methods.items() if record.tune}
    if not budgets:
        return
    settings = manifest.settings
    ways = _by_holdout(
        manifest,
        "once per dataset, on the holdout",
        f"within each training set, on {settings.inner_folds} inner splits",
    )
    yield (
        f"The hyperparameters of {listing(budgets, most=_ALL)} were tuned for "
        f"{_tuning_metrics(manifest)}, {ways}."
    )
    tried = []
    for budget, names in _alike(budgets).items():
        number = count(budget, "configuration") if budget else "every configuration"
        tried.append(f"{number} for {'each' if names == [*budgets] else listing(names, most=_ALL)}")
    yield f"We tried {'; '.join(tried)}."
    if settings.candidates:
        yield (
            "Small grids were searched in full, and other spaces by a random search that began "
            "with the default configuration."
        )


def spaces(manifest: Manifest) -> Iterator[str]:
    """Give the search spaces, or refer to the table of methods if there are many."""
    tuned = {name: describe_space(r.tune) for name, r in manifest.methods.items() if r.tune}
    if len(alike := _alike(tuned)) > _FEW_SPACES:
        yield "The table of methods gives the search spaces."
        return
    for space, names in alike.items():
        yield f"For {listing(names, most=_ALL)} we searched {space}."


def derived(manifest: Manifest) -> Iterator[str]:
    """Describe the methods that come from other methods' fits."""
    rules = {name: record.rule for name, record in manifest.methods.items() if record.rule}
    kinds = {rule.kind for rule in rules.values()}
    if "default" in kinds:
        yield 'A method marked "(default)" has its default hyperparameters, with no tuning.'
    if "ensembled" in kinds:
        yield 'A method marked "(ensembled)" is an ensemble of the configurations that it tried.'
    for name, rule in rules.items():
        if rule.kind in ("best_of", "ensemble_of"):
            yield f"{name} is {describe_rule(rule)}."
    if any(rule.is_ensemble for rule in rules.values()):
        yield (
            "Ensembles were built by greedy selection with replacement (Caruana et al. 2004) on "
            "the inner out-of-fold predictions. Each of up to 40 steps added the configuration "
            f"that most improved the {_tuning_metrics(manifest)}."
        )
    if any(rule.is_choice for rule in rules.values()):
        yield "No test row took part in these choices."


def _tuning_metrics(manifest: Manifest) -> str:
    """Name the metric that tuned the methods, by task if the tasks differ in it."""
    titles = {}
    for record in manifest.datasets.values():
        name = tuning_metric(record.task, manifest.settings.tune_metric)
        titles[record.task] = METRICS[name].title if name in METRICS else name
    if len(set(titles.values())) == 1:
        return next(iter(titles.values()))
    return listing(f"{title} in {task}" for task, title in titles.items())


def _calibration(manifest: Manifest) -> Iterator[str]:
    if fitted := [calibration_name(name) for name in manifest.calibrations if name != "none"]:
        ways = _by_holdout(
            manifest, "on the holdout", "on out-of-fold predictions within its training set"
        )
        yield f"For {listing(fitted)} calibration, each fold's classifier was calibrated {ways}."


def _by_holdout(manifest: Manifest, with_it: str, without: str) -> str:
    ways = _alike(
        {
            name: with_it if record.splits.has_holdout else without
            for name, record in manifest.datasets.items()
        }
    )
    if len(ways) == 1:
        return next(iter(ways))
    return ", and ".join(f"{way} for {_some(names, manifest)}" for way, names in ways.items())


def _alike(values: Mapping[str, Key]) -> dict[Key, list[str]]:
    """Group the names by their values."""
    names = defaultdict(list)
    for name, value in values.items():
        names[value].append(name)
    return names


def _some(names: list[str], manifest: Manifest) -> str:
    """Name some datasets, by their task if they are all those of one."""
    if len(names) == len(manifest.datasets) > 1:
        return "each dataset"
    task = manifest.datasets[names[0]].task
    if len(names) > _FEW and names == [n for n, r in manifest.datasets.items() if r.task == task]:
        return f"the {len(names)} {task} datasets"
    return listing(names, most=_ALL)
