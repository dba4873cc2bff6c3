"""The sections on one dataset in depth: scores, curves, calibration, a threshold and mistakes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ensdist import decision
from ensdist.analysis.decision.counts import RATES
from ensdist.analysis.decision.depth import Depth
from ensdist.analysis.decision.predictions import OutOfFold
from ensdist.analysis.decision.thresholds import AIMS
from ensdist.analysis.decision.wording import threshold_finding, threshold_text
from ensdist.errors import InputError
from ensdist.present.blocks import (
    Blocks,
    Code,
    FigureBlock,
    Paragraph,
    Section,
    TableBlock,
    Tiles,
    Width,
)
from ensdist.present.charts import predictions as charts
from ensdist.present.choices import Menu
from ensdist.present.question import Question
from ensdist.present.sections.snippets import assign, call
from ensdist.present.tables import decisions as tables
from ensdist.present.tables.table import number

#: The explorer lays its curves over each other, and more than this could not be told apart.
_MOST_IN_EXPLORER = 8
#: The report draws thresholds and residuals, and counts mistakes, for this many of the best.
_MOST_IN_DETAIL = 6
_USUAL_SENSITIVITIES = ("0.8", "0.9", "0.95", "0.99")


@dataclass(frozen=True)
class _Shown:
    """What the reader has chosen to see of a dataset."""

    depth: Depth
    #: The methods whose scores and curves are shown, and the fewer whose details are.
    predictions: OutOfFold
    in_detail: OutOfFold
    method: str
    label: str | None
    menus: list[Menu]

    @property
    def has_classes(self) -> bool:
        return self.predictions.task == "classification"


def _shown(question: Question) -> _Shown:
    choices, dataset = question.choices, question.one_dataset()
    depth = Depth(question.analysis, question.out_of_fold(dataset.value), question.metric)
    method = choices.one("of", "Method in detail", depth.predictions.methods, depth.method)
    menus, label = [method], None
    if len(classes := depth.predictions.classes) > 2:
        options = {"": "Every class"} | {name: name for name in classes}
        menus.append(choices.one("label", "Class against the rest", options))
        label = menus[-1].value or None
    if question.is_interactive:
        predictions = depth.leading(_MOST_IN_EXPLORER, method.value)
        in_detail = predictions.of([method.value])
    else:
        predictions, in_detail = depth.predictions, depth.leading(_MOST_IN_DETAIL, method.value)
    return _Shown(depth, predictions, in_detail, method.value, label, menus)


def _once(function: Callable[..., Any], predictions: OutOfFold, **options: Any) -> Any:
    """Call a function of `decision` only once, so that a redraw computes only what has changed."""
    key = (function, *predictions.methods, *options.items())
    return predictions.remember(key, lambda: function(predictions, **options))


def controls(question: Question) -> Blocks:
    """Offer the dataset, the method and the class, and say what is left out."""
    yield question.one_dataset()
    shown = _shown(question)
    yield from shown.menus
    notes, predictions = shown.depth.notes, shown.predictions
    if (n := len(shown.depth.predictions.methods)) > len(predictions.methods):
        notes.append(
            f"This shows {len(predictions.methods)} of {n} methods. Tick fewer to see others."
        )
    if notes:
        yield Paragraph(" ".join(notes))
    options = {"methods": predictions.methods, "calibration": question.calibration}
    yield assign(
        "predictions", "decision.out_of_fold", "cube", repr(predictions.dataset), **options
    )


def corrected_best(question: Question) -> pd.Series | None:
    """Correct the best score on the one selected dataset, or return None if that is not possible.

    It takes a built-in metric, and the stored predictions of every method that is compared.
    """
    try:
        return _chosen(question, _compared(question), question.analysis.scores.metric)
    except InputError:
        return None


def choice(question: Question) -> Blocks:
    """Say what score to expect of the best method on the one dataset that is selected."""
    result = question.analysis.comparison
    if len(result.ranks) == 1:
        return
    if corrected_best(question) is not None:
        yield from _choice(question, _compared(question), result.scores.metric)
    else:
        yield Paragraph(
            f"If you pick {result.best} because it ranks first, its score here may be optimistic. "
            "Correcting it takes a built-in metric and every method's stored predictions."
        )


def _compared(question: Question) -> OutOfFold:
    """Read the predictions of the compared methods. They are in rank order, which settles a tie."""
    result = question.analysis.comparison
    depth = Depth(
        question.analysis, question.out_of_fold(result.scores.datasets[0]), result.scores.metric
    )
    if depth.metric != depth.asked:
        raise InputError(" ".join(depth.notes))
    return depth.available.of(result.ranks.index.tolist())


def _chosen(question: Question, predictions: OutOfFold, metric: str) -> pd.Series:
    return _once(decision.chosen, predictions, metric=metric, alpha=question.analysis.level)


def _choice(question: Question, predictions: OutOfFold, metric: str) -> Blocks:
    options = {"metric": metric, "alpha": question.analysis.level}
    yield Paragraph(_chosen(question, predictions, metric).attrs["finding"])
    source = {"methods": predictions.methods, "calibration": question.calibration}
    yield assign("rivals", "decision.out_of_fold", "cube", repr(predictions.dataset), **source)
    yield assign("best", "decision.chosen", "rivals", **options)


def scores(question: Question) -> Blocks:
    shown = _shown(question)
    predictions, depth = shown.predictions, shown.depth
    options: dict[str, Any] = {"metric": depth.metric, "alpha": question.analysis.level}
    frame = decision.intervals(predictions, **options)
    yield FigureBlock("intervals", charts.score_intervals(frame, question.styles))
    yield assign("intervals", "decision.intervals", "predictions", **options)
    gaps = depth.differences(predictions.methods, shown.method)
    if gaps is not None:
        yield FigureBlock("differences", charts.score_intervals(gaps, question.styles))
        asked = {"alpha": depth.tested.alpha, **depth.tested.selection}
        if shown.method == depth.tested.control:
            yield assign("gaps", "stats.against_control", "cube", control=shown.method, **asked)
        else:
            yield Code([f"gaps = {call('stats.compare', 'cube', **asked)}.pairs"])
    yield TableBlock("intervals", tables.intervals_table(frame, gaps), folded=True)
    # A page on which only one dataset is selected has already opened with this.
    if len(predictions.methods) > 1 and question.is_interactive and len(question.datasets) > 1:
        yield from _choice(question, depth.predictions, depth.metric)


def curves(question: Question) -> Blocks:
    shown = _shown(question)
    if not shown.has_classes:
        return
    options = {"label": shown.label, "alpha": question.analysis.level}
    for kind, name in (("roc", "roc"), ("pr", "precision-recall")):
        frame = _once(decision.curves, shown.predictions, kind=kind, **options)
        yield FigureBlock(name, charts.curves(frame, question.styles, [shown.method]))
        yield assign(kind, "decision.curves", "predictions", repr(kind), **options)


def calibration(question: Question) -> Blocks:
    shown = _shown(question)
    if not shown.has_classes:
        return
    options, focus = {"label": shown.label, "alpha": question.analysis.level}, [shown.method]
    frame = _once(decision.reliability, shown.predictions, **options)
    yield FigureBlock("calibration-curves", charts.calibration(frame, question.styles, focus))
    benefit = _once(decision.net_benefit, shown.predictions, **options)
    yield FigureBlock("decision-curves", charts.net_benefit(benefit, question.styles, focus))
    yield TableBlock("calibration-slopes", tables.slopes_table(frame))
    yield TableBlock("decision-curves", tables.benefit_table(benefit), folded=True)
    yield assign("calibration", "decision.reliability", "predictions", **options)
    yield assign("benefit", "decision.net_benefit", "predictions", **options)


def threshold(question: Question) -> Blocks:
    shown = _shown(question)
    if not shown.has_classes:
        return
    menu = _aim(question, shown.depth.aim)
    yield menu
    aim = {"metric": menu.value} if menu.value in AIMS else {"sensitivity": float(menu.value)}
    options = {"label": shown.label, "alpha": question.analysis.level}
    chosen = _once(decision.choose_threshold, shown.predictions, **aim, **options)
    yield Paragraph(threshold_finding(chosen, shown.method))
    yield assign("thresholds", "decision.choose_threshold", "predictions", **aim, **options)
    frame = _once(decision.by_threshold, shown.in_detail, **options)
    if question.is_interactive:
        yield from _try_threshold(question, shown, frame, chosen)
    else:
        yield FigureBlock("thresholds", charts.by_threshold(frame, chosen))
    yield TableBlock("thresholds", tables.thresholds_table(chosen))


def _aim(question: Question, default: str) -> Menu:
    """Offer the metrics, the usual sensitivities, and any other sensitivity that was asked for."""
    shares = list(_USUAL_SENSITIVITIES)
    asked = question.choices.asked("aim") or ""
    if asked not in shares and 0 < pd.to_numeric(asked, errors="coerce") <= 1:
        shares.append(asked)
    options = {aim: f"The best {RATES[aim]}" for aim in AIMS}
    options |= {share: f"A sensitivity of {share}" for share in sorted(shares, key=float)}
    return question.choices.one("aim", "Choose it for", options, default)


def _try_threshold(
    question: Question, shown: _Shown, frame: pd.DataFrame, chosen: pd.DataFrame
) -> Blocks:
    """Let the reader move the threshold, and show what it would decide."""
    title = f"Threshold on the probability of {chosen.attrs['label']!r}"
    slider = question.choices.share(
        "threshold", title, float(chosen.loc[shown.method, "threshold"])
    )
    yield slider
    options: dict[str, Any] = {"label": shown.label, "alpha": question.analysis.level}
    here = decision.by_threshold(shown.in_detail, [slider.value], **options).iloc[0]
    rates = dict.fromkeys(["sensitivity", "specificity", "precision", "f1", chosen.attrs["aim"]])
    at = threshold_text(slider.value)
    yield Paragraph(
        f"These are the scores of a threshold of {at} on all tested rows. They can differ from "
        "those above, where each fold has the threshold that the other folds chose."
    )
    tiles = {}
    for rate in rates:
        meaning = f"{RATES[rate]} at {at}"
        if pd.notna(here.get(f"{rate}_low")):
            meaning += f" ({here[f'{rate}_low']:.3f} to {here[f'{rate}_high']:.3f})"
        tiles[meaning] = number(here[rate])
    yield Tiles(tiles)
    yield FigureBlock("thresholds", charts.by_threshold(frame, chosen, slider.value))
    where: dict[str, Any] = {"threshold": slider.value, "label": shown.label}
    decided = decision.confusion(shown.in_detail, shown.method, **where)
    yield FigureBlock("decided", charts.confusion(decided, "At this threshold"))
    yield assign("rates", "decision.by_threshold", "predictions", repr([slider.value]), **options)
    yield assign("decided", "decision.confusion", "predictions", repr(shown.method), **where)


def residuals(question: Question) -> Blocks:
    shown = _shown(question)
    if shown.has_classes:
        return
    frame = decision.residuals(shown.in_detail)
    yield FigureBlock("predicted", charts.predicted_values(frame, question.styles))
    yield FigureBlock("residuals", charts.residuals(frame, question.styles))
    yield assign("residuals", "decision.residuals", "predictions")


def mistakes(question: Question) -> Blocks:
    shown = _shown(question)
    width: Width = "half" if 0 < len(shown.predictions.classes) <= 8 else "full"
    if shown.has_classes:
        frame = decision.confusion(shown.predictions, shown.method)
        yield FigureBlock("confusion", charts.confusion(frame), width=width)
    counted = shown.predictions if question.is_interactive else shown.in_detail
    hardest = _once(decision.hardest_rows, counted)
    if hardest.empty:
        yield Paragraph("The leading methods got no row wrong.")
    else:
        yield TableBlock("hardest-rows", tables.hardest_table(hardest), width=width)
    yield assign("hardest", "decision.hardest_rows", "predictions")
    if shown.has_classes:
        yield TableBlock("confusion", tables.confusion_table(frame), folded=True)
        yield assign("confusion", "decision.confusion", "predictions", repr(shown.method))


SECTIONS: dict[str, Section] = {
    "Scores and their uncertainty": scores,
    "ROC and precision-recall curves": curves,
    "Calibration and net benefit": calibration,
    "The threshold": threshold,
    "Predicted and true values": residuals,
    "Mistakes": mistakes,
}
