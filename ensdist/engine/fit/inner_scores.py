"""What choices rest on: the inner score of a candidate, and the selection of an ensemble.

Nothing here reads the target of an outer test row. A `repeat` and `fold` of None stand for the
holdout or, without one, for inner splits of all rows.
"""

from collections.abc import Sequence

import numpy as np

from ensdist.engine.fit.fitting import FaultError
from ensdist.engine.fit.problem import Problem, Rows
from ensdist.engine.fit.units import Fault
from ensdist.protocol.search.greedy import select_greedily
from ensdist.tasks import Prediction
from ensdist.tasks.metrics.mixtures import Values, estimate_for
from ensdist.tasks.metrics.table import METRICS, reads_only_ranking
from ensdist.tasks.scoring import Predictions


def inner_score(
    problem: Problem, repeat: int | None, fold: int | None, predicted: Sequence[Prediction]
) -> tuple[float, ...]:
    """The mean of the tuning metric over the inner splits, given a prediction for each of them.

    A holdout is so small that accuracies often tie, so there a second number breaks the ties.
    """
    metric = problem.tune_metric()
    targets = [problem.dataset.y[unseen] for _, unseen in problem.inner_splits(repeat, fold)]
    scores = [metric.function(y, each) for y, each in zip(targets, predicted, strict=True)]
    if np.isinf(scores).any():  # to leave that split out would reward the candidate for it
        raise _failure(f"{metric.name} is infinite on an inner split. Bound its value.")
    # A split that lacks a class may leave the metric undefined, and does so for every candidate.
    if not (defined := [score for score in scores if np.isfinite(score)]):
        raise _failure(
            f"{metric.name} is undefined on every inner split. Choose another `tune_metric`, or "
            "fewer `inner_folds`."
        )
    mean = float(np.mean(defined))
    if not problem.splits.holdout.size:
        return (mean,)
    return mean, METRICS[problem.task.tune_metric].function(targets[0], predicted[0])


def first_score(
    problem: Problem, repeat: int | None, fold: int | None, predicted: Prediction
) -> float | None:
    """The tuning metric on the first inner split. None if it is undefined, or no split follows."""
    (_, unseen), *others = problem.inner_splits(repeat, fold)
    score = problem.tune_metric().function(problem.dataset.y[unseen], predicted)
    return float(score) if others and np.isfinite(score) else None


def join_inner(
    problem: Problem, repeat: int | None, fold: int | None, predicted: Sequence[Prediction]
) -> tuple[Prediction, Rows]:
    """Join the predictions of the inner splits in the dataset's order, and give their rows too."""
    rows = np.concatenate([unseen for _, unseen in problem.inner_splits(repeat, fold)])
    order = np.argsort(rows)
    return problem.task.prediction.join(predicted)[order], rows[order]


def select_ensemble(
    problem: Problem, repeat: int | None, fold: int | None, candidates: Sequence[Predictions]
) -> tuple[list[float], Predictions, tuple[float, ...]]:
    """Select from kept predictions. Returns the weights, their mixture, and its inner score."""
    task, metric = problem.task, problem.tune_metric()
    rows = candidates[0].calibration_rows
    y, sign = problem.dataset.y[rows], -1 if metric.direction == "higher" else 1
    # A kept prediction has a single array: the probabilities, or the values.
    (field,) = candidates[0].calibration.arrays

    def loss(mean: Values) -> float:
        return sign * metric.function(y, task.prediction_from({field: mean}))

    arrays = [each.calibration.arrays[field] for each in candidates]
    counts = select_greedily(arrays, loss, estimate_for(metric.name, arrays, y))
    if not any(counts):
        raise _failure(f"{metric.name} is undefined for the out-of-fold rows of every candidate.")
    splits = [rows.searchsorted(unseen) for _, unseen in problem.inner_splits(repeat, fold)]
    if reads_only_ranking(metric, len(problem.dataset.classes)):
        counts = _without_constants(counts, arrays, splits)
    weights = [count / sum(counts) for count in counts]
    chosen = [each for each, weight in zip(candidates, weights, strict=True) if weight]
    shares = [weight for weight in weights if weight]
    held = task.prediction.mean([each.calibration for each in chosen], shares)
    test = task.prediction.mean([each.test for each in chosen], shares)
    by_split = [held[split] for split in splits]
    return weights, Predictions(test, held, rows), inner_score(problem, repeat, fold, by_split)


def _without_constants(
    counts: list[int], predictions: Sequence[Values], splits: Sequence[Rows]
) -> list[int]:
    """Remove the candidates that ignore the features, unless the ensemble has no others.

    They change no row's rank, so selection adds them wherever every other step would do harm.
    They would then pull all the probabilities towards the frequencies of the classes.
    """
    varying = [
        count if count and any(np.ptp(each[split], axis=0).any() for split in splits) else 0
        for count, each in zip(counts, predictions, strict=True)
    ]
    return varying if any(varying) else counts


def _failure(message: str) -> FaultError:
    return FaultError(Fault("exception", message))
