"""Variants, budgets, `best_of` and `ensemble_of`, against studies and code that spell them out."""

import re
import shutil
import time

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.dummy import DummyClassifier
from sklearn.metrics import brier_score_loss, mean_squared_error, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import ensdist
from ensdist import InputError, Study, make_plan, open_curves, read_choices
from ensdist.cube import Status
from ensdist.engine.executors import executor
from ensdist.engine.fit.fitting import Configuration
from ensdist.engine.run import write_buffer
from ensdist.engine.run.schedule import Schedule
from ensdist.protocol import Role
from ensdist.protocol.search.greedy import select_greedily
from ensdist.store import read_searches, read_trials
from ensdist.store.files.location import locate
from ensdist.store.read.reader import stored_manifest
from ensdist.store.read.run_state import read_state
from ensdist.store.read.verifying import verify
from ensdist.tasks import CLASSIFICATION, REGRESSION
from ensdist.tasks.metrics.mixtures import estimate_for
from ensdist.tasks.metrics.table import METRICS
from tests.engine.run.conftest import TIMES, count, files, results, run
from tests.protocol.search.conftest import MODELS, fits, prepared, spy, table
from tests.store.test_stopping import stops

DATA = table().drop(columns="number")
NEIGHBOURS = [1, 3, 9, 27]
NEAR = {"name": "Near", "estimator": KNeighborsClassifier, "tune": {"n_neighbors": NEIGHBOURS}}
BAYES = {"name": "Bayes", "estimator": GaussianNB}
PICKED = {"name": "Picked", "best_of": ["Near", "Bayes"]}
BLEND = {"name": "Blend", "ensemble_of": ["Near", "Bayes"]}
ALL_RULES = {"variants": ["default", "ensembled"], "budgets": [1, 3]}


def study(methods, data=DATA, **options):
    protocol = {"repeats": 1, "folds": 3, "inner_folds": 2} | options.pop("protocol", {})
    return Study({"d": data}, methods, protocol=protocol, **options)


def whole_study(**options):
    return study([NEAR, BAYES, PICKED, BLEND], protocol=ALL_RULES, **options)


def of(cube, name):
    """One method's cells, without their labels, its times, or its name."""
    cells = cube.sel(algorithm=name, base="none", drop=True)
    return cells.drop_vars([*TIMES, "method"], errors="ignore")


def assert_same(store, expected):
    xr.testing.assert_equal(*(results(ensdist.open_cube(each)) for each in (store, expected)))
    curves = [open_curves(each, over="budget").sortby("algorithm") for each in (store, expected)]
    xr.testing.assert_equal(*curves)
    choices = [read_choices(each) for each in (store, expected)]
    pd.testing.assert_frame_equal(
        *(each.sort_values("method", kind="stable", ignore_index=True) for each in choices)
    )
    assert not verify(store)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    store = tmp_path_factory.mktemp("rules") / "whole.zarr"
    run(whole_study(), store)
    return store


def inner_splits(tmp_path, data, fold):
    methods = [BAYES | {"estimator": KNeighborsRegressor}] if data.y.dtype == float else [BAYES]
    return prepared(study(methods, data), tmp_path)[1].inner_splits(0, fold)


def naive_ensemble(models, data, splits, test, predict, loss):
    """Caruana's selection with scikit-learn's models and metrics. Returns the test prediction."""
    X, y = data.drop(columns="y").to_numpy(), data.y.to_numpy()
    unseen = np.concatenate([rows for _, rows in splits])
    out_of_fold, tested = [], []
    for model in models:
        said = [
            (predict(model.fit(X[train], y[train]), X[rows]), predict(model, X[test]))
            for train, rows in splits
        ]
        out_of_fold.append(np.concatenate([inner for inner, _ in said]))
        tested.append(np.mean([outer for _, outer in said], axis=0))
    chosen, losses = [], []
    for _ in range(40):
        means = [
            np.mean([out_of_fold[i] for i in [*chosen, new]], axis=0) for new in range(len(models))
        ]
        tried = [loss(y[unseen], mean) for mean in means]
        chosen.append(int(np.argmin(tried)))
        losses.append(min(tried))
    return np.mean([tested[i] for i in chosen[: np.argmin(losses) + 1]], axis=0)


