"""Every way of searching a node grows the tree that the definition gives."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ensdist.models.trees.draws import draw_weighted
from ensdist.models.trees.growth.grower import Grower
from ensdist.models.trees.growth.tiles import to_masks, to_sparse_rows, to_tiles
from ensdist.models.trees.growth.tree import UNLIMITED, SplitRule
from ensdist.models.trees.jit import repeatedly
from ensdist.models.trees.splitters.crossovers import Crossovers
from tests.models.trees import naive

RULES = {
    "DT": SplitRule(),
    "RF": SplitRule(max_tries=3),
    "stump": SplitRule(max_depth=1),
    "ET": SplitRule(random_cuts=True, min_score=0.125),
    "Geurts": SplitRule(random_cuts=True, max_tries=4),
}
# The grower's own choice, histograms everywhere, each means in its turn, buckets, and sorting.
CROSSOVERS = (
    None,
    Crossovers(1, UNLIMITED),
    Crossovers(24, 8),
    Crossovers(UNLIMITED, 1),
    Crossovers(UNLIMITED, UNLIMITED),
)

seeds = st.integers(0, 2**63 - 1)


def make_grower(X, *args, **options):
    return Grower(to_tiles(X), X.shape[1], *args, **options)


def every_grower(X, rule, n_classes=2):
    for crossovers in CROSSOVERS[:3] if rule.random_cuts else CROSSOVERS:
        yield make_grower(X, rule, n_classes, crossovers)
    # With one bit for a count, a row that was drawn twice is two items. With none, it is weighted.
    for count_bits in (1, 0):
        yield make_grower(X, rule, n_classes, tag_bits=(n_classes - 1).bit_length() + count_bits)
    rows = to_sparse_rows(csr_array(X))
    for tag_bits in (None, (n_classes - 1).bit_length() + 1):
        yield Grower(rows, X.shape[1], rule, n_classes, tag_bits=tag_bits)


def canonical(tree):
    """A tree apart from the order in which its nodes were made, and quicker than `naive.nested`."""
    splits, shares = tree.splits.tolist(), tree.shares.tolist()
    order, nodes = [splits[0][0][0]], []
    for child in order:
        if child < 0:
            nodes.append(shares[~child : ~child + shares[~child][2]])
        else:
            nodes.append(splits[child][1:])
            order += splits[child][0].tolist()
    return nodes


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
    X = awkward_table(rng, rng.integers(1, max_rows), rng.integers(1, 36))
    counts = rng.integers(rng.integers(2), 4, len(X), np.int32)
    counts[0] += 1
    return rng, X, counts


@pytest.mark.parametrize(
    "n_classes", [2, *(pytest.param(k, marks=pytest.mark.system) for k in (4, 30))]
)
@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
@given(seed=seeds)
def test_every_path_grows_the_naive_tree(rule, n_classes, seed):
    rng, X, counts = awkward_problem(seed, max_rows=50 if n_classes < 30 else 25)
    labels = rng.integers(n_classes, size=len(X), dtype=np.int32)
    patch = rng.random(X.shape[1]) < rng.choice([0.5, 1])
    features, patch = np.flatnonzero(patch).tolist(), to_masks(patch)
    expected = naive.grow(X, np.eye(n_classes, dtype=int)[labels], counts, rule, seed, features)

    for grower in every_grower(X, rule, n_classes):
        # Counts, counts too large for single precision to order the scores, and weights.
        for weights in (counts, counts * 32, counts / 64, counts * 2.0**31):
            assert (
                naive.nested(grower.classify(labels, weights, seed, patch), n_classes) == expected
            )


@pytest.mark.system
@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
@given(seed=seeds)
def test_every_path_grows_the_naive_regression_tree(rule, seed):
    rng, X, counts = awkward_problem(seed, max_rows=30)
    targets = rng.integers(-3, 4, len(X))
    expected = naive.grow(X, targets[:, None], counts, rule, seed, range(X.shape[1]))

    for grower in every_grower(X, rule):
        assert naive.nested(grower.regress(targets * 1.0, counts / 8, seed), 1) == expected


@pytest.mark.system
@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
@given(seed=seeds)
def test_paths_agree_on_large_nodes_and_any_weights(rule, seed):
    rng, X, counts = awkward_problem(seed, max_rows=700)
    n_classes = int(rng.choice([2, 2, 3, 70]))
    labels, targets = rng.integers(n_classes, size=len(X), dtype=np.int32), rng.normal(size=len(X))
    weights = np.exp(rng.normal(size=len(X)) * 10)

    def trees(grower):
        grown = [grower.classify(labels, w, seed) for w in (counts, counts * 1.0, weights)]
        grown.append(grower.regress(targets, weights, seed))
        return [canonical(tree) for tree in grown]

    first, *others = map(trees, every_grower(X, rule, n_classes))
    assert first[0] == first[1]
    assert all(other == first for other in others)


@pytest.mark.parametrize("n_classes", [2, 3, 100])
@pytest.mark.parametrize("signal", [0, 1])
def test_estimates_miss_no_cut_in_nodes_beyond_every_threshold(n_classes, signal):
    """Counts are screened in single precision and by buckets. Sparse rows score every cut."""
    rng, n_rows = np.random.default_rng(n_classes), 70_000
    labels = rng.integers(n_classes, size=n_rows, dtype=np.int32)
    X = rng.normal(size=(n_rows, 3)) + signal * labels[:, None] / n_classes
    X = np.column_stack([X, -X[:, 0], X[:, 1].round(1), X[:, 2] * (X[:, 2] > 1)])
    counts, rule = rng.poisson(1, n_rows).astype(np.int32), SplitRule(max_depth=4)

    dense = make_grower(X, rule, n_classes).classify(labels, counts, 0)
    sparse = Grower(to_sparse_rows(csr_array(X)), 6, rule, n_classes).classify(labels, counts, 0)
    assert naive.nested(dense, n_classes) == naive.nested(sparse, n_classes)


@given(seed=seeds)
def test_a_tie_holds_between_a_full_batch_of_features_and_the_last_one(seed):
    rng, rule = np.random.default_rng(seed), SplitRule(max_tries=17, max_depth=1)
    X, counts = np.tile(rng.permutation(23)[:, None] * 1.0, 18), np.ones(23, np.int32)
    labels = rng.integers(9, size=23, dtype=np.int32)
    expected = naive.grow(X, np.eye(9, dtype=int)[labels], counts, rule, seed, range(18))
    assert naive.nested(make_grower(X, rule, 9).classify(labels, counts, seed), 9) == expected


@pytest.mark.parametrize("rule", [SplitRule(max_depth=3), SplitRule(max_tries=3, max_depth=3)])
@given(seed=seeds)
def test_features_of_few_values_grow_the_naive_tree_unsorted_and_tie_with_sorted_ones(rule, seed):
    rng = np.random.default_rng(seed)
    n_rows, n_classes = rng.integers(25, 90), int(rng.choice([2, 5]))
    few = rng.integers(rng.integers(2, 12), size=(n_rows, 16)) * 1.0
    # The last tile is sorted for the sake of one feature, and repeats some of the first.
    X = np.column_stack([few, few[:, :4], rng.permutation(n_rows)])
    labels = ((few[:, 0] + rng.integers(2, size=n_rows)) % n_classes).astype(np.int32)
    counts = rng.integers(1, 3, n_rows, np.int32)
    expected = naive.grow(X, np.eye(n_classes, dtype=int)[labels], counts, rule, seed, range(21))
    grower = make_grower(X, rule, n_classes, CROSSOVERS[-1])
    for weights in (counts, counts / 64):
        assert naive.nested(grower.classify(labels, weights, seed), n_classes) == expected


@given(seed=seeds)
def test_buckets_of_many_ranks_grow_the_naive_tree(seed):
    rng = np.random.default_rng(seed)
    X = awkward_table(rng, 600, 2)
    labels = (X[:, 0] * rng.integers(3) + rng.normal(size=600) > 0).astype(np.int32)
    counts, rule = (rng.random(600) < 0.1).astype(np.int32), SplitRule(max_depth=2)
    expected = naive.grow(X, np.eye(2, dtype=int)[labels], counts, rule, seed, range(2))
    grower = make_grower(X, rule, 2, Crossovers(UNLIMITED, 1))
    assert naive.nested(grower.classify(labels, counts, seed), 2) == expected


@given(seed=seeds)
def test_rows_reach_the_leaf_that_the_splits_lead_to(seed):
    rng, X, counts = awkward_problem(seed)
    labels = rng.integers(3, size=len(X), dtype=np.int32)
    tree = make_grower(X, RULES["ET"], 3).classify(labels, counts, seed)
    rows = np.vstack([X, awkward_table(rng, rng.choice([30, 600]), X.shape[1])])

    expected = [naive.predict(naive.nested(tree, 3), row) for row in rows]
    for table in (to_tiles(rows), to_sparse_rows(csr_array(rows))):
        total = np.zeros((len(rows), 3))
        assert tree.accumulate(table, total).tolist() == np.argmax(expected, axis=1).tolist()
        assert total.tolist() == expected


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("seed", range(3))
def test_classification_agrees_with_scikit_learn(n_classes, seed):
    # Equally good cuts are chosen by each library's own dice. Random weights and a limit on the
    # depth leave only those that part the training rows alike.
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(2000, 11)).round(2), rng.random(2000)
    labels = ((X[:, 0] + X[:, 1] + rng.normal(size=2000)) % n_classes).astype(np.int32)

    ours = make_grower(X, SplitRule(max_depth=5), n_classes).classify(labels, weights, seed)
    theirs = DecisionTreeClassifier(max_depth=5, random_state=0).fit(X, labels, weights)
    ours.accumulate(to_tiles(X), proba := np.zeros((2000, n_classes)))
    np.testing.assert_allclose(proba, theirs.predict_proba(X), atol=1e-9)
    assert ours.splits["threshold"][1] == pytest.approx(theirs.tree_.threshold[0], rel=2**-23)


@pytest.mark.parametrize("seed", range(3))
def test_regression_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(500, 9)) * (rng.random((500, 9)) < 0.3), rng.random(500)
    targets = X[:, 0] * X[:, 1] + rng.normal(size=500)

    ours = make_grower(X, SplitRule(max_depth=6)).regress(targets, weights, seed)
    theirs = DecisionTreeRegressor(max_depth=6, random_state=0).fit(X, targets, weights)
    np.testing.assert_allclose(ours.predict(to_tiles(X)), theirs.predict(X), atol=1e-8)


@pytest.mark.parametrize("dtype", [np.int32, float])
def test_more_ranks_than_sixteen_bits_hold(dtype):
    rng = np.random.default_rng(0)
    X = rng.permutation(70_000)[:, None] * 1.0
    labels = (X[:, 0] // 1000 % 3).astype(np.int32)
    tree = make_grower(X, SplitRule(), 3, CROSSOVERS[-1]).classify(
        labels, np.ones(len(X), dtype), 0
    )
    thresholds = tree.splits["threshold"][1:]
    assert sorted(thresholds) == [boundary - 0.5 for boundary in range(1000, 70_000, 1000)]


def test_the_seed_breaks_ties_between_features_evenly():
    grower = make_grower(np.repeat([[0.0], [1.0]], 10, axis=1), SplitRule())
    labels = np.array([0, 1], np.int32)
    roots = [grower.classify(labels, np.ones(2), seed).splits["feature"][1] for seed in range(2000)]
    np.testing.assert_allclose(np.bincount(roots), np.full(10, 200), atol=50)


def test_a_repeated_kernel_checks_its_first_call_and_then_answers_the_same():
    draw, weights = repeatedly(draw_weighted), np.arange(1.0, 9.0)
    with pytest.raises(TypeError):
        draw(weights.astype(np.int64), 0)
    for seed in range(3):
        assert draw(weights, seed).tolist() == draw_weighted(weights, seed).tolist()
