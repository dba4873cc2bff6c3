"""The two kinds of fit that a study consists of, and what can come of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Trial:
    """Fit on all folds but one, and score that one."""

    method: str
    repeat: int
    fold: int
    #: The position in the method's grid that tuning chose.
    candidate: int | None = None


@dataclass(frozen=True, slots=True)
class Candidate:
    """Fit one point of a method's grid on all folds, and score the holdout."""

    method: str
    candidate: int


@dataclass(frozen=True)
class Scored:
    #: Calibration to metric to score.
    scores: Mapping[str, Mapping[str, float]]
    diagnostics: Mapping[str, float]
    proba: NDArray[np.float64]
    holdout_proba: NDArray[np.float64]
    #: The estimator's method that the probabilities come from.
    output: str
    seconds: float


@dataclass(frozen=True)
class Tuned:
    acc: float
    rms: float
    seconds: float


@dataclass(frozen=True)
class Fault:
    reason: Literal["exception", "crash", "timeout", "memory", "stopped"]
    message: str
    traceback: str = ""


Unit = Trial | Candidate
Outcome = Scored | Tuned | Fault
