import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ensdist.errors import InputError
from ensdist.protocol import (
    HOLDOUT,
    Protocol,
    assign_folds,
    choose_features,
    derive_seed,
    encode,
    rare_classes,
)
from ensdist.protocol.merit import signal_to_noise

nan = np.nan


@given(st.lists(st.integers(6, 80), min_size=2, max_size=5), st.sampled_from([0.0, 0.2]))
def test_splits_are_stratified_and_share_one_holdout(sizes, holdout):
    y = np.repeat(np.arange(len(sizes)), sizes)
    folds = assign_folds("d", y, None, Protocol(repeats=3, holdout=holdout))
    assert ((folds == HOLDOUT) == (folds[0] == HOLDOUT)).all()
    assert not np.array_equal(folds[0], folds[1])
    for label, size in enumerate(sizes):
        counts = np.bincount(folds[2, y == label] + 1, minlength=6)
        assert abs(counts[0] - holdout * size) <= 0.5
        assert counts[1:].min() >= 1 and np.ptp(counts[1:]) <= 1


def test_more_repeats_keep_the_earlier_ones():
    y = np.arange(40) % 2
    few, many = (assign_folds("d", y, None, Protocol(repeats=n)) for n in (2, 5))
    assert np.array_equal(few, many[:2])


def test_seeds_and_splits_are_those_of_existing_stores():
    assert derive_seed(0, "wdbc", "RF", 0, 0) == 1265369536
    folds = assign_folds("d", np.arange(12) % 2, None, Protocol(repeats=1))
    assert folds[0].tolist() == [4, -1, -1, 1, 3, 4, 1, 3, 0, 0, 2, 2]


@given(st.integers(0, 10**6), st.booleans())
def test_a_group_stays_on_one_side_and_every_part_has_every_class(seed, pure):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(30), rng.integers(1, 12, size=30))
    y = groups % 3 if pure else rng.integers(3, size=len(groups))
    folds = assign_folds("d", y, groups, Protocol(repeats=2, seed=seed))
    assert not np.array_equal(folds[0], folds[1])
    for parts in folds:
        assert len(set(zip(groups, parts, strict=True))) == 30
        assert len(set(zip(y, parts, strict=True))) == 3 * 6
        assert 0.08 < np.mean(parts == HOLDOUT) < 0.32


def test_groups_that_cannot_be_split_are_refused():
    groups = np.r_[np.arange(12), 0, 0]
    with pytest.raises(InputError, match=r"'d'.*fewer folds"):
        assign_folds("d", np.r_[np.zeros(12, int), 1, 1], groups, Protocol())


def test_rare_classes_count_the_holdout_and_groups():
    y = np.repeat([0, 1, 2], [10, 5, 6])
    assert rare_classes(y, None, Protocol()) == {1: 5}
    assert rare_classes(y, None, Protocol(holdout=0.0)) == {}
    assert rare_classes(y, np.r_[np.arange(10) // 5, np.arange(2, 13)], Protocol()) == {0: 2, 1: 5}


@given(st.integers(0, 10**6), st.integers(2, 4))
def test_signal_to_noise_equals_the_formula(seed, n_classes):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(24, 5)), np.arange(24) % n_classes
    ratios = [
        abs(X[y == k].mean(0) - X[y != k].mean(0))
        / (X[y == k].std(0, ddof=1) + X[y != k].std(0, ddof=1))
        for k in range(n_classes)
    ]
    assert signal_to_noise(X, y) == pytest.approx(np.max(ratios, axis=0))


def test_the_filter_takes_separating_columns_first_and_breaks_ties_by_position():
    y = np.repeat([0, 1], [7, 3])
    weak = np.r_[0, 1, 0, 1, 0, 1, 0, 1, 1, 0]
    X = np.c_[np.full(10, 0.1), weak, weak, 0.1 + 0.2 * y]
    assert choose_features(X, y, (), 2).columns.tolist() == [1, 3]


def test_medians_and_levels_come_from_the_training_rows():
    X = np.array([[1, 0], [3, 1], [nan, nan], [100, 2], [nan, 0]])
    train = np.r_[True, True, True, False, False]
    features = choose_features(X[train], np.r_[0, 1, 1], {1}, 0)
    assert encode(X, features, train).tolist() == [
        [1, 0, 1, 0],
        [3, 0, 0, 1],
        [2, 1, 0, 0],
        [100, 0, 0, 0],
        [2, 0, 1, 0],
    ]
