"""The sections on which differences between the methods are significant."""

import math
from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from ensdist import stats
from ensdist.analysis.significance.folds import overlap_test, usable_fold_test
from ensdist.analysis.wording import PLAIN_T_TEST, format_p, subject
from ensdist.errors import InputError
from ensdist.present.blocks import Blocks, Caveats, Code, FigureBlock, Paragraph, TableBlock
from ensdist.present.charts import scores as charts
from ensdist.present.question import Question
from ensdist.present.sections.metrics import file_name, main_results
from ensdist.present.tables import ranks, wins
from ensdist.present.tables.table import ResultTable


def mean_ranks(question: Question) -> Blocks:
    """Draw the critical-difference diagram of each main metric, and the Elo ratings."""
    analysis = question.analysis
    lead = analysis.comparison
    if question.is_single or len(lead.ranks) == 1:
        return
    others = [each for each in main_results(question).comparisons.values() if each is not lead]
    for result in (lead, *others):
        chart = charts.critical_difference(result)
        yield FigureBlock(file_name("cd", result), chart, folded=result is not lead, width="full")
    if analysis.leaderboard["elo"].notna().any():
        chart = charts.leaderboard(analysis.leaderboard, lead.scores, by="elo", alpha=lead.alpha)
        yield FigureBlock("elo", chart, width="full")
    yield TableBlock("ratings", ranks.ratings_table(analysis.leaderboard, lead.scores), folded=True)
    yield Code(["figure = plots.critical_difference(result)"])


def friedman(question: Question) -> Blocks:
    if not question.is_single:
        table = ranks.friedman_table(main_results(question).comparisons)
        yield TableBlock("friedman", table, folded=True)


def in_words(question: Question) -> Blocks:
    """Say what the diagram and Friedman's table show, for an output that has no figures."""
    result = question.analysis.comparison
    # For two methods, Friedman's test is a rough form of the sign test.
    if result.friedman and len(result.ranks) == 2:
        p = format_p(result.pairs["p_sign"].item(), named=True)
        yield Paragraph(f"Two-sided sign test: {p}.")
    elif omnibus := result.friedman:
        f = f"F = {omnibus.f:.3f}" if math.isfinite(omnibus.f) else "one order on every dataset"
        yield Paragraph(
            f"Friedman: chi2 = {omnibus.chi2:.3f}, {format_p(omnibus.p, named=True)}. "
            f"Iman-Davenport: {f}, {format_p(omnibus.f_p, named=True)}."
        )
    # With a control, its own test decides.
    if result.test == "none" or len(result.ranks) == 2 or question.analysis.control is not None:
        return
    test = result.caption
    if result.cd:
        test += f", critical difference {result.cd:.3f}"
    if not result.groups:
        yield Paragraph(f"Every pair of methods differs significantly ({test}).")
    elif len(result.groups[0]) < len(result.ranks):
        groups = "".join(f"\n  {', '.join(group)}" for group in result.groups)
        yield Paragraph(f"Groups with no significant difference within them ({test}):{groups}")


def pairs(question: Question) -> Blocks:
    analysis = question.analysis
    yield TableBlock("pairs", ranks.pairs_table(analysis.comparison), folded=not question.is_single)
    if question.is_single:
        return
    if _counts_wins_as_paper(question):
        yield Caveats(
            [
                f"Wins are counted as in the paper, but {PLAIN_T_TEST} Draw conclusions from the "
                "tables that use the corrected test."
            ]
        )
    if question.shows_papers_analyses:
        yield from by_fold_test(question, "dominating", wins.dominating_table)
    for result in main_results(question).comparisons.values():
        table = wins.wins_table(result, analysis.fold_test)
        yield TableBlock(file_name("wins", result), table, folded=True)


def bayesian(question: Question) -> Blocks:
    analysis = question.analysis
    lead, rope = analysis.comparison, analysis.rope
    named = [name for name in lead.ranks.index if name in lead.scores.own_methods]
    if analysis.control is not None:
        named = [analysis.control]
    own = named[0] if named else lead.best
    rivals = lead.ranks.index.drop(own)
    if rivals.empty:
        raise InputError("There is only one method.")
    if not question.is_single:
        rows = {b: stats.bayesian_signed_rank(lead.scores, a=own, b=b, rope=rope) for b in rivals}
        caption = " ".join(dict.fromkeys(row.attrs["caption"] for row in rows.values()))
        if not named:
            caption += f" {own} is taken because it ranks first, which flatters it."
        frame = pd.DataFrame(rows).T.rename_axis("rival")
        title = f"The probability that {own} is better than each rival"
        yield TableBlock("bayesian", ranks.bayesian_table(frame, title, caption))
    test = overlap_test(lead.scores, analysis.fold_test)
    if question.is_single or usable_fold_test(lead.scores, test) != "none":
        frame = stats.bayesian_correlated_t(
            lead.scores, a=own, b=rivals[0], rope=rope, fold_test=test
        )
        a, b = (subject([name], lead.test, opens=False) for name in (own, rivals[0]))
        title = f"The probability that {a} is better than {b}, by dataset"
        table = ranks.bayesian_table(frame, title, frame.attrs["caption"])
        yield TableBlock("bayesian-by-dataset", table, folded=len(frame) > 1)


def explain_equivalence(question: Question) -> Blocks:
    if len(question.analysis.comparison.ranks) > 1:
        yield Paragraph(
            "A difference can be significant and still too small to matter. Here two methods count "
            "as equivalent if their difference lies within the region of practical equivalence "
            "(rope), which --rope sets."
        )


def by_fold_test(question: Question, name: str, make: Callable[..., ResultTable]) -> Blocks:
    """Make a table of wins. If it rests on the paper's t-test, add one with the corrected test."""
    comparisons = main_results(question).comparisons
    yield TableBlock(name, make(comparisons, question.analysis.fold_test))
    if _counts_wins_as_paper(question):
        table = make(comparisons, "corrected")
        yield TableBlock(f"{name}-corrected", replace(table, title=f"{table.title}, corrected"))


def _counts_wins_as_paper(question: Question) -> bool:
    """Whether wins are decided by the plain t-test, although the corrected one can be had."""
    analysis = question.analysis
    tests = [usable_fold_test(analysis.scores, test) for test in (analysis.fold_test, "corrected")]
    return tests == ["paired", "corrected"]
