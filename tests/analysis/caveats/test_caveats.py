"""What limits a conclusion is said, for the methods, datasets and metric that it limits."""

import pytest
from pytest import approx

from ensdist import open_cube, stats
from ensdist.analysis.analysis import Analysis
from ensdist.cube import Status
from ensdist.models.algorithms import ALGORITHMS
from ensdist.protocol.search.rules import Rule
from ensdist.store.schema.manifest import Reuse
from tests.analysis.cubes import make_cube, mark, wide, with_study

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


def test_only_a_lenient_test_that_was_chosen_gets_a_caveat():
    cube = make_cube(["A", "B"], datasets=1, repeats=3)
    assert stats.compare(cube).notes == ()
    assert "takes repeats for new evidence" in stats.compare(cube, fold_test="corrected").notes[0]
    assert stats.compare(cube.isel(repeat=[0]), fold_test="corrected").notes == ()


def tuned(candidates, label=None, reused=False):
    """The record of a method that tried so many points of its usual space, or of the user's."""
    space = dict(ALGORITHMS[label].space) if label else {"depth": list(range(99))}
    reuse = Reuse(study="uci", versions={}, machine="") if reused else None
    return {"tune": space if candidates else {}, "candidates": candidates, "reused": reuse}


@pytest.mark.parametrize(
    ("methods", "budget", "words"),
    [
        ({"Mine": tuned(30), "SVM": tuned(4, "SVM", True)}, 30, "30 candidates for Mine; 4 cand"),
        ({"Mine": tuned(0), "SVM": tuned(4, "SVM", True)}, 4, "no tuning for Mine; 4 candidates"),
        ({"XGB": tuned(9, "XGB"), "SVM": tuned(4, "SVM", True)}, 9, "9 candidates for XGB; 4"),
        ({"XGB": tuned(9, "XGB"), "SVM": tuned(0, "SVM")}, 9, "no tuning for SVM"),
        ({"XGB": tuned(9, "XGB"), "SVM": tuned(4, "SVM")}, 9, "9 candidates for XGB; 4"),
        ({"Mine": tuned(20), "RF": tuned(0)}, 20, "20 candidates for Mine; no tuning for RF"),
        ({"Mine": tuned(4), "SVM": tuned(4, "SVM", True), "RF": tuned(0)}, 4, None),
        ({"XGB": tuned(20, "XGB"), "Swt": tuned(9, "Swt"), "RF": tuned(0)}, 20, None),
        ({"Mine": tuned(20), "Majority": tuned(0)}, 20, None),
    ],
)
def test_budgets_are_stated_when_they_differ(methods, budget, words):
    cube = with_study(make_cube(list(methods)), methods=methods, candidates=budget)
    stated = [caveat.text for caveat in stats.caveats(cube) if caveat.kind == "budget"]
    assert [words in text for text in stated] == ([True] if words else [])


def test_an_ensemble_has_its_members_budgets_and_imported_predictions_have_none():
    methods = {
        "Mine": tuned(30),
        "SVM": tuned(4, "SVM", True),
        "Blend": {"rule": Rule(kind="ensemble_of", members=("SVM",))},
        "From R": {"rule": Rule(kind="predictions")},
    }
    cube = with_study(make_cube(list(methods), datasets=8), methods=methods, candidates=30)
    (unequal,) = stats.caveats(cube, methods=["Mine", "Blend"])
    assert "30 candidates for Mine; 4 candidates for SVM." in unequal.text
    assert kinds(cube, methods=["SVM", "Blend"]) == []
    (unknown,) = stats.caveats(cube, methods=["Mine", "From R"])
    assert "From R were imported, so their tuning budget is not known" in unknown.text

    calibrated = stats.select_scores(cube, calibration="isotonic")
    assert ("From R" in calibrated.methods, calibrated.gaps.empty) == (False, True)
    assert "imported" in [caveat.kind for caveat in calibrated.caveats]


@pytest.mark.parametrize("metric", ["sensitivity", "specificity", "precision", "f1", "pr_auc"])
def test_a_metric_of_the_positive_class_names_it(metric):
    cube = with_study(CUBE, {"d0": {"classes": {"healthy": 120, "cancer": 80}}})
    alone = stats.compare(cube, metric=metric, datasets=["d0"])
    assert "with 'cancer' as positive" in stats.findings(alone)[0]
    (caveat,) = stats.caveats(cube, metric=metric)
    assert "'cancer' in d0, 'yes' in d1" in caveat.text
    assert "'yes' in d7" in caveat.text
    assert "positive" not in stats.select_scores(cube, metric="auc", datasets=["d0"]).title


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
    assert "conservative Nadeau-Bengio t-test" in effect.attrs["finding"]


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
