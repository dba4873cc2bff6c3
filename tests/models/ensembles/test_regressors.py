"""The regressors grow the trees that the definition gives, whatever the target's unit or origin."""

import hashlib
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn import ensemble, tree
from sklearn.datasets import make_friedman1
from sklearn.utils.estimator_checks import check_estimator

from ensdist import InputError, make_estimator
from ensdist.models.algorithms import ENSEMBLES
from ensdist.models.ensembles.regressors import round_to_grid
from ensdist.models.trees.growth import tiles
from ensdist.models.trees.growth.tree import SplitRule
from tests.models.ensembles.test_contract import portable_problem
from tests.models.trees import naive
from tests.models.trees.test_growth import RULES, awkward_problem, every_grower, seeds

REGRESSORS = [each for each in ENSEMBLES if "regression" in each.tasks]
LABELS = [each.label(base) for each in REGRESSORS for base in each.bases]
every_label = pytest.mark.parametrize("label", LABELS)
X, y = make_friedman1(400, 7, noise=0.5, random_state=0)


def small(label, **params):
    return make_estimator(label, "regression", **{"n_estimators": 10, "random_state": 0} | params)


def splits_of(model):
    return [each.splits.tobytes() for each in model._trees]


def assert_same_tree(found, expected):
    """The cuts must be identical, and the leaves' means may differ by rounding."""
    if isinstance(expected, list):
        assert found == pytest.approx(expected, rel=1e-12, abs=1e-12)
    else:
        assert found[:2] == expected[:2]
        assert_same_tree(found[2], expected[2])
        assert_same_tree(found[3], expected[3])


def naive_tree(X, y, counts, rule, seed, features):
    """The tree of the true targets in rational arithmetic, without any grid."""
    scale = max(Fraction(value).denominator for value in y)
    whole = np.array([[int(Fraction(value) * scale)] for value in y], dtype=object)

    def rescaled(node):
        if isinstance(node, list):
            return [node[0] / scale]
        return *node[:2], rescaled(node[2]), rescaled(node[3])

    return rescaled(naive.grow(X, whole, counts.astype(object), rule, seed, features))


@pytest.mark.parametrize("rule", ["DT", "RF", "ET"])
@given(seed=seeds, origin=st.sampled_from([0, 1e9]))
def test_every_path_grows_the_naive_tree_of_the_true_targets(rule, seed, origin):
    rng, X, counts = awkward_problem(seed, max_rows=20)
    X, y = X[:, :18], origin + rng.normal(size=len(X))
    y[rng.random(len(y)) < 0.3] = y[0]  # so that some nodes of several rows are pure
    patch = rng.random(X.shape[1]) < rng.choice([0.5, 1])
    expected = naive_tree(X, y, counts, RULES[rule], seed, np.flatnonzero(patch).tolist())
    for grower in every_grower(X, RULES[rule]):
        grown = grower.regress(round_to_grid(y), counts * 1.0, seed, tiles.to_masks(patch), y)
        assert_same_tree(naive.nested(grown, 1), expected)


@pytest.mark.parametrize("label", ["CART", "Bag", "RF", "BagET"])
def test_an_ensemble_is_the_mean_of_naive_trees(label):
    rows, new = X[:25].astype(np.float32).astype(float), X[25:60].astype(np.float32)
    rule = {"RF": SplitRule(max_tries=2), "BagET": SplitRule(True, 0.1)}.get(label, SplitRule())
    trees = [naive_tree(rows, y[:25], np.ones(25, int), rule, naive.child_seed(0, 0), range(7))]
    if label != "CART":
        trees = []
        for k in (0, 2):
            drawn = [naive.below(naive.child_seed(0, k), draw, 25) for draw in range(25)]
            counts, seed = np.bincount(drawn, minlength=25), naive.child_seed(0, k + 1)
            trees.append(naive_tree(rows, y[:25], counts, rule, seed, range(7)))
    expected = np.array([[naive.predict(each, row)[0] for row in new] for each in trees])
    model = small(label, n_estimators=2).fit(rows, y[:25])
    np.testing.assert_allclose(model.predict_members(new), expected, rtol=1e-12)
    np.testing.assert_allclose(model.predict(new), expected.mean(axis=0), rtol=1e-12)


@every_label
@pytest.mark.parametrize("decimals", [0, 2, 15])
def test_the_unit_and_the_origin_of_the_target_change_no_split(label, decimals):
    target = y.round(decimals)
    model = small(label).fit(X, target)
    for unit, origin in [(1000, 0), (1e-30, 0), (0.3048, 0), (1.8, 32)]:
        other = small(label).fit(X, target * unit + origin)
        assert splits_of(other) == splits_of(model)
        np.testing.assert_allclose(other.predict(X), model.predict(X) * unit + origin, rtol=1e-12)


