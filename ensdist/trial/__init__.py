"""A trial: one fit, scored under every calibration. Nothing here knows of Dask or Zarr."""

from ensdist.trial.fitting import attempt
from ensdist.trial.isolation import Child
from ensdist.trial.problem import Problem
from ensdist.trial.units import Candidate, Fault, Outcome, Scored, Trial, Tuned, Unit

__all__ = [
    "Candidate",
    "Child",
    "Fault",
    "Outcome",
    "Problem",
    "Scored",
    "Trial",
    "Tuned",
    "Unit",
    "attempt",
]