def test_rules_change_no_score_of_their_members(whole, tmp_path):
    plain, cube = run(study([NEAR, BAYES]), tmp_path / "s.zarr"), ensdist.open_cube(whole)
    assert cube.method.values.ravel().tolist() == [
        "Near", "Near (default)", "Near (ensembled)", "Bayes", "Picked", "Blend",
    ]  # fmt: skip
    for name in ("Near", "Bayes"):
        xr.testing.assert_equal(of(cube, name), of(plain, name))
    assert make_plan(whole_study(), whole).fits == 0
    before = files(whole)
    run(whole_study(), whole)
    assert files(whole) == before


def test_the_default_variant_is_the_method_untuned_with_its_seed(tmp_path):
    entry = {"name": "Tree", "estimator": "sklearn.tree:ExtraTreeClassifier"}
    tuned = study([entry | {"tune": {"max_depth": [1, 2]}}], protocol={"variants": ["default"]})
    cube, plain = run(tuned, tmp_path / "a.zarr"), run(study([entry]), tmp_path / "b.zarr")
    xr.testing.assert_equal(of(cube, "Tree (default)"), of(plain, "Tree"))


@pytest.mark.parametrize("scheme", ["nested", pytest.param("holdout", marks=pytest.mark.system)])
def test_the_default_variant_shares_the_fit_of_the_first_leader(tmp_path, monkeypatch, scheme):
    made, fit_outer = [], Configuration.fit_outer

    def noting(self, repeat, fold):
        made.append((self.method.name, self.candidate))
        return fit_outer(self, repeat, fold)

    monkeypatch.setattr(Configuration, "fit_outer", noting)
    entry = {"method": "RF", "tune": {"max_features": [1, 2]}}
    protocol = {"scheme": scheme, "trees": 3, "variants": ["default"]}
    cube = run(study([entry], protocol=protocol | {"budgets": [1]}), tmp_path / "a.zarr")
    assert made.count(("RF", -1)) == 3 and ("RF (default)", None) not in made
    alone = run(study([entry], protocol=protocol), tmp_path / "b.zarr")
    assert made.count(("RF (default)", None)) == 3
    xr.testing.assert_equal(results(cube), results(alone))


def test_a_default_variant_with_another_number_of_trees_is_fitted_itself(tmp_path):
    entry = {"method": "RF", "tune": {"n_estimators": [1, 2]}}
    protocol = {"trees": 3, "folds": 2, "variants": ["default"], "budgets": [1]}
    cube = run(study([entry], protocol=protocol), tmp_path / "s.zarr")
    assert (cube.n_members.sel(algorithm="RF (default)") == 3).all()


@pytest.mark.parametrize(
    ("metric", "n_classes"), [("rms", 3), ("log_loss", 2), ("error", 4), ("error", 0), ("r2", 0)]
)
def test_the_shortcut_of_a_metric_selects_the_same_ensemble(metric, n_classes):
    rng, task = np.random.default_rng(0), CLASSIFICATION if n_classes else REGRESSION
    y = rng.integers(n_classes, size=50) if n_classes else 1e6 + rng.normal(size=50)
    said = [rng.dirichlet(np.ones(n_classes), 50) if n_classes else y + rng.normal(size=50)
            for _ in range(6)]  # fmt: skip
    said += [said[0].copy(), said[1].round()]
    sign, calls = -1 if metric == "r2" else 1, []

    def loss(mean):
        calls.append(1)
        return sign * METRICS[metric].function(y, task.prediction(mean))

    counts = select_greedily(said, loss, estimate_for(metric, said, y))
    assert len(calls) <= 2 * 40 and np.count_nonzero(counts) > 2
    assert counts == select_greedily(said, loss)


