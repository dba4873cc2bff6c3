"""A comparison's findings in plain sentences, with the answer first."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ensdist.analysis.scores.scores import Scores
from ensdist.analysis.significance.comparison import Comparison, own_p
from ensdist.analysis.significance.paired import subtract
from ensdist.analysis.wording import ROW_TESTS, format_p, ordinal, subject
from ensdist.phrases import count, listing

#: A sentence names at most this many methods, and otherwise counts them.
_MOST_NAMED = 4
#: At most this many of the user's own methods get a sentence each.
_MOST_OWN = 3
_NOT_OF_RANKS = "The interval is of the scores, so it can disagree with a test of the ranks."


def findings(comparison: Comparison) -> list[str]:
    """Say what a comparison found.

    The first sentence is the answer, and can stand alone. It is about the user's own method if
    there is one, and otherwise about the best. The others give the evidence.

    Parameters
    ----------
    comparison
        From `compare`. Show its `notes` beside these sentences.

    Examples
    --------
    >>> from ensdist.stats import compare
    >>> table = pd.DataFrame({"A": 0.9, "B": 0.8, "C": 0.7}, index=[f"d{i}" for i in range(8)])
    >>> print(findings(compare(table))[0])
    A ranks first of 3 methods by score on 8 datasets, and is significantly better than B and C.
    """
    scores, best = comparison.scores, comparison.best
    if len(comparison.ranks) == 1:
        return [_alone(scores)]
    own = [name for name in comparison.ranks.index if name in scores.own_methods][:_MOST_OWN]
    focus, *others = dict.fromkeys([*own[:1], best, *own[1:]])
    sentences = [_answer(comparison, focus, _winners(comparison, focus), comparison.shortfall)]
    for name in others:
        standing = f"{subject([name], comparison.test)} {_place(comparison, name)}"
        if comparison.test != "none" and not comparison.shortfall:
            standing += _verdict(comparison, name, _winners(comparison, name))
        sentences.append(f"{standing}.")
    sentences += _evidence(comparison, focus)
    if comparison.shortfall:
        sentences.append(comparison.shortfall)
    elif comparison.test != "none":
        sentences += [_test_used(comparison), *_omnibus(comparison)]
    return sentences + _reach(comparison)


def control_findings(comparison: Comparison, control: str, rivals: pd.DataFrame) -> list[str]:
    """Say what was found about a control, by the test of its pairs from `against_control`.

    That test has more power than the test of all pairs, so only one of them is quoted.
    """
    shortfall, best = rivals.attrs["shortfall"], comparison.best
    sentences = [_answer(comparison, control, rivals["winner"], shortfall)]
    if control != best:
        sentences.append(f"{subject([best], comparison.test)} {_place(comparison, best)}.")
    sentences += _evidence(comparison, control)
    tested = f"Only the pairs with {control} were tested ({rivals.attrs['test']})."
    return [*sentences, shortfall or tested, *_reach(comparison)]


def pair_findings(comparison: Comparison, a: str, b: str) -> list[str]:
    """Give the verdict on two methods, and the evidence for it."""
    scores, test = comparison.scores, comparison.test
    pair, n_pairs = comparison.pair(a, b), len(comparison.pairs)
    verdict = f"{subject([a, b], test)} do not differ significantly"
    if winner := pair["winner"]:
        loser = subject([b if winner == a else a], test, opens=False)
        verdict = f"{subject([winner], test)} is significantly better than {loser}"
    family = f", adjusted for all {n_pairs} pairs" if n_pairs > 1 else ""
    evidence = f"{format_p(pair['p'], named=True)}{family}; {comparison.caption}"
    sentences = [
        comparison.shortfall or f"{verdict} in {scores.title}.",
        f"{_difference(comparison, a, b)} ({evidence}).",
    ]
    if test == "nemenyi":
        sentences.append(_NOT_OF_RANKS)
    if n_pairs > 1:
        first, second = (np.array([scores.position(name)]) for name in (a, b))
        p = format_p(own_p(scores, first, second, test).item(), named=True)
        by = " by Wilcoxon's test" if test == "nemenyi" else ""
        sentences.append(
            f"The pair's own {p}{by} applies only if you chose these two before seeing the results."
        )
    return sentences


def _alone(scores: Scores) -> str:
    (name,) = scores.methods
    if not scores.can_average:
        return f"{name} is the only method, and its {scores.title} has no mean across datasets."
    return f"{name} has a mean {scores.title} of {scores.mean[name]:.4g} ({scores.coverage})."


def _answer(comparison: Comparison, name: str, winners: pd.Series, shortfall: str) -> str:
    """Say in one sentence where a method stands, and which of its differences are significant."""
    scores, test = comparison.scores, comparison.test
    n = int(scores.applies[name].sum())
    if len(scores.datasets) == 1:
        data = scores.datasets[0]
    elif n < len(scores.datasets):
        data = f"the {count(n, 'dataset')} whose task it can do"
    else:
        data = count(n, "dataset")
    field = str(len(comparison.ranks))
    if test not in ROW_TESTS:
        field += " methods"
    standing = (
        f"{subject([name], test)} {_place(comparison, name)} of {field} by {scores.title} on {data}"
    )
    if untuned := _untuned_field(comparison, name):
        place = _place(comparison, name, untuned).removeprefix("ranks ")
        standing += f" ({place} of the {len(untuned)} that are not tuned)"
    if test == "none":
        return f"{standing}, but no test of the differences is possible."
    if shortfall:
        return f"{standing}, but with so little data no difference can be significant."
    return f"{standing}{_verdict(comparison, name, winners)}."


def _untuned_field(comparison: Comparison, name: str) -> list[str]:
    """List the untuned methods, best first, if this is the user's and there are defaults to meet.

    The list is empty if nothing is tuned, since the whole ranking is then the fair one.
    """
    scores = comparison.scores
    if scores.origin is None or name not in scores.own_methods:
        return []
    records = {each: scores.origin.manifest.methods[each] for each in comparison.ranks.index}
    defaults = {each for each, r in records.items() if r.rule and r.rule.kind == "default"}
    untuned = [each for each, r in records.items() if each in defaults or not (r.tune or r.rule)]
    has_rivals = bool(defaults.difference(scores.own_methods))
    return untuned if name in untuned and has_rivals and len(untuned) < len(records) else []


def _place(comparison: Comparison, name: str, among: Sequence[str] = ()) -> str:
    """Say where a method ranks by its mean rank, among all the methods or only some."""
    ranks = comparison.ranks[list(among)] if among else comparison.ranks
    behind = subtract(ranks[name], ranks.to_numpy())
    place = ordinal(int((behind > 0).sum()) + 1)
    return f"ranks joint {place}" if (behind == 0).sum() > 1 else f"ranks {place}"


def _winners(comparison: Comparison, name: str) -> pd.Series:
    """Return the winner of each of a method's pairs, by rival."""
    pairs = comparison.pairs
    own = pairs[(pairs["a"] == name) | (pairs["b"] == name)]
    return own["winner"].set_axis(own["a"].where(own["a"] != name, own["b"]))


