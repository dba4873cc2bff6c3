"""Two methods against each other, chosen from the matrix of all pairs."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ensdist import stats
from ensdist.analysis.decision.depth import main_method
from ensdist.analysis.significance.bayes import DEFAULT_ROPE
from ensdist.analysis.significance.folds import overlap_test
from ensdist.analysis.wording import format_p, subject
from ensdist.errors import InputError
from ensdist.present.blocks import (
    Answer,
    Blocks,
    Code,
    FigureBlock,
    Paragraph,
    TableBlock,
    Tiles,
    Width,
)
from ensdist.present.charts import heat
from ensdist.present.charts import scores as charts
from ensdist.present.charts.kinds import Chart, HeatMap
from ensdist.present.charts.palette import BETTER, BLANK, WORSE
from ensdist.present.question import Question
from ensdist.present.sections import answer, snippets
from ensdist.present.tables.ranks import pairs_table
from ensdist.present.tables.scores import score_formats
from ensdist.present.tables.table import ResultTable, number

_FOLD_TESTS = {
    "conservative": "Conservative t-test",
    "corrected": "Corrected t-test",
    "paired": "Uncorrected t-test",
}
_ROPES = (0, 0.001, 0.005, 0.02, 0.05)
_AHEAD, _BEHIND = "#cfe0f4", "#f8dfd0"
#: With more methods, the matrix gives its p-values only in tooltips.
_MOST_NUMBERED = 8
_MOST_IN_HALF_A_ROW = 14


def duel(question: Question) -> Blocks:
    choices, result = question.choices, question.analysis.comparison
    if len(ranked := result.ranks.index.tolist()) < 2:
        raise InputError("A head to head needs two methods with scores, and there is only one.")
    free = [name for name in ranked if name != choices.asked("b")]
    first = choices.one("a", "First method", ranked, main_method(question.analysis, free))
    rival = next(name for name in ranked if name != first.value)
    second = choices.one("b", "Second method", ranked, rival)
    fold_test = choices.one(
        "fold_test", "Test within a dataset", _FOLD_TESTS, overlap_test(result.scores)
    )
    negligible = "share of the error" if result.scores.has_units else "difference"
    rope = choices.number(
        "rope",
        f"Negligible {negligible} (rope)",
        _ROPES,
        DEFAULT_ROPE,
        lambda x: 0 <= x < math.inf,
    )
    yield from (replace(first, partner="b"), replace(second, partner="a"), fold_test, rope)
    yield from _duel(question, first.value, second.value, fold_test.value, float(rope.value))


def all_pairs(question: Question) -> Blocks:
    result = question.analysis.comparison
    if len(result.ranks) > 1:
        yield TableBlock("pairs", pairs_table(result), folded=True)
        yield snippets.scores(question)
        yield snippets.comparison(question)
        yield Code(["pairs = result.pairs"])


def _duel(question: Question, a: str, b: str, fold_test: Any, rope: float) -> Blocks:
    analysis, scores = question.analysis, question.analysis.scores
    width: Width = "half" if len(scores.methods) <= _MOST_IN_HALF_A_ROW else "full"
    matrix = FigureBlock("all-pairs", _matrix(question, (a, b)), width=width)
    if a == b:
        yield matrix
        raise InputError("Choose two different methods.")
    pair = analysis.pair(a, b)
    verdict, *evidence = analysis.pair_findings(a, b)
    yield Answer(verdict)
    yield Paragraph(" ".join(evidence))
    yield from answer.caveats(question)
    if scores.means[[a, b]].isna().any(axis=1).all():
        yield matrix
        raise InputError(f"{a} and {b} have not both finished any dataset.")

    tests = stats.fold_tests(scores, a=a, b=b, fold_test=fold_test)
    options: dict[str, Any] = {"a": a, "b": b, "rope": rope}
    within = stats.bayesian_correlated_t(scores, **options, fold_test=fold_test)
    odds = within.iloc[0] if question.is_single else stats.bayesian_signed_rank(scores, **options)
    by_means = (pair[kind] for kind in ("wins", "ties", "losses"))
    by_tests = ((tests["outcome"] == kind).sum() for kind in ("win", "tie", "loss"))
    first, second = (subject([name], analysis.comparison.test, opens=False) for name in (a, b))
    yield Tiles(
        {
            f"wins, ties and losses of {a}, by the means": " / ".join(map(str, by_means)),
            f"the same, by the {tests.attrs['test']}": " / ".join(map(str, by_tests)),
            f"probability that {first} is better": number(odds["better"]),
            f"probability that they are equivalent, within {rope:g}": number(odds["equivalent"]),
            f"probability that {second} is better": number(odds["worse"]),
        }
    )
    source = within if question.is_single else odds
    yield Paragraph(f"The probabilities are from the {source.attrs['caption']}")
    yield matrix
    yield FigureBlock("duel", charts.duel(tests, scores, a, b))
    yield TableBlock("duel", _by_dataset(tests, within, scores, a, b))
    yield snippets.scores(question)
    yield snippets.assign("tests", "stats.fold_tests", "scores", a=a, b=b, fold_test=fold_test)
    yield snippets.assign(
        "within", "stats.bayesian_correlated_t", "scores", **options, fold_test=fold_test
    )
    yield snippets.assign("across", "stats.bayesian_signed_rank", "scores", **options)


def _matrix(question: Question, marked: tuple[str, str]) -> Chart:
    result = question.analysis.comparison
    order, ranks = result.ranks.index, result.ranks.to_numpy()
    rows, columns = (order.get_indexer(result.pairs[side]) for side in "ab")
    p = np.full((len(order), len(order)), np.nan)
    winner = np.full(p.shape, "", dtype=object)
    for square, name in ((p, "p"), (winner, "winner")):
        square[rows, columns] = square[columns, rows] = result.pairs[name]
    names = order.to_numpy()
    colors = np.select(
        [winner == names[:, None], winner == names, ranks[:, None] < ranks, ranks[:, None] > ranks],
        [BETTER, WORSE, _AHEAD, _BEHIND],
        BLANK,
    )
    values = pd.DataFrame(p, list(order), list(order))
    details = values.map(format_p, na_action="ignore", named=True).fillna("")
    texts = values.map(format_p, na_action="ignore").fillna("")
    if len(order) > _MOST_NUMBERED:
        texts = texts.map(lambda text: "")
    links = np.where(np.eye(len(order)), "", heat.links(texts, "a", "b"))
    caption = (
        "Click a pair to compare it. A cell is blue if its row ranks ahead of its column, orange "
        f"if it ranks behind, and dark if the difference is significant ({result.caption})."
    )
    cells = HeatMap(texts, colors, details, links, marked=marked, styles=question.styles)
    return Chart("All pairs", caption, cells)


def _by_dataset(
    tests: pd.DataFrame, within: pd.DataFrame, scores: stats.Scores, a: str, b: str
) -> ResultTable:
    specs = score_formats(scores, extra_digits=1)

    def texts(column: str, sign: str = "") -> pd.Series:
        cells = {name: number(x, sign + specs[name]) for name, x in tests[column].items()}
        return pd.Series(cells)

    columns = [
        (a, texts("a")),
        (b, texts("b")),
        ("Difference", texts("difference", "+")),
        ("p", tests["p"].map(format_p, na_action="ignore").fillna("")),
        ("Outcome", tests["outcome"]),
        *((f"P({outcome})", within[outcome].map(number)) for outcome in within),
    ]
    headings, parts = zip(*columns, strict=True)
    cells = pd.concat(parts, axis=1).set_axis(headings, axis=1).rename_axis("Dataset")
    bold = np.zeros(cells.shape, dtype=bool)
    bold[:, 4] = tests["outcome"].isin(["win", "loss"])
    caption = f"{tests.attrs['caption']} The p-values are not adjusted. {within.attrs['caption']}"
    data = tests.join(within).rename(columns={"a": a, "b": b})
    return ResultTable("Dataset by dataset", caption, data, cells, bold)
