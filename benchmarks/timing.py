"""One measurement: the CPU time to fit and predict a fold. The peers' environment runs it too."""

import time
from typing import NamedTuple

import numpy as np

# A fit that is over sooner is repeated, and the median counts.
_LEAST_SECONDS = 0.06


class Fold(NamedTuple):
    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


def measure(model, fold):
    """CPU seconds of all threads, and the accuracy."""
    seconds = []
    while sum(seconds) < _LEAST_SECONDS:
        start = time.process_time()
        proba = model.fit(fold.X_train, fold.y_train).predict_proba(fold.X_test)
        seconds.append(time.process_time() - start)
    return float(np.median(seconds)), float(np.mean(proba.argmax(axis=1) == fold.y_test))
