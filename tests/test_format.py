"""A store of each released format opens whole. These fixtures are never made again."""

import shutil
from pathlib import Path

import pytest
import xarray as xr

import ensdist
from ensdist.store import read_failures, read_manifest, read_tuned

FIXTURES = Path(__file__).with_name("fixtures")


@pytest.fixture
def store(tmp_path):
    shutil.unpack_archive(FIXTURES / "format-1.zarr.zip", tmp_path)
    return tmp_path / "format-1.zarr"


def test_format_1_has_its_scores_and_records(store):
    cube = ensdist.open_cube(store)
    sums = {
        "status": 34.0,
        "acc": 22.55791,
        "auc": 24.024397,
        "rms": 9.851298,
        "log_loss": 36.823753,
        "balanced_acc": 22.564713,
        "ece": 2.516419,
        "fit_seconds": 0.164687,
        "n_members": 40.0,
        "kappa": 4.0901,
        "member_error": 1.886215,
        "brier_score_loss": 4.472234,
    }
    assert {name: float(cube[name].sum()) for name in sums} == pytest.approx(sums, abs=1e-6)
    assert sorted(filter(None, cube.method.values.ravel())) == ["Binary NB", "NB", "RF", "VadET"]
    assert cube.brier_score_loss.direction == "lower"
    assert read_tuned(store).values.tolist() == [
        ["iris", "VadET", "penalty", 0.2],
        ["progression", "VadET", "penalty", 0.8],
    ]
    assert [(f.dataset, f.method, f.fold) for f in read_failures(store)] == [
        ("iris", "Binary NB", 0),
        ("iris", "Binary NB", 1),
    ]
    assert "priors" in read_failures(store)[0].traceback
    assert read_manifest(store).datasets["progression"].classes == {"high": 221, "low": 221}


def test_format_1_has_its_predictions(store):
    stored = ensdist.open_predictions(store, "iris").sel(algorithm="Vad", base="ET", repeat=0)
    rows = stored.fold.values == 1
    accuracy = (stored.proba.values[rows].argmax(axis=1) == stored.y.values[rows]).mean()
    cube = ensdist.open_cube(store).sel(dataset="iris", algorithm="Vad", base="ET", repeat=0)
    assert accuracy == cube.acc.sel(calibration="none", fold=1)
    assert stored.holdout_proba.notnull().all()


def test_format_1_can_be_rescored_and_grown(store):
    before = ensdist.open_cube(store)
    ensdist.rescore(store, calibration="platt")
    study = ensdist.Study(["iris"], ["CART"], protocol={"repeats": 1, "folds": 2})
    after = ensdist.run(study, store, workers=1)
    xr.testing.assert_equal(after.sel(dict(before.coords)), before)
    assert after.acc.sel(dataset="iris", algorithm="CART", base="DT").notnull().all()
