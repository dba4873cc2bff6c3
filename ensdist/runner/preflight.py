"""A first fit of each user's estimator, so that a typo stops the run in seconds."""

import logging
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

from ensdist.errors import InputError
from ensdist.methods import Method
from ensdist.plan import Work
from ensdist.protocol import assign_folds
from ensdist.study import ResolvedStudy
from ensdist.trial import Child, Fault, Problem, Trial, attempt

log = logging.getLogger(__name__)

#: A fit that is still going by then has no typo that waiting would be the best way to find.
_SECONDS = 10.0
_MAX_TRIES = 12


def probe(study: ResolvedStudy, work: Work, *, in_process: bool = False) -> None:
    """Refuse a method that raises wherever it is tried. Any other trouble is a trial's failure."""
    needed = {method for _, method in work.trials} - {method for _, method in work.proven}
    with closing(Child()) as child:
        for method in study.methods.values():
            if method.foreign and method.name in needed:
                log.info("Trying %s once.", method.name)
                _try(study, method, child, in_process)


def _try(study: ResolvedStudy, method: Method, child: Child, in_process: bool) -> None:
    seconds = min(study.limits.seconds or _SECONDS, _SECONDS)
    faults = []
    for problem, trial in islice(_samples(study, method), _MAX_TRIES):
        if in_process and not (study.limits.seconds or study.limits.memory):
            outcome = attempt(problem, method, trial)
        else:
            outcome = child.attempt(problem, method, trial, seconds, study.limits.memory)
        if not isinstance(outcome, Fault) or outcome.reason != "exception":
            if not isinstance(outcome, Fault) and (printed := child.printed().strip()):
                log.warning("%s printed this, which is not shown again:\n%s", method.name, printed)
            return
        faults.append((problem.dataset.name, outcome))
    dataset, fault = faults[0]
    raise InputError(
        f"Method {method.name!r} ({method.origin}) failed on {dataset!r}, and wherever else it "
        f"was tried. Nothing was run. Mend the estimator or its `params`. Its traceback:\n"
        f"{fault.traceback.rstrip()}"
    )


def _samples(study: ResolvedStudy, method: Method) -> Iterator[tuple[Problem, Trial]]:
    """A trial of each dataset, the smallest first; then other folds and points of the grid."""
    protocol = study.protocol.model_copy(update={"repeats": 1})
    datasets = sorted(study.datasets.values(), key=lambda dataset: dataset.X.size)
    for turn in range(protocol.folds):
        candidate = -turn % method.n_candidates if method.tune else None
        for dataset in datasets:
            folds = assign_folds(dataset.name, dataset.y, dataset.groups, protocol)
            yield Problem(dataset, folds, protocol, ()), Trial(method.name, 0, turn, candidate)
