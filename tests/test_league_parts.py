"""A study that is run dataset by dataset, packed and joined equals one that is run whole."""

import importlib
import sys
from pathlib import Path

import pytest
import xarray as xr

import ensdist
from ensdist.cube import Status
from ensdist.engine.run.write_buffer import WriteBuffer
from tests.engine.run.conftest import files, results, run

pytestmark = pytest.mark.system

STUDY = """
datasets = ["qsar-aquatic", "iris-uci"]
methods = ["Linear", "Constant", { name = "Blend", ensemble_of = ["Linear", "Constant"] }]

[protocol]
repeats = 1
folds = 2
inner_folds = 2
candidates = 2
tune_metric = "error"
budgets = [1]
"""


@pytest.fixture
def ship(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "docs" / "scripts")
    return importlib.import_module("ship")


def assert_same_results(packed, store):
    xr.testing.assert_equal(*(results(ensdist.open_cube(each)) for each in (packed, store)))
    curves = [ensdist.open_curves(each, "budget").error for each in (packed, store)]
    xr.testing.assert_equal(*(each.sortby("algorithm") for each in curves))
    for read in (ensdist.read_tuned, ensdist.read_choices):
        assert read(packed).equals(read(store))


def test_parts_are_made_once_and_join_into_the_whole(ship, mirror, monkeypatch, tmp_path):
    study, parts, joined = tmp_path / "small.toml", tmp_path / "parts", tmp_path / "joined.zip"
    study.write_text(STUDY)

    def league(*arguments):
        options = ["--study", study, "--parts", parts, "--workers", 0]
        monkeypatch.setattr(sys, "argv", ["league.py", *map(str, [*arguments, *options])])
        ship.league.main()

    league(tmp_path / "one machine", "iris-uci")
    with pytest.raises(SystemExit, match=r"missing.*: qsar-aquatic\.$"):
        ship.parts_of(study, parts)
    first = files(parts)
    league(tmp_path / "another")
    assert first.items() <= files(parts).items()
    assert [path.name for path in (tmp_path / "another").iterdir()] == ["qsar-aquatic.zarr"]

    ship.pack(ship.parts_of(study, parts), joined, predictions=False)
    run(study, store := tmp_path / "whole.zarr")
    assert_same_results(joined, store)
    assert ensdist.open_cube(joined).search_seconds.sel(algorithm="Linear").min() > 0
    assert ensdist.open_curves(joined, "budget").algorithm.equals(
        ensdist.open_curves(store, "budget").algorithm
    )

    study.write_text(STUDY.replace("candidates = 2", "candidates = 3"))
    with pytest.raises(SystemExit, match=r"qsar-aquatic, iris-uci\.$"):
        ship.parts_of(study, parts)


@pytest.mark.parametrize("n_trials", [2, 5, 8])
def test_a_stopped_dataset_goes_on_from_its_part(ship, mirror, monkeypatch, tmp_path, n_trials):
    file, part = tmp_path / "small.toml", tmp_path / "part.zip"
    file.write_text(STUDY + 'variants = ["default", "ensembled"]\n')
    study = ship.league.studies_by_dataset(file)["iris-uci"]
    add_success, added, limit = WriteBuffer.add_success, [], n_trials

    def add_until_stopped(*arguments):
        if len(added) == limit:
            raise KeyboardInterrupt
        added.append(add_success(*arguments))

    with monkeypatch.context() as patch:
        patch.setattr(WriteBuffer, "add_success", add_until_stopped)
        with pytest.raises(KeyboardInterrupt):
            ship.league.finish(study, tmp_path / "one machine.zarr", part, workers=0)
        assert (ensdist.open_cube(part).status == Status.DONE).sum() == n_trials
        limit = None
        ship.league.finish(study, tmp_path / "another.zarr", part, workers=0)

    whole = run(study, store := tmp_path / "whole.zarr")
    assert len(added) == (whole.status == Status.DONE).sum()
    assert ship.league.is_current(study, part)
    assert_same_results(part, store)
