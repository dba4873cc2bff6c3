"""How far one driver and one scheduler go: the paper's grid on many workers, and ten times that.

    ENSDIST_MIRROR=... python benchmarks/scaling.py [--workers 32]

A fit only sleeps, for the mean time that `paper-results` records for its dataset and method, and
returns probabilities of the real size. Dask, the driver and the store are the real ones. Colon
stands in a second time for Smk-Can, to make the paper's 19,000 trials.
"""

import argparse
import asyncio
import logging
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from distributed import Client

import ensdist
from ensdist.clusters import local_worker
from ensdist.clusters.scheduler import local_scheduler
from ensdist.cube import DIAGNOSTICS, METRICS, Status
from ensdist.datasets import PAPER_DATASETS, DatasetSpec, load
from ensdist.runner import worker as tasks
from ensdist.runner.run import Job
from ensdist.store.reader import read_all_notes
from ensdist.study import resolve_study
from ensdist.trial import Candidate, Scored, Tuned


def measured_seconds() -> dict[tuple[str, str], float]:
    means = (
        ensdist.open_cube("paper-results").set_coords("method").fit_seconds.mean(["repeat", "fold"])
    )
    rows = means.to_dataframe().dropna().reset_index()
    seconds = {(row.dataset, row.method): row.fit_seconds for row in rows.itertuples()}
    return seconds | {("stand-in", m): s for (d, m), s in seconds.items() if d == "colon"}


def sleep_instead(seconds, problem, method, unit):
    started, duration = time.perf_counter(), seconds[problem.dataset.name, method.name]
    outcome = made_up(problem, unit, duration)
    time.sleep(max(0, started + duration - time.perf_counter()))
    return outcome


def made_up(problem, unit, duration):
    if isinstance(unit, Candidate):
        return Tuned(0.5, 0.5, duration)
    folds, rng = problem.folds[unit.repeat], np.random.default_rng(unit.repeat)
    test, holdout = (rng.integers(201, size=((folds == f).sum(), 2)) / 200 for f in (unit.fold, -1))
    scores = {name: {m.name: rng.random() for m in METRICS} for name in problem.calibrations}
    diagnostics = {variable.name: duration for variable in DIAGNOSTICS}
    return Scored(scores, diagnostics, test, holdout, "predict_proba", duration)


def work(addresses, seconds) -> None:
    tasks.attempt = partial(sleep_instead, seconds)
    asyncio.run(local_worker.work(addresses.get()))


def measure(repeats: int, workers: int) -> dict[str, float]:
    """Runs in a process of its own, which holds the driver and the scheduler."""
    logging.disable(logging.WARNING)
    tasks.versions()
    seconds = ProcessPoolExecutor(1, multiprocessing.get_context("spawn")).submit(measured_seconds)
    fork = multiprocessing.get_context("fork")  # before any thread of Dask's or Zarr's exists
    addresses = fork.Queue()
    crew = [fork.Process(target=work, args=(addresses, seconds.result())) for _ in range(workers)]
    for process in crew:
        process.start()

    colon = load(DatasetSpec(name="colon"))
    datasets = [name for name in PAPER_DATASETS if name != "smk-can"]
    datasets.append({"name": "stand-in", "data": colon.X, "y": colon.y})
    study = resolve_study(ensdist.Study(datasets, protocol={"repeats": repeats}))
    with (
        tempfile.TemporaryDirectory() as folder,
        local_scheduler() as cluster,
        Client(cluster) as client,
    ):
        for _ in crew:
            addresses.put(cluster.scheduler_address)
        client.wait_for_workers(workers)
        job, before = Job(study, Path(folder, "s.zarr")), time.perf_counter()
        with job.open_store() as (writer, plan):
            started, cpu = time.perf_counter(), time.process_time()
            job.drive(client, writer, plan, lambda progress: None)
            wall, cpu = time.perf_counter() - started, time.process_time() - cpu
        for process in crew:
            process.kill()
        cube, notes = ensdist.open_cube(job.store), read_all_notes(job.store).values()
    trials = int((cube.status == Status.DONE).sum())
    slept = float(cube.fit_seconds.sum()) + sum(t.seconds for n in notes for t in n.tuning.values())
    return {
        "trials": trials,
        "seconds to set up the store": started - before,
        "seconds from first batch to last write": wall,
        "share of ideal speed-up": slept / workers / wall,
        "CPU ms a trial, driver and scheduler": 1000 * cpu / trials,
        "peak MB, driver and scheduler": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=32)
    parser.add_argument("--repeats", type=int, nargs="+", default=[10, 100])
    args = parser.parse_args()
    costs = []
    for repeats in args.repeats:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            figures = pool.submit(measure, repeats, args.workers).result()
        print(*(f"{name:<42}{value:10,.2f}" for name, value in figures.items()), "", sep="\n")
        costs.append(figures["CPU ms a trial, driver and scheduler"])
    print(f"cost a trial, largest grid over smallest: {costs[-1] / costs[0]:.2f}")
