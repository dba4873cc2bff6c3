"""A row with neither of a column's two training levels is predicted under each of them."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import ensdist
from ensdist import Study
from ensdist.engine.fit import Problem
from ensdist.engine.fit.level_pairs import LevelPairs, level_pairs
from ensdist.engine.plan import manifests
from ensdist.store import read_searches
from ensdist.tasks import REGRESSION

SITES = np.arange(180) // 60
#: It is the target, except in a few rows.
ARM = np.where(np.arange(180) % 3, "a", "b")


def study(methods, new_rows, level="c", **protocol):
    """Each site is a fold. The level is new in `new_rows`."""
    frame = pd.DataFrame({"x": np.arange(180) % 7, "arm": ARM, "site": SITES, "y": ARM == "b"})
    frame.loc[new_rows, "arm"] = level
    data = {"data": frame, "target": "y", "fold": "site", "keep": "arm"}
    return Study({"d": data}, methods, protocol={"repeats": 1, "trees": 4, **protocol})


@pytest.mark.parametrize("level", ["c", None])
def test_a_level_of_the_test_rows_alone_gets_the_mean_of_the_two_others(tmp_path, level):
    methods = [{"method": name, "tune": {}} for name in ("LogReg", "LGBM", "RF")]
    ensdist.run(study(methods, [0], level, sizes=[2]), tmp_path / "s.zarr", workers=0)
    proba = ensdist.open_predictions(tmp_path / "s.zarr", "d").proba
    # Rows 7 and 21 differ from row 0 only in their arm.
    found = proba.values[..., [0, 7, 21], 1].reshape(-1, 3)
    found = found[np.isfinite(found[:, 0])]
    assert len(found) == len(methods)
    for new, a, b in found:
        assert a < 0.3 < 0.7 < b
        assert new == pytest.approx(2 / 3 * a + 1 / 3 * b)


def test_only_the_six_most_even_features_of_a_row_are_averaged_over():
    shares = np.array([0.05, 0.5, 0.3, 0.6, 0.9, 0.2, 0.75, 0.45])
    X = (np.arange(100)[:, None] < 100 * shares - 0.5).astype(float)

    class Product:
        def predict(self, X):
            return np.prod(X + np.arange(1, 9), axis=1) ** 0.5

    pairs = level_pairs(X, range(8), None)
    rows = np.array([[2.0] * 8, [0.0] * 8])
    marked = pairs.mark(rows, rows)
    output = pairs.average(lambda X: REGRESSION.predict(Product(), X, 0, ()), marked)
    used = np.array([0, *shares[1:4], 1, *shares[5:]])
    ways = np.array(list(product([0, 1], repeat=8)))
    expected = np.prod(np.where(ways, used, 1 - used), axis=1) @ Product().predict(ways)
    assert output.predicted.value == pytest.approx([expected, Product().predict(rows)[1]])


METHODS = [
    {"name": "Plain", "method": "CART", "tune": {}},
    {"name": "Tuned", "method": "LogReg", "tune": {"C": [0.1, 1.0]}},
    {"name": "Raw", "estimator": "sklearn.dummy:DummyClassifier", "raw": True},
]


def run_as_before(study, store, monkeypatch):
    describe = manifests._dataset_record
    with monkeypatch.context() as patch:
        patch.setattr(Problem, "level_pairs", lambda *_: LevelPairs())
        patch.setattr(
            manifests,
            "_dataset_record",
            lambda *given: describe(*given).model_copy(update={"levels_corrected": False}),
        )
        ensdist.run(study, store, workers=0)


@pytest.mark.system
@pytest.mark.parametrize(
    ("new_rows", "stale"),
    [([0, 1], {"Plain", "Tuned"}), ([0, 60], {"Tuned"}), (np.arange(0, 180, 4), set())],
)
def test_only_older_fits_that_met_a_new_level_are_redone(tmp_path, monkeypatch, new_rows, stale):
    asked, old, new = study(METHODS, new_rows), tmp_path / "old.zarr", tmp_path / "new.zarr"
    run_as_before(asked, old, monkeypatch)
    assert {each.method for each in ensdist.make_plan(asked, old).stale_reasons} == stale
    ensdist.run(asked, old, workers=0, rerun_stale=True)
    ensdist.run(asked, new, workers=0)
    assert not ensdist.make_plan(asked, old).stale_reasons
    assert ensdist.open_cube(old).log_loss.equals(ensdist.open_cube(new).log_loss)
    redone, fresh = ({s.key: s.scores for s in read_searches(store)["d"]} for store in (old, new))
    assert redone == fresh
