"""Getting predictions for all of a dataset's classes from whichever methods a classifier has."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ensdist.tasks.decision_scores import Matrix, log_odds, one_for_each_class, squash
from ensdist.tasks.predicted import Predicted
from ensdist.tasks.task import ModelOutput, ask, ask_stages

Classes = NDArray[np.intp]

#: The score of a class that the training rows lacked: below any other, and still finite.
_NEVER = -1e30


def predict_classes(
    estimator: Any, X: Any, n_classes: int, sizes: Sequence[int] = (), reads: str | None = None
) -> ModelOutput:
    """Ask for probabilities, scores and labels, and derive those that the estimator lacks.

    As in scikit-learn's scorers, rows are ranked by the decision function if there are two
    classes. With more, they are ranked by the probabilities if the estimator has them.

    `reads` names the one part of the prediction that will be used besides the probabilities:
    "labels", "ranking", or just "proba". The estimator is then spared the calls for the others.
    """
    classes = np.asarray(getattr(estimator, "classes_", range(n_classes))).astype(np.intp)
    spread = partial(_spread, classes, n_classes)
    shape = np.shape(X)[0], len(classes)
    if type(estimator).__module__.startswith("ensdist.models.ensembles"):
        whole = estimator.answer(X, sizes)
        by_size = {
            size: spread(part.proba, None, _both_sides(part.score))
            for size, part in whole.by_size.items()
        }
        predicted = spread(whole.proba, None, _both_sides(whole.score))
        return ModelOutput(predicted, _voted(whole.votes, classes), "predict_proba", by_size)

    if len(classes) == 1:
        return ModelOutput(spread(np.ones(shape), None, None), None, "predict_proba", {})
    proba = ask(estimator, "predict_proba", X)
    if proba is not None and (
        reads == "proba" or getattr(estimator, "predicts_likeliest_class", False)
    ):
        return ModelOutput(spread(_probabilities(proba, shape), None, None), None, "predict_proba")
    scores = labels = odds = None
    if proba is None or (len(classes) == 2 and reads != "labels"):
        scores = ask(estimator, "decision_function", X)
    # Labels may have to stand in for probabilities, or to show how several scores are laid out.
    is_decided_by_labels = proba is None and (scores is None or len(classes) > 2)
    if reads in (None, "labels") or is_decided_by_labels:
        labels = _labels(ask(estimator, "predict", X), shape, classes)
    if proba is not None:
        odds = _spare_odds(scores, shape)
        proba, output = _probabilities(proba, shape), "predict_proba"
    elif scores is not None:
        scores = one_for_each_class(scores, shape, labels, _says_pairs(estimator))
        proba, odds, output = squash(scores), log_odds(scores), "decision_function"
    elif labels is not None:
        proba, output = np.eye(len(classes))[labels], "predict"
    else:
        raise TypeError("the estimator has none of predict_proba, decision_function and predict")
    _, votes = ask(estimator, "proba_and_votes", X) or (None, None)
    by_size = {size: spread(*stage) for size, stage in _staged(estimator, X, shape, classes, sizes)}
    return ModelOutput(spread(proba, labels, odds), _voted(votes, classes), output, by_size)


def _staged(
    estimator: Any, X: Any, shape: tuple[int, int], classes: Classes, sizes: Sequence[int]
) -> Iterator[tuple[int, tuple[Matrix, Classes | None, Matrix | None]]]:
    """The probabilities, labels and log-odds of scikit-learn's staged predictions, by size."""
    probas = ask_stages(estimator, "staged_predict_proba", X, sizes)
    all_labels = ask_stages(estimator, "staged_predict", X, list(probas))
    with_scores = list(probas) if len(classes) == 2 else []
    all_scores = ask_stages(estimator, "staged_decision_function", X, with_scores)
    for size, proba in probas.items():
        labels = _labels(all_labels.get(size), shape, classes)
        odds = _spare_odds(all_scores.get(size), shape)
        yield size, (_probabilities(proba, shape), labels, odds)


def _probabilities(answer: Any, shape: tuple[int, int]) -> Matrix:
    proba = np.asarray(answer, dtype=np.float64)
    if proba.shape != shape:
        raise ValueError(f"predict_proba gave shape {proba.shape}; (rows, classes) is {shape}")
    if not np.isfinite(proba).all():
        raise ValueError("predict_proba gave NaN or infinite values")
    if (proba < -1e-6).any() or (np.abs(proba.sum(axis=1) - 1) > 1e-3).any():
        raise ValueError("predict_proba gave rows that are negative or do not sum to 1")
    return proba


def _labels(answer: Any, shape: tuple[int, int], classes: Classes) -> Classes | None:
    """Check the answer of `predict`, and turn it into positions in `classes`."""
    if answer is None:
        return None
    matches = np.reshape(np.asarray(answer), (-1, 1)) == classes
    if len(matches) != shape[0]:
        raise ValueError(f"predict gave shape {np.shape(answer)} for {shape[0]} rows")
    if not matches.any(axis=1).all():
        raise ValueError("predict gave labels that are not among those it was fitted on")
    return matches.argmax(axis=1)


def _says_pairs(estimator: Any) -> bool:
    last = estimator.steps[-1][1] if hasattr(estimator, "named_steps") else estimator
    return getattr(last, "decision_function_shape", None) == "ovo"


def _spare_odds(answer: Any, shape: tuple[int, int]) -> Matrix | None:
    """The log-odds of two classes beside their probabilities, if the scores make sense."""
    try:
        return None if answer is None else log_odds(one_for_each_class(answer, shape))
    except ValueError:
        return None


def _both_sides(odds: Matrix | None) -> Matrix | None:
    return odds if odds is None or odds.ndim == 2 else np.column_stack([-odds, odds])


def _voted(votes: NDArray[np.integer] | None, classes: Classes) -> NDArray[np.integer] | None:
    is_renumbered = classes[-1] != len(classes) - 1
    return classes[votes] if votes is not None and is_renumbered else votes


def _spread(
    classes: Classes, n_classes: int, proba: Matrix, labels: Classes | None, odds: Matrix | None
) -> Predicted:
    """Widen an answer for the classes that the estimator saw to all of the dataset's classes."""

    def widen(columns: Matrix, fill: float) -> Matrix:
        wide = np.full((len(columns), n_classes), fill)
        wide[:, classes] = columns
        return wide

    proba = widen(proba.clip(0, 1), 0.0)
    label = None if labels is None else classes[labels]
    return Predicted(
        proba,
        None if label is None or np.array_equal(label, proba.argmax(axis=1)) else label,
        None if odds is None else widen(odds, _NEVER),
    )
