"""One dataset's `best_of` and ensembles during a run: what each waits for, and what it takes.

Picking the best is a comparison of a few inner scores, and is done here. Selecting an ensemble
takes many predictions, and is a unit for a worker.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ensdist.engine.fit import Fault, Mix, Mixed
from ensdist.engine.plan import Work
from ensdist.engine.run.searches import Searches
from ensdist.engine.run.write_buffer import WriteBuffer
from ensdist.protocol.search import DEFAULTS, choose_winner
from ensdist.protocol.search.rules import fitted_members, members_of
from ensdist.store.files.parts import Place
from ensdist.store.schema.notes import Choice, Member
from ensdist.store.write.recording import Pick
from ensdist.study import ResolvedStudy

log = logging.getLogger(__name__)


class MemberChoices:
    def __init__(
        self,
        study: ResolvedStudy,
        work: Work,
        dataset: str,
        searches: Searches,
        buffer: WriteBuffer,
    ) -> None:
        self._study, self._dataset, self._searches, self._buffer = study, dataset, searches, buffer
        names, methods, notes = study.methods_on[dataset], study.methods, work.notes[dataset]
        # A member that does not apply to the dataset's task takes no part.
        self._members = {n: [m for m in members_of(methods[n]) if m in names] for n in names}
        self._fitted = {n: [m for m in fitted_members(methods, n) if m in names] for n in names}
        self._ensembles = {n for n in names if (rule := methods[n].rule) and rule.is_ensemble}
        #: By split, the choices that have not started, and all trials that have not ended.
        self._waiting: dict[Place, list[str]] = defaultdict(list)
        self._unfinished: set[tuple[str, Place]] = set()
        for name in names:
            for place in work.trials.get((dataset, name), ()):
                self._unfinished.add((name, place))
                if self._members[name]:
                    self._waiting[place].append(name)
        self._errors = {(f.method, (f.repeat, f.fold)): f.message for f in notes.failures}
        self._scores = {choice.key: choice.score for choice in notes.choices}
        self._has_warned: set[tuple[str, str]] = set()

    def start(self) -> list[Mix]:
        return [unit for place in list(self._waiting) for unit in self.advance(place)]

    def trial_ended(self, method: str, place: Place, fault: Fault | None) -> None:
        self._unfinished.remove((method, place))
        self._errors.pop((method, place), None)
        if fault:
            self._errors[method, place] = fault.message

    def advance(self, place: Place) -> list[Mix]:
        """Make each pick in this split whose members have ended, and give the ensembles to mix."""
        units, waiting = [], self._waiting[place]
        while name := next((name for name in waiting if self._is_ready(name, place)), None):
            waiting.remove(name)
            if name not in self._ensembles:
                self._pick(name, place)
                continue
            usable, passed_over = self._candidates(name, place)
            if usable:
                units.append(Mix(name, *place, tuple(usable)))
            else:
                self._fail(name, place, _all_failed(passed_over))
        return units

    def end(self, unit: Mix, outcome: Mixed | Fault) -> None:
        """Record an ensemble."""
        name, place = unit.method, (unit.repeat, unit.fold)
        if isinstance(outcome, Fault):
            self._fail(name, place, outcome)
            return
        members, predict_seconds = [], 0.0
        for (member, position), weight in zip(unit.candidates, outcome.weights, strict=True):
            if weight:
                params = self._study.methods[member].point(position)
                members.append(Member(method=member, params=params, weight=weight))
                predict_seconds += self._searches.of(member, place).predict_seconds.get(position, 0)
        diagnostics = dict(outcome.scored.diagnostics)
        diagnostics["predict_seconds"] += predict_seconds
        diagnostics["fit_seconds"] += predict_seconds
        scored = replace(outcome.scored, diagnostics=diagnostics)
        self._buffer.add_success(self._dataset, name, place, scored, self._seconds(name, place))
        self._succeed(name, place, members + self._candidates(name, place)[1], outcome.score)

    def _is_ready(self, name: str, place: Place) -> bool:
        if any(self._searches.is_running((member, *place)) for member in self._fitted[name]):
            return False
        trials = ((member, place) for member in self._members[name])
        return name in self._ensembles or self._unfinished.isdisjoint(trials)

    def _pick(self, name: str, place: Place) -> None:
        members, scores, passed_over = self._members[name], {}, []
        for number, member in enumerate(members):
            error = self._errors.get((member, place), "")
            if not error and self._members[member]:
                scores[number] = self._scores[member, place]
            elif not error:
                search = self._searches.of(member, place)
                position = DEFAULTS if search.best is None else search.best
                error = self._searches.why_unusable(member, place, position, to_mix=False)
                scores[number] = search.scores.get(position) or ()
            if error:
                passed_over.append(Member(method=member, passed_over=error))
        best = choose_winner(scores, scores, self._study.tuning_direction(self._dataset))
        if best is None:
            self._fail(name, place, _all_failed(passed_over))
            return
        member = members[best]
        params = {} if self._members[member] else self._searches.of(member, place).params
        chosen = Member(method=member, params=params, weight=1.0)
        self._buffer.add_pick(self._dataset, Pick(name, *place, member, self._seconds(name, place)))
        self._succeed(name, place, [chosen, *passed_over], scores[best])

    def _candidates(self, name: str, place: Place) -> tuple[list[tuple[str, int]], list[Member]]:
        """List the candidates that an ensemble can take, and those that it has to pass over."""
        usable, passed_over = [], []
        for member in self._fitted[name]:
            method = self._study.methods[member]
            given_up = self._searches.of(member, place).given_up
            for position in (p for p in method.candidates if p not in given_up):
                if error := self._searches.why_unusable(member, place, position, to_mix=True):
                    params = method.point(position)
                    passed_over.append(Member(method=member, params=params, passed_over=error))
                else:
                    usable.append((member, position))
        return usable, passed_over

    def _seconds(self, name: str, place: Place) -> float:
        """The CPU time of all the inner fits that a choice rests on."""
        return sum(
            self._searches.of(member, place).seconds_of(self._study.methods[member].candidates)
            for member in self._fitted[name]
        )

    def _succeed(
        self, name: str, place: Place, members: list[Member], score: tuple[float, ...]
    ) -> None:
        choice = Choice(method=name, repeat=place[0], fold=place[1], members=members, score=score)
        self._buffer.add_choice(self._dataset, choice)
        self._scores[name, place] = score
        self.trial_ended(name, place, None)
        for member in members:
            if member.passed_over and (name, member.method) not in self._has_warned:
                self._has_warned.add((name, member.method))
                which = f"{member.method} with {member.params}" if member.params else member.method
                log.warning(
                    "%s on %s passed over %s, which failed: %s",
                    *(name, self._dataset, which, member.passed_over),
                )

    def _fail(self, name: str, place: Place, fault: Fault) -> None:
        self._buffer.add_failure(self._dataset, name, place, fault)
        self.trial_ended(name, place, fault)


def _all_failed(members: Sequence[Member]) -> Fault:
    errors = {member.method: member.passed_over for member in members}
    reasons = "; ".join(f"{method}: {error}" for method, error in errors.items())
    return Fault("exception", f"every member failed. {reasons}")
