"""Baselines that the presets name and that take more than one import path to state."""

from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler


def logistic_regression() -> Pipeline:
    """Ridge logistic regression on standardised features, without which its penalty is unfair."""
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
