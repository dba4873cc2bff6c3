"""The CPU time to fit and predict one fold, ours and the peers', and the memory of a fit.

    ENSDIST_MIRROR=... python benchmarks/speed.py [--quick] [PART ...]

Prints Markdown tables, and exits with status 1 if a target is missed. It takes over an hour, nearly
all of it the peers'. `--quick` has fewer trees and leaves out the largest tables.
"""

import argparse
import logging
import sys
import tempfile
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

import pandas as pd
import peers
import tables
from fit_memory import peak_over_data
from reference import make_reference
from threadpoolctl import threadpool_limits
from timing import measure

from ensdist.estimators import make_estimator
from ensdist.models.trees.simd.lanes import LANES
from ensdist.study.paper import PAPER_METHODS

PARTS = ("paper", "multiclass", "regression", "generated", "hardest", "memory")
MANY_CLASSES = 10
#: The least lead of RF over intelex on the tables of the part "hardest".
HARDEST = {"digits": 2, str(tables.MILLION_SPARSE): 1.5}
COLUMNS = ["part", "table", "classes", "method", "trees", "who", "seconds", "score"]


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"of {', '.join(PARTS)}")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--skip-peers", action="store_true", help="leave out aeon, intelex and YDF")
    parser.add_argument("--peers", type=Path, help="keep their environment in this folder")
    parser.add_argument("--csv", type=Path, help="write every measurement here")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}")
    return arguments


def races(parts, quick):
    """Yields a part, a table's name, its fold, a method, the number of trees, and the rivals."""
    forests = {"RF": ["intelex", "YDF"], "Bag": ["intelex"]}
    for name, fold in tables.paper_folds() if "paper" in parts else ():
        for method in PAPER_METHODS:
            yield "paper", name, fold, method, 40 if quick else 200, ["reference"]
        for method in ("RF", "Bag"):
            yield "forests", name, fold, method, 100 if quick else 200, forests[method]
        for method, peer in () if quick else [*peers.ON_THE_PAPER.items()]:
            yield "others", name, fold, method, 200, [peer]
    for name, fold in tables.multiclass_folds() if "multiclass" in parts else ():
        for method in ("RF", "Bag"):
            yield "forests", name, fold, method, 100 if quick else 200, forests[method]
        if fold.n_classes >= MANY_CLASSES:
            yield "rotations", name, fold, "Rot", 20 if quick else 200, ["aeon"]
    for name, fold in tables.regression_folds() if "regression" in parts else ():
        for method in ("RF", "Bag"):
            yield "regression", name, fold, method, 40 if quick else 200, ["intelex"]
    if "hardest" in parts:
        yield "hardest", "digits", tables.digits_fold(), "RF", 200, ["intelex"]
        table = tables.MILLION_SPARSE
        yield "hardest", str(table), table.fold(), "RF", 4 if quick else 8, ["intelex"]
    for table in (
        (*tables.GENERATED, *(() if quick else tables.LARGEST)) if "generated" in parts else ()
    ):
        fold, trees = table.fold(), 8 if quick or table in tables.LARGEST else 40
        for method in ("RF", "Bag"):
            yield "forests", str(table), fold, method, trees, forests[method]


def measure_all(arguments):
    """Rivals run back to back, under the same load."""
    records, measure_apart = [], None
    with ExitStack() as stack:
        print("Here:", {name: version(name) for name in ("numba", "scikit-learn")}, LANES, "lanes")
        if not arguments.skip_peers:
            folder = arguments.peers or stack.enter_context(tempfile.TemporaryDirectory())
            versions, measure_apart = stack.enter_context(peers.environment(folder))
            print("In the peers' environment:", versions)
        for part, name, fold, method, trees, rivals in races(arguments.parts, arguments.quick):
            print(name, method, file=sys.stderr)
            n_classes, options = fold.n_classes, {"n_estimators": trees, "random_state": 0}
            model = make_estimator(method, fold.task, **options)
            model.compile(n_classes, fold.X_train)
            results = {"ours": measure(model, fold)}
            for who in rivals:
                if who == "reference":
                    results[who] = measure(make_reference(method, **options), fold)
                elif who == "scikit-learn":
                    results[who] = measure(peers.make_peer(who, method, trees), fold)
                elif measure_apart:
                    results[who] = measure_apart(who, method, trees, fold)
            records += [
                (part, name, n_classes, method, trees, who, *r) for who, r in results.items()
            ]
    return pd.DataFrame(records, columns=COLUMNS)


