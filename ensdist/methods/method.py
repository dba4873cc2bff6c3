"""A method: an algorithm on a base, with fixed parameters and a grid of parameters to tune."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ensdist.methods.sources import Source

Value = TypeVar("Value")

MAX_CANDIDATES = 10_000


class MethodSpec(BaseModel):
    """One entry of a study's `methods`, as the user wrote it."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    name: str | None = Field(default=None, min_length=1, max_length=200)
    #: The label of a built-in method.
    method: str | None = None
    #: "module:Name", "file.py:Name" or, in Python, a classifier or its class.
    estimator: Any = None
    params: dict[str, Any] = {}
    #: In place of the method's own grid.
    tune: dict[str, Annotated[list[Any], Field(min_length=1, strict=False)]] | None = None
    #: Hand the estimator a DataFrame of the columns as they were read.
    raw: bool = False

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.method is not None and self.estimator is not None:
            raise ValueError("give `method` (built in) or `estimator` (your own), not both")
        if self.method is None and self.estimator is None and self.name is None:
            raise ValueError("give `method` (built in) or `estimator` (your own)")
        if self.raw and self.estimator is None:
            raise ValueError("`raw` is for your own `estimator`; built-in methods need numbers")
        if both := sorted(self.params.keys() & (self.tune or {}).keys()):
            raise ValueError(f"{both[0]!r} is in both `params` and `tune`; keep one")
        if (size := grid_size(self.tune or {})) > MAX_CANDIDATES:
            raise ValueError(f"`tune` has {size:,} combinations; the limit is {MAX_CANDIDATES:,}")
        return self


@dataclass(frozen=True)
class Foreign:
    """All that a worker needs to build a user's estimator, of which it may never have heard."""

    #: A pickle of (estimator or "module:Name", params, tune). Only a child process opens it.
    pickled: bytes
    #: The user's modules, by name.
    sources: Mapping[str, Source]
    #: Installed distributions that the worker must have, with their versions.
    libraries: Mapping[str, str]


@dataclass(frozen=True)
class Method:
    name: str
    algorithm: str
    base: str
    #: A built-in algorithm's name, or where a user's estimator came from.
    origin: str
    #: A digest of the code that the method runs.
    code: str
    #: As JSON values; a foreign method's real ones are in its pickle.
    params: Mapping[str, Any] = field(default_factory=dict)
    tune: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    raw: bool = False
    foreign: Foreign | None = None

    @property
    def n_candidates(self) -> int:
        return grid_size(self.tune) if self.tune else 0


def grid_size(grid: Mapping[str, Sequence[Any]]) -> int:
    return math.prod(len(values) for values in grid.values())


def grid_point(grid: Mapping[str, Sequence[Value]], position: int) -> dict[str, Value]:
    """One combination of a grid, in which the last parameter varies fastest.

    >>> grid_point({"a": [1, 2], "b": [10, 20, 30]}, 4)
    {'a': 2, 'b': 20}
    """
    point = {}
    for name in reversed(list(grid)):
        position, index = divmod(position, len(grid[name]))
        point[name] = grid[name][index]
    return {name: point[name] for name in grid}
