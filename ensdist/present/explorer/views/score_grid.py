"""Every method on every dataset, and one of those cells in detail."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from ensdist import stats
from ensdist.analysis.decision.traits import TRAITS, dataset_traits
from ensdist.analysis.wording import ERROR_MEANING, calibration_name
from ensdist.cube import Status
from ensdist.errors import InputError
from ensdist.phrases import count
from ensdist.present.blocks import Blocks, Code, FigureBlock, Heading, Paragraph, TableBlock
from ensdist.present.charts import diagnostics as diagnostic_charts
from ensdist.present.charts import heat
from ensdist.present.charts.kinds import Chart
from ensdist.present.charts.scores import fold_scores
from ensdist.present.choices import Menu
from ensdist.present.explorer.views.progress import failures_of_cell, tracebacks
from ensdist.present.question import Question
from ensdist.present.sections import snippets
from ensdist.present.sections.diagnostics import summarise
from ensdist.present.sections.tuning import tuned_sentence
from ensdist.present.tables.scores import score_formats
from ensdist.present.tables.table import ResultTable, decimals, number
from ensdist.tasks.metrics.table import ERROR

_NO_VALUE = number(float("nan"))
_SHADES = {"score": "Score", "rank": "Rank on the dataset", "distance": "Distance from the best"}
_ORDERS = {"study": "As in the study", "name": "By name"}
_METHOD_ORDERS = _ORDERS | {"rank": "By mean rank"}


def heat_map(question: Question) -> Blocks:
    choices = question.choices
    traits = dataset_traits(question.analysis.require_manifest()).dropna(axis=1)
    orders = _ORDERS | {trait: f"By {trait}" for trait in TRAITS if trait in traits}
    shade = choices.one("shade", "The cells show", _SHADES)
    rows = choices.one("rows", "Datasets are ordered", orders)
    columns = choices.one("columns", "Methods are ordered", _METHOD_ORDERS)
    dataset, method = _cell_menus(question)
    yield from (shade, rows, columns)

    selection: dict[str, Any] = dict(question.analysis.selection)
    if shade.value == "score":
        # A score stands by itself, so every finished cell shows one. Ranks follow the policy.
        selection["missing"] = "rank-last"
    scores = stats.select_scores(question.analysis.grid, **selection)
    order = {
        "index": _in_order(question.datasets, rows.value, traits),
        "columns": _methods_in_order(question, columns.value),
    }
    values, texts, formula = _values(scores, shade.value)
    values, texts = values.reindex(**order), texts.reindex(**order, fill_value=_NO_VALUE)
    is_lower_better = scores.lower_is_better or shade.value != "score"
    cells = heat.score_grid(values, texts, is_lower_better)
    guide = "Darker is better."
    if shade.value == "score" and not scores.can_average:
        ranks = stats.dataset_ranks(scores).reindex(**order).where(values.notna())
        by_rank = heat.score_grid(ranks, texts, True)
        scale = by_rank.scale and replace(by_rank.scale, labels=["last", "median", "first"])
        cells = replace(cells, colors=by_rank.colors, scale=scale)
        guide = "Each dataset has its own scale, so a cell is darker the better its rank."
    if rows.value in TRAITS:
        notes = f" ({rows.value}: " + traits[rows.value].map("{:,.4g})".format)
        details = pd.DataFrame(cells.details, texts.index, texts.columns)
        cells = replace(cells, details=details.add(notes[texts.index], axis=0))
    cells = replace(
        cells,
        links=heat.links(texts, "on", "of"),
        reveals=True,
        marked=(dataset.value, method.value),
        styles=question.styles,
    )

    title = f"{_SHADES[shade.value]} by {scores.title}"
    caption = f"From the means over folds; no test, {scores.coverage}."
    if scores.metric == ERROR:
        caption += f" {ERROR_MEANING}"
    guide += " A click on a cell opens it below."
    if values.isna().any(axis=None):
        guide += " A dash marks a cell that is incomplete, left out or not planned."
    yield FigureBlock("grid", Chart(title, f"{guide} {caption}", cells), width="full")
    table = ResultTable("The grid as a table", caption, values, texts.rename_axis("Dataset"))
    yield TableBlock("grid", table, folded=True)
    yield snippets.assign("scores", "stats.select_scores", "cube", **selection)
    yield Code([f"grid = {formula}"])


def cell(question: Question) -> Blocks:
    yield from (menus := _cell_menus(question))
    dataset, method = (menu.value for menu in menus)
    yield Heading(f"{method} on {dataset}")
    yield from tracebacks(failures_of_cell(question, dataset, method), folded=False)
    part = question.analysis.part
    where = {"dataset": dataset, "method": method, "calibration": question.calibration}
    variable = part[question.metric].sel(where)
    # Datasets differ in their numbers of repeats and folds.
    is_planned = part["status"].loc[dataset, method] != Status.NOT_PLANNED
    if not is_planned.any():
        raise InputError(f"{method} cannot do the task of {dataset}, so it was not run there.")
    folds = variable.to_series()[is_planned.to_series()].unstack("fold")
    name, found = variable.attrs["long_name"], folds.stack().dropna()
    if found.empty:
        raise InputError(f"No fold has a score for {name}.")
    spec = f".{decimals(found) + 1}f"
    spread = f"standard deviation {found.std():{spec}}, " if len(found) > 1 else ""
    yield Paragraph(
        f"Mean {name} {found.mean():{spec}} over {len(found)} of "
        f"{count(int(is_planned.sum()), 'fold')} ({spread}from {found.min():{spec}} to "
        f"{found.max():{spec}}). {tuned_sentence(question, dataset, method)}"
    )
    caption = f"{method} on {dataset}: {name} ({calibration_name(question.calibration)})."
    cells = folds.map(number, spec=spec).add_prefix("Fold ").rename_axis("Repeat")
    table = ResultTable("Fold scores as a table", caption, found.to_frame(question.metric), cells)
    yield TableBlock("folds", table, folded=True)
    yield FigureBlock("folds", fold_scores(folds, question.styles[method], name, caption))
    yield Code([f"folds = stats.by_method(cube)[{question.metric!r}].sel({where!r})"])


def reliability(question: Question) -> Blocks:
    dataset, method = (menu.value for menu in _cell_menus(question))
    if question.analysis.require_manifest().datasets[dataset].task != "classification":
        return
    try:
        curve = summarise(question, stats.reliability, [dataset], [method])
    except InputError as reason:
        raise InputError(f"There is no reliability diagram. {reason}") from None
    yield FigureBlock("reliability", diagnostic_charts.reliability(curve, question.styles))
    yield snippets.assign("predictions", "ensdist.open_predictions", "store", repr(dataset))
    yield snippets.assign("curve", "stats.reliability", "predictions", methods=[method])


def _cell_menus(question: Question) -> tuple[Menu, Menu]:
    own = [name for name in question.methods if question.styles[name].is_own]
    method = question.choices.one("of", "Method in detail", question.methods, *own[:1])
    return question.one_dataset(), method


def _values(scores: stats.Scores, shade: str) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """Give the cells' values, their texts, and the Python that computes them from `scores`."""
    means = scores.means
    if shade == "rank":
        ranks = stats.dataset_ranks(scores)
        return ranks, ranks.map(number, spec="g"), "stats.dataset_ranks(scores)"
    if shade == "distance" and not scores.can_average:
        shares = means.apply(lambda row: 1 - row.min() / row, axis=1)
        formula = "scores.means.apply(lambda row: 1 - row.min() / row, axis=1)"
        return shares, shares.map(number), formula
    values, formula = means, "scores.means"
    if shade == "distance":
        values = (scores.sign * means).apply(lambda row: row.max() - row, axis=1)
        formula = "(scores.sign * scores.means).apply(lambda row: row.max() - row, axis=1)"
    specs = score_formats(scores)
    return (
        values,
        values.apply(lambda row: row.apply(number, spec=specs[row.name]), axis=1),
        formula,
    )


def _in_order(names: list[str], order: str, traits: pd.DataFrame | None = None) -> list[str]:
    if traits is not None and order in traits:
        return sorted(names, key=traits[order].get)
    return sorted(names, key=str.casefold) if order == "name" else names


def _methods_in_order(question: Question, order: str) -> list[str]:
    """By rank, the methods that have none come last."""
    if order == "rank":
        with suppress(InputError):
            ranked = question.analysis.comparison.ranks.index
            return list(dict.fromkeys([*ranked, *question.methods]))
    return _in_order(question.methods, order)
