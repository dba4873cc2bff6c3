"""How far one driver and one scheduler go. Fits only sleep; Dask, driver and store are real.

    python benchmarks/scaling.py threads [--threads 1000] [--seconds 60]
    python benchmarks/scaling.py kept [--threads 1000] [--seconds 60]
    ENSDIST_MIRROR=... python benchmarks/scaling.py paper [--workers 32] [--repeats 10]

`threads` gives each of many worker threads that many fits of 1 s.

`kept` does the same with a tuned study whose methods are also ensembled. Each candidate's three
inner fits then send their predictions back, which are stored, and later sent out to be mixed.

`paper` runs the paper's grid, where a fit sleeps for the mean time that the first release recorded
for its dataset and method. Then it takes that release from git, and runs its own version of this
benchmark. Colon stands in a second time for Smk-Can, to make the paper's 19,000 trials.
"""

import argparse
import asyncio
import gc
import logging
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from distributed import Client
from release import unpack_release

import ensdist
from ensdist.__main__ import GC_THRESHOLD
from ensdist.cube import DIAGNOSTICS, Status
from ensdist.data import NAMED_SETS, DatasetSpec, describe
from ensdist.engine.clusters import local_worker
from ensdist.engine.clusters.scheduler import local_scheduler
from ensdist.engine.clusters.versions import versions
from ensdist.engine.executors import worker
from ensdist.engine.fit import Candidate, Mix, Mixed, Scored, Tuned
from ensdist.engine.run.run import Job
from ensdist.protocol import Role
from ensdist.store import read_searches
from ensdist.study import resolve_study
from ensdist.tasks.metrics.table import METRICS
from ensdist.tasks.predicted import Predicted
from ensdist.tasks.scoring import Predictions

CPU = "CPU ms a trial, driver and scheduler"
INNER_FOLDS = 3
THREADS_A_PROCESS = 50


