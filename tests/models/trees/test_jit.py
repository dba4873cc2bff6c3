"""Compiling and caching, tried on a toy package with a copy of `jit`: ours takes a minute."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ensdist.models.trees import compiler, jit
from ensdist.models.trees.simd import lanes, routines

pytestmark = pytest.mark.system

ROUTINE = "from toy.routines import routine\n@routine\ndef step(x):\n    return x + {}\n"
KERNEL = """
from toy.jit import kernel
from toy.neighbour import step
@kernel
def answer(x: int) -> int:
    return step(x)
"""
REPORT = """
from toy import answer, jit
print(answer(40), len(answer.dispatcher.stats.cache_hits))
"""


@pytest.fixture
def toy(tmp_path):
    package = tmp_path / "toy"
    package.mkdir()
    for module in (compiler, jit, lanes, routines):
        source = Path(module.__file__)
        text = source.read_text().replace("ensdist.models.trees", "toy").replace("toy.simd", "toy")
        (package / source.name).write_text(text)
    (package / "__init__.py").write_text(KERNEL)
    (package / "neighbour.py").write_text(ROUTINE.format(1))
    return package


def start(toy, code=REPORT):
    home = str(toy.parent / "home")
    env = os.environ | {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-B", "-c", code]
    return subprocess.Popen(command, cwd=toy.parent, env=env, stdout=subprocess.PIPE, text=True)


def report(process):
    """The kernel's answer, and how often it came from the cache."""
    return process.communicate()[0].split()


def test_of_processes_that_start_together_one_compiles(toy):
    reports = [report(process) for process in [start(toy) for _ in range(3)]]
    assert sorted(reports) == [["41", "0"], ["41", "1"], ["41", "1"]]


def test_the_cache_serves_until_a_neighbouring_file_is_edited(toy):
    assert report(start(toy)) == ["41", "0"]
    assert report(start(toy)) == ["41", "1"]
    (toy / "neighbour.py").write_text(ROUTINE.format(2))
    assert report(start(toy)) == ["42", "0"]
    assert len(list(toy.glob("__pycache__/*.nbi"))) == 1


def test_compiling_is_announced_and_can_be_seen_from_another_process(toy):
    code = """
import logging, subprocess, sys
from contextlib import ExitStack
from toy import answer, jit
logging.basicConfig(level="INFO", stream=sys.stdout)
answer(1)
ask = [sys.executable, "-B", "-c", "from toy import jit; print(jit.is_compiling())"]
with ExitStack() as stack:
    jit._lock_cache("answer", stack)
    print(subprocess.check_output(ask, text=True).strip())
print(jit.is_compiling())
"""
    cold, warm = (report(start(toy, code)) for _ in range(2))
    assert "Compiling" in cold[0] and cold[-2:] == warm == ["True", "False"]


def test_one_version_of_a_kernel_compiles_while_another_is_locked(toy):
    (toy / "__init__.py").write_text(KERNEL.replace("x: int", "x: int | float"))
    ask = "from toy import answer; print(answer(1.5), len(answer.dispatcher.stats.cache_hits))"
    code = f"""
import subprocess, sys
from contextlib import ExitStack
from toy import answer, jit
answer(1)
with ExitStack() as stack:
    jit._lock_cache("answer_int", stack)
    subprocess.run([sys.executable, "-B", "-c", {ask!r}], timeout=60)
"""
    assert report(start(toy, code)) == ["2.5", "0"]
    assert sorted(path.name for path in toy.glob("__pycache__/*.lock")) == [
        "answer_float.lock",
        "answer_int.lock",
    ]
    assert len(list(toy.glob("__pycache__/*.nbi"))) == 2


def test_a_failed_compilation_leaves_numba_and_the_garbage_collector_as_they_were(toy):
    (toy / "neighbour.py").write_text(ROUTINE.format("'text'"))
    code = """
import gc, numba
from numba.np import arrayobj
from toy import answer

def state():
    return gc.isenabled(), arrayobj.make_array, numba.types.Function.get_call_type

before = state()
try:
    answer(1)
except numba.TypingError:
    print(state() == before)
"""
    assert report(start(toy, code)) == ["True"]


def test_an_unwritable_package_uses_the_users_cache_or_none(toy):
    # A file in the folder's place stops even root.
    (toy / "__pycache__").touch()
    assert report(start(toy)) == ["41", "0"]
    assert len(list(toy.parent.glob("home/**/*.nbi"))) == 1
    shutil.rmtree(toy.parent / "home")
    (toy.parent / "home").touch()
    assert report(start(toy)) == ["41", "0"]


def test_a_cache_that_cannot_be_locked_is_left_alone(toy):
    (toy / "__pycache__" / "answer.lock").mkdir(parents=True)
    assert report(start(toy)) == ["41", "0"]
    assert not list(toy.glob("__pycache__/*.nbi"))


def test_making_an_estimator_compiles_nothing():
    code = (
        "from ensdist.estimators import make_estimator; from ensdist.models.trees import jit;"
        "make_estimator('RotbET'); print({len(k.dispatcher.signatures) for k in jit._kernels})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "{0}"


def test_a_model_compiles_all_that_its_fit_will_call_and_no_other_grower():
    code = """
import numpy as np
from scipy import sparse
from ensdist.estimators import make_estimator
from ensdist.models.trees import jit
from ensdist.models.trees.growth import loop

def count():
    return sum(len(kernel.dispatcher.signatures) for kernel in jit._kernels)

rng = np.random.default_rng(0)
dense, wide = rng.normal(size=(3000, 5)), sparse.random_array((3000, 3000), density=0.001)
for label, n_classes, X in [
    ("RF", 2, dense), ("RotbET", 2, dense), ("Logb", 3, dense), ("RF", 2, wide.toarray()),
    ("Vad", 2, wide.tocsr()),
]:
    model = make_estimator(label, n_estimators=2)
    model.compile(n_classes, X)
    before = count()
    model.fit(X, rng.integers(n_classes, size=3000)).answer(X, [1])
    print(count() - before, len(loop.grow_random.dispatcher.signatures))
"""
    lines = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    assert lines == ["0 0", "0 1", "0 1", "0 1", "0 1"]


def test_a_cpu_without_wide_vectors_gives_the_same_bits(tmp_path):
    """Shipped results are recomputed, and reused, on other machines than their own."""
    code = """
import hashlib
import numpy as np
from ensdist.estimators import make_estimator
from ensdist.models.trees.simd.lanes import LANES

rng = np.random.default_rng(0)
X, noise = rng.normal(size=(2000, 21)), rng.normal(size=2000)
print(LANES)
for label, n_classes, table in [
    ("RF", 2, X), ("RF", 5, X > 0), ("Bag", 2, X.round()), ("Rot", 5, X * (X > 1))
]:
    y = (X[:, 0] + noise).astype(int) % n_classes
    model = make_estimator(label, n_estimators=3, random_state=0).fit(table, y)
    print(hashlib.sha256(model.predict_proba(table + 0.1).tobytes()).hexdigest())
"""
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": tmp_path}
    (_, *here), (width, *there) = (
        subprocess.check_output([sys.executable, "-c", code], env=env, text=True).split()
        for env in (os.environ, os.environ | plain)
    )
    assert width == "8" and len(here) == 4 and here == there
