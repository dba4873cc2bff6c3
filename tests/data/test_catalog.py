import csv
import hashlib
import json
import os
import socket
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ensdist.data import DEMO_DATASETS, PAPER_DATASETS, DatasetSpec, describe, expand, load
from ensdist.data.sources.catalog import CATALOG
from ensdist.data.sources.demo import DEMOS
from ensdist.data.sources.download import RemoteFile, download, fetch
from ensdist.errors import InputError, UnavailableError
from ensdist.protocol import Protocol, make_splits, rare_classes

CONTENT = b"x,kind\n1,a\n2,b\n"


def shape(dataset):
    return (*dataset.X.shape, len(dataset.classes))


@pytest.mark.system
def test_the_papers_datasets_have_their_published_shapes(shared, monkeypatch, warned, tmp_path):
    folder = shared / "data" / "paper"
    monkeypatch.setenv("ENSDIST_MIRROR", str(folder))
    sources = list(csv.DictReader((folder / "SOURCES.csv").read_text("utf-8").splitlines()))
    assert tuple(source["name"] for source in sources) == PAPER_DATASETS
    for source in (source for source in sources if source["files"]):
        dataset = load(DatasetSpec(name=source["name"]))
        counts = dict(part.split(": ") for part in source["class_counts"].split("; "))
        positive = int(counts.pop(source["positive_class"]))
        assert shape(dataset) == (int(source["rows"]), int(source["features"]), 2)
        assert shape(dataset) == CATALOG[dataset.name].shape
        assert list(dataset.class_counts.values()) == [*map(int, counts.values()), positive]
        assert dataset.missing == int(source["missing_values"].split()[0])
    assert warned() == ""
    assert not (tmp_path / "cache").exists()
    for name, subjects in (("musk", 92), ("parkinson", 32), ("spam", 4207)):
        assert load(DatasetSpec(name=name)).groups.max() + 1 == subjects
        ungrouped = describe(DatasetSpec(name=name, groups=False))
        assert ungrouped.groups is None and "on both sides" in ungrouped.warnings[0]
    with pytest.raises(UnavailableError, match="smk-can is unavailable"):
        load(DatasetSpec(name="smk-can"))


@pytest.mark.parametrize("name", DEMO_DATASETS)
def test_demo_datasets_need_no_download(name, warned):
    dataset = load(DatasetSpec(name=name))
    assert shape(dataset) == DEMOS[name].shape
    assert dataset.citation
    assert warned() == ""


@pytest.fixture
def file(server, monkeypatch):
    """A file whose publisher, and then a copy, are on the loopback server."""
    monkeypatch.setenv("ENSDIST_OFFLINE", "0")
    urls = (f"{server.url}/publisher", f"{server.url}/copy")
    return RemoteFile("a b.csv", f"sha256:{hashlib.sha256(CONTENT).hexdigest()}", urls)


def test_a_file_is_downloaded_once(server, file, tmp_path):
    server.files["/publisher"] = CONTENT
    assert fetch(file).read_bytes() == fetch(file).read_bytes() == CONTENT
    assert server.requests == ["/publisher"]
    assert [path.name for path in (tmp_path / "cache").iterdir()] == [file.name]


@pytest.mark.parametrize("at_publisher", [404, 500, b"something else"])
def test_the_next_url_is_tried(server, file, at_publisher):
    server.files.update({"/publisher": at_publisher, "/copy": CONTENT})
    assert fetch(file).read_bytes() == CONTENT


def test_the_mirror_comes_first_and_offline_it_is_alone(server, file, monkeypatch):
    monkeypatch.setenv("ENSDIST_MIRROR", f"{server.url}/mirror/")
    monkeypatch.setenv("ENSDIST_OFFLINE", "1")
    server.files["/publisher"] = CONTENT
    with pytest.raises(UnavailableError, match=r"(?s)HTTP status 404.*ENSDIST_OFFLINE"):
        fetch(file)
    monkeypatch.setenv("ENSDIST_OFFLINE", "0")
    server.files["/mirror/a%20b.csv"] = CONTENT
    fetch(file)
    assert server.requests == ["/mirror/a%20b.csv"] * 2


