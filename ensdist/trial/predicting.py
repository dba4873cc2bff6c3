"""Probabilities over a dataset's full class list, from whatever a fitted classifier can give."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax


@dataclass(frozen=True)
class Prediction:
    proba: NDArray[np.float64]
    #: (members, rows) classes, for an ensemble that shows its members.
    votes: NDArray[np.integer] | None
    output: str


def predict(estimator: Any, X: Any, n_classes: int) -> Prediction:
    """Use `predict_proba`, else the decision function, else the labels."""
    classes = np.asarray(getattr(estimator, "classes_", range(n_classes))).astype(np.intp)
    votes, output = None, "predict_proba"
    if hasattr(estimator, "proba_and_votes"):
        columns, votes = estimator.proba_and_votes(X)
    elif hasattr(estimator, "predict_proba"):
        columns = estimator.predict_proba(X)
    elif hasattr(estimator, "decision_function"):
        columns, output = _squash(np.asarray(estimator.decision_function(X))), "decision_function"
    else:
        columns, output = np.reshape(estimator.predict(X), (-1, 1)) == classes, "predict"

    columns = np.asarray(columns, dtype=np.float64)
    _check(columns, (len(X), len(classes)), output)
    proba = np.zeros((len(X), n_classes))
    proba[:, classes] = columns.clip(0, 1)
    if votes is not None and len(classes) < n_classes:
        votes = classes[votes]
    return Prediction(proba, votes, output)


def _squash(scores: NDArray[np.floating]) -> NDArray[np.floating]:
    """Keep the order and the sign of decision scores, and leave their meaning to calibration."""
    if scores.ndim == 2 and scores.shape[1] > 1:
        return softmax(scores, axis=1)
    positive = expit(scores.ravel())
    return np.column_stack([1 - positive, positive])


def _check(columns: NDArray[np.float64], shape: tuple[int, int], output: str) -> None:
    if columns.shape != shape:
        raise ValueError(f"{output} gave shape {columns.shape}; (rows, classes) is {shape}")
    if not np.isfinite(columns).all():
        raise ValueError(f"{output} gave NaN or infinite values")
    if (columns < -1e-6).any() or (np.abs(columns.sum(axis=1) - 1) > 1e-3).any():
        if output == "predict":
            raise ValueError("predict gave labels that are not among those it was fitted on")
        raise ValueError(f"{output} gave rows that are negative or do not sum to 1")