@every_label
def test_a_target_near_1e9_is_learnt_as_well_as_one_near_zero(label):
    far = y + 1e9
    near, model = small(label).fit(X[:300], far[:300] - 1e9), small(label).fit(X[:300], far[:300])
    assert splits_of(model) == splits_of(near)
    np.testing.assert_allclose(model.predict(X[300:]) - 1e9, near.predict(X[300:]), atol=1e-6)
    assert model.score(X[300:], far[300:]) > (0.1 if "CART" in label else 0.3)


@pytest.mark.parametrize("label", ["CART", "CARTET"])
@pytest.mark.parametrize(
    "target",
    [y, y + 1e9 * (X[:, 0] > 0.5), np.r_[1e9, y[1:]], 10 ** (y / 4), y * 1e-300],
    ids=["plain", "two far clusters", "outlier", "heavy tail", "tiny"],
)
def test_a_tree_tells_apart_small_differences_beside_large_ones(label, target):
    fitted = small(label).fit(X, target).predict(X)
    np.testing.assert_allclose(fitted, target, rtol=0, atol=np.ptp(target) * 1e-11)
    assert np.mean(fitted == target) > 0.95


def test_equal_targets_are_not_split():
    steps = np.where(X[:, 2] > 0.5, 0.1, 1e9 + 0.7)
    for each in small("Bag").fit(X, steps)._trees:
        assert sorted(each.shares["share"]) == [0.1, 1e9 + 0.7]


@pytest.mark.parametrize(
    ("label", "theirs"),
    [
        ("CART", tree.DecisionTreeRegressor(random_state=0)),
        ("RF", ensemble.RandomForestRegressor(50, max_features=1 / 3, random_state=0)),
        ("Bag", ensemble.RandomForestRegressor(50, random_state=0)),
    ],
)
def test_the_error_is_close_to_that_of_scikit_learn(label, theirs):
    new, truth = make_friedman1(2000, 7, random_state=1)
    ours = small(label, n_estimators=50).fit(X, y).score(new, truth)
    assert ours == pytest.approx(theirs.fit(X, y).score(new, truth), abs=0.03)


@every_label
def test_sparse_rows_give_the_same_predictions(label, monkeypatch):
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(200, 30)) * (rng.random((200, 30)) < 0.1)
    target = dense[:150, :5].sum(axis=1) + 1e9
    expected = small(label).fit(dense[:150], target).predict(dense)

    monkeypatch.setattr(tiles, "FEW_CELLS", 0)
    assert isinstance(tiles.to_table(csr_array(dense)), tiles.SparseRows)
    found = small(label).fit(csr_array(dense[:150]), target).predict(csr_array(dense))
    assert (found == expected).all()


@pytest.mark.parametrize("label", [label for label in LABELS if "CART" not in label])
def test_a_stage_is_what_a_fit_of_that_size_predicts(label):
    model = pickle.loads(pickle.dumps(small(label, n_estimators=6).fit(X[:99], y[:99])))
    stages = list(model.staged_predict(X))
    assert len(stages) == 6
    for size in (1, 4, 6):
        assert (
            stages[size - 1] == small(label, n_estimators=size).fit(X[:99], y[:99]).predict(X)
        ).all()


@every_label
@pytest.mark.parametrize("n_rows", [1, 6])
def test_a_constant_target_is_predicted(label, n_rows):
    assert small(label).fit(X[:n_rows], [2.5] * n_rows).predict(X[:2]).tolist() == [2.5, 2.5]


@every_label
@pytest.mark.system
def test_scikit_learns_checks_pass_without_exemption(label):
    results = check_estimator(small(label, n_estimators=20), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


DIGESTS = {
    ("Rot", 2): "11ca1bc54e5c",
    ("Bag", 2): "00c76888e3d0",
    ("RF", 2): "1ca08666ff21",
    ("CART", 2): "e6ab917788ac",
    ("RadP", 2): "d4eeb6ebbe09",
}


@pytest.mark.parametrize("algorithm", REGRESSORS, ids=lambda algorithm: algorithm.name)
def test_numbers_change_only_with_the_revision(algorithm):
    """If this fails after a deliberate change, raise the revision and record the new digest."""
    rows, _ = portable_problem(2)
    target, digest = rows[:150, 0] * rows[:150, 1] / 7 + rows[:150, 9], hashlib.sha256()
    for base in algorithm.bases:
        digest.update(
            small(algorithm.label(base)).fit(rows[:150], target).predict(rows[150:]).tobytes()
        )
    assert digest.hexdigest()[:12] == DIGESTS[algorithm.name, algorithm.revision]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: small("AdET"), "AdET cannot do regression.* Rot, Bag, RF, CART and RadP"),
        (lambda: make_estimator("RF", task="regresion"), "Did you mean 'regression'"),
        (lambda: small("RF", max_features=0), "RF: max_features must be"),
        (lambda: small("RF").fit(X[:2], ["low", "high"]), "needs numbers as its target"),
        (lambda: small("RF").fit(X[:2], [1.0, 1e300]), "use a larger unit"),
        (lambda: small("RF").fit(X[:2], [1.0, None]), "needs a finite target"),
    ],
)
def test_bad_input_is_refused_with_its_cause(make, message):
    with pytest.raises(InputError, match=message):
        make()
