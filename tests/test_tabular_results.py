"""The shipped league is complete, what the code gives today, and all that a study needs."""

import subprocess
import sys
import zipfile
from importlib.metadata import version

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ensdist
from ensdist import Study, stats
from ensdist.cube import Status
from ensdist.data import NAMED_SETS, DatasetSpec, load
from ensdist.protocol import Role
from ensdist.store import read_manifest, read_searches
from ensdist.store.files.location import SHIPPED, STUDY_FILE
from ensdist.store.read.verifying import verify
from tests.engine.run.conftest import run
from tests.test_docs import ROOT, blocks

STORE = "tabular-results"
STUDY = SHIPPED[STORE].with_suffix(".toml")
DATASETS = {*NAMED_SETS["large"], *NAMED_SETS["regression"]}
TRIALS = len(DATASETS) * 22 * 3
TUNED = ["XGB", "LGBM", "CatBoost", "MLP", "kNN", "Linear"]


@pytest.fixture(scope="module")
def cube():
    return ensdist.open_cube(STORE)


def test_it_is_complete_and_small(cube):
    assert set(cube.dataset.values) == DATASETS
    assert int((cube.status == Status.DONE).sum()) == TRIALS
    assert set(np.unique(cube.status)) == {Status.NOT_PLANNED, Status.DONE}
    for variable in ("error", "fit_seconds"):
        assert int((cube[variable] > 0).sum()) == TRIALS
    assert SHIPPED[STORE].stat().st_size < 10_000_000
    with zipfile.ZipFile(SHIPPED[STORE]) as archive:
        assert archive.read(STUDY_FILE).decode() == STUDY.read_text()


def test_every_tuned_method_had_one_budget_and_has_its_curve():
    methods = read_manifest(STORE).methods
    budgets = {name: each.candidates for name, each in methods.items() if each.candidates}
    assert budgets == dict.fromkeys(TUNED, 20)
    searches = [search for each in read_searches(STORE).values() for search in each]
    assert not any(search.errors for search in searches)
    curves = ensdist.open_curves(STORE, over="budget")
    assert curves.error.sel(algorithm=TUNED, base="none", budget=[1, 3, 5, 10]).notnull().all()


def test_the_blend_has_sound_probabilities_where_it_was_tuned_by_auc(cube):
    binary = [
        name for name, data in read_manifest(STORE).datasets.items() if len(data.classes) == 2
    ]
    rms = stats.select_scores(cube, metric="rms").means.loc[binary]
    assert len(rms) == 9 and (rms["Blend"] < 1.05 * rms["LGBM"]).all()


@pytest.mark.system
def test_it_is_whole_and_what_its_study_file_asks_for(mirror):
    assert verify(STORE) == []
    plan = ensdist.make_plan(STUDY, STORE)
    assert (plan.to_run, plan.stale, plan.done) == (0, 0, TRIALS)


def test_its_ridge_is_scikit_learns(cube, mirror):
    data = load(DatasetSpec(name="concrete"))
    X, roles = data.frame().to_numpy(), ensdist.open_splits(STORE, "concrete").role.values[0]
    stored = cube.error.sel(dataset="concrete", algorithm="Linear (default)", base="none")
    for role, error in zip(roles, stored.values.ravel(), strict=True):
        test = role == Role.TEST
        model = make_pipeline(StandardScaler(), Ridge()).fit(X[~test], data.y[~test])
        assert error == pytest.approx(root_mean_squared_error(data.y[test], model.predict(X[test])))


@pytest.mark.system
@pytest.mark.parametrize("name", ["auto-mpg", "phoneme"])
def test_results_recompute(cube, mirror, tmp_path, name):
    stored, methods = read_manifest(STORE), ["Linear", "RF", "RotET", "Constant"]
    if version("lightgbm") == stored.versions["lightgbm"]:  # another release grows other trees
        methods.append("LGBM")
    again = run(Study([name], methods, protocol=stored.protocol), tmp_path / "s.zarr")
    found = stats.select_scores(again, metric="error").means
    shipped = stats.select_scores(cube, metric="error").means
    np.testing.assert_allclose(found, shipped.loc[[name], found.columns], rtol=1e-6)


@pytest.mark.system
def test_the_readmes_first_example_gives_a_regressor_its_place(mirror, tmp_path):
    (_, _, study), (_, _, commands) = blocks(ROOT / "README.md")[:2]
    (tmp_path / "study.toml").write_text(study)
    script = f'ensdist() {{ "$0" -m ensdist "$@"; }}\n{commands}'
    printed = subprocess.check_output(
        ["sh", "-ec", script, sys.executable], cwd=tmp_path, text=True
    )
    assert "to run      63 trials" in printed and "estimate" in printed
    page = (tmp_path / "out" / "index.html").read_text()
    for text in (" ".join(printed.split()), page):
        assert "of 23 methods by error on 21 datasets" in text
        assert "of the 10 that are not tuned" in text


@pytest.mark.system
def test_a_classifier_is_ranked_on_the_datasets_of_classes(cube, mirror, tmp_path):
    study = Study(methods={"Mine": "sklearn.naive_bayes:GaussianNB"}, baselines=STORE)
    joined = stats.select_scores(run(study, tmp_path / "s.zarr"), metric="error").means
    assert set(joined.index) == set(NAMED_SETS["large"]) and joined["Mine"].notna().all()
    shipped = stats.select_scores(cube, metric="error").means
    assert joined.drop(columns="Mine").equals(shipped.loc[joined.index])
