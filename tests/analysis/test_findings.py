"""The findings give one conclusion, by a test that judges each pair by its own scores."""

import re

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from pytest import approx

from ensdist import open_cube, stats
from ensdist.analysis.analysis import Analysis
from ensdist.analysis.sentences import pair_findings
from ensdist.errors import InputError
from tests.analysis.cubes import make_cube, wide, with_study


def ladder(n_datasets, n_methods):
    """Methods in one order on every dataset, by margins that differ."""
    steps = np.outer(np.linspace(0.001, 0.002, n_datasets), np.arange(n_methods))
    return wide(0.9 - steps, [f"m{i}" for i in range(n_methods)])


def test_a_method_that_always_wins_is_better_however_many_others_there_are():
    result = stats.compare(ladder(50, 26))
    assert (result.test, result.pair("m0", "m1")["winner"]) == ("wilcoxon", "m0")
    assert stats.compare(ladder(50, 26), test="nemenyi").pair("m0", "m1")["winner"] == ""


def test_the_study_chooses_the_test_and_the_reader_overrides_it():
    cube = with_study(make_cube(["A", "B", "C"]), analysis={"test": "nemenyi"})
    assert stats.compare(cube).test == stats.compare(cube["acc"]).test == "nemenyi"
    assert stats.compare(cube, test="wilcoxon").test == "wilcoxon"
    assert stats.compare(cube, methods=["A", "B"]).test == "wilcoxon"
    assert stats.compare(open_cube("paper-results")).test == "nemenyi"


@pytest.mark.parametrize("test", ["wilcoxon", "nemenyi"])
def test_a_pairs_own_p_does_not_depend_on_the_other_methods(test):
    rng = np.random.default_rng(0)
    table = wide(rng.uniform(0.7, 0.71, (20, 10)), "ABCDEFGHIJ")
    # A wins often and narrowly, with every other method between it and B. It loses by far more.
    table["A"] = 0.71
    table["B"] = (
        0.7 - rng.uniform(0, 0.001, 20) + np.arange(20) % 3 // 2 * rng.uniform(0.1, 0.2, 20)
    )
    own = pair_findings(stats.compare(table, test=test), "A", "B")[-1]
    expected = scipy.stats.wilcoxon(table["A"], table["B"]).pvalue
    assert expected > 0.5
    assert float(re.search(r"own p = ([\d.]+)", own)[1]) == approx(expected, abs=5e-4)


def test_a_significant_pair_is_not_contradicted_by_friedmans_test():
    rng = np.random.default_rng(1)
    table = wide(rng.uniform(0.6, 0.9, (30, 5)), "ABCDE")
    table["B"] = table["A"] - 0.001
    result = stats.compare(table)
    assert (result.friedman.p > 0.05, result.pair("A", "B")["winner"]) == (True, "A")
    assert "Friedman" not in " ".join([*stats.findings(result), *result.notes])


@pytest.mark.parametrize("test", ["wilcoxon", "nemenyi"])
@pytest.mark.parametrize(("n", "k"), [(2, 27), (2, 8), (3, 3)])
def test_the_datasets_that_it_is_said_to_take_are_just_enough(test, n, k):
    options = {"test": test, "alpha": 0.01}
    finding = stats.findings(stats.compare(ladder(n, k), **options))[-1]
    assert "no difference could have been found" in finding
    needed = int(re.search(r"at least (\d+) datasets", finding)[1])
    assert stats.compare(ladder(needed, k), **options).worse
    assert not stats.compare(ladder(needed - 1, k), **options).worse


def test_too_many_methods_for_the_datasets_are_not_called_alike():
    cube = make_cube(["Rot", "Bag", "Ad", "RF", "Rotb", "ArcX4", "Logb", "Mine"], datasets=8)
    cube["acc"].loc[{"algorithm": "Mine"}] -= 0.3
    result = stats.compare(with_study(cube))
    text = " ".join(stats.findings(result))
    assert "It takes at least 11 datasets, or at most 4 methods." in text
    assert "Mine wins on 0 datasets, ties on 0 and loses on 8" in text
    assert "told apart" not in text
    assert "could have been found" in pair_findings(result, "Mine", "RF")[0]
    assert stats.compare(ladder(8, 4)).worse
    assert not stats.compare(ladder(8, 5)).worse


def test_a_control_needs_fewer_datasets_and_says_when_it_lacks_them():
    rivals = stats.against_control(ladder(6, 27), control="m26")
    assert "at least 11 datasets, or at most 2 methods" in rivals.attrs["caption"]
    assert (stats.against_control(ladder(11, 27), control="m26")["winner"] != "").all()


def test_with_a_control_its_test_alone_gives_the_finding():
    analysis = Analysis(stats.by_method(ladder(11, 27)), control="m26")
    assert not analysis.comparison.worse
    assert analysis.answer == (
        "m26 ranks 27th of 27 methods by score on 11 datasets, and is significantly worse than all "
        "the others."
    )
    assert "m13" not in " ".join(analysis.findings)


