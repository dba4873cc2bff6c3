"""What a study gets if it states nothing, and how it meets a store made under former defaults."""

import json
import shutil
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import sparse
from sklearn.naive_bayes import GaussianNB, MultinomialNB

from ensdist import InputError, Study, make_plan, open_cube, rescore, stats
from ensdist.protocol import Protocol
from ensdist.store import read_manifest
from ensdist.store.files.location import SHIPPED
from ensdist.store.schema.manifest import MANIFEST
from ensdist.study import read_study
from ensdist.study.paper import PRESETS
from tests.engine.run.conftest import files, results, run

FIXTURES = Path(__file__).parents[2] / "fixtures"
TESTS = {"fold_test": "conservative", "test": "wilcoxon"}


def unpacked(name, folder):
    store = folder / f"{name}.zarr"
    shutil.unpack_archive(FIXTURES / f"{name}.zarr.zip", folder if name == "format-1" else store)
    return store


def noisy_table(seed=0, n_rows=300):
    """Three features of six tell the classes apart, and a third of the rows are positive."""
    rng = np.random.default_rng(seed)
    y = (rng.permutation(n_rows) % 3 == 0).astype(int)
    X = rng.normal(size=(n_rows, 6))
    X[:, :3] += 1.1 * y[:, None]
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def test_a_study_of_two_lines_is_nested_and_its_store_holds_every_setting(tmp_path):
    run(Study(["iris"], ["Majority"]), tmp_path / "s.zarr")
    written = json.loads((tmp_path / "s.zarr" / MANIFEST).read_text())
    assert written["protocol"] == {
        "scheme": "nested", "trees": 200, "repeats": 3, "folds": 5, "holdout": 0,
        "max_features": 0, "selection": "fold", "seed": 0, "candidates": 20, "inner_folds": 3,
        "tune_metric": "rms", "sizes": [], "variants": [], "budgets": [], "grid_order": "sorted",
    }  # fmt: skip
    assert written["analysis"] == {"alpha": 0.05, "metric": "auc", **TESTS}
    assert written["calibrations"] == ["none"]


@pytest.mark.parametrize(
    ("options", "tunes", "leads"),
    [
        ({}, "rms", "auc"),
        ({"analysis": {"metric": "f1"}}, "f1", "f1"),
        ({"protocol": {"tune_metric": "rms"}}, "rms", "rms"),
        ({"protocol": {"tune_metric": "log_loss"}, "analysis": {"metric": "f1"}}, "log_loss", "f1"),
        ({"protocol": {"scheme": "holdout"}}, "acc", "acc"),
        ({"protocol": {"scheme": "holdout"}, "analysis": {"metric": "f1"}}, "acc", "f1"),
        ({"baselines": FIXTURES / "format-2.zarr.zip"}, "auc", "acc"),
        ({"baselines": FIXTURES / "format-2.zarr.zip", "analysis": {"metric": "f1"}}, "auc", "f1"),
    ],
)
def test_the_tuning_and_the_leading_metric_follow_each_other(options, tunes, leads):
    study = Study(["iris"], ["CART"], **options)
    assert (study._protocol.tune_metric, study._analysis.metric) == (tunes, leads)


@pytest.mark.system
def test_a_tuned_model_is_about_as_good_as_an_untuned_one(tmp_path):
    """AUC does not see that the strongest penalty predicts one class, so it may choose that."""
    methods = ["LogReg", {"name": "Untuned", "method": "LogReg", "tune": {}}]

    def scores(name, **protocol):
        study = Study({"d": noisy_table()}, methods, protocol={"repeats": 1, **protocol})
        return stats.by_method(run(study, tmp_path / name)).squeeze()

    by_default = scores("default")
    tuned, untuned = by_default.sel(method="LogReg"), by_default.sel(method="Untuned")
    assert tuned.acc.mean() > untuned.acc.mean() - 0.01
    assert tuned.sensitivity.min() > 0.5
    assert scores("auc", tune_metric="auc").sensitivity.sel(method="LogReg").min() == 0


@pytest.mark.parametrize(
    ("name", "protocol"),
    [
        ("format-1", {"scheme": "holdout", "tune_metric": "acc", "candidates": None}),
        ("format-2", {"scheme": "nested", "tune_metric": "auc", "candidates": 20}),
    ],
)
def test_an_old_store_keeps_its_settings_and_gets_the_mended_tests(name, protocol):
    manifest = read_manifest(store := FIXTURES / f"{name}.zarr.zip")
    assert manifest.protocol.keys() == Protocol.model_fields.keys()
    assert manifest.protocol.items() >= protocol.items()
    assert manifest.analysis == {"alpha": 0.05, "metric": "acc", **TESTS}
    assert stats.select_scores(open_cube(store), methods=["RF"]).metric == "acc"