@pytest.mark.parametrize("scheme", ["nested", pytest.param("holdout", marks=pytest.mark.system)])
def test_a_point_of_a_budget_curve_is_a_study_with_that_many_candidates(tmp_path, scheme):
    """The search of 4 tries the whole grid. Smaller ones start from the defaults, and draw."""
    protocol = {"scheme": scheme, "candidates": 3}
    run(study([NEAR, BAYES], protocol=protocol | {"budgets": [1, 2, 4]}), tmp_path / "s.zarr")
    curves = open_curves(tmp_path / "s.zarr", over="budget")
    assert curves.budget.values.tolist() == [1, 2, 4]
    assert curves.rms.sel(algorithm="Bayes").isnull().all()
    for budget in (1, 2, 4):
        cube = run(
            study([NEAR], protocol=protocol | {"candidates": budget}), tmp_path / f"{budget}"
        )
        point = of(curves.sel(budget=budget, drop=True), "Near")
        xr.testing.assert_equal(point, of(cube, "Near")[list(point)])


def test_an_ensemble_is_what_a_naive_selection_gives(whole, tmp_path):
    neighbours = [KNeighborsClassifier(k) for k in NEIGHBOURS]
    for name, models in {
        "Near (ensembled)": neighbours,
        "Blend": [*neighbours, GaussianNB()],
    }.items():
        for trial in read_trials(whole, "d", name):
            expected = naive_ensemble(
                models,
                DATA,
                inner_splits(tmp_path, DATA, trial.fold),
                trial.rows,
                lambda model, X: model.predict_proba(X)[:, 1],
                lambda y, proba: np.mean((y - proba) ** 2),
            )
            np.testing.assert_allclose(trial.test.proba[:, 1], expected, atol=1e-12)
            stored = of(ensdist.open_cube(whole), name).rms.sel(fold=trial.fold).item()
            assert stored == pytest.approx(brier_score_loss(trial.y, expected) ** 0.5)
    weights = read_choices(whole).groupby(["method", "fold"]).weight
    assert np.allclose(weights.sum(), 1) and weights.count().max() > 1


@pytest.mark.parametrize("metric", ["auc", "error"])
def test_a_constant_member_does_not_flatten_an_ensemble_that_is_tuned_by_auc(tmp_path, metric):
    data, members = DATA[:-5], {"Bayes": GaussianNB(), "Constant": DummyClassifier()}
    blend = {"name": "Blend", "ensemble_of": list(members)}
    store = tmp_path / "s.zarr"
    run(study([BAYES, "Constant", blend], data, protocol={"tune_metric": metric}), store)
    assert read_choices(store).member.tolist() == ["Bayes"] * 3
    shrinkage = []
    for trial in read_trials(store, "d", "Blend"):
        with_constant = naive_ensemble(
            members.values(),
            data,
            inner_splits(tmp_path, data, trial.fold),
            trial.rows,
            lambda model, X: model.predict_proba(X)[:, 1],
            lambda y, proba: -roc_auc_score(y, proba),
        )
        ours = trial.test.proba[:, 1]
        assert roc_auc_score(trial.y, ours) == roc_auc_score(trial.y, with_constant)
        shrinkage.append(with_constant.std() / ours.std())
    assert min(shrinkage) < 0.8


def test_rules_work_for_regression_and_leave_out_members_of_the_other_task(tmp_path):
    values = DATA.assign(y=DATA.x0 * DATA.x1 + DATA.x2)
    regressor = NEAR | {"name": "Mean", "estimator": KNeighborsRegressor}
    both = {"best_of": ["Near", "Mean"], "name": "Either"}
    protocol = {"repeats": 1, "folds": 3, "inner_folds": 2} | ALL_RULES
    store = tmp_path / "s.zarr"
    cube = run(Study({"c": DATA, "d": values}, [NEAR, regressor, both], protocol=protocol), store)
    assert count(cube, Status.NOT_PLANNED, dataset="d", algorithm="Near (ensembled)") == 3
    for dataset, member in {"c": "Near", "d": "Mean"}.items():
        xr.testing.assert_equal(*(of(cube.sel(dataset=dataset), m) for m in ("Either", member)))
    assert open_curves(store, over="budget").rmse.sel(dataset="d", algorithm="Mean").notnull().all()
    trial = next(read_trials(store, "d", "Mean (ensembled)"))
    models, splits = [*map(KNeighborsRegressor, NEIGHBOURS)], inner_splits(tmp_path, values, 0)
    expected = naive_ensemble(
        models, values, splits, trial.rows, KNeighborsRegressor.predict, mean_squared_error
    )
    np.testing.assert_allclose(trial.test.value, expected, atol=1e-12)


