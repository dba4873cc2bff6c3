"""What limits a conclusion is said, for the methods, datasets and metric that it limits."""

import pandas as pd
import pytest
from pytest import approx

from ensdist import open_cube, stats
from ensdist.cube import Status
from ensdist.stats.analysis import Analysis
from ensdist.store.manifest import Reuse
from tests.stats.cubes import make_cube, mark, wide, with_study

CUBE = make_cube(["Bag", "BagET", "Logb", "Mine"], datasets=8)


def kinds(source, **selection):
    return [caveat.kind for caveat in stats.caveats(source, **selection)]


@pytest.mark.parametrize(
    "selection", [{}, {"metric": "rms", "calibration": "isotonic"}, {"datasets": ["d1"]}]
)
def test_a_sound_study_has_none(selection):
    assert stats.caveats(with_study(CUBE), **selection) == []


@pytest.mark.parametrize(
    ("study", "kind", "words", "spared"),
    [
        (
            {"datasets": {"d0": {"classes": {"no": 186, "yes": 14}}}},
            "imbalance",
            r"accuracy (uncalibrated) misleads on 1 of 8 datasets",
            {"metric": "auc"},
        ),
        (
            {"datasets": {"d0": {"width": 406}}, "methods": {"Mine": {"raw": True}}},
            "filter",
            "100 of the 406 encoded features of d0, for Bag, BagET and Logb; Mine saw all",
            {"datasets": ["d1"]},
        ),
        (
            {"methods": {"Logb": {"code": "Logb revision 2"}}},
            "fault",
            "The stored results of Logb are known to be wrong: a floor",
            {"methods": ["Bag", "BagET", "Mine"]},
        ),
        (
            {"datasets": {"d0": {"warnings": ["Column 'x' gives the target away."]}}},
            "data",
            "In d0: Column 'x' gives",
            {"datasets": ["d1"]},
        ),
    ],
)
def test_a_flaw_is_named_where_it_matters_and_not_elsewhere(study, kind, words, spared):
    cube = with_study(CUBE, **study)
    (caveat,) = stats.caveats(cube)
    assert (caveat.kind, words in caveat.text) == (kind, True)
    assert kind not in kinds(cube, **spared)


def test_missing_probabilities_limit_only_the_metrics_that_need_them():
    cube = with_study(CUBE, methods={"Mine": {"output": "decision_function"}})
    (caveat,) = stats.caveats(cube, metric="log_loss")
    assert (caveat.kind, caveat.metric, caveat.calibration) == ("probabilities", "log_loss", "none")
    assert kinds(cube, metric="auc") == kinds(cube, metric="rms", calibration="isotonic") == []


def test_the_papers_results_tell_of_their_leak():
    assert "leak" in kinds(open_cube("paper-results"))


def test_a_narrow_result_of_the_corrected_test_is_called_doubtful():
    def notes(lead):
        a = [0.8 + lead + noise for noise in (-0.02, -0.01, 0, 0.01, 0.02)]
        result = stats.compare(pd.DataFrame({"fold": range(5), "A": a, "B": 0.8}))
        return round(result.pairs["p"].item(), 3), ["doubtful" in note for note in result.notes]

    assert [notes(lead) for lead in (0.01, 0.035, 0.08)] == [
        (0.399, []),
        (0.03, [True]),
        (0.002, []),
    ]


def test_with_nothing_finished_the_caveat_is_the_reason():
    assert "pending" in stats.caveats(mark(CUBE, Status.PENDING))[0].text


def test_effects_say_when_nothing_could_be_significant_and_test_the_folds_of_one_dataset():
    few = stats.base_effect(CUBE, datasets=["d0", "d1", "d2"])
    assert "too few datasets for any such change" in few.attrs["finding"]
    one = stats.select_scores(CUBE, datasets=["d0"], methods=["Bag", "BagET"])
    assert stats.base_effect(one)["p"].item() == approx(stats.compare(one).pairs["p"].item())

    twins = CUBE["acc"].sel(dataset="d0", algorithm="Mine", base="none").to_series().unstack(0)
    expected = stats.fold_tests(twins, a="isotonic", b="none")["p"].item()
    effect = stats.calibration_effect(CUBE, datasets=["d0"], methods=["Mine"])
    assert effect["p"].item() == approx(expected)
    assert "corrected t-test" in effect.attrs["finding"]


def test_a_method_that_ranks_last_is_named_and_counted_truly():
    cube = mark(CUBE, Status.FAILED, dataset="d3", algorithm="Bag", base="ET", repeat=0, fold=0)
    analysis = Analysis(stats.by_method(cube), {"missing": "rank-last"})
    assert "a score or a time on some dataset: BagET." in analysis.cost.attrs["caption"]
    effect = analysis.base_effect
    assert effect.loc["Bag", ["wins", "ties", "losses"]].sum() == effect.loc["Bag", "n"] == 7
    assert "N = 7 of 8 datasets" in effect.attrs["finding"]
    assert "N = 8 datasets, but 7 for BagET" in analysis.calibration_effect.attrs["finding"]
    caption = stats.fold_tests(analysis.scores, a="Bag", b="BagET").attrs["caption"]
    assert caption.endswith("N = 7 of 8 datasets. No test on d3, for lack of scores.")
    assert (
        "BagET lacks scores, that is a loss with no test"
        in stats.win_tie_loss(analysis.scores).attrs["caption"]
    )


def test_twins_are_paired_under_any_name_if_their_settings_agree():
    assert stats.base_effect(wide([[0.8, 0.9]] * 2, ["RF", "RFET"]))["et"].tolist() == ["RFET"]
    cube = make_cube(["Bag", "AdET", "RotET"])
    cube["method"].loc["Ad", "ET"] = "Bag on ET"
    methods = {
        "Bag on ET": {"origin": "Bag"},
        "RotET": {"origin": "Bag", "params": {"max_tries": 2}},
    }
    effect = stats.base_effect(with_study(cube, methods=methods))
    assert effect[["et", "dt"]].to_numpy().tolist() == [["Bag on ET", "Bag"]]


def test_reused_times_are_not_set_beside_new_ones_in_silence():
    reuse = {"reused": Reuse(study="uci", versions={}, machine="a server")}
    cube = with_study(CUBE, methods=dict.fromkeys(["Bag", "BagET", "Logb"], reuse))
    caption = stats.fit_cost(cube).attrs["caption"]
    assert "in uci (a server)" in caption
    assert "Mine in this study" in caption
    assert "machines" not in stats.fit_cost(cube, methods=["Bag", "Logb"]).attrs["caption"]
