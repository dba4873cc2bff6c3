"""One method against the rest."""

from typing import Any, Unpack

import numpy as np
import pandas as pd

from ensdist.analysis.caveats.limits import shortfall
from ensdist.analysis.scores.by_method import Source
from ensdist.analysis.scores.scores import Scores
from ensdist.analysis.scores.selection import Selection, as_scores
from ensdist.analysis.significance.comparison import Test, choose_test, describe_test, judge_pairs
from ensdist.analysis.significance.estimates import describe_intervals
from ensdist.analysis.significance.folds import FoldTest, why_no_fold_test
from ensdist.analysis.significance.ranks import mean_ranks
from ensdist.analysis.wording import format_p, subject
from ensdist.errors import InputError


def against_control(
    source: Source,
    *,
    control: str,
    test: Test | None = None,
    alpha: float | None = None,
    fold_test: FoldTest | None = None,
    **selection: Unpack[Selection],
) -> pd.DataFrame:
    """Test one method against each of the others, with Holm's adjustment for those pairs only.

    This has more power than testing all pairs, and is fair only if the control was chosen before
    the results were seen.

    Parameters
    ----------
    source, **selection
        As for `select_scores`.
    control
        The method.
    test, alpha, fold_test
        As for `compare`. In place of Nemenyi's test, mean ranks are compared by z-tests.

    Returns
    -------
    pandas.DataFrame
        By rival, best first, the columns of `compare`'s pairs: the mean `difference` (control -
        rival); the `typical` one, with an interval from `low` to `high` that agrees with the test;
        the control's `wins`, `ties` and `losses`; and `p_sign`, `p_raw`, `p` and `winner`. The
        `verdict` puts the row into words.
        Differences of errors that have units are shares of the error, as in `compare`.

    Examples
    --------
    >>> table = pd.DataFrame({"A": 0.9, "B": 0.8, "C": 0.7}, index=[f"d{i}" for i in range(8)])
    >>> print(against_control(table, control="A").loc["C", "verdict"])
    A is better than C (p = 0.016): its score is 0.2 higher on average, and it wins on 8 of 8 datasets.
    """  # noqa: E501
    scores = as_scores(source, **selection)
    alpha = scores.level(alpha)
    own = scores.position(control)
    if len(scores.methods) == 1:
        raise InputError(f"{control!r} is the only method, so it has no rival. Add one.")
    used = choose_test(scores, test, fold_test).replace("nemenyi", "ranks")
    if used == "none":
        raise InputError(why_no_fold_test(scores, "conservative"))
    rivals = scores.means.columns.get_indexer(mean_ranks(scores).index.drop(control))
    frame = judge_pairs(scores, np.full_like(rivals, own), rivals, used, alpha)
    frame = frame.drop(columns="a").rename(columns={"b": "rival"}).set_index("rival")
    frame["verdict"] = [_verdict(scores, control, used, row) for row in frame.itertuples()]
    frame.attrs["shortfall"] = shortfall(scores, used, alpha, control=True)
    frame.attrs["test"] = describe_test(scores, used, alpha, len(rivals))
    unit = "" if scores.can_average else " (differences are shares of the error)"
    intervals = describe_intervals(alpha, len(rivals), tests_ranks=used == "ranks")
    frame.attrs["caption"] = (
        f"{control} against the rest for {scores.title}{unit}: {frame.attrs['test']}. "
        f"{intervals} {frame.attrs['shortfall']}"
    ).strip()
    return frame


def _verdict(scores: Scores, control: str, test: str, row: Any) -> str:
    rival, n = row.Index, row.wins + row.ties + row.losses
    relation = {control: "is better than", rival: "is worse than", "": "cannot be told apart from"}
    facts = []
    if row.difference == 0:
        facts.append(f"its {scores.title} is the same on average")
    elif not np.isnan(row.difference):
        side = "higher" if row.difference > 0 else "lower"
        size = format(abs(row.difference), ".2g" if scores.can_average else ".1%")
        facts.append(f"its {scores.title} is {size} {side} on average")
    if n > 1:
        facts.append(f"it wins on {row.wins} of {n} datasets")
    first, second = subject([control], test), subject([rival], test, opens=False)
    claim = f"{first} {relation[row.winner]} {second} ({format_p(row.p, named=True)})"
    return f"{claim}: {', and '.join(facts)}." if facts else f"{claim}."
