"""The final model: one method of a study, tuned as there and fitted on all rows of a dataset."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real

import numpy as np
from scipy.sparse import issparse
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from ensdist.data import Reference
from ensdist.engine.fit import Problem
from ensdist.engine.fit.final_model import (
    Encoding,
    FinalClassifier,
    FinalModel,
    FinalPipeline,
    FinalRegressor,
    FittedMember,
    Preparation,
    predict_together,
)
from ensdist.engine.fit.level_pairs import LevelPairs, level_pairs
from ensdist.engine.plan.manifests import manifest_of
from ensdist.engine.plan.staleness import edited_files
from ensdist.engine.run.final_choice import FinalMember, choose_on_all_rows, out_of_fold
from ensdist.errors import InputError, StaleError, suggest
from ensdist.models.methods.building import build, tasks_of
from ensdist.models.methods.method import Method
from ensdist.models.user_code.in_process import private_import
from ensdist.protocol import derive_seed, encode
from ensdist.protocol.search.rules import all_members
from ensdist.store import StoreLike, read_manifest, read_searches
from ensdist.store.schema.dependencies import differences
from ensdist.store.schema.manifest import Manifest
from ensdist.study import ResolvedStudy, StudyLike, read_study, resolve_study
from ensdist.study.methods import how_to_run
from ensdist.tasks import CLASSIFICATION, TASKS, Predicted
from ensdist.tasks.calibration import Calibrator, fit_calibrator

#: This many rows are enough to show whether a model's probabilities follow its scores.
_SAMPLE_ROWS = 1_000


def refit(
    study: StudyLike,
    store: StoreLike,
    dataset: str,
    method: str,
    calibration: str | None = None,
    threshold: float | None = None,
) -> Pipeline:
    """Fit one method of a study on all rows of one of its datasets, in this process.

    With a holdout, the parameters are those that the study chose. Without one, each fold chose its
    own, so the same search is run once more, on inner splits of all rows. The same goes for the
    pick of a `best_of` method and the weights of an ensemble.

    Parameters
    ----------
    study, store
        As given to `run`. They must agree, or the store's scores would not be this model's.
    dataset, method
        Their names in the results.
    calibration
        "isotonic" or "platt". As in the study, it is learnt from predictions of rows that the
        predicting model was not fitted on.
    threshold
        For two classes: predict the positive one where its probability, after any calibration, is
        at least this. `decision.choose_threshold` finds one.

    Returns
    -------
    sklearn.pipeline.Pipeline
        It takes the path of a file, which it reads as the study read its data, or a frame with
        the file's columns. It predicts the user's own labels, or values for regression. It has
        `feature_names_in_` and, for classes, `positive_class_` and `positive_column_`. Its last
        step has `estimator_` and `best_params_`, or `members_` for an ensemble. `joblib.dump`
        saves it with the text of the user's modules.
    """
    resolved = _narrowed(study, dataset, method)
    manifest, reference = manifest_of(resolved), resolved.datasets[dataset]
    _check_options(reference, calibration, threshold)
    stored = read_manifest(store)
    if dataset not in stored.datasets or method not in stored.methods:
        raise InputError(f"Store {store} has no {method} on {dataset}. Run the study first.")
    _refuse_disagreement(store, stored, manifest, resolved, method)
    unable = _unable(stored, resolved, method)
    problem = Problem(
        reference.load(),
        resolved.splits(dataset),
        resolved.protocol,
        max_features=manifest.max_features(dataset),
        own_metrics=resolved.metrics,
    )
    chosen = _stored_winner(store, dataset, method)
    chosen = chosen or choose_on_all_rows(problem, resolved.methods, method, unable)
    members = [_fit(problem, reference, resolved.methods[each.method], each) for each in chosen]

    model: FinalModel
    if problem.task is CLASSIFICATION:
        calibrator = _calibrator(calibration, problem, resolved.methods, chosen, members)
        model = FinalClassifier(members, calibrator, threshold)
    else:
        model = FinalRegressor(members)
    preparation = Preparation(members, problem.dataset.is_sparse)
    return FinalPipeline([("preparation", preparation), ("model", model)])


def _narrowed(study: StudyLike, dataset: str, name: str) -> ResolvedStudy:
    """Resolve one dataset, and one method with its members. No other data are read."""
    narrowed = copy.copy(read_study(study))
    specs = {spec.name: spec for spec in narrowed._datasets}
    if dataset not in specs:
        raise InputError(f"The study has no dataset {dataset!r}. {suggest(dataset, specs)}")
    methods = {method.name: method for method in narrowed._methods()}
    reused = narrowed._baselines.manifest.methods if narrowed._baselines else {}
    if name not in methods and name in reused:
        raise InputError(
            f"{name} is only among the baselines, of which the study has the results and not the "
            f"code. {how_to_run(name, reused)}"
        )
    if name not in methods:
        raise InputError(f"The study has no method {name!r}. {suggest(name, methods)}")
    if methods[name].is_imported:
        raise InputError(
            f"{name} was run elsewhere, and ensdist has only its predictions. Fit it on all rows "
            "with the program that made them."
        )
    # A metric that the study states may be meant for its datasets of another task.
    narrowed._datasets, narrowed._stated = [specs[dataset]], frozenset()
    needed = {each: methods[each] for each in (*all_members(methods, name), name)}
    resolved = resolve_study(narrowed, with_methods=False)
    return replace(resolved, methods=needed, methods_on={dataset: list(needed)})


def _check_options(dataset: Reference, calibration: str | None, threshold: float | None) -> None:
    known = CLASSIFICATION.calibrations
    if calibration is not None and calibration not in known:
        raise InputError(f"There is no calibration {calibration!r}. {suggest(calibration, known)}")
    if calibration is not None and calibration not in TASKS[dataset.task].calibrations:
        raise InputError(
            f"Dataset {dataset.name!r} is for {dataset.task}, which has no probabilities to "
            "calibrate. Leave out `calibration`."
        )
    if threshold is None:
        return
    if len(dataset.classes) != 2:
        kind = f"has {len(dataset.classes)}" if dataset.classes else f"is for {dataset.task}"
        raise InputError(
            f"A threshold decides between two classes, but dataset {dataset.name!r} {kind}. Leave "
            "out `threshold`."
        )
    if isinstance(threshold, bool) or not isinstance(threshold, Real) or not 0 <= threshold <= 1:
        raise InputError(
            f"threshold = {threshold!r:.60} is not a probability. Give one number from 0 to 1, "
            "such as a method's `threshold` from decision.choose_threshold."
        )


def _refuse_disagreement(
    store: StoreLike, stored: Manifest, manifest: Manifest, study: ResolvedStudy, name: str
) -> None:
    (dataset,) = study.datasets
    reasons = differences(stored, manifest, dataset, name)
    for method in study.methods.values():
        reasons = reasons or edited_files(stored, method)
    if reasons:
        raise StaleError(
            f"The scores of {name} on {dataset} in store {store} are not this study's: "
            f"{'; '.join(reasons)}. Undo the change, or run the study with --rerun-stale."
        )


def _unable(stored: Manifest, study: ResolvedStudy, name: str) -> list[str]:
    """List the members that cannot do the dataset's task, and refuse a method that has no other."""
    (dataset,) = study.datasets.values()
    tasks = {record.task for record in stored.datasets.values()}
    fitted = [method for method in study.methods.values() if method.is_fitted]
    unable = [method.name for method in fitted if dataset.task not in tasks_of(method, tasks)]
    if len(unable) == len(fitted):
        raise InputError(
            f"{name} cannot do {dataset.task}, so the study did not run it on {dataset.name}. "
            "Choose another method."
        )
    return unable


