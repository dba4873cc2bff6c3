import csv
import hashlib
import json
import socket
from dataclasses import replace
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest

from ensdist.datasets import DEMO_DATASETS, PAPER_DATASETS, DatasetSpec, load
from ensdist.datasets.catalog import CATALOG
from ensdist.datasets.demo import DEMOS
from ensdist.datasets.download import RemoteFile, fetch
from ensdist.errors import InputError, UnavailableError

CONTENT = b"x,kind\n1,a\n2,b\n"


def shape(dataset):
    return (*dataset.X.shape, len(dataset.classes))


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
    assert load(DatasetSpec(name="musk", groups=0)).groups.max() + 1 == 92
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


@pytest.fixture
def openml(server, monkeypatch):
    """Send scikit-learn's requests to the loopback server, and publish dataset 7 there."""

    def open_locally(request):
        return urlopen(server.url + urlsplit(request.full_url).path)

    def publish(rows, format="ARFF", md5=None):
        kinds = {"c": "{a,b}", "x": "numeric", "n": "numeric"}
        header = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
        arff = f"@relation r\n{header}@data\n{rows}".encode()
        description = {
            **{"id": "7", "name": "r", "version": "1", "status": "active", "description": ""},
            **{"format": format, "file_id": "7", "url": f"{server.url}/data/v1/download/7"},
            "md5_checksum": md5 or hashlib.md5(arff).hexdigest(),
        }
        features = [
            {
                **{"index": str(index), "name": name, "number_of_missing_values": "0"},
                "data_type": "nominal" if name == "c" else "numeric",
                "is_target": json.dumps(name == "c"),
                "is_row_identifier": json.dumps(name == "n"),
                "is_ignore": "false",
            }
            for index, name in enumerate(kinds)
        ]
        api = {
            "7": {"data_set_description": description},
            "features/7": {"data_features": {"feature": features}},
            "qualities/7": {"data_qualities": {"quality": []}},
        }
        server.files = {f"/api/v1/json/data/{k}": json.dumps(v).encode() for k, v in api.items()}
        server.files["/data/v1/download/7"] = arff

    monkeypatch.setattr("sklearn.datasets._openml.urlopen", open_locally)
    monkeypatch.setenv("ENSDIST_OFFLINE", "0")
    return publish


@pytest.mark.parametrize(
    ("rows", "format"),
    [("b,1.5,1\na,0,2\n", "ARFF"), ("{0 b,1 1.5,2 1}\n{2 2}\n", "Sparse_ARFF")],
)
def test_openml_is_fetched_once_and_then_works_offline(openml, server, monkeypatch, rows, format):
    openml(rows, format)
    dataset = load(DatasetSpec(path="openml:7"))
    assert (dataset.columns, dataset.classes) == (("x",), ("a", "b"))
    assert (dataset.X.tolist(), dataset.y.tolist()) == ([[1.5], [0]], [1, 0])
    server.requests.clear()
    monkeypatch.setenv("ENSDIST_OFFLINE", "1")
    assert load(DatasetSpec(path="openml:7")).fingerprint == dataset.fingerprint
    with pytest.raises(UnavailableError, match="ENSDIST_OFFLINE"):
        load(DatasetSpec(path="openml:8"))
    assert server.requests == []


@pytest.mark.filterwarnings("ignore:.*(network error|Invalid cache)")
@pytest.mark.parametrize(
    ("number", "error", "message"),
    [(7, InputError, "md5"), (8, InputError, "not found"), (9, UnavailableError, "503")],
)
def test_openml_failures(openml, server, number, error, message):
    openml("b,1.5,1\n", md5="0")
    server.files.update({"/api/v1/json/data/8": 412, "/api/v1/json/data/9": 503})
    with pytest.raises(InputError, match=message) as refusal:
        load(DatasetSpec(path=f"openml:{number}"))
    assert type(refusal.value) is error
