"""One dataset's searches during a run: their candidates, and the outer fits that they lead to."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence

from ensdist.engine.fit import Candidate, Fault, Trial, Tuned, Unit
from ensdist.engine.plan.missing_fits import PendingSearch
from ensdist.engine.run.write_buffer import WriteBuffer
from ensdist.protocol.search import DEFAULTS, choose_winner
from ensdist.protocol.search.racing import score_to_reach
from ensdist.store.files.parts import Place
from ensdist.store.schema.notes import Search, SearchKey
from ensdist.store.schema.trials import KeptFit
from ensdist.study import ResolvedStudy
from ensdist.tasks.scoring import Predictions

log = logging.getLogger(__name__)


class Searches:
    def __init__(
        self,
        study: ResolvedStudy,
        dataset: str,
        pending: Sequence[PendingSearch],
        buffer: WriteBuffer,
    ) -> None:
        self._study, self._dataset, self._buffer = study, dataset, buffer
        self._direction = study.tuning_direction(dataset)
        self._has_holdout = study.split_records[dataset].has_holdout
        self._pending = {each.search.key: each for each in pending}
        self._n_untried = {each.search.key: len(each.candidates) for each in pending}
        #: The candidates of each search that wait for their rivals.
        self._waiting = {each.search.key: list(each.candidates) for each in pending}
        self._n_open = Counter(each.search.method for each in pending)
        #: The latest fault of each search's candidates, and of each candidate in this run.
        self._last_fault: dict[SearchKey, Fault] = {}
        self._errors: dict[tuple[SearchKey, int], str] = {}
        self._has_warned: set[str] = set()

    def start(self) -> list[Unit]:
        """Give the candidates to try, and the outer fits of the searches that have none left."""
        units: list[Unit] = []
        for pending in self._pending.values():
            units += self._next_stage(pending) or self._conclude(pending)
        return units

    def end(self, unit: Candidate, outcome: Tuned | Fault) -> Sequence[Unit]:
        """Record a candidate, and give the candidates or outer fits that waited for it."""
        key = unit.method, unit.repeat, unit.fold
        pending = self._pending[key]
        if isinstance(outcome, Tuned):
            self._record_success(pending, unit, outcome)
        else:
            self._record_fault(pending.search, unit, outcome)
        self._buffer.add_search(self._dataset, pending.search)
        self._n_untried[key] -= 1
        if self._n_untried[key] > len(self._waiting[key]):
            return []
        return self._next_stage(pending) or self._conclude(pending)

    def of(self, method: str, place: Place) -> Search:
        """The search that serves a method in an outer split."""
        return self._pending[self.key_of(method, place)].search

    def key_of(self, method: str, place: Place) -> SearchKey:
        return (method, None, None) if self._has_holdout else (method, *place)

    def is_running(self, key: SearchKey) -> bool:
        """Whether a search has candidates that have not ended."""
        return self._n_untried.get(key, 0) > 0

    def why_no_winner(self, method: str, place: Place) -> Fault:
        last = self._last_fault[self.of(method, place).key]
        if last.reason == "stopped":
            return last
        return Fault(
            last.reason, f"every candidate failed in tuning: {last.message}", last.traceback
        )

    def why_unusable(self, method: str, place: Place, position: int, *, to_mix: bool) -> str:
        """Say why a choice cannot consider a candidate. Returns an empty text if it can."""
        pending = self._pending[method, *place]
        search = pending.search
        if search.scores.get(position) and (position in pending.kept or not to_mix):
            return ""
        error = self._errors.get((search.key, position)) or search.errors.get(position)
        return error or "not tried, as the method was stopped"

    def _next_stage(self, pending: PendingSearch) -> list[Candidate]:
        """Give the waiting candidates whose rivals have all ended. Most methods have no rivals."""
        search, units = pending.search, []
        method, waiting = self._study.methods[search.method], set(self._waiting[search.key])
        for position in self._waiting[search.key]:
            # A candidate with a score is only fitted again for its predictions.
            is_judged = not self._has_holdout and position not in search.scores
            rivals = method.rivals(position) if is_judged else []
            if waiting.isdisjoint(rivals):
                to_reach = score_to_reach(rivals, search.first_scores, self._direction)
                keep = position in pending.to_keep
                units.append(
                    Candidate(method.name, position, search.repeat, search.fold, keep, to_reach)
                )
        started = {unit.candidate for unit in units}
        self._waiting[search.key] = [p for p in self._waiting[search.key] if p not in started]
        return units

    def _record_success(self, pending: PendingSearch, unit: Candidate, outcome: Tuned) -> None:
        search, position = pending.search, unit.candidate
        # A candidate may be fitted again only for its predictions. Its first score then stands.
        if position not in search.scores:
            search.scores[position] = outcome.score
            if outcome.first_score is not None:
                search.first_scores[position] = outcome.first_score
            search.candidate_seconds[position] = round(outcome.cpu_seconds, 6)
            search.seconds += search.candidate_seconds[position]
            is_same = search.predictions in ("", outcome.digest)
            search.predictions = outcome.digest if is_same else None
        if outcome.defaults:
            self._buffer.add_defaults(unit.method, outcome.defaults)
        if isinstance(outcome.kept, Fault):
            self._errors[search.key, position] = outcome.kept.message
        elif isinstance(outcome.kept, Predictions):
            assert unit.repeat is not None and unit.fold is not None
            place = unit.repeat, unit.fold
            fit = KeptFit("inner", unit.method, place, position, search.basis, outcome.kept)
            self._buffer.add_kept(self._dataset, fit)
            pending.kept.add(position)
            search.predict_seconds[position] = round(outcome.predict_seconds, 6)

    def _record_fault(self, search: Search, unit: Candidate, fault: Fault) -> None:
        last = self._last_fault.get(search.key)
        if last is None or last.reason != "stopped":
            self._last_fault[search.key] = fault
        self._errors[search.key, unit.candidate] = fault.message
        # A candidate that was never tried is left open, so that the search gets no winner.
        if fault.reason == "stopped" or unit.candidate in search.scores:
            return
        search.scores[unit.candidate], search.errors[unit.candidate] = None, fault.message
        method = self._study.methods[unit.method]
        if method.points and method.name not in self._has_warned:
            self._has_warned.add(method.name)
            log.warning(
                "Tuning %s on %s: %s failed, and such candidates are skipped: %s",
                method.name,
                self._dataset,
                method.point(unit.candidate) or "its defaults",
                fault.message,
            )

    def _conclude(self, pending: PendingSearch) -> list[Trial]:
        """Choose the winner and each budget's leader, and give their outer fits, leaders first."""
        search = pending.search
        method = self._study.methods[search.method]

        def is_tried(positions: Iterable[int]) -> bool:
            return all(position in search.scores for position in positions)

        if search.best is None and method.points and is_tried(method.points):
            search.best = choose_winner(method.points, search.scores, self._direction)
            search.params = method.point(search.best)
            if search.best == DEFAULTS:
                search.params = dict.fromkeys(method.tuned_parameters, "default")
        for budget, points in method.budgets.items() if pending.curves else ():
            if budget not in search.leaders and is_tried(points):
                search.leaders[budget] = choose_winner(points, search.scores, self._direction)
        self._buffer.add_search(self._dataset, search)
        self._n_open[method.name] -= 1
        if not self._n_open[method.name]:
            self._warn_if_indifferent(method.name)

        leaders = dict.fromkeys(search.leaders.get(budget) for budget in method.budgets)
        fits = [
            Trial(method.name, *place, leader)
            for place, fitted in pending.curves.items()
            for leader in leaders
            if leader not in (None, search.best, *fitted)
        ]
        return fits + [Trial(method.name, *place, search.best) for place in pending.trials]

    def _warn_if_indifferent(self, name: str) -> None:
        searches = [each.search for each in self._pending.values() if each.search.method == name]
        if all(s.predictions and sum(map(bool, s.scores.values())) > 1 for s in searches):
            log.warning(
                "All candidates of %s on %s gave the same predictions, so tuning changed nothing. "
                "Check that the estimator uses %s, and that the `tune_metric` can see the effect.",
                name,
                self._dataset,
                " and ".join(self._study.methods[name].tuned_parameters),
            )
