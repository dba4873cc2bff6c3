"""Nearest neighbours as a baseline. The candidates of a search share their neighbour searches."""

import hashlib
import pickle
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from ensdist.models.baselines.baseline import BaselineClassifier, BaselineRegressor, TrainingSet
from ensdist.models.baselines.standard import Scaled

#: A shared search finds this many neighbours, which is the most that the default space asks for.
_SHARED_NEIGHBOURS = 100


class _KNN(Scaled):
    #: The inner split's cache, if this fit can use it.
    _cache: dict[Any, Any] | None = None

    def _fit_scaled(self, rows: TrainingSet) -> Any:
        model = self._for_task(KNeighborsClassifier, KNeighborsRegressor)(**rows.params)
        can_share = model.weights in ("uniform", "distance")
        self._cache, self._y = rows.inner.cache if rows.inner and can_share else None, rows.y
        own = min(model.n_neighbors, len(rows.y))
        self._n_searched = min(max(own, _SHARED_NEIGHBOURS), len(rows.y))
        # The number of neighbours at the fit decides the algorithm, and that the order of ties.
        model.set_params(n_neighbors=own if self._cache is None else self._n_searched)
        return model.fit(rows.X, rows.y).set_params(n_neighbors=own)

    def _average(self, X: Any, values: NDArray[Any]) -> NDArray[np.float64]:
        """Average `values`, which has a row for each training row, over the neighbours of `X`."""
        model = self.model_[-1]
        distances, rows = (found[:, : model.n_neighbors] for found in self._search(X))
        weights = np.ones(distances.shape)
        if model.weights == "distance":  # as in scikit-learn, exact copies outweigh all others
            is_copy = distances == 0
            weights /= np.where(is_copy, 1, distances)
            weights = np.where(is_copy.any(axis=1, keepdims=True), is_copy, weights)
        starts = np.arange(0, rows.size + 1, model.n_neighbors)
        graph = sparse.csr_array((weights.ravel(), rows.ravel(), starts), (len(rows), len(values)))
        return graph @ values / weights.sum(axis=1, keepdims=True)

    def _search(self, X: Any) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
        """Find the distances and positions of the nearest training rows, or recall them.

        The result does not depend on which candidate asks first, not even among ties.
        """
        assert self._cache is not None
        scaler, model = self.model_[0], self.model_[-1]
        settings = model.get_params() | {"n_neighbors": self._n_searched, "weights": None}
        key = hashlib.sha256(pickle.dumps((X, settings))).digest()
        if key not in self._cache:
            distances, rows = model.kneighbors(scaler.transform(X), self._n_searched)
            self._cache[key] = distances.astype(np.float32), rows.astype(np.int32)
        return self._cache[key]


class KNN(BaselineClassifier, _KNN):
    predicts_likeliest_class = True

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        if self._cache is None:
            return self.model_.predict_proba(X)
        return self._average(X, np.eye(len(self.classes_))[self._y])


class KNNRegressor(BaselineRegressor, _KNN):
    def _predict(self, X: Any) -> NDArray[Any]:
        if self._cache is None:
            return self.model_.predict(X)
        return self._average(X, self._y[:, None]).ravel()
