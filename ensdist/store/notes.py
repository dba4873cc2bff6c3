"""A dataset's notes: the tuning of its methods and the failures of its trials, as one JSON file."""

from typing import Any

from pydantic import BaseModel

from ensdist.store.location import RECORDS, Location
from ensdist.store.manifest import Failure, parse


class Tuning(BaseModel):
    #: Position in the grid to holdout (accuracy, RMS); None for a candidate that failed.
    scores: dict[int, tuple[float, float] | None] = {}
    #: The winner's position and parameters, once every candidate has been tried.
    best: int | None = None
    params: dict[str, Any] = {}
    seconds: float = 0.0


class Notes(BaseModel):
    tuning: dict[str, Tuning] = {}
    failures: list[Failure] = []


def notes_key(position: int) -> str:
    """Files are named by a dataset's position in the cube, so that no name becomes a path."""
    return f"{RECORDS}/notes/{position}.json"


def read_notes(location: Location, position: int) -> Notes:
    return parse(Notes, location, notes_key(position)) or Notes()
