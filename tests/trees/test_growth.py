"""Every way of searching a node grows the tree that the definition gives."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ensdist.trees.grower import Grower
from ensdist.trees.rule import UNLIMITED, Rule
from ensdist.trees.tiles import to_masks, to_tiles
from tests.trees import naive

RULES = {
    "DT": Rule(),
    "RF": Rule(max_tries=3),
    "stump": Rule(max_depth=1),
    "ET": Rule(random_cuts=True, min_score=0.125),
    "Geurts": Rule(random_cuts=True, max_tries=4),
}
# The grower's own choice, histograms everywhere, in the larger nodes, and nowhere.
HISTOGRAM_ROWS = (None, 0, 12, UNLIMITED)

seeds = st.integers(0, 2**63 - 1)


def make_grower(X, *args, **options):
    return Grower(to_tiles(X), X.shape[1], *args, **options)


def awkward_table(rng, n_rows, n_features):
    """Columns with ties, zeros of both signs, negative values, constants and adjacent floats."""
    kinds = [
        lambda: rng.normal(size=n_rows),
        lambda: rng.integers(-2, 3, n_rows),
        lambda: rng.integers(1, 3, n_rows),
        lambda: rng.integers(1, 5, n_rows) * (rng.random(n_rows) < 0.15),
        lambda: rng.normal(size=n_rows) * (rng.random(n_rows) < 0.2),
        lambda: np.full(n_rows, rng.integers(-1, 2)),
        lambda: 1 + rng.integers(0, 3, n_rows) * 2.0**-23,
    ]
    allowed = rng.choice(len(kinds), rng.integers(1, 5))
    columns = [kinds[kind]() for kind in rng.choice(allowed, n_features)]
    return np.column_stack(columns).astype(np.float32).astype(float)


def awkward_problem(seed, max_rows=50):
    rng = np.random.default_rng(seed)
    X = awkward_table(rng, rng.integers(1, max_rows), rng.integers(1, 20))
    counts = rng.integers(rng.integers(2), 4, len(X))
    counts[0] += 1
    return rng, X, counts


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
@given(seed=seeds)
def test_every_path_grows_the_naive_tree(rule, n_classes, seed):
    rng, X, counts = awkward_problem(seed)
    labels = rng.integers(n_classes, size=len(X), dtype=np.int32)
    patch = rng.random(X.shape[1]) < rng.choice([0.5, 1])
    features, patch = np.flatnonzero(patch).tolist(), to_masks(patch)
    expected = naive.grow(X, np.eye(n_classes, dtype=int)[labels], counts, rule, seed, features)

    for histogram_rows in HISTOGRAM_ROWS:
        grower = make_grower(X, rule, n_classes, histogram_rows)
        # Counts, then fractions and huge counts, which do not fit in a sorting key.
        for scale in (1.0, 1 / 64, 2.0**31):
            assert naive.nested(grower.classify(labels, counts * scale, seed, patch)) == expected


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
@given(seed=seeds)
def test_every_path_grows_the_naive_regression_tree(rule, seed):
    rng, X, counts = awkward_problem(seed, max_rows=30)
    targets = rng.integers(-3, 4, len(X))
    expected = naive.grow(X, targets[:, None], counts, rule, seed, range(X.shape[1]))

    for histogram_rows in HISTOGRAM_ROWS:
        grower = make_grower(X, rule, histogram_rows=histogram_rows)
        assert naive.nested(grower.regress(targets * 1.0, counts / 8, seed)) == expected


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
@given(seed=seeds)
def test_paths_agree_on_large_nodes_and_any_weights(rule, seed):
    rng, X, counts = awkward_problem(seed, max_rows=700)
    labels, targets = rng.integers(2, size=len(X), dtype=np.int32), rng.normal(size=len(X))
    weights = np.exp(rng.normal(size=len(X)) * 10)

    def trees(histogram_rows):
        grower = make_grower(X, rule, 2, histogram_rows)
        grown = [grower.classify(labels, w, seed) for w in (counts * 1.0, weights)]
        grown.append(grower.regress(targets, weights, seed))
        return [(tree.nodes.tobytes(), tree.values.tobytes()) for tree in grown]

    first, *others = map(trees, HISTOGRAM_ROWS)
    assert all(other == first for other in others)


@given(seed=seeds)
def test_rows_reach_the_leaf_that_the_splits_lead_to(seed):
    rng, X, counts = awkward_problem(seed)
    labels = rng.integers(3, size=len(X), dtype=np.int32)
    tree = make_grower(X, RULES["ET"], 3).classify(labels, counts * 1.0, seed)
    rows = np.vstack([X, awkward_table(rng, 30, X.shape[1])])

    expected = [naive.predict(naive.nested(tree), row) for row in rows]
    assert tree.predict(to_tiles(rows)).tolist() == expected
    assert tree.vote(to_tiles(rows)).tolist() == np.argmax(expected, axis=1).tolist()


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("seed", range(3))
def test_classification_agrees_with_scikit_learn(n_classes, seed):
    # Equally good cuts are chosen by each library's own dice. Random weights and a limit on the
    # depth leave only those that part the training rows alike.
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(2000, 11)).round(2), rng.random(2000)
    labels = ((X[:, 0] + X[:, 1] + rng.normal(size=2000)) % n_classes).astype(np.int32)

    ours = make_grower(X, Rule(max_depth=5), n_classes).classify(labels, weights, seed)
    theirs = DecisionTreeClassifier(max_depth=5, random_state=0).fit(X, labels, weights)
    np.testing.assert_allclose(ours.predict(to_tiles(X)), theirs.predict_proba(X), atol=1e-9)
    assert ours.nodes["threshold"][0] == theirs.tree_.threshold[0]


@pytest.mark.parametrize("seed", range(3))
def test_regression_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(500, 9)) * (rng.random((500, 9)) < 0.3), rng.random(500)
    targets = X[:, 0] * X[:, 1] + rng.normal(size=500)

    ours = make_grower(X, Rule(max_depth=6)).regress(targets, weights, seed)
    theirs = DecisionTreeRegressor(max_depth=6, random_state=0).fit(X, targets, weights)
    np.testing.assert_allclose(ours.predict(to_tiles(X)), theirs.predict(X), atol=1e-8)


def test_more_rows_than_a_sorting_key_can_tag():
    rng = np.random.default_rng(0)
    X = rng.permutation(70_000)[:, None] * 1.0
    labels = (X[:, 0] // 1000 % 3).astype(np.int32)
    tree = make_grower(X, Rule(), 3, UNLIMITED).classify(labels, np.ones(len(X)), 0)
    thresholds = tree.nodes["threshold"][tree.nodes["left"] > 0]
    assert sorted(thresholds) == [boundary - 0.5 for boundary in range(1000, 70_000, 1000)]


def test_the_seed_breaks_ties_between_features_evenly():
    grower = make_grower(np.repeat([[0.0], [1.0]], 10, axis=1), Rule())
    labels = np.array([0, 1], np.int32)
    roots = [grower.classify(labels, np.ones(2), seed).nodes["feature"][0] for seed in range(2000)]
    np.testing.assert_allclose(np.bincount(roots), np.full(10, 200), atol=50)
