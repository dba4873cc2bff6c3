"""Writing a store, in an order that leaves it readable and true whenever the process dies."""

import shutil
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from types import TracebackType
from typing import Self

import numpy as np
from numpy.typing import NDArray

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
from ensdist.errors import InputError
from ensdist.store.groups import Array, GrowingGroup
from ensdist.store.lease import Lease
from ensdist.store.location import RECORDS, SHIPPED, Folder, Location
from ensdist.store.manifest import FORMAT_ATTRIBUTE, FORMAT_VERSION, MANIFEST, Failure, Manifest
from ensdist.store.notes import Notes, Tuning, notes_key, read_notes
from ensdist.store.predictions import Prediction, PredictionWriter, Rows, predictions_prefix
from ensdist.store.reader import stored_manifest

#: A chunk holds one dataset, with room for the study to grow.
_CHUNKS = {"dataset": 1, "algorithm": 32, "base": len(BASES), "calibration": len(CALIBRATIONS)}


@dataclass(frozen=True)
class Success:
    """A finished trial."""

    method: str
    repeat: int
    fold: int
    #: Calibration to metric to score.
    scores: Mapping[str, Mapping[str, float]]
    diagnostics: Mapping[str, float]
    proba: NDArray[np.float64]
    holdout_proba: NDArray[np.float64]


def create_whole(location: Location, fill: Callable[["Writer"], None]) -> None:
    """Make a new store on disk appear all at once, so that no reader sees half of one."""
    if not isinstance(location, Folder) or location.root.exists():
        return
    draft = location.root.with_name(f".{location.root.name}.{uuid.uuid4().hex[:8]}")
    try:
        with Writer(Folder(location.name, draft)) as writer:
            fill(writer)
            writer.outcome = "not started"
        with suppress(OSError):  # another process was first, and the lease will decide
            draft.rename(location.root)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


