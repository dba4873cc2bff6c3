"""Advice on tuning can be followed, and what went wrong in a search is reported."""

import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

import ensdist
from ensdist import stats
from ensdist.analysis.analysis import Analysis
from ensdist.analysis.caveats.tuning import (
    failed_candidates,
    range_warnings,
    tuned_values,
    tuning_warnings,
)
from ensdist.models.algorithms import ALGORITHMS
from ensdist.store.schema.manifest import MethodRecord


def advice(tune, winners):
    blank = {"algorithm": "M", "base": "none", "origin": "", "params": {}, "raw": False, "code": ""}
    return range_warnings("M", MethodRecord(tune=tune, is_own=True, **blank), winners)


@pytest.mark.parametrize(
    ("name", "end", "can_widen"),
    [
        ("num_leaves", "low", False),
        ("min_child_samples", "low", False),
        ("reg_lambda", "low", False),
        ("subsample", "high", False),
        ("colsample_bytree", "high", False),
        ("num_leaves", "high", True),
        ("subsample", "low", True),
        ("learning_rate", "low", True),
    ],
)
def test_a_wider_range_is_advised_only_where_the_library_allows_one(name, end, can_widen):
    space = dict(ALGORITHMS["LGBM"].space)
    assert len(advice(space, [{name: space[name][end]}] * 5)) == can_widen


def test_a_few_or_scattered_winners_give_no_advice():
    tune = {"C": [0.001, 0.01, 0.1, 1]}
    assert advice(tune, [{"C": 1}] * 2) == advice(tune, [{"C": C} for C in tune["C"]]) == []
    (text,) = advice(tune, [{"C": 1}] * 4 + [{"C": 0.1}])
    assert text.startswith("In 4 of the 5 searches of M, the best C lay at the upper end")


@pytest.fixture(scope="module")
def cube(tmp_path_factory):
    model = LogisticRegression(C=1.0)
    methods = [
        {
            "name": "Tiny",
            "estimator": model,
            "tune": {"C": {"low": 1e-6, "high": 1e-4, "log": True}},
        },
        {"name": "Bad", "estimator": model, "tune": {"C": [-1.0, 0.5, 2.0, 8.0]}},
        {"name": "Picked", "best_of": ["Tiny", "Bad"]},
    ]
    protocol = {"repeats": 1, "folds": 3, "inner_folds": 2, "candidates": 4}
    protocol |= {"budgets": [1, 2], "variants": ["default"]}
    data = {"toy": make_classification(90, 5, random_state=0)}
    study = ensdist.Study(data, methods, protocol=protocol)
    return ensdist.run(study, tmp_path_factory.mktemp("tuning") / "store.zarr", workers=0)


def test_a_default_that_wins_is_given_with_its_value_and_its_place(cube):
    analysis = Analysis(stats.by_method(cube), {"methods": ["Tiny"]})
    assert tuned_values(analysis)[["value", "is_default"]].to_numpy().tolist() == [[1.0, True]] * 3
    (text,) = tuning_warnings(analysis)
    assert "won 3 of its 3 searches. The default C = 1 lies outside the range searched" in text


def test_failed_candidates_are_counted_with_their_cause(cube):
    analysis = Analysis(stats.by_method(cube))
    # Each of the three searches also tries the default, which the smaller budgets need.
    (row,) = failed_candidates(analysis).itertuples()
    assert (row.method, row.failed, row.tried, "'C'" in row.message) == ("Bad", 3, 15, True)
    assert tuning_warnings(analysis)[0].startswith("3 of the 15 candidates of Bad on toy failed")


def test_variants_and_choices_do_not_count_as_untuned(cube):
    assert "budget" not in [caveat.kind for caveat in stats.caveats(cube)]


def test_a_budget_curve_runs_from_the_default_to_the_tuned_score(cube):
    curves, means = stats.budget_curves(cube), stats.select_scores(cube).mean
    assert (curves.index.tolist(), curves.columns.tolist()) == ([1, 2, 4], ["Tiny", "Bad"])
    assert curves.loc[4].tolist() == pytest.approx(means[["Tiny", "Bad"]].tolist())
    assert curves.loc[1, "Tiny"] == pytest.approx(means["Tiny (default)"])
