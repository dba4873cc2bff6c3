"""`ensdist compare`: rank the methods and test their differences."""

import io
import sys
from typing import TYPE_CHECKING, Any

import click

from ensdist.cli.analysis_options import analysis_options
from ensdist.cli.output import console, echo_json, json_option
from ensdist.errors import InputError

if TYPE_CHECKING:
    from ensdist.analysis.analysis import Analysis


@click.command()
@click.argument("source")
@analysis_options
@json_option
def compare(source: str, columns: Any, as_json: bool, **options: Any) -> None:
    """Rank the methods and test their differences.

    SOURCE is a store, or a table of scores: a column for each method, or a row for each score.
    """
    from ensdist.present import terminal
    from ensdist.present.question import Question
    from ensdist.present.sections import answer, one_dataset, significance
    from ensdist.present.tables.source import analyse, open_scores

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every pipe's encoding has Greek letters.
    analysis = analyse(open_scores(source, columns), **options)
    if analysis.grid.sizes["method"] == 1:
        click.echo("\n".join(analysis.grid.attrs.get("reading", ())), err=True)
        raise InputError(
            f"{source} has only one method, {analysis.grid['method'].item()!r}. A comparison needs "
            "two: give each method a column, or name it in a column called 'method'."
        )
    own = analysis.comparison.scores.own_methods  # This refuses results with nothing to compare.
    question = Question(analysis)
    if as_json:
        best = one_dataset.corrected_best(question) if question.is_single else None
        found = _as_json(analysis) | {"chosen": None if best is None else best.to_dict()}
        if analysis.control is not None:
            found |= _control_as_json(analysis)
        for note in analysis.caveats:
            click.echo(f"Note: {note}", err=True)
        echo_json(found)
        return
    sections = (answer.opening, answer.control, significance.in_words)
    terminal.show([block for section in sections for block in section(question)], console(), own)


def _as_json(analysis: "Analysis") -> dict[str, Any]:
    result = analysis.comparison
    scores, omnibus = result.scores, result.friedman
    return {
        "metric": scores.metric,
        "calibration": scores.calibration,
        "lower_is_better": scores.lower_is_better,
        "test": result.test,
        "alpha": result.alpha,
        "n_datasets": len(scores.datasets),
        "coverage": scores.coverage,
        "mean_ranks": result.ranks.to_dict(),
        "mean_scores": scores.mean[result.ranks.index].to_dict(),
        "leaderboard": analysis.leaderboard.to_dict("index"),
        "friedman": omnibus and {"chi2": omnibus.chi2, "p": omnibus.p},
        "iman_davenport": omnibus and {"f": omnibus.f, "p": omnibus.f_p},
        "cd": result.cd,
        "groups": result.groups,
        "pairs": result.pairs.to_dict("records"),
        "missing": scores.gaps.to_dict("records"),
        "findings": analysis.findings,
        "notes": list(map(str, analysis.caveats)),
        "caveats": [
            {"kind": c.kind, "text": str(c), "metric": c.metric, "calibration": c.calibration}
            for c in analysis.caveats
        ],
        "left_out": analysis.left_out,
        "reading": analysis.grid.attrs.get("reading", []),
    }


def _control_as_json(analysis: "Analysis") -> dict[str, Any]:
    from ensdist.stats import critical_difference

    result, rivals, control = analysis.comparison, analysis.rivals, analysis.control
    n, k = result.scores.means.shape
    cd = result.cd and critical_difference(k, n, alpha=result.alpha, test="bonferroni-dunn")
    return {
        "pairs": [
            {"a": control, "b": rival, **row} for rival, row in rivals.to_dict("index").items()
        ],
        "control": {"name": control, "test": rivals.attrs["test"], "bonferroni_dunn_cd": cd},
    }
