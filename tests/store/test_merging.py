import shutil
import zipfile

import numpy as np
import pytest
import xarray as xr

import ensdist
from ensdist.cube import Status
from ensdist.errors import InputError, NotComparableError
from ensdist.store import NoPredictionsError, has_predictions, open_splits, read_manifest
from ensdist.store.files.location import locate
from ensdist.store.files.parts import Parts
from ensdist.store.read.verifying import verify
from ensdist.store.write.copying import copy_results
from ensdist.store.write.merging import merge, pack
from ensdist.store.write.writer import Writer
from tests.store.conftest import (
    CONFIDENCE,
    FRAIL,
    LEANING,
    PLAIN,
    TUNED,
    assert_same_results,
    contents,
    method,
    run,
    study,
    timeless,
)


def ran(folder, *studies):
    stores = [folder / f"{letter}.zarr" for letter in "abc"[: len(studies)]]
    for each, store in zip(studies, stores, strict=True):
        run(each, store)
    return stores


@pytest.mark.parametrize(
    "halves",
    [
        (study(["iris"]), study(["wine"])),
        (study(methods=[LEANING, TUNED]), study(methods=[TUNED, FRAIL])),
    ],
    ids=["by dataset", "by method, overlapping"],
)
@pytest.mark.system
def test_two_halves_equal_the_whole(tmp_path, whole, command, halves):
    stores = ran(tmp_path, *halves)
    before = [contents(store) for store in stores]
    told = command("merge", *stores, "--out", "both.zarr").stdout
    assert "11 finished trials of 3 methods on 2 datasets" in told
    assert_same_results(tmp_path / "both.zarr", whole)
    xr.testing.assert_equal(*(timeless(ensdist.open_cube(s)) for s in ("both.zarr", whole)))
    assert verify(tmp_path / "both.zarr") == []
    assert ensdist.make_plan(study(), tmp_path / "both.zarr").to_run == 0
    assert [contents(store) for store in stores] == before


def test_more_repeats_and_calibrations_are_joined(tmp_path):
    small = study(["iris"], [LEANING], calibrations=["none"])
    large = study(["iris"], [PLAIN], {"repeats": 2}, calibrations=["platt", "none"])
    both = study(["iris"], [LEANING, PLAIN], {"repeats": 2}, calibrations=["none", "platt"])
    *parts, whole = ran(tmp_path, small, large, both)
    cube = merge(parts, tmp_path / "out")
    assert cube.status.sel(algorithm="Leaning", repeat=1).sum() == Status.NOT_PLANNED
    assert cube.acc.sel(algorithm="Leaning", repeat=0, calibration="platt").notnull().all()
    run(both, tmp_path / "out")
    assert_same_results(tmp_path / "out", whole)


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (study(["iris"], [PLAIN], {"seed": 1}), "iris: seed changed from 0 to 1"),
        (study(["progression"], [PLAIN], {"folds": 3}), "progression: folds changed from 2 to 3"),
        (study(["wine"], [method("Leaning", lean=0.3)]), "Leaning on wine: lean changed from 0.1"),
        (study(["progression"], [method("Leaning")]), "Leaning on progression: lean changed"),
        (
            study([{"name": "iris", "data": np.eye(20), "y": np.arange(20) % 2}], [PLAIN]),
            "iris: the data changed",
        ),
    ],
)
def test_what_is_not_comparable_is_refused_by_name(tmp_path, whole, other, reason):
    (store,) = ran(tmp_path, other)
    with pytest.raises(NotComparableError, match=f"a.zarr against .*whole.zarr, {reason}"):
        merge([whole, store], tmp_path / "out")
    assert list(tmp_path.iterdir()) == [store]


def test_two_results_for_one_trial_are_refused(tmp_path, whole, store):
    with Writer(locate(store)) as writer:
        scores = writer.editor.contents("wine").blocks(["rms"])["rms"]
        scores[1, 0, 0, 0, 1] = np.nextafter(scores[1, 0, 0, 0, 1], 1)
        writer.editor.put_blocks("wine", {"rms": scores})
    with pytest.raises(NotComparableError, match=r"1 trial of Tuned on wine.*repeat 0, fold 1"):
        merge([whole, store], tmp_path / "out")
    assert list(tmp_path.iterdir()) == [store]


def test_nothing_is_merged_over(whole, store, command):
    assert "exists, and is left" in command("merge", whole, "--out", store, status=2).stderr
    assert "no store at absent" in command("merge", "absent", "--out", "x", status=2).stderr
    with pytest.raises(InputError, match="is a list"):
        merge(str(whole), "x")


