"""Every method on every dataset, and one of those cells in detail."""

from typing import Any

from bokeh.events import Tap
from bokeh.models import CustomJS

from ensdist import stats
from ensdist.errors import InputError
from ensdist.explorer import snippets
from ensdist.explorer.blocks import Blocks, Chart, Code, Listing, Text, heading, if_possible
from ensdist.explorer.charts import cell, heat
from ensdist.explorer.question import Question
from ensdist.phrases import listing
from ensdist.stats.wording import calibration_name, capitalised
from ensdist.tables.table import Table, decimals, number

_SHADES = {"score": "Score", "rank": "Rank on the dataset", "distance": "Distance from the best"}
_FORMULAS = {
    "score": "scores.means",
    "rank": "stats.dataset_ranks(scores)",
    "distance": "(scores.sign * scores.means).apply(lambda row: row.max() - row, axis=1)",
}


def grid(question: Question) -> Blocks:
    choices = question.choices
    shade = choices.one("shade", "The cells show", _SHADES)
    dataset = choices.one("on", "Dataset in detail", question.datasets)
    method = choices.one("of", "Method in detail", question.methods)
    yield from (shade, dataset, method)
    yield from if_possible(_map(question, shade.value, (dataset.value, method.value)))
    yield heading(f"{method.value} on {dataset.value}")
    yield from if_possible(_cell(question, dataset.value, method.value))


def _map(question: Question, shade: str, marked: tuple[str, str]) -> Blocks:
    # A score stands by itself, so every finished cell shows one. Ranks follow the reader's policy.
    selection: dict[str, Any] = question.selection | (
        {"missing": "rank-last"} if shade == "score" else {}
    )
    scores = stats.select_scores(question.results.grid, **selection)
    merit = scores.sign * scores.means
    values = {
        "score": scores.means,
        "rank": stats.dataset_ranks(scores),
        "distance": merit.rsub(merit.max(axis=1), axis=0),
    }[shade].reindex(index=question.datasets, columns=question.methods)
    goodness = (scores.sign if shade == "score" else -1) * values
    # By quantile, or a single far-off cell would leave all the others in one colour.
    shares = goodness.stack().rank(pct=True).unstack().reindex_like(values)

    texts = values.map(number, spec="g" if shade == "rank" else f".{decimals(scores.means)}f")
    details = texts.where(values.notna(), "incomplete, or left out")
    plot = heat.heat_map(texts, heat.blues(shares), details, keys=("on", "of"), marked=marked)
    plot.js_on_event(Tap, CustomJS(code="reveal(cb_obj.origin)"))
    title = capitalised(scores.title if shade == "score" else f"{_SHADES[shade]}: {scores.title}")
    caption = f"From the means over folds; no test, {scores.coverage}."
    guide = "Darker is better. A click on a cell opens it below."
    if values.isna().any(axis=None):
        guide += " A dash marks a cell that is incomplete or left out."
    yield Chart(title, f"{guide} {caption}", plot, "full")
    table = Table("The grid as a table", caption, values, texts.rename_axis("Dataset"))
    yield Listing(table, "full", folded=True)
    yield Code(
        [
            "scores = " + snippets.call("stats.select_scores", "cube", **selection),
            f"grid = {_FORMULAS[shade]}",
        ]
    )


def _cell(question: Question, dataset: str, method: str) -> Blocks:
    where = {"dataset": dataset, "method": method, "calibration": question.calibration}
    variable = question.part[question.metric].sel(where)
    folds = variable.to_series().unstack("fold")
    if folds.isna().all(axis=None):
        raise InputError("No fold has a score. Progress shows what is pending and what failed.")
    name, found = variable.attrs["long_name"], folds.stack().dropna()
    spec = f".{decimals(found) + 1}f"
    spread = f"standard deviation {found.std():{spec}}, " if len(found) > 1 else ""
    summary = (
        f"Mean {name} {found.mean():{spec}} over {len(found)} of {folds.size} folds "
        f"({spread}from {found.min():{spec}} to {found.max():{spec}})."
    )
    yield Text("explanation", [f"{summary} {_tuned(question, dataset, method)}"])

    caption = f"{method} on {dataset}: {name} ({calibration_name(question.calibration)})."
    plot = cell.fold_scores(folds, question.styles[method], name)
    yield Chart("Fold scores", f"{caption} The line is their mean.", plot)
    yield Code([f"folds = stats.by_method(cube)[{question.metric!r}].sel({where!r})"])
    yield from if_possible(_reliability(question, dataset, method))
    cells = folds.map(number, spec=spec).add_prefix("Fold ").rename_axis("Repeat")
    table = Table("Fold scores as a table", caption, found.to_frame(question.metric), cells)
    yield Listing(table, "full", folded=True)


def _tuned(question: Question, dataset: str, method: str) -> str:
    tuned = question.results.tuned
    own = tuned[(tuned["dataset"] == dataset) & (tuned["method"] == method)]
    values = [f"{row.parameter} = {row.value!r}" for row in own.itertuples()]
    return f"Tuned on the holdout: {listing(values)}." if values else "Nothing was tuned."


def _reliability(question: Question, dataset: str, method: str) -> Blocks:
    curve = question.results.reliability(dataset, method)
    n_classes = len(question.results.manifest.datasets[dataset].classes)
    event = "positive class" if n_classes == 2 else "likeliest class"
    caption = (
        f"{method} on {dataset}: uncalibrated out-of-fold probabilities of the {event}. On the "
        "diagonal, they mean what they say."
    )
    yield Chart("Reliability", caption, cell.reliability(curve, question.styles[method]))
    yield Code(
        [
            f"predictions = ensdist.open_predictions(store, {dataset!r})",
            f"curve = stats.reliability(predictions, methods={[method]!r})",
        ]
    )
