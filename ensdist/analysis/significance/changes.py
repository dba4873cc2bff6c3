"""Testing and describing how each of several methods changes between two conditions."""

import numpy as np
import pandas as pd

from ensdist.analysis.scores.scores import Scores
from ensdist.analysis.significance.estimates import (
    across_datasets,
    agreeing,
    describe_intervals,
    holm_level,
    within_dataset,
)
from ensdist.analysis.significance.folds import (
    FoldTest,
    fold_differences,
    name_fold_test,
    overlap_test,
    row_tests,
    usable_fold_test,
)
from ensdist.analysis.significance.paired import (
    holm,
    mean_difference,
    signed_rank_can_reject,
    signed_rank_test,
)
from ensdist.analysis.wording import ALPHA, TEST_NAMES, coverage
from ensdist.phrases import count, listing


def measure_change(
    before: Scores,
    after: Scores,
    pairs: pd.DataFrame,
    alpha: float,
    *,
    what: str,
    claim: str,
    fold_test: FoldTest | None = None,
) -> pd.DataFrame:
    """Test each row of `pairs`, which holds a method's position `before` and one `after`.

    Both selections have the same datasets. The result's attributes are `change`, a caption;
    `finding`, in sentences that begin with the claim; and `n`, in words.
    """
    old = before.means.to_numpy().T[pairs["before"]]
    new = after.means.to_numpy().T[pairs["after"]]
    both = ~np.isnan(old + new)
    averaged = both & before.can_average
    is_single, within = len(before.datasets) == 1, overlap_test(before, fold_test)
    if is_single and "none" not in (usable_fold_test(s, within) for s in (before, after)):
        change = fold_differences(after, pairs["after"], pairs["before"], within, before)
        lead, p = change.mean[:, 0], holm(np.nan_to_num(change.p[:, 0], nan=1))
        estimates = within_dataset(change, holm_level(p, alpha))
        test, can_reject = name_fold_test(before, within), True
        if row_tests(before):
            claim += " of the fitted models"
    else:
        new_scaled, old_scaled = before.comparable(new, old)
        change = mean_difference(new_scaled, old_scaled)
        plus, minus, raw = signed_rank_test(new_scaled, old_scaled)
        lead, p, test = plus - minus, holm(raw), TEST_NAMES["wilcoxon"]
        estimates = across_datasets(new_scaled, old_scaled, holm_level(p, alpha))
        can_reject = signed_rank_can_reject(both.sum(axis=1).max(), len(pairs), alpha)
    shift = np.where(p <= alpha, np.sign(lead), 0).astype(int)
    frame = pd.DataFrame(
        {
            "before": pd.DataFrame(old).where(averaged).mean(axis=1),
            "after": pd.DataFrame(new).where(averaged).mean(axis=1),
            "difference": change.mean.ravel(),
            **agreeing(estimates, shift, before),
            "p": p,
            "shift": shift,
            "n": both.sum(axis=1),
        }
    ).set_index(pairs.index)
    n = _coverage(frame["n"], before.n_asked)
    if len(pairs) > 1:
        test += " with Holm's adjustment"
    test += f", {ALPHA} = {alpha:g}, {n}"
    if not before.can_average:
        what += ", as a share of the error"
    frame.attrs = {
        "change": f"Change in {what}: {test}. {describe_intervals(alpha, len(pairs))}",
        "finding": _finding(frame, before.sign, claim, test, can_reject),
        "n": n,
    }
    return frame


def _coverage(n: pd.Series, n_asked: int) -> str:
    fewer = [f"{size} for {name}" for name, size in n.items() if size < n.max()]
    most = coverage(n.max(), n_asked)
    return f"{most}, but {listing(fewer)}" if fewer else most


def _finding(frame: pd.DataFrame, sign: int, claim: str, test: str, can_reject: bool) -> str:
    gains, shift = (sign * frame["difference"] > 0).sum(), sign * frame["shift"]
    sides = {"gain": frame.index[shift > 0], "loss": frame.index[shift < 0]}
    found = [f"{side} is significant for {listing(on)}" for side, on in sides.items() if len(on)]
    if found:
        verdict = f"The {'; the '.join(found)}"
    elif can_reject:
        verdict = "No change is significant"
    else:
        verdict = "There are too few datasets for any such change to be significant"
    return f"{claim} for {gains} of {count(len(frame), str(frame.index.name))}. {verdict} ({test})."
