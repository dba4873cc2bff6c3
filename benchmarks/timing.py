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

    @property
    def task(self):
        return "regression" if self.y_train.dtype.kind == "f" else "classification"

    @property
    def n_classes(self):
        return 0 if self.task == "regression" else int(self.y_train.max()) + 1


def measure(model, fold):
    """Return the CPU seconds of all threads, and the accuracy or, for a regression, R²."""
    seconds, predict = [], model.predict_proba if fold.n_classes else model.predict
    while sum(seconds) < _LEAST_SECONDS:
        start = time.process_time()
        model.fit(fold.X_train, fold.y_train)
        answer = predict(fold.X_test)
        seconds.append(time.process_time() - start)
    if fold.n_classes:
        score = np.mean(answer.argmax(axis=1) == fold.y_test)
    else:
        score = 1 - np.mean((answer - fold.y_test) ** 2) / np.var(fold.y_test)
    return float(np.median(seconds)), float(score)
