"""Models that come near to those of TabArena and OpenML-CTR23 where ours differ from them.

`published_errors.py` runs one where a gap remains on the benchmark's own data and splits.
"""

import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import (
    ColumnTransformer,
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer, StandardScaler

#: AutoGluon, which fits TabArena's models, transforms a feature whose skewness is above this.
MAX_SKEWNESS = 0.99
NUMBERS = make_column_selector(dtype_include="number")
CATEGORIES = make_column_selector(dtype_exclude="number")


def skewed(X: pd.DataFrame) -> list[str]:
    return [name for name in NUMBERS(X) if abs(X[name].skew()) > MAX_SKEWNESS]


def not_skewed(X: pd.DataFrame) -> list[str]:
    return X[NUMBERS(X)].columns.difference(skewed(X)).tolist()


def normalised(*others: tuple) -> ColumnTransformer:
    """Make the skewed numbers normal by their ranks, and standardise the other numbers."""
    to_normal = QuantileTransformer(n_quantiles=300, output_distribution="normal")
    return make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), to_normal), skewed),
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), not_skewed),
        *others,
    )


class PenalisedRidge(RegressorMixin, BaseEstimator):
    """Ridge with a penalty of n / 10 times the target's largest correlation with a feature.

    That is the weakest penalty on glmnet's default path for ridge regression.
    """

    def fit(self, X, y):
        largest = pd.DataFrame(X).corrwith(pd.Series(y)).abs().max()
        self.model_ = make_pipeline(StandardScaler(), Ridge(len(y) * largest / 10)).fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


def on_raw_table(*steps) -> dict:
    return {"estimator": make_pipeline(*steps), "raw": True}


ONE_HOT = (OneHotEncoder(handle_unknown="ignore", sparse_output=False), CATEGORIES)
IS_MISSING = (MissingIndicator(error_on_new=False), NUMBERS)
NETWORK = MLPClassifier(max_iter=60)
#: The layers and the learning rate are AutoGluon's defaults. It trains for all 200 epochs.
DEEP_NETWORK = MLPRegressor(
    hidden_layer_sizes=[128] * 4, learning_rate_init=3e-4, batch_size=64, n_iter_no_change=200
)

#: Each is a method's entry in a study.
MODELS = {
    "ridge, normalised": on_raw_table(normalised(ONE_HOT), Ridge()),
    "logistic, normalised": on_raw_table(normalised(ONE_HOT), LogisticRegression(max_iter=1000)),
    "network, normalised": on_raw_table(normalised(ONE_HOT), NETWORK),
    "network, normalised, missing cells marked": on_raw_table(
        normalised(ONE_HOT, IS_MISSING), StandardScaler(), NETWORK
    ),
    "four layers, normalised": on_raw_table(
        normalised(ONE_HOT), TransformedTargetRegressor(DEEP_NETWORK, transformer=StandardScaler())
    ),
    "four layers": {"method": "MLP", "params": {"hidden_layer_sizes": [128] * 4}, "tune": {}},
    "20 neighbours, weighted": {
        "method": "kNN",
        "params": {"n_neighbors": 20, "weights": "distance"},
        "tune": {},
    },
    "100 neighbours, normalised, no categories": on_raw_table(
        normalised(), KNeighborsClassifier(100, weights="distance")
    ),
    "5 neighbours, normalised": on_raw_table(
        normalised(ONE_HOT), KNeighborsRegressor(5, weights="distance")
    ),
    "forest with all features": {"estimator": RandomForestRegressor(100)},
    "ridge with glmnet's penalty": {"estimator": PenalisedRidge()},
}
