"""A classifier or a regressor joins baselines of both tasks, and downloads only what it can use."""

import json
import shutil
import subprocess
import sys

import pytest

from ensdist import InputError, Study, make_plan
from ensdist.store.write.merging import pack
from tests.engine.run.conftest import run

pytestmark = pytest.mark.system

FILES = {"iris-uci": "uci/iris.arff", "yacht": "regression/yacht.txt"}
MODELS = """
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeRegressor

class Classifier(GaussianNB): pass
class Regressor(DecisionTreeRegressor): pass
"""


@pytest.fixture(autouse=True)
def no_mirror(monkeypatch):
    monkeypatch.delenv("ENSDIST_MIRROR", raising=False)


@pytest.fixture(scope="module")
def league(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("league")
    protocol = {"repeats": 1, "folds": 2, "inner_folds": 2, "candidates": 2}
    protocol |= {"tune_metric": "error", "variants": ["default"]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ENSDIST_CACHE", str(folder / "cache"))
        patch.setenv("ENSDIST_MIRROR", f"{shared}/data/uci:{shared}/data/regression")
        run(Study(list(FILES), ["LGBM", "Constant"], protocol=protocol), folder / "league.zarr")
    pack([folder / "league.zarr"], folder / "league.zip", predictions=False)
    return folder / "league.zip"


@pytest.mark.parametrize(("model", "dataset"), [("Classifier", "iris-uci"), ("Regressor", "yacht")])
def test_a_plan_counts_the_download_of_its_own_task_and_makes_none(
    league, shared, tmp_path, monkeypatch, model, dataset
):
    (tmp_path / "models.py").write_text(MODELS)
    study = Study(methods=[f"models.py:{model}"], baselines=league, folder=tmp_path)
    file = shared / "data" / FILES[dataset]
    before = make_plan(study, tmp_path / "s.zarr")  # Tests are offline, so a download would fail.
    assert (before.n_datasets, before.download_bytes) == (1, file.stat().st_size)
    assert f"if {model} is as fast as XGB" in repr(before)

    monkeypatch.setenv("ENSDIST_MIRROR", str(file.parent))
    after = make_plan(study, tmp_path / "s.zarr")
    assert vars(after) == vars(before) | {"download_bytes": 0}
    assert (after.to_run, after.done) == (2, 6)


def test_a_dataset_that_is_read_in_another_way_is_not_taken_on_trust(league, tmp_path):
    study = Study([{"name": "yacht", "drop": ["prismatic"]}], ["RF"], baselines=league)
    with pytest.raises(InputError, match="yacht is unavailable"):
        make_plan(study, tmp_path / "s.zarr")


def test_two_lines_rank_a_regressor_without_the_boosters_libraries(
    league, shared, tmp_path, monkeypatch
):
    (tmp_path / "models.py").write_text(MODELS)
    (tmp_path / "study.toml").write_text(
        f'baselines = {json.dumps(str(league))}\nmethods = ["models.py:Regressor"]\n'
    )
    (mirror := tmp_path / "mirror").mkdir()
    shutil.copy(shared / "data" / FILES["yacht"], mirror)
    monkeypatch.setenv("ENSDIST_MIRROR", str(mirror))
    script = (
        "import sys; sys.modules.update(lightgbm=None, xgboost=None, catboost=None); "
        "import runpy; runpy.run_module('ensdist', run_name='__main__')"
    )
    command = [sys.executable, "-c", script, "run", "--workers", "0"]
    printed = " ".join(subprocess.check_output(command, cwd=tmp_path, text=True).split())
    assert "of 4 methods by error on yacht" in printed
    assert "of the 3 that are not tuned" in printed
