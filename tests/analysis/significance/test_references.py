"""Random tables must give what other libraries, or a slow and obvious version, give."""

from itertools import combinations, product

import baycomp
import numpy as np
import pandas as pd
import pytest
import scikit_posthocs
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from pytest import approx
from statsmodels.stats.multitest import multipletests

from ensdist import stats
from ensdist.analysis.significance.groups import find_groups
from ensdist.analysis.significance.paired import holm, signed_rank_test
from ensdist.analysis.significance.ranks import nemenyi_p
from tests.analysis.cubes import make_cube, wide

seeds = st.integers(0, 10_000)


def tied_tables(max_datasets=12):
    shapes = st.tuples(st.integers(2, max_datasets), st.integers(3, 6))
    cells = arrays(int, shapes, elements=st.integers(0, 8), fill=st.nothing())
    return cells.map(lambda rows: wide(rows / 8, "ABCDEF"))


def distinct_table(seed, datasets=12, methods=4):
    skill = np.linspace(0, 0.1, methods)
    return wide(np.random.default_rng(seed).normal(0.7 + skill, 0.05, (datasets, methods)), "ABCDE")


@pytest.mark.system
@given(tied_tables())
def test_ranks_and_nemenyi_agree_with_pandas_and_posthocs(table):
    result = stats.compare(table, test="nemenyi", lower_is_better=False)
    assert result.ranks.to_dict() == approx(table.rank(axis=1, ascending=False).mean().to_dict())
    expected = scikit_posthocs.posthoc_nemenyi_friedman(table)
    for pair in result.pairs.itertuples():
        assert pair.p == approx(expected.loc[pair.a, pair.b], abs=1e-9)
        assert bool(pair.winner) == (result.ranks[pair.b] - result.ranks[pair.a] > result.cd)


@pytest.mark.parametrize("methods", [2, 20, 500])
def test_nemenyi_p_agrees_with_scipy_for_many_methods(methods):
    z = np.linspace(0, 7, 15)
    expected = scipy.stats.studentized_range.sf(z * np.sqrt(2), methods, np.inf)
    assert_allclose(nemenyi_p(z, methods), expected, atol=1e-10)


@pytest.mark.system
@given(seeds)
def test_friedman_agrees_with_scipy_without_ties(seed):
    table = distinct_table(seed)
    ours = stats.friedman(table)
    assert (ours.chi2, ours.p) == approx(tuple(scipy.stats.friedmanchisquare(*table.to_numpy().T)))


@settings(max_examples=4)  # statsmodels collects garbage on every call
@given(seeds)
def test_wilcoxon_with_holm_agrees_with_scipy_and_statsmodels(seed):
    table = distinct_table(seed)
    pairs = stats.compare(table, test="wilcoxon").pairs
    raw = [scipy.stats.wilcoxon(table[a], table[b]).pvalue for a, b in pairs[["a", "b"]].values]
    assert_allclose(pairs["p_raw"], raw)
    assert_allclose(pairs["p"], multipletests(raw, method="holm")[1])


@pytest.mark.system
@given(tied_tables(max_datasets=9))
def test_wilcoxon_with_ties_and_zeros_is_the_share_of_all_sign_flips(table):
    difference = (table["A"] - table["B"]).to_numpy()
    ranks = scipy.stats.rankdata(abs(difference)) * np.sign(difference)
    flips = np.array(list(product((-1, 1), repeat=len(ranks)))) @ ranks
    p = stats.compare(table[["A", "B"]], lower_is_better=False).pairs["p"].item()
    assert p == approx(np.mean(abs(flips) >= abs(ranks.sum())))


@given(seeds)
def test_wilcoxon_on_many_datasets_agrees_with_scipys_approximation(seed):
    a, b = np.random.default_rng(seed).integers(0, 16, (2, 1, 70)) / 16
    expected = scipy.stats.wilcoxon(a[0], b[0], "pratt", correction=True, method="asymptotic")
    assert signed_rank_test(a, b)[2].item() == approx(expected.pvalue)


def test_holm_agrees_with_statsmodels_on_tied_and_extreme_values():
    p = [0.01, 0.04, 0.04, 0.0, 0.012, 0.9, 0.3, 0.011]
    assert_allclose(holm(p), multipletests(p, method="holm")[1])


def test_an_interval_against_a_control_holds_the_shifts_that_scipy_does_not_reject():
    leads = np.array([0, 0.01, 0.03, 0.2])
    table = wide(np.random.default_rng(0).uniform(0.6, 0.7, (15, 4)) + leads, "ABCD")
    rivals = stats.against_control(table, control="B", alpha=0.1)
    assert (rivals["winner"] != "").sum() == 1
    for rival, row in rivals.iterrows():
        gaps = table["B"] - table[rival]
        for end, outward in ((row["low"], -1e-9), (row["high"], 1e-9)):
            inside, outside = (scipy.stats.wilcoxon(gaps - end - x) for x in (-outward, outward))
            assert outside.pvalue <= 0.1 / 2 < inside.pvalue
        assert row["difference"] == approx(gaps.mean())
        assert row["wins"] == (table["B"] > table[rival]).sum()


