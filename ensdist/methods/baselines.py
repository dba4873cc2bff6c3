"""The baselines that need their features scaled, and what all baselines share."""

import warnings
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags


def logistic_regression(C: float = 1.0) -> Pipeline:
    """Ridge logistic regression on standardised features, without which its penalty is unfair."""
    # scikit-learn 1.10 replaces C by its inverse.
    penalty = {"alpha": 1 / C} if "alpha" in LogisticRegression().get_params() else {"C": C}
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000, **penalty))


class Baseline(ClassifierMixin, BaseEstimator, ABC):
    """A library's classifier, made to fit any training part. `params` are the library's own.

    Attributes
    ----------
    model_ : the fitted classifier, whose labels are positions in `classes_`.
    """

    def __init__(self, random_state: int | None = None, **params: Any) -> None:
        self.random_state = random_state
        self._params = params

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"random_state": self.random_state, **self._params}

    def set_params(self, **params: Any) -> Self:
        self.random_state = params.pop("random_state", self.random_state)
        self._params = self._params | params
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, labels = np.unique(y, return_inverse=True)
        is_one_class = len(self.classes_) == 1
        self.model_ = DummyClassifier().fit(X, labels) if is_one_class else self._fit(X, labels)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        return self.classes_[self.model_.predict(X)]

    @abstractmethod
    def _fit(self, X: Any, y: NDArray[np.intp]) -> Any:
        """The library's classifier, fitted on two classes or more, which are numbered from 0."""


class _Scaled(Baseline):
    """Features are standardised on the training rows. Sparse ones are not centred."""

    def _fit(self, X: Any, y: NDArray[np.intp]) -> Pipeline:
        model = make_pipeline(StandardScaler(with_mean=not issparse(X)), self._make(len(y)))
        with warnings.catch_warnings():  # the limit on iterations is part of the method
            warnings.simplefilter("ignore", ConvergenceWarning)
            return model.fit(X, y)

    @abstractmethod
    def _make(self, n_rows: int) -> Any:
        """The unfitted classifier."""


class _WithProbabilities(_Scaled):
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        return self.model_.predict_proba(X)


class _WithScores(_Scaled):
    def decision_function(self, X: Any) -> NDArray[np.float64]:
        return self.model_.decision_function(X)


class LogReg(_WithProbabilities, _WithScores):
    def _make(self, n_rows: int) -> Any:
        params = {"random_state": self.random_state, **self._params}
        return logistic_regression(params.pop("C", 1.0))[-1].set_params(**params)


class SVM(_WithScores):
    def _make(self, n_rows: int) -> Any:
        from sklearn.svm import SVC

        # "scale" would take the variance of sparse features about their common mean.
        return SVC(**{"gamma": "auto", "random_state": self.random_state, **self._params})


class KNN(_WithProbabilities):
    def _make(self, n_rows: int) -> Any:
        from sklearn.neighbors import KNeighborsClassifier

        model = KNeighborsClassifier(**self._params)
        return model.set_params(n_neighbors=min(model.n_neighbors, n_rows))


class MLP(_WithProbabilities):
    def _make(self, n_rows: int) -> Any:
        from sklearn.neural_network import MLPClassifier

        return MLPClassifier(**{"max_iter": 500, "random_state": self.random_state, **self._params})
