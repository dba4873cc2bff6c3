"""What runs on a worker. Arguments and results are bytes, so the scheduler need not read them."""

import pickle
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from numcodecs import Zstd
from threadpoolctl import ThreadpoolController

from ensdist.clusters.versions import versions
from ensdist.methods import Method
from ensdist.trial import Child, Outcome, Problem, Unit, attempt

#: A batch that has run this long hands back its remaining units: its estimate was wrong.
_OVERRUN_SECONDS = 2.5
_IDLE_SECONDS = 300.0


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


_states: dict[tuple[str, int], _ThreadState] = {}


def run_batch(packed: bytes, run: str, dataset: str, units: bytes, isolate: bool) -> bytes:
    """The outcomes of the first units, at least one. `isolate` sends even built-ins to a child."""
    state = _thread_state(run)
    if state.dataset != dataset:
        state.dataset = state.workload = None  # free the old data first
        state.workload, state.dataset = _unpack(packed), dataset
    assert state.workload is not None
    own_metrics = state.workload.problem.own_metrics
    outcomes = attempt_units(
        state.workload,
        pickle.loads(units),
        state.child,
        isolate=lambda method: isolate or bool(method.foreign or own_metrics),
    )
    state.idle_since = time.monotonic()
    return pickle.dumps(outcomes, pickle.HIGHEST_PROTOCOL)


def attempt_units(
    workload: Workload, units: Sequence[Unit], child: Child, isolate: Callable[[Method], bool]
) -> list[Outcome]:
    """The outcomes of the first units, at least one. Under limits all of them go to the child."""
    deadline = time.monotonic() + _OVERRUN_SECONDS
    problem, limits = workload.problem, (workload.seconds, workload.memory)
    outcomes = []
    with _thread_pools().limit(limits=1):
        for unit in units:
            method = workload.methods[unit.method]
            if any(limits) or isolate(method):
                outcomes.append(child.attempt(problem, method, unit, *limits))
            else:
                outcomes.append(attempt(problem, method, unit))
            if time.monotonic() > deadline:
                break
    return outcomes


def end_run(run: str) -> None:
    """Free a run's data and end its fits, which cancelling a Dask task would not."""
    for key in list(_states):
        if key[0] == run and (state := _states.pop(key, None)):
            state.child.close()


def _unpack(packed: bytes) -> Workload:
    workload: Workload = pickle.loads(Zstd().decode(packed))
    if versions(list(workload.versions)) != workload.versions:
        raise RuntimeError("another worker has taken the address of the one that was checked")
    return workload


def _thread_state(run: str) -> _ThreadState:
    for key, other in list(_states.items()):
        if time.monotonic() - other.idle_since > _IDLE_SECONDS:  # its driver may have been killed
            _states.pop(key, None)
            other.child.close()
    key = run, threading.get_ident()
    state = _states[key] = _states.get(key) or _ThreadState()
    state.idle_since = float("inf")
    return state


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
