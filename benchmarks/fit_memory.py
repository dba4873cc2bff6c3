"""A fit's peak memory over the size of its data, each in a process of its own. It needs Linux."""

import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from ensdist.estimators import make_estimator


def peak_over_data(method, trees, table):
    """The data in double precision count towards the peak, and so does the fitted model."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measure, method, trees, table).result()


def _measure(method, trees, table):
    model, (X, y, _, _) = make_estimator(method, n_estimators=trees, random_state=0), table.fold()
    model.compile(table.classes, X)
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before = _resident("VmRSS")
    model.fit(X, y)
    return 1 + (_resident("VmHWM") - before) / X.nbytes


def _resident(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])
