"""A dataset's notes: what its searches and choices decided, and why trials failed.

With the predictions in its parts they form the table of fits, from which the cube derives.
"""

from collections.abc import Collection
from itertools import product
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from ensdist.store.files.parts import Place
from ensdist.store.schema.manifest import Failure, Record

#: A method with a repeat and a fold, which are None for a search on the holdout.
SearchKey = tuple[str, int | None, int | None]


class Search(BaseModel):
    """The inner fits that one method has had for one training part, and which candidates won.

    A method that is not tuned has one only if it is a member of a choice. It then holds the one
    candidate -1, and no winner.
    """

    method: str
    #: The outer split. Both are None for the search on the holdout, which serves every split.
    repeat: int | None = None
    fold: int | None = None
    #: A digest of what the candidates' scores depend on.
    basis: str = ""
    #: By a candidate's position in its space: its score, followed by any numbers that break ties,
    #: or None if it failed, or empty if it was given up. Position -1 is the estimator's defaults.
    scores: dict[int, tuple[float, ...] | None] = {}
    #: The scores on the first inner split, if the search gives up candidates by them.
    first_scores: dict[int, float] = {}
    #: Why a candidate failed.
    errors: dict[int, str] = {}
    #: A digest of the first candidate's predictions; None once another's have differed.
    predictions: str | None = ""
    #: The winner's position and parameters, once every candidate has been tried.
    best: int | None = None
    params: dict[str, Any] = {}
    #: For each budget the candidate that wins a search of that size, or None if all have failed.
    leaders: dict[int, int | None] = {}
    #: The CPU time of all inner fits that succeeded, and that of each candidate's.
    seconds: float = 0.0
    candidate_seconds: dict[int, float] = {}
    #: The CPU time that a candidate's inner models took to predict the test rows, if they did.
    predict_seconds: dict[int, float] = {}

    @property
    def key(self) -> SearchKey:
        return self.method, self.repeat, self.fold

    def places(self, shape: tuple[int, int]) -> list[Place]:
        """The outer splits that it serves, given the dataset's numbers of repeats and folds."""
        if self.repeat is None or self.fold is None:
            return list(product(range(shape[0]), range(shape[1])))
        return [(self.repeat, self.fold)]

    @property
    def given_up(self) -> set[int]:
        """The candidates that fell behind on the first inner split, and so have no score."""
        return {position for position, score in self.scores.items() if score == ()}

    def lacks_point(self, budgets: Collection[int], fitted: Collection[int]) -> bool:
        """Whether the leader at some budget is unknown, or neither the winner nor `fitted`."""
        if any(budget not in self.leaders for budget in budgets):
            return True
        return not {self.leaders[budget] for budget in budgets} <= {None, self.best, *fitted}

    def seconds_of(self, candidates: Collection[int]) -> float:
        """The CPU time of a search of these candidates, without any that only other budgets try."""
        others = [each for p, each in self.candidate_seconds.items() if p not in candidates]
        return max(self.seconds - sum(others), 0.0)

    def without_winner(self) -> Self:
        return self.model_copy(update={"best": None, "params": {}, "leaders": {}})

    def joined(self, other: Self) -> Self:
        """Combine two stores' states of one search. Where they differ, one with a winner holds."""
        first, second = (other, self) if self.best is None else (self, other)
        if first.basis != second.basis:
            return first
        fields = (
            "scores",
            "first_scores",
            "errors",
            "leaders",
            "candidate_seconds",
            "predict_seconds",
        )
        update = {name: getattr(second, name) | getattr(first, name) for name in fields}
        added = [each for p, each in second.candidate_seconds.items() if p not in first.scores]
        return first.model_copy(update=update | {"seconds": first.seconds + sum(added)})


class _OfTrial(Record):
    model_config = ConfigDict(ser_json_inf_nan="strings")

    method: str
    repeat: int
    fold: int

    @property
    def place(self) -> Place:
        return self.repeat, self.fold


class LeaderFit(_OfTrial):
    """The outer fit of a candidate that leads at some budget, but did not win the whole search."""

    candidate: int
    #: Calibration to metric to score. It is empty if the fit failed, and `error` then says why.
    scores: dict[str, dict[str, float]] = Field(default_factory=dict)
    error: str = ""

    @property
    def key(self) -> tuple[str, Place, int]:
        return self.method, self.place, self.candidate


class Member(Record):
    """A method, or one of its candidates, that a choice took or had to pass over."""

    method: str
    params: dict[str, Any] = Field(default_factory=dict)
    weight: float = 0.0
    #: Why it could not be considered; empty if it could.
    passed_over: str = ""


class Choice(_OfTrial):
    """What `best_of` or an ensemble chose in one outer split."""

    members: list[Member]
    #: The inner score of the result, by which another choice can compare it.
    score: tuple[float, ...]

    @property
    def key(self) -> tuple[str, Place]:
        return self.method, self.place


class Notes(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="strings")

    searches: list[Search] = []
    failures: list[Failure] = []
    leaders: list[LeaderFit] = []
    choices: list[Choice] = []

    def amended(self, new: "Notes", ended: Collection[tuple[str, Place]] = ()) -> "Notes":
        """Add `new` in place of earlier states, and drop old failures of trials that `ended`."""

        def latest(field: str) -> list[Any]:
            entries = (*getattr(self, field), *getattr(new, field))
            return list({entry.key: entry for entry in entries}.values())

        standing = [f for f in self.failures if (f.method, (f.repeat, f.fold)) not in ended]
        return Notes(
            searches=latest("searches"),
            failures=[*standing, *new.failures],
            leaders=latest("leaders"),
            choices=latest("choices"),
        )

    def without_trials(self, methods: Collection[str]) -> "Notes":
        """Drop what these methods' trials left. Their candidates' scores stay, without winners."""
        return Notes(
            searches=[s.without_winner() if s.method in methods else s for s in self.searches],
            failures=[failure for failure in self.failures if failure.method not in methods],
            leaders=[fit for fit in self.leaders if fit.method not in methods],
            choices=[choice for choice in self.choices if choice.method not in methods],
        )
