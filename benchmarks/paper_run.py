"""Run the whole paper as a user would, and measure what the runner adds to the fits.

    python benchmarks/paper_run.py STORE [--workers 2]

STORE must not exist.
"""

import argparse
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

import ensdist
from ensdist.store import read_searches
from ensdist.trees import compile_kernels


def measure(*command: object) -> tuple[float, int, int]:
    """Wall seconds of an ensdist command, and the peak bytes of its driver and of any worker."""
    started, driver_peak, worker_peak = time.perf_counter(), 0, 0
    process = psutil.Popen([sys.executable, "-m", "ensdist", *map(str, command)])
    while True:
        with suppress(psutil.NoSuchProcess):
            driver_peak = max(driver_peak, high_water(process))
            worker_peak = max([worker_peak, *map(high_water, process.children(recursive=True))])
        with suppress(psutil.TimeoutExpired):
            if status := process.wait(0.5):
                raise subprocess.CalledProcessError(status, "ensdist")
            return time.perf_counter() - started, driver_peak, worker_peak


def high_water(process: psutil.Process) -> int:
    """Linux's record of the peak, which sampling would miss; elsewhere, the size right now."""
    with suppress(OSError, IndexError):
        status = Path(f"/proc/{process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024
    with suppress(psutil.NoSuchProcess):
        return process.memory_info().rss
    return 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    if args.store.exists():
        parser.error(f"{args.store} exists, and a resumed run would measure nothing")

    compile_kernels()  # they are assumed
    options = "--store", args.store, "--skip-unavailable", "--workers", args.workers
    wall, driver_peak, worker_peak = measure("run", "paper", *options)
    trials = float(ensdist.open_cube(args.store).fit_seconds.sum())
    tuning = sum(search.seconds for each in read_searches(args.store).values() for search in each)
    files = [path for path in args.store.rglob("*") if path.is_file()]
    print(
        f"wall {wall:.0f} s on {args.workers} workers; trials {trials:.0f} s, tuning {tuning:.0f} s"
    )
    print(f"wall x workers / fits: {wall * args.workers / (trials + tuning):.3f}")
    print(f"peak memory: worker {worker_peak / 1e6:.0f} MB, driver {driver_peak / 1e6:.0f} MB")
    print(f"store: {len(files)} files, {sum(path.stat().st_size for path in files) / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