def _stored_winner(store: StoreLike, dataset: str, method: str) -> list[FinalMember]:
    """The candidate that won on the holdout. The list is empty if there was no such search."""
    for search in read_searches(store).get(dataset, ()):
        if search.method == method and search.repeat is None and search.best is not None:
            return [FinalMember(method, search.best, 1.0)]
    return []


def _fit(
    problem: Problem, reference: Reference, method: Method, member: FinalMember
) -> FittedMember:
    data, rows = problem.dataset, np.arange(len(problem.dataset.y))
    features = medians = None
    if problem.form(method) == "columns":
        X = data.X.copy() if issparse(data.X) else data.frame()
    else:
        features = problem.features(rows)
        medians = SimpleImputer(strategy="median", keep_empty_features=True).fit(data.X).statistics_
        X = encode(data.X, features, np.ones(len(rows), dtype=bool))
    seed = derive_seed(problem.protocol.seed, data.name, method.seed_name, "refit")
    with private_import(method.payload, seed):
        estimator = build(method, member.candidate, seed, data.task)
        form = problem.training(rows).fit(estimator, X)
    # A raw method is told of a new level by a missing cell, and deals with that in its own way.
    pairs = LevelPairs() if method.raw else level_pairs(data.X, data.levels, features)
    encoding = Encoding(reference.layout, features, medians, pairs)
    return FittedMember(
        method, member.candidate, member.weight, estimator, data.task, encoding, form
    )


def _calibrator(
    name: str | None,
    problem: Problem,
    methods: Mapping[str, Method],
    chosen: list[FinalMember],
    members: Sequence[FittedMember],
) -> Calibrator | None:
    if name is None or name == "none":
        return None
    rows, held = out_of_fold(problem, methods, chosen)
    data = problem.dataset
    sample = predict_together(members, data.X[:: 1 + len(data.y) // _SAMPLE_ROWS])
    assert isinstance(sample, Predicted) and isinstance(held, Predicted)
    return fit_calibrator(name, sample, held, data.y[rows])
