"""Fitting and scoring one unit, in this process."""

import time
import traceback
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ensdist.methods import Method, build
from ensdist.metrics import SCORERS, Predicted, calibrate, kappa_error
from ensdist.protocol import derive_seed
from ensdist.trial.predicting import Prediction, predict
from ensdist.trial.problem import Problem, Split
from ensdist.trial.units import Fault, Outcome, Scored, Trial, Tuned, Unit

_OUR_FRAMES = tuple(str(Path(__file__).parents[1] / folder) for folder in ("trial", "methods"))
_MAX_TEXT = 4_000


def attempt(
    problem: Problem, method: Method, unit: Unit, on_fit: Callable[[], None] = lambda: None
) -> Outcome:
    """Run a unit; an exception becomes a `Fault`. `on_fit` is called as the clock starts."""
    try:
        return _run(problem, method, unit, on_fit)
    except MemoryError as error:
        return Fault("memory", f"ran out of memory: {error}", _frames(error))
    except Exception as error:
        return Fault("exception", f"{type(error).__name__}: {error}"[:_MAX_TEXT], _frames(error))


def _run(problem: Problem, method: Method, unit: Unit, on_fit: Callable[[], None]) -> Outcome:
    split = problem.split(unit, raw=method.raw)
    X_train, y_train, X_unseen = split.X_train, split.y_train, split.X_unseen
    if method.foreign:  # it may work in place
        X_train, y_train, X_unseen = X_train.copy(), y_train.copy(), X_unseen.copy()
    # All candidates of a grid get one seed, so that they differ by their parameters alone.
    where = (unit.repeat, unit.fold) if isinstance(unit, Trial) else ("tuning",)
    seed = derive_seed(problem.protocol.seed, problem.dataset.name, method.name, *where)
    estimator = build(method, unit.candidate, seed)

    on_fit()
    started = time.perf_counter()
    estimator.fit(X_train, y_train)
    prediction = predict(estimator, X_unseen, len(problem.dataset.classes))
    seconds = time.perf_counter() - started

    if isinstance(unit, Trial):
        return _score(problem, split, prediction, getattr(estimator, "n_members_", np.nan), seconds)
    acc, rms = (SCORERS[name](split.y_holdout, prediction.proba) for name in ("acc", "rms"))
    return Tuned(acc, rms, seconds)


def _score(
    problem: Problem, split: Split, prediction: Prediction, n_members: float, seconds: float
) -> Scored:
    y = split.y_test
    test, seen = map(Predicted, np.split(prediction.proba, [len(y)]))
    scores = {}
    for calibration in problem.calibrations:
        calibrated = calibrate(calibration, test, seen, split.y_holdout).proba
        scores[calibration] = {name: scorer(y, calibrated) for name, scorer in SCORERS.items()}
    diagnostics = {"fit_seconds": seconds, "n_members": float(n_members)}
    if prediction.votes is not None:
        centroid = kappa_error(prediction.votes[:, : len(y)], y)
        diagnostics["kappa"], diagnostics["member_error"] = centroid
    return Scored(scores, diagnostics, test, seen, split.holdout_rows, prediction.output, seconds)


def _frames(error: Exception) -> str:
    """The traceback from where the estimator's own code begins."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((*_OUR_FRAMES, "<frozen"))
    ]
    lines = [*traceback.format_list(frames), *traceback.format_exception_only(error)]
    return "".join(lines)[-_MAX_TEXT:]
