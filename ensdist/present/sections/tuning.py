"""The sections on what was chosen in each split: hyperparameters, methods and ensembles."""

from dataclasses import replace

import pandas as pd

from ensdist.analysis.caveats.tuning import failed_candidates, tuned_values, tuning_warnings
from ensdist.analysis.decision.depth import main_method
from ensdist.errors import InputError
from ensdist.phrases import count, listing
from ensdist.present.blocks import Blocks, Caveats, Code, Paragraph, TableBlock
from ensdist.present.question import Question
from ensdist.present.tables.tuning import (
    choices_table,
    describe_space,
    failed_candidates_table,
    tuned_table,
    winner_texts,
)

#: A longer table is folded in the report.
_MOST_ROWS = 20


def searches(question: Question) -> Blocks:
    analysis = question.analysis
    if (manifest := analysis.manifest) is None:
        return
    tuned = _tuned(question)
    if warnings := question.remember(_key(question, "warnings"), lambda: tuning_warnings(analysis)):
        yield Caveats(warnings)
    failed = question.remember(_key(question, "failed"), lambda: failed_candidates(analysis))
    if question.is_interactive:
        yield from _of_one_method(question, tuned)
    elif not tuned.empty:
        table = tuned_table(tuned, manifest)
        yield TableBlock("tuned", table, folded=len(table.cells) > _MOST_ROWS)
    if not failed.empty:
        yield TableBlock("failed-candidates", failed_candidates_table(failed))


def picks(question: Question) -> Blocks:
    """Say which members the methods that pick or mix others chose, and which they passed over."""
    analysis = question.analysis
    if (manifest := analysis.manifest) is None:
        return
    rules = {name: r.rule for name, r in manifest.methods.items() if r.rule and r.rule.is_choice}
    if not rules or (choices := _choices(question)).empty:
        return
    # A method's ensemble of its own candidates has only one member to choose.
    among_several = [name for name, rule in rules.items() if rule.kind != "ensembled"]
    table = choices_table(choices, manifest)
    for name, shares in table.data.groupby("method", sort=False):
        if name in among_several:
            yield Paragraph(_picks_sentence(str(name), rules[name].is_ensemble, shares))
    if passed_over := [str(caveat) for caveat in analysis.caveats if caveat.kind == "members"]:
        yield Caveats(passed_over)
    yield TableBlock("choices", table, folded=not among_several or len(table.cells) > _MOST_ROWS)
    yield Code(["choices = ensdist.read_choices(store)"])


def _choices(question: Question) -> pd.DataFrame:
    """Read the choices of the selected trials, under the names that are shown."""
    choices = question.remember("choices", question.analysis.require_origin().choices)
    is_selected = choices["dataset"].isin(question.datasets)
    return choices[is_selected & choices["method"].isin(question.methods)]


def _picks_sentence(method: str, is_ensemble: bool, shares: pd.DataFrame) -> str:
    used = shares[shares["chosen"] > 0]
    if is_ensemble:
        weights = (f"{row.weight:.0%} to {row.member}" for row in used.itertuples())
        return f"On average, {method} gave {listing(weights)}."
    times = listing(f"{row.member} in {row.chosen}" for row in used.itertuples())
    return f"Of {count(shares['splits'].iloc[0], 'split')}, {method} chose {times}."


def tuned_sentence(question: Question, dataset: str, method: str) -> str:
    """Say what one method's searches chose on one dataset, the commonest value first."""
    tuned = _tuned(question)
    own = tuned[(tuned["dataset"] == dataset) & (tuned["method"] == method)]
    if own.empty:
        return "Nothing was tuned."
    own = own.assign(text=winner_texts(own))
    if own["fold"].isna().all():
        values = [f"{row.parameter} = {row.text}" for row in own.itertuples()]
        return f"Tuned on the holdout: {listing(values)}."
    parts = []
    for name, texts in own.groupby("parameter")["text"]:
        tally = (f"{text} in {count(n, 'fold')}" for text, n in texts.value_counts().items())
        parts.append(f"{name} = {listing(tally, most=3)}")
    return f"Tuned in each fold: {'; '.join(parts)}. Tuning shows them fold by fold."


def _of_one_method(question: Question, tuned: pd.DataFrame) -> Blocks:
    analysis, manifest = question.analysis, question.analysis.require_manifest()
    if not (methods := [name for name in question.methods if name in set(tuned["method"])]):
        raise InputError("No selected method has been tuned on these datasets.")
    method = question.choices.one("tuned", "Method", methods, main_method(analysis, methods))
    yield method
    space = describe_space(manifest.methods[method.value].tune)
    yield Paragraph(f"{method.value} searched {space}.")
    table = tuned_table(tuned[tuned["method"] == method.value], manifest)
    yield TableBlock("tuned", replace(table, title=f"Tuned values of {method.value}"))
    yield Code(["tuned = ensdist.read_tuned(store)"])


def _tuned(question: Question) -> pd.DataFrame:
    return question.remember(_key(question, "tuned"), lambda: tuned_values(question.analysis))


def _key(question: Question, name: str) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    """The searches are read from the store, so what is made of them is kept for each selection."""
    return name, tuple(question.datasets), tuple(question.methods)