def beside_ours(results, who):
    """A rival's seconds and score in each of its races, beside ours."""
    ours, theirs = (results[results["who"] == name].drop(columns="who") for name in ("ours", who))
    pairs = theirs.merge(ours, on=COLUMNS[:5], suffixes=("", ", ours"))
    return pairs.assign(times=pairs["seconds"] / pairs["seconds, ours"])


def add_up(pairs, by):
    groups = pairs.groupby(by, sort=False)
    table = groups[["seconds", "seconds, ours"]].sum().join(groups[["score", "score, ours"]].mean())
    return table.assign(times=table["seconds"] / table["seconds, ours"]).reset_index()


def targets(results, peaks):
    """Yields a measure, its value, where that was found, and the least and the most it may be."""
    for part, who, method, least in (
        ("forests", "intelex", "RF", 2),
        ("forests", "intelex", "Bag", 2),
        ("rotations", "aeon", "Rot", 15),
        ("regression", "intelex", "RF", 1),
        ("regression", "intelex", "Bag", 1),
    ):
        pairs = beside_ours(results, who).query("method == @method and part == @part")
        if len(pairs):
            worst = pairs.loc[pairs["times"].idxmin()]
            name = f"{method} against {who}, worst table ({part})"
            yield name, worst["times"], worst["table"], least, None
    intel = beside_ours(results, "intelex")
    for method, pairs in intel.query("part == 'regression'").groupby("method"):
        name, mean = f"{method} against intelex, geometric mean", geometric_mean(pairs["times"])
        yield name, mean, "the regression set", 2, None
    for pair in intel.query("part == 'hardest'").itertuples():
        yield f"RF against intelex, {pair.table}", pair.times, pair.table, HARDEST[pair.table], None
    for method in ("RF", "Bag"):
        seconds = results.query("who == 'ours' and method == @method").set_index("table")["seconds"]
        small, large = map(str, tables.GROWTH)
        if large in seconds:
            yield f"{method}, ten times the rows", seconds[large] / seconds[small], large, None, 16
    if len(pairs := beside_ours(results, "reference")):
        total = add_up(pairs, "part")["times"].item()
        yield "The 20 methods against scikit-learn's trees", total, "the paper's data", 20, None
    if len(peaks):
        worst = peaks.loc[peaks["peak"].idxmax()]
        yield (
            "Peak memory over the data",
            worst["peak"],
            f"{worst['method']}, {worst['table']}",
            None,
            5,
        )


def measure_memory(quick):
    """Trees that classify are kept, so they count in full only without `quick`."""
    rows = [
        (str(table), method, trees, peak_over_data(method, trees, table))
        for table in (tables.GROWTH[1], *(() if quick else tables.LARGEST[:1]))
        for method in ("RF", "Rot", "Logb") + (() if quick else ("Bag", "AdSt", "SwtET"))
        if method != "Logb" or table.classes == 2
        for trees in [3 if quick else 200]
    ]
    return pd.DataFrame(rows, columns=["table", "method", "trees", "peak"])


def show(title, table):
    if len(table):
        rows = [table.columns, ["---"] * len(table.columns)]
        for values in table.itertuples(index=False):
            rows.append([f"{v:.3g}" if isinstance(v, float) else str(v) for v in values])
        print(f"\n### {title}\n\n" + "\n".join(f"| {' | '.join(row)} |" for row in rows))


def main():
    arguments = parse_arguments()
    logging.disable(logging.WARNING)  # what the datasets' checks find is of no concern here
    threadpool_limits(1)
    results = measure_all(arguments)
    if arguments.csv:
        results.to_csv(arguments.csv, index=False)
    peaks = measure_memory(arguments.quick) if "memory" in arguments.parts else pd.DataFrame()

    for by in ("method", "table"):
        show(f"The reference, by {by}", add_up(beside_ours(results, "reference"), by))
    for who in ("scikit-learn", "aeon", "intelex", "YDF"):
        show(who, beside_ours(results, who).drop(columns="part"))
    show("Peak memory over the size of the data", peaks)
    rows = [
        (name, value, where, least or f"at most {most}", (least or 0) <= value <= (most or value))
        for name, value, where, least, most in targets(results, peaks)
    ]
    summary = pd.DataFrame(rows, columns=["measure", "value", "where", "target", "met"])
    show("Targets", summary)
    if missed := [name for name, *_, met in rows if not met]:
        sys.exit(f"Missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
