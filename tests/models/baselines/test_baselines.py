"""The baselines by name, on the tables that their libraries stumble over."""

import pickle
import pkgutil

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

from ensdist.engine.fit.handover import fit
from ensdist.models.algorithms import BASELINES
from ensdist.models.baselines.standard import LogReg, logistic_regression
from ensdist.protocol.search import draw_candidates, parse_space
from ensdist.tasks.classifiers import predict_classes as predict

pytestmark = pytest.mark.usefixtures("one_thread")

LEARNERS = [row for row in BASELINES if row.name not in ("Majority", "Constant")]
BOOSTERS = [row for row in BASELINES if row.takes_categories]


def each(rows):
    return pytest.mark.parametrize("row", rows, ids=lambda row: row.name)


def make(row, seed=0, **params):
    quick = {"n_estimators": 25} if row.takes_categories else {}
    quick |= {"max_iter": 80, "learning_rate_init": 0.01} if row.name == "MLP" else {}
    return pkgutil.resolve_name(row.estimators["classification"])(
        random_state=seed, **quick | params
    )


def said(model, X, y, X_new, n_classes=2):
    form = fit(model, X, y)
    return predict(model, form(X_new), n_classes).predicted


def blobs(n_rows, classes=(0, 1), seed=0):
    """The signal is a millionth of the noise in size, which only scaling undoes."""
    rng = np.random.default_rng(seed)
    y = np.resize(classes, n_rows)
    return np.c_[(y + rng.normal(0, 0.1, n_rows)) / 1e3, rng.normal(0, 1e3, n_rows)], y


@each(LEARNERS)
def test_it_learns_from_thirty_unscaled_rows_that_lack_a_class(row):
    (X, y), (X_new, y_new) = blobs(30, (0, 2, 3)), blobs(60, (0, 2, 3), seed=1)
    y[0] = 4  # a class of one row
    predicted = said(make(row), X, y, X_new, 5)
    assert np.mean(predicted.labels == y_new) > 0.7
    assert not predicted.proba[:, 1].any()


@each(BASELINES)
def test_one_class_or_no_feature_that_varies_gives_no_preference(row):
    X, y = blobs(20)
    assert said(make(row), X, np.ones(20, int), X).proba.tolist() == [[0, 1]] * 20
    assert np.ptp(said(make(row), X * 0, y, X * 0).proba[:, 1]) == 0


@each(LEARNERS)
def test_sparse_rows_are_learnt_from(row):
    X, y = blobs(60)
    X = sparse.csr_array(np.c_[X[:, 0] * y, np.zeros(60)])
    assert roc_auc_score(y, said(make(row), X, y, X).ranking[:, 1]) == 1


@each(LEARNERS)
def test_drawn_candidates_fit_and_are_the_same_for_a_seed(row):
    X, y = blobs(30)
    *_, first, second = draw_candidates(parse_space(row.space), 3, seed=0).values()
    models = [make(row, **point) for point in (first, first, second)]
    once, again, other = (said(model, X, y, X / 2).ranking for model in models)
    assert np.array_equal(once, again) and not np.array_equal(once, other)
    loaded = pickle.loads(pickle.dumps(models[0]))
    assert np.array_equal(predict(loaded, X / 2, 2).predicted.ranking, once)


@each(BOOSTERS)
def test_a_booster_takes_categories_gaps_and_awkward_names(row, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    level = rng.integers(6, size=400)
    y = level % 2
    frame = pd.DataFrame(
        {
            "site [id]": pd.Categorical.from_codes(np.where(level == 5, -1, level), [*"abcdez"]),
            "many": pd.Categorical(np.arange(400) % 390),
            "dose, mg": np.where(rng.random(400) < 0.3, np.nan, rng.normal(size=400)),
            "empty": np.nan,
            "no level": pd.Categorical([None] * 400, ["a"]),
        }
    )
    new = frame[350:].copy()
    new.iloc[0, 0] = "z"
    predicted = said(make(row), frame[:350], y[:350], new)
    assert np.array_equal(predicted.labels[1:], y[351:])
    assert not list(tmp_path.iterdir()) and capfd.readouterr() == ("", "")


@each(BOOSTERS)
def test_a_booster_stops_early_on_noise_and_follows_its_seed(row):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(150, 3)), np.arange(150) % 2
    model = make(row, n_estimators=500).fit(X, y)
    assert model.n_rounds_ < 100
    assert make(row, early_stopping_rounds=0, n_estimators=3).fit(X, y).n_rounds_ == 3
    library = model.model_.get_params()
    assert library.get("random_state", library.get("random_seed")) == 0
    assert library.get("n_jobs", library.get("thread_count", 1)) == 1


@each(BOOSTERS)
def test_a_booster_sees_the_seconds_of_a_time_stamp(row):
    X, y = 1.7e9 + np.arange(60.0)[:, None], (np.arange(60) >= 30).astype(int)
    assert np.mean(said(make(row), X, y, X).labels == y) > 0.95


def test_logreg_by_name_is_the_logistic_regression_of_the_presets():
    X, y = blobs(40)
    ours, presets = (model.fit(X, y) for model in (LogReg(C=0.1), logistic_regression(0.1)))
    assert np.array_equal(ours.predict_proba(X), presets.predict_proba(X))


@each(LEARNERS)
def test_it_can_say_the_default_of_each_parameter_that_is_tuned(row):
    params = make(row).fit(*blobs(30)).fitted_params()
    assert all(params[name] is not None for name in row.space)
    assert params.get("max_depth", 6) in (6, -1, None)
