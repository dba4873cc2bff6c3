"""One dataset's work during a run: which units can start, and what follows from each outcome.

Inner fits come first. A search's winner then gets the outer fit that is the method's trial, and
each budget's leader gets one for the curve. Choices among methods come last.

If a winner or a leader is the candidate that sets nothing, its outer fit is also that of the
variant "M (default)". So that variant waits for the search, and then shares the fit if it can.
"""

import math
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace

from ensdist.engine.fit import Candidate, Fault, Mix, Mixed, Outcome, Scored, Trial, Tuned, Unit
from ensdist.engine.plan import Work
from ensdist.engine.run.choices import MemberChoices
from ensdist.engine.run.searches import Searches
from ensdist.engine.run.write_buffer import WriteBuffer
from ensdist.protocol.search import DEFAULTS
from ensdist.protocol.search.rules import members_of
from ensdist.store.schema.notes import LeaderFit, SearchKey
from ensdist.store.schema.trials import KeptFit
from ensdist.study import ResolvedStudy


class Schedule:
    def __init__(self, study: ResolvedStudy, work: Work, dataset: str, buffer: WriteBuffer) -> None:
        self._study, self._work, self._dataset, self._buffer = study, work, dataset, buffer
        self._searches = Searches(study, dataset, work.searches[dataset], buffer)
        self._choices = MemberChoices(study, work, dataset, self._searches, buffer)
        #: The trials of default variants, by the search that they wait for.
        self._defaults: dict[SearchKey, list[Trial]] = defaultdict(list)
        #: The same, by the outer fit that they share, and then with that fit's outcome.
        self._sharing: dict[Unit, Trial] = {}
        self._shared: dict[Unit, Outcome] = {}

    def start(self) -> list[Unit]:
        """Give the units that wait for nothing."""
        units = self._searches.start()
        for name in self._study.methods_on[self._dataset]:
            method = self._study.methods[name]
            if not method.points and not members_of(method):
                for place in self._work.trials.get((self._dataset, name), ()):
                    if self._may_share(name):
                        key = self._searches.key_of(method.seed_name, place)
                        self._defaults[key].append(Trial(name, *place))
                    else:
                        units.append(Trial(name, *place))
        fits = set(units)
        for key in list(self._defaults):
            units += self._release_defaults(key, fits)
        return units + self._choices.start()

    def end(self, unit: Unit, outcome: Outcome) -> Sequence[Unit]:
        """Record an outcome, and give the units that it lets start."""
        units: list[Unit] = []
        if isinstance(unit, Candidate):
            assert isinstance(outcome, Tuned | Fault)
            fits = self._searches.end(unit, outcome)
            key = unit.method, unit.repeat, unit.fold
            units += [*fits, *self._release_defaults(key, set(fits))]
        elif isinstance(unit, Mix):
            assert isinstance(outcome, Mixed | Fault)
            self._choices.end(unit, outcome)
        else:
            assert isinstance(outcome, Scored | Fault)
            if self.is_trial(unit):
                self._end_trial(unit, outcome)
            else:
                self._end_leader(unit, outcome)
            if default := self._sharing.pop(unit, None):
                units.append(default)
                if not (isinstance(outcome, Fault) and outcome.reason == "stopped"):
                    self._shared[default] = outcome
        if unit.repeat is not None and unit.fold is not None:
            units += self._choices.advance((unit.repeat, unit.fold))
        return units

    def is_trial(self, unit: Unit) -> bool:
        """Whether the unit is the outer fit that a method's cell in the cube shows."""
        if not isinstance(unit, Trial):
            return False
        if unit.candidate is None:
            return True
        return unit.candidate == self._searches.of(unit.method, (unit.repeat, unit.fold)).best

    def known_outcome(self, unit: Unit) -> Outcome | None:
        """The outcome of a trial that needs no fit: it shares one, or its search has no winner."""
        is_tuned = bool(self._study.methods[unit.method].points)
        if isinstance(unit, Trial) and is_tuned and unit.candidate is None:
            return self._searches.why_no_winner(unit.method, (unit.repeat, unit.fold))
        return self._shared.pop(unit, None)

    def _may_share(self, name: str) -> bool:
        """Whether a method is the default variant of another, with the same fixed parameters."""
        method = self._study.methods[name]
        tuned = self._study.methods[method.seed_name]
        # The study's number of trees is fixed for the variant even if the other tunes it.
        return tuned is not method and tuned.params == method.params

    def _release_defaults(self, key: SearchKey, fits: Container[Unit]) -> list[Trial]:
        """After a search, give the default trials that cannot share one of its outer `fits`."""
        if self._searches.is_running(key):
            return []
        alone = []
        for default in self._defaults.pop(key, ()):
            if (twin := replace(default, method=key[0], candidate=DEFAULTS)) in fits:
                self._sharing[twin] = default
            else:
                alone.append(default)
        return alone

    def _end_trial(self, trial: Trial, outcome: Scored | Fault) -> None:
        name, place = trial.method, (trial.repeat, trial.fold)
        if isinstance(outcome, Fault):
            self._buffer.add_failure(self._dataset, name, place, outcome)
            self._choices.trial_ended(name, place, outcome)
            return
        method = self._study.methods[name]
        search_seconds = math.nan if method.is_imported else 0.0
        if method.points:
            search_seconds = self._searches.of(name, place).seconds_of(method.points)
        self._buffer.add_success(self._dataset, name, place, outcome, search_seconds)
        self._choices.trial_ended(name, place, None)

    def _end_leader(self, unit: Trial, outcome: Scored | Fault) -> None:
        assert unit.candidate is not None
        name, place, position = unit.method, (unit.repeat, unit.fold), unit.candidate
        fit = LeaderFit(method=name, repeat=unit.repeat, fold=unit.fold, candidate=position)
        if isinstance(outcome, Fault):
            fit = fit.model_copy(update={"error": outcome.message})
        else:
            fit = fit.model_copy(update={"scores": outcome.scores})
            basis = self._searches.of(name, place).basis
            kept = KeptFit("outer", name, place, position, basis, outcome.predictions)
            self._buffer.add_kept(self._dataset, kept)
        self._buffer.add_leader(self._dataset, fit)