def test_inner_scores_are_means_over_the_inner_splits_and_the_best_is_picked(tmp_path):
    store, X, y = tmp_path / "s.zarr", DATA.drop(columns="y").to_numpy(), DATA.y.to_numpy()
    asked = study([NEAR, BAYES, PICKED], protocol={"inner_folds": 3, "tune_metric": "acc"})
    cube, problem = run(asked, store), prepared(asked, tmp_path)[1]
    searches = {(s.method, s.fold): s for s in read_searches(store)["d"]}
    models = [*map(KNeighborsClassifier, NEIGHBOURS), GaussianNB()]
    for fold, picked in enumerate(read_choices(store).member):
        splits = problem.inner_splits(0, fold)
        means = [np.mean([m.fit(X[a], y[a]).score(X[b], y[b]) for a, b in splits]) for m in models]
        stored = [*searches["Near", fold].scores.values(), searches["Bayes", fold].scores[-1]]
        assert [score for (score,) in stored] == pytest.approx(means)
        assert picked == ("Bayes" if np.argmax(means) == 4 else "Near")
        xr.testing.assert_equal(*(of(cube.sel(fold=fold), name) for name in ("Picked", picked)))
    proba = ensdist.open_predictions(store, "d").proba.sel(algorithm="Picked")
    assert proba.notnull().all()
    seconds = cube.search_seconds.sel(base="none")
    assert (seconds.sel(algorithm="Bayes") == 0).all()
    assert (seconds.sel(algorithm="Picked") > seconds.sel(algorithm="Near")).all()


def test_other_inner_folds_make_tuned_methods_and_choices_stale(whole):
    other = study([NEAR, BAYES, PICKED, BLEND], protocol=ALL_RULES | {"inner_folds": 3})
    stale = {each.method: each.reason for each in make_plan(other, whole).stale_reasons}
    assert stale == dict.fromkeys(
        ["Near", "Near (ensembled)", "Picked", "Blend"], "inner_folds changed from 2 to 3"
    )


@pytest.mark.system
def test_a_changed_member_makes_its_choices_stale_and_no_other_member_is_fitted(whole, tmp_path):
    store = shutil.copytree(whole, tmp_path / "s.zarr")
    smooth = BAYES | {"params": {"var_smoothing": 1.0}}
    changed = study([NEAR, smooth, PICKED, BLEND], protocol=ALL_RULES)
    plan = make_plan(changed, store)
    assert {each.method for each in plan.stale_reasons} == {"Bayes", "Picked", "Blend"}
    assert plan.fits == 3 * (1 + 2)
    run(changed, store, rerun_stale=True)
    run(changed, tmp_path / "fresh.zarr")
    assert_same(store, tmp_path / "fresh.zarr")


