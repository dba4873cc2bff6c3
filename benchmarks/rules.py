"""What variants and budgets cost, and how much memory an ensemble takes on a large table.

    python -m benchmarks.rules cost [--methods LGBM XGB] [--folds 5]
    python -m benchmarks.rules selection
    python -m benchmarks.rules memory

`cost` runs a booster's search of 20 candidates in this process, without and with both variants and
three budgets. It compares the CPU time of the whole runs, store included. Both runs make the same
inner fits, so the time of those shows how fast the machine was. "At equal speed" corrects for that.

`selection` times the choice of an ensemble from 120 candidates' predictions of 40,000 rows.

`memory` ensembles 20 candidates on 100,000 rows of 10 classes, on one Dask worker. Peak memory
must not grow with the number of splits, although the predictions that are kept do.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from scipy.special import softmax
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

import ensdist
from ensdist.engine.clusters.local import Local
from ensdist.protocol.search.greedy import select_greedily
from ensdist.tasks import TASKS
from ensdist.tasks.metrics.mixtures import estimate_for
from ensdist.tasks.metrics.table import METRICS

RULES = {"variants": ["default", "ensembled"], "budgets": [1, 3, 10]}


def cpu_seconds(dataset, method: str, **protocol) -> tuple[float, float]:
    """The CPU time of a whole run, and that of the inner fits of its searches."""
    study = ensdist.Study([dataset], [method], protocol={"repeats": 1, **protocol})
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        cube = ensdist.run(study, Path(folder, "s.zarr"), workers=0)
        whole = time.process_time() - started
        return whole, float(cube.search_seconds.sel(algorithm=method).sum())


def cost(methods: list[str], folds: int) -> None:
    """The ratio varies by dataset, since it depends on how costly the leading candidates are."""
    X, y = make_classification(1000, 20, n_informative=10, flip_y=0.05, random_state=0)
    datasets = {name: name for name in ("tumours", "progression", "diabetes")}
    datasets["generated"] = {"name": "generated", "data": X, "y": y}
    print(f"{'':18}{'plain CPU s':>12}{'rules / plain':>15}{'at equal speed':>16}  (aim: 1.2)")
    for method in methods:
        cpu_seconds("iris", method, folds=2, candidates=1, inner_folds=2)  # imports the library
        for name, dataset in datasets.items():
            plain, plain_search = cpu_seconds(dataset, method, folds=folds)
            with_rules, search = cpu_seconds(dataset, method, folds=folds, **RULES)
            ratio = with_rules / plain
            at_equal_speed = ratio * plain_search / search
            print(f"{method:<6}{name:<12}{plain:12.1f}{ratio:15.2f}{at_equal_speed:16.2f}")


def selection() -> None:
    rng, task = np.random.default_rng(0), TASKS["classification"]
    for n_classes, metric in [(26, "error"), (26, "rms"), (2, "error")]:
        y = rng.integers(n_classes, size=40_000)
        logits = 2 * np.eye(n_classes)[y] + rng.normal(size=(len(y), n_classes))
        candidates = [softmax(logits + rng.normal(size=logits.shape), axis=1) for _ in range(120)]

        def loss(mean, metric=metric, y=y):
            return METRICS[metric].function(y, task.prediction(mean))

        started = time.process_time()
        select_greedily(candidates, loss, estimate_for(metric, candidates, y))
        print(f"{metric}, {n_classes} classes: {time.process_time() - started:.1f} CPU s")


def peaks(repeats: int, variants: list[str]) -> str:
    data = make_classification(100_000, 8, n_informative=6, n_classes=10, random_state=0)
    method = {
        "estimator": "sklearn.naive_bayes:GaussianNB",
        "tune": {"var_smoothing": {"low": 1e-6, "high": 1.0, "log": True}},
    }
    protocol = {"repeats": repeats, "folds": 2, "inner_folds": 2, "variants": variants}
    study = ensdist.Study({"data": data}, [method], protocol=protocol)
    with tempfile.TemporaryDirectory() as folder, Local(1).connect() as client:
        store = Path(folder, "s.zarr")
        planned = ensdist.make_plan(study, store).disk_bytes
        ensdist.run(study, store, client)
        stored = sum(path.stat().st_size for path in store.rglob("*") if path.is_file())
        (worker,) = client.run(resource.getrusage, resource.RUSAGE_SELF).values()
    driver = resource.getrusage(resource.RUSAGE_SELF)
    return (
        f"{2 * repeats} splits, variants {variants}: peak MB {driver.ru_maxrss / 1e3:,.0f} for "
        f"driver and scheduler, {worker.ru_maxrss / 1e3:,.0f} for the worker; "
        f"store {stored / 1e6:,.0f} MB, planned {planned / 1e6:,.0f} MB"
    )


def memory() -> None:
    for repeats, variants in [(1, []), (1, ["ensembled"]), (4, ["ensembled"])]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            print(pool.submit(peaks, repeats, variants).result(), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["cost", "selection", "memory"])
    parser.add_argument("--methods", nargs="+", default=["LGBM", "XGB"])
    parser.add_argument("--folds", type=int, default=5)
    args = parser.parse_args()
    if args.case == "cost":
        cost(args.methods, args.folds)
    elif args.case == "selection":
        with threadpool_limits(1):  # as on a worker
            selection()
    else:
        memory()
