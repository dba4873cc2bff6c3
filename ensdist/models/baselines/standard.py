"""The scaling of features for the baselines that need it, and the linear models and SVM."""

import warnings
from abc import abstractmethod
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from ensdist.models.baselines.baseline import (
    Baseline,
    BaselineClassifier,
    BaselineRegressor,
    TrainingSet,
)


def logistic_regression(C: float = 1.0) -> Pipeline:
    """Make a ridge logistic regression on standardised features, so all are penalised alike."""
    # scikit-learn 1.10 replaces C by its inverse.
    penalty = {"alpha": 1 / C} if "alpha" in LogisticRegression().get_params() else {"C": C}
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000, **penalty))


class Scaled(Baseline):
    """Features are standardised on the training rows. Sparse ones are not centred."""

    def fitted_params(self) -> dict[str, Any]:
        model = self.model_[-1] if isinstance(self.model_, Pipeline) else self.model_
        return {"C": self._params.get("C", 1.0)} | model.get_params()  # ridge has only its inverse

    def _fit(self, rows: TrainingSet) -> Pipeline:
        shared = rows.inner.cache if rows.inner else {}
        if "scaled" not in shared:
            shared["scaled"] = _standardised(rows)
        scaler, X, X_unseen = shared["scaled"]
        scaled = replace(rows, X=X)
        if rows.inner:
            # The copy keeps a fit that works in place from changing the next candidate's rows.
            scaled = replace(rows, X=deepcopy(X), inner=replace(rows.inner, X=X_unseen))
        with warnings.catch_warnings():  # the limit on iterations is part of the method
            warnings.simplefilter("ignore", ConvergenceWarning)
            return make_pipeline(scaler, self._fit_scaled(scaled))

    @abstractmethod
    def _fit_scaled(self, rows: TrainingSet) -> Any:
        """Fit the library's estimator on the scaled rows, and return it."""


def _standardised(rows: TrainingSet) -> tuple[StandardScaler, Any, Any]:
    """Fit a scaler, and scale the training rows and any rows that a fit can stop on."""
    scaler = StandardScaler(with_mean=not issparse(rows.X))
    X, stop = scaler.fit_transform(rows.X), rows.validation
    return scaler, X, stop and scaler.transform(stop.X)


class _WithScores(BaselineClassifier, Scaled):
    def decision_function(self, X: Any) -> NDArray[np.float64]:
        return self.model_.decision_function(X)


class LogReg(_WithScores):
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        return self.model_.predict_proba(X)

    def _fit_scaled(self, rows: TrainingSet) -> Any:
        params = {"random_state": self.random_state, **rows.params}
        model = logistic_regression(params.pop("C", 1.0))[-1].set_params(**params)
        return model.fit(rows.X, rows.y)


class RidgeRegressor(BaselineRegressor, Scaled):
    """Ridge regression. As in `LogReg`, `C` is the inverse of the penalty's strength."""

    def _fit_scaled(self, rows: TrainingSet) -> Any:
        params = dict(rows.params)
        own = {"alpha": 1 / params.pop("C", 1.0), "random_state": self.random_state}
        return Ridge(**own | params).fit(rows.X, rows.y)


class SVM(_WithScores):
    def _fit_scaled(self, rows: TrainingSet) -> Any:
        from sklearn.svm import SVC

        # "scale" would take the variance of sparse features about their common mean.
        own = {"gamma": "auto", "random_state": self.random_state}
        return SVC(**own | rows.params).fit(rows.X, rows.y)


class SVMRegressor(BaselineRegressor, Scaled):
    def _fit_scaled(self, rows: TrainingSet) -> Any:
        from sklearn.svm import SVR

        return SVR(**{"gamma": "auto"} | rows.params).fit(rows.X, rows.y)
