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


class Search(BaseModel):
    """The candidates that one method has tried for one training part, and the winner."""

    method: str
    #: The outer split. Both are None for the search on the holdout, which serves every split.
    repeat: int | None = None
    fold: int | None = None
    #: A digest of what the candidates' scores depend on. Format 1 has none.
    basis: str = ""
    #: A candidate's position in its space to its score, and then to what breaks ties; None if it
    #: failed. Position -1 is the estimator's defaults.
    scores: dict[int, tuple[float, ...] | None] = {}
    #: Why a candidate failed.
    errors: dict[int, str] = {}
    #: A digest of the first candidate's predictions; None once another's have differed.
    predictions: str | None = ""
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
