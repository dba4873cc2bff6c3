"""scikit-learn's neural network as a baseline. It stops early in the way that the boosters do."""

import math
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import neural_network
from sklearn.base import clone, is_classifier
from sklearn.utils import check_random_state

from ensdist.models.baselines.baseline import BaselineClassifier, BaselineRegressor, TrainingSet
from ensdist.models.baselines.standard import Scaled

_DEFAULTS = {"max_iter": 500, "early_stopping": True, "validation_fraction": 0.2}
#: An epoch on a small table is a single step, so it waits for at least this many steps.
_LEAST_PATIENCE = 100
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
        if stop := rows.validation:
            _stop_early(network, rows, stop)
            return network
        if parts := rows.for_stopping(network.validation_fraction, self.random_state):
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
    # An integer seed would shuffle the rows in the same way in every epoch.
    network.set_params(random_state=check_random_state(network.random_state))
    batch = _BATCH if network.batch_size == "auto" else network.batch_size
    patience = max(network.n_iter_no_change, _LEAST_PATIENCE / math.ceil(len(train.y) / batch))
    options = {"classes": np.unique(train.y)} if is_classifier(network) else {}
    best, lowest = 0, np.inf
    for epoch in range(1, network.max_iter + 1):
        loss = _loss(network.partial_fit(train.X, train.y, **options), stop)
        # The error on a target with little noise can be far below any fixed tolerance.
        tolerance = network.tol if is_classifier(network) else network.tol * loss
        if epoch == 1 or loss < lowest - tolerance:
            best, lowest, weights = epoch, loss, deepcopy((network.coefs_, network.intercepts_))
        elif epoch - best >= patience:
            break
    network.coefs_, network.intercepts_ = weights
    return best


def _loss(network: Any, rows: TrainingSet) -> float:
    """The log loss of a classifier on these rows, or the squared error of a regressor."""
    X = rows.X.astype(np.float32)
    if not is_classifier(network):
        return float(np.mean((network.predict(X) - rows.y) ** 2))
    proba = network.predict_proba(X)[np.arange(len(rows.y)), rows.y]
    return float(-np.log(proba.clip(1e-15)).mean())
