"""Other libraries' ensembles. Those that pin other versions run in an environment of their own.

There this file is a script, which answers each pickled request on its standard input.
"""

import os
import pickle
import subprocess
import sys
import venv
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from timing import measure

PACKAGES = ("aeon", "scikit-learn-intelex")
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}

#: Each peer, and the method of ours that it is compared with.
NEAR = {"scikit-learn RF": "RF", "scikit-learn Bagging": "Bag", "scikit-learn AdaBoost": "AdSt"}
APART = {"aeon Rotation Forest": "Rot", "intelex RF": "RF", "intelex Bagging": "Bag"}


def make_peer(name, trees):
    options = {"n_estimators": trees, "random_state": 0}
    if name.startswith("aeon"):
        from aeon.classification.sklearn import RotationForestClassifier

        return RotationForestClassifier(base_estimator=DecisionTreeClassifier(), **options)
    if name.startswith("intelex"):
        from sklearnex.ensemble import RandomForestClassifier as Forest

        return Forest(max_features="sqrt" if name.endswith("RF") else None, n_jobs=1, **options)
    kinds = {"RF": RandomForestClassifier, "Bag": BaggingClassifier, "AdSt": AdaBoostClassifier}
    return kinds[NEAR[name]](**options)


@contextmanager
def environment(folder):
    """Yields the versions in the environment in `folder`, and a way to `measure` there."""
    python = Path(folder, "Scripts" if os.name == "nt" else "bin", "python")
    if not Path(folder, "pyvenv.cfg").exists():
        venv.create(folder, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-q", *PACKAGES], check=True, stdout=sys.stderr)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([python, __file__], env=os.environ | _ONE_THREAD, **pipes) as peer:

        def measure_there(name, trees, fold):
            pickle.dump((name, trees, fold), peer.stdin)
            peer.stdin.flush()
            return pickle.load(peer.stdout)

        yield pickle.load(peer.stdout), measure_there


def _serve():
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    answer = {name: version(name) for name in (*PACKAGES, "scikit-learn")}
    warm = set()
    while True:
        pickle.dump(answer, answers)
        answers.flush()
        if not sys.stdin.buffer.peek(1):
            return
        name, trees, fold = pickle.load(sys.stdin.buffer)
        if name not in warm:  # loading and compiling are not timed, as ours are not
            measure(make_peer(name, 2), fold)
            warm.add(name)
        answer = measure(make_peer(name, trees), fold)


if __name__ == "__main__":
    _serve()