def test_the_answer_is_about_the_users_own_method():
    cube = make_cube(["Bag", "RF", "Rot", "Mine"], datasets=12)
    for algorithm, lift in {"Bag": -0.5, "Mine": -0.25, "Rot": 0.2}.items():
        cube["acc"].loc[{"algorithm": algorithm}] += lift
    answer, leader, record, *_ = stats.findings(stats.compare(with_study(cube)))
    assert answer == (
        "Mine ranks 3rd of 4 methods by accuracy (uncalibrated) on 12 datasets, and is "
        "significantly better than Bag, but worse than Rot and RF."
    )
    assert leader == "Rot ranks first, and is significantly better than RF, Mine and Bag."
    assert record == "Against Rot, Mine wins on 0 datasets, ties on 0 and loses on 12."


def test_a_best_mean_that_does_not_rank_first_is_explained():
    table = wide([[0.81, 0.8]] * 4 + [[0.6, 0.9]])
    (sentence,) = [text for text in stats.findings(stats.compare(table)) if "best mean" in text]
    assert sentence.startswith("B has the best mean score (0.82, against 0.768 for A)")
    assert "on only 1 of 5 datasets, but by larger margins, most of all on d4" in sentence
    assert "best mean" not in " ".join(stats.findings(stats.compare(ladder(5, 2))))


@pytest.mark.parametrize("n", [6, 9, 20, 70])
def test_the_interval_across_datasets_holds_the_shifts_that_the_test_accepts(n):
    rng = np.random.default_rng(n)
    table = wide(rng.uniform(0.7, 0.8, (n, 2)))
    pair = stats.compare(table).pair("B", "A")

    def p(shift):
        method = "exact" if n <= 50 else "asymptotic"
        gaps = table["B"] - table["A"] - shift
        return scipy.stats.wilcoxon(gaps, method=method, correction=True).pvalue

    assert p(pair["low"] - 1e-9) <= 0.05 < p(pair["low"] + 1e-9)
    assert p(pair["high"] + 1e-9) <= 0.05 < p(pair["high"] - 1e-9)
    assert p(pair["typical"]) > 0.95


def test_the_interval_agrees_with_the_test_with_ties_and_on_few_datasets():
    rng = np.random.default_rng(0)
    for n in (2, 4, 5, 7, 12, 30):
        table = wide(0.6 + (rng.integers(3, size=(n, 6)) + np.arange(6)) / 50, "ABCDEF")
        errors = stats.compare(1 - table, lower_is_better=True)
        rivals = stats.against_control(table, control="C")
        pairs = pd.concat([stats.compare(table).pairs, errors.pairs, rivals], ignore_index=True)
        is_significant = pairs["winner"] != ""
        assert ((pairs["low"] >= 0) | (pairs["high"] <= 0))[is_significant].all()
        assert ((pairs["low"] <= 0) & (pairs["high"] >= 0))[~is_significant].all()
        assert pairs["typical"].between(pairs["low"] - 1e-12, pairs["high"] + 1e-12).all()


def test_an_interval_stays_within_the_possible_differences():
    pair = stats.compare(wide([[0.9, 0.6], [0.6, 0.9]])).pair("A", "B")
    assert (pair["low"], pair["high"]) == (-1, 1)


def test_two_methods_on_one_dataset_get_the_interval_of_its_t_test():
    cube = make_cube(["A", "B"], datasets=1)
    result, expected = stats.compare(cube), stats.fold_tests(cube, a="B", b="A").iloc[0]
    ends = result.pair("B", "A")[["typical", "low", "high"]]
    assert ends.tolist() == approx(expected[["difference", "low", "high"]].tolist())
    assert "with a 95% interval from" in stats.findings(result)[1]


def test_a_table_gets_the_default_tests_in_every_function():
    assert stats.dominating(ladder(12, 3)) == stats.dominating(ladder(12, 3), test="wilcoxon")
    cube = make_cube(["A", "B"], repeats=10)
    odds = stats.bayesian_correlated_t(cube, a="A", b="B")
    assert odds.equals(stats.bayesian_correlated_t(cube, a="A", b="B", fold_test="conservative"))


@pytest.mark.parametrize("row", [[0.12, 0.08], [3.1, 2.7], [41_000.5, 38_000.5]])
def test_a_bare_frame_that_could_hold_errors_needs_its_direction(row):
    table = wide([row] * 2)
    with pytest.raises(InputError, match="lower_is_better=True"):
        stats.compare(table)
    assert stats.compare(table, lower_is_better=True).best == "B"


def test_a_method_that_is_significantly_worse_does_not_dominate():
    assert stats.dominating(ladder(12, 3), test="wilcoxon") == ["m0"]


def test_the_bayesian_test_of_a_study_agrees_with_its_t_test():
    cube = with_study(make_cube(["A", "B"], repeats=10))
    odds = stats.bayesian_correlated_t(cube, a="A", b="B", rope=0)
    p = stats.fold_tests(cube, a="A", b="B")["p"]
    pd.testing.assert_series_equal(2 * odds[["better", "worse"]].min(axis=1), p, check_names=False)