@pytest.mark.parametrize(
    ("name", "selection", "chosen", "tests"),
    [
        ("mine", "all", "paired", ("paired", "wilcoxon")),
        ("paper", "all", "paired", ("paired", "nemenyi")),
        ("paper", "fold", "corrected", ("conservative", "wilcoxon")),
        ("paper-revisited", "fold", "corrected", ("corrected", "nemenyi")),
    ],
)
def test_an_old_store_keeps_the_tests_that_it_chose(tmp_path, name, selection, chosen, tests):
    path = (store := unpacked("format-1", tmp_path)) / MANIFEST
    written = json.loads(path.read_text()) | {"name": name}
    written["protocol"]["selection"], written["analysis"]["fold_test"] = selection, chosen
    path.write_text(json.dumps(written))
    analysis = read_manifest(store).analysis
    assert (analysis["fold_test"], analysis["test"]) == tests


@pytest.mark.parametrize(
    ("study", "store"),
    [("paper", "paper-results"), (SHIPPED["uci-results"].with_suffix(".toml"), "uci-results")],
)
def test_the_shipped_stores_have_the_settings_of_their_studies(study, store):
    study, manifest = read_study(study), read_manifest(store)
    assert study._protocol.model_dump() == manifest.protocol
    assert study._analysis.model_dump() == manifest.analysis
    assert study._calibrations == manifest.calibrations


def test_only_the_papers_presets_use_the_holdout():
    schemes = {name: read_study(name)._protocol.scheme for name in PRESETS}
    assert schemes == {"demo": "nested", "paper": "holdout", "paper-revisited": "holdout"}


@pytest.mark.parametrize(
    ("name", "line"),
    [("format-1", 'scheme = "holdout"'), ("format-2", 'tune_metric = "auc"')],
)
def test_an_old_study_is_told_the_line_that_continues_its_store(command, tmp_path, name, line):
    store, text = unpacked(name, tmp_path), (FIXTURES / f"{name}.toml").read_text()
    (study := tmp_path / f"{name}.toml").write_text(text)
    before, scores = files(store), results(open_cube(store))
    assert f"{line} below [protocol]" in command("plan", study).stdout
    for flags in ([], ["--rerun-stale"]):
        refusal = command("run", study, "--workers=0", *flags, status=2).stderr
        assert f"{line}    # below [protocol]" in refusal
    assert files(store) == before

    study.write_text(text.replace("protocol = {", f"protocol = {{ {line},"))
    plan = make_plan(study, store)
    assert plan.unstated == []
    if read_manifest(store).versions["scikit-learn"] != version("scikit-learn"):
        pytest.skip("another scikit-learn makes the results of its estimators stale")
    assert (plan.to_run, plan.stale) == (0, 0)
    cube = run(study, store)
    xr.testing.assert_equal(results(cube), scores)
    assert cube.attrs["metric"] == "acc"


def test_a_store_that_was_written_since_is_still_not_erased(tmp_path):
    rescore(store := unpacked("format-1", tmp_path), calibration="platt")
    with pytest.raises(InputError, match='scheme = "holdout"'):
        run(Study(["iris"], ["CART"]), store, rerun_stale=True)

    nested = Study(["iris"], ["CART"], protocol={"scheme": "nested", "repeats": 1, "folds": 2})
    assert run(nested, store, rerun_stale=True).attrs["metric"] == "auc"


def test_all_the_lines_are_given_at_once(tmp_path):
    table = noisy_table(n_rows=30).replace({"y": {0: "healthy", 1: "cancer"}})
    table.to_csv(tmp_path / "d.csv", index=False)

    def study(entry=(), **protocol):
        datasets, protocol = [{"path": "d.csv", **dict(entry)}], {"folds": 2, **protocol}
        return Study(datasets, ["Majority"], protocol=protocol, folder=tmp_path)

    stated = study({"positive": "healthy"}, repeats=10)
    run(stated, store := tmp_path / "s.zarr")
    written = json.loads((store / MANIFEST).read_text())
    del written["datasets"]["d"]["entry"]["positive"]  # as when that was the default
    (store / MANIFEST).write_text(json.dumps(written))

    before = files(store)
    with pytest.raises(InputError, match=r'repeats = 10 .*\n *positive = "healthy" .* \'d\''):
        run(study(), store, rerun_stale=True)
    assert files(store) == before
    assert make_plan(stated, store).done == 20

    beside = Study(methods=["CART"], baselines=store, folder=tmp_path)
    assert make_plan(beside, tmp_path / "new.zarr").reused == 20


def test_trials_that_got_a_sparse_table_as_a_dense_one_are_stale(tmp_path):
    """Unless the estimator cannot take a sparse table, and so gets a dense one anyway."""
    X, y = sparse.random(40, 30, density=0.05, format="csr", random_state=0), np.arange(40) % 2
    methods = {"Takes": MultinomialNB(), "Cannot": GaussianNB()}
    study = Study({"d": (X, y)}, methods, protocol={"scheme": "holdout", "repeats": 1, "folds": 2})
    run(study, store := tmp_path / "s.zarr")
    written = json.loads((store / MANIFEST).read_text())
    for record in written["methods"].values():
        record["corrections"] = ["order"]
    (store / MANIFEST).write_text(json.dumps(written))
    [stale] = make_plan(study, store).stale_reasons
    assert stale.method == "Takes" and "sparse table as a dense one" in stale.reason
