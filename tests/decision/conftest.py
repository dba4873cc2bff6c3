import pytest

import ensdist
from tests.decision.stores import write_store


@pytest.fixture(scope="package")
def cube(made_up_store):
    return ensdist.open_cube(made_up_store)


@pytest.fixture(scope="session")
def made_up_store(made_once):
    def fill(folder):
        write_store(folder / "store.zarr", ["RF", "RotET", "Mine"], 8)

    return str(made_once("made-up", fill) / "store.zarr")
