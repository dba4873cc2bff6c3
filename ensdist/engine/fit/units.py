"""The units of work that a worker is given, and the outcomes that it sends back."""

from bdb import BdbQuit
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from traceback import StackSummary, TracebackException
from typing import Any, Literal

from ensdist.models.user_code.watching import Files
from ensdist.tasks.scoring import Predictions, Scores

_OUR_FRAMES = tuple(
    str(Path(__file__).parents[2] / folder)
    for folder in ("engine/fit", "tasks", "models/baselines", "models/methods", "models/user_code")
)
_MAX_TEXT = 4_000


@dataclass(frozen=True, slots=True)
class Trial:
    """An outer fit: train on one split's training rows, and score its test rows."""

    method: str
    repeat: int
    fold: int
    #: The position of the candidate, or None if the method is not tuned.
    candidate: int | None = None


@dataclass(frozen=True, slots=True)
class Candidate:
    """The inner fits of one point of a method's space, within one split's training rows."""

    method: str
    candidate: int
    #: With None it serves the whole dataset, and is scored on the holdout if there is one.
    repeat: int | None = None
    fold: int | None = None
    #: Whether to send its predictions back too, because an ensemble needs them.
    keep: bool = False
    #: It is given up after its first inner split if its score there is worse than this.
    to_reach: float | None = None


@dataclass(frozen=True, slots=True)
class Mix:
    """Select an ensemble from candidates' kept predictions, and score it. Nothing is fitted."""

    method: str
    repeat: int
    fold: int
    #: Each candidate's method and position.
    candidates: tuple[tuple[str, int], ...]
    #: Their predictions. These are large, so they are attached only as the unit is sent.
    predictions: Sequence[Predictions] = field(default=(), compare=False)


@dataclass(frozen=True)
class Fault:
    """Why a unit gave no result."""

    reason: Literal["exception", "crash", "timeout", "memory", "stopped"]
    message: str
    traceback: str = ""


@dataclass(frozen=True)
class Scored:
    """The outcome of a `Trial`."""

    scores: Scores
    diagnostics: Mapping[str, float]
    predictions: Predictions
    #: The estimator's method that the probabilities come from, if there is one.
    output: str | None = None
    #: The time that passed, inner fits for a calibration included. Batches are sized by it.
    seconds: float = 0.0
    #: An ensemble's scores by its number of members.
    curves: Mapping[int, Scores] = field(default_factory=dict)
    #: The files that a user's estimator read or wrote.
    files: Files = field(default_factory=dict)


@dataclass(frozen=True)
class Tuned:
    """The outcome of a `Candidate`."""

    #: The tuning metric's mean over the inner splits, and then any numbers that break ties.
    #: It is empty if the candidate was given up.
    score: tuple[float, ...]
    #: A digest of the predictions, which tells whether the parameters change anything.
    digest: str
    #: The time that passed, and the CPU time of the inner fits.
    seconds: float
    cpu_seconds: float
    files: Files = field(default_factory=dict)
    #: If they were asked for: the out-of-fold predictions, and for the test rows the mean of the
    #: inner models' predictions. A failure to predict the test rows does not affect `score`.
    kept: Predictions | Fault | None = None
    #: The CPU time of predicting the test rows.
    predict_seconds: float = 0.0
    #: For the candidate that sets nothing, the values that the tuned parameters had.
    defaults: Mapping[str, Any] = field(default_factory=dict)
    #: The score on the first inner split, if the method gives up candidates and it is defined.
    first_score: float | None = None


@dataclass(frozen=True)
class Mixed:
    """The outcome of a `Mix`."""

    #: For each candidate its share of the ensemble, which is 0 for most.
    weights: Sequence[float]
    #: The ensemble's inner score, computed as a candidate's is.
    score: tuple[float, ...]
    scored: Scored


Unit = Trial | Candidate | Mix
Outcome = Scored | Tuned | Mixed | Fault


def fault_from(error: BaseException) -> Fault:
    """Describe an exception that a fit raised, or a call of `sys.exit` within it."""
    if isinstance(error, BdbQuit):  # the user has left the debugger, and wants no further fit
        raise KeyboardInterrupt from error
    if isinstance(error, MemoryError):
        return Fault("memory", f"ran out of memory: {error}", _traceback(error))
    if isinstance(error, SystemExit):
        code = error.code or 0
        status = f"{code}" if isinstance(code, int) else f"1: {code}"
        return Fault("crash", f"the fit exited with status {status}"[:_MAX_TEXT], _traceback(error))
    message = " ".join([f"{type(error).__name__}: {error}", *getattr(error, "__notes__", ())])
    return Fault("exception", message[:_MAX_TEXT], _traceback(error))


def _traceback(error: BaseException) -> str:
    """Format the error after its causes, and leave out the frames that are ensdist's own."""
    chain: list[str] = []
    link: TracebackException | None = TracebackException.from_exception(error)
    while link is not None:
        frames = [f for f in link.stack if not f.filename.startswith((*_OUR_FRAMES, "<frozen"))]
        lines = [*StackSummary.from_list(frames).format(), *link.format_exception_only()]
        chain.append("".join(lines)[-_MAX_TEXT:])
        link = link.__cause__ or (None if link.__suppress_context__ else link.__context__)
    shown = chain if len(chain) <= 4 else [*chain[:2], *chain[-2:]]
    return "\nThat led to:\n".join(reversed(shown))
