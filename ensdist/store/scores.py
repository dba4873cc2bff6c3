"""The cube's arrays, open for writing: their layout, and one dataset's block at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ensdist.cube import (
    BASES,
    CALIBRATIONS,
    DIAGNOSTICS,
    METRICS,
    SCORE_DIMS,
    TRIAL_DIMS,
    Status,
    Variable,
)
from ensdist.store.groups import Array, GrowingGroup
from ensdist.store.location import RECORDS, Guard, Location
from ensdist.store.manifest import FORMAT_ATTRIBUTE, FORMAT_VERSION, Manifest, MethodRecord

#: Positions within a dataset's block, from `algorithm` on.
Cell = tuple[int, ...]

#: A chunk holds one dataset, with room for the study to grow.
_CHUNKS = {"dataset": 1, "algorithm": 32, "base": len(BASES), "calibration": len(CALIBRATIONS)}


class ScoreWriter:
    def __init__(self, location: Location, guard: Guard) -> None:
        attrs = {FORMAT_ATTRIBUTE: FORMAT_VERSION}
        self._group = GrowingGroup(location, "", guard, SCORE_DIMS, attrs)

    @property
    def labels(self) -> Mapping[str, list[Any]]:
        return self._group.labels

    def position(self, dataset: str) -> int:
        return self.labels["dataset"].index(dataset)

    def place(self, method: MethodRecord) -> tuple[int, int]:
        labels = self.labels
        return labels["algorithm"].index(method.algorithm), labels["base"].index(method.base)

    def under(self, calibration: str, trial: Cell) -> Cell:
        """A trial's cell in a metric, which has one more dimension than `status`."""
        return *trial[:2], self.labels["calibration"].index(calibration), *trial[2:]

    def make_room(self, manifest: Manifest) -> None:
        """Grow to hold what `manifest` describes."""
        methods = manifest.methods
        labels: dict[str, Sequence[str | int]] = {
            "dataset": list(manifest.datasets),
            "algorithm": [method.algorithm for method in methods.values()],
            "base": sorted((method.base for method in methods.values()), key=BASES.index),
            "calibration": manifest.calibrations,
            "repeat": range(manifest.protocol["repeats"]),
            "fold": range(manifest.protocol["folds"]),
        }
        flags = {"flag_values": [*map(int, Status)], "flag_meanings": " ".join(Status.__members__)}
        arrays = {
            "status": Array(TRIAL_DIMS, "int8", 0, _CHUNKS, flags),
            "method": Array(("algorithm", "base"), str, "", _CHUNKS),
        }
        for name in self._group.names - arrays.keys() - set(SCORE_DIMS):
            arrays[name] = Array(SCORE_DIMS, "float64", np.nan)  # a metric that rescore added
        for variable in (*METRICS, *DIAGNOSTICS):
            arrays[variable.name] = _array(variable)
        grown = self._group.grow(labels, arrays)
        names = np.full(self._group["method"].shape, "", dtype=object)
        for name, method in methods.items():
            names[self.place(method)] = name
        self._group["method"][...] = names
        if grown:
            self._group.reserve(RECORDS)
            self._group.commit()

    def add_metric(self, metric: Variable) -> None:
        """Create an empty variable, in place of any that has its name."""
        self._group.names.discard(metric.name)
        self._group.grow(self.labels, {metric.name: _array(metric)})
        self._group.commit()

    def block(self, name: str, dataset: str) -> np.ndarray:
        return np.asarray(self._group[name][self.position(dataset)])

    def put_block(self, name: str, dataset: str, block: np.ndarray) -> None:
        self._group[name][self.position(dataset)] = block

    def put(self, name: str, dataset: str, values: Mapping[Cell, float]) -> None:
        """Set some cells of a variable, in one write."""
        if values:
            block = self.block(name, dataset)
            for cell, value in values.items():
                block[cell] = value
            self.put_block(name, dataset, block)

    def clear(self, dataset: str, places: Sequence[Cell]) -> None:
        """Empty these places of every variable, and first of the status that vouches for them."""
        values = sorted(self._group.names - {*SCORE_DIMS, "method", "status"})
        for name in ["status", *values]:
            nothing: Any = self._group[name].fill_value
            self.put(name, dataset, dict.fromkeys(places, nothing))


def _array(variable: Variable) -> Array:
    return Array(variable.dims, "float64", np.nan, _CHUNKS, variable.attrs)