def _verdict(comparison: Comparison, name: str, winners: pd.Series) -> str:
    """Write the end of a sentence, which says whom a method beats and who beats it."""
    sides = {"better than": winners == name, "worse than": winners == winners.index}
    clauses = []
    for side, holds in sides.items():
        if holds.sum() > _MOST_NAMED:
            rivals = "all the others" if holds.all() else f"{holds.sum()} of the others"
            clauses.append(f"{side} {rivals}")
        elif holds.any():
            clauses.append(f"{side} {subject(winners.index[holds], comparison.test, opens=False)}")
    if clauses:
        return f", and is significantly {', but '.join(clauses)}"
    if len(winners) == 1:
        return ", but the difference is not significant"
    return ", but does not differ significantly from any other"


def _evidence(comparison: Comparison, focus: str) -> list[str]:
    """Set a method against the best of the others, and explain a best mean that ranks lower."""
    sentences = []
    rival = comparison.ranks.index.drop(focus)[0]
    if comparison.test != "none":
        sentences += _tally(comparison, focus, rival)
        untuned = [name for name in _untuned_field(comparison, focus) if name != focus]
        if untuned and untuned[0] != rival:
            sentences += _tally(comparison, focus, untuned[0], ", its best untuned rival")
        if len(comparison.ranks) == 2:
            sentences.append(f"{_difference(comparison, focus, rival)}.")
            if comparison.test == "nemenyi":
                sentences.append(_NOT_OF_RANKS)
    return sentences + _mean_against_rank(comparison)


