"""Each fit of a user's code starts from the same state, and leaves this process as it was."""

import os
import random
import signal
import sys
import time
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import psutil
import pytest
import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from ensdist import InputError
from ensdist.models.methods.building import build
from ensdist.models.methods.method import MethodSpec
from ensdist.models.methods.resolving import resolve
from ensdist.models.user_code.fork_server import run_in_fork
from ensdist.models.user_code.in_process import private_import
from ensdist.models.user_code.processes import CrashError
from ensdist.protocol import Protocol

FACTOR = 1
X, Y = np.eye(4), np.arange(4) % 2


def method(estimator, folder=Path(), **entry):
    return resolve(MethodSpec(estimator=estimator, **entry), folder, Protocol())


def from_text(folder, top, expression):
    """A method whose `fit` returns the expression."""
    imports = "import functools, itertools, os, random, sys, numpy as np, sklearn"
    text = f"{imports}\n{top}\nclass Mine:\n    def fit(self):\n        return {expression}\n"
    (folder / "mine.py").write_text(text)
    return method("mine.py:Mine", folder)


def build_and_fit(method):
    return build(method, None, 0).fit()


def fitted(method, seed=0):
    """The same in a fork, which could not import a function of this file."""
    names = {"build": build, "method": method}
    code = "build(method, None, 0).fit()"
    return run_in_fork(method.payload, seed, eval, code, names, on_error=repr)[0]


@pytest.mark.parametrize(
    ("top", "expression"),
    [
        ("rng = np.random.default_rng(0)", "rng.random()"),
        ("ids = itertools.count()", "next(ids)"),
        ("weights = np.zeros(500_000)", "np.add(weights, 1, out=weights).sum()"),
        ("model = functools.cache(list)", "model().append(1) or len(model())"),
        ("class C:\n    n = 0", "setattr(C, 'n', C.n + 1) or C.n"),
        ("", "setattr(sklearn, 'n', getattr(sklearn, 'n', 0) + 1) or sklearn.n"),
        ("def f():\n    import late\n    return late.rng.random()", "f()"),
        ("file = open(__file__, 'rb', buffering=0)", "sum(file.read(5))"),
        ("", "np.random.random() + random.random()"),
    ],
)
def test_what_a_fit_leaves_behind_does_not_reach_the_next(tmp_path, top, expression):
    (tmp_path / "late.py").write_text("import random\nrng = random.Random(0)\n")
    mine = from_text(tmp_path, top, expression)
    assert float(fitted(mine)) == fitted(mine) == fitted(mine)


def test_a_module_is_imported_once_and_its_settings_hold_for_its_own_fits(tmp_path, capsys):
    top = "print('imported'); np.seterr(under='raise'); os.environ['MINE'] = '1'"
    expression = "np.geterr()['under'], os.environ.get('MINE')"
    mine = from_text(tmp_path, top, expression)
    assert fitted(mine) == fitted(mine) == ("raise", "1")
    assert capsys.readouterr().out == "imported\n"
    assert fitted(from_text(tmp_path, "", expression)) == ("ignore", None)
    assert "MINE" not in os.environ and "_file_mine" not in sys.modules


def test_a_warning_that_every_fit_gives_is_shown_once(tmp_path, capsys):
    mine = from_text(tmp_path, "import warnings", "warnings.warn(f'draw {random.random()}')")
    for seed in (0, 0, 1, 0):
        fitted(mine, seed)
    assert capsys.readouterr().err.count("UserWarning: draw") == 2


def test_a_thread_that_the_import_starts_is_there_for_every_fit(tmp_path):
    top = (
        "from concurrent.futures import ThreadPoolExecutor\n"
        "pool = ThreadPoolExecutor(1)\npool.submit(int).result()\nseen = []"
    )
    mine = from_text(tmp_path, top, "seen.append(1) or pool.submit(len, seen).result(timeout=20)")
    assert (fitted(mine), fitted(mine)) == (1, 1)


