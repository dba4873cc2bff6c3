"""One dataset's stored probabilities: a Zarr group of its own, aligned with the cube's labels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ensdist.store.groups import Array, GrowingGroup, Labels
from ensdist.store.location import RECORDS, Guard, Location
from ensdist.store.overlap import overlap

_DIMS = ("algorithm", "base", "repeat", "test_fold", "row", "holdout_row", "label")
#: A chunk is rewritten whenever one of its trials ends, so a large dataset gets one per repeat.
_CHUNK_BYTES = 4_000_000


def predictions_prefix(position: int) -> str:
    return f"{RECORDS}/predictions/{position}"


@dataclass(frozen=True)
class Rows:
    """What a dataset's probabilities refer to."""

    classes: Sequence[str]
    y: NDArray[np.intp]
    #: (repeats, rows) test folds, negative for holdout rows.
    folds: NDArray[np.int16]


@dataclass(frozen=True)
class Prediction:
    """One trial's probabilities, at its position (algorithm, base, repeat, fold) in the cube."""

    cell: tuple[int, ...]
    test: NDArray[np.float64]
    holdout: NDArray[np.float64]


class PredictionWriter:
    def __init__(self, location: Location, position: int, guard: Guard) -> None:
        self._group = GrowingGroup(location, predictions_prefix(position), guard, _DIMS)

    def arrange(self, cube_labels: Labels, rows: Rows) -> None:
        n_repeats, n_rows = rows.folds.shape
        labels: Labels = {
            "algorithm": cube_labels["algorithm"],
            "base": cube_labels["base"],
            "repeat": range(n_repeats),
            "test_fold": range(rows.folds.max() + 1),
            "row": range(n_rows),
            "holdout_row": np.flatnonzero(rows.folds[0] < 0).tolist(),
            "label": rows.classes,
        }
        repeats = max(1, min(n_repeats, _CHUNK_BYTES // (8 * n_rows * len(rows.classes))))
        chunks = {"algorithm": 1, "base": 1, "repeat": repeats}
        method = ("algorithm", "base", "repeat")
        arrays = {
            "y": Array(("row",), "int32", 0),
            "fold": Array(("repeat", "row"), "int16", -1),
            "proba": Array((*method, "row", "label"), "float64", np.nan, chunks),
            "holdout_proba": Array(
                (*method, "test_fold", "holdout_row", "label"), "float64", np.nan, chunks
            ),
        }
        if self._group.grow(labels, arrays):
            self._group["y"][...] = rows.y
            self._group["fold"][:n_repeats] = rows.folds
            self._group.commit()

    def write(self, predictions: Sequence[Prediction], rows: Rows) -> None:
        """Write each chunk once, however many of its trials there are."""
        proba, holdout_proba = self._group["proba"], self._group["holdout_proba"]
        step = proba.chunks[2]
        chunks = defaultdict(list)
        for prediction in predictions:
            algorithm, base, repeat, _ = prediction.cell
            chunks[algorithm, base, repeat // step].append(prediction)

        def write_chunk(algorithm: int, base: int, block: int) -> None:
            region = np.s_[algorithm, base, block * step : (block + 1) * step]
            test, holdout = np.asarray(proba[region]), np.asarray(holdout_proba[region])
            for prediction in chunks[algorithm, base, block]:
                repeat, fold = prediction.cell[2:]
                test[repeat % step, rows.folds[repeat] == fold] = prediction.test
                holdout[repeat % step, fold] = prediction.holdout
            proba[region] = test
            if holdout.size:
                holdout_proba[region] = holdout

        overlap(partial(write_chunk, *chunk) for chunk in chunks)

    def clear(self, algorithm: int, base: int) -> None:
        for name in {"proba", "holdout_proba"} & self._group.names:
            array = self._group[name]
            if array.size and algorithm < array.shape[0] and base < array.shape[1]:
                array[algorithm, base] = np.nan
