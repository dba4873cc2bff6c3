"""What every output opens with: one sentence, the leaderboard, and then what limits them."""

from ensdist.analysis.scores.gaps import IncompleteError
from ensdist.present.blocks import Answer, Blocks, Caveats, Code, FigureBlock, Paragraph, TableBlock
from ensdist.present.charts import scores as charts
from ensdist.present.question import Question
from ensdist.present.sections import one_dataset, snippets
from ensdist.present.tables.ranks import difference_table, leaderboard_table

#: A short leaderboard shows this many of the best methods, and the user's own.
SHORT = 10


def opening(question: Question, *, is_short: bool = False) -> Blocks:
    """Give the answer, the leaderboard and the caveats, or say why there is no answer yet."""
    try:
        yield from sentences(question)
    except IncompleteError:
        yield Answer("There is too little to compare.")
    else:
        yield from leaderboard(question, is_short=is_short)
    yield from caveats(question)
    for note in (*question.analysis.reading, *question.analysis.choices):
        yield Paragraph(note)


def sentences(question: Question) -> Blocks:
    first, *others = question.analysis.findings
    yield Answer(first)
    if question.is_single:
        yield from one_dataset.choice(question)
    if others:
        yield Paragraph(" ".join(others))


def leaderboard(question: Question, *, is_short: bool = False) -> Blocks:
    analysis = question.analysis
    result, board = analysis.comparison, analysis.leaderboard
    if min(result.scores.means.shape) > 1:
        chart = charts.leaderboard(board, result.scores, alpha=result.alpha)
        yield FigureBlock("leaderboard", chart)
    # With a control, its own tests decide, and a second set of p-values would only confuse.
    table = leaderboard_table(board, result, shows_p=analysis.control is None)
    short = table.shortened(SHORT, named_methods(question)) if is_short else table
    if short is not table:
        yield TableBlock("leaderboard", short)
    yield TableBlock("ranks", table, folded=short is not table, width="half")
    yield snippets.scores(question)
    yield snippets.comparison(question)
    yield Code(['print(*stats.findings(result), *result.notes, sep="\\n")'])
    yield snippets.assign("board", "stats.leaderboard", "scores", alpha=analysis.alpha)


def caveats(question: Question) -> Blocks:
    if lines := [str(caveat) for caveat in question.analysis.caveats]:
        yield Caveats(lines)


def control(question: Question) -> Blocks:
    analysis = question.analysis
    if analysis.control is None:
        return
    rivals, scores = analysis.rivals, analysis.scores
    yield FigureBlock("control", charts.against_control(rivals, scores, analysis.control))
    title = f"{analysis.control} against the rest"
    yield TableBlock("control", difference_table(rivals, title, scores, analysis.level))


def named_methods(question: Question) -> list[str]:
    """The methods that a short table must not leave out: the control and the user's own."""
    control = question.analysis.control
    own = question.analysis.scores.own_methods
    return own if control is None else [control, *own]