@pytest.mark.system
def test_asked_for_later_only_the_missing_fits_are_made(tmp_path):
    log, store, data = tmp_path / "fits", tmp_path / "s.zarr", table()
    tuned = spy(log)
    other = spy(log, {}, smoothing=0.5) | {"name": "Other"}
    best, blend = {"name": "Best", "best_of": ["Spy", "Other"]}, ["Spy", "Other"]

    def fits_of(methods, **protocol):
        asked = study(methods, data, protocol={"folds": 2, "candidates": 3} | protocol)
        plan = make_plan(asked, store)
        run(asked, store)
        made = len(fits(log))
        assert made <= plan.fits + 2  # a new estimator is first tried once
        return made, plan

    fits_of([tuned, other])
    assert fits_of([tuned, other, best])[0] == 2 * 2  # the inner fits of Other
    leaders = sum(s.best != -1 for s in read_searches(store)["d"] if s.method == "Spy")
    assert fits_of([tuned, other, best], budgets=[1, 3])[0] == leaders > 0
    made, plan = fits_of([tuned, other, best], budgets=[1, 3], variants=["ensembled"])
    assert made == plan.fits == 2 * 3 * 2  # no predictions were kept, as nothing needed them
    assert plan.disk_bytes == 2 * (3 * 90 + 45) * 2 * 8 and "disk" in repr(plan)
    more = [tuned, other, best, {"name": "Blend", "ensemble_of": blend}]
    assert fits_of(more, budgets=[1, 3], variants=["ensembled"])[0] == 2 * 2
    more.append({"name": "Last", "best_of": ["Best", "Blend", "Spy (ensembled)"]})
    assert fits_of(more, budgets=[1, 3], variants=["ensembled"])[0] == 0

    protocol = {"folds": 2, "candidates": 3, "budgets": [1, 3], "variants": ["ensembled"]}
    run(study(more, data, protocol=protocol), tmp_path / "fresh.zarr")
    assert_same(store, tmp_path / "fresh.zarr")


@pytest.mark.system
def test_rules_are_merged_with_their_kept_fits_and_are_reused_as_baselines(whole, tmp_path):
    first, second, merged = (tmp_path / name for name in ("a.zarr", "b.zarr", "m.zarr"))
    run(study([NEAR, BAYES, PICKED], protocol={"variants": ["default"], "budgets": [1]}), first)
    run(study([NEAR, BAYES, BLEND], protocol={"variants": ["ensembled"], "budgets": [3]}), second)
    ensdist.merge([first, second], merged)
    assert_same(merged, whole)
    again = BLEND | {"name": "Again"}
    assert make_plan(study([NEAR, BAYES, again], protocol=ALL_RULES), merged).fits == 0

    run(Study({"d": DATA}, ["Majority"], baselines=whole), tmp_path / "new.zarr")
    reused, cube = ensdist.open_cube(tmp_path / "new.zarr"), ensdist.open_cube(whole)
    xr.testing.assert_equal(reused.drop_sel(algorithm="Majority").rms, cube.rms)
    pd.testing.assert_frame_equal(read_choices(tmp_path / "new.zarr"), read_choices(whole))

    smooth = BAYES | {"params": {"var_smoothing": 1.0}}
    own = run(Study({"d": DATA}, [smooth], baselines=whole), tmp_path / "own.zarr")
    assert set(cube.algorithm.values) - set(own.algorithm.values) == {"Picked", "Blend"}


@pytest.mark.system
def test_a_later_calibration_and_metric_reach_choices_and_curves_without_a_fit(tmp_path):
    metric = {"function": f"{MODELS}:worst_probability", "direction": "lower"}
    store, later = tmp_path / "s.zarr", {"calibrations": ["none", "platt", "isotonic"]}
    protocol = {"variants": ["ensembled"], "budgets": [1], "folds": 2}
    methods = [NEAR, BAYES, PICKED]
    run(study(methods, protocol=protocol, calibrations=["none", "platt"]), store)
    grown = study(methods, protocol=protocol, metrics=[metric], **later)
    assert make_plan(grown, store).fits == 0
    assert run(grown, store).worst_probability.notnull().all()
    run(grown, tmp_path / "fresh.zarr")
    assert_same(store, tmp_path / "fresh.zarr")
    curves = open_curves(store, over="budget")
    assert curves.worst_probability.sel(algorithm="Near").notnull().all()


