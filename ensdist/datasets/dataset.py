"""A dataset: a table of features with one class label a row, as every trial sees it."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ensdist.errors import InputError, suggest

_DIGEST_BLOCK_CELLS = 1 << 16


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    #: (rows, features). A category is its position in `levels`; a missing cell is NaN.
    #: Floats, except in the copy that travels to workers, where counts are small integers.
    X: NDArray[Any]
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

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the values, labels, levels and groups, whatever file or name they came in."""
        outline = [self.X.shape, self.classes, sorted(self.levels.items())]
        digest = hashlib.sha256(json.dumps(outline).encode())
        for block in np.array_split(self.X, 1 + self.X.size // _DIGEST_BLOCK_CELLS):
            # Zero and NaN each have several bit patterns. No feature is infinite.
            digest.update(np.where(np.isnan(block), np.inf, block + 0.0).astype("<f8").tobytes())
        for codes in (self.y, self.groups):
            if codes is not None:
                digest.update(codes.astype("<i8").tobytes())
        return digest.hexdigest()

    @cached_property
    def width(self) -> int:
        """Columns after one-hot encoding. Missing is a level; two full levels take one column."""
        width = self.X.shape[1] - len(self.levels)
        for column, levels in self.levels.items():
            has_missing = bool(np.isnan(self.X[:, column]).any())
            width += 1 if len(levels) == 2 and not has_missing else len(levels) + has_missing
        return width

    @cached_property
    def missing(self) -> int:
        """The number of missing cells."""
        return int(np.isnan(self.X).sum())

    @property
    def class_counts(self) -> dict[str, int]:
        counts = np.bincount(self.y, minlength=len(self.classes))
        return dict(zip(self.classes, counts.tolist(), strict=True))

    def frame(self) -> pd.DataFrame:
        """The features before imputation and encoding, categories having a categorical dtype."""
        frame = pd.DataFrame(self.X, columns=list(self.columns), dtype=np.float64, copy=True)
        for column, levels in self.levels.items():
            codes = np.nan_to_num(self.X[:, column], nan=-1).astype(np.intp)
            frame.isetitem(column, pd.Categorical.from_codes(codes, list(levels)))
        return frame

    def without_classes(self, labels: Iterable[str]) -> "Dataset":
        """The same dataset without the rows of these classes."""
        unwanted = set(labels)
        for label in unwanted.difference(self.classes):
            raise InputError(f"{self.name} has no class {label!r}. {suggest(label, self.classes)}")
        kept = [code for code, label in enumerate(self.classes) if label not in unwanted]
        rows = np.isin(self.y, kept)
        return replace(
            self,
            X=self.X[rows],
            y=np.searchsorted(kept, self.y[rows]),
            classes=tuple(self.classes[code] for code in kept),
            groups=None if self.groups is None else pd.factorize(self.groups[rows])[0],
        )
