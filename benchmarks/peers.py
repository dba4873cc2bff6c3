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

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from timing import measure

PACKAGES = ("aeon", "scikit-learn-intelex", "ydf")
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}

#: Methods of ours that have another peer on the paper's data.
ON_THE_PAPER = dict.fromkeys(("RF", "Bag", "AdSt"), "scikit-learn") | {"Rot": "aeon"}


def make_peer(who, method, trees, task="classification"):
    options = {"n_estimators": trees, "random_state": 0}
    if who == "aeon":
        from aeon.classification.sklearn import RotationForestClassifier

        return RotationForestClassifier(base_estimator=DecisionTreeClassifier(), **options)
    if who == "intelex" and task == "regression":
        from sklearnex.ensemble import RandomForestRegressor as Forest

        return Forest(max_features=1 / 3 if method == "RF" else None, n_jobs=1, **options)
    if who == "intelex":
        from sklearnex.ensemble import RandomForestClassifier as Forest

        return Forest(max_features="sqrt" if method == "RF" else None, n_jobs=1, **options)
    if who == "YDF":
        return _Yggdrasil(trees)
    kinds = {"RF": RandomForestClassifier, "Bag": BaggingClassifier, "AdSt": AdaBoostClassifier}
    return kinds[method](**options)


class _Yggdrasil:
    """YDF's random forest, with unpruned trees whose leaf frequencies are averaged."""

    def __init__(self, trees):
        import ydf

        ydf.verbose(0)
        self.learner = ydf.RandomForestLearner(
            label="y",
            num_trees=trees,
            num_candidate_attributes=0,
            max_depth=-1,
            min_examples=1,
            winner_take_all=False,
            compute_oob_performances=False,
            num_threads=1,
        )

    def fit(self, X, y):
        self.model = self.learner.train({"x": X, "y": y})
        return self

    def predict_proba(self, X):
        proba = self.model.predict({"x": X}, num_threads=1)
        proba = np.column_stack([1 - proba, proba]) if proba.ndim == 1 else proba
        return proba[:, np.argsort(np.array(self.model.label_classes(), int))]


@contextmanager
def environment(folder):
    """Yields the versions in the environment in `folder`, and a way to `measure` there."""
    python = Path(folder, "Scripts" if os.name == "nt" else "bin", "python")
    if not Path(folder, "pyvenv.cfg").exists():
        venv.create(folder, with_pip=True)
        subprocess.run(
            [python, "-m", "pip", "install", "-q", *PACKAGES], check=True, stdout=sys.stderr
        )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([python, __file__], env=os.environ | _ONE_THREAD, **pipes) as peer:

        def measure_there(*race):
            pickle.dump(race, peer.stdin)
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
        who, method, trees, fold = pickle.load(sys.stdin.buffer)
        if (who, fold.task) not in warm:  # loading and compiling are not timed, as ours are not
            measure(make_peer(who, method, 1, fold.task), fold)
            warm.add((who, fold.task))
        answer = measure(make_peer(who, method, trees, fold.task), fold)


if __name__ == "__main__":
    _serve()
