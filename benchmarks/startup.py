"""The time of a whole study with an empty kernel cache, and with the cache that this leaves.

python benchmarks/startup.py [--quick]

The studies are a random forest on Iris and the demo. `--quick` leaves out the demo.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
from commands import time_command

FOREST = """
datasets = ["iris"]
methods = ["RF"]
protocol = { scheme = "holdout", repeats = 1, folds = 2 }
"""


def show(name: str, seconds: np.ndarray) -> None:
    print(f"{name:<32}{seconds[0]:8.2f}{seconds[1]:8.2f}")


def compare(name: str, study: str, n_warm: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "forest.toml").write_text(FOREST)
        os.environ["NUMBA_CACHE_DIR"] = str(Path(folder, "kernels"))
        cold, *later = (
            time_command(folder, "-m", "ensdist", "run", study, "--store", f"run-{number}")
            for number in range(1 + n_warm)
        )
    warm = np.median(later, axis=0)
    show(f"{name}, first run (s)", cold)
    show(f"{name}, later run (s)", warm)
    show(f"{name}, first over later", cold / warm)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true")
quick = parser.parse_args().quick

print(f"{'':<32}{'wall':>8}{'CPU':>8}")
libraries = "import distributed, numba, sklearn.base, xarray, zarr"
show("importing the libraries (s)", time_command(".", "-c", libraries))
show("ensdist --help (s)", time_command(".", "-m", "ensdist", "--help"))
compare("RF on Iris", "forest.toml", n_warm=3)
if not quick:
    compare("demo", "demo", n_warm=1)
