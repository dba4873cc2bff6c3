"""A plan's time follows what a study asks for, and then what its store has measured."""

import pytest

from ensdist import Study, make_plan
from tests.engine.run.conftest import run

ONCE = {"repeats": 1, "folds": 2}
MINE = {"name": "Mine", "estimator": "sklearn.naive_bayes:GaussianNB"}


def plan(method, store="absent.zarr", **protocol):
    return make_plan(Study(["iris"], [method], protocol=ONCE | protocol), store)


def test_a_candidate_that_may_be_given_up_counts_for_less():
    def added(label):
        four, eight, one = (plan(label, candidates=n).seconds for n in (4, 8, 1))
        return (eight - four) / 4 / ((four - one) / 3)

    assert added("SVM") == pytest.approx(1)
    assert 1 / 3 < added("HGB") < 1


def test_candidates_that_share_a_neighbour_search_add_no_time():
    one, two, twenty = (plan("kNN", candidates=n).seconds for n in (1, 2, 20))
    assert one < two == twenty


@pytest.mark.system
def test_a_users_estimator_counts_as_a_booster_until_it_is_timed(tmp_path):
    before = plan(MINE)
    assert before.untimed == ["Mine"]
    assert before.seconds == pytest.approx(plan({"method": "XGB", "tune": {}}).seconds)

    cube = run(Study(["iris"], [MINE], protocol=ONCE), store := tmp_path / "s.zarr")
    after = plan(MINE, store, repeats=2)
    assert after.untimed == []
    assert after.seconds == pytest.approx(float(cube.fit_seconds.sum()))
