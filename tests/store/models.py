"""Estimators and metrics that cost next to nothing, for tests of what becomes of results."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin


class Centroids(ClassifierMixin, BaseEstimator):
    """`lean` favours the last class in `predict` alone. It fails where X sums to over `most`."""

    def __init__(self, heat=1.0, lean=0.0, most=np.inf):
        self.heat, self.lean, self.most = heat, lean, most

    def fit(self, X, y):
        if X.sum() > self.most:
            raise ValueError("too much")
        self.classes_ = np.unique(y)
        self.scale_ = X.std(axis=0) + 1e-9
        self.centres_ = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        return self

    def predict_proba(self, X):
        distances = (((X[:, None] - self.centres_) / self.scale_) ** 2).mean(axis=2)
        weights = 1 / (self.heat + distances)
        return weights / weights.sum(axis=1, keepdims=True)

    def predict(self, X):
        proba = self.predict_proba(X)
        proba[:, -1] += self.lean
        return self.classes_[proba.argmax(axis=1)]


def mean_confidence(y, proba):
    return float(proba[np.arange(len(y)), y].mean())