@pytest.mark.parametrize("column", ["", "groups", "time"])
@pytest.mark.system
def test_no_test_row_changes_what_is_chosen(tmp_path, column):
    data = DATA.assign(fold=np.arange(90) // 30)
    entry = {"fold": "fold"}
    if column:
        data[column], entry[column] = np.arange(90) // 3, column
    if column == "time":
        data, entry = data.drop(columns="fold"), {"time": "time"}

    def chosen(data, name):
        store, frame = tmp_path / name, {"data": data, "target": "y", **entry}
        run(study([NEAR, BAYES, PICKED, BLEND], frame, protocol={"budgets": [2]}), store)
        leaders = [(s.scores, s.leaders) for s in read_searches(store)["d"] if s.fold == 2]
        role = ensdist.open_splits(store, "d").role.values[0, 2]
        return read_choices(store).query("fold == 2"), leaders, role == Role.TEST

    calm, calm_leaders, is_test = chosen(data, "calm.zarr")
    other = data.copy()
    other.loc[is_test, "y"] = 1 - other.y[is_test]
    other.loc[is_test, ["x0", "x1"]] *= -50
    changed, leaders, is_same_test = chosen(other, "other.zarr")
    assert np.array_equal(is_test, is_same_test) and leaders == calm_leaders
    pd.testing.assert_frame_equal(*(each.reset_index(drop=True) for each in (changed, calm)))


@pytest.mark.system
def test_a_failed_member_is_passed_over_and_named_and_a_retry_chooses_again(
    tmp_path, caplog, monkeypatch
):
    frail = {"name": "Frail", "estimator": f"{MODELS}:Frail"}
    choices = [
        {"name": "Picked", "best_of": ["Frail", "Majority"]},
        {"name": "Blend", "ensemble_of": ["Frail", "Majority"]},
        {"name": "Only", "best_of": ["Frail"]},
    ]
    asked, store = study([frail, "Majority", *choices]), tmp_path / "s.zarr"
    # It fails if it is trained on the first row, which is a test row of exactly one fold.
    monkeypatch.setenv("FRAIL_VALUE", repr(float(DATA.x0[0])))
    cube = run(asked, store)
    assert [count(cube, Status.FAILED, algorithm=a) for a in cube.algorithm] == [2, 0, 0, 0, 2]
    passed = read_choices(store).dropna(subset="passed_over")
    assert passed.method.tolist() == ["Picked", "Picked", "Blend", "Blend"]
    assert set(passed.member) == {"Frail"} and passed.passed_over.str.contains("too frail").all()
    assert "Picked on d passed over Frail" in caplog.text
    messages = [f.message for f in ensdist.read_failures(store) if f.method == "Only"]
    assert messages == 2 * ["every member failed. Frail: ValueError: too frail"]
    assert make_plan(asked, store).fits == 0

    monkeypatch.delenv("FRAIL_VALUE")
    retried = run(asked, store, retry_failed=True)
    xr.testing.assert_equal(results(retried), results(run(asked, tmp_path / "fresh.zarr")))
    assert read_choices(store).passed_over.isna().all()


class Sleepy(GaussianNB):
    def fit(self, X, y):
        time.sleep(60)


@pytest.mark.system
def test_a_member_that_times_out_is_passed_over_and_named(tmp_path):
    members = ["Sleepy", "Bayes"]
    choices = [{"name": "Picked", "best_of": members}, {"name": "Blend", "ensemble_of": members}]
    methods = [{"estimator": Sleepy}, BAYES, *choices]
    data = {"data": DATA, "target": "y", "cv": [(np.arange(60), np.arange(60, 90))]}
    cube = run(study(methods, data, limits={"seconds": 1}), tmp_path / "s.zarr")
    assert [count(cube, Status.DONE, algorithm=a) for a in cube.algorithm] == [0, 1, 1, 1]
    passed = read_choices(tmp_path / "s.zarr").dropna(subset="passed_over")
    assert passed.method.tolist() == ["Picked", "Blend"] and set(passed.member) == {"Sleepy"}
    assert passed.passed_over.str.contains("limit").all()


@pytest.mark.system
def test_a_run_that_stops_before_the_fit_of_a_leader_is_not_finished(tmp_path, monkeypatch):
    store, asked = tmp_path / "s.zarr", study([NEAR], protocol={"budgets": [1]})
    run(study([NEAR]), store)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Schedule, "_end_leader", interrupt)
        run(asked, store)
    state = read_state(store)
    assert not state.pending and "`budgets` are missing" in state.verdict
    ensdist.merge([store], packed := tmp_path / "s.zip")
    assert "`budgets` are missing" in read_state(packed).verdict
    run(asked, store)
    assert read_state(store).verdict == "Finished."


