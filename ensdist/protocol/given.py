"""Splits that come with the data: a test file, a column of folds or of times, or a list."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Given:
    kind: Literal["test", "fold", "time", "cv", "openml"]
    #: The test file, the column, the splitter or the task, as a sentence names it.
    origin: str
    #: Its last axis is the rows. "test": whether a row is the test file's. "fold": its position
    #: in `names`. "time": the rank of its time. Otherwise (repeats, folds, rows) of `Role`.
    values: NDArray[Any]
    #: The values of a column of folds.
    names: tuple[str, ...] = ()

    def take(self, rows: NDArray[np.bool_]) -> "Given":
        return replace(self, values=self.values[..., rows])
