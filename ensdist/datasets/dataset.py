"""A dataset: a table of features with one class label a row, as every trial sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    #: (rows, features). A category is its position in `levels`; a missing cell is NaN.
    X: NDArray[np.float64]
    #: (rows,) positions in `classes`.
    y: NDArray[np.intp]
    #: The labels, sorted; of two, the positive one is last.
    classes: tuple[str, ...]
    columns: tuple[str, ...]
    #: Position of each categorical column to its levels.
    levels: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    #: (rows,) codes from 0. Rows with one code stay on one side of every split.
    groups: NDArray[np.intp] | None = None
    #: For the report: a file's name, a URL or "in memory". Never an absolute path.
    source: str = "in memory"
    #: File name to checksum.
    checksums: Mapping[str, str] = field(default_factory=dict)
    citation: str = ""
