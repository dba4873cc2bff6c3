"""Sparse input gives the trees of dense input, without being made dense."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from ensdist import make_estimator
from ensdist.errors import InputError
from ensdist.models.trees.growth import tiles
from tests.models.ensembles.test_contract import every_label, portable_problem, small


@every_label
@pytest.mark.parametrize("n_classes", [2, 3])
def test_sparse_rows_give_the_probabilities_of_dense_ones(label, n_classes, monkeypatch):
    X, y = portable_problem(n_classes)
    X = np.hstack([X, np.zeros((200, 100))])
    expected = small(label).fit(X[:150], y[:150]).predict_proba(X[150:])

    monkeypatch.setattr(tiles, "FEW_CELLS", 0)
    X = sparse.csr_array(X)
    assert isinstance(tiles.to_table(X[150:]), tiles.SparseRows)
    assert (small(label).fit(X[:150], y[:150]).predict_proba(X[150:]) == expected).all()


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("label", ["CART", "RF", "RadP"])
def test_an_array_that_is_made_sparse_gives_the_same_trees(label, task, monkeypatch):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 600, 20)) * (rng.random((2, 600, 20)) < 0.1)
    y = np.sign(X[:, :5].sum(axis=1)) if task == "classification" else X[:, :5].sum(axis=1)
    model = make_estimator(label, task, n_estimators=3, random_state=0)
    expected = model.fit(X, y).predict(new)

    monkeypatch.setattr(tiles, "FEW_CELLS", 0)
    assert isinstance(model._table_for_deep_trees(X), tiles.SparseRows)
    assert (model.fit(X, y).predict(new) == expected).all()


def test_only_a_large_array_of_zeros_and_distinct_values_is_made_sparse(monkeypatch):
    monkeypatch.setattr(tiles, "FEW_CELLS", 10_000)
    values = np.random.default_rng(0).normal(size=(3000, 10))
    X = values * (values > 1.5)
    assert tiles.is_better_sparse(X)
    for other in (X[:1000], values, values * (values > 0.5), X.round(), X * 0):
        assert not tiles.is_better_sparse(other)


def test_repeated_entries_add_up_and_stored_zeros_are_zeros():
    X = sparse.csr_matrix(([2, 1, 0, 1e-60, 3], [1, 1, 0, 1, 1], [0, 2, 4, 5]), shape=(3, 2))
    rows = tiles.to_sparse_rows(X)
    assert (rows.starts.tolist(), rows.values.tolist()) == ([0, 1, 1, 2], [3, 3])
    assert X.nnz == 5


@pytest.fixture
def wide():
    """It would take 4 GB in single precision."""
    rng = np.random.default_rng(0)
    y = np.arange(2000) % 2
    features = np.column_stack([y, rng.integers(2, 500_000, size=(2000, 3))])
    return sparse.csr_array(
        (np.ones(8000), features.ravel(), np.arange(0, 8001, 4)), (2000, 500_000)
    ), y


def test_a_wide_matrix_is_not_made_dense(wide):
    X, y = wide
    model = small("Bag", n_estimators=2)
    model.compile(2, X)
    tracemalloc.start()
    accuracy = model.fit(X[:1500], y[:1500]).score(X[1500:], y[1500:])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert accuracy == 1
    assert peak < 50e6


@pytest.mark.parametrize(("label", "name"), [("Rot", "RotationForest"), ("RotbET", "RotBoost")])
def test_rotations_refuse_what_they_would_have_to_make_dense(wide, label, name):
    with pytest.raises(InputError, match=f"{name} rotates .* 2,000 rows of 500,000 .* such as RF"):
        small(label).fit(*wide)
