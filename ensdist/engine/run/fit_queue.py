"""The order in which units go to workers, in batches. Nothing here knows of Dask.

Datasets go one after another. Within one the units go split by split, so that a batch shares its
preprocessing and a write touches few chunks.
"""

import heapq
import logging
import math
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from ensdist.engine.executors.executor import Accept, Batch, Resources
from ensdist.engine.fit import Candidate, Fault, Mix, Outcome, Scored, Tuned, Unit
from ensdist.engine.plan import Pair, Work
from ensdist.engine.run.schedule import Schedule
from ensdist.engine.run.write_buffer import WriteBuffer
from ensdist.models.user_code.watching import visible_here
from ensdist.study import ResolvedStudy

log = logging.getLogger(__name__)

#: A heap of units by their repeat, their fold and their arrival.
_Heap = list[tuple[int, int, int, Unit]]

#: A method is stopped on a dataset after this many failed trials and no success there. The smaller
#: number applies if it has been stopped before and has succeeded nowhere.
_FAILURES, _REPEAT_FAILURES = 10, 3
#: A unit that was on this many lost workers is run in a child process, and after so many it fails.
_SUSPECT_LOSSES, _MAX_LOSSES = 2, 10
#: Until a method has been timed, its fits are taken to last at least this long. A guess that is far
#: too low would put all the work into a few batches, and leave most workers idle.
_UNTIMED_SECONDS = 0.2
_LONG_FIT_SECONDS = 5.0
#: Each thread is taken to have this much work left at least, since estimates can be too low.
_LEAST_SHARE_SECONDS = 0.05
#: These bound the candidates' predictions in memory: those that one batch brings back, and those
#: that are with workers to be mixed. A single unit may exceed either.
_BATCH_BYTES, _MIXING_BYTES = 16 * 10**6, 128 * 10**6


@dataclass
class _OpenDataset:
    schedule: Schedule
    #: The fits that wait, in one heap for each kind of resources that methods need.
    heaps: list[_Heap]
    mixes: deque[Mix] = field(default_factory=deque)
    #: The batches that have been taken and have not come back.
    n_batches: int = 0