def apart(function, *args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def recorded_seconds(release: Path) -> dict[tuple[str, str], float]:
    cube = ensdist.open_cube(release / "ensdist" / "store" / "paper-results.zarr")
    means = cube.set_coords("method").fit_seconds.mean(["repeat", "fold"])
    rows = means.to_dataframe().dropna().reset_index()
    seconds = {(row.dataset, row.method): row.fit_seconds for row in rows.itertuples()}
    return seconds | {("stand-in", m): s for (d, m), s in seconds.items() if d == "colon"}


def sleep_instead(seconds, problem, method, unit):
    started, duration = time.perf_counter(), seconds[problem.dataset.name, method.name]
    if isinstance(unit, Mix):
        duration = 0.0
    elif isinstance(unit, Candidate) and unit.keep:
        duration *= INNER_FOLDS
    outcome = made_up(problem, unit, duration)
    time.sleep(max(0, started + duration - time.perf_counter()))
    return outcome


def made_up(problem, unit, duration):
    """An outcome of the real size."""
    rng, splits = np.random.default_rng(unit.repeat), problem.splits

    def predictions(held_rows):
        rows = splits.rows(unit.repeat, unit.fold, Role.TEST), held_rows
        test, held = (Predicted(rng.integers(201, size=(len(each), 2)) / 200) for each in rows)
        return Predictions(test, held, held_rows)

    if isinstance(unit, Candidate):
        kept = predictions(splits.rows(unit.repeat, unit.fold, Role.TRAIN)) if unit.keep else None
        return Tuned((0.5, 0.5), str(unit.candidate), duration, duration, kept=kept)
    scores = {name: {metric: rng.random() for metric in METRICS} for name in problem.calibrations}
    diagnostics = {variable.name: duration for variable in DIAGNOSTICS}
    scored = Scored(scores, diagnostics, predictions(splits.holdout), "predict_proba", duration)
    if isinstance(unit, Mix):
        return Mixed([0.25] * 4 + [0.0] * (len(unit.candidates) - 4), (0.5,), scored)
    return scored


def work(addresses, seconds, threads) -> None:
    worker.attempt = partial(sleep_instead, seconds)
    address, security = addresses.get()
    asyncio.run(local_worker.work(address, security=security, nthreads=threads))


def paper_study(repeats: int) -> ensdist.Study:
    colon = describe(DatasetSpec(name="colon")).load()
    datasets = [name for name in NAMED_SETS["paper"] if name != "smk-can"]
    datasets.append({"name": "stand-in", "data": colon.X, "y": colon.y})
    return ensdist.Study(datasets, protocol={"scheme": "holdout", "repeats": repeats})


def tables(count: float) -> list[dict]:
    X, y = np.random.default_rng(0).normal(size=(500, 10)), np.arange(500) % 2
    return [{"name": f"d{i}", "data": X + i, "y": y} for i in range(max(1, round(count)))]


def untuned_study(fits: int) -> ensdist.Study:
    """Twenty methods, with 1,000 trials a dataset."""
    methods = [{"name": f"m{i}", "method": "RF", "tune": {}} for i in range(20)]
    return ensdist.Study(tables(fits / 1000), methods, protocol={"scheme": "holdout"})


def ensembled_study(fits: int) -> ensdist.Study:
    """Four methods of 20 candidates on 15 splits, with 3,660 fits a dataset."""
    tune = {"n_estimators": list(range(10, 30))}
    methods = [{"name": f"m{i}", "method": "RF", "tune": tune} for i in range(4)]
    protocol = {"variants": ["ensembled"], "inner_folds": INNER_FOLDS}
    return ensdist.Study(tables(fits / 3660), methods, protocol=protocol)


def measure(make_study, seconds, processes: int, threads: int) -> dict[str, float]:
    """Runs in a process of its own, which holds the driver and the scheduler."""
    logging.disable(logging.WARNING)
    versions()
    # As the command's driver and its local workers have it. Unfrozen, each forked worker's first
    # full collection would copy all the pages that it shares.
    gc.set_threshold(GC_THRESHOLD)
    gc.freeze()
    fork = multiprocessing.get_context("fork")  # before any thread of Dask's or Zarr's exists
    addresses = fork.Queue()
    arguments = addresses, seconds or defaultdict(lambda: 1.0), threads
    workers = [fork.Process(target=work, args=arguments, daemon=True) for _ in range(processes)]
    for process in workers:
        process.start()
    gc.unfreeze()

    study = resolve_study(make_study())
    # The first release had read the files before this clock starts.
    study = replace(study, datasets={name: d.in_memory() for name, d in study.datasets.items()})
    with (
        tempfile.TemporaryDirectory() as folder,
        local_scheduler() as cluster,
        Client(cluster) as client,
    ):
        for _ in workers:
            addresses.put((cluster.scheduler_address, cluster.security))
        client.wait_for_workers(processes)
        job, before = Job(study, Path(folder, "s.zarr")), time.perf_counter()
        with job.open_store() as (writer, plan):
            started, cpu = time.perf_counter(), time.process_time()
            job.drive(client, writer, plan, lambda progress: None)
            wall, cpu = time.perf_counter() - started, time.process_time() - cpu
        for process in workers:
            process.kill()
        cube, searches = ensdist.open_cube(job.store), read_searches(job.store).values()
        trials = int((cube.status == Status.DONE).sum())
        slept = float(cube.fit_seconds.sum()) + sum(s.seconds for each in searches for s in each)
        candidates = sum(len(search.scores) for each in searches for search in each)
    return {
        "trials": trials,
        "candidates": candidates,
        "seconds to set up the store": started - before,
        "seconds from first batch to last write": wall,
        "share of ideal speed-up": slept / (processes * threads) / wall,
        CPU: 1000 * cpu / trials,
        "the same for a trial or a candidate": 1000 * cpu / (trials + candidates),
        "peak MB, driver and scheduler": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000,
    }


def show(figures: dict[str, float]) -> None:
    print(*(f"{name:<42}{value:10,.2f}" for name, value in figures.items()), "", sep="\n")


def against_first_release(workers: int, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as release:
        unpack_release(release)
        seconds = apart(recorded_seconds, Path(release))
        show(figures := apart(measure, partial(paper_study, repeats), seconds, workers, 1))
        command = ["benchmarks/scaling.py", f"--workers={workers}", f"--repeats={repeats}"]
        # It knows one mirror, so the paper's has to come first.
        mirror = os.environ.get("ENSDIST_MIRROR", "").partition(os.pathsep)[0]
        environment = os.environ | {"PYTHONPATH": release, "ENSDIST_MIRROR": mirror}
        printed = subprocess.check_output(
            [sys.executable, *command], cwd=release, env=environment, text=True
        )
    print("The first release:", printed.partition("\n\n")[0], sep="\n")
    before = float(printed.partition(CPU)[2].split()[0])
    print(f"\nCPU a trial, now over the first release: {figures[CPU] / before:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["threads", "kept", "paper"])
    for option, default in {"threads": 1000, "seconds": 60, "workers": 32, "repeats": 10}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    args = parser.parse_args()
    if args.case == "paper":
        against_first_release(args.workers, args.repeats)
    else:
        processes = -(-args.threads // THREADS_A_PROCESS)
        make_study = ensembled_study if args.case == "kept" else untuned_study
        study = partial(make_study, args.threads * args.seconds)
        show(apart(measure, study, None, processes, args.threads // processes))
