"""scikit-learn's neural network as a baseline. It stops early in the way that the boosters do."""

import math
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import neural_network
from sklearn.base import clone, is_classifier

from ensdist.models.baselines.baseline import BaselineClassifier, BaselineRegressor, TrainingSet
from ensdist.models.baselines.standard import Scaled

_DEFAULTS = {"max_iter": 500, "early_stopping": True, "validation_fraction": 0.2}
#: An epoch on a small table is a single step, so it waits for at least this many steps.
_LEAST_PATIENCE = 100
#: Fewer rows than this often favour an untrained network by chance.
_FEWEST_TO_STOP_ON = 20
#: scikit-learn's size of a batch, unless `batch_size` says otherwise.
_BATCH = 200


class _MLP(Scaled):
    def _fit_scaled(self, rows: TrainingSet) -> Any:
        kind = self._for_task(neural_network.MLPClassifier, neural_network.MLPRegressor)
        network = kind(**_DEFAULTS | {"random_state": self.random_state} | rows.params)
        stops = network.early_stopping and network.solver != "lbfgs"
        # Its own stopping takes a random sample whatever the groups, and watches the accuracy.
        network.set_params(early_stopping=False)
        if not stops:
            return network.fit(rows.X, rows.y)
        rows = replace(rows, X=rows.X.astype(np.float32))  # which trains twice as fast
        if (stop := rows.validation) and len(stop.y) >= _FEWEST_TO_STOP_ON:
            _stop_early(network, rows, stop)
            return network
        parts = rows.for_stopping(network.validation_fraction, self.random_state)
        if parts and len(parts[1].y) >= _FEWEST_TO_STOP_ON:
            n_epochs = _stop_early(clone(network), *parts)
            network.set_params(max_iter=n_epochs, n_iter_no_change=n_epochs)
        return network.fit(rows.X, rows.y)


class MLP(BaselineClassifier, _MLP):
    predicts_likeliest_class = True

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        return self.model_.predict_proba(X)


class MLPRegressor(BaselineRegressor, _MLP):
    pass


def _stop_early(network: Any, train: TrainingSet, stop: TrainingSet) -> int:
    """Train until the loss on `stop` stalls. Go back to the best epoch, and return its number."""
    batch = _BATCH if network.batch_size == "auto" else network.batch_size
    least = _LEAST_PATIENCE // math.ceil(len(train.y) / batch)
    network.set_params(n_iter_no_change=max(network.n_iter_no_change, least))
    stop = replace(stop, X=stop.X.astype(np.float32))
    best, lowest = 0, np.inf
    weights: Any = None

    def after_epoch(*_: Any) -> None:
        nonlocal best, lowest, weights
        loss = _loss(network, stop)
        # The error on a target with little noise can be far below any fixed tolerance.
        tolerance = network.tol if is_classifier(network) else network.tol * loss
        network._no_improvement_count += 1
        if weights is None or loss < lowest - tolerance:
            best, lowest, network._no_improvement_count = network.n_iter_, loss, 0
            weights = deepcopy((network.coefs_, network.intercepts_))

    # scikit-learn has no public callback. On a small table, the checks in a `partial_fit` for each
    # epoch would take longer than the training.
    network._update_no_improvement_count = after_epoch
    network.fit(train.X, train.y)
    del network._update_no_improvement_count
    network.coefs_, network.intercepts_ = weights
    return best


def _loss(network: Any, rows: TrainingSet) -> float:
    """The log loss of a classifier on these rows, or the squared error of a regressor."""
    if not is_classifier(network):
        return float(np.mean((network.predict(rows.X) - rows.y) ** 2))
    proba = network.predict_proba(rows.X)[np.arange(len(rows.y)), rows.y]
    return float(-np.log(proba.clip(1e-15)).mean())
