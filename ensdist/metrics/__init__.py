"""From predictions to numbers: the metrics, the calibrators and the members' diversity.

`y` is (rows,) positions in the dataset's classes, and `proba` is (rows, classes).
"""

from ensdist.metrics.calibration import calibrate
from ensdist.metrics.diversity import kappa_error
from ensdist.metrics.predicted import Predicted
from ensdist.metrics.table import METRICS, Metric

__all__ = ["METRICS", "Metric", "Predicted", "calibrate", "kappa_error"]
