"""Running a study on Dask. One driver holds the store's lease; workers only compute."""

from ensdist.runner.rescoring import rescore
from ensdist.runner.running import run

__all__ = ["rescore", "run"]