@pytest.mark.parametrize(
    ("methods", "protocol", "message"),
    [
        ([BAYES, PICKED], {}, "'Picked' lists 'Near', which is not a method"),
        ([{"name": "A", "best_of": ["A"]}], {}, "circular: 'A' lists 'A'"),
        (
            [{"name": "A", "best_of": ["B"]}, {"name": "B", "ensemble_of": ["A"]}],
            {},
            "circular: '.' lists '.', which lists",
        ),
        ([NEAR, {"name": "A", "best_of": ["Near (default)"]}], {}, r'variants = \["default"\]'),
        ([BAYES, {"best_of": ["Bayes"]}], {}, "needs a `name`"),
        ([BAYES, {"name": "A", "best_of": []}], {}, "at least 1"),
        ([BAYES, {"name": "A", "best_of": ["Bayes", "Bayes"]}], {}, "more than once"),
        ([BAYES, {"name": "A", "best_of": ["Bayes"], "tune": {}}], {}, "Remove `tune`"),
        ([NEAR, BAYES, PICKED], {"scheme": "holdout"}, "cannot be chosen on a holdout"),
        ([NEAR], {"scheme": "holdout", "variants": ["ensembled"]}, 'Use scheme = "nested"'),
    ],
)
def test_a_rule_that_cannot_work_is_refused_as_the_study_is_read(methods, protocol, message):
    with pytest.raises(InputError, match=message):
        study(methods, protocol=protocol)


@pytest.mark.parametrize(
    ("member", "remedy", "added"),
    [
        ("Bayes", "Add it to `methods`", [BAYES]),
        ("Near (ensembled)", "Add 'Near' to `methods`", [NEAR]),
        ("Picked", 'name = "Picked", best_of = ["Near", "Bayes"] }', [PICKED, NEAR, BAYES]),
    ],
)
def test_the_remedy_for_a_member_among_the_baselines_works(whole, tmp_path, member, remedy, added):
    methods = ["Majority", {"name": "Mine", "best_of": ["Majority", member]}]
    with pytest.raises(InputError, match=re.escape(remedy)):
        Study({"d": DATA}, methods, baselines=whole)
    with pytest.raises(InputError, match=re.escape(remedy)):
        ensdist.refit(Study({"d": DATA}, ["Majority"], baselines=whole), whole, "d", member)
    assert make_plan(Study({"d": DATA}, methods + added, baselines=whole), tmp_path / "s").to_run


def test_the_order_of_a_grid_is_a_setting_of_its_own(tmp_path):
    entry = NEAR | {"tune": {"weights": ["uniform", "distance"], "n_neighbors": [1, 3]}}

    def second_point(**protocol):
        return prepared(study([entry], protocol=protocol), tmp_path)[0]["Near"].points[1]

    assert second_point() == second_point(scheme="holdout", grid_order="sorted")
    assert second_point(grid_order="written") == second_point(scheme="holdout") != second_point()


@pytest.mark.system
def test_workers_give_what_this_process_gives(whole, tmp_path, client):
    ensdist.run(whole_study(), tmp_path / "s.zarr", client)
    assert_same(tmp_path / "s.zarr", whole)


@pytest.mark.system
def test_a_run_that_is_stopped_between_writes_resumes_to_the_same_choices(tmp_path, monkeypatch):
    asked = study([NEAR, BAYES, PICKED, BLEND], protocol=ALL_RULES | {"folds": 2})
    (store := tmp_path / "new").mkdir()
    # With short batches and no pause between writes, the results arrive in several of them.
    monkeypatch.setattr(executor, "_IN_PROCESS_SECONDS", 0.05)
    monkeypatch.setattr(write_buffer, "_FULL_BYTES", 0)
    states = {}
    for stopped, _ in list(stops(lambda at: run(asked, at), store, monkeypatch)):
        if (stopped / "status").exists() and stored_manifest(locate(stopped)):
            plan = make_plan(asked, stopped)
            states[plan.fits, plan.to_run] = stopped
    assert len(states) > 3
    for stopped in list(states.values())[:: len(states) // 4]:
        run(asked, stopped)
        assert_same(stopped, store)
