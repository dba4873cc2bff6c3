"""Whether the faster tuning of the baselines scores worse than that of the second release.

    ENSDIST_MIRROR=... python -m benchmarks.baseline_scores LGBM [--candidates 20] [--rows 1000]

Both versions run one method on the same splits of the `uci` set. The release is taken from git.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from scipy import stats

import ensdist
from benchmarks.commands import time_command
from benchmarks.release import ROOT, SECOND, unpack_release
from ensdist.data import NAMED_SETS, DatasetSpec, load

STUDY = """
datasets = {datasets}
methods = ["{method}"]

[protocol]
scheme = "nested"
repeats = 1
folds = {folds}
candidates = {candidates}
tune_metric = "auc"
"""


def ungrouped(most_rows: int) -> list[str]:
    """The datasets that both versions split alike. The release did not group any of this set."""
    loaded = (load(DatasetSpec(name=name)) for name in NAMED_SETS["uci"])
    return [data.name for data in loaded if data.groups is None and len(data.y) <= most_rows]


def compare(folder: Path, method: str, **settings: object) -> None:
    study = folder / "study.toml"
    study.write_text(STUDY.format(method=method, **settings))
    cubes, seconds = [], []
    for code in (folder, ROOT):  # `python -m` imports the package in its working directory
        store = folder / f"{method}-{len(cubes)}.zarr"
        command = "-m", "ensdist", "run", study, "--store", store, "--workers", "0"
        seconds.append(time_command(code, *command)[1])
        cubes.append(ensdist.open_cube(store).mean(["repeat", "fold"]).squeeze())
    print(f"{method}: {seconds[0]:.0f} CPU seconds in the release, and {seconds[1]:.0f} today")
    for metric in ("auc", "acc", "log_loss"):
        old, new = (cube[metric].sortby("dataset").values for cube in cubes)
        low, high = stats.ttest_rel(new, old).confidence_interval()
        print(
            f"  {metric}: {old.mean():.4f} to {new.mean():.4f} on {len(old)} datasets, a change of "
            f"{np.mean(new - old):+.4f} (95% interval {low:+.4f} to {high:+.4f})",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="+")
    parser.add_argument("--candidates", type=int, default=20)
    parser.add_argument("--folds", type=int, default=3)
    parser.add_argument("--rows", type=int, default=10**6, help="leave out larger datasets")
    args = parser.parse_args()
    datasets = ungrouped(args.rows)
    with tempfile.TemporaryDirectory() as name:
        unpack_release(name, SECOND)
        for each in args.methods:
            compare(
                Path(name), each, datasets=datasets, folds=args.folds, candidates=args.candidates
            )
