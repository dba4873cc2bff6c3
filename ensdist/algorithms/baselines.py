"""The baselines that a study can name."""

from ensdist.algorithms.algorithm import Algorithm

BASELINES: tuple[Algorithm, ...] = ()

MISSING_LIBRARY = (
    "{name} needs {library}, which is not installed. Run `python -m pip install {library}`, or, "
    "for all three boosters, `python -m pip install '.[boosters]'` in ensdist's checkout."
)