class Writer:
    """The holder of a store's lease. Use it as a context manager."""

    def __init__(self, location: Location) -> None:
        if location.url == str(SHIPPED):
            raise InputError(
                "paper-results ships with ensdist and is read-only. For a store of your own: "
                "ensdist run paper --store paper.zarr"
            )
        stored_manifest(location)  # refuses a place that holds something else
        self.location = location
        self.lease = Lease(location)
        self.outcome = "finished"
        try:
            self._manifest = stored_manifest(location)
            attrs = {FORMAT_ATTRIBUTE: FORMAT_VERSION}
            self._cube = GrowingGroup(location, "", self.lease.check, SCORE_DIMS, attrs)
        except BaseException:
            self.lease.release("failed to start")
            raise
        self._predictions: dict[str, PredictionWriter] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if isinstance(error, KeyboardInterrupt):
            self.outcome = "cancelled" if self.lease.cancelled.is_set() else "interrupted"
        elif error is not None:
            self.outcome = f"stopped by an error: {error}"
        self.lease.release(self.outcome)

    @property
    def manifest(self) -> Manifest:
        assert self._manifest is not None, "a new store has to be arranged first"
        return self._manifest

    def make_room(self, manifest: Manifest) -> None:
        """Grow the cube to hold what `manifest` describes."""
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
        for name in self._cube.names - arrays.keys() - set(SCORE_DIMS):
            arrays[name] = Array(SCORE_DIMS, "float64", np.nan)  # a metric that rescore added
        for variable in (*METRICS, *DIAGNOSTICS):
            arrays[variable.name] = _array(variable)
        grown = self._cube.grow(labels, arrays)
        names = np.full(self._cube["method"].shape, "", dtype=object)
        for name, method in methods.items():
            names[self._position(method.algorithm, method.base)] = name
        self._cube["method"][...] = names
        if grown:
            self._cube.reserve(RECORDS)
            self._cube.commit()

    def add_metric(self, metric: Variable) -> None:
        """Create an empty variable, in place of any that has its name."""
        self._cube.names.discard(metric.name)
        self._cube.grow(self._cube.labels, {metric.name: _array(metric)})
        self._cube.commit()

    def finished_trials(self, dataset: str) -> dict[str, list[list[int]]]:
        """Method to the [repeat, fold] of its trials that are done."""
        block = self._block("status", self._dataset_position(dataset)) == Status.DONE
        cells = {name: block[self._cell(name)] for name in self.manifest.methods}
        return {name: np.argwhere(found).tolist() for name, found in cells.items() if found.any()}

    def describe(self, manifest: Manifest) -> None:
        """Replace the manifest. What it promises must be in the store by now."""
        self._write(MANIFEST, manifest.model_dump_json(indent=1))
        self._manifest = manifest

    def set_pending(self, trials: Mapping[str, Iterable[tuple[str, int, int]]]) -> None:
        """Make exactly these trials pending: dataset to (method, repeat, fold)."""
        for position, dataset in enumerate(self._cube.labels["dataset"]):
            before = self._block("status", position)
            after = np.where(before == Status.PENDING, np.int8(Status.NOT_PLANNED), before)
            for method, repeat, fold in trials.get(dataset, ()):
                after[*self._cell(method), repeat, fold] = Status.PENDING
            if (after != before).any():
                self._cube["status"][position] = after

    def discard(self, dataset: str, methods: Sequence[str] | None = None) -> None:
        """Erase all that these methods (by default, all methods) left on a dataset."""
        position = self._dataset_position(dataset)
        cells = [self._cell(method) for method in methods] if methods else [np.s_[:, :]]
        values = sorted(self._cube.names - {*SCORE_DIMS, "method", "status"})
        for name in ["status", *values]:
            block = self._block(name, position)
            for cell in cells:
                block[cell] = self._cube[name].fill_value
            self._cube[name][position] = block
        self.lease.check()
        if not methods:
            # Uncommit first: a group that has lost only some of its files would look whole.
            self.location.remove(f"{predictions_prefix(position)}/zarr.json")
            self.location.remove(predictions_prefix(position))
            self.location.remove(notes_key(position))
            return
        predictions = PredictionWriter(self.location, position, self.lease.check)
        for method in methods:
            predictions.clear(*self._cell(method))
        notes = read_notes(self.location, position)
        kept = Notes(
            tuning={name: tuning for name, tuning in notes.tuning.items() if name not in methods},
            failures=[failure for failure in notes.failures if failure.method not in methods],
        )
        self._write(notes_key(position), kept.model_dump_json())

    def record(
        self,
        dataset: str,
        rows: Rows,
        successes: Sequence[Success],
        failures: Sequence[Failure],
        tuning: Mapping[str, Tuning],
    ) -> None:
        """Save notes, predictions and scores, and last the status that vouches for them."""
        position = self._dataset_position(dataset)
        self._record_notes(position, successes, failures, tuning)
        if successes:
            self._record_predictions(dataset, position, rows, successes)
            self._record_scores(dataset, position, successes)
        if successes or failures:
            status = self._block("status", position)
            for success in successes:
                status[self._trial(success)] = Status.DONE
            for failure in failures:
                status[self._trial(failure)] = Status.FAILED
            self._cube["status"][position] = status

    def put_scores(
        self, dataset: str, metric: str, scores: Mapping[tuple[str, str, int, int], float]
    ) -> None:
        """Set one metric's cells: (method, calibration, repeat, fold) to score."""
        position = self._dataset_position(dataset)
        calibrations = self._cube.labels["calibration"]
        block = self._block(metric, position)
        for (method, calibration, repeat, fold), score in scores.items():
            block[*self._cell(method), calibrations.index(calibration), repeat, fold] = score
        self._cube[metric][position] = block

    def _record_notes(
        self,
        position: int,
        successes: Sequence[Success],
        failures: Sequence[Failure],
        tuning: Mapping[str, Tuning],
    ) -> None:
        old = read_notes(self.location, position)
        retried = {*map(self._trial, successes), *map(self._trial, failures)}
        standing = [failure for failure in old.failures if self._trial(failure) not in retried]
        new = Notes(tuning={**old.tuning, **tuning}, failures=[*standing, *failures])
        if new != old:
            self._write(notes_key(position), new.model_dump_json())

    def _record_predictions(
        self, dataset: str, position: int, rows: Rows, successes: Sequence[Success]
    ) -> None:
        if dataset not in self._predictions:
            self._predictions[dataset] = PredictionWriter(self.location, position, self.lease.check)
            self._predictions[dataset].arrange(self._cube.labels, rows)
        predictions = [Prediction(self._trial(s), s.proba, s.holdout_proba) for s in successes]
        self._predictions[dataset].write(predictions, rows)

    def _record_scores(self, dataset: str, position: int, successes: Sequence[Success]) -> None:
        for metric in METRICS:
            scores = {
                (success.method, calibration, success.repeat, success.fold): by_metric[metric.name]
                for success in successes
                for calibration, by_metric in success.scores.items()
            }
            self.put_scores(dataset, metric.name, scores)
        for variable in DIAGNOSTICS:
            block = self._block(variable.name, position)
            for success in successes:
                block[self._trial(success)] = success.diagnostics.get(variable.name, np.nan)
            self._cube[variable.name][position] = block

    def _block(self, name: str, position: int) -> np.ndarray:
        return np.asarray(self._cube[name][position])

    def _dataset_position(self, dataset: str) -> int:
        return self._cube.labels["dataset"].index(dataset)

    def _position(self, algorithm: str, base: str) -> tuple[int, int]:
        labels = self._cube.labels
        return labels["algorithm"].index(algorithm), labels["base"].index(base)

    def _cell(self, method: str) -> tuple[int, int]:
        record = self.manifest.methods[method]
        return self._position(record.algorithm, record.base)

    def _trial(self, trial: Success | Failure) -> tuple[int, int, int, int]:
        return *self._cell(trial.method), trial.repeat, trial.fold

    def _write(self, key: str, text: str) -> None:
        self.location.write(key, text.encode(), self.lease.check)


def _array(variable: Variable) -> Array:
    return Array(variable.dims, "float64", np.nan, _CHUNKS, variable.attrs)
