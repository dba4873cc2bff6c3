"""Telling whether stored trials are stale: the study as it is would not give them again."""

from itertools import starmap

import numpy as np

from ensdist.data import Reference
from ensdist.models.algorithms.corrections import CORRECTIONS
from ensdist.models.methods.method import Method
from ensdist.models.user_code.watching import as_they_are, differing_files
from ensdist.protocol import Role, make_splits
from ensdist.protocol.drawing import Rows
from ensdist.protocol.search.rules import fitted_members
from ensdist.store import StoreLike
from ensdist.store.read.predictions import read_trials
from ensdist.store.schema.dependencies import differences
from ensdist.store.schema.manifest import Manifest
from ensdist.tasks import TASKS, Predicted
from ensdist.tasks.calibration import was_reversed


def as_it_would_be(old: Manifest, wanted: Manifest) -> Manifest:
    """The study's manifest, with the store's other datasets and methods under its protocol."""
    return wanted.model_copy(
        update={
            "datasets": old.datasets | wanted.datasets,
            "methods": old.methods | wanted.methods,
            "calibrations": list(dict.fromkeys([*old.calibrations, *wanted.calibrations])),
        }
    )


def edited_files(old: Manifest, method: Method) -> list[str]:
    """What has happened to the files that a method's stored fits read; empty if nothing has."""
    if method.payload is None or method.name not in old.methods:
        return []
    files = old.methods[method.name].files
    return differing_files(files, as_they_are(files, method.payload))


def stale_reason(store: StoreLike, old: Manifest, new: Manifest, dataset: str, method: str) -> str:
    """Say why a method's trials on a dataset are stale, if so. `new` is from `as_it_would_be`."""
    reasons = differences(old, new, dataset, method) or _lacks(old, new, dataset, method)
    reasons = reasons or _reversals(store, old, dataset, method)
    return "; ".join(reasons) or old.methods[method].faults.get(dataset, "")


def mistaken_levels(old: Manifest, new: Manifest, dataset: Reference) -> dict[str, str]:
    """Give the methods whose stored fits lack the correction "levels" and need it, with the reason.

    A fit needs it if a row that it predicted had neither of the two levels that a column had in
    its training rows. Only an older store's datasets have to be loaded to find that out.
    """
    record = old.datasets.get(dataset.name)
    if record is None or not record.may_mistake_levels or differences(old, new, dataset.name):
        return {}
    from ensdist.engine.fit import Problem  # Planning otherwise does without scikit-learn.

    data, splits = dataset.load(), make_splits(dataset, old.settings)
    problem = Problem(data, splits, old.settings, old.calibrations, old.max_features(dataset.name))
    members = {member for name in old.methods for member in fitted_members(old.methods, name)}
    fitted = {
        name: method
        for name, method in old.methods.items()
        if not method.raw and (method.rule is None or method.rule.kind == "default")
    }
    searched = [n for n, m in fitted.items() if m.tune or n in members or problem.is_calibrated]

    def is_mistaken(train: Rows, unseen: Rows) -> bool:
        return problem.level_pairs(train).has_neither(data.X[unseen])

    outer = (
        (splits.rows(*place, Role.TRAIN), np.r_[splits.rows(*place, Role.TEST), splits.holdout])
        for place in splits.places
    )
    inner = (rows for place in splits.places for rows in problem.inner_splits(*place))
    if any(starmap(is_mistaken, outer)):
        return dict.fromkeys(fitted, CORRECTIONS["levels"])
    if searched and any(starmap(is_mistaken, inner)):
        return dict.fromkeys(searched, CORRECTIONS["levels"])
    return {}


def _reversals(store: StoreLike, old: Manifest, dataset: str, method: str) -> list[str]:
    """Whether a calibration reversed the order of a trial's rows, as it could before 0.3."""
    record = old.methods[method]
    # Isotonic regression could do so only to a user's estimator whose outputs disagree.
    can_reverse = ("platt",) if not record.is_own else ("platt", "isotonic")
    names = [name for name in old.calibrations if name in can_reverse]
    if names and "order" not in record.corrections:
        for trial in read_trials(store, dataset, method):
            test, held = trial.test, trial.calibration
            assert isinstance(test, Predicted) and isinstance(held, Predicted)
            if any(was_reversed(name, test, held, trial.calibration_y) for name in names):
                return [CORRECTIONS["order"]]
    return []


def _lacks(old: Manifest, new: Manifest, dataset: str, method: str) -> list[str]:
    """Name what the trials lack that only a new fit can give, though their scores would stay."""
    before, after, data = old.methods[method], new.methods[method], new.datasets[dataset]
    if before.reused and not after.reused:
        return ["they were copied from the baselines, and the study now runs the method itself"]
    if sizes := sorted(set(after.sizes) - set(before.sizes)):
        return [f"they were not scored at the sizes {sizes}"]
    learnt = set(TASKS[data.task].calibrations) - {"none"}
    is_first = learnt.isdisjoint(old.calibrations) and not learnt.isdisjoint(new.calibrations)
    is_imported = after.rule is not None and after.rule.kind == "predictions"
    if is_first and not data.splits.has_holdout and not is_imported:
        return ["a calibration learns from inner predictions, which were not made"]
    return []
