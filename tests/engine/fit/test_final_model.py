"""Final models with a calibration or a threshold, of regression, and of derived methods."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyRegressor
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import LinearSVC

import ensdist
from ensdist import InputError, Study, refit
from ensdist.protocol import derive_seed
from ensdist.study import resolve_study

QUICK = {"repeats": 1, "folds": 2, "candidates": 3}
RNG = np.random.default_rng(0)
ROWS = pd.DataFrame({"dose": RNG.normal(size=150), "noise": RNG.normal(size=150)})
OUTCOME = np.where(2 * ROWS.dose + RNG.logistic(size=150) > 1, "ill", "well")
HOUSES = pd.DataFrame({"area": RNG.uniform(20, 200, 120), "view": RNG.choice(["no", "sea"], 120)})
PRICE = 10 * HOUSES.area**2 + 5e4 * (HOUSES["view"] == "sea") + RNG.normal(0, 2e4, 120)


@pytest.fixture(scope="module")
def final(tmp_path_factory):
    """`refit` for one study of both tasks."""
    folder = tmp_path_factory.mktemp("final")
    ROWS.assign(outcome=OUTCOME).to_csv(folder / "icu.csv", index=False)
    HOUSES.assign(price=PRICE).to_csv(folder / "houses.csv", index=False)
    methods = {
        "NB": GaussianNB(),
        "Logit": LogisticRegression(),
        "SVC": LinearSVC(),
        "Ridge": {"estimator": Ridge(), "tune": {"alpha": [1e9, 30.0]}},
        "Near": {"estimator": KNeighborsRegressor(), "tune": {"n_neighbors": [1, 3]}},
        "Mean": DummyRegressor(),
        "Picked": {"best_of": ["Mean", "NB", "Ridge"]},
        "Blend": {"ensemble_of": ["Near", "Ridge"]},
        "Vote": {"ensemble_of": ["NB", "Logit", "SVC"]},
    }
    protocol = QUICK | {"variants": ["default"], "tune_metric": "log_loss"}
    study = Study(["icu.csv", "houses.csv"], methods, protocol=protocol, folder=folder)
    ensdist.run(study, folder / "s.zarr", workers=0)

    def make(dataset, method, **options):
        return refit(study, folder / "s.zarr", dataset, method, **options)

    make.study, make.folder = study, folder
    return make


class BayesWithScores(GaussianNB):
    """Gives its probability as a score, since scikit-learn 1.10 would calibrate its logit."""

    predict_proba = None

    def decision_function(self, X):
        return super().predict_proba(X)[:, 1]


def test_platts_calibration_is_scikit_learns_on_the_same_inner_splits(final):
    model = pickle.loads(pickle.dumps(final("icu", "NB", calibration="platt")))
    ill, splits = (OUTCOME == "ill").astype(int), resolve_study(final.study).splits("icu")
    cv = splits.final_inner(ill, 3, derive_seed(0, "icu", "inner"))
    theirs = CalibratedClassifierCV(BayesWithScores(), cv=cv, ensemble=False).fit(ROWS, ill)
    ours = model.predict_proba(final.folder / "icu.csv")[:, model.positive_column_]
    assert ours == pytest.approx(theirs.predict_proba(ROWS)[:, 1], abs=1e-4)


@pytest.mark.parametrize("method", ["SVC", "Vote"])
def test_a_threshold_applies_to_the_positive_class_after_calibration(final, method):
    model = final("icu", method, calibration="isotonic", threshold=0.2)
    assert (model.positive_class_, model.positive_column_) == ("ill", 0)
    risk = model.predict_proba(ROWS)[:, 0]
    assert ((risk > 0.2) & (risk < 0.5)).any()
    assert model.predict(ROWS).tolist() == np.where(risk >= 0.2, "ill", "well").tolist()
    assert [model.predict_proba(ROWS[n : n + 1])[0, 0] for n in range(5)] == pytest.approx(risk[:5])


def test_permutation_importance_finds_the_feature_that_matters(final):
    model = final("icu", "Logit")
    found = permutation_importance(model, ROWS, OUTCOME, scoring="roc_auc", random_state=0)
    importance = dict(zip(model.feature_names_in_, found.importances_mean, strict=True))
    assert importance["dose"] > 0.2 > 0.02 > abs(importance["noise"])


def test_a_regressor_is_scikit_learns_and_averages_over_an_unknown_level(final):
    model = final("houses", "Ridge")
    encoded = np.c_[HOUSES.area, HOUSES["view"] == "sea"]
    theirs = Ridge(alpha=30.0).fit(encoded, PRICE)
    assert is_regressor(model) and model[-1].best_params_ == {"alpha": 30.0}
    assert model.predict(final.folder / "houses.csv") == pytest.approx(theirs.predict(encoded))
    assert model.score(HOUSES, PRICE) == pytest.approx(theirs.score(encoded, PRICE))
    assert model.get_feature_names_out().tolist() == ["area", "view=sea"]
    unknown = model.predict(pd.DataFrame({"area": 50.0, "view": ["no", "park"]}))[1]
    assert unknown == pytest.approx(theirs.predict([[50.0, encoded[:, 1].mean()]])[0])


def test_derived_methods_are_made_of_their_members(final):
    encoded = np.c_[HOUSES.area, HOUSES["view"] == "sea"]
    default = Ridge().fit(encoded, PRICE).predict(encoded)
    assert final("houses", "Ridge (default)").predict(HOUSES) == pytest.approx(default)
    assert final("houses", "Picked")[-1].members_ == final("houses", "Ridge")[-1].members_

    blend = pickle.loads(pickle.dumps(final("houses", "Blend")))
    makers, members = {"Ridge": Ridge, "Near": KNeighborsRegressor}, blend[-1].members_
    assert len(members) > 1 and sum(each["weight"] for each in members) == pytest.approx(1)
    expected = sum(
        each["weight"]
        * makers[each["method"]](**each["params"]).fit(encoded, PRICE).predict(encoded)
        for each in members
    )
    assert blend.predict(HOUSES) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("place", "options", "message"),
    [
        (("icu", "NB"), {"calibration": "plat"}, "Did you mean 'platt'"),
        (("icu", "NB"), {"threshold": 20}, "not a probability"),
        (("icu", "NB"), {"threshold": np.nan}, "not a probability"),
        (("houses", "Ridge"), {"calibration": "platt"}, "no probabilities to calibrate"),
        (("houses", "Ridge"), {"threshold": 0.5}, "is for regression"),
        (("houses", "NB"), {}, "cannot do regression"),
    ],
)
def test_what_cannot_be_made_is_refused(final, place, options, message):
    with pytest.raises(InputError, match=message):
        final(*place, **options)
