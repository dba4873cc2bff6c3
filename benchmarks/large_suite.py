"""The peak memory of each process on a large suite, and on a large sparse file.

    python -m benchmarks.large_suite [dense] [sparse] [--datasets 30] [--format parquet]

"dense" plans and runs a suite of tables of 100,000 x 100. "sparse" runs RF and a linear model, with
no filter, on a LIBSVM file of 20,000 x 50,000 at a density of 0.2%. Fits are few and small, since
it is the data that take the memory.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, make_classification

import ensdist
from benchmarks.paper_run import measure

BOUND = 1e9
DENSE = """
datasets = ["tables"]
methods = ["RF", { name = "NB", estimator = "sklearn.naive_bayes:GaussianNB" }]
protocol = { scheme = "nested", repeats = 1, folds = 2, trees = 2 }
"""
SPARSE = """
datasets = ["words.svm"]
methods = ["RF", { name = "SGD", estimator = "sklearn.linear_model:SGDClassifier" }]
protocol = { scheme = "nested", repeats = 1, folds = 2, trees = 10 }
"""


def write_tables(folder: Path, count: int, format: str) -> None:
    """One table under many names. Each name is read and recorded as a dataset of its own."""
    X, y = make_classification(100_000, 100, n_informative=20, flip_y=0.1, random_state=0)
    first = folder / f"table-0.{format}"
    folder.mkdir()
    getattr(pd.DataFrame(X).add_prefix("x").assign(y=y), f"to_{format}")(first, index=False)
    for number in range(1, count):
        first.with_stem(f"table-{number}").hardlink_to(first)


def write_words(path: Path) -> None:
    rng = np.random.default_rng(0)
    X = sparse.random_array((20_000, 50_000), density=0.002, format="csr", rng=rng)
    dump_svmlight_file(X, X @ rng.normal(size=X.shape[1]) > 0, str(path), zero_based=False)


def show(title: str, command: str, study: Path) -> None:
    store = study.with_suffix(".zarr")
    wall, driver, other = measure(command, study, "--store", store)
    print(
        f"{title}: {wall:.0f} s; peak memory: driver {driver / 1e6:.0f} MB, any other process "
        f"{other / 1e6:.0f} MB; {'under' if max(driver, other) < BOUND else 'OVER'} 1 GB"
    )
    if command == "run" and (failures := len(ensdist.read_failures(store))):
        raise SystemExit(f"{failures} trials failed, so these figures mean nothing.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["dense", "sparse"])
    parser.add_argument("--datasets", type=int, default=30)
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["ENSDIST_CACHE"] = str(folder / "cache")
        if "dense" in args.parts:
            write_tables(folder / "tables", args.datasets, args.format)
            (study := folder / "dense.toml").write_text(DENSE)
            show(f"First plan of {args.datasets} {args.format} tables", "plan", study)
            show("Plan from the records", "plan", study)
            show("Run", "run", study)
        if "sparse" in args.parts:
            write_words(folder / "words.svm")
            (study := folder / "sparse.toml").write_text(SPARSE)
            show("Run on the sparse file", "run", study)


if __name__ == "__main__":
    main()
