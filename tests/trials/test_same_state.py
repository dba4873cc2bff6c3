"""Each fit starts from the same state, and leaves this process as it found it."""

import os
import random
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from ensdist import InputError
from ensdist.methods import MethodSpec, build, resolve, same_state
from ensdist.protocol import Protocol

FACTOR = 1
X, Y = np.eye(4), np.arange(4) % 2


def method(estimator, folder=Path(), **entry):
    return resolve(MethodSpec(estimator=estimator, **entry), folder, Protocol())


def from_text(folder, top, expression):
    """A method whose `fit` returns the expression."""
    imports = "import itertools, os, random, numpy as np, scipy.stats"
    text = f"{imports}\n{top}\nclass Mine:\n    def fit(self):\n        return {expression}\n"
    (folder / "mine.py").write_text(text)
    return method("mine.py:Mine", folder)


def fitted(method, seed=0):
    with same_state(method, seed):
        return build(method, None, seed).fit()


@pytest.mark.parametrize(
    ("top", "expression"),
    [
        ("rng = np.random.default_rng(0)", "rng.random()"),
        ("rng = np.random.RandomState(0)", "rng.normal()"),
        ("rngs = {'a': [random.Random(0)]}", "rngs['a'][0].random()"),
        ("draw = np.random.default_rng(0).random", "draw()"),
        ("rng = np.random.default_rng(0)", "rng.spawn(1)[0].random()"),
        ("d = scipy.stats.norm(); d.random_state = 1", "d.rvs()"),
        ("ids = itertools.count()", "next(ids)"),
        ("seen = []", "seen.append(1) or len(seen)"),
        ("total = np.zeros(1)", "np.add(total, 1, out=total).item()"),
        ("def f():\n    global n\n    n = globals().get('n', 0) + 1\n    return n", "f()"),
        ("def f(rng=np.random.default_rng(0)):\n    return rng.random()", "f()"),
        ("class C:\n    n = 0", "setattr(C, 'n', C.n + 1) or C.n"),
        ("class C:\n    n = 0\nc = C()", "setattr(c, 'n', c.n + 1) or c.n"),
        ("f = (lambda seen: lambda: seen.append(1) or len(seen))([])", "f()"),
        ("def f():\n    import late\n    return late.rng.random()", "f()"),
        ("", "np.random.random() + random.random()"),
    ],
)
def test_what_a_fit_leaves_in_its_module_does_not_reach_the_next(tmp_path, top, expression):
    (tmp_path / "late.py").write_text("import random\nrng = random.Random(0)\n")
    mine = from_text(tmp_path, top, expression)
    assert fitted(mine) == fitted(mine) == fitted(mine)


def test_a_module_is_imported_once_and_its_settings_hold_for_its_own_fits(tmp_path, capsys):
    top = "print('imported'); np.seterr(under='raise'); os.environ['MINE'] = '1'"
    mine = from_text(tmp_path, top, "np.geterr()['under'], os.environ['MINE']")
    assert fitted(mine) == fitted(mine) == ("raise", "1")
    assert capsys.readouterr().out == "imported\n"
    assert np.geterr()["under"] == "ignore" and "MINE" not in os.environ
    assert "_file_mine" not in sys.modules


def test_the_process_is_left_as_it_was_found_even_by_a_fit_that_fails(tmp_path):
    class Messy:
        def fit(self):
            os.chdir(tmp_path)
            np.seterr(all="raise")
            os.environ["MESSY"] = "1"
            warnings.simplefilter("error")
            sklearn.set_config(transform_output="pandas")
            sys.stdout = None
            raise RuntimeError

    def state():
        generators = random.getstate(), np.random.get_state()[1].tolist()
        settings = np.geterr(), dict(os.environ), list(warnings.filters), sklearn.get_config()
        return Path.cwd(), sys.stdout, generators, settings

    before = state()
    with pytest.raises(RuntimeError):
        fitted(method(Messy))
    assert state() == before


def test_a_class_of_this_process_is_copied_and_still_follows_its_globals(monkeypatch):
    class Counts:
        def fit(self):
            type(self).n = getattr(self, "n", 0) + FACTOR
            return self.n

    counts = method(Counts)
    assert (fitted(counts), fitted(counts), hasattr(Counts, "n")) == (1, 1, False)
    monkeypatch.setitem(globals(), "FACTOR", 2)
    assert fitted(method(Counts)) == 2


def test_torch_gets_the_seed(tmp_path, monkeypatch):
    """Against a stand-in, as torch is too large to install for this."""
    state = {"rng": "before"}
    torch = SimpleNamespace(
        manual_seed=lambda seed: state.update(rng=seed),
        get_rng_state=lambda: state["rng"],
        set_rng_state=lambda rng: state.update(rng=rng),
        get_default_dtype=lambda: None,
        set_default_dtype=lambda dtype: None,
        is_grad_enabled=lambda: True,
        set_grad_enabled=lambda mode: None,
    )
    mine = from_text(tmp_path, "import sys", "sys.modules['torch'].get_rng_state()")
    monkeypatch.setitem(sys.modules, "torch", torch)
    assert (fitted(mine, seed=7), state["rng"]) == (7, "before")


def test_catboost_gets_the_seed_and_one_thread_and_leaves_no_files(tmp_path, monkeypatch):
    catboost = pytest.importorskip("catboost")
    monkeypatch.chdir(tmp_path)
    pipeline = build(method(make_pipeline(catboost.CatBoostClassifier(iterations=2))), None, 7)
    assert pipeline.fit(X, Y)[-1].random_seed_ == 7
    assert pipeline[-1].get_params()["thread_count"] == 1 and not list(tmp_path.iterdir())
    own = method("catboost:CatBoostClassifier", params={"random_state": 3, "verbose": 0})
    assert build(own, None, 7).set_params(iterations=2).fit(X, Y).random_seed_ == 3


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (FrozenEstimator, "FrozenEstimator"),
        (lambda forest: CalibratedClassifierCV(FrozenEstimator(forest)), "FrozenEstimator"),
        (lambda forest: lambda: make_pipeline(forest), "warm_start"),
    ],
)
def test_a_model_that_keeps_an_earlier_fit_is_refused(make, named):
    forest = RandomForestClassifier(2, warm_start=named == "warm_start").fit(X, Y)
    with pytest.raises(InputError, match=f"{named}.*Give it unfitted"):
        build(method(make(forest)), None, 0)