@pytest.mark.parametrize("where", ["cache", "folder", "mirror", "publisher"])
def test_a_wrong_checksum_is_never_skipped_and_touches_nothing(
    server, file, tmp_path, monkeypatch, where
):
    is_local = where in ("cache", "folder")
    server.files["/publisher"] = b"edited" if where == "publisher" else CONTENT
    if is_local:
        (tmp_path / where).mkdir()
        (tmp_path / where / file.name).write_bytes(b"edited")
    server.files["/mirror/a%20b.csv"] = b"edited"
    mirror = f"{server.url}/mirror" if where == "mirror" else str(tmp_path / "folder")
    monkeypatch.setenv("ENSDIST_MIRROR", mirror)
    with pytest.raises(InputError, match="wrong checksum") as refusal:
        fetch(file)
    assert not isinstance(refusal.value, UnavailableError)
    assert [path.read_bytes() for path in tmp_path.rglob("*.csv*")] == [b"edited"] * is_local


def test_a_broken_or_refused_connection_is_unavailable(server, file, tmp_path):
    server.files["/publisher"], server.bytes_withheld = CONTENT[:5], 10
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        urls = (file.urls[0], f"http://127.0.0.1:{deaf.getsockname()[1]}/")
        with pytest.raises(UnavailableError, match=r"(?s)connection failed.*connection failed"):
            fetch(replace(file, urls=urls))
    assert not (tmp_path / "cache").exists()


def test_a_git_blob_id_is_a_checksum():
    file = RemoteFile("hello", "git-blob:ce013625030ba8dba906f756967f9e9ca394464a", ())
    assert file.matches(b"hello\n")
    assert not file.matches(b"hello")


def test_several_mirrors_are_tried_in_order_and_folders_first(server, file, tmp_path, monkeypatch):
    folders = [tmp_path / name for name in ("absent", "empty", "full")]
    for folder in folders[1:]:
        folder.mkdir()
    mirrors = [
        f"{server.url}/one",
        folders[0],
        f"file://{folders[1]}",
        f"{server.url}/two",
        folders[2],
    ]
    monkeypatch.setenv("ENSDIST_MIRROR", os.pathsep.join(map(str, mirrors)))
    with pytest.raises(UnavailableError, match=r"(?s)absent: no such folder.*empty: not there"):
        fetch(file)
    assert server.requests == ["/one/a%20b.csv", "/two/a%20b.csv", "/publisher", "/copy"]
    (folders[2] / file.name).write_bytes(CONTENT)
    assert fetch(file) == folders[2] / file.name
    assert len(server.requests) == 4


def test_a_mirror_may_have_a_colon_in_its_name(file, tmp_path, monkeypatch):
    (folder := tmp_path / "12:30").mkdir()
    (folder / file.name).write_bytes(CONTENT)
    monkeypatch.setenv("ENSDIST_MIRROR", str(folder))
    assert fetch(file).parent == folder


def test_a_download_stops_at_its_limit(server):
    server.files["/big"] = b"0" * 100
    assert len(download(f"{server.url}/big", 100)) == 100
    with pytest.raises(OSError, match="more than 99 bytes"):
        download(f"{server.url}/big", 99)


