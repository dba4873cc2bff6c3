"""On an inner split a baseline stops on the rows that are left out, and shares its searches."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_classification

from ensdist.engine.fit.handover import fit
from ensdist.models.baselines.baseline import InnerSplit
from ensdist.models.baselines.boosters import HGB, LGBM, XGB, CatBoost, LGBMRegressor
from ensdist.models.baselines.neighbours import KNN, KNNRegressor
from ensdist.models.baselines.network import MLP
from ensdist.models.baselines.standard import RidgeRegressor

pytestmark = pytest.mark.usefixtures("one_thread")

ROWS, LABELS = make_classification(300, 4, flip_y=0.3, random_state=0)
X, Y, X_UNSEEN, Y_UNSEEN = ROWS[:200], LABELS[:200], ROWS[200:], LABELS[200:]


@pytest.mark.parametrize("booster", [XGB, LGBM, CatBoost, HGB])
def test_a_booster_that_stopped_equals_one_of_that_many_rounds_on_all_the_rows(booster):
    model = booster(0).fit(X, Y, inner=InnerSplit(X_UNSEEN, Y_UNSEEN))
    bins = {} if booster is HGB else {"max_bin": 63}
    plain = booster(0, n_estimators=model.n_rounds_, early_stopping_rounds=0, **bins)
    assert model.n_rounds_ < 100
    assert model.predict_proba(ROWS) == pytest.approx(plain.fit(X, Y).predict_proba(ROWS), abs=1e-6)


def test_the_rows_to_stop_on_are_in_the_unit_of_the_training_rows():
    def rounds(y):
        return LGBMRegressor(0).fit(X, y[:200], inner=InnerSplit(X_UNSEEN, y[200:])).n_rounds_

    assert rounds(ROWS[:, 0] * 1e3 + 1e6) == rounds(ROWS[:, 0]) > 20


@pytest.mark.parametrize("model", [HGB(0, n_estimators=25), MLP(0, max_iter=25), KNN()])
@pytest.mark.parametrize("n_known", [0, 50])
def test_rows_of_a_class_that_was_not_trained_on_do_not_count(model, n_known):
    y_unseen = np.where(np.arange(100) < n_known, Y_UNSEEN * 2, 1)
    with_them, without = clone(model), clone(model)
    for each, n in ((with_them, 100), (without, n_known)):
        fit(
            each,
            sparse.csr_array(X),
            Y * 2,
            InnerSplit(sparse.csr_array(X_UNSEEN[:n]), y_unseen[:n]),
        )
    assert np.array_equal(with_them.predict_proba(X), without.predict_proba(X))


def test_a_network_goes_back_to_its_best_epoch():
    def loss(max_iter):
        model = MLP(0, max_iter=max_iter, learning_rate_init=0.1)
        proba = model.fit(X, Y, inner=InnerSplit(X_UNSEEN, Y_UNSEEN)).predict_proba(X_UNSEEN)
        return -np.log(proba[np.arange(100), Y_UNSEEN]).mean()

    assert loss(60) <= loss(20) <= loss(5) < loss(1)


@pytest.mark.parametrize(("kind", "method"), [(KNN, "predict_proba"), (KNNRegressor, "predict")])
def test_neighbours_share_a_search_and_equal_scikit_learns(kind, method):
    inner = InnerSplit(X_UNSEEN, Y_UNSEEN)
    for k, weights, p in [(7, "uniform", 2), (1, "distance", 1), (90, "distance", 2)]:
        model = kind(n_neighbors=k, weights=weights, p=p, algorithm="kd_tree")
        expected = getattr(clone(model).fit(X, Y), method)(ROWS)
        assert getattr(model.fit(X, Y, inner=inner), method)(ROWS) == pytest.approx(expected, 1e-6)
    assert len(inner.cache.keys() - {"scaled"}) == 2


def test_candidates_share_their_scaled_rows_and_cannot_change_them():
    inner, y = InnerSplit(X_UNSEEN, ROWS[200:, 0]), ROWS[:200, 0]
    first = RidgeRegressor(copy_X=False).fit(X, y, inner=inner)
    second = RidgeRegressor().fit(X, y, inner=inner)
    assert first.model_[0] is second.model_[0]
    assert np.array_equal(second.predict(ROWS), RidgeRegressor().fit(X, y).predict(ROWS))


def test_tied_neighbours_do_not_depend_on_which_candidate_searched_first():
    tied, y = X[:150].round(), Y[:150]

    def last(*numbers):
        inner = InnerSplit(X_UNSEEN, Y_UNSEEN)
        return [KNN(n_neighbors=k).fit(tied, y, inner=inner).predict_proba(tied) for k in numbers][
            -1
        ]

    assert np.array_equal(last(90, 3), last(3))
