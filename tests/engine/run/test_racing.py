"""A booster's search gives up the candidates that fall behind on their first inner split."""

import numpy as np
import pytest
from sklearn.datasets import make_classification

import ensdist
from ensdist import Study
from ensdist.models.baselines.boosters import LGBM
from ensdist.store.read.contents import Contents
from ensdist.store.read.snapshot import reading

DATA = {"d": make_classification(150, 6, flip_y=0.1, random_state=0)}
QUICK = {"method": "LGBM", "params": {"n_estimators": 8}}


def study(candidates, method=QUICK, **protocol):
    settings = {"repeats": 1, "folds": 2, "candidates": candidates, "tune_metric": "log_loss"}
    return Study(DATA, [method], protocol=settings | protocol)


def searches(store):
    found = reading(store, lambda snapshot: Contents(snapshot, "d").notes().searches)
    return sorted(found, key=lambda search: search.fold)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    store = tmp_path_factory.mktemp("racing") / "s.zarr"
    ensdist.run(study(10, variants=["ensembled"], budgets=[6]), store, workers=0)
    return store


def test_a_candidate_goes_on_only_if_it_matches_the_second_best_of_the_earlier_stages(whole):
    for search in searches(whole):
        first = [search.first_scores[position] for position in range(-1, 9)]
        bars = [np.inf] * 4 + [sorted(first[:4])[1]] * 4 + [sorted(first[:8])[1]] * 2
        went_on = [bool(search.scores[position]) for position in range(-1, 9)]
        assert went_on == list(np.less_equal(first, bars))
        assert not all(went_on) and not search.errors and search.scores[search.best]
    assert not ensdist.read_choices(whole).passed_over.any()


def test_a_smaller_search_is_a_point_of_the_curve_and_grows_into_the_whole(whole, tmp_path):
    store = tmp_path / "s.zarr"
    small = ensdist.run(study(6), store, workers=0).log_loss.sel(algorithm="LGBM")
    curve = ensdist.open_curves(whole, over="budget").log_loss.sel(algorithm="LGBM", budget=6)
    assert np.array_equal(small, curve)
    grown = ensdist.run(study(10, variants=["ensembled"]), store, workers=0, rerun_stale=True)
    assert np.array_equal(grown.log_loss, ensdist.open_cube(whole).log_loss)
    assert [each.scores for each in searches(store)] == [each.scores for each in searches(whole)]


def test_a_grid_is_searched_in_full(tmp_path):
    method = QUICK | {"tune": {"learning_rate": [0.3, 0.2, 0.1, 0.05, 0.02, 0.01]}}
    ensdist.run(study(6, method), tmp_path / "s.zarr", workers=0)
    assert all(all(search.scores.values()) for search in searches(tmp_path / "s.zarr"))


def test_the_final_model_is_chosen_in_the_same_way(whole, monkeypatch):
    fits, fit = [], LGBM.fit
    monkeypatch.setattr(LGBM, "fit", lambda *args, **kw: fits.append(1) or fit(*args, **kw))
    ensdist.refit(study(10, variants=["ensembled"], budgets=[6]), whole, "d", "LGBM")
    assert 4 * 3 + 6 + 1 <= len(fits) < 10 * 3
