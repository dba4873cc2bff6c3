"""What to run next, and what each outcome means for the rest. Nothing here knows of Dask.

Datasets go one after another. Within one, tuning goes first and trials go fold by fold, so that a
batch shares its preprocessing and a flush touches few chunks.
"""

import logging
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass

from ensdist.methods.method import grid_point
from ensdist.plan import Pair, Work
from ensdist.runner.write_buffer import WriteBuffer
from ensdist.study import ResolvedStudy
from ensdist.trial import Candidate, Fault, Outcome, Scored, Trial, Tuned, Unit

log = logging.getLogger(__name__)

#: A method is stopped on a dataset after this many failures and no success there; sooner, if it has
#: been stopped before and has succeeded nowhere.
_STRIKES, _REPEAT_STRIKES = 10, 3
#: After so many lost workers a unit is suspected and run in a child; after so many, it is blamed.
_SUSPECT_LOSSES, _MAX_LOSSES = 2, 10
_UNTIMED_SECONDS = 0.2
_LONG_FIT_SECONDS = 5.0


@dataclass(frozen=True)
class Batch:
    dataset: str
    units: Sequence[Unit]
    seconds: float
    isolate: bool


class FitQueue:
    def __init__(self, study: ResolvedStudy, work: Work, ledger: WriteBuffer) -> None:
        self._study, self._work, self._ledger = study, work, ledger
        #: Fits without an outcome, whether waiting or in flight.
        self._left: Counter[Pair] = Counter({pair: len(todo) for pair, todo in work.trials.items()})
        for pair, tuning in work.tuning.items():
            self._left[pair] += study.methods[pair[1]].n_candidates - len(tuning.scores)
        self.total = self._left.total()
        self.ended = self.failed = 0

        self._unopened = deque(_in_order(work))
        self._queues: dict[str, deque[Unit]] = {}
        self._proven = set(work.proven)
        self._strikes: Counter[Pair] = Counter()
        self._stopped: dict[Pair, Fault] = {}
        self._losses: Counter[tuple[str, Unit]] = Counter()

    def seconds_left(self) -> float:
        return sum(fits * self._work.costs.seconds(*pair) for pair, fits in self._left.items())

    def is_open(self, dataset: str) -> bool:
        return dataset in self._queues

    def take(self, seconds: float) -> Batch | None:
        """Units that should take about this long; None if all wait for others."""
        dataset = next((name for name, queue in self._queues.items() if queue), None)
        while dataset is None and self._unopened:
            dataset = self._open(self._unopened.popleft())
        if dataset is None:
            return None
        queue, units, total = self._queues[dataset], list[Unit](), 0.0
        while queue:
            cost = self._seconds(dataset, queue[0].method)
            suspect = self._losses[dataset, queue[0]] >= _SUSPECT_LOSSES
            if units and (suspect or total + cost / 2 > seconds):
                break
            units.append(queue.popleft())
            total += cost
            if suspect:
                return Batch(dataset, units, total, isolate=True)
        return Batch(dataset, units, total, isolate=False)

    def settle(self, batch: Batch, outcomes: Sequence[Outcome]) -> None:
        """Take the outcomes of a batch's first units, and queue its other units again."""
        self._requeue(batch.dataset, batch.units[len(outcomes) :])
        for unit, outcome in zip(batch.units, outcomes, strict=False):
            self._end(batch.dataset, unit, outcome)
        self._close_if_done(batch.dataset)

    def lose(self, batch: Batch, cause: str) -> None:
        """The batch's worker is gone, which is nobody's fault until it keeps happening."""
        self._losses.update((batch.dataset, unit) for unit in batch.units)
        if batch.isolate and self._losses[batch.dataset, batch.units[0]] >= _MAX_LOSSES:
            message = (
                f"lost {_MAX_LOSSES} workers; it may outlast their walltime or memory ({cause})"
            )
            self.settle(batch, [Fault("crash", message)])
        else:
            self.settle(batch, [])

    def _open(self, dataset: str) -> str | None:
        self._queues[dataset] = deque()
        units: list[Unit] = []
        for name, method in self._study.methods.items():
            tuning = self._work.tuning.get((dataset, name))
            if tuning is None or tuning.best is not None:
                units += self._trials((dataset, name), tuning.best if tuning else None)
            else:
                untried = (i for i in range(method.n_candidates) if i not in tuning.scores)
                units += [Candidate(name, position) for position in untried]
        self._enqueue(dataset, units)
        return dataset if units else None

    def _close_if_done(self, dataset: str) -> None:
        if not any((dataset, method) in self._left for method in self._study.methods):
            self._queues.pop(dataset, None)
            self._ledger.complete(dataset)

    def _trials(self, pair: Pair, candidate: int | None) -> list[Unit]:
        return [Trial(pair[1], *where, candidate) for where in self._work.trials.get(pair, ())]

    def _enqueue(self, dataset: str, units: Sequence[Unit]) -> None:
        def order(unit: Unit) -> tuple[int, int]:
            return (unit.repeat, unit.fold) if isinstance(unit, Trial) else (-1, -1)

        self._queues[dataset] = deque(sorted([*self._queues[dataset], *units], key=order))

    def _requeue(self, dataset: str, units: Sequence[Unit]) -> None:
        for unit in reversed(units):
            if fault := self._stopped.get((dataset, unit.method)):
                self._end(dataset, unit, fault)
            else:
                self._queues[dataset].appendleft(unit)

    def _seconds(self, dataset: str, method: str) -> float:
        seconds = self._work.costs.seconds(dataset, method)
        if self._study.methods[method].foreign and not self._work.costs.is_timed(dataset, method):
            return max(seconds, _UNTIMED_SECONDS)
        return seconds

    def _end(self, dataset: str, unit: Unit, outcome: Outcome) -> None:
        pair = dataset, unit.method
        self.ended += 1
        self._left[pair] -= 1
        if not self._left[pair]:
            del self._left[pair]
        if not isinstance(outcome, Fault):
            self._work.costs.observe(*pair, outcome.seconds)
        if isinstance(unit, Candidate):
            assert not isinstance(outcome, Scored)
            self._end_candidate(pair, unit.candidate, outcome)
            return
        assert not isinstance(outcome, Tuned)
        self._ledger.add_trial(dataset, unit, outcome)
        if isinstance(outcome, Fault):
            self.failed += 1
            self._strike(pair, outcome)
        else:
            self._proven.add(pair)

    def _end_candidate(self, pair: Pair, position: int, outcome: Tuned | Fault) -> None:
        method, tuning = self._study.methods[pair[1]], self._work.tuning[pair]
        if isinstance(outcome, Tuned):
            tuning.scores[position] = outcome.acc, outcome.rms
            tuning.seconds += outcome.seconds
        else:
            tuning.scores[position] = None
            point = grid_point(method.tune, position)
            log.warning("Tuning %s on %s: %s failed: %s", *pair[::-1], point, outcome.message)
        self._ledger.add_tuning(*pair, tuning)
        if len(tuning.scores) < method.n_candidates:
            return
        ranked = sorted((-s[0], s[1], i) for i, s in tuning.scores.items() if s is not None)
        if ranked:  # by accuracy, then RMS, then the order of the grid
            tuning.best = ranked[0][2]
            tuning.params = grid_point(method.tune, tuning.best)
            self._enqueue(pair[0], self._trials(pair, tuning.best))
            return
        assert isinstance(outcome, Fault)
        message = f"every candidate failed in tuning: {outcome.message}"
        self._stopped[pair] = Fault(outcome.reason, message, outcome.traceback)
        self._requeue(pair[0], self._trials(pair, None))

    def _strike(self, pair: Pair, fault: Fault) -> None:
        dataset, method = pair
        if pair in self._proven or pair in self._stopped:
            return
        self._strikes[pair] += 1
        known_bad = any(name == method for _, name in self._stopped) and not any(
            name == method for _, name in self._proven
        )
        if self._strikes[pair] < (_REPEAT_STRIKES if known_bad else _STRIKES):
            return
        cause = f"its first {self._strikes[pair]} trials there all failed"
        log.warning("Stopped %s on %s: %s (%s).", method, dataset, cause, fault.message)
        self._stopped[pair] = Fault(
            "stopped", f"not tried, as earlier ones failed: {fault.message}"
        )
        waiting, self._queues[dataset] = self._queues[dataset], deque()
        self._requeue(dataset, waiting)


def _in_order(work: Work) -> list[str]:
    """Datasets with long fits, longest first, so that the run does not end waiting for one.

    Then the rest, quickest first: results show early, and their many writes overlap slower fits.
    """
    longest: dict[str, float] = {}
    for dataset, method in work.trials:
        longest[dataset] = max(longest.get(dataset, 0), work.costs.seconds(dataset, method))
    rising = sorted(longest, key=longest.__getitem__)
    quick = [dataset for dataset in rising if longest[dataset] < _LONG_FIT_SECONDS]
    return [*reversed(rising[len(quick) :]), *quick]
