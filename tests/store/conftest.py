import shutil
from pathlib import Path

import pytest
from xarray.testing import assert_identical

import ensdist
from ensdist.store import lease

MODELS = Path(__file__).with_name("models.py")
CONFIDENCE = f"{MODELS}:mean_confidence"


def method(name, tune=None, **params):
    return {"name": name, "estimator": f"{MODELS}:Centroids", "params": params, "tune": tune}


PLAIN, LEANING = method("Plain"), method("Leaning", lean=0.1)
TUNED = method("Tuned", {"heat": [0.1, 10.0]})
#: It fits iris, and fails on wine.
NARROW = method("Narrow", width=4)


def study(datasets=("iris", "wine"), methods=(LEANING, TUNED, NARROW), protocol=None, **options):
    protocol = {"repeats": 1, "folds": 2} | (protocol or {})
    return ensdist.Study(list(datasets), list(methods), protocol=protocol, **options)


def run(study, store, **options):
    return ensdist.run(study, store, workers=0, **options)


def timeless(cube):
    return cube.drop_vars(["fit_seconds", "predict_seconds"])


def assert_same_results(store, expected):
    """Scores, splits, predictions, choices and failures, bit for bit."""
    cube = ensdist.open_cube(expected)
    assert_identical(timeless(ensdist.open_cube(store)), timeless(cube))
    for dataset in cube.dataset.values:
        assert_identical(*(ensdist.open_predictions(each, dataset) for each in (store, expected)))
        assert_identical(*(ensdist.store.open_splits(each, dataset) for each in (store, expected)))
    for read in (lambda each: ensdist.read_tuned(each).values.tolist(), ensdist.read_failures):
        assert sorted(map(str, read(store))) == sorted(map(str, read(expected)))


def contents(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in sorted(paths)}


@pytest.fixture(autouse=True)
def _quick_leases(monkeypatch):
    """A lease that cannot be read is watched for a few renewals before it is taken over."""
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.1)


@pytest.fixture(scope="session")
def whole(tmp_path_factory):
    """A finished store of `study()`, which no test may change."""
    store = tmp_path_factory.mktemp("store") / "whole.zarr"
    run(study(), store)
    return store


@pytest.fixture
def store(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "study.zarr")


@pytest.fixture
def format_1(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / "format-1.zarr.zip", tmp_path)
    return tmp_path / "format-1.zarr"
