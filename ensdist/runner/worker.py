"""What runs on a worker. Arguments and results are bytes, so the scheduler need not read them."""

import hashlib
import importlib
import pickle
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path

from numcodecs import Zstd
from threadpoolctl import ThreadpoolController

import ensdist
from ensdist.methods import Method
from ensdist.trial import Child, Outcome, Problem, Unit, attempt

#: A batch that has run this long hands back its remaining units: its estimate was wrong.
_OVERRUN_SECONDS = 2.5
_IDLE_SECONDS = 300.0
_FITTING_CODE = ("trees", "estimators", "methods", "metrics", "protocol", "trial")


@dataclass(frozen=True)
class Workload:
    """All that the units of one dataset share. It is sent to each worker once."""

    problem: Problem
    methods: Mapping[str, Method]
    seconds: float | None
    memory: int | None
    #: What `versions` must say on a worker.
    versions: Mapping[str, str]

    def pack(self) -> bytes:
        return Zstd(level=1).encode(pickle.dumps(self, pickle.HIGHEST_PROTOCOL))


@dataclass
class _ThreadState:
    """What one worker thread keeps between the batches of a run."""

    child: Child = field(default_factory=Child)
    dataset: str | None = None
    workload: Workload | None = None
    idle_since: float = float("inf")


_benches: dict[tuple[str, int], _ThreadState] = {}


def run_batch(packed: bytes, run: str, dataset: str, units: bytes, isolate: bool) -> bytes:
    """The outcomes of the first units, at least one. `isolate` sends even built-ins to a child."""
    bench = _bench(run)
    if bench.dataset != dataset:
        bench.dataset = bench.workload = None  # free the old data first
        bench.workload, bench.dataset = _unpack(packed), dataset
    assert bench.workload is not None
    deadline = time.monotonic() + _OVERRUN_SECONDS
    outcomes = []
    with _thread_pools().limit(limits=1):
        for unit in pickle.loads(units):
            outcomes.append(_attempt(bench.workload, unit, bench.child, isolate))
            if time.monotonic() > deadline:
                break
    bench.idle_since = time.monotonic()
    return pickle.dumps(outcomes, pickle.HIGHEST_PROTOCOL)


def end_run(run: str) -> None:
    """Free a run's data and end its fits, which cancelling a Dask task would not."""
    for key in list(_benches):
        if key[0] == run and (bench := _benches.pop(key, None)):
            bench.child.close()


def versions(libraries: Sequence[str] = ()) -> dict[str, str]:
    """What must be equal on the driver and a worker for the numbers to be.

    Dask's own check looks at neither scikit-learn nor ensdist.
    """
    found = {
        "python": "{}.{}".format(*sys.version_info),
        "ensdist": f"{ensdist.__version__} ({_code_digest()})",
        "scikit-learn": importlib.import_module("sklearn").__version__,
    }
    for library in ("numpy", "scipy"):
        found[library] = ".".join(importlib.import_module(library).__version__.split(".")[:2])
    return found | {library: _installed(library) for library in libraries if library not in found}


def _attempt(workload: Workload, unit: Unit, child: Child, isolate: bool) -> Outcome:
    method = workload.methods[unit.method]
    if isolate or method.foreign or workload.seconds or workload.memory:
        return child.attempt(workload.problem, method, unit, workload.seconds, workload.memory)
    return attempt(workload.problem, method, unit)


def _unpack(packed: bytes) -> Workload:
    workload: Workload = pickle.loads(Zstd().decode(packed))
    if versions(list(workload.versions)) != workload.versions:
        raise RuntimeError("another worker has taken the address of the one that was checked")
    return workload


def _bench(run: str) -> _ThreadState:
    for key, other in list(_benches.items()):
        if time.monotonic() - other.idle_since > _IDLE_SECONDS:  # its driver may have been killed
            _benches.pop(key, None)
            other.child.close()
    key = run, threading.get_ident()
    bench = _benches[key] = _benches.get(key) or _ThreadState()
    bench.idle_since = float("inf")
    return bench


@cache
def _installed(library: str) -> str:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return "not installed"


@cache
def _code_digest() -> str:
    """Installs from two commits share a version number, so the code has to speak for itself."""
    root = Path(ensdist.__file__).parent
    files = sorted(path for folder in _FITTING_CODE for path in (root / folder).glob("*.py"))
    text = "".join(path.read_text(encoding="utf-8") for path in files)
    return hashlib.sha256(text.encode()).hexdigest()[:8]


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
