"""The sections on what changes a method's score: base learner, calibration, size and dataset."""

import math
from dataclasses import replace
from typing import Any

from ensdist import decision, store
from ensdist.analysis.decision.depth import main_method
from ensdist.analysis.decision.sizes import TOLERANCE
from ensdist.errors import InputError
from ensdist.phrases import listing
from ensdist.present.blocks import Blocks, FigureBlock, Paragraph, TableBlock, Width
from ensdist.present.charts import scores as charts
from ensdist.present.question import Question
from ensdist.present.sections import snippets
from ensdist.present.sections.metrics import file_name, main_results
from ensdist.present.sections.significance import by_fold_test
from ensdist.present.tables.decisions import sizes_table, traits_table
from ensdist.present.tables.ranks import difference_table
from ensdist.present.tables.table import plain_table
from ensdist.present.tables.wins import base_table

_TOLERANCES = (0.001, 0.002, 0.01, 0.02)


def bases(question: Question) -> Blocks:
    """Set each algorithm on extremely randomised trees against itself on decision trees."""
    if not question.shows_papers_analyses:
        return
    analysis = question.analysis
    effect, scores = analysis.base_effect, analysis.scores
    yield Paragraph(effect.attrs["finding"])
    yield FigureBlock("et-against-dt", charts.base_effect(effect, scores))
    if question.is_single or question.is_interactive:
        table = difference_table(effect, "ET against DT", scores, analysis.level)
        yield TableBlock("et-against-dt", table, width="half")
    else:
        yield from by_fold_test(question, "et-against-dt", base_table)
    yield snippets.scores(question)
    yield snippets.assign("bases", "stats.base_effect", "scores", alpha=analysis.alpha)


def calibration(question: Question) -> Blocks:
    """Set each method calibrated against itself uncalibrated."""
    if not question.has_classes:
        return
    analysis = question.analysis
    _require_calibrated_scores(question)
    comparisons = main_results(question).comparisons
    keys = [key for key in comparisons if key[0] != "none"] or list(comparisons)
    # Calibration is about probabilities, so their error is the metric to show first.
    for position, key in enumerate(sorted(keys, key=lambda key: key[1] != "rms")):
        result, effect = comparisons[key], analysis.of(key[1], key[0]).calibration_effect
        name = file_name("calibration", result)
        if position == 0:
            yield Paragraph(effect.attrs["finding"])
        yield FigureBlock(name, charts.calibration_effect(effect, result.scores), position > 0)
        title = f"The effect of calibration on {result.scores.title}"
        table = difference_table(effect, title, result.scores, result.alpha)
        yield TableBlock(name, table, folded=not question.is_interactive, width="half")
    options = {"alpha": analysis.alpha, **analysis.selection}
    yield snippets.assign("calibrated", "stats.calibration_effect", "cube", **options)


def sizes(question: Question) -> Blocks:
    """Show how many members an ensemble needs."""
    analysis = question.analysis
    tolerance = question.choices.number(
        "tolerance", "Negligible gain", _TOLERANCES, TOLERANCE, lambda x: 0 <= x < math.inf
    )
    options: dict[str, Any] = {"tolerance": float(tolerance.value), "alpha": analysis.alpha}
    options |= analysis.selection
    curves = question.remember("curves", lambda: _read_curves(analysis.require_origin().store))
    frame = decision.by_size(analysis.grid, curves=curves, **options)
    yield tolerance
    yield Paragraph(frame.attrs["finding"])
    width: Width = "half" if len(frame.index.unique("method")) <= 3 else "full"
    yield FigureBlock("size", charts.by_size(frame, question.styles, x="size"), width=width)
    if frame["seconds"].notna().any():
        chart = charts.by_size(frame, question.styles, x="seconds")
        yield FigureBlock("size-time", chart, folded=True, width=width)
    yield TableBlock("size", sizes_table(frame), folded=not question.is_interactive)
    yield snippets.assign("sizes", "decision.by_size", "cube", **options)


def traits(question: Question) -> Blocks:
    """Show on which kinds of dataset a method gains."""
    analysis, choices = question.analysis, question.choices
    if question.is_single and not question.is_interactive:
        return
    ranked = analysis.comparison.ranks.index.tolist()
    method = choices.one("of", "The gain of", ranked, main_method(analysis, ranked))
    others = {"": "The mean of the rest"} | {name: name for name in ranked if name != method.value}
    rival = choices.one("over", "Over", others)
    yield replace(method, resets=["over"])
    yield rival
    options: dict[str, Any] = {"against": rival.value or None, "alpha": analysis.alpha}
    gains = decision.by_trait(analysis.scores, method.value, **options)
    yield Paragraph(gains.finding)
    yield FigureBlock("traits", charts.by_trait(gains, question.styles), width="full")
    yield TableBlock("traits", traits_table(gains), folded=not question.is_interactive)
    table = plain_table(f"The gain of {method.value} by dataset", gains.points)
    yield TableBlock("gains", table, folded=True)
    yield snippets.scores(question)
    yield snippets.assign("gains", "decision.by_trait", "scores", repr(method.value), **options)


def _read_curves(address: str) -> Any:
    return store.open_curves(address) if store.has_curves(address) else None


def _require_calibrated_scores(question: Question) -> None:
    """Explain why reused results have no calibrated scores, which their study cannot add."""
    manifest = question.analysis.manifest
    if manifest is None or manifest.calibrations != ["none"]:
        return
    if studies := [record.reused.study for record in manifest.methods.values() if record.reused]:
        raise InputError(
            f"The baselines in {listing(dict.fromkeys(studies))} were scored without calibration, "
            "and a study that reuses them follows their protocol. To measure its effect, run a "
            'study without `baselines` that has calibrations = ["none", "isotonic"].'
        )
