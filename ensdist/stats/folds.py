"""Differences within one dataset, judged from its folds."""

from typing import Literal, Unpack, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ensdist.errors import InputError, suggest
from ensdist.stats.paired import Floats, MeanDifference, mean_difference, subtract
from ensdist.stats.scores import Scores
from ensdist.stats.selection import Selection, as_scores
from ensdist.stats.sources import Source
from ensdist.stats.wording import ALPHA, TEST_NAMES

FoldTest = Literal["corrected", "paired"]

#: The level at which a dataset counts as won, whatever the level across datasets: the paper's.
FOLD_ALPHA = 0.05


def fold_tests(
    source: Source,
    *,
    a: str,
    b: str,
    fold_test: FoldTest | None = None,
    alpha: float = FOLD_ALPHA,
    **selection: Unpack[Selection],
) -> pd.DataFrame:
    """Test two methods on each dataset by itself.

    Parameters
    ----------
    source, **selection
        As for `select_scores`.
    a, b
        The methods.
    fold_test
        "corrected" allows for the overlap of training sets (Nadeau and Bengio 2003); "paired"
        is the plain t-test, which finds too many differences. By default the study's.
    alpha
        The level of each test and interval. They are not adjusted for their number.

    Returns
    -------
    pandas.DataFrame
        By dataset: the means `a` and `b`, their `difference` (a - b) from `low` to `high`, `p`,
        and the `outcome` for a: "win", "tie" or "loss".

    Examples
    --------
    >>> table = pd.DataFrame({"fold": [0, 1, 2], "A": [0.9, 0.8, 0.9], "B": [0.7, 0.7, 0.8]})
    >>> fold_tests(table, a="A", b="B")["p"].round(3).tolist()
    [0.127]
    """
    scores = as_scores(source, **selection)
    alpha = scores.level(alpha)
    test = require_fold_test(scores, fold_test)
    i, j = scores.position(a), scores.position(b)
    result = fold_differences(scores, i, [j], test)
    low, high = result.interval(alpha)
    columns = {"difference": result.mean, "low": low, "high": high, "p": result.p}
    frame = pd.DataFrame({"a": scores.means[a], "b": scores.means[b]})
    frame = frame.assign(**{name: values[0] for name, values in columns.items()})
    frame["outcome"] = np.array(["tie", "win", "loss"])[outcomes(scores, i, [j], test, alpha)[0]]
    frame.attrs["caption"] = (
        f"{a} against {b} for {scores.title}: {TEST_NAMES[test]}, {ALPHA} = {alpha:g}, "
        f"{scores.coverage}."
    )
    return frame


def usable_fold_test(scores: Scores, wanted: str | None) -> str:
    """The test asked for, or the study's; "none" if the scores lack what it needs."""
    test = wanted or scores.fold_test
    if test not in get_args(FoldTest):
        raise InputError(f"There is no fold test {test!r}. {suggest(test, get_args(FoldTest))}")
    return "none" if why_no_fold_test(scores, test) else test


def require_fold_test(scores: Scores, wanted: str | None) -> str:
    if (test := usable_fold_test(scores, wanted)) == "none":
        raise InputError(why_no_fold_test(scores, wanted or scores.fold_test))
    return test


def why_no_fold_test(scores: Scores, test: str) -> str:
    """What the scores lack for a test on folds; empty if nothing."""
    if (~np.isnan(fold_values(scores))).sum(axis=-1).max(axis=0).min() < 2:
        return (
            "A test within a dataset needs a score for each of several folds. "
            "Give them in a column named 'fold'."
        )
    if test == "corrected" and scores.test_ratio.isna().any():
        return (
            "The corrected t-test needs the ratio of test rows to training rows, and there are no "
            "folds to tell it from. Give it with --test-ratio (0.25 for an 80/20 split)."
        )
    return ""


def fold_values(scores: Scores) -> Floats:
    """(methods, datasets, folds of all repeats)."""
    values = scores.folds.values
    return values.reshape(*values.shape[:2], -1).swapaxes(0, 1)


def fold_differences(scores: Scores, a: int, rivals: ArrayLike, test: str) -> MeanDifference:
    """(rivals, datasets): the t-test of one method against each rival."""
    values = fold_values(scores)
    ratio = scores.test_ratio.to_numpy() if test == "corrected" else 0
    return mean_difference(values[a], values[np.asarray(rivals)], test_ratio=ratio)


def outcomes(
    scores: Scores, a: int, rivals: ArrayLike, test: str, alpha: float = FOLD_ALPHA
) -> NDArray[np.intp]:
    """(rivals, datasets): 1 where `a` wins, -1 where it loses. With no test, the means decide."""
    merit = scores.merit.T
    lead = np.sign(subtract(merit[a], merit[np.asarray(rivals)])).astype(np.intp)
    if test == "none":
        return lead
    # Against a method that ranks last for lack of scores p is NaN, and the lead stands.
    return np.where(fold_differences(scores, a, rivals, test).p > alpha, 0, lead)
