"""How often the 95% intervals across datasets hold the truth, and the level of the test.

Run: python benchmarks/rank_coverage.py [STUDIES] [DATASETS...]

These are studies of regression. The logarithm of a method's RMSE is its dataset's own level, which
spans twelve orders of magnitude, minus the method's skill, plus normal noise. The true mean ranks,
Elo ratings and typical differences follow from the skills. For each number of datasets this prints:

- rank, elo: the coverage of the leaderboard's intervals, for the method that is covered least;
- width: the mean width of the intervals of ranks, as a share of the range of ranks;
- difference: the coverage of the interval of the first method's difference from the last;
- level: how often `compare` finds a difference between any two methods of equal skill.

It takes several minutes.
"""

import logging
import sys

import numpy as np
import pandas as pd
from scipy.optimize import root
from scipy.special import expit
from scipy.stats import norm

from ensdist import stats

CLAIMED = 0.95
DATASETS = (2, 5, 10, 20, 50)
#: In standard deviations of the noise.
SKILLS = {
    "2 equal methods": np.zeros(2),
    "2 methods far apart": np.array([2.0, 0.0]),
    "5 methods, evenly spaced": np.linspace(3, 0, 5),
    "10 methods, widely spaced": np.linspace(12, 0, 10),
    "20 methods, one far ahead": np.append(3.0, np.zeros(19)),
}
NOISE = 0.1


def true_wins(skills: np.ndarray) -> np.ndarray:
    """The number of rivals that each method beats on average, plus a half for itself."""
    return norm.cdf((skills[:, None] - skills) / np.sqrt(2)).sum(axis=1)


def true_ratings(skills: np.ndarray) -> np.ndarray:
    """The ratings, with a mean of 1,000, under which each method expects its true wins."""
    wins = true_wins(skills)
    strengths = root(lambda s: expit(s[:, None] - s).sum(axis=1) - wins + s.mean(), skills).x
    return 1000 + 400 / np.log(10) * strengths


def simulate(skills: np.ndarray, n_datasets: int, n_studies: int) -> dict[str, float]:
    rng, k = np.random.default_rng(0), len(skills)
    methods = pd.Index([f"m{i}" for i in range(k)])
    index = pd.MultiIndex.from_product([range(n_datasets), methods], names=["dataset", "method"])
    ranks, ratings = k + 0.5 - true_wins(skills), true_ratings(skills)
    difference = 2 * np.tanh(NOISE * (skills[-1] - skills[0]) / 2)
    skill = pd.Series(skills, methods)
    found = []
    for _ in range(n_studies):
        levels = 10 ** rng.uniform(-6, 6, (n_datasets, 1))
        errors = levels * np.exp(NOISE * (rng.normal(size=(n_datasets, k)) - skills))
        scores = stats.select_scores(pd.DataFrame({"rmse": errors.ravel()}, index))
        board, result = stats.leaderboard(scores).loc[methods], stats.compare(scores)
        pair, pairs = result.pair(methods[0], methods[-1]), result.pairs
        is_null = pairs["a"].map(skill) == pairs["b"].map(skill)
        # Ratings have no fixed zero. The intervals take it from the methods that both win and lose.
        precision = board["win_rate"] * (1 - board["win_rate"]) + 1e-9
        elo = ratings + np.average(board["elo"] - ratings, weights=precision)
        found.append(
            {
                "rank": (board["low"] <= ranks) & (ranks <= board["high"]),
                "width": (board["high"] - board["low"]).mean() / (k - 1),
                "elo": (board["elo_low"] <= elo) & (elo <= board["elo_high"]),
                "difference": pair["low"] <= difference <= pair["high"],
                "level": (pairs["winner"][is_null] != "").any(),
            }
        )
    return {key: np.mean([each[key] for each in found], axis=0).min() for key in found[0]}


def main(n_studies: int = 200, *datasets: int) -> int:
    logging.disable(logging.WARNING)
    found = {
        (name, n): simulate(skills, n, n_studies)
        for name, skills in SKILLS.items()
        for n in datasets or DATASETS
    }
    table = pd.DataFrame(found).T
    print((100 * table).round(1).to_string())
    error = np.sqrt(CLAIMED * (1 - CLAIMED) / n_studies)
    print(f"Of {n_studies} studies each, so with a standard error of about {error:.1%}.")
    coverage = table[["rank", "elo", "difference"]].assign(level=1 - table["level"])
    return int(coverage.min(axis=None) < CLAIMED - 2 * error)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
