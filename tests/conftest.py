import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

# No test may reach a publisher's server, from this process or from one that it starts.
os.environ["ENSDIST_OFFLINE"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's data and published results, beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        require(False, "../shared, which holds the real datasets and published results")
    return folder


def require(present, what):
    """Skip a test that lacks something on this machine. In CI, that is a failure."""
    if present:
        return
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI must provide {what}")
    pytest.skip(f"needs {what}")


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
