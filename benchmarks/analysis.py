"""Reading results must be cheap. Run: python benchmarks/analysis.py [STORE]

1. `compare` on the paper's cube takes at most twice as long as importing its libraries.
2. Six times the datasets raise the report's peak memory by at most a quarter of the size of
   their predictions.

Times are CPU seconds, the best of three. Each figure comes from a process of its own, and this
one stays small, because a child's peak memory starts at its parent's.
"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

TIME_LIMIT, MEMORY_LIMIT = 2.0, 0.25
LIBRARIES = "import click, numpy, pandas, pydantic, rich.console, scipy.stats, xarray, zarr"

ROWS, CLASSES, REPEATS, METHODS = 10_000, 10, 10, 2
FEW, MANY = 2, 12
STUDY = f"""
methods = [
  {{ name = "Bayes", estimator = "sklearn.naive_bayes:GaussianNB" }},
  {{ name = "Prior", estimator = "sklearn.dummy:DummyClassifier" }},
]
calibrations = ["none"]
protocol = {{ repeats = {REPEATS}, folds = 2, holdout = 0 }}
"""


def python(*args: object) -> tuple[float, float]:
    """The CPU seconds and the peak megabytes of one run of the interpreter."""
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen([sys.executable, *map(str, args)], stdout=output, stderr=output)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            output.seek(0)
            sys.exit(output.read().decode())
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )


def compare_is_quick(store: str) -> bool:
    commands = {
        "import": ("-c", LIBRARIES),
        "nemenyi": ("-m", "ensdist", "compare", store),
        "wilcoxon": ("-m", "ensdist", "compare", store, "--test", "wilcoxon"),
    }
    rounds = [{name: python(*args)[0] for name, args in commands.items()} for _ in range(3)]
    best = {name: min(times[name] for times in rounds) for name in commands}
    for name, seconds in best.items():
        print(f"{name:<9} {seconds:.2f} s, ratio {seconds / best['import']:.2f}")
    return max(best.values()) <= TIME_LIMIT * best["import"]


def report_is_lean(folder: Path) -> bool:
    rng, peaks = random.Random(0), {}
    for i in range(MANY):
        rows = (f"{rng.gauss(row % CLASSES, 3):.3f},c{row % CLASSES}\n" for row in range(ROWS))
        (folder / f"d{i}.csv").write_text("x,kind\n" + "".join(rows))
    study, store = folder / "study.toml", folder / "study.zarr"
    for datasets in (FEW, MANY):
        entries = ", ".join(f'{{ path = "d{i}.csv", target = "kind" }}' for i in range(datasets))
        study.write_text(f"datasets = [{entries}]{STUDY}")
        python("-m", "ensdist", "run", study, "--store", store, "--workers", 1)
        _, peaks[datasets] = python("-m", "ensdist", "report", store, "--out", folder / "report")
    added = (MANY - FEW) * METHODS * REPEATS * ROWS * CLASSES * 8 / 1e6
    ratio = (peaks[MANY] - peaks[FEW]) / added
    print(
        f"report    {peaks[FEW]:.0f} MB for {FEW} datasets, {peaks[MANY]:.0f} MB for {MANY} "
        f"with {added:.0f} MB more predictions, ratio {ratio:.2f}"
    )
    return ratio <= MEMORY_LIMIT


def main(store: str = "paper-results") -> int:
    with tempfile.TemporaryDirectory() as folder:
        return int(not all([compare_is_quick(store), report_is_lean(Path(folder))]))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
