"""A comparison's findings in plain sentences."""

from ensdist.phrases import count, listing
from ensdist.stats.comparison import Comparison
from ensdist.stats.wording import format_p


def findings(comparison: Comparison) -> list[str]:
    """Say who leads, whom the leader beats, and whether the methods differ at all.

    Parameters
    ----------
    comparison
        From `compare`. Show its `notes` beside these sentences.

    Examples
    --------
    >>> import pandas as pd
    >>> from ensdist.stats import compare
    >>> table = pd.DataFrame({"A": 0.9, "B": 0.8, "C": 0.7}, index=[f"d{i}" for i in range(8)])
    >>> findings(compare(table))[0]
    'A has the best mean rank for score: 1.00 among 3 methods.'
    """
    sentences = [_leader(comparison)]
    if comparison.test != "none":
        sentences.append(_rivals(comparison))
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
    return sentences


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
