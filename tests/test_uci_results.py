"""The shipped baselines are complete, what the code gives today, and all that a study needs."""

import tomllib
import zipfile
from importlib.metadata import version

import numpy as np
import pytest

import ensdist
from ensdist.cube import Status
from ensdist.data import NAMED_SETS
from ensdist.engine.fit import Candidate, Trial, attempt
from ensdist.engine.plan import plan_work
from ensdist.engine.run.driver import load_problem
from ensdist.store import read_manifest, read_searches
from ensdist.store.files.location import SHIPPED, STUDY_FILE
from ensdist.store.read.verifying import verify
from ensdist.study import Study, read_study, resolve_study
from ensdist.study.paper import PAPER_METHODS
from ensdist.tasks.metrics.table import metrics_of
from tests.engine.run.conftest import run

METRICS = metrics_of(["classification"])

STORE = "uci-results"
STUDY = SHIPPED[STORE].with_suffix(".toml")
BOOSTERS = {"XGB": "xgboost", "LGBM": "lightgbm"}
MINE = {"name": "Mine", "estimator": "sklearn.naive_bayes:GaussianNB"}


@pytest.fixture(scope="module")
def cube():
    return ensdist.open_cube(STORE)


def test_they_are_complete_and_small(cube):
    assert set(cube.dataset.values) == {*NAMED_SETS["uci"], *NAMED_SETS["paper"]} - {"smk-can"}
    assert int((cube.status == Status.DONE).sum()) == 50 * 26 * 10
    assert set(np.unique(cube.status)) == {Status.NOT_PLANNED, Status.DONE}
    assert SHIPPED[STORE].stat().st_size <= 8_000_000
    with zipfile.ZipFile(SHIPPED[STORE]) as archive:
        assert archive.read(STUDY_FILE).decode() == STUDY.read_text()


def test_every_tuned_method_had_one_budget_and_only_wide_tables_a_filter():
    manifest, budget = read_manifest(STORE), tomllib.loads(STUDY.read_text())["protocol"]
    searches = [search for each in read_searches(STORE).values() for search in each]
    assert len(searches) == 50 * 11 * 10
    points = {method.name: method.points.keys() for method in read_study(STUDY)._methods()}
    for search in searches:  # a store keeps the scores of a larger budget, which may not win
        assert len(points[search.method]) == budget["candidates"]
        assert search.best in points[search.method] <= search.scores.keys()
    assert not any(search.errors for search in searches)
    for name, record in manifest.datasets.items():
        assert bool(manifest.max_features(name)) == (record.features > 1000), name


@pytest.mark.system
def test_they_are_whole_and_what_their_study_file_asks_for(mirror):
    assert verify(STORE) == []
    plan = ensdist.make_plan(STUDY, STORE)
    assert (plan.to_run, plan.stale, plan.done) == (0, 0, 13_000)


# Many classes, more features than rows, and missing cells with categories. The last is left to the
# trees: neighbours tie there, and which wins depends on the CPU's BLAS.
@pytest.mark.parametrize(
    ("name", "methods"),
    [("glass", None), ("colon", None), ("ljubljana", [*PAPER_METHODS, *BOOSTERS])],
)
@pytest.mark.system
def test_trials_recompute(cube, mirror, tmp_path, name, methods):
    stored, listed = read_manifest(STORE), tomllib.loads(STUDY.read_text())["methods"]
    entry = stored.datasets[name].entry
    study = resolve_study(Study([entry], methods or listed, protocol=stored.protocol))
    problem = load_problem(study, plan_work(study, tmp_path / "new.zarr"), name)
    assert np.array_equal(ensdist.open_splits(STORE, name).role, problem.splits.role)
    searches = {s.method: s for s in read_searches(STORE)[name] if (s.repeat, s.fold) == (1, 3)}
    curves = ensdist.open_curves(STORE)
    for label, method in study.methods.items():
        if label in BOOSTERS and version(BOOSTERS[label]) != stored.versions[BOOSTERS[label]]:
            continue  # another release grows other trees
        tolerance = 1e-12 if label in PAPER_METHODS else 1e-6
        search = searches.get(label)
        outcome = attempt(problem, method, Trial(label, 1, 3, search and search.best))
        place = {"dataset": name, "algorithm": method.algorithm, "base": method.base}
        place |= {"calibration": "none", "repeat": 1, "fold": 3}
        shipped = {metric: cube[metric].sel(place).item() for metric in METRICS}
        assert outcome.scores["none"] == pytest.approx(shipped, abs=tolerance), label
        for size, scores in outcome.curves.items():
            at_size = curves["auc"].sel(place | {"size": size}).item()
            assert scores["none"]["auc"] == pytest.approx(at_size, abs=tolerance), label
        if search:
            tuned = attempt(problem, method, Candidate(label, search.best, 1, 3))
            assert tuned.score == pytest.approx(search.scores[search.best], abs=tolerance), label


@pytest.mark.system
def test_two_lines_set_a_method_beside_them(cube, mirror, tmp_path):
    (study := tmp_path / "study.toml").write_text(
        'baselines = "uci-results"\n'
        'methods = [{ name = "Mine", estimator = "sklearn.naive_bayes:GaussianNB" }]\n'
    )
    plan = ensdist.make_plan(read_study(study), tmp_path / "all.zarr")
    assert (plan.to_run, plan.done, plan.tuning_fits) == (500, 13_000, 0)

    few = ["glass", "vowel", "colon"]
    mine = run(Study(few, [MINE], baselines=STORE), tmp_path / "few.zarr")
    theirs = mine.auc.sel(algorithm=cube.algorithm)
    assert np.array_equal(theirs, cube.auc.sel(dataset=few), equal_nan=True)
    assert (mine.status.sel(algorithm="Mine", base="none") == Status.DONE).all()
    ensdist.write_report(tmp_path / "few.zarr", tmp_path / "out")
    page = (tmp_path / "out" / "index.html").read_text()
    assert "26 methods were reused from uci-results" in page
    assert "list the methods under `methods` in your study" in page
