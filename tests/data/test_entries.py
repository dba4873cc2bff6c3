import logging
import subprocess
import sys

import pytest
from pydantic import ValidationError

from ensdist.data import DatasetSpec, expand
from ensdist.errors import InputError


@pytest.fixture
def folder(tmp_path):
    names = ["a.csv", "a.arff", "b[1].csv.gz", "README", "b.names", ".hidden", "old/a.csv"]
    for path in (tmp_path / "my [data]" / "data" / name for name in names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return tmp_path / "my [data]"


@pytest.mark.parametrize(
    ("entry", "names"),
    [
        ("data", ["a.arff", "a.csv", "b[1]"]),
        ("data/*.gz", ["b[1]"]),
        ("data/b[1].csv.gz", ["b[1]"]),
        ("data/**/a.csv", ["a.csv", "old-a.csv"]),
        (DatasetSpec(name="mine", path="data/*.csv*"), ["mine-a", "mine-b[1]"]),
        (DatasetSpec(name="mine", path="data/a.csv"), ["mine"]),
        ("WDBC", ["wdbc"]),
        ("openml:31", ["openml-31"]),
        ("openml:task/31", ["openml-task-31"]),
        ("Glass", ["glass"]),
    ],
)
def test_each_dataset_gets_its_own_name(folder, entry, names):
    assert [spec.name for spec in expand(entry, folder)] == names


def test_a_name_of_the_catalog_means_the_catalog_and_a_path_means_the_file(tmp_path, warned):
    (tmp_path / "glass").touch()
    (tmp_path / "uci").mkdir()
    (tmp_path / "uci" / "mine.csv").touch()
    assert [spec.path for spec in expand("uci", tmp_path) + expand("glass", tmp_path)] == [
        None
    ] * 33
    assert "For your own, write './glass'" in warned()
    assert expand("./glass", tmp_path)[0].path == str(tmp_path / "glass")
    assert [spec.name for spec in expand("./uci", tmp_path)] == ["mine"]


def test_a_set_takes_options_and_can_go_without_some_members(tmp_path):
    specs = expand(DatasetSpec(name="paper", without=["Spam", "musk"], groups=False), tmp_path)
    assert len(specs) == 17 and {"spam", "musk"}.isdisjoint(spec.name for spec in specs)
    assert all(spec.groups is False and not spec.without for spec in specs)
    for name in ("a.csv", "b.csv", "c.csv"):
        (tmp_path / name).touch()
    (kept,) = expand(DatasetSpec(path="*.csv", without=["a", "c.csv"]), tmp_path)
    assert kept.name == "b"
    with pytest.raises(InputError, match=r"uci has no 'glas'. Did you mean 'glass'"):
        expand(DatasetSpec(name="uci", without="glas"), tmp_path)
    with pytest.raises(InputError, match="leaves no dataset"):
        expand(DatasetSpec(name="iris", without="iris"), tmp_path)


def test_files_of_a_folder_share_its_options_and_the_skipped_are_named(folder, caplog):
    caplog.set_level(logging.INFO, "ensdist")
    first, *_ = expand(DatasetSpec(path="data", target=0), folder)
    assert (first.path, first.target) == (str(folder / "data" / "a.arff"), 0)
    assert "'.hidden', 'README', 'b.names', 'old'" in caplog.text


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("ionosfere", "Did you mean 'ionosphere'"),
        ("data/a.cvs", "Did you mean 'a.csv'"),
        ("data/*.names", "holds no data file"),
        (DatasetSpec(path="data/a.csv", test="data/a.arf"), "`test`.*Did you mean 'a.arff'"),
        (
            DatasetSpec(path="data", test="data/a.arff"),
            "3 files, and `test` can belong to only one",
        ),
        ("a" * 300, "File name too long" if sys.version_info < (3, 14) else "has no dataset"),
        ("openml:iris", "Give its number"),
        ("https://example.org/a.csv", "Download the file"),
    ],
)
def test_an_entry_that_names_nothing_is_explained(folder, entry, message):
    with pytest.raises(InputError, match=message):
        expand(entry, folder)


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"path": "a.csv", "taget": "y"},
        {"path": "a.csv", "target": 1.0},
        {"path": "a.csv", "header": "yes"},
        {"path": "a.csv", "groups": ["a", "b"]},
        {"path": "a.csv", "separator": '"'},
        {"path": "a.csv", "data": [[1]]},
        {"path": "a.csv", "test": "b.csv", "time": "day"},
        {"path": "a.csv", "test": 0.2},
        {"path": "a.csv", "fold": [0, 1]},
        {"path": "a.csv", "cv": 5},
        {"path": "a.csv", "cv": "kfold"},
        {"path": "a.csv", "max_features": -1},
        {"path": "openml:task/31", "fold": "site"},
        {"name": "wdbc", "header": True},
        {"name": "a", "data": [[1]], "y": [1], "target": 0},
    ],
)
def test_a_spec_is_strict(fields):
    with pytest.raises(ValidationError):
        DatasetSpec(**fields)


def test_importing_the_package_loads_no_reader_that_may_not_be_needed():
    heavy = "{'sklearn', 'scipy.io', 'scipy.stats', 'openpyxl', 'numba', 'requests'}"
    code = f"import sys, ensdist.data; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
