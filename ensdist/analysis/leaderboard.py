"""The leaderboard: mean ranks, Elo ratings, win rates and normalised scores.

The definitions are those of TabArena (Erickson et al. 2025).
"""

from typing import Unpack

import numpy as np
import pandas as pd
from scipy import special, stats

from ensdist.analysis.scores.by_method import Source
from ensdist.analysis.scores.scores import Scores, improvability
from ensdist.analysis.scores.selection import Selection, as_scores
from ensdist.analysis.significance.paired import Floats, noise_of, rank, subtract
from ensdist.analysis.significance.ranks import dataset_ranks, over_whole_range
from ensdist.phrases import listing

#: The first of these that is compared has a rating of 1,000. Without them, the mean rating is.
ANCHORS = ("RF", "RF (default)")
ANCHOR_RATING = 1000
#: Elo points for each unit of log odds: 400 points are odds of ten to one.
_POINTS = 400 / np.log(10)
#: The precision of a normal prior on the log strengths, as weak as the one in TabArena's fit. It
#: moves an ordinary rating by under 0.001 points, and lets the fit end if a method never loses.
_PRIOR = 1e-6 / np.log(10) ** 2
#: Each draw of the ratings needs a fit, so they get fewer draws than the ranks.
_MOST_FITS = 500
#: On fewer datasets than this, the one that each draw adds widens the intervals of the ratings so
#: much that they need no further expansion (see benchmarks/rank_coverage.py).
_MOST_EXPANDED_AT = 8
#: The draws are fitted together in batches of about this many cells, which bounds the memory.
_BATCH_CELLS = 100_000


def leaderboard(
    source: Source,
    *,
    alpha: float | None = None,
    draws: int = 4000,
    seed: int = 0,
    **selection: Unpack[Selection],
) -> pd.DataFrame:
    """Summarise each method by its rank, its Elo rating and its distance from the best.

    No column but `mean` depends on the unit of a dataset's target.

    Parameters
    ----------
    source, **selection
        As for `select_scores`.
    alpha
        Each interval by itself is meant to have a coverage of 1 - alpha.
    draws, seed
        How often, and by which random stream, the bootstrap gives the datasets new weights.

    Returns
    -------
    pandas.DataFrame
        By method, best mean rank first. Intervals are NaN on a single dataset.

        - `rank`, from `low` to `high`: the mean rank over the datasets.
        - `elo`, from `elo_low` to `elo_high`: the Bradley-Terry rating from wins on single splits.
          A lead of 400 points means odds of ten to one. RF, or else the mean, is 1,000.
        - `win_rate`: the share of splits won, averaged over datasets and then over opponents.
        - `normalised`: 1 for a dataset's best method and 0 for its median or worse, on average.
        - `improvability`: the share of the error that a dataset's best method avoids, on average.
          It is NaN if the metric's perfect score is not known.
        - `mean`: the mean score. It is NaN for errors that have units, such as the RMSE.
        - `firsts`: the number of datasets on which no method is better.

    Examples
    --------
    >>> table = pd.DataFrame({"A": [0.9, 0.8, 0.6], "B": [0.7, 0.7, 0.7]}, index=list("xyz"))
    >>> board = leaderboard(table)
    >>> board.loc["A", ["rank", "elo", "win_rate", "improvability"]].round(2).to_dict()
    {'rank': 1.33, 'elo': 1060.21, 'win_rate': 0.67, 'improvability': 0.08}
    """
    scores = as_scores(source, **selection)
    alpha, rng = scores.level(alpha), np.random.default_rng(seed)
    ranks, wins = _ranks(scores), _wins(scores)
    low, high = _rank_intervals(ranks, alpha, draws, rng)
    n_splits = int(scores.folds.notnull().any("method").sum())
    elo, elo_low, elo_high = _ratings(wins, n_splits, alpha, min(draws, _MOST_FITS), rng)
    anchor = next((name for name in ANCHORS if name in scores.methods), None)
    shift = ANCHOR_RATING - (elo[scores.position(anchor)] if anchor else 0)
    won = pd.DataFrame(wins.sum(axis=0), scores.means.columns, scores.means.columns)
    board = pd.DataFrame(
        {
            "rank": ranks.mean(),
            "low": low,
            "high": high,
            "elo": elo + shift,
            "elo_low": elo_low + shift,
            "elo_high": elo_high + shift,
            "win_rate": (won / (won + won.T)).mean(axis=1),
            "normalised": _normalised(scores).mean(),
            "improvability": improvability(scores.errors).mean(),
            "mean": scores.mean,
            "firsts": ranks.eq(ranks.min(axis=1), axis=0).sum(),
        }
    )
    board = board.sort_index().sort_values("rank", kind="stable")
    board.attrs["caption"] = _caption(scores, board, alpha, anchor)
    return board


