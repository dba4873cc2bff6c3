"""The table of built-in metrics. Every trial is scored by all that apply to its dataset's task."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ensdist.tasks import TASKS, Predicted, Prediction, Target, regression
from ensdist.tasks.metrics import decisions, scores

#: From the true target and a model's `Prediction` to one number.
Function = Callable[[Target, Any], float]
Direction = Literal["higher", "lower"]
#: The part of a prediction that a metric looks at.
Reads = Literal["labels", "ranking", "proba", "value"]

#: The one metric that every task has, and so the one that leads a study of several tasks.
ERROR = "error"


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    #: Which values are better.
    direction: Direction
    #: It gives NaN for the predictions of a task that the metric does not apply to.
    function: Function
    tasks: Collection[str] = tuple(TASKS)
    #: None if that is not known, or depends on the task.
    reads: Reads | None = None
    #: Whether its value for two classes depends on which of them is the positive one.
    of_positive_class: bool = False
    #: Whether its scale differs by dataset, so that values must not be averaged across datasets.
    has_unit: bool = False


def _row(
    name: str,
    title: str,
    direction: Direction,
    reads: Reads,
    scorer: Callable[..., float],
    **traits: bool,
) -> Metric:
    """A metric of one task, which follows from the part of a prediction that it reads."""
    task = "regression" if reads == "value" else "classification"

    def function(y: Target, said: Prediction) -> float:
        if said.task != task:
            return np.nan
        if reads == "labels" and isinstance(said, Predicted):
            return scorer(decisions.confusion(y, said.labels, said.proba.shape[1]))
        return scorer(y, getattr(said, reads))

    return Metric(name, title, direction, function, (task,), reads, **traits)


def _error(y: Target, said: Prediction) -> float:
    return said.error(y)


_POSITIVE = {"of_positive_class": True}
_ROWS = (
    _row("acc", "accuracy", "higher", "labels", decisions.accuracy),
    _row("auc", "area under the ROC curve", "higher", "ranking", scores.auc),
    _row("rms", "RMS error of the probabilities", "lower", "proba", scores.rms),
    _row("log_loss", "log loss", "lower", "proba", scores.log_loss),
    _row("balanced_acc", "balanced accuracy", "higher", "labels", decisions.balanced_accuracy),
    _row("ece", "expected calibration error", "lower", "proba", scores.expected_calibration_error),
    _row("pr_auc", "average precision", "higher", "ranking", scores.average_precision, **_POSITIVE),
    _row("f1", "F1 score", "higher", "labels", decisions.f1, **_POSITIVE),
    _row("mcc", "Matthews correlation", "higher", "labels", decisions.matthews),
    _row("sensitivity", "sensitivity", "higher", "labels", decisions.sensitivity, **_POSITIVE),
    _row("specificity", "specificity", "higher", "labels", decisions.specificity, **_POSITIVE),
    _row("precision", "precision", "higher", "labels", decisions.precision, **_POSITIVE),
    _row("rmse", "root mean squared error", "lower", "value", regression.rmse, has_unit=True),
    _row("mae", "mean absolute error", "lower", "value", regression.mae, has_unit=True),
    _row("r2", "R²", "higher", "value", regression.r2),
    Metric(ERROR, "error", "lower", _error, has_unit=True),
)
METRICS = {metric.name: metric for metric in _ROWS}


def metrics_of(tasks: Iterable[str]) -> dict[str, Metric]:
    """The built-in metrics that apply to any of these tasks, in the table's order.

    >>> list(metrics_of(["regression"]))
    ['rmse', 'mae', 'r2', 'error']
    """
    wanted = set(tasks)
    return {name: metric for name, metric in METRICS.items() if wanted.intersection(metric.tasks)}


def reads_only_ranking(metric: Metric, n_classes: int) -> bool:
    """Whether a metric is known to depend only on the order of the predictions.

    >>> [reads_only_ranking(METRICS[ERROR], n_classes) for n_classes in (0, 2, 3)]
    [False, True, False]
    """
    return metric.reads == "ranking" or (metric.name == ERROR and n_classes == 2)


def tuning_metric(task: str, chosen: str) -> str:
    """The metric that tunes methods on a task's datasets, given the study's `tune_metric`.

    A built-in metric of another task gives way to this task's default, so that a dataset is tuned
    in the same way whatever other datasets the study has.

    >>> tuning_metric("regression", "auc"), tuning_metric("regression", "error")
    ('rmse', 'error')
    """
    if chosen in METRICS and task not in METRICS[chosen].tasks:
        return TASKS[task].tune_metric
    return chosen


def leading_metric(tasks: Iterable[str]) -> str:
    """The metric that ranks the methods of a study of these tasks, unless it chooses another."""
    leading = {TASKS[task].leading_metric for task in tasks}
    return leading.pop() if len(leading) == 1 else ERROR
