"""The sections on why classifiers differ: diversity, reliability, and bias and variance."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import pandas as pd

from ensdist import stats, store
from ensdist.analysis.scores.design import require_other_splits, splits_of
from ensdist.cube import Status
from ensdist.errors import InputError
from ensdist.phrases import listing
from ensdist.present.blocks import Blocks, Code, FigureBlock, Paragraph, TableBlock
from ensdist.present.charts import diagnostics as charts
from ensdist.present.question import Question
from ensdist.present.sections import snippets
from ensdist.present.tables.table import plain_table
from ensdist.store.schema.layout import split_shape

#: The panels in one kappa-error figure, which fill a page.
_PANELS = 9
#: Up to this many bytes, a dataset's predictions are read in one go and not method by method.
_LOAD_AT_ONCE = 32_000_000


def diversity(question: Question) -> Blocks:
    """Draw the kappa-error diagrams."""
    if not (question.shows_papers_analyses and question.has_classes):
        return
    frame = stats.kappa_error(question.analysis.part)
    if question.is_interactive:
        yield (menu := question.one_dataset())
        if menu.value not in frame.index.unique("dataset"):
            raise InputError(f"No selected ensemble has a kappa on {menu.value}.")
        frame = frame.loc[[menu.value]]
        frame.attrs = {"caption": f"Kappa-error centroids on {menu.value}; no test."}
    yield Paragraph(
        "An ensemble gains from members that are accurate and yet disagree. Kappa measures their "
        "agreement: it is 1 if they predict alike, and 0 if they agree only by chance."
    )
    shown = frame.index.unique("method")
    if absent := [name for name in question.methods if name not in shown]:
        yield Paragraph(
            f"Not shown: {listing(absent, most=12)}. Kappa is recorded only for ensdist's own "
            "ensembles of classification trees, on the datasets that they have finished."
        )
    datasets = frame.index.unique("dataset").tolist()
    for page, start in enumerate(range(0, len(datasets), _PANELS), 1):
        chart = charts.kappa_error(frame, question.styles, datasets[start : start + _PANELS])
        yield FigureBlock(f"kappa-error-{page}", chart, folded=page > 1)
    yield from _movement(question)
    yield TableBlock("kappa-error", plain_table("Kappa-error centroids", frame), folded=True)
    yield snippets.part(question)
    yield Code([f"centroids = stats.kappa_error(part).loc[{datasets!r}]"])


def _movement(question: Question) -> Blocks:
    part = question.analysis.part
    try:
        frame = stats.relative_movement(part)
    except InputError as reason:
        yield Paragraph(f"There is no figure of relative movement. {reason}")
        return
    yield FigureBlock("relative-movement", charts.relative_movement(frame, part))
    table = plain_table("Relative movement, DT minus ET", frame)
    yield TableBlock("relative-movement", table, folded=True)
    yield snippets.part(question)
    yield Code(["movement = stats.relative_movement(part)"])


def reliability(question: Question) -> Blocks:
    if not question.has_classes:
        return
    datasets = question.analysis.scores.datasets
    curves = summarise(question, stats.reliability, datasets, question.methods)
    yield from _absent(question, curves)
    # A report on one dataset has already shown calibration curves, with intervals.
    chart = charts.reliability(curves, question.styles)
    yield FigureBlock("reliability", chart, folded=question.is_single)


def bias_variance(question: Question) -> Blocks:
    if not question.has_classes:
        return
    if question.is_interactive:
        yield (menu := question.one_dataset())
        datasets = [menu.value]
    else:
        datasets = question.analysis.scores.datasets
    parts = summarise(question, stats.bias_variance, datasets, question.methods)
    yield from _absent(question, parts)
    yield FigureBlock("bias-variance", charts.bias_variance(parts, question.styles))
    n = charts.coverage_of(parts)
    caption = f"Kohavi-Wolpert decomposition of the uncalibrated error; no test, {n}."
    yield TableBlock("bias-variance", plain_table("Bias and variance", parts, caption), folded=True)
    methods = question.analysis.selection.get("methods")
    yield snippets.assign("predictions", "ensdist.open_predictions", "store", repr(datasets[0]))
    yield snippets.assign("errors", "stats.bias_variance", "predictions", methods=methods)


def summarise(
    question: Question,
    function: Callable[..., pd.DataFrame],
    datasets: list[str],
    methods: list[str],
) -> pd.DataFrame:
    """Apply a function of `stats` to each dataset's predictions, which are read one at a time.

    It raises `InputError` with the true cause if no dataset gives a result.
    """
    records = question.analysis.require_manifest().datasets
    datasets = [name for name in datasets if records[name].task == "classification"]
    if not datasets:
        raise InputError("This needs a dataset of classes. Choose another dataset.")
    parts, reason = {}, None
    for dataset in datasets:
        key = (function, dataset, *methods)
        try:
            part = question.remember(key, partial(_summary, question, function, dataset, methods))
        except InputError as error:
            reason = error
        else:
            if part is not None:
                parts[dataset] = part
    if not parts:
        raise reason or InputError(_why_absent(question, datasets, methods))
    frame = pd.concat(parts, names=["dataset"])
    frame.attrs["n_asked"] = 1 if question.is_interactive else question.analysis.scores.n_asked
    return frame


def _summary(
    question: Question, function: Callable[..., pd.DataFrame], dataset: str, methods: list[str]
) -> pd.DataFrame | None:
    """None if no method has both finished the dataset and kept its predictions."""
    origin = question.analysis.require_origin()
    stored = origin.stored(dataset)
    if not store.has_predictions(origin.store, stored):
        return None
    finished = [name for name in methods if _state(question, [dataset], name) == Status.DONE]
    names = {origin.stored(name): name for name in finished}
    if not any(store.has_predictions(origin.store, stored, name) for name in names):
        return None
    repeats, _ = split_shape(origin.manifest, dataset)
    if function is stats.bias_variance:
        _require_repeats(question, dataset, repeats)
    predictions = store.open_predictions(origin.store, stored)
    predictions = predictions[["y", "fold", "proba", "predicted"]].isel(repeat=slice(repeats))
    if len(names) > 1 and predictions.nbytes < _LOAD_AT_ONCE:
        predictions.load()
    return function(predictions, methods=list(names)).rename(names, level="method")


def _require_repeats(question: Question, dataset: str, repeats: int) -> None:
    origin = question.analysis.require_origin()
    if repeats == 1 and any(record.reused for record in origin.manifest.methods.values()):
        raise InputError(
            "Bias and variance need each row predicted twice, and the baselines have one repeat. "
            "They need a study without `baselines` that has repeats = 2 or more."
        )
    require_other_splits(splits_of(origin, dataset))


def _absent(question: Question, summary: pd.DataFrame) -> Blocks:
    shown, datasets = (summary.index.unique(level).tolist() for level in ("method", "dataset"))
    if absent := [name for name in question.methods if name not in shown]:
        yield Paragraph(f"Some methods are not shown. {_why_absent(question, datasets, absent)}")


def _why_absent(question: Question, datasets: list[str], methods: list[str]) -> str:
    """Say why each of these methods has no predictions to show, and what would give it some."""
    by_state = defaultdict(list)
    for name in methods:
        by_state[_state(question, datasets, name)].append(name)
    where = datasets[0] if len(datasets) == 1 else "these datasets"
    causes = {
        Status.FAILED: "Trials of {names} failed on {where}. `ensdist status` shows why.",
        Status.PENDING: "Trials of {names} on {where} are still to be run.",
        Status.NOT_PLANNED: "The study does not run {names} on {where}.",
        Status.DONE: "This store holds scores only, and no predictions, of {names}. To get those, "
        "list the methods under `methods` in your study, and run it with --rerun-stale.",
    }
    return " ".join(
        causes[state].format(names=listing(names, most=12), where=where)
        for state, names in by_state.items()
    )


def _state(question: Question, datasets: list[str], method: str) -> Status:
    """The gravest status among a method's trials on some datasets."""
    status = question.analysis.part["status"].sel({"dataset": datasets, "method": method}).values
    gravest_first = (Status.FAILED, Status.PENDING, Status.DONE)
    return next((each for each in gravest_first if (status == each).any()), Status.NOT_PLANNED)
