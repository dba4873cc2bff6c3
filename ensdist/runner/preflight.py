"""A first fit of each user's estimator, so that a typo stops the run in seconds."""

import logging
from contextlib import closing

from ensdist.errors import InputError
from ensdist.methods import Method
from ensdist.plan import Work
from ensdist.runner.problems import load_problem, sample_units
from ensdist.study import ResolvedStudy
from ensdist.trial import Child, Fault, attempt

log = logging.getLogger(__name__)

#: A fit that is still going by then has no typo that waiting would be the best way to find.
_SECONDS = 10.0


def probe(client: object, study: ResolvedStudy, work: Work) -> None:
    """Refuse a method that raises wherever it is tried. Any other trouble is a trial's failure."""
    with closing(Child()) as child:
        for name in work.unproven:
            log.info("Trying %s once.", name)
            _try(study, work, study.methods[name], child, client is None)


def _try(study: ResolvedStudy, work: Work, method: Method, child: Child, in_process: bool) -> None:
    seconds = min(study.limits.seconds or _SECONDS, _SECONDS)
    faults = []
    for name, trial in sample_units(study, work, method):
        problem = load_problem(study, work, name)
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
