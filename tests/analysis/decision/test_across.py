"""Ensemble size and the datasets' traits, on a store whose datasets have different splits."""

import numpy as np
import pytest
from scipy import stats as scipy_stats

import ensdist
from ensdist import decision, stats
from ensdist.analysis.analysis import Analysis
from ensdist.analysis.decision.depth import Depth
from ensdist.cube import Status
from ensdist.errors import InputError
from ensdist.store import open_curves
from tests.analysis.decision.stores import SIZES, TREES


def test_a_size_is_enough_once_no_larger_one_gains(cube, made_up_store):
    frame = decision.by_size(cube)
    assert frame.index.unique("method").tolist() == ["RF", "RotET"]
    own, place = frame.loc["RF"], {"algorithm": "RF", "base": "DT", "calibration": "none"}
    sized = open_curves(made_up_store)["auc"].sel(place).mean(["repeat", "fold"]).to_pandas()
    sized[TREES] = cube["auc"].sel(place).mean(["repeat", "fold"])
    assert own["score"].to_dict() == pytest.approx(sized.mean().to_dict())
    interval = scipy_stats.ttest_rel(sized[TREES], sized[3]).confidence_interval()
    assert own.loc[3, ["low", "high"]].tolist() == pytest.approx(interval)
    assert own["enough"].to_dict() == {size: size >= 10 for size in (*SIZES, TREES)}
    assert own.loc[10, "seconds"] == pytest.approx(stats.fit_cost(cube).loc["RF", "seconds"] / 10)
    assert "beyond 10 members for RF and RotET" in frame.attrs["finding"]
    assert "no scores by size on every dataset for Mine" in frame.attrs["finding"]
    assert "beyond 1 member for" in decision.by_size(cube, tolerance=0.5).attrs["finding"]


def test_on_one_dataset_repeats_count_as_no_new_rows(cube, made_up_store):
    place = {"dataset": "data-1", "algorithm": "RF", "base": "DT", "calibration": "none"}
    gain = cube["auc"].sel(place) - open_curves(made_up_store)["auc"].sel(place | {"size": 1})
    reach = scipy_stats.t.ppf(0.975, 5) * gain.std(ddof=1).item() * np.sqrt(1 / 3 + 1 / 2)
    row = decision.by_size(cube, datasets=["data-1"]).loc["RF", 1]
    assert row["high"] - row["gain"] == pytest.approx(reach)


def test_a_gain_that_grows_with_the_rows_is_found(cube):
    gains = decision.by_trait(cube, "Mine", against="RF")
    means = stats.select_scores(cube).means
    np.testing.assert_allclose(gains.points["gain"], means["Mine"] - means["RF"])
    for trait, row in gains.correlations.iterrows():
        expected = scipy_stats.spearmanr(gains.points[trait], gains.points["gain"]).statistic
        assert row["low"] <= row["correlation"] == pytest.approx(expected)
    assert "grows with the rows" in gains.finding
    assert "rules out little" in decision.by_trait(cube, "RotET", against="RF").finding


def test_predictions_come_with_their_source_rows_and_the_cubes_scores(cube):
    predictions = decision.out_of_fold(cube, "data-1")
    means = stats.select_scores(cube).means.loc["data-1"]
    assert decision.intervals(predictions)["score"].to_dict() == pytest.approx(means.to_dict())
    hardest = decision.hardest_rows(predictions.of(["RF"]))
    stored = ensdist.open_predictions(cube.attrs["store"], "data-1").sel(algorithm="RF", base="DT")
    wrong = (stored["proba"].argmax("label") != stored["y"]).mean("repeat")
    wrong = wrong.swap_dims(row="source_row").to_series()
    assert hardest["wrong"].to_dict() == wrong[wrong > 0].to_dict()
    assert hardest["wrong"].is_monotonic_decreasing


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda cube: decision.out_of_fold(cube), "Name one of the datasets"),
        (lambda cube: decision.out_of_fold(cube, "data-1", calibration="platt"), "no calibration"),
        (lambda cube: decision.out_of_fold(stats.select_scores(cube).means), "only scores"),
        (
            lambda cube: decision.by_size(cube, methods=["Mine"]),
            "has `sizes`, but there is no .* for Mine",
        ),
        (lambda cube: decision.by_trait(cube.isel(dataset=[0, 1]), "RF"), "at least 6 datasets"),
        (lambda cube: decision.by_trait(cube, "RF", against="RF"), "a method beside RF"),
    ],
)
def test_what_does_not_apply_is_explained(cube, call, message):
    with pytest.raises(InputError, match=message):
        call(cube)


@pytest.mark.parametrize(
    ("status", "reason"),
    [
        (Status.FAILED, "Some trials of Mine failed on data-1"),
        (Status.PENDING, "Some trials of Mine on data-1 have not run yet"),
        (Status.NOT_PLANNED, "does not run Mine on data-1"),
    ],
)
def test_a_method_without_predictions_is_named_with_the_cause(cube, status, reason):
    grid = stats.by_method(cube).copy(deep=True)
    grid["status"].loc[{"dataset": "data-1", "method": "Mine"}] = status
    (note,) = Depth(Analysis(grid), decision.out_of_fold(grid, "data-1"), "auc").notes
    assert reason in note and "--rerun-stale" not in note
