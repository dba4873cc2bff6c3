"""Effects, diversity, cost and probabilities, each against a direct computation."""

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import xarray as xr
from numpy.testing import assert_allclose
from pytest import approx
from sklearn.calibration import calibration_curve

from ensdist import stats
from ensdist.analysis.probabilities import pool_reliability
from ensdist.cube import Status
from ensdist.errors import InputError
from tests.analysis.cubes import make_cube, mark

CUBE = make_cube(["Bag", "BagET", "Ad", "AdET", "RF"], datasets=10, fold_test="paired")
MEANS = CUBE.drop_vars("method").mean(["repeat", "fold"])


def predictions(classes, repeats=4, rows=200):
    rng = np.random.default_rng(0)
    fold = np.tile(np.where(np.arange(rows) % 5, 0, -1), (repeats, 1))
    proba = rng.dirichlet(np.ones(classes), (2, 1, repeats, rows))
    proba[:, :, fold < 0] = np.nan
    proba[1, 0, 0, 1] = np.nan  # The second method has an unfinished trial.
    variables = {
        "y": ("row", rng.integers(classes, size=rows)),
        "fold": (("repeat", "row"), fold),
        "proba": (("algorithm", "base", "repeat", "row", "label"), proba),
    }
    whole = xr.Dataset(variables, {"algorithm": ["Bag", "Ad"], "base": ["ET"]})
    return whole, proba[0, 0][:, fold[0] >= 0], whole["y"].values[fold[0] >= 0]


def test_base_effect():
    effect = stats.base_effect(CUBE, metric="rms")
    assert effect[["et", "dt"]].to_numpy().tolist() == [["BagET", "Bag"], ["AdET", "Ad"]]
    counts = stats.win_tie_loss(CUBE, metric="rms")
    for algorithm, row in effect.iterrows():
        dt, et = MEANS["rms"].sel(algorithm=algorithm, calibration="none").T.values
        assert row["difference"] == approx((et - dt).mean())
        assert row["typical"] == approx(stats.compare(CUBE, metric="rms").pair(*row[:2])["typical"])
        assert (row["low"] > 0 or row["high"] < 0) == (row["p"] <= 0.05)
        assert row[counts.columns].tolist() == counts.loc[row["et"], row["dt"]].tolist()
        assert row["shift"] == np.sign(np.median(et - dt)) * (row["p"] <= 0.05)
        assert row["beaten"] == counts.loc[(row["dt"], row["et"]), "beats"]


def test_calibration_effect():
    effect = stats.calibration_effect(CUBE, metric="rms", methods=["RF"]).loc["RF"]
    before, after = MEANS["rms"].sel(algorithm="RF", base="DT").T.values
    assert effect["difference"] == approx((after - before).mean())
    assert effect["p"] == approx(scipy.stats.wilcoxon(after, before).pvalue)
    assert effect["wins"] == (after < before).sum()


def test_centroids_and_their_movement_skip_unfinished_cells():
    cube = mark(CUBE, Status.FAILED, dataset="d0", algorithm="Ad", base="ET", repeat=0, fold=0)
    own = MEANS.sel(dataset="d3", algorithm="Ad")[["kappa", "member_error"]].to_dataarray()
    assert_allclose(stats.kappa_error(cube).loc["d3", "AdET"], own.sel(base="ET"))
    moves = stats.relative_movement(cube)
    assert_allclose(moves.loc["d3", "Ad"], own.sel(base="DT") - own.sel(base="ET"))
    assert ("d0", "Ad") not in moves.index
    assert len(moves) == 19


def test_the_pareto_front_follows_the_metrics_direction():
    table = pd.DataFrame(
        {"dataset": "x", "method": list("ABCD"), "rms": [3, 2, 2, 4], "fit_seconds": [1, 2, 3, 4]}
    )
    assert stats.fit_cost(table)["pareto"].tolist() == [True, True, False, False]
    seconds = MEANS["fit_seconds"].sel(algorithm="RF", base="DT")
    assert stats.fit_cost(CUBE).loc["RF", "seconds"] == approx(scipy.stats.gmean(seconds))


@pytest.mark.parametrize("classes", [2, 3])
def test_reliability_agrees_with_scikit_learn(classes):
    whole, proba, y = predictions(classes)
    events = (
        (np.tile(y, 4), proba[..., 1]) if classes == 2 else (proba.argmax(-1) == y, proba.max(-1))
    )
    observed, predicted = calibration_curve(*map(np.ravel, events), n_bins=10)
    curves = stats.reliability(whole)
    assert curves.index.unique("method").tolist() == ["BagET"]
    assert_allclose(curves[["observed", "predicted"]].T, [observed, predicted])


def test_pooled_reliability_gives_a_small_dataset_the_weight_of_a_large_one():
    index = pd.MultiIndex.from_product(
        [["x", "y"], ["RF"], [5]], names=["dataset", "method", "bin"]
    )
    curves = pd.DataFrame({"predicted": 0.5, "observed": [0.0, 1.0], "count": [1, 999]}, index)
    assert pool_reliability(curves)["observed"].item() == approx(0.5)


def test_variance_is_half_the_chance_that_two_repeats_disagree():
    whole, proba, y = predictions(3)
    labels = proba.argmax(-1)
    disagree = np.mean([labels[i] != labels[j] for i in range(4) for j in range(i)])
    error = np.mean(labels != y)
    parts = stats.bias_variance(whole).loc["BagET"]
    assert parts.tolist() == approx([error, error - disagree / 2, disagree / 2])
    with pytest.raises(InputError, match="repeats = 2"):
        stats.bias_variance(whole.isel(repeat=[0]))


def test_the_error_follows_a_models_own_decisions_over_the_repeats_that_it_has():
    whole, _, y = predictions(2)
    fewer = whole.assign(proba=whole["proba"].where(np.arange(4)[:, None, None] < 2))
    always_second = fewer.assign(predicted=fewer["proba"].isel(label=0, drop=True) * 0 + 1)
    error = np.mean(y == 0)
    assert stats.bias_variance(always_second).loc["BagET"].tolist() == approx([error, error, 0])


@pytest.mark.parametrize(
    ("analysis", "reason"),
    [
        (stats.base_effect, "both base learners"),
        (stats.calibration_effect, "with and without"),
        (stats.kappa_error, "no 'kappa'"),
        (stats.fit_cost, "no 'fit_seconds'"),
    ],
)
def test_an_analysis_that_does_not_apply_says_why(analysis, reason):
    with pytest.raises(InputError, match=reason):
        analysis(pd.DataFrame({"A": [0.9], "B": [0.8]}, index=["x"]))
