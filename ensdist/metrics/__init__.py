"""From probabilities to numbers: the metrics, the calibrators and the members' diversity.

`y` is (rows,) positions in the dataset's classes, and `proba` is (rows, classes).
"""

from ensdist.metrics.calibration import calibrate
from ensdist.metrics.diversity import kappa_error
from ensdist.metrics.predicted import Predicted
from ensdist.metrics.scores import SCORERS, Scorer
from ensdist.metrics.table import METRICS, Metric

__all__ = ["METRICS", "SCORERS", "Metric", "Predicted", "Scorer", "calibrate", "kappa_error"]
