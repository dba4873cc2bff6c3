"""Rows that an estimator sets aside for itself respect the dataset's groups and time."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneGroupOut, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ensdist
from ensdist import InputError, Study
from ensdist.engine.fit.splitters import bind_splitters
from ensdist.models.baselines.boosters import HGB, LGBM, XGB, CatBoost
from ensdist.models.baselines.network import MLP
from ensdist.protocol.inner import stopping_split

pytestmark = pytest.mark.usefixtures("one_thread")

NEIGHBOURS = {"n_neighbors": [1, 25]}


def visits(n_patients=30, n_visits=6):
    """A patient's visits are near copies and share a label, which nothing predicts."""
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(n_patients), n_visits)
    X = rng.normal(size=(n_patients, 4))[patient] + rng.normal(0, 0.01, (len(patient), 4))
    return X, patient % 2, patient


def refitted(tmp_path, method, **columns):
    X, y, _ = visits()
    protocol = {"repeats": 1, "folds": 2}
    study = Study({"d": {"data": X, "y": y, **columns}}, {"M": method}, protocol=protocol)
    ensdist.run(study, tmp_path / "s.zarr", workers=0)
    return ensdist.refit(study, tmp_path / "s.zarr", "d", "M")[-1].estimator_


def test_the_rows_that_stop_a_fit_leave_every_class_to_train_on():
    y = np.repeat([0, 1, 2, 3], [1, 2, 3, 50])
    assert np.bincount(y[stopping_split(y, None, None, 0.2, 0)[1]]).tolist() == [0, 0, 1, 10]


@given(st.integers(0, 10**6), st.integers(1, 12), st.booleans(), st.booleans())
def test_the_rows_that_stop_a_fit_are_of_other_groups_and_later_times(seed, n, grouped, timed):
    rng = np.random.default_rng(seed)
    y, groups, times = rng.integers([3, n, n], size=(30, 3)).T
    train, stop = stopping_split(y, groups if grouped else None, times if timed else None, 0.2, 0)
    assert set(y[stop]) <= set(y[train]) and not set(train) & set(stop)
    if grouped:
        assert not set(groups[train]) & set(groups[stop])
    if timed and len(stop):
        assert times[train].max() < times[stop].min()


@pytest.mark.parametrize("by", ["groups", "times"])
@pytest.mark.parametrize("booster", [XGB, LGBM, CatBoost, HGB])
def test_a_booster_does_not_go_on_for_copies_of_its_training_rows(booster, by):
    X, y, patient = visits()
    model = booster(0, n_estimators=60)
    assert clone(model).fit(X, y).n_rounds_ > 45
    assert model.fit(X, y, **{by: patient}).n_rounds_ < 30


def test_a_network_does_not_either():
    X, y, patient = visits(60, 3)
    model = MLP(0, early_stopping=True, learning_rate_init=0.02, validation_fraction=0.3)
    network = model.fit(X, y, groups=patient).model_[-1]
    assert network.n_iter_ < 10 and not network.early_stopping


@pytest.mark.parametrize("booster", [XGB, LGBM, CatBoost, HGB])
def test_a_class_that_appears_only_in_the_latest_rows_is_still_learnt(booster):
    y = np.r_[np.arange(50) % 2 + 1, [0] * 10]
    model = booster(0, n_estimators=20, class_weight={0: 2, 2: 3})
    assert np.array_equal(model.fit(y[:, None], y, times=np.arange(60)).predict(y[:, None]), y)


def test_a_booster_with_one_group_runs_a_fixed_number_of_rounds():
    X, y, patient = visits(6)
    assert LGBM(0).fit(X, y, groups=patient * 0).n_rounds_ == 100


@pytest.mark.parametrize("option", ["groups", "time"])
def test_a_study_gives_a_booster_its_groups_and_time(tmp_path, option):
    assert (
        refitted(tmp_path, {"method": "LGBM", "tune": {}}, **{option: visits()[2]}).n_rounds_ < 30
    )


@pytest.mark.parametrize("cv", [GroupKFold(3), LeaveOneGroupOut()])
def test_a_users_group_splitter_is_given_the_groups(tmp_path, cv):
    X, y, patient = visits()
    search = make_pipeline(
        StandardScaler(), GridSearchCV(KNeighborsClassifier(), NEIGHBOURS, cv=cv)
    )
    ours = refitted(tmp_path, search, groups=patient // 6)[-1].cv_results_
    theirs = search.fit(X, y, gridsearchcv__groups=patient // 6)[-1].cv_results_
    assert np.array_equal(ours["mean_test_score"], theirs["mean_test_score"])


def test_a_fit_that_names_the_groups_is_given_them(tmp_path):
    class Counting(KNeighborsClassifier):
        def fit(self, X, y, groups):
            self.sizes_ = set(pd.Series(groups).value_counts())
            return super().fit(X, y)

    assert refitted(tmp_path, Counting(), groups=visits()[2]).sizes_ == {6}


def test_a_users_split_in_time_follows_the_time_and_not_the_file():
    times, y = np.random.default_rng(0).permutation(40), np.arange(40) % 2
    search = GridSearchCV(KNeighborsClassifier(), NEIGHBOURS, cv=TimeSeriesSplit(3))
    bind_splitters(search, y, None, times)
    ends = [(times[a].max(), times[b].min()) for a, b in search.cv.split(np.zeros((40, 1)), y)]
    assert ends == [(9, 10), (19, 20), (29, 30)]


def test_a_group_splitter_is_refused_where_the_groups_are_not_known():
    X, y, patient = visits()
    search = GridSearchCV(KNeighborsClassifier(), NEIGHBOURS, cv=GroupKFold(3))
    with pytest.raises(InputError, match='Add `groups = "COLUMN"`'):
        bind_splitters(search, y, None, None)
    bind_splitters(search, y, patient, None)
    for rows in (slice(100), np.arange(180) // 2):
        with pytest.raises(InputError, match="`tune`"):
            search.fit(X[rows], y[rows])
