from contextlib import chdir, closing

import pytest

import ensdist
from tests.clusters.hosts import Network
from tests.clusters.study import TRIALS, done, scores, write_study


@pytest.fixture(scope="session")
def local_scores(tmp_path_factory):
    """What an undisturbed run on this machine gives, and so every other run must."""
    folder = tmp_path_factory.mktemp("local")
    (folder / "hurry").touch()
    with chdir(folder):
        ensdist.run(write_study(folder), "study.zarr", workers=1)
    assert done(folder / "study.zarr") == TRIALS
    return scores(folder / "study.zarr")


@pytest.fixture
def network(tmp_path):
    with closing(Network(tmp_path)) as network:
        yield network