@pytest.mark.parametrize("name", ["copy.zarr", "copy.zip"])
def test_a_merge_of_a_stopped_run_says_how_to_finish_it(
    tmp_path, whole, command, monkeypatch, name
):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Writer, "record", interrupt)
        run(study(), tmp_path / "stopped.zarr")
    command("merge", "stopped.zarr", "--out", name)
    told = command("status", name).stdout
    assert "Not finished: it was merged from" in told and "run its study into it" in told
    if name.endswith(".zip"):
        shutil.unpack_archive(tmp_path / name, tmp_path / "copy.zarr")
    run(study(), tmp_path / "copy.zarr")
    assert_same_results(tmp_path / "copy.zarr", whole)
    assert "Finished." in command("status", "copy.zarr").stdout


def test_a_zip_file_reads_like_the_folder_and_is_never_written(tmp_path, store, command):
    ensdist.rescore(store, metric=CONFIDENCE, direction="higher")
    command("merge", store, "--out", packed := tmp_path / "study.zip")
    assert_same_results(packed, store)
    assert verify(packed) == []
    before = packed.read_bytes()
    assert "read-only" in command("rescore", packed, "--calibration", "platt", status=2).stderr
    with pytest.raises(InputError, match="read-only"):
        run(study(methods=[PLAIN]), packed)
    assert packed.read_bytes() == before

    shutil.unpack_archive(packed, tmp_path / "unzipped")
    assert verify(tmp_path / "unzipped") == []
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "unzipped").acc, xr.open_zarr(store).acc)
    packed.write_bytes(before[:-100])
    assert "is cut short" in command("status", packed, status=2).stderr


def test_format_1_is_merged_without_being_upgraded(format_1, tmp_path):
    before = contents(format_1)
    merge([format_1], tmp_path / "out")
    for read in (ensdist.open_cube, lambda store: ensdist.open_predictions(store, "iris")):
        xr.testing.assert_equal(read(tmp_path / "out"), read(format_1))
    assert contents(format_1) == before


def test_scores_without_predictions_keep_their_splits_and_say_how_to_get_them(tmp_path, whole):
    pack([whole], packed := tmp_path / "lean.zip", predictions=False, study_file="seed = 0")
    assert verify(packed) == []
    xr.testing.assert_equal(ensdist.open_cube(packed), ensdist.open_cube(whole))
    xr.testing.assert_equal(open_splits(packed, "iris"), open_splits(whole, "iris"))
    with pytest.raises(NoPredictionsError, match=r"run its study file, which is .*study.toml"):
        ensdist.open_predictions(packed, "iris")
    with zipfile.ZipFile(packed) as archive:
        assert b'"user":"someone"' in archive.read("records/files/lease/1")

    manifest = read_manifest(whole)
    with Writer(locate(mine := tmp_path / "mine")) as writer:
        writer.arrange(manifest)
        copy_results(packed, writer, ["iris"], ["Tuned"])
        writer.arrange(
            manifest.model_copy(update={"calibrations": [*manifest.calibrations, "platt"]})
        )
        with pytest.raises(NoPredictionsError, match="no scores under platt"):
            copy_results(packed, writer, ["wine"], ["Tuned"])
    cube = run(study(["iris"], [LEANING, TUNED]), mine).sel(calibration=manifest.calibrations)
    expected = ensdist.open_cube(whole).sel(dataset=["iris"], algorithm=["Leaning", "Tuned"])
    xr.testing.assert_equal(timeless(cube), timeless(expected))
    assert [has_predictions(mine, "iris", name) for name in ("Leaning", "Tuned")] == [True, False]
    assert verify(mine) == []


def test_curves_that_were_written_in_pieces_are_joined_and_read_the_same(tmp_path):
    store, out = tmp_path / "grown.zarr", tmp_path / "out.zarr"
    for repeats in (1, 2, 3):
        protocol = {"scheme": "nested", "repeats": repeats, "folds": 2, "trees": 4, "sizes": [1, 2]}
        run(ensdist.Study(["iris"], ["RF"], protocol=protocol), store)
    merge([store], out)
    xr.testing.assert_equal(ensdist.open_curves(out), ensdist.open_curves(store))
    before, after = (len(Parts(locate(each), 0).of("curves", "RF")) for each in (store, out))
    assert before >= 3 and after == 1
