"""Timing a whole command, with its start-up and all the processes that it starts."""

import os
import resource
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np

from ensdist.models.user_code.process_tree import adopt_orphans


def time_command(folder: str, *arguments: str) -> np.ndarray:
    """Run Python with these arguments, and return its wall time and its CPU time in seconds."""

    def cpu_seconds() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    adopt_orphans()  # such as workers, whose CPU time counts only once they are reaped
    started, used = time.perf_counter(), cpu_seconds()
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
    wall = time.perf_counter() - started
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return np.array([wall, cpu_seconds() - used])
