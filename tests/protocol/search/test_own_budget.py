"""A method may have its own number of candidates."""

import pytest

from ensdist import InputError, Study


def methods(entries, **protocol):
    study = Study(["iris"], entries, protocol={"variants": ["default"], **protocol})
    return {method.name: method for method in study._methods()}


def test_it_tries_what_a_study_of_that_budget_would_and_its_curve_ends_there():
    found = methods(["SVM", {"method": "kNN", "candidates": 3}], candidates=6, budgets=[1, 3, 5])
    assert found["kNN"].points == methods(["kNN"], candidates=3)["kNN"].points
    assert [len(method.points) for method in found.values()] == [6, 0, 3, 0]
    assert (list(found["SVM"].budgets), list(found["kNN"].budgets)) == ([1, 3, 5], [1, 3])


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"method": "RF", "candidates": 3}, "entry 1: `candidates` is for a method that is tuned"),
        ({"method": "kNN", "candidates": 0}, "candidates"),
        ({"name": "Best", "best_of": ["kNN"], "candidates": 3}, "Remove `candidates`"),
    ],
)
def test_a_number_that_cannot_apply_is_refused(entry, message):
    with pytest.raises(InputError, match=message):
        methods([entry])
