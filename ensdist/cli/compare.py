"""`ensdist compare`: rank the methods and test their differences."""

import io
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import click

from ensdist.cli.output import console, echo_json, json_option
from ensdist.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    from rich.table import Table

    from ensdist.stats import Comparison

_ANALYSIS_OPTIONS = (
    click.option("--metric", help="The metric to compare.  [default: acc, or a table's first]"),
    click.option("--calibration", help="Compare under this calibration.  [default: none]"),
    click.option(
        "--test",
        type=click.Choice(["nemenyi", "wilcoxon"]),
        help="The test across datasets.  [default: nemenyi; for two methods, wilcoxon]",
    ),
    click.option("--alpha", type=float, help="The level.  [default: the study's, or 0.05]"),
    click.option("--control", metavar="NAME", help="Test this method against each of the others."),
    click.option(
        "--lower-is-better/--higher-is-better",
        default=None,
        help="The metric's direction.  [default: its own, or higher]",
    ),
    click.option(
        "--missing",
        type=click.Choice(["drop-dataset", "drop-method", "rank-last"]),
        help="What to do where a method lacks scores.  [default: drop-dataset]",
    ),
    click.option(
        "--fold-test",
        type=click.Choice(["corrected", "paired"]),
        help="The t-test within a dataset; only the first allows for overlapping folds.",
    ),
    click.option(
        "--test-ratio",
        type=float,
        help="Test rows over training rows, for the corrected test.  [default: 1/(folds-1)]",
    ),
)


def analysis_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options that `compare` and `report` share."""
    for option in reversed(_ANALYSIS_OPTIONS):
        command = option(command)
    return command


@click.command()
@click.argument("source")
@analysis_options
@json_option
def compare(
    source: str,
    test: Any,
    alpha: float | None,
    control: str | None,
    fold_test: Any,
    as_json: bool,
    **selection: Any,
) -> None:
    """Rank the methods and test their differences.

    SOURCE is a store, or a table of scores: a column for each method, or a row for each score.
    """
    from ensdist import stats, tables

    grid = tables.open_scores(source)
    if grid.sizes["method"] == 1:
        raise InputError(
            f"{source} has only one method, {grid['method'].item()!r}. A comparison needs two: "
            "give each method a column, or name it in a column called 'method'."
        )
    scores = stats.select_scores(grid, **selection)
    result = stats.compare(scores, test=test, alpha=alpha, fold_test=fold_test)
    rivals = None
    if control is not None:
        rivals = stats.against_control(
            scores, control=control, test=test, alpha=alpha, fold_test=fold_test
        )
    if as_json:
        for note in result.notes:
            click.echo(f"Note: {note}", err=True)
        echo_json(_as_json(result) | (_control_as_json(result, rivals, control) if control else {}))
    else:
        _print(result, rivals)


def _as_json(result: "Comparison") -> dict[str, Any]:
    from ensdist.stats import findings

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
        "mean_scores": scores.means.mean(skipna=False)[result.ranks.index].to_dict(),
        "friedman": omnibus and {"chi2": omnibus.chi2, "p": omnibus.p},
        "iman_davenport": omnibus and {"f": omnibus.f, "p": omnibus.f_p},
        "cd": result.cd,
        "groups": result.groups,
        "pairs": result.pairs.to_dict("records"),
        "missing": scores.gaps.to_dict("records"),
        "findings": findings(result),
        "notes": result.notes,
    }


def _control_as_json(result: "Comparison", rivals: "pd.DataFrame", control: str) -> dict[str, Any]:
    from ensdist.stats import critical_difference

    n, k = result.scores.means.shape
    cd = result.cd and critical_difference(k, n, alpha=result.alpha, test="bonferroni-dunn")
    return {
        "pairs": [
            {"a": control, "b": rival, **row} for rival, row in rivals.to_dict("index").items()
        ],
        "control": {"name": control, "test": rivals.attrs["test"], "bonferroni_dunn_cd": cd},
    }


def _print(result: "Comparison", rivals: "pd.DataFrame | None") -> None:
    from ensdist.stats import findings
    from ensdist.stats.wording import capitalised, format_p

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every pipe's encoding has Greek letters.
    scores, screen = result.scores, console()

    def say(*lines: str) -> None:
        screen.print("", *lines, sep="\n", soft_wrap=True)

    better = "lower" if scores.lower_is_better else "higher"
    screen.print(f"{capitalised(scores.title)}, {better} is better; {scores.coverage}.")
    if result.notes:
        say(*(f"Note: {note}" for note in result.notes))
    say(*findings(result), "")
    screen.print(_ranking(result))
    if omnibus := result.friedman:
        say(
            f"Friedman: chi2 = {omnibus.chi2:.3f}, {format_p(omnibus.p, named=True)}. "
            f"Iman-Davenport: F = {omnibus.f:.3f}, {format_p(omnibus.f_p, named=True)}."
        )
    if result.test != "none":
        cd = f", critical difference {result.cd:.3f}" if result.cd else ""
        groups = [", ".join(group) for group in result.groups] or ["none: every pair differs"]
        say(f"Groups not told apart ({result.caption}{cd}):", *(f"  {line}" for line in groups))
    if rivals is not None:
        say(rivals.attrs["caption"], "")
        screen.print(_rivals(rivals))
        say(*rivals["verdict"])


def _ranking(result: "Comparison") -> "Table":
    from ensdist.stats import leaderboard
    from ensdist.stats.wording import format_p

    board = leaderboard(result.scores, alpha=result.alpha)
    p = result.pairs[result.pairs["a"] == result.best].set_index("b")["p"].map(format_p)
    columns = {
        "Method": board.index,
        "Mean rank": board["rank"].map("{:.3f}".format),
        f"{100 * (1 - result.alpha):g}% interval": _spans(board, ".2f"),
        "Mean score": board["mean"].map("{:.4f}".format).replace("nan", "incomplete"),
        "p against best": p.reindex(board.index, fill_value=""),
    }
    return _table(columns)


def _rivals(rivals: "pd.DataFrame") -> "Table":
    from ensdist.stats.wording import format_p

    columns = {
        "Rival": rivals.index,
        "Difference": rivals["difference"].map("{:+.4f}".format).replace("+nan", ""),
        "Interval": _spans(rivals, "+.4f"),
        "Win/tie/loss": [f"{row.wins}/{row.ties}/{row.losses}" for row in rivals.itertuples()],
        "Adjusted p": rivals["p"].map(format_p),
    }
    return _table(columns)


def _spans(frame: "pd.DataFrame", spec: str) -> list[str]:
    known = frame["low"].notna()
    return [
        f"{row.low:{spec}} to {row.high:{spec}}" if known[row.Index] else ""
        for row in frame.itertuples()
    ]


def _table(columns: "dict[str, Iterable[str]]") -> "Table":
    from rich.table import Table

    shown = {title: cells for title, values in columns.items() if any(cells := list(values))}
    table = Table(box=None, pad_edge=False)
    for position, title in enumerate(shown):
        table.add_column(title, justify="right" if position else "left", overflow="fold")
    for row in zip(*shown.values(), strict=True):
        table.add_row(*row)
    return table