def _tolerance(scores: Scores, merit: Floats) -> Floats:
    """Return how far two scores of one split may differ and still tie.

    Those of another tool's table are compared exactly as they are given, as TabArena does.
    """
    return np.zeros(merit.shape) if scores.is_foreign else noise_of(merit)


def _ranks(scores: Scores) -> pd.DataFrame:
    merit = scores.merit
    is_averaged = (~np.isnan(scores.by_trial)).sum(axis=-1).T > 1
    tolerance = np.where(is_averaged, noise_of(merit), _tolerance(scores, merit))
    ranks = over_whole_range(rank(-merit, tolerance))
    return pd.DataFrame(ranks, scores.means.index, scores.means.columns)


def _rank_intervals(
    ranks: pd.DataFrame, alpha: float, draws: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Bootstrap the mean ranks, with one dataset added on which the method is first or last.

    A plain bootstrap knows only the ranks that it has seen, and so is too narrow on few datasets.
    For two methods this Bayesian one gives the exact interval of Clopper and Pearson.
    """
    (n, k), mean = ranks.shape, ranks.mean().to_numpy()
    if n == 1:
        return np.full(k, np.nan), np.full(k, np.nan)
    weights = rng.dirichlet(np.ones(n + 1), size=draws)
    seen, added = weights[:, 1:] @ ranks.fillna(0).to_numpy(), weights[:, :1]
    total = weights[:, 1:] @ ranks.notna().to_numpy() + added
    low = np.quantile((seen + added) / total, alpha / 2, axis=0)
    high = np.quantile((seen + added * k) / total, 1 - alpha / 2, axis=0)
    return low.clip(1, mean), high.clip(mean, k)


def _wins(scores: Scores) -> Floats:
    """Return, by (dataset, method, opponent), the share of splits won. A tie is half a win."""
    n, k = scores.means.shape
    wins, means = np.zeros((n, k, k)), scores.merit
    for row, splits in enumerate(scores.sign * scores.by_trial.transpose(1, 2, 0)):
        if scores.datasets[row] in scores.folds.attrs.get("pooled", ()):
            merit = means[[row]]  # Its folds have no scores of their own.
        else:
            played = splits[~np.isnan(splits).all(axis=1)]
            merit = np.where(np.isfinite(means[row]), played, means[row])
        places = rank(-merit, _tolerance(scores, merit))
        if len(places):
            outcomes = (np.sign(places[:, None, :] - places[:, :, None]) + 1) / 2
            wins[row] = np.nan_to_num(outcomes.mean(axis=0))
    return wins * (1 - np.eye(k))


def _ratings(
    wins: Floats, n_splits: int, alpha: float, draws: int, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Return Elo ratings with a mean of 0, and the ends of their intervals.

    The bootstrap is the Bayesian one. Each draw adds half a dataset on which the methods come in a
    random order, and half of one with the reverse order. Without them a method that won on all of
    a few datasets would get an interval of no width.
    """
    n, k, _ = wins.shape
    total = wins.sum(axis=0)
    strengths = _close_gaps(_bradley_terry(total[None])[0], total, n_splits)
    if n == 1:
        return _POINTS * strengths, np.full(k, np.nan), np.full(k, np.nan)
    meet, fits = total + total.T > 0, []
    weights = n * rng.dirichlet([0.5, 0.5, *np.ones(n)], size=draws)
    for batch in np.array_split(weights, min(draws, 1 + draws * k * k // _BATCH_CELLS)):
        order = rng.random((len(batch), k))
        is_ahead = order[:, :, None] > order[:, None, :]
        added = meet * np.where(is_ahead, batch[:, 0, None, None], batch[:, 1, None, None])
        fits.append(_bradley_terry(np.tensordot(batch[:, 2:], wins, 1) + added))
    # Only differences of ratings have a meaning, so the draws need a common centre. A method that
    # nearly always wins or loses has a vague rating, which must not move that centre.
    precision = total.sum(axis=1) * total.sum(axis=0) + 1e-9
    shifts = np.concatenate(fits) - strengths
    shifts -= np.average(shifts, axis=1, weights=precision, keepdims=True)
    # The added dataset draws distant ratings together. So an interval reaches from the estimate
    # to the median of the draws, and beyond both by the draws' spread.
    median = np.median(shifts, axis=0)
    ends = np.quantile(shifts, [alpha / 2, 1 - alpha / 2], axis=0)
    below, above = _expansion(n, alpha) * (ends - median)
    low, high = strengths + np.minimum(median, 0) + below, strengths + np.maximum(median, 0) + above
    return _POINTS * strengths, _POINTS * low, _POINTS * high


def _expansion(n_datasets: int, alpha: float) -> float:
    """Return the factor by which a percentile interval is widened.

    Plain percentiles are too close together: the draws have only n / (n + 2) of the unbiased
    variance, and that is itself an estimate. The factor would give a mean Student's interval.
    """
    n = max(n_datasets, _MOST_EXPANDED_AT)
    return stats.t.isf(alpha / 2, n) / stats.norm.isf(alpha / 2) * np.sqrt((n + 2) / n)


def _bradley_terry(wins: Floats) -> Floats:
    """Fit log strengths with a mean of 0 to each of a stack of win matrices, by Newton's method."""
    games, identity = wins + wins.swapaxes(1, 2), np.eye(wins.shape[1])
    strengths = np.zeros(wins.shape[:2])
    for _ in range(200):
        upset = special.expit(strengths[:, None, :] - strengths[:, :, None])
        # Each win counts by how unlikely it was. This form stays exact when a method never loses.
        surprise = wins * upset
        gradient = surprise.sum(axis=2) - surprise.sum(axis=1) - _PRIOR * strengths
        curvature = games * upset * upset.swapaxes(1, 2)
        hessian = identity * (curvature.sum(axis=2, keepdims=True) + _PRIOR) - curvature
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        step -= step.mean(axis=1, keepdims=True)
        size = np.abs(step).max(axis=1, keepdims=True)
        strengths += step / np.maximum(size, 1)  # A full step can overshoot from far away.
        if size.max() < 1e-6:
            break
    return strengths


def _close_gaps(strengths: Floats, wins: Floats, n_splits: int) -> Floats:
    """Limit each gap across which the weaker methods never win, and which has no finite estimate.

    It gets the odds that result from adding half a win to each side. The differences among the
    methods on either side stay as they were fitted.
    """
    order = np.argsort(strengths)
    gaps = np.diff(strengths[order])
    for cut in range(1, len(order)):
        if not wins[np.ix_(order[:cut], order[cut:])].any():
            gaps[cut - 1] = min(gaps[cut - 1], np.log(2 * n_splits + 1))
    closed = np.empty_like(strengths)
    closed[order] = np.append(0, gaps.cumsum())
    return closed - closed.mean()


def _normalised(scores: Scores) -> pd.DataFrame:
    """Scale each dataset's scores from 0 at the median to 1 at the best."""
    merit = scores.merit
    best = np.nanmax(merit, axis=1, keepdims=True)
    median = np.nanmedian(merit, axis=1, keepdims=True)
    behind, span = subtract(best, merit), subtract(best, median)
    with np.errstate(divide="ignore", invalid="ignore"):
        share = np.select([behind == 0, np.isinf(behind)], [0, 1], behind / span)
    return pd.DataFrame(1 - share.clip(0, 1), scores.means.index, scores.means.columns)


def _caption(scores: Scores, board: pd.DataFrame, alpha: float, anchor: str | None) -> str:
    intervals = ""
    if len(scores.datasets) > 1:
        intervals = f", with {100 * (1 - alpha):g}% bootstrap intervals over datasets"
    sentences = [
        f"Mean ranks and Elo ratings for {scores.title}{intervals}; {scores.coverage}.",
        f"The {f'rating of {anchor}' if anchor else 'mean rating'} is {ANCHOR_RATING:,}.",
    ]
    for rate, verb in ((1, "wins"), (0, "loses")):
        if len(names := board.index[board["win_rate"] == rate]):
            sentences.append(
                f"{listing(names)} {verb} every split, so its rating is only a rough figure."
            )
    if (gap := (board["rank"] - dataset_ranks(scores).mean()).abs().max()) > 1e-9:
        sentences.append(
            "Scores that differ only beyond ten digits tie in the tests but not here, which moves "
            f"a mean rank by up to {gap:.2g}."
        )
    return " ".join(sentences)
