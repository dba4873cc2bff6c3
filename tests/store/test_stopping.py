"""Stopped at any write, a store is whole and true, and the same command ends as if it had not."""

import shutil

import numpy as np
import pytest
import xarray as xr

import ensdist
from ensdist.cube import Status
from ensdist.store import overlap, read_trials
from ensdist.store.lease import LEASES
from ensdist.store.location import Folder, locate
from ensdist.store.reader import stored_manifest
from ensdist.store.state import read_state
from ensdist.store.verifying import verify
from ensdist.store.writer import Writer
from tests.store.conftest import (
    CONFIDENCE,
    LEANING,
    NARROW,
    PLAIN,
    TUNED,
    assert_same_results,
    method,
    run,
    study,
    timeless,
)

pytestmark = pytest.mark.system


def stops(command, store, monkeypatch):
    """Give the command, and return a copy of the store as it was after each change to it."""
    copies = []

    def copying(change):
        def changed(folder, key, *args):
            change(folder, key, *args)
            if not key.startswith(LEASES):
                copy = store.with_name(f"stop-{len(copies)}")
                copies.append(shutil.copytree(store, copy, ignore=shutil.ignore_patterns("drafts")))

        return changed

    with monkeypatch.context() as patch:
        patch.setattr(overlap, "THREADS", 1)
        patch.setattr(Folder, "write", copying(Folder.write))
        patch.setattr(Folder, "remove", copying(Folder.remove))
        command(store)
    assert len(copies) > 20
    return copies


def assert_true(store, *truths):
    """Every score that is shown is one of these cubes', and so is every finished trial's model."""
    assert verify(store) == []
    cube = timeless(ensdist.open_cube(store))
    for name in (name for name in cube.data_vars if cube[name].dtype.kind == "f"):
        shown = cube[name]
        agree = [
            truth[name].reindex_like(shown).values == shown.values
            for truth in truths
            if name in truth
        ]
        assert np.any([np.isnan(shown.values), *agree], axis=0).all(), name
    assert (cube.acc.notnull() == (cube.status == Status.DONE)).all()
    for dataset in cube.dataset.values:
        for (a, b), name in np.ndenumerate(cube.method.values):
            scores = cube.acc.sel(dataset=dataset, calibration="none").values[a, b]
            found = (
                [np.mean(t.test.labels == t.y) for t in read_trials(store, dataset, name)]
                if name
                else []
            )
            assert found == scores[~np.isnan(scores)].tolist()
    return cube


def check_every_stop(command, store, monkeypatch):
    before = [ensdist.open_cube(store)] if any(store.iterdir()) else []
    for stopped in stops(command, store, monkeypatch):
        after = ensdist.open_cube(store)
        if stored_manifest(locate(stopped)) is not None:
            cube = assert_true(stopped, *before, after)
            if read_state(stopped).verdict == "Finished.":
                assert any(cube.status.equals(each.status) for each in (*before, after))
                assert any(
                    cube.acc.equals(each.acc.sel(calibration=cube.calibration))
                    for each in (after, *before)
                    if set(cube.calibration.values) <= set(each.calibration.values)
                )
        command(stopped)
        assert_same_results(stopped, store)


def test_a_first_run(tmp_path, monkeypatch):
    (store := tmp_path / "new").mkdir()  # as on S3, it is then written in place
    check_every_stop(lambda at: run(study(["wine"], [TUNED, NARROW]), at), store, monkeypatch)


def test_a_growth(tmp_path, monkeypatch):
    run(study(["iris"], [LEANING], calibrations=["none"]), store := tmp_path / "study.zarr")
    grown = study(methods=[LEANING, PLAIN], protocol={"repeats": 2}, calibrations=["none", "platt"])
    check_every_stop(lambda at: run(grown, at), store, monkeypatch)


def test_rerunning_what_is_stale(tmp_path, monkeypatch):
    run(study(["iris"], [PLAIN, TUNED]), store := tmp_path / "study.zarr")
    changed = study(["iris"], [PLAIN, method("Tuned", {"heat": [0.1, 10.0]}, lean=0.2)])
    check_every_stop(lambda at: run(changed, at, rerun_stale=True), store, monkeypatch)


def test_rescoring(tmp_path, monkeypatch):
    run(study(["iris"], [LEANING]), store := tmp_path / "study.zarr")
    additions = {"calibration": "platt", "metric": CONFIDENCE, "direction": "higher", "name": "f1"}
    check_every_stop(lambda at: ensdist.rescore(at, **additions), store, monkeypatch)


def test_an_upgrade(format_1, monkeypatch):
    def upgrade(store):
        with Writer(locate(store)):
            pass

    before = ensdist.open_cube(format_1)
    for stopped in stops(upgrade, format_1, monkeypatch):
        assert verify(stopped) == []
        xr.testing.assert_identical(ensdist.open_cube(stopped), before)
        upgrade(stopped)
        assert_same_results(stopped, format_1)
        assert not (stopped / "records/files/predictions").exists()