def _tally(comparison: Comparison, focus: str, rival: str, role: str = "") -> list[str]:
    """Count the datasets on which a method wins, ties and loses, if there are several."""
    wins, ties, losses = comparison.pair(focus, rival)[["wins", "ties", "losses"]]
    if len(comparison.scores.datasets) == 1 or not wins + ties + losses:
        return []
    return [
        f"Against {rival}{role}, {focus} wins on {count(wins, 'dataset')}, ties on {ties} and "
        f"loses on {losses}."
    ]


def _difference(comparison: Comparison, a: str, b: str) -> str:
    """State the difference between two methods with its interval, without a full stop."""
    scores, pair = comparison.scores, comparison.pair(a, b)
    if math.isnan(pair["typical"]):
        return f"{a} and {b} have no finished dataset in common"
    typical, low, high = (scores.format_difference(pair[key]) for key in ("typical", "low", "high"))
    verb = "is" if len(scores.datasets) == 1 else "is typically"
    text = f"The difference in {scores.title}, {a} minus {b}, {verb} {typical}"
    if not scores.can_average:
        text += " of their error"
    if math.isnan(pair["low"]):
        return text
    text += f", with a {100 * (1 - comparison.alpha):g}% interval from {low} to {high}"
    if len(comparison.pairs) > 1 and comparison.test != "nemenyi":
        text += ", which is widened for the number of pairs"
    return text


def _mean_against_rank(comparison: Comparison) -> list[str]:
    """Explain why the method with the best mean score does not have the best mean rank."""
    scores, ranks, best = comparison.scores, comparison.ranks, comparison.best
    merit = scores.sign * scores.mean[ranks.index]
    if math.isnan(merit[best]) or not scores.applies.all(axis=None):
        return []
    top = str(merit.idxmax())
    if ranks[top] == ranks[best] or subtract(merit[top], merit[best]) <= 0:
        return []
    means = scores.means
    lead = pd.Series(
        scores.sign * subtract(means[top].to_numpy(), means[best].to_numpy()), means.index
    )
    opening = (
        f"{top} has the best mean {scores.title} ({scores.mean[top]:.4g}, against "
        f"{scores.mean[best]:.4g} for {best}), but {_place(comparison, top)}."
    )
    won, lost = int((lead > 0).sum()), int((lead < 0).sum())
    if won > lost:
        reason = (
            f"Although {top} beats {best} on {won} of {len(lead)} datasets, more methods come "
            "between them where it loses, and a rank counts those and not the size of the gap."
        )
    else:
        reason = (
            f"A rank ignores the size of a lead: {top} beats {best} on only {won} of {len(lead)} "
            f"datasets, but by larger margins, most of all on {lead.idxmax()}."
        )
    return [f"{opening} {reason}"]


def _test_used(comparison: Comparison) -> str:
    if len(comparison.pairs) == 1:
        p = format_p(comparison.pairs["p"].item(), named=True)
        return f"The test gives {p} ({comparison.caption})."
    best, winners = comparison.best, _winners(comparison, comparison.best)
    alike = winners.index[winners == ""]
    if len(alike) in (0, len(winners)):
        return f"Every pair was tested ({comparison.caption})."
    return (
        f"{subject([best], comparison.test)} does not differ significantly from "
        f"{listing(alike, most=_MOST_NAMED)} ({comparison.caption})."
    )


def _omnibus(comparison: Comparison) -> list[str]:
    """Quote Friedman's test only where it finds a difference and the test of pairs finds none."""
    omnibus, pairs = comparison.friedman, comparison.pairs
    if omnibus is None or omnibus.p > comparison.alpha:
        return []
    if len(pairs) == 1 or (pairs["winner"] != "").any():
        return []
    return [
        f"Friedman's test shows that the methods do not all rank alike "
        f"({format_p(omnibus.p, named=True)}), but no single pair differs significantly."
    ]


def _reach(comparison: Comparison) -> list[str]:
    """Say how far a test on a single dataset reaches."""
    if comparison.test == "none" or len(comparison.scores.datasets) > 1:
        return []
    (dataset,) = comparison.scores.datasets
    if comparison.test in ROW_TESTS:
        return [
            f"This holds for the models that were fitted on the one training set of {dataset}. "
            "It does not show which method is better, since another training set could reverse it."
        ]
    return [f"This holds for {dataset} alone."]