class FitQueue:
    def __init__(self, study: ResolvedStudy, work: Work, buffer: WriteBuffer) -> None:
        self._study, self._work, self._buffer, self._costs = study, work, buffer, work.costs
        #: For each dataset that is not finished, the most fits that each method has left.
        self._left = {dataset: Counter[str]() for dataset in work.datasets}
        for (dataset, name), fits in work.fits.items():
            self._left[dataset][name] = fits
        #: The total counts a fit for every budget, and drops where fewer turn out to be needed.
        self.total = sum(work.fits.values())
        self.ended = 0

        self._needs: list[Resources] = []
        for method in study.methods.values():
            if method.resources not in self._needs:
                self._needs.append(method.resources)
        self._unopened = deque(_in_order(work))
        self._open: dict[str, _OpenDataset] = {}
        self._arrivals = count()
        self._mixing_bytes = 0
        self._timed_methods: set[str] = set()
        #: The expected time of the batches that are out, and of all work that has not been taken.
        self._taken_seconds, self._untaken_seconds = 0.0, math.inf
        self._threads = 1
        self._proven = set(work.proven)
        self._failures: Counter[Pair] = Counter()
        self._stopped: dict[Pair, Fault] = {}
        self._losses: Counter[tuple[str, Unit]] = Counter()

    @property
    def is_finished(self) -> bool:
        return not self._left

    @property
    def n_failed(self) -> int:
        return self._buffer.n_failed

    def seconds_left(self) -> float:
        return sum(
            fits * self._costs.seconds(dataset, method)
            for dataset, left in self._left.items()
            for method, fits in left.items()
        )

    def share_among(self, threads: int) -> None:
        """Estimate anew how much work is left to hand out, and note how many threads will do it."""
        self._untaken_seconds = self.seconds_left() - self._taken_seconds
        self._threads = max(threads, 1)

    def is_open(self, dataset: str) -> bool:
        return dataset in self._open

    def take(self, seconds: float, accept: Accept = lambda *_: True) -> Batch | None:
        """Take units for about this long. Returns None if all wait, or if none is accepted."""
        # The threads come free at evenly spread times. They all finish together if their last
        # batches fall evenly from some length to nothing, which takes half that length a thread.
        share = max(self._untaken_seconds / self._threads, _LEAST_SHARE_SECONDS)
        seconds = min(seconds, math.sqrt(2 * seconds * share))
        while True:
            for dataset, waiting in self._open.items():
                if batch := self._next_batch(dataset, waiting, seconds, accept):
                    waiting.n_batches += 1
                    self._taken_seconds += batch.seconds
                    self._untaken_seconds -= batch.seconds
                    return batch
            if not self._unopened:
                return None
            # A dataset without fits may need no worker, and is then never sent to one.
            has_fits = self._left[self._unopened[0]].total() > 0
            if has_fits and not any(accept(self._unopened[0], each) for each in self._needs):
                return None
            self._start(self._unopened.popleft())

    def settle(self, batch: Batch, outcomes: Sequence[Outcome]) -> None:
        """Take the outcomes of a batch's first units, and queue its other units again."""
        dataset, units = batch.dataset, _without_predictions(batch.units)
        self._open[dataset].n_batches -= 1
        self._taken_seconds -= batch.seconds
        self._untaken_seconds += batch.seconds * (1 - len(outcomes) / len(units))
        if isinstance(units[0], Mix):
            self._mixing_bytes -= self._bytes(dataset, units[0])
        self._enqueue(dataset, units[len(outcomes) :])
        for unit, outcome in zip(units, outcomes, strict=False):
            self._end(dataset, unit, outcome)
        self._close_if_finished(dataset)

    def lose(self, batch: Batch, cause: str, workers: int = 1) -> None:
        """Queue a batch again whose workers are gone. A unit is blamed only if this recurs."""
        units = _without_predictions(batch.units)
        self._losses.update({(batch.dataset, unit): workers for unit in units})
        if batch.isolate and self._losses[batch.dataset, units[0]] >= _MAX_LOSSES:
            message = (
                f"lost {_MAX_LOSSES} workers; it may outlast their walltime or memory ({cause})"
            )
            self.settle(batch, [Fault("crash", message)])
        else:
            self.settle(batch, [])

    def _start(self, dataset: str) -> None:
        schedule = Schedule(self._study, self._work, dataset, self._buffer)
        self._open[dataset] = _OpenDataset(schedule, [[] for _ in self._needs])
        self._enqueue(dataset, schedule.start())
        self._close_if_finished(dataset)

    def _close_if_finished(self, dataset: str) -> None:
        waiting = self._open[dataset]
        if not (waiting.n_batches or waiting.mixes or any(waiting.heaps)):
            del self._open[dataset]
            self.total -= self._left.pop(dataset).total()
            self._buffer.complete(dataset)

    def _next_batch(
        self, dataset: str, waiting: _OpenDataset, seconds: float, accept: Accept
    ) -> Batch | None:
        if waiting.mixes and self._mixing_bytes < _MIXING_BYTES and accept(dataset, {}):
            return self._mix_batch(dataset, waiting.mixes.popleft())
        for heap, resources in zip(waiting.heaps, self._needs, strict=True):
            if heap and accept(dataset, resources):
                return self._fit_batch(dataset, heap, resources, seconds)
        return None

    def _mix_batch(self, dataset: str, unit: Mix) -> Batch:
        self._mixing_bytes += self._bytes(dataset, unit)
        place = unit.repeat, unit.fold
        keys = [("inner", method, place, position) for method, position in unit.candidates]
        loaded = replace(unit, predictions=self._buffer.read_kept(dataset, keys))
        return Batch(dataset, [loaded], 0.0, self._losses[dataset, unit] >= _SUSPECT_LOSSES)

    def _fit_batch(self, dataset: str, heap: _Heap, resources: Resources, seconds: float) -> Batch:
        units, total, n_bytes, is_suspect = list[Unit](), 0.0, 0, False
        while heap and not is_suspect and n_bytes < _BATCH_BYTES:
            unit = heap[0][-1]
            cost = self._seconds(dataset, unit)
            is_suspect = self._losses[dataset, unit] >= _SUSPECT_LOSSES
            if units and (is_suspect or total + cost / 2 > seconds):
                return Batch(dataset, units, total, False, resources)
            units.append(heapq.heappop(heap)[-1])
            total += cost
            n_bytes += self._bytes(dataset, unit)
        return Batch(dataset, units, total, is_suspect, resources)

    def _enqueue(self, dataset: str, units: Iterable[Unit]) -> None:
        waiting = self._open[dataset]
        for unit in units:
            stopped = self._stopped.get((dataset, unit.method))
            if known := waiting.schedule.known_outcome(unit) or stopped:
                self._end(dataset, unit, known)
            elif isinstance(unit, Mix):
                waiting.mixes.append(unit)
            else:
                need = self._needs.index(self._study.methods[unit.method].resources)
                repeat, fold = (-1 if at is None else at for at in (unit.repeat, unit.fold))
                heapq.heappush(waiting.heaps[need], (repeat, fold, next(self._arrivals), unit))

    def _fits(self, dataset: str, unit: Unit) -> int:
        if isinstance(unit, Candidate):
            return self._costs.fits_per_candidate(dataset)
        is_fitted = self._study.methods[unit.method].is_fitted
        return self._costs.fits_per_trial(dataset) if is_fitted else 0

    def _seconds(self, dataset: str, unit: Unit) -> float:
        pair, method = (dataset, unit.method), self._study.methods[unit.method]
        if method.payload:
            is_unknown = not self._costs.is_timed(*pair)
        else:  # For ensdist's own trees, the time on one dataset predicts that on another.
            is_unknown = method.is_fitted and method.name not in self._timed_methods
        each = max(self._costs.seconds(*pair), _UNTIMED_SECONDS if is_unknown else 0)
        return each * max(self._fits(dataset, unit), 1)

    def _bytes(self, dataset: str, unit: Unit) -> int:
        """The size of the candidates' predictions that a unit is sent, or sends back."""
        if isinstance(unit, Mix):
            return len(unit.candidates) * self._costs.bytes_per_candidate(dataset)
        is_kept = isinstance(unit, Candidate) and unit.keep
        return self._costs.bytes_per_candidate(dataset) if is_kept else 0

    def _end(self, dataset: str, unit: Unit, outcome: Outcome) -> None:
        pair, schedule = (dataset, unit.method), self._open[dataset].schedule
        fits = self._fits(dataset, unit)
        self.ended += fits
        self._left[dataset][unit.method] -= fits
        if fits and isinstance(outcome, Scored | Tuned):
            self._costs.observe(*pair, outcome.seconds, fits)
            self._timed_methods.add(unit.method)
            if outcome.files and (payload := self._study.methods[unit.method].payload):
                self._buffer.add_files(unit.method, visible_here(outcome.files, payload))
        self._enqueue(dataset, schedule.end(unit, outcome))
        if schedule.is_trial(unit):
            if isinstance(outcome, Fault):
                self._count_failure(pair, outcome)
            else:
                self._proven.add(pair)

    def _count_failure(self, pair: Pair, fault: Fault) -> None:
        """Stop a method on a dataset once it has failed there too often without a success."""
        dataset, method = pair
        if pair in self._proven or pair in self._stopped:
            return
        self._failures[pair] += 1
        known_bad = any(name == method for _, name in self._stopped) and not any(
            name == method for _, name in self._proven
        )
        if self._failures[pair] < (_REPEAT_FAILURES if known_bad else _FAILURES):
            return
        cause = f"its first {self._failures[pair]} trials there all failed"
        log.warning("Stopped %s on %s: %s (%s).", method, dataset, cause, fault.message)
        self._stopped[pair] = Fault(
            "stopped", f"not tried, as earlier ones failed: {fault.message}"
        )
        waiting = self._open[dataset]
        units = [entry[-1] for heap in waiting.heaps for entry in sorted(heap)]
        waiting.heaps = [[] for _ in self._needs]
        self._enqueue(dataset, units)


def _without_predictions(units: Sequence[Unit]) -> list[Unit]:
    return [replace(unit, predictions=()) if isinstance(unit, Mix) else unit for unit in units]


def _in_order(work: Work) -> list[str]:
    """Put the datasets with long fits first, longest first, so that the run's end waits for none.

    The rest follow, quickest first: results show early, and their many writes overlap slower fits.
    """
    longest = dict.fromkeys(work.datasets, 0.0)
    for dataset, method in work.fits:
        longest[dataset] = max(longest[dataset], work.costs.seconds(dataset, method))
    rising = sorted(longest, key=longest.__getitem__)
    quick = [dataset for dataset in rising if longest[dataset] < _LONG_FIT_SECONDS]
    return [*reversed(rising[len(quick) :]), *quick]
