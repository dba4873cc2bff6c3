"""Baselines that the presets name and that take more than one import path to state."""

from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler


def logistic_regression(C: float = 1.0) -> Pipeline:
    """Ridge logistic regression on standardised features, without which its penalty is unfair."""
    # scikit-learn 1.10 replaces C by its inverse.
    penalty = {"alpha": 1 / C} if "alpha" in LogisticRegression().get_params() else {"C": C}
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000, **penalty))
