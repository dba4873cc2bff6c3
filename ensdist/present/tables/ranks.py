"""Tables of ranks, and of the tests across datasets."""

from collections.abc import Callable
from dataclasses import asdict

import numpy as np
import pandas as pd

from ensdist import stats
from ensdist.analysis.wording import ERROR_MEANING, calibration_name, capitalised, format_p
from ensdist.errors import InputError
from ensdist.present.tables.scores import Comparisons, shared_caption, short_name
from ensdist.present.tables.table import ResultTable, decimals, number, record
from ensdist.tasks.metrics.table import ERROR


def friedman_table(comparisons: Comparisons) -> ResultTable:
    rows = {
        key: {**asdict(result.friedman), "cd": result.cd, "best": result.best}
        for key, result in comparisons.items()
        if result.friedman
    }
    if not rows:
        raise InputError("Friedman's test needs two methods and two datasets.")
    data = pd.DataFrame.from_dict(rows, "index").rename_axis(["calibration", "metric"])
    cells = pd.DataFrame(
        {
            ("Friedman", "χ²"): data["chi2"].map("{:.2f}".format),
            ("Friedman", "p"): data["p"].map(format_p),
            ("Iman-Davenport", "F"): data["f"].map("{:.2f}".format).replace("inf", "infinite"),
            ("Iman-Davenport", "p"): data["f_p"].map(format_p),
            ("Nemenyi", "CD"): data["cd"].map(number),
        }
    )
    if {calibration for calibration, _ in rows} == {"none"}:
        cells.index = [short_name(metric) for _, metric in rows]
    else:
        cells.index = [f"{short_name(metric)}, {calibration_name(c)}" for c, metric in rows]
    if data["cd"].isna().all():
        cells = cells.drop(columns=("Nemenyi", "CD"))
    caption = (
        "Tests of all the mean ranks together, without a correction for ties. The findings rest on "
        f"the test of pairs: {shared_caption(comparisons)}."
    )
    return ResultTable("Friedman's test", caption, data, cells.rename_axis("Metric"))


def leaderboard_table(
    board: pd.DataFrame, result: stats.Comparison, *, shows_p: bool = True
) -> ResultTable:
    """Show the columns of `stats.leaderboard` that a reader needs first. CSV gets them all."""
    scores = result.scores
    data = board.assign(p=result.pairs[result.pairs["a"] == result.best].set_index("b")["p"])
    is_single = len(scores.datasets) == 1
    columns, sentences = {}, []
    if is_single:
        title = f"{capitalised(scores.title)} on {scores.datasets[0]}"
        sentences.append(f"{'Lower' if scores.lower_is_better else 'Higher'} is better.")
    else:
        title = "Leaderboard"
        better = "lower" if scores.lower_is_better else "higher"
        sentences.append(
            f"By {scores.title}; {better} is better. The Elo rating has a "
            f"{100 * (1 - result.alpha):g}% bootstrap interval over datasets."
        )
        columns["Mean rank"] = data["rank"].map("{:.2f}".format)
        columns["Elo"] = data["elo"].apply(number, spec=".0f")
        columns["Interval"] = _intervals(data["elo_low"], data["elo_high"], "{:.0f}".format)
    if scores.metric == ERROR:
        sentences.append(ERROR_MEANING)
    if scores.can_average:
        columns["Mean score"] = data["mean"].apply(number, spec=f".{decimals(data['mean'])}f")
    else:
        columns["Gap to best"] = data["improvability"].apply(number, spec=".1%")
        sentences.append("The gap is the share of a method's error that the best method saves.")
    if result.test == "none" or not shows_p:
        sentences.append(f"{scores.coverage}.")
    else:
        columns["p"] = data["p"].map(_p_or_blank)
        sentences.append(f"p is against the first method: {result.caption}.")
    cells = pd.DataFrame(columns).rename_axis("Method")
    return ResultTable(title, " ".join(sentences), data, cells)


def ratings_table(board: pd.DataFrame, scores: stats.Scores) -> ResultTable:
    """Show the other columns of `stats.leaderboard`."""
    columns = {
        "Mean rank": board["rank"].map("{:.2f}".format),
        "Interval": _intervals(board["low"], board["high"], "{:.2f}".format),
        "Times first": board["firsts"].map(str),
        "Win rate": board["win_rate"].apply(number, spec=".1%"),
        "Normalised score": board["normalised"].map(number),
        "Improvability": board["improvability"].apply(number, spec=".1%"),
    }
    caption = (
        f"{board.attrs['caption']} The win rate is the share of splits won against the other "
        "methods. The normalised score is 1 for a dataset's best method and 0 for its median or "
        "worse. Improvability is the share of a method's error that the best method saves."
    )
    title = f"Ranks and ratings for {scores.title}"
    return ResultTable(title, caption, board, pd.DataFrame(columns).rename_axis("Method"))


def pairs_table(result: stats.Comparison) -> ResultTable:
    if result.pairs.empty:
        raise InputError(result.notes[-1])
    order, pairs = result.ranks.index, result.pairs
    p = pairs.pivot(index="a", columns="b", values="p").reindex(index=order[:-1], columns=order[1:])
    cells = p.map(_p_or_blank).rename_axis("Method")
    caption = f"Adjusted p-values, bold where significant: {result.caption}."
    caption = f"{caption} {result.shortfall}".strip()
    title = f"All pairs for {result.scores.title}"
    return ResultTable(title, caption, pairs, cells, (p <= result.alpha).to_numpy())


def difference_table(
    frame: pd.DataFrame, title: str, scores: stats.Scores, alpha: float
) -> ResultTable:
    """Show a result of `stats.against_control`, `base_effect` or `calibration_effect`."""
    differences = frame["typical"].map(scores.format_difference, na_action="ignore")
    is_single = len(scores.datasets) == 1
    columns = {
        "Difference" if is_single else "Typical difference": differences.fillna(number(np.nan)),
        "Interval": _intervals(frame["low"], frame["high"], scores.format_difference),
        "Win/tie/loss": record(frame),
        "p": frame["p"].map(format_p),
    }
    if is_single:
        del columns["Win/tie/loss"]
    if "winner" in frame:
        verdicts = [frame["winner"] == "", frame["winner"] == frame.index]
        columns["Control is"] = np.select(verdicts, ["", "worse"], "better")
    cells = pd.DataFrame(columns).rename_axis(capitalised(frame.index.name))
    bold = (frame[["p"]].to_numpy() <= alpha) & (cells.columns == "p")
    caption = frame.attrs.get("change", frame.attrs["caption"])
    if "Win/tie/loss" in columns:
        caption += " " + frame.attrs.get("rule", "Wins are by the datasets' means.")
    if "winner" in frame:
        caption += " The last column is blank where the difference is not significant."
    return ResultTable(title, caption, frame, cells, bold)


def bayesian_table(frame: pd.DataFrame, title: str, caption: str) -> ResultTable:
    """Show rows of the probabilities that a method is better, equivalent and worse."""
    cells = frame.map(number).rename(columns=capitalised).rename_axis(capitalised(frame.index.name))
    caption = f"{caption} A probability of 0.95 or more is bold."
    return ResultTable(title, caption, frame, cells, (frame >= 0.95).to_numpy())


def _p_or_blank(p: float) -> str:
    return "" if pd.isna(p) else format_p(p)


def _intervals(low: pd.Series, high: pd.Series, text: Callable[[float], str]) -> list[str]:
    return [
        number(start) if pd.isna(start) else f"{text(start)} to {text(end)}"
        for start, end in zip(low, high, strict=True)
    ]
