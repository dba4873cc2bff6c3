"""The leaderboard, against TabArena's stored one and against slow, obvious versions."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from sklearn.linear_model import LogisticRegression

from ensdist import stats
from ensdist.cube import Status
from tests.analysis.cubes import make_cube, mark, wide


def games(table):
    """Every game of a long table of errors, with a weight such that datasets weigh equally."""
    errors = table.pivot(index=["dataset", "fold"], columns="method", values="rmse")
    weights = 1 / errors.groupby("dataset").transform("size")
    return pd.DataFrame(
        (a, b, weight, (np.sign(row[b] - row[a]) + 1) / 2)
        for weight, (_, row) in zip(weights, errors.iterrows(), strict=True)
        for a, b in permutations(row.dropna().index, 2)
    ).set_axis(["a", "b", "weight", "won"], axis=1)


def long_table(seed):
    """Errors with ties, on datasets that differ in their number of folds."""
    rng = np.random.default_rng(seed)
    rows = [
        (f"d{dataset}", fold, method, 10.0**dataset * (rng.integers(4) + skill + 1))
        for dataset in range(5)
        for fold in range(dataset + 1)
        for skill, method in enumerate(["A", "RF", "B"])
    ]
    return pd.DataFrame(rows, columns=["dataset", "fold", "method", "rmse"])


@pytest.mark.parametrize("seed", range(3))
def test_ratings_are_a_logistic_regression_on_the_games(seed):
    table = long_table(seed)
    board, played = stats.leaderboard(table, draws=20), games(table)
    design = pd.get_dummies(played["a"], dtype=float) - pd.get_dummies(played["b"], dtype=float)
    model = fit(design, played)
    elo = pd.Series(400 / np.log(10) * model.coef_[0], design.columns)
    assert_allclose(board["elo"], (elo - elo["RF"] + 1000)[board.index], atol=0.01)

    won = (played["won"] * played["weight"]).groupby(played["a"]).sum()
    assert_allclose(board["win_rate"], (won / played.groupby("a")["weight"].sum())[board.index])


def fit(design, played):
    """Each game counts as a win and as a loss, weighted by its outcome."""
    weights = np.concatenate(
        [played["weight"] * played["won"], played["weight"] * (1 - played["won"])]
    )
    model = LogisticRegression(C=1e12, fit_intercept=False, tol=1e-12)
    return model.fit(pd.concat([design] * 2), np.repeat([1, 0], len(design)), weights)


def test_it_equals_tabarenas_stored_leaderboard(shared):
    results = pd.read_csv(shared / "oracles/tabarena_lite_results_per_split.csv")
    board = stats.leaderboard(results, draws=100)
    stored = pd.read_csv(shared / "oracles/tabarena_lite_leaderboard.csv", index_col="method")
    stored = stored.loc[board.index]
    assert_allclose(board["rank"], stored["rank"], atol=1e-9)
    assert_allclose(board["win_rate"], stored["winrate"], atol=1e-6)
    assert_allclose(board["improvability"], stored["improvability"], atol=1e-6)
    assert_allclose(board["normalised"], 1 - stored["normalized-error"], atol=1e-6)
    # The solver behind the stored ratings stopped early, up to 5.5 points from the maximum.
    assert_allclose(board["elo"], stored["elo"], atol=5.6)
    widths = (board["elo_high"] - board["elo_low"]) / (stored["elo+"] + stored["elo-"])
    assert widths.median() == approx(1, abs=0.15)
    assert board["mean"].isna().all()


def test_a_method_that_wins_or_loses_every_split_gets_a_finite_rating():
    board = stats.leaderboard(wide([[0.9, 0.8, 0.7, 0.5], [0.9, 0.7, 0.8, 0.5]], "ABCD"))
    assert np.isfinite(board.to_numpy()).all()
    assert board["elo"].mean() == approx(1000)
    assert board["elo"].is_monotonic_decreasing
    assert board.loc["B", "elo"] == approx(board.loc["C", "elo"])
    # Two wins of two, with half a win added to each side, are odds of 5 to 1.
    assert board.loc["A", "elo"] - board.loc["B", "elo"] == approx(400 * np.log10(5))
    assert board.loc["A", "elo_low"] < board.loc["B", "elo_high"]
    assert "A wins every split" in board.attrs["caption"]


def test_the_interval_of_a_distant_rating_reaches_to_both_sides_of_it():
    rng = np.random.default_rng(0)
    board = stats.leaderboard(wide(rng.normal(np.linspace(0.9, 0.6, 6), 0.03, (20, 6)), "ABCDEF"))
    margins = np.minimum(board["elo"] - board["elo_low"], board["elo_high"] - board["elo"])
    assert (margins > (board["elo_high"] - board["elo_low"]) / 8).all()


def test_a_score_is_measured_from_its_perfect_value():
    table = wide([[0.9, 0.8, 0.6, 0.5], [1.0, 1.0, 1.0, 0.9]], "ABCD")
    board = stats.leaderboard(table)
    assert board["improvability"].tolist() == approx([0, 0.25, 0.375, 0.9])
    assert board["normalised"].tolist() == approx([1, 0.75, 0.5, 0])
    percent = (100 * table).rename_axis("dataset").reset_index()
    percent = percent.melt("dataset", var_name="method", value_name="accuracy")
    assert stats.leaderboard(percent)["improvability"].tolist() == approx([0, 0.25, 0.375, 0.9])


def test_a_method_that_ranks_last_for_a_gap_loses_those_games():
    cube = make_cube(["A", "B"], datasets=4)
    cube["acc"].loc[{"algorithm": "A"}] = 0.99
    cube = mark(cube, Status.FAILED, dataset="d0", algorithm="A", repeat=0, fold=0)
    row = stats.leaderboard(cube, missing="rank-last").loc["A"]
    assert row[["rank", "win_rate", "normalised", "improvability"]].tolist() == [
        1.25,
        0.75,
        0.75,
        0.25,
    ]


def test_one_dataset_or_one_method_has_ratings_and_no_intervals_of_datasets():
    board = stats.leaderboard(make_cube(["A", "B"], datasets=1))
    assert board["elo"].notna().all()
    assert board[["low", "high", "elo_low", "elo_high"]].isna().all(axis=None)
    assert stats.leaderboard(wide([[0.9], [0.8]]))["elo"].tolist() == [1000]
