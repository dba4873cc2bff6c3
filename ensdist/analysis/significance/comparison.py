"""All methods against each other, by the test that suits the number of methods and datasets."""

import math
from dataclasses import dataclass
from typing import Literal, Unpack, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from ensdist.analysis.caveats.caveat import Caveat
from ensdist.analysis.caveats.limits import limits_of, shortfall
from ensdist.analysis.scores.by_method import Source
from ensdist.analysis.scores.scores import Scores
from ensdist.analysis.scores.selection import Selection, as_scores
from ensdist.analysis.significance.estimates import (
    across_datasets,
    agreeing,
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
from ensdist.analysis.significance.groups import Bar, find_groups, place_bars
from ensdist.analysis.significance.paired import (
    Floats,
    holm,
    mean_difference,
    sign_test,
    signed_rank_test,
    subtract,
    tally,
)
from ensdist.analysis.significance.ranks import (
    Friedman,
    critical_difference,
    dataset_ranks,
    friedman,
    least_p,
    mean_ranks,
    nemenyi_p,
    rank_error,
)
from ensdist.analysis.wording import ALPHA, TEST_NAMES
from ensdist.errors import InputError, suggest

Test = Literal["wilcoxon", "nemenyi"]


@dataclass(frozen=True, eq=False)
class Comparison:
    """The result of `compare`."""

    scores: Scores
    #: "wilcoxon" or "nemenyi"; on one dataset "conservative", "corrected" or "paired", and on one
    #: split "delong", "mcnemar" or "bootstrap"; or "none".
    test: str
    alpha: float
    #: Method to mean rank, best first.
    ranks: pd.Series
    #: None on one dataset, or of one method.
    friedman: Friedman | None
    #: Nemenyi's critical difference; None under another test.
    cd: float | None
    #: One row for each pair, in which `a` ranks before `b`. See `compare`.
    pairs: pd.DataFrame
    #: Sets of two or more methods that the test does not tell apart.
    groups: tuple[tuple[str, ...], ...]
    #: The scores' caveats, and what limits this test.
    caveats: tuple[Caveat, ...]
    #: If the test could not have found any difference, sentences that say what it would take.
    shortfall: str

    @property
    def notes(self) -> tuple[str, ...]:
        """The caveats as text."""
        return tuple(map(str, self.caveats))

    @property
    def best(self) -> str:
        """The method of the best mean rank; of several, the first by name."""
        return self.ranks.index[0]

    @property
    def worse(self) -> list[str]:
        """The methods that are significantly worse than the best, in order of rank."""
        return self.pairs.loc[self.pairs["winner"] == self.best, "b"].tolist()

    @property
    def bars(self) -> tuple[Bar, ...]:
        """The groups, laid out for a critical-difference diagram."""
        return place_bars(self.ranks, self.groups)

    @property
    def caption(self) -> str:
        """The test, alpha and N."""
        return describe_test(self.scores, self.test, self.alpha, len(self.pairs))

    def pair(self, a: str, b: str) -> pd.Series:
        """Return the row of `pairs` for two methods, turned so that differences are a - b."""
        found = self.pairs[self.pairs["a"].isin([a, b]) & self.pairs["b"].isin([a, b])]
        if found.empty:
            raise InputError(f"{a} and {b} were not tested against each other.")
        row = found.iloc[0]
        if row["a"] == a:
            return row
        mirrored = row.rename({"a": "b", "b": "a", "wins": "losses", "losses": "wins"})
        mirrored = mirrored.rename({"low": "high", "high": "low"})
        for name in ("difference", "typical", "low", "high"):
            mirrored[name] *= -1
        return mirrored


def compare(
    source: Source,
    *,
    test: Test | None = None,
    alpha: float | None = None,
    fold_test: FoldTest | None = None,
    **selection: Unpack[Selection],
) -> Comparison:
    """Rank the methods and test every pair, keeping the chance of any false difference at alpha.

    Parameters
    ----------
    source, **selection
        As for `select_scores`.
    test
        "wilcoxon" judges each pair by its own scores, with Holm's adjustment. "nemenyi" compares
        mean ranks, so its verdict on a pair depends on the other methods. By default the study's,
        and Wilcoxon's for a table or for two methods. On one dataset neither applies, and its
        folds or rows are tested, as by `fold_tests`.
    alpha
        By default the study's, or 0.05.
    fold_test
        The test on one dataset, as for `fold_tests`. By default the study's, or "conservative". A
        study that counts its wins by "paired" gets "corrected" here.

    Returns
    -------
    Comparison
        Its `pairs` has the columns `a`, `b`, the mean `difference` a - b; a's `wins`, `ties` and
        `losses` by the datasets' means, with the two-sided sign test's `p_sign`; the test's
        `p_raw` and adjusted `p`; and the `winner`, which is "" unless p is at most alpha.

        `typical` estimates a - b. Across datasets it is Hodges and Lehmann's estimate, which
        belongs to Wilcoxon's test, and on one dataset it is the mean difference. Its interval from
        `low` to `high` is widened for the number of pairs, so that it excludes 0 only if there is
        a winner. Nemenyi's test has no such interval, and gets Wilcoxon's without an adjustment.
        Errors that have units, such as the RMSE, are not subtracted across datasets: each
        difference is then a share of the two methods' mean error on its dataset.

    Examples
    --------
    >>> table = pd.DataFrame({"A": 0.9, "B": 0.8, "C": 0.7}, index=[f"d{i}" for i in range(8)])
    >>> compare(table).worse
    ['B', 'C']
    >>> result = compare(table, test="nemenyi")
    >>> result.groups, result.worse, round(result.cd, 2)
    ((('A', 'B'), ('B', 'C')), ['C'], 1.17)
    """
    scores = as_scores(source, **selection)
    alpha = scores.level(alpha)
    used = choose_test(scores, test, fold_test)
    ranks = mean_ranks(scores)
    n, k = scores.means.shape
    order = scores.means.columns.get_indexer(ranks.index)
    first, second = np.triu_indices(k if used != "none" else 0, 1)
    pairs = judge_pairs(scores, order[first], order[second], used, alpha)

    alike = np.ones((k, k), dtype=bool)
    alike[first, second] = alike[second, first] = pairs["winner"] == ""
    omnibus = friedman(scores) if min(n, k) > 1 else None
    return Comparison(
        scores=scores,
        test=used,
        alpha=alpha,
        ranks=ranks,
        friedman=omnibus,
        cd=critical_difference(k, n, alpha=alpha) if used == "nemenyi" else None,
        pairs=pairs,
        groups=find_groups(ranks.index.tolist(), alike),
        caveats=(*scores.caveats, *limits_of(scores, used, alpha)),
        shortfall=shortfall(scores, used, alpha),
    )


def choose_test(scores: Scores, test: Test | None, fold_test: FoldTest | None) -> str:
    if test is not None and test not in get_args(Test):
        raise InputError(f"There is no test {test!r}. {suggest(test, get_args(Test))}")
    n, k = scores.means.shape
    if k == 1:
        return "none"
    if n == 1:
        used = usable_fold_test(scores, fold_test or overlap_test(scores))
        return rows.test if (rows := row_tests(scores).get(0)) else used
    if scores.applies.all(axis=None):
        return test or ("wilcoxon" if k == 2 else scores.test)
    if test == "nemenyi":
        raise InputError(
            "Nemenyi's test needs every method on every dataset, and some methods cannot do every "
            "task. Use --test wilcoxon, or choose the datasets of one task with --datasets."
        )
    return "wilcoxon"


def describe_test(scores: Scores, test: str, alpha: float, n_pairs: int) -> str:
    if test == "none":
        return f"no test, {scores.coverage}"
    adjusted = " with Holm's adjustment" if test != "nemenyi" and n_pairs > 1 else ""
    name = name_fold_test(scores, test) if len(scores.datasets) == 1 else TEST_NAMES[test]
    return f"{name}{adjusted}, {ALPHA} = {alpha:g}, {scores.coverage}"


def judge_pairs(
    scores: Scores, a: NDArray[np.intp], b: NDArray[np.intp], test: str, alpha: float
) -> pd.DataFrame:
    """Test a family of pairs, given as positions of methods, and adjust for its size."""
    names = np.array(scores.methods, dtype=object)
    means, merit = scores.means.to_numpy().T, scores.merit.T
    counts = tally(subtract(merit[a], merit[b]))
    if not len(a):
        lead = raw = adjusted = np.empty(0)
        estimates = dict.fromkeys(["typical", "low", "high"], lead)
    else:
        lead, raw = _unadjusted(scores, a, b, test)
        estimates = _estimates(scores, a, b, test, alpha)
        n, k = scores.means.shape
        adjusted = np.maximum(nemenyi_p(lead, k), least_p(k, n)) if test == "nemenyi" else holm(raw)
    return pd.DataFrame(
        {
            "a": names[a],
            "b": names[b],
            "difference": mean_difference(*scores.comparable(means[a], means[b])).mean,
            **estimates,
            **counts,
            "p_sign": sign_test(**counts),
            "p_raw": raw,
            "p": adjusted,
            "winner": np.where(adjusted <= alpha, np.where(lead > 0, names[a], names[b]), ""),
        }
    )


def own_p(scores: Scores, a: NDArray[np.intp], b: NDArray[np.intp], test: str) -> Floats:
    """Return the p-values that pairs would get if their two methods were the only ones."""
    # Even without an adjustment, a test on mean ranks depends on the other methods.
    return _unadjusted(scores, a, b, "wilcoxon" if test in ("nemenyi", "ranks") else test)[1]


def _estimates(
    scores: Scores, a: NDArray[np.intp], b: NDArray[np.intp], test: str, alpha: float
) -> dict[str, Floats]:
    """Estimate each difference a - b, with an interval that agrees with the adjusted test."""
    is_of_ranks = test in ("nemenyi", "ranks")
    lead, raw = _unadjusted(scores, a, b, "wilcoxon" if is_of_ranks else test)
    p = raw if is_of_ranks else holm(raw)
    level = alpha if is_of_ranks else holm_level(p, alpha)
    if len(scores.datasets) == 1:
        estimates = within_dataset(fold_differences(scores, a, b, test), level)
    else:
        means = scores.means.to_numpy().T
        estimates = across_datasets(*scores.comparable(means[a], means[b]), level)
    return agreeing(estimates, np.where(p <= alpha, scores.sign * np.sign(lead), 0), scores)


def _unadjusted(
    scores: Scores, a: NDArray[np.intp], b: NDArray[np.intp], test: str
) -> tuple[Floats, Floats]:
    """Return a statistic that is positive where `a` leads, and its two-sided p-value."""
    n, k = scores.means.shape
    merit = scores.merit.T
    if test in ("nemenyi", "ranks"):
        ranks = dataset_ranks(scores).to_numpy().mean(axis=0)
        z = (ranks[b] - ranks[a]) / rank_error(k, n)
        return z, np.maximum(2 * stats.norm.sf(np.abs(z)), least_p(k, n) / math.comb(k, 2))
    if test == "wilcoxon":
        plus, minus, p = signed_rank_test(*scores.comparable(merit[a], merit[b]))
        return plus - minus, p
    p = fold_differences(scores, a, b, test).p[:, 0]
    # A method that ranks last for lack of scores gives no evidence on a single dataset.
    return subtract(merit[a, 0], merit[b, 0]), np.nan_to_num(p, nan=1)