def test_a_log_that_a_module_keeps_open_loses_no_line(tmp_path):
    mine = from_text(tmp_path, "log = open(__file__ + '.log', 'a')", "log.write('fit ')")
    assert (fitted(mine), fitted(mine)) == (4, 4)
    assert (tmp_path / "mine.py.log").read_text() == "fit fit "


def test_a_function_that_numba_compiled_for_one_fit_is_compiled_for_the_next(tmp_path):
    top = "import numba\ndouble = numba.njit(lambda x: 2 * x)"
    mine = from_text(tmp_path, top, "len(double.signatures), double(2)")
    assert (fitted(mine), fitted(mine)) == ((0, 4), (1, 4))


def test_a_breakpoint_talks_to_the_callers_terminal(tmp_path, monkeypatch, capsys):
    typed = iter(["p 6 * 7", "continue"])
    monkeypatch.setattr("builtins.input", lambda: next(typed))
    monkeypatch.delenv("PYTHONBREAKPOINT", raising=False)
    assert fitted(from_text(tmp_path, "", "breakpoint() or 'went on'")) == "went on"
    assert "(Pdb) 42\n" in capsys.readouterr().out


@pytest.mark.parametrize("is_at_import", [False, True])
def test_a_crash_is_reported_with_its_status(tmp_path, is_at_import):
    mine = from_text(tmp_path, "os._exit(5)" if is_at_import else "", "os._exit(5)")
    with pytest.raises(CrashError, match="status 5"):
        fitted(mine)


def test_fits_go_on_after_their_template_is_killed(tmp_path):
    mine = from_text(tmp_path, "", "os.getppid()")
    os.kill(template := fitted(mine), signal.SIGKILL)
    assert fitted(mine) == fitted(mine) != template


def test_a_fits_subprocesses_end_with_it_and_its_template_with_the_method(tmp_path):
    start = "subprocess.Popen(['sleep', '60'], start_new_session=True).pid, os.getppid()"
    pids = fitted(from_text(tmp_path, "import subprocess", start))

    def is_running(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 30
    while any(map(is_running, pids)):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_class_of_this_process_is_copied_and_still_follows_its_globals(monkeypatch):
    @cache
    def seen():
        return []

    class Counts:
        def fit(self):
            type(self).n = getattr(self, "n", 0) + FACTOR
            seen().append(1)
            return self.n * len(seen())

    counts = method(Counts)
    assert (fitted(counts), fitted(counts), hasattr(Counts, "n"), seen()) == (1, 1, False, [])
    monkeypatch.setitem(globals(), "FACTOR", 2)
    assert fitted(method(Counts)) == 2


def test_only_what_is_made_of_known_libraries_alone_goes_without_a_fork():
    def is_forked(estimator, **entry):
        payload = method(estimator, **entry).payload
        return len({run_in_fork(payload, 0, os.getpid, on_error=repr)[0] for _ in range(2)}) == 2

    assert not is_forked("sklearn.svm:SVC", params={"C": 2.0})
    assert not is_forked(make_pipeline(RandomForestClassifier()))
    assert is_forked("sklearn.svm:SVC", params={"kernel": lambda a, b: a @ b.T})
    assert is_forked("pytest:Cache")


def test_torch_gets_the_seed(tmp_path):
    """Against a stand-in, as torch is too large to install for this."""
    (tmp_path / "torch.py").write_text("def manual_seed(n):\n    global seed\n    seed = n\n")
    assert fitted(from_text(tmp_path, "import torch", "torch.seed"), seed=7) == 7


def test_each_final_model_has_its_own_modules_and_keeps_what_its_fit_left(tmp_path):
    def fit(mine):
        with private_import(mine.payload, 0):
            return build_and_fit(mine)

    text = "weights = np.zeros(500_000)", "np.add(weights, 1, out=weights).max()"
    first, second = from_text(tmp_path, *text), from_text(tmp_path, *text)
    assert (fit(first), fit(second), fit(first)) == (1, 1, 2)


def test_a_final_model_leaves_this_process_as_it_was_even_if_its_fit_fails(tmp_path):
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

    before, messy = state(), method(Messy)
    with pytest.raises(RuntimeError), private_import(messy.payload, 0):
        build_and_fit(messy)
    assert state() == before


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
