import pickle
from functools import partial

import numpy as np
import pytest

from ensdist import InputError
from ensdist.methods.own_metrics import MetricError, resolve_metric
from ensdist.metrics import Predicted

Y = np.array([0, 1, 1, 1])
SAID = Predicted(np.array([[0.9, 0.1], [0.6, 0.4], [0.7, 0.3], [0.2, 0.8]]), np.array([0, 1, 0, 1]))
COSTS = """
def cost(y, proba):
    from prices import MISS
    return MISS * ((proba.argmax(axis=1) == 0) & (y == 1)).sum()

def found(y, proba, *, labels):
    return (labels == y).sum()

def sharpness(y, proba):
    return proba.max(axis=1).mean()

def three(y, proba):
    return (proba @ [0, 1, 2] - y).var()
"""


@pytest.fixture
def resolve(tmp_path):
    (tmp_path / "costs.py").write_text(COSTS)
    (tmp_path / "prices.py").write_text("MISS = 5\n")
    return partial(resolve_metric, folder=tmp_path)


def test_a_metric_travels_with_its_modules_and_its_code_follows_them(resolve, tmp_path):
    entry = {"function": "costs.py:cost", "name": "euros", "direction": "lower"}
    before = resolve(entry)
    (tmp_path / "prices.py").write_text("MISS = 7\n")
    metric = pickle.loads(pickle.dumps(before)).load()
    assert (metric.name, metric.direction, metric.function(Y, SAID)) == ("euros", "lower", 10)
    assert resolve(entry).code == resolve(entry).code != before.code


@pytest.mark.parametrize(
    ("reference", "direction"),
    [
        ("costs.py:cost", "lower"),
        ("costs.py:found", "higher"),
        ("costs.py:three", "lower"),
        ("sklearn.metrics:brier_score_loss", "lower"),
        ("sklearn.metrics:roc_auc_score", "higher"),
    ],
)
def test_a_bare_entry_gets_the_direction_of_right_predictions_aloud(
    resolve, caplog, reference, direction
):
    assert resolve(reference).direction == direction
    assert f"{direction} is taken as better" in caplog.text


def test_a_metric_may_ask_for_the_models_own_decisions(resolve):
    assert resolve("costs.py:found").load().function(Y, SAID) == 3


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("costs.py:sharpness", "does not show whether higher or lower"),
        ("costs.py:cots", "cannot be imported.*cots"),
        ("nowhere.py:cost", "there is no file"),
        ({"function": "costs.py:cost", "directon": "lower"}, "Did you mean 'direction'"),
        ({"function": "costs.py:cost", "direction": "down"}, "not 'down'"),
        ({"function": "costs.py:cost", "name": "auc"}, "taken"),
        ({"function": lambda y, proba: 0, "direction": "lower"}, "Give another as `name`"),
        ({"name": "cost"}, "is not a metric"),
    ],
)
def test_what_is_in_doubt_is_refused(resolve, entry, complaint):
    with pytest.raises(InputError, match=complaint):
        resolve(entry)


def test_a_metric_that_fails_says_how_it_is_called(resolve):
    metric = resolve({"function": lambda y, proba: proba, "name": "f1", "direction": "lower"})
    with pytest.raises(MetricError, match=r"probabilities \(4, 2\), and should return one number"):
        metric.load().function(Y, SAID)