@pytest.mark.parametrize(("wins", "n"), [(3, 3), (5, 6), (12, 40)])
def test_rank_intervals_of_two_methods_are_clopper_and_pearsons(wins, n):
    table = wide([[0.9, 0.8]] * wins + [[0.8, 0.9]] * (n - wins))
    row = stats.leaderboard(table, draws=40_000).loc["B"]
    expected = scipy.stats.binomtest(wins, n).proportion_ci(0.95, "exact")
    assert (row["low"] - 1, row["high"] - 1) == approx(tuple(expected), abs=0.01)


def test_rank_intervals_cover_a_leader_that_seldom_loses_on_few_datasets():
    rng, skill = np.random.default_rng(0), np.array([2.5, 0, 0, 0])
    truth = 1 + 3 * scipy.stats.norm.cdf(-2.5 / np.sqrt(2))
    tables = (wide(skill + rng.normal(size=(5, 4)), "ABCD") for _ in range(20))
    rows = [stats.leaderboard(table).loc["A"] for table in tables]
    assert any(row["rank"] == 1 for row in rows)
    assert sum(row["low"] <= truth <= row["high"] for row in rows) >= 19


def test_tests_on_folds_agree_with_scipy_and_baycomp():
    cube = make_cube(["A", "B"], repeats=3)
    paired = stats.fold_tests(cube, a="A", b="B", fold_test="paired")
    corrected = stats.fold_tests(cube, a="A", b="B", fold_test="corrected")
    bayesian = stats.bayesian_correlated_t(cube, a="A", b="B", fold_test="corrected")
    for dataset in cube["dataset"].values:
        a, b = cube["acc"].sel(dataset=dataset, calibration="none").values.reshape(2, -1)
        assert paired.loc[dataset, "p"] == approx(scipy.stats.ttest_rel(a, b).pvalue)
        assert corrected.loc[dataset, "p"] == approx(2 * min(baycomp.two_on_single(a, b, runs=3)))
        assert_allclose(bayesian.loc[dataset], baycomp.two_on_single(a, b, 0.01, runs=3), atol=1e-9)


def test_bayesian_signed_rank_agrees_with_baycomp_in_either_direction():
    table = distinct_table(2)
    a, b = table["B"].to_numpy(), table["C"].to_numpy()
    expected = baycomp.SignedRankTest.probs(a, b, 0.02, nsamples=5000, random_state=0)
    ours = stats.bayesian_signed_rank(table, a="B", b="C", rope=0.02)
    assert_allclose(ours, expected, atol=0.025)
    mirrored = stats.bayesian_signed_rank(1 - table, a="B", b="C", rope=0.02, lower_is_better=True)
    assert_allclose(mirrored, ours)


@given(arrays(bool, (7, 7), fill=st.nothing()))
def test_methods_share_a_group_exactly_when_alike(upper):
    alike = np.triu(upper, 1) | np.triu(upper, 1).T
    groups = find_groups(range(7), alike)
    for a, b in combinations(range(7), 2):
        assert any(a in group and b in group for group in groups) == alike[a, b]
    assert not any(alike[list(group)].all(axis=0).any() for group in groups)


def test_wins_and_dominating_methods_follow_the_papers_rule():
    cube = make_cube(list("ABCDEF"), datasets=12, seed=3, alpha=0.1, fold_test="paired")
    rms = cube["rms"].sel(calibration="none").values.reshape(12, 6, -1)
    scores = stats.select_scores(cube, metric="rms")
    counts = stats.win_tie_loss(scores)
    beats = pd.DataFrame(False, list("ABCDEF"), list("ABCDEF"))
    for (i, a), (j, b) in product(enumerate("ABCDEF"), repeat=2):
        if a != b:
            t, p = scipy.stats.ttest_rel(rms[:, i], rms[:, j], axis=1)
            wins, ties = ((p < 0.05) & (t < 0)).sum(), (p >= 0.05).sum()
            beats.loc[a, b] = scipy.stats.binom.sf(wins + ties // 2 - 1, 12, 0.5) <= 0.1
            assert counts.loc[a, b].tolist() == [wins, ties, 12 - wins - ties, beats.loc[a, b]]
    result = stats.compare(scores, test="nemenyi")
    leaders = [method for method in result.ranks.index if method not in result.worse]
    unbeaten = [method for method in leaders if not beats.loc[leaders, method].any()]
    assert stats.dominating(scores) == unbeaten != leaders
