"""The baselines that a study can name."""

from ensdist.algorithms.algorithm import Algorithm

BASELINES: tuple[Algorithm, ...] = ()
