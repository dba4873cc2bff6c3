"""New calibrations and metrics for finished trials, from their stored probabilities."""

import logging
import math
import pkgutil
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import xarray as xr

from ensdist.cube import CALIBRATIONS, DIAGNOSTICS, METRICS, SCORE_DIMS, Variable
from ensdist.errors import InputError, suggest
from ensdist.methods.resolving import find_code
from ensdist.methods.sources import activate
from ensdist.metrics import SCORERS, Predicted, Scorer, calibrate
from ensdist.metrics.scores import Labels, Probabilities
from ensdist.store import StoreLike, open_cube, open_predictions, read_manifest
from ensdist.store.location import locate
from ensdist.store.writer import Writer

log = logging.getLogger(__name__)

_TAKEN = {*SCORE_DIMS, "status", "method", "records", *(v.name for v in (*METRICS, *DIAGNOSTICS))}


def rescore(
    store: StoreLike,
    *,
    calibration: str | None = None,
    metric: str | Scorer | None = None,
    direction: str | None = None,
    name: str | None = None,
) -> xr.Dataset:
    """Add a calibration or a metric to a store with no refit, and return its cube.

    Parameters
    ----------
    calibration
        "none", "isotonic" or "platt".
    metric
        A function, "module:function" or "file.py:function". It is called for each fold as
        `metric(y, proba)`, with `y` (rows,) positions in the classes and `proba` (rows, classes).
        If it rejects two columns, it is given the positive class's alone.
    direction
        Whether "higher" or "lower" values of the metric are better.
    name
        The metric's name in the cube; by default the function's.
    """
    manifest = read_manifest(store)
    if calibration is None and metric is None:
        raise InputError("Nothing to add. Give --calibration NAME, or --metric with --direction.")
    if calibration is not None and calibration not in CALIBRATIONS:
        hint = suggest(calibration, CALIBRATIONS)
        raise InputError(f"There is no calibration {calibration!r}. {hint}")
    if calibration not in (None, "none") and not manifest.protocol["holdout"]:
        raise InputError(
            f"Store {store} was run with holdout = 0, so it has no rows to learn a calibration on. "
            "Run the study with a holdout."
        )
    added = None if metric is None else _metric(metric, direction, name)
    with Writer(locate(store)) as writer:
        if calibration is not None and calibration not in writer.manifest.calibrations:
            add_calibrations(writer, [calibration])
        if added is not None:
            _add_metric(writer, *added)
    return open_cube(store)


def add_calibrations(writer: Writer, names: Sequence[str]) -> None:
    log.info("Scoring the finished trials under %s.", " and ".join(names))
    calibrations = [*writer.manifest.calibrations, *names]
    manifest = writer.manifest.model_copy(update={"calibrations": calibrations})
    writer.scores.make_room(manifest)
    for dataset in manifest.datasets:
        for metric, cells in _scores(writer, dataset, names, SCORERS).items():
            writer.put_scores(dataset, metric, cells)
    writer.describe(manifest)
    for name in manifest.added_metrics:
        log.warning("%s is not scored under the new calibration until it is added again.", name)


def _add_metric(writer: Writer, variable: Variable, scorer: Scorer, reference: str) -> None:
    manifest, name = writer.manifest, variable.name
    # All is computed first, so that a metric that fails half-way leaves the store as it was.
    scores = {
        dataset: _scores(writer, dataset, manifest.calibrations, {name: scorer})[name]
        for dataset in manifest.datasets
    }
    others = {key: value for key, value in manifest.added_metrics.items() if key != name}
    writer.describe(manifest.model_copy(update={"added_metrics": others}))
    writer.scores.add_metric(variable)
    for dataset, cells in scores.items():
        writer.put_scores(dataset, name, cells)
    writer.describe(manifest.model_copy(update={"added_metrics": others | {name: reference}}))


def _scores(
    writer: Writer, dataset: str, calibrations: Sequence[str], scorers: Mapping[str, Scorer]
) -> dict[str, dict[tuple[str, str, int, int], float]]:
    scores: dict[str, dict[tuple[str, str, int, int], float]] = defaultdict(dict)
    for (method, repeat, fold), y, test, seen, seen_y in _finished(writer, dataset):
        for calibration in calibrations:
            proba = calibrate(calibration, Predicted(test), Predicted(seen), seen_y).proba
            for name, scorer in scorers.items():
                scores[name][method, calibration, repeat, fold] = scorer(y, proba)
    return scores


def _finished(writer: Writer, dataset: str) -> Iterator[tuple]:
    """For each finished trial: (method, repeat, fold), y, proba, and the holdout's proba and y."""
    predictions = None
    for name, done in writer.finished_trials(dataset).items():
        if predictions is None:
            predictions = open_predictions(writer.location.url, dataset)
            y, folds = predictions.y.values.astype(np.intp), predictions.fold.values
        method = writer.manifest.methods[name]
        own = predictions.sel(algorithm=method.algorithm, base=method.base)
        proba, holdout_proba = own.proba.values, own.holdout_proba.values
        for repeat, fold in done:
            test = folds[repeat] == fold
            held = holdout_proba[repeat, fold], y[folds[0] < 0]
            yield (name, repeat, fold), y[test], proba[repeat, test], *held


def _metric(
    metric: str | Scorer, direction: str | None, name: str | None
) -> tuple[Variable, Scorer, str]:
    if direction not in ("higher", "lower"):
        raise InputError("A metric needs --direction higher or lower, to say which is better.")
    if isinstance(metric, str):
        reference, function = metric, _imported(metric)
    else:
        own_name = getattr(metric, "__name__", type(metric).__name__)
        reference, function = f"{metric.__module__}:{own_name}", metric
    name = name or re.split(r"[:.]", reference)[-1]
    if not re.fullmatch(r"[A-Za-z]\w{0,63}", name, re.ASCII) or name.lower() in _TAKEN:
        raise InputError(
            f"{name!r} cannot name a new metric: it is taken, or is more than letters, digits and "
            "underscores. Give another with --name."
        )
    return Variable(name, name, direction), _guarded(function, reference), reference


def _imported(reference: str) -> Scorer:
    try:
        importable, sources, _ = find_code(reference, Path.cwd())
        activate(sources)
        return pkgutil.resolve_name(importable)
    except InputError as error:
        raise InputError(f"Metric {reference}: {error}") from None
    except Exception as error:
        raise InputError(
            f"Metric {reference} cannot be imported ({error!r}). Mend the name or the file."
        ) from error


def _guarded(function: Scorer, reference: str) -> Scorer:
    def scorer(y: Labels, proba: Probabilities) -> float:
        try:
            try:
                score = float(function(y.copy(), proba.copy()))
            except ValueError:
                if proba.shape[1] != 2:
                    raise
                score = float(function(y.copy(), proba[:, 1].copy()))
        except Exception as error:
            raise InputError(
                f"Metric {reference} failed ({error!r}), and was not added. It is called with "
                f"labels {y.shape} and probabilities {proba.shape}, and should return one number."
            ) from error
        return score if math.isfinite(score) else math.nan

    return scorer
