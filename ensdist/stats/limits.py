"""What the reader should know of the reach of a test on this much data."""

import pandas as pd

from ensdist.phrases import count
from ensdist.stats.folds import row_tests, why_no_fold_test
from ensdist.stats.paired import signed_rank_can_reject
from ensdist.stats.ranks import critical_difference, least_p
from ensdist.stats.scores import Scores
from ensdist.stats.wording import ALPHA, PLAIN_T_TEST

#: The corrected t-test is in doubt down to this share of alpha: see `benchmarks/levels.py`.
DOUBT = 0.2
#: With fewer cases of a class, a variance that is estimated from them says little.
_SCARCE = 10


def leniency(scores: Scores, test: str, alpha: float, p: pd.Series) -> list[str]:
    """A warning if some of these adjusted p-values are significant, and too narrowly."""
    if test != "corrected" or not p.between(alpha * DOUBT, alpha, inclusive="right").any():
        return []
    return [
        f"For {scores.title}, treat a difference with p between {alpha * DOUBT:g} and {alpha:g} as "
        "doubtful: with methods that follow their training rows closely, the corrected t-test "
        "finds up to three times too many. Confirm it on other data."
    ]


def limits_of(scores: Scores, test: str, alpha: float, n_pairs: int) -> list[str]:
    n, k = scores.means.shape
    if k == 1:
        return ["There is only one method, so nothing is tested."]
    if test == "none":
        reason = why_no_fold_test(scores, "corrected")
        return [f"Nothing is tested for {scores.title} on this single dataset. {reason}"]
    if test == "paired":
        return [f"For {scores.title}, {PLAIN_T_TEST} Draw conclusions from the corrected test."]
    if n > 1:
        units, remedy = count(n, "dataset"), "Add datasets"
        can_reject = signed_rank_can_reject(n, n_pairs, alpha)
        if test == "nemenyi":
            can_reject = critical_difference(k, n, alpha=alpha) <= k - 1 and least_p(k, n) <= alpha
    elif rows := row_tests(scores).get(0):
        unit = "test group" if rows.by_group else "test row"
        if rows.scarcest < _SCARCE and test != "mcnemar":
            return [
                f"The rarest class is in only {count(rows.scarcest, unit)}, so {scores.title} and "
                "the test of it are rough. Test on more."
            ]
        units = count(rows.units, unit)
        can_reject, remedy = signed_rank_can_reject(rows.units, n_pairs, alpha), "Test on more"
    else:
        return []
    if can_reject:
        return []
    fewer = ", or compare fewer methods" * (k > 2)
    return [
        f"{units} are too few for this test to tell any of {k} methods apart in {scores.title} at "
        f"{ALPHA} = {alpha:g}, whatever their scores. {remedy}{fewer}."
    ]
