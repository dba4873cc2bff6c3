"""Reading what an estimator says, and handing it rows that it takes."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from ensdist.engine.fit import handover
from ensdist.engine.fit.units import fault_from
from ensdist.estimators import Bagging
from ensdist.tasks.classifiers import predict_classes as predict
from ensdist.tasks.metrics.table import metrics_of


class Says:
    def __init__(self, classes=(2, 0), **answers):
        self.classes_ = np.array(classes)
        for name, answer in answers.items():
            setattr(self, name, lambda X, answer=answer: answer)


@pytest.mark.parametrize("n_classes", [2, 3, 4])
@pytest.mark.parametrize(
    "estimator", [LogisticRegression(), GaussianNB(), SVC(decision_function_shape="ovo")]
)
def test_asking_only_for_what_a_metric_reads_changes_no_score(estimator, n_classes):
    X, y = make_blobs(60, centers=n_classes, cluster_std=5, random_state=0)
    whole = predict(estimator.fit(X, y), X, n_classes).predicted
    for metric in metrics_of(["classification"]).values():
        part = predict(estimator, X, n_classes, (), metric.reads).predicted
        np.testing.assert_equal(metric.function(y, part), metric.function(y, whole))
        np.testing.assert_array_equal(part.proba, whole.proba)


@pytest.mark.parametrize(
    ("reads", "sound", "spared"),
    [
        ("proba", ["predict_proba"], ["decision_function", "predict"]),
        ("proba", ["decision_function"], ["predict"]),
        ("ranking", ["predict_proba", "decision_function"], ["predict"]),
        ("labels", ["predict_proba", "predict"], ["decision_function"]),
    ],
)
def test_an_estimator_is_spared_the_calls_that_a_metric_does_not_need(reads, sound, spared):
    answers = {"predict_proba": [[0.75, 0.25]], "decision_function": [-1.0], "predict": [0]}
    estimator = Says((0, 1), **{name: answers[name] for name in sound})
    for name in spared:
        setattr(estimator, name, lambda X: pytest.fail("it was asked"))
    assert predict(estimator, [0], 2, (), reads).predicted.labels.tolist() == [0]


def test_columns_follow_the_full_class_list():
    said = predict(Says(predict_proba=[[0.75, 0.25]]), [0], 3).predicted
    assert (said.proba.tolist(), said.label, said.score) == ([[0.25, 0, 0.75]], None, None)
    labelled = predict(Says(predict=[2]), [0], 3)
    assert (labelled.predicted.proba.tolist(), labelled.output) == ([[0, 0, 1]], "predict")
    scored = predict(Says(decision_function=[900.0], predict=[2]), [0], 3).predicted
    assert scored.labels.tolist() == [2] and np.argsort(scored.ranking[0]).tolist() == [1, 2, 0]


@pytest.mark.parametrize(
    ("answers", "complaint"),
    [
        ({"predict_proba": [[np.nan, 1]]}, "NaN"),
        ({"predict_proba": [[0.9, 0.9]]}, "sum to 1"),
        ({"predict_proba": [0.9]}, "shape"),
        ({"predict": [0.5]}, "labels that are not among"),
        ({"predict_proba": [[0.5, 0.5]], "predict": ["yes"]}, "labels that are not among"),
        ({"predict": [0, 0]}, "for 1 rows"),
        ({"decision_function": [np.nan]}, "NaN"),
        ({"decision_function": [[1] * 6], "classes": range(4)}, "one-against-one"),
    ],
)
def test_nonsense_is_never_scored(answers, complaint):
    with pytest.raises(ValueError, match=complaint):
        predict(Says(**answers), [0], 4)


@pytest.mark.parametrize("n_classes", [3, 5])
def test_one_against_one_scores_read_as_scikit_learn_converts_them(n_classes):
    X, y = make_blobs(100, centers=n_classes, cluster_std=3, random_state=0)
    pairs, classes = (
        predict(SVC(decision_function_shape=shape).fit(X, y), X, n_classes).predicted
        for shape in ("ovo", "ovr")
    )
    assert pairs.proba == pytest.approx(classes.proba)
    assert np.array_equal(pairs.labels, classes.labels)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_stage_equals_a_fit_of_that_size(n_classes):
    X, y = make_blobs(60, centers=n_classes, cluster_std=4, random_state=0)
    whole, part = (GradientBoostingClassifier(n_estimators=n, random_state=0) for n in (5, 2))
    by_size = predict(whole.fit(X, y), X, n_classes, sizes=[2, 9]).by_size
    expected = predict(part.fit(X, y), X, n_classes).predicted
    assert by_size.keys() == {2} and np.array_equal(by_size[2].ranking, expected.ranking)
    assert predict(GaussianNB().fit(X, y), X, n_classes, sizes=[2]).by_size == {}


def test_a_subclass_of_a_built_in_ensemble_is_asked_for_its_own_rule():
    class Wary(Bagging):
        def predict(self, X):
            return np.ones(len(X), int)

    X, y = make_blobs(20, centers=2, random_state=0)
    prediction = predict(Wary(n_estimators=2).fit(X, y), X, 2)
    assert prediction.predicted.labels.all() and prediction.votes.shape == (2, 20)


def test_sparse_rows_stay_sparse_or_are_made_dense_within_a_limit(monkeypatch):
    class Undeclared:
        def fit(self, X, y):
            self.was_sparse = sparse.issparse(X)

    X, y = sparse.csr_array(np.eye(6)), np.arange(6) % 2
    assert sparse.issparse(handover.fit(LogisticRegression(), X, y)(X))
    assert np.array_equal(handover.fit(GaussianNB(), X, y)(X), np.eye(6))
    monkeypatch.setattr(handover, "MAX_CELLS", 35)
    assert sparse.issparse(handover.fit(Undeclared(), X, y)(X[:1]))
    with pytest.raises(TypeError) as refusal:
        handover.fit(GaussianNB(), X, y)
    assert "GaussianNB does not declare" in fault_from(refusal.value).message


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_a_column_name_that_a_booster_refuses_is_replaced_or_named(library):
    module = pytest.importorskip(library)
    booster = getattr(module, "XGBClassifier", None) or module.LGBMClassifier
    y = np.arange(60) % 2
    X = pd.DataFrame({"dose [mg]": y * 1.0, "dose {mg}": 0.0, "age": 0.0})
    form = handover.fit(model := booster(n_estimators=3), X, y)
    assert np.array_equal(predict(model, form(X), 2).predicted.labels, y)
    with pytest.raises(Exception, match=r"named like 'dose \[mg\]'"):
        handover.fit(make_pipeline(booster()), X, y)


def test_a_fault_shows_the_cause_before_the_error():
    def load():
        raise KeyError("weights")

    try:
        try:
            load()
        except KeyError as error:
            raise RuntimeError("no model") from error
    except RuntimeError as error:
        fault = fault_from(error)
    assert fault.message == "RuntimeError: no model"
    places = [fault.traceback.index(text) for text in ("in load", "KeyError: 'w", "led to")]
    assert places == sorted(places) and fault.traceback.endswith("RuntimeError: no model\n")
