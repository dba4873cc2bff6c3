"""Running one unit on a worker: making its fits, and scoring their predictions."""

import hashlib
import time
from collections.abc import Sequence

import numpy as np

from ensdist.engine.fit.fitting import Configuration, FaultError, Fitted, OnFit
from ensdist.engine.fit.inner_scores import first_score, inner_score, join_inner, select_ensemble
from ensdist.engine.fit.problem import Problem
from ensdist.engine.fit.units import (
    Candidate,
    Fault,
    Mix,
    Mixed,
    Outcome,
    Scored,
    Trial,
    Tuned,
    Unit,
    fault_from,
)
from ensdist.models.methods.method import Method
from ensdist.models.user_code.processes import CrashError
from ensdist.protocol import Role
from ensdist.protocol.search.racing import is_behind
from ensdist.tasks import Predicted, Prediction
from ensdist.tasks.metrics.diversity import kappa_error
from ensdist.tasks.scoring import Predictions, Scores, score_predictions


def attempt(
    problem: Problem, method: Method, unit: Unit, on_fit: OnFit = lambda pid: None
) -> Outcome:
    """Run a unit. An exception, or a crash of a user's code, becomes a `Fault`."""
    try:
        if isinstance(unit, Mix):
            return _mix(problem, unit)
        configuration = Configuration(problem, method, unit.candidate, on_fit)
        if isinstance(unit, Candidate):
            return _tune(configuration, unit)
        if method.is_imported:
            return _score_imported(problem, unit)
        return _score_outer_fit(configuration, unit)
    except FaultError as failure:
        return failure.args[0]
    except CrashError as crash:
        return Fault("crash", str(crash))
    except (Exception, SystemExit) as error:
        return fault_from(error)


def _tune(configuration: Configuration, unit: Candidate) -> Tuned:
    problem = configuration.problem
    metric = problem.tune_metric()
    inner_fits = configuration.fit_inner(
        unit.repeat, unit.fold, predict_test=unit.keep, reads=metric.reads
    )
    fits, first = [next(inner_fits)], None
    if configuration.method.races:
        first = first_score(problem, unit.repeat, unit.fold, fits[0].output.predicted)
    if goes_on := not is_behind(first, unit.to_reach, metric.direction):
        fits += inner_fits
    predicted = [fitted.output.predicted for fitted in fits]
    return Tuned(
        score=inner_score(problem, unit.repeat, unit.fold, predicted) if goes_on else (),
        digest=hashlib.sha256(b"".join(each.content for each in predicted)).hexdigest()[:16],
        seconds=sum(fitted.seconds + fitted.test_seconds for fitted in fits),
        cpu_seconds=sum(fitted.cpu_seconds for fitted in fits),
        files=configuration.files,
        kept=_kept(problem, unit, fits) if unit.keep and goes_on else None,
        predict_seconds=sum(fitted.test_seconds for fitted in fits),
        defaults=fits[0].defaults,
        first_score=first,
    )


def _kept(problem: Problem, unit: Candidate, fits: Sequence[Fitted]) -> Predictions | Fault:
    """Gather what an ensemble needs of a candidate's inner fits."""
    tests = []
    for fitted in fits:
        if isinstance(fitted.test, Fault):
            return fitted.test
        if fitted.test is not None:
            tests.append(fitted.test)
    mean = problem.task.prediction.mean
    # The mean of a single prediction keeps only the part of it that can be averaged.
    predicted = [mean([fitted.output.predicted]) for fitted in fits]
    held, rows = join_inner(problem, unit.repeat, unit.fold, predicted)
    # Inner splits of all rows, as `refit` makes them, leave no test rows.
    return Predictions(mean(tests) if tests else held[:0], held, rows)


def _score_outer_fit(configuration: Configuration, trial: Trial) -> Scored:
    problem, place = configuration.problem, (trial.repeat, trial.fold)
    data, fitted = configuration.fit_outer(*place)
    holdout = problem.splits.holdout
    n_test = len(data.unseen) - len(holdout)
    # Without a holdout, calibrators learn from inner fits. Making the winner's again costs less
    # than keeping every candidate's predictions until the winner is known.
    inner = []
    if problem.is_calibrated and not holdout.size:
        inner = list(configuration.fit_inner(*place, problem.protocol.sizes))

    def predictions_at(size: int | None) -> Predictions:
        predicted = fitted.at_size(size)
        if not inner:
            return Predictions(predicted[:n_test], predicted[n_test:], holdout)
        held = join_inner(problem, *place, [each.at_size(size) for each in inner])
        return Predictions(predicted, *held)

    diagnostics = _diagnostics(problem, trial, fitted.cpu_seconds, fitted.predict_seconds)
    diagnostics["n_members"] = fitted.n_members
    if (votes := fitted.output.votes) is not None:
        y_test = problem.dataset.y[data.unseen[:n_test]]
        diagnostics["kappa"], diagnostics["member_error"] = kappa_error(votes[:, :n_test], y_test)
    sizes = [s for s in fitted.output.by_size if all(s in each.output.by_size for each in inner)]
    predictions = predictions_at(None)
    return Scored(
        scores=_scores(problem, trial, predictions),
        diagnostics=diagnostics,
        predictions=predictions,
        output=fitted.output.output if problem.dataset.classes else None,
        seconds=sum(each.seconds for each in (fitted, *inner)),
        curves={size: _scores(problem, trial, predictions_at(size)) for size in sizes},
        files=configuration.files,
    )


def _score_imported(problem: Problem, trial: Trial) -> Scored:
    imported = problem.imported[trial.method]
    test, seconds = imported[trial.repeat, trial.fold]
    predictions = Predictions.of_test_rows(test)
    diagnostics = _diagnostics(problem, trial, seconds, np.nan)
    output = "predict" if all(_is_one_hot(each) for each, _ in imported.values()) else None
    return Scored(_scores(problem, trial, predictions), diagnostics, predictions, output)


def _is_one_hot(prediction: Prediction) -> bool:
    """Whether these are probabilities that only stand for predicted classes."""
    return isinstance(prediction, Predicted) and bool(np.isin(prediction.proba, (0, 1)).all())


def _mix(problem: Problem, unit: Mix) -> Mixed:
    started = time.thread_time()
    weights, predictions, score = select_ensemble(problem, unit.repeat, unit.fold, unit.predictions)
    diagnostics = _diagnostics(problem, unit, time.thread_time() - started, 0.0)
    diagnostics["n_members"] = float(np.count_nonzero(weights))
    if not problem.is_calibrated:
        predictions = Predictions.of_test_rows(predictions.test)
    scored = Scored(_scores(problem, unit, predictions), diagnostics, predictions)
    return Mixed(weights, score, scored)


def _scores(problem: Problem, unit: Trial | Mix, predictions: Predictions) -> Scores:
    test_rows = problem.splits.rows(unit.repeat, unit.fold, Role.TEST)
    metrics = problem.metrics().values()
    return score_predictions(
        predictions, problem.dataset.y, test_rows, metrics, problem.calibrations
    )


def _diagnostics(
    problem: Problem, unit: Trial | Mix, fit_seconds: float, predict_seconds: float
) -> dict[str, float]:
    roles = problem.splits.role[unit.repeat, unit.fold]
    return {
        "fit_seconds": fit_seconds,
        "predict_seconds": predict_seconds,
        "n_train": float(np.count_nonzero(roles == Role.TRAIN)),
        "n_test": float(np.count_nonzero(roles == Role.TEST)),
    }
