import gc
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import locket
import pytest
from click.testing import CliRunner
from hypothesis import settings

from ensdist.cli import main
from ensdist.engine.clusters.monitoring import LESS_MONITORING

# No test may reach a publisher's server, from this process or from one that it starts.
os.environ["ENSDIST_OFFLINE"] = "1"
# The suite starts hundreds of processes on few cores. These make each of them cheaper.
_PATHS = [str(Path(__file__).with_name("startup")), os.environ.get("PYTHONPATH")]
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, _PATHS))
os.environ["OPENBLAS_NUM_THREADS"] = "1"
for key, value in LESS_MONITORING.items():
    os.environ[f"DASK_{key.upper().replace('.', '__').replace('-', '_')}"] = str(value)

_LONG_FILES = {
    *("test_browser", "test_compose", "test_damage", "test_docs", "test_notebooks"),
    *("test_stopping", "test_survival", "test_tabular_results", "test_uci_results"),
}

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Datasets' records are cached, and no test may depend on those of an earlier run."""
    cache = tempfile.TemporaryDirectory()
    config.add_cleanup(cache.cleanup)
    os.environ["ENSDIST_CACHE"] = cache.name


def pytest_collection_modifyitems(items):
    """The long files first, so that the test processes finish together."""
    items.sort(key=lambda item: item.path.stem not in _LONG_FILES)


def pytest_collection_finish():
    gc.freeze()  # all that was imported stays


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's data and published results, beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        require(False, "../shared, which holds the real datasets and published results")
    return folder


@pytest.fixture
def mirror(shared, monkeypatch):
    """Serve the catalog's files without a network."""
    folders = [str(shared / "data" / name) for name in ("paper", "uci", "large", "regression")]
    monkeypatch.setenv("ENSDIST_MIRROR", os.pathsep.join(folders))


def require(present, what):
    """Skip a test that lacks something on this machine. In CI, that is a failure."""
    if present:
        return
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI must provide {what}")
    pytest.skip(f"needs {what}")


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Has `fill(folder)` called by only one of the test processes, and returns that folder."""
    base = tmp_path_factory.getbasetemp()
    common = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def get(name, fill):
        folder, done = common / name, common / f"{name}.done"
        with locket.lock_file(common / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                fill(folder)
                done.touch()
        return folder

    return get


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Like `cli`, but in this process, which spares each call its imports."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ENSDIST_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(logging.getLogger("ensdist"), "handlers", [])  # a command replaces them

    def run(*args, status=0, **env):
        result = CliRunner().invoke(main, list(map(str, args)), env=env, catch_exceptions=False)
        assert result.exit_code == status, result.output
        assert "Traceback (most recent call last)" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture
def cli(tmp_path):
    """Run the real command in a process of its own, in the test's folder, and check its status."""

    def run(*args, status=0, **env):
        result = subprocess.run(
            [sys.executable, "-m", "ensdist", *map(str, args)],
            cwd=tmp_path,
            env={**os.environ, "ENSDIST_CACHE": str(tmp_path / "cache"), **env},
            capture_output=True,
            text=True,
        )
        assert result.returncode == status, result.stdout + result.stderr
        assert "Traceback (most recent call last)" not in result.stderr, result.stderr
        return result

    return run
