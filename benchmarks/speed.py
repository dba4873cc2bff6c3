"""The CPU time to fit and predict one fold of each of the paper's datasets: ours and the peers'.

Prints Markdown tables, and exits with status 1 if a target is missed. It takes about a quarter of
an hour, nearly all of it the peers'. Run: python benchmarks/speed.py
"""

import argparse
import sys
import tempfile
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path

import fit_growth
import pandas as pd
import peers
from reference import make_reference
from scipy.stats import gmean
from threadpoolctl import threadpool_limits
from timing import Fold, measure

from ensdist.cube import PAPER_METHODS
from ensdist.datasets import PAPER_DATASETS, DatasetSpec, load
from ensdist.errors import UnavailableError
from ensdist.estimators import make_estimator
from ensdist.protocol import Protocol, assign_folds, choose_features, encode
from ensdist.trees import compile_kernels

#: Each peer's summary over the datasets, and how many times faster we must be.
TARGETS = dict.fromkeys(peers.NEAR, ("geometric mean", 15)) | {
    "aeon Rotation Forest": ("geometric mean", 25),
    "intelex RF": ("worst dataset", 1),
    "intelex Bagging": ("worst dataset", 1),
}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", choices=PAPER_DATASETS, default=PAPER_DATASETS)
    parser.add_argument("--trees", type=int, default=200)
    parser.add_argument("--skip-peers", action="store_true", help="leave out aeon and intelex")
    parser.add_argument("--peers", type=Path, help="keep their environment in this folder")
    parser.add_argument("--csv", type=Path, help="write every measurement here")
    return parser.parse_args()


def first_folds(names):
    """The first fold of each dataset that can be had, as the `paper` preset prepares it."""
    protocol = Protocol(repeats=1)
    for name in names:
        try:
            data = load(DatasetSpec(name=name))
        except UnavailableError:
            print(f"{name} is unavailable, and left out.", file=sys.stderr)
            continue
        folds = assign_folds(name, data.y, None, protocol)[0]
        train, test = folds > 0, folds == 0
        features = choose_features(data.X, data.y, data.levels, protocol.max_features)
        X = encode(data.X, features, train)
        yield name, Fold(X[train], data.y[train], X[test], data.y[test])


def race(fold, trees, measure_apart):
    """Yields who, method, seconds, accuracy. Rivals run back to back, under the same load."""
    for method in PAPER_METHODS:
        for who, make in (("ours", make_estimator), ("reference", make_reference)):
            yield who, method, *measure(make(method, n_estimators=trees, random_state=0), fold)
        for who in (name for name, rival in peers.NEAR.items() if rival == method):
            yield who, method, *measure(peers.make_peer(who, trees), fold)
        for who in (name for name, rival in peers.APART.items() if rival == method):
            if measure_apart:
                yield who, method, *measure_apart(who, trees, fold)


def measure_all(folds, arguments):
    records = []
    with tempfile.TemporaryDirectory() as scratch:
        apart = peers.environment(arguments.peers or scratch)
        with (
            nullcontext(({}, None)) if arguments.skip_peers else apart as (versions, measure_apart)
        ):
            print("Here:", {name: version(name) for name in ("numba", "numpy", "scikit-learn")})
            print("In the peers' environment:", versions)
            for name, fold in folds.items():
                print(name, file=sys.stderr)
                records += [(name, *row) for row in race(fold, arguments.trees, measure_apart)]
    return pd.DataFrame(records, columns=["dataset", "who", "method", "seconds", "accuracy"])


def beside_ours(results, who, by):
    """A rival's seconds and accuracy, and ours for the same methods, summed up by a column."""
    ours, theirs = (results[results["who"] == name] for name in ("ours", who))
    pairs = theirs.merge(ours, on=["dataset", "method"], suffixes=("", "_ours")).groupby(
        by, sort=False
    )
    table = (
        pairs[["seconds", "seconds_ours"]].sum().join(pairs[["accuracy", "accuracy_ours"]].mean())
    )
    return table.assign(times=table["seconds"] / table["seconds_ours"])


def summarise(results):
    """One row for each target."""
    rows = {}
    targets = [("reference", ("total", 15)), ("reference", ("worst dataset", 5)), *TARGETS.items()]
    for who, (summary, target) in targets:
        table = beside_ours(results, who, "dataset")
        if table.empty:
            continue
        times = {
            "total": table["seconds"].sum() / table["seconds_ours"].sum(),
            "geometric mean": gmean(table["times"]),
            "worst dataset": table["times"].min(),
        }[summary]
        rows[f"{who}, {summary}"] = {
            "target": target,
            "times": times,
            "worst": f"{table['times'].min():.1f} ({table['times'].idxmin()})",
            **table[["seconds", "seconds_ours"]].sum(),
            **table[["accuracy", "accuracy_ours"]].mean(),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def show(title, table):
    print(f"\n### {title}\n")
    rows = [["", *table.columns], ["---"] * (1 + len(table.columns))]
    for name, *values in table.itertuples():
        rows.append([name, *(f"{v:.3g}" if isinstance(v, float) else str(v) for v in values)])
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))


def report_growth(folds, trees):
    factors = fit_growth.growth_factors(max(1, trees // 5))
    show(f"Cost at ten times the size; limits {fit_growth.LIMITS}", factors)
    print(f"\nThe summed depths of a tree's rows grow {fit_growth.path_growth():.1f} times.")
    name = max(folds, key=lambda name: folds[name].X_train.size)
    peaks = {m: fit_growth.peak_megabytes(m, trees, folds[name]) for m in PAPER_METHODS}
    print(
        f"\nPeak allocation on {name}: {max(peaks.values()):.0f} MB, by {max(peaks, key=peaks.get)}"
    )
    return [
        f"ten times the {what}"
        for what, limit in fit_growth.LIMITS.items()
        if factors[f"{what}, ours"].max() > limit
    ]


def main():
    arguments = parse_arguments()
    threadpool_limits(1)
    compile_kernels()
    folds = dict(first_folds(arguments.datasets))
    if not folds:
        sys.exit("No dataset is available. Set ENSDIST_MIRROR to a folder that holds their files.")
    results = measure_all(folds, arguments)
    if arguments.csv:
        results.to_csv(arguments.csv, index=False)

    summary = summarise(results)
    show(f"Targets, on {len(folds)} datasets", summary)
    show("The same methods over scikit-learn's trees", beside_ours(results, "reference", "method"))
    for who in results["who"].unique()[1:]:
        show(f"{who}, by dataset", beside_ours(results, who, "dataset"))
    missed = [*summary.index[summary["times"] < summary["target"]]]
    missed += report_growth(folds, arguments.trees)
    if missed:
        sys.exit(f"Missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