@pytest.mark.system
def test_the_uci_set_is_as_its_list_of_sources_says(shared, monkeypatch, warned):
    folders = [shared / "data" / name for name in ("paper", "uci")]
    monkeypatch.setenv("ENSDIST_MIRROR", os.pathsep.join(map(str, folders)))
    sources = list(csv.DictReader((folders[1] / "SOURCES.csv").read_text("utf-8").splitlines()))
    specs = expand("uci", Path())
    assert [spec.name for spec in specs] == [source["name"] for source in sources]
    for spec, source in zip(specs, sources, strict=True):
        reference = describe(spec)
        aside = [name for name in [*source["drop"].split(";"), source["groups"]] if name]
        features = int(source["columns_besides_target"]) - len(aside)
        found = reference.rows, reference.features, len(reference.classes)
        assert found == (int(source["rows"]), features, int(source["classes"]))
        assert found == CATALOG[spec.name].shape
        assert reference.missing == int(source["missing"])
        is_grouped = bool(source["groups"]) or spec.name in ("autos", "segment")
        assert (reference.groups is not None) == is_grouped
        rare = rare_classes(reference.y, reference.groups, Protocol(scheme="holdout"))
        assert len(rare) == int(source["classes_under_6_rows"])
        assert reference.drop_rare or not rare
        assert make_splits(
            reference.without_classes(reference.classes[n] for n in rare), Protocol(repeats=2)
        ).places
    assert warned() == ""
    assert not describe(DatasetSpec(name="ecoli", drop_rare=False)).drop_rare


@pytest.mark.system
@pytest.mark.parametrize("name", ["regression", "large"])
def test_the_regression_and_large_sets_are_as_pandas_reads_them(shared, monkeypatch, warned, name):
    folder = shared / "data" / name
    monkeypatch.setenv("ENSDIST_MIRROR", str(folder))
    sources = pd.read_csv(folder / "SOURCES.csv", dtype=str, keep_default_na=False)
    assert [spec.name for spec in expand(name, Path())] == list(sources["name"].unique())
    for member, files in sources.groupby("name"):
        dataset, source = load(DatasetSpec(name=member)), files.iloc[0]
        options = json.loads(source["pandas_options"])
        frame = pd.concat(pd.read_csv(folder / file, **options) for file in files["file"])
        frame.columns = frame.columns.map(str)
        target = frame.pop(source["target"])
        frame = frame.drop(columns=[*source["drop"].split(";"), source["groups"]], errors="ignore")
        assert shape(dataset) == (*frame.shape, int(source["classes"] or 0)), member
        assert shape(dataset) == CATALOG[member].shape
        assert dataset.missing == frame.isna().sum().sum(), member
        categorical = [column for column in source["categorical"].split(";") if column]
        assert set(dataset.levels) == set(frame.columns.get_indexer(categorical)), member
        if name == "regression":
            assert dataset.y == pytest.approx(target.to_numpy(), rel=1e-12)
        else:
            labels = target.astype(str).str.removesuffix(".")
            assert np.array_equal(pd.factorize(dataset.y)[0], pd.factorize(labels)[0])
        if frame.duplicated().mean() >= 0.01:
            assert (
                not frame.assign(g=dataset.groups).drop_duplicates().iloc[:, :-1].duplicated().any()
            )
            assert dataset.groups is not None, member
    assert warned() == ""


@pytest.mark.system
def test_rows_of_one_hull_stay_together_unless_the_user_says_otherwise(shared, monkeypatch):
    monkeypatch.setenv("ENSDIST_MIRROR", str(shared / "data" / "regression"))
    assert np.bincount(load(DatasetSpec(name="yacht")).groups).tolist() == [14] * 22
    ungrouped = describe(DatasetSpec(name="yacht", groups=False))
    assert ungrouped.groups is None
    assert "Rows of one hull are on both sides" in ungrouped.warnings[0]


@pytest.mark.system
def test_designed_experiments_are_grouped_as_they_were_designed(shared, monkeypatch):
    monkeypatch.setenv("ENSDIST_MIRROR", str(shared / "data" / "regression"))
    assert np.bincount(load(DatasetSpec(name="energy")).groups).tolist() == [4] * 192
    # The file lists each run's frequencies in ascending order, so a new run starts with a fall.
    airfoil = load(DatasetSpec(name="airfoil"))
    falls = np.diff(airfoil.frame()["frequency"], prepend=0) < 0
    assert np.array_equal(airfoil.groups, np.cumsum(falls))
