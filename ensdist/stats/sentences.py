"""A comparison's findings in plain sentences."""

import math

import pandas as pd

from ensdist.phrases import count, listing
from ensdist.stats.comparison import Comparison
from ensdist.stats.rows import ROW_TESTS
from ensdist.stats.wording import format_p

_MOST_OWN = 3


def findings(comparison: Comparison) -> list[str]:
    """Say who leads, whom the leader beats, and whether the methods differ at all.

    Parameters
    ----------
    comparison
        From `compare`. Show its `notes` beside these sentences.

    Examples
    --------
    >>> from ensdist.stats import compare
    >>> table = pd.DataFrame({"A": 0.9, "B": 0.8, "C": 0.7}, index=[f"d{i}" for i in range(8)])
    >>> findings(compare(table))[0]
    'A has the best mean rank for score: 1.00 among 3 methods.'
    """
    sentences = [_leader(comparison)]
    if comparison.test != "none":
        sentences.append(_rivals(comparison))
    sentences += _own(comparison)
    if len(comparison.ranks) == 2 and comparison.friedman:
        pair = comparison.pairs.iloc[0]
        p = format_p(pair["p_sign"], named=True)
        sentences.append(
            f"{pair['a']} wins on {count(pair['wins'], 'dataset')}, ties on {pair['ties']} and "
            f"loses on {pair['losses']} (two-sided sign test, {p})."
        )
    elif omnibus := comparison.friedman:
        finds = "differ" if omnibus.p <= comparison.alpha else "cannot be shown to differ"
        sentences.append(
            f"Taken together the methods {finds} (Friedman's χ² = {omnibus.chi2:.2f}, "
            f"{format_p(omnibus.p, named=True)})."
        )
    if comparison.test != "none" and len(comparison.scores.datasets) == 1:
        sentences.append(_reach(comparison))
    return sentences


def pair_findings(comparison: Comparison, a: str, b: str) -> list[str]:
    """The verdict on two methods, and the evidence for it."""
    pair, n_pairs = comparison.pair(a, b), len(comparison.pairs)
    verdict = f"{a} and {b} cannot be told apart"
    if winner := pair["winner"]:
        verdict = f"{winner} is significantly better than {b if winner == a else a}"
    difference = f"The mean of {a} minus that of {b} is {pair['difference']:+.4f}"
    if math.isnan(pair["difference"]):
        difference = "They have not both finished any dataset"
    family = f", adjusted for all {n_pairs} pairs" * (n_pairs > 1)
    sentences = [
        f"{verdict} in {comparison.scores.title}.",
        f"{difference} ({format_p(pair['p'], named=True)}{family}; {comparison.caption}).",
    ]
    if n_pairs > 1:
        sentences.append(
            f"The pair's own {format_p(pair['p_raw'], named=True)} applies only if you chose these "
            "two before seeing the results; otherwise the adjusted one does."
        )
    return sentences


def _own(comparison: Comparison) -> list[str]:
    """Where the user's few methods stand among many."""
    ranks, own = comparison.ranks, comparison.scores.own_methods
    if len(own) > _MOST_OWN or len(ranks) <= 2 * len(own):
        return []
    sentences = []
    for name in ranks.index[1:].intersection(own, sort=False):
        place = f"Your {name} is in place {(ranks < ranks[name]).sum() + 1} of {len(ranks)}"
        if comparison.test == "none":
            sentences.append(f"{place}.")
            continue
        winners = pd.Series({b: comparison.pair(name, b)["winner"] for b in ranks.index.drop(name)})
        sides = {"better than": winners == name, "worse than": winners == winners.index}
        clauses = [
            f"{side} {listing(winners.index[on], most=5)}" for side, on in sides.items() if on.any()
        ]
        relation = (
            f"significantly {', and '.join(clauses)}"
            if clauses
            else "not told apart from any other"
        )
        sentences.append(f"{place}: {relation}.")
    return sentences


def _reach(comparison: Comparison) -> str:
    (dataset,) = comparison.scores.datasets
    if comparison.test in ROW_TESTS:
        return f"This holds for the models that were fitted on the one training set of {dataset}."
    return f"This holds for {dataset} alone."


def _leader(comparison: Comparison) -> str:
    scores, ranks = comparison.scores, comparison.ranks
    leaders = ranks.index[ranks == ranks.iloc[0]]
    mean = scores.means[comparison.best].mean()
    if len(ranks) == 1:
        return f"{comparison.best} has a mean {scores.title} of {mean:.4g} ({scores.coverage})."
    subject = f"{listing(leaders)} {'has' if len(leaders) == 1 else 'share'} the best"
    if len(scores.datasets) == 1:
        return f"{subject} {scores.title} on {scores.datasets[0]}: {mean:.4g}."
    return (
        f"{subject} mean rank for {scores.title}: {ranks.iloc[0]:.2f} among {len(ranks)} methods."
    )


def _rivals(comparison: Comparison) -> str:
    best = comparison.best
    own = comparison.pairs[comparison.pairs["a"] == best]
    alike = own.loc[own["winner"] == "", "b"].tolist()
    # Wilcoxon's test weighs the size of differences, so it can favour a method that ranks lower.
    better = own.loc[own["winner"] == own["b"], "b"].tolist()
    relations = {
        "is significantly better than": comparison.worse,
        "is significantly worse than": better,
        "cannot be told apart from": alike,
    }
    clauses = []
    for relation, names in relations.items():
        if len(names) == len(own) > 2:
            clauses.append(f"{relation} {'any' if names is alike else 'every'} other method")
        elif names:
            clauses.append(f"{relation} {listing(names)}")
    p = f"{format_p(own['p'].iloc[0], named=True)}; " if len(own) == 1 else ""
    return f"{best} {', but '.join(clauses)} ({p}{comparison.caption})."
