"""The table of built-in metrics. Every trial is scored by each of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ensdist.metrics import scores
from ensdist.metrics.predicted import Predicted


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    #: Which values are better.
    direction: Literal["higher", "lower"]
    #: From the true classes and a model's predictions to one number.
    function: Callable[[scores.Labels, Predicted], float]


def _of_proba(scorer: scores.Scorer) -> Callable[[scores.Labels, Predicted], float]:
    return lambda y, predicted: scorer(y, predicted.proba)


_ROWS = (
    Metric("acc", "accuracy", "higher", _of_proba(scores.accuracy)),
    Metric("auc", "area under the ROC curve", "higher", _of_proba(scores.auc)),
    Metric("rms", "root mean squared error", "lower", _of_proba(scores.rms)),
    Metric("log_loss", "log loss", "lower", _of_proba(scores.log_loss)),
    Metric("balanced_acc", "balanced accuracy", "higher", _of_proba(scores.balanced_accuracy)),
    Metric(
        "ece", "expected calibration error", "lower", _of_proba(scores.expected_calibration_error)
    ),
)
METRICS = {metric.name: metric for metric in _ROWS}
