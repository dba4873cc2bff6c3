"""A method's search and choice once more, on inner splits of all rows, for a model to be used.

It runs in the calling process, and needs no store.
"""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ensdist.engine.fit import Candidate, Fault, Problem, Tuned, attempt
from ensdist.engine.fit.fitting import Configuration, FaultError
from ensdist.engine.fit.inner_scores import join_inner, select_ensemble
from ensdist.engine.fit.problem import Rows
from ensdist.errors import InputError
from ensdist.models.methods.method import Method
from ensdist.phrases import count
from ensdist.protocol.search import choose_winner
from ensdist.protocol.search.racing import score_to_reach
from ensdist.protocol.search.rules import ensembled_methods, fitted_members, members_of
from ensdist.tasks import Prediction
from ensdist.tasks.scoring import Predictions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FinalMember:
    """One fit of a final model, and its share of the prediction."""

    method: str
    #: None if the method is not tuned.
    candidate: int | None
    weight: float = 1.0


#: The fits that a method consists of, and its inner score. If all have failed, neither exists.
_Chosen = tuple[list[FinalMember], tuple[float, ...] | None]


def choose_on_all_rows(
    problem: Problem, methods: Mapping[str, Method], name: str, unable: Collection[str] = ()
) -> list[FinalMember]:
    """List the fits that make up a method's final model. Only an ensemble has several.

    The methods in `unable` cannot do the dataset's task, and are not tried.
    """
    if not methods[name].points and not members_of(methods[name]):
        return [FinalMember(name, None)]
    chooser = _Chooser(problem, methods, unable)
    members, _ = chooser.choose(name)
    if not members:
        first = chooser.faults[0]
        raise InputError(
            f"Every candidate of {name} failed. Mend the estimator or its `tune`. The "
            f"first:\n{first.traceback or first.message}"
        )
    return members


def out_of_fold(
    problem: Problem, methods: Mapping[str, Method], members: Sequence[FinalMember]
) -> tuple[Rows, Prediction]:
    """Predict rows with the final model's inner fits that left them out, or predict the holdout.

    Returns the rows, ascending, and the weighted mean of the members' predictions for them.
    """
    held = []
    for member in members:
        configuration = Configuration(problem, methods[member.method], member.candidate)
        try:
            fits = list(configuration.fit_inner(None, None))
        except FaultError as failure:
            fault = failure.args[0]
            raise InputError(
                f"An inner fit of {member.method} failed:\n{fault.traceback or fault.message}"
            ) from None
        predicted, rows = join_inner(problem, None, None, [each.output.predicted for each in fits])
        held.append(predicted)
    if len(held) == 1:  # A mean would drop its decision scores.
        return rows, held[0]
    return rows, problem.task.prediction.mean(held, [member.weight for member in members])


class _Chooser:
    """Applies a study's rules to one set of inner splits. No candidate is fitted twice."""

    def __init__(
        self, problem: Problem, methods: Mapping[str, Method], unable: Collection[str]
    ) -> None:
        self._problem, self._methods, self._unable = problem, methods, unable
        self._direction = problem.tune_metric().direction
        self._tried: dict[str, dict[int, Tuned]] = {}
        self.faults: list[Fault] = []

    def choose(self, name: str) -> _Chosen:
        method = self._methods[name]
        if method.rule and method.rule.is_ensemble:
            return self._mix(name)
        if members := members_of(method):
            options = [self.choose(member) for member in members]
        else:
            options = [
                ([self._member(name, position)], tuned.score)
                for position, tuned in self._candidates(name).items()
            ]
        scores = {number: score for number, (_, score) in enumerate(options)}
        best = choose_winner(scores, scores, self._direction)
        return ([], None) if best is None else options[best]

    def _mix(self, name: str) -> _Chosen:
        kept = {
            (member, position): tuned.kept
            for member in fitted_members(self._methods, name)
            for position, tuned in self._candidates(member).items()
            if isinstance(tuned.kept, Predictions)
        }
        if not kept:
            return [], None
        try:
            weights, _, score = select_ensemble(self._problem, None, None, list(kept.values()))
        except FaultError as failure:
            self.faults.append(failure.args[0])
            return [], None
        shares = zip(kept, weights, strict=True)
        return [self._member(*candidate, weight) for candidate, weight in shares if weight], score

    def _member(self, name: str, position: int, weight: float = 1.0) -> FinalMember:
        return FinalMember(name, position if self._methods[name].points else None, weight)

    def _candidates(self, name: str) -> dict[int, Tuned]:
        """Make a fitted method's inner fits, and give those of its candidates that succeed."""
        if name in self._tried:
            return self._tried[name]
        method, tried = self._methods[name], self._tried.setdefault(name, {})
        if name in self._unable:
            return tried
        log.info("Trying %s of %s on all rows.", count(len(method.candidates), "candidate"), name)
        keep = name in ensembled_methods(self._methods)
        first_scores: dict[int, float] = {}
        for position in method.candidates:
            to_reach = score_to_reach(method.rivals(position), first_scores, self._direction)
            unit = Candidate(name, position, keep=keep, to_reach=to_reach)
            if isinstance(outcome := attempt(self._problem, method, unit), Tuned):
                tried[position] = outcome
                if outcome.first_score is not None:
                    first_scores[position] = outcome.first_score
            elif isinstance(outcome, Fault):
                self.faults.append(outcome)
                point = method.point(position) or "its defaults"
                log.warning("%s with %s failed: %s", name, point, outcome.message)
        return tried
