"""A method: what a study says of it, and what that resolves to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from ensdist.models.user_code.payload import Payload
from ensdist.protocol.search import DEFAULTS, MAX_CANDIDATES, Point
from ensdist.protocol.search.racing import stage_start
from ensdist.protocol.search.rules import Rule

#: The keys that make a method out of other methods' fits or out of a file, with no fit of its own.
_RULE_KEYS = ("best_of", "ensemble_of", "predictions")


class MethodSpec(BaseModel):
    """One entry of a study's `methods`, as the user wrote it."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    name: str | None = Field(default=None, min_length=1, max_length=200)
    #: The label of a built-in method.
    method: str | None = None
    #: "module:Name", "file.py:Name" or, in Python, an estimator or its class.
    estimator: Any = None
    params: dict[str, Any] = {}
    #: In place of the method's own space. `search.parse_space` checks it.
    tune: Any = None
    #: In place of the protocol's number of candidates.
    candidates: int | None = Field(default=None, ge=1, le=MAX_CANDIDATES)
    #: Hand the estimator a DataFrame of the columns as they were read.
    raw: bool = False
    #: What a Dask worker must have to be given the method's fits, such as {"GPU": 1}.
    resources: dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]] = {}
    #: The names of other methods, of which each outer split takes the best or an ensemble.
    best_of: list[str] | None = Field(default=None, min_length=1, strict=False)
    ensemble_of: list[str] | None = Field(default=None, min_length=1, strict=False)
    #: A file, or a glob of files, with predictions that were made elsewhere.
    predictions: str | None = Field(default=None, min_length=1)

    @field_validator("predictions", mode="before")
    @classmethod
    def _path_as_text(cls, given: Any) -> Any:
        return str(given) if isinstance(given, Path) else given

    @model_validator(mode="after")
    def _has_only_its_rule(self) -> Self:
        key = next((key for key in _RULE_KEYS if getattr(self, key) is not None), None)
        if key is None:
            return self
        if self.name is None and self.predictions is None:
            raise ValueError(f"a method with `{key}` needs a `name`")
        if others := sorted(self.model_fields_set - {"name", key}):
            raise ValueError(f"a method with `{key}` takes only a `name`. Remove `{others[0]}`")
        members = self.best_of or self.ensemble_of or []
        if repeated := [name for name in members if members.count(name) > 1]:
            raise ValueError(f"`{key}` lists {repeated[0]!r} more than once. Keep one")
        return self

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.method is not None and self.estimator is not None:
            raise ValueError("give `method` (built in) or `estimator` (your own), not both")
        if not (self.method or self.name or self.predictions) and self.estimator is None:
            raise ValueError("give `method` (built in) or `estimator` (your own)")
        if self.raw and self.estimator is None:
            raise ValueError("`raw` is for your own `estimator`; built-in methods need numbers")
        return self


@dataclass(frozen=True)
class Method:
    name: str
    algorithm: str
    base: str
    #: A built-in algorithm's name, or where a user's estimator came from.
    origin: str
    #: A digest of the code that the method runs.
    code: str
    #: `params`, `tune` and `points` hold JSON values. The real ones are in the payload, if any.
    params: Mapping[str, Any] = field(default_factory=dict)
    tune: Any = field(default_factory=dict)
    #: The candidates by their positions, in the order that breaks ties. Empty if it is not tuned.
    points: Mapping[int, Point] = field(default_factory=dict)
    #: Whether the study gave it as an `estimator`.
    is_own: bool = False
    raw: bool = False
    takes_categories: bool = False
    #: Whether its search gives up candidates that fall behind on their first inner split.
    races: bool = False
    resources: Mapping[str, float] = field(default_factory=dict)
    payload: Payload | None = None
    #: For each of the study's `budgets`, the candidates that a search of that size would try.
    budgets: Mapping[int, Mapping[int, Point]] = field(default_factory=dict)
    #: None for a method that is simply tuned, if it has a space, and then fitted.
    rule: Rule | None = None
    #: The files that its predictions are read from, if it is not fitted here.
    prediction_files: tuple[Path, ...] = ()

    @property
    def is_fitted(self) -> bool:
        """Whether it has an estimator, and does not take its predictions from elsewhere."""
        return self.rule is None or self.rule.kind == "default"

    @property
    def is_imported(self) -> bool:
        return self.rule is not None and self.rule.kind == "predictions"

    @property
    def seed_name(self) -> str:
        """The name that its seeds are derived from. "M (default)" has those of M."""
        return self.rule.members[0] if self.rule and self.rule.kind == "default" else self.name

    @property
    def candidates(self) -> list[int]:
        """The positions that a choice can take it at. Without tuning, that is its defaults."""
        return list(self.points) or [DEFAULTS]

    @property
    def tuned_parameters(self) -> list[str]:
        grids = self.tune if isinstance(self.tune, list) else [self.tune]
        return list(dict.fromkeys(name for grid in grids for name in grid))

    def rivals(self, candidate: int) -> list[int]:
        """The candidates whose scores on the first inner split decide whether this one goes on."""
        if not self.races:
            return []
        longest = max([self.points, *self.budgets.values()], key=len)
        order = list(longest)
        return order[: stage_start(order.index(candidate))]

    def point(self, candidate: int | None) -> Point:
        """The parameters of one of its own candidates, or of one that only a budget tries."""
        if candidate is None or candidate == DEFAULTS:
            return {}
        drawn = (self.points, *self.budgets.values())
        return next(points[candidate] for points in drawn if candidate in points)
