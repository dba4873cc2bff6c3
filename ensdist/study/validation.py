"""Pydantic's complaints, reworded to name the key, the value and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ensdist.errors import InputError, suggest

Model = TypeVar("Model", bound=BaseModel)


@contextmanager
def at(place: str) -> Iterator[None]:
    """Put the place in front of any refusal from the block."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from error.__cause__


def validated(model: type[Model], value: Any) -> Model:
    if isinstance(value, model):
        return value
    if not isinstance(value, dict):
        raise InputError(f"expected a table of keys and values, not {value!r:.80}.")
    try:
        return model.model_validate(value)
    except ValidationError as error:
        # A union complains once for each of its members; the first says enough.
        problems = {problem["loc"][:1]: problem for problem in reversed(error.errors())}
        sentences = [_reword(model, problem) for problem in reversed(problems.values())]
        raise InputError(" ".join(sentences)) from None


def _reword(model: type[BaseModel], problem: Any) -> str:
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if not problem["loc"]:
        return f"{message}."
    key = str(problem["loc"][0])
    if problem["type"] == "extra_forbidden":
        return f"unknown key {key!r}. {suggest(key, model.model_fields)}"
    if key == "tune" and len(problem["loc"]) > 1:
        key = f"tune.{problem['loc'][1]}"
    return f"{key} = {problem['input']!r:.80} is not allowed: {message.replace('Input', 'it', 1)}."
