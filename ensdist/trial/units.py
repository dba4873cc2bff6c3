"""The two kinds of fit that a study consists of, and what can come of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ensdist.metrics import Predicted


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
    #: Of the test rows, in the dataset's order.
    test: Predicted
    #: What calibrators learn from: the predictions of the holdout or, without one, the inner
    #: out-of-fold predictions of the training rows. Those are made only for a study that calibrates.
    calibration: Predicted
    #: The dataset's rows that `calibration` is of, ascending; there may be none.
    calibration_rows: NDArray[np.intp]
    #: The estimator's method that the probabilities come from.
    output: str
    #: All that the trial took, inner fits included.
    seconds: float
    #: Number of members to calibration to metric to score.
    curves: Mapping[int, Mapping[str, Mapping[str, float]]] = field(default_factory=dict)

    @property
    def proba(self) -> NDArray[np.float64]:
        return self.test.proba

    @property
    def holdout_proba(self) -> NDArray[np.float64]:
        return self.calibration.proba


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
