"""Writing a store, in an order that leaves it readable and true whenever the process dies."""

import shutil
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from types import TracebackType
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ensdist.cube import DIAGNOSTICS, Status
from ensdist.errors import InputError
from ensdist.store.lease import Lease
from ensdist.store.location import SHIPPED, Folder, Location
from ensdist.store.manifest import MANIFEST, Failure, Manifest
from ensdist.store.notes import Notes, Tuning, notes_key, read_notes
from ensdist.store.overlap import overlap
from ensdist.store.predictions import Prediction, PredictionWriter, Rows, predictions_prefix
from ensdist.store.reader import stored_manifest
from ensdist.store.scores import Cell, ScoreWriter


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
            self.scores = ScoreWriter(location, self.lease.check)
        except BaseException:
            self.lease.release("failed to start")
            raise
        self._predictions: dict[int, PredictionWriter] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if isinstance(error, KeyboardInterrupt | SystemExit):  # the second on a closed pipe
            self.outcome = "cancelled" if self.lease.cancelled.is_set() else "interrupted"
        elif error is not None:
            self.outcome = f"stopped by an error: {error}"
        self.lease.release(self.outcome)

    @property
    def manifest(self) -> Manifest:
        assert self._manifest is not None, "a new store has to be arranged first"
        return self._manifest

    def finished_trials(self, dataset: str) -> dict[str, list[list[int]]]:
        """Method to the [repeat, fold] of its trials that are done."""
        block = self.scores.block("status", dataset) == Status.DONE
        cells = {name: block[self._place(name)] for name in self.manifest.methods}
        return {name: np.argwhere(found).tolist() for name, found in cells.items() if found.any()}

    def describe(self, manifest: Manifest) -> None:
        """Replace the manifest. What it promises must be in the store by now."""
        self._write(MANIFEST, manifest.model_dump_json(indent=1))
        self._manifest = manifest

    def set_pending(self, trials: Mapping[str, Iterable[tuple[str, int, int]]]) -> None:
        """Make exactly these trials pending: dataset to (method, repeat, fold)."""
        for dataset in self.scores.labels["dataset"]:
            before = self.scores.block("status", dataset)
            after = np.where(before == Status.PENDING, np.int8(Status.NOT_PLANNED), before)
            for method, repeat, fold in trials.get(dataset, ()):
                after[*self._place(method), repeat, fold] = Status.PENDING
            if (after != before).any():
                self.scores.put_block("status", dataset, after)

    def discard(self, dataset: str, methods: Sequence[str] | None = None) -> None:
        """Erase all that these methods (by default, all methods) left on a dataset."""
        position = self.scores.position(dataset)
        self.scores.clear(dataset, [*map(self._place, methods)] if methods else [()])
        self.lease.check()
        if not methods:
            # Uncommit first: a group that has lost only some of its files would look whole.
            self.location.remove(f"{predictions_prefix(position)}/zarr.json")
            self.location.remove(predictions_prefix(position))
            self.location.remove(notes_key(position))
            return
        predictions = PredictionWriter(self.location, position, self.lease.check)
        for method in methods:
            predictions.clear(*self._place(method))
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
        position = self.scores.position(dataset)
        done = {self._cell(success): success for success in successes}
        failed = {self._cell(failure) for failure in failures}
        self._record_notes(position, {*done, *failed}, failures, tuning)
        if done:
            self._record_predictions(position, rows, done)
            self._record_scores(dataset, done)
        status = dict.fromkeys(done, Status.DONE) | dict.fromkeys(failed, Status.FAILED)
        self.scores.put("status", dataset, status)

    def put_scores(
        self, dataset: str, metric: str, scores: Mapping[tuple[str, str, int, int], float]
    ) -> None:
        """Set one metric's cells: (method, calibration, repeat, fold) to score."""
        cells = {
            self.scores.under(calibration, (*self._place(method), repeat, fold)): score
            for (method, calibration, repeat, fold), score in scores.items()
        }
        self.scores.put(metric, dataset, cells)

    def _record_notes(
        self,
        position: int,
        ended: Set[Cell],
        failures: Sequence[Failure],
        tuning: Mapping[str, Tuning],
    ) -> None:
        old = read_notes(self.location, position)
        standing = [failure for failure in old.failures if self._cell(failure) not in ended]
        new = Notes(tuning={**old.tuning, **tuning}, failures=[*standing, *failures])
        if new != old:
            self._write(notes_key(position), new.model_dump_json())

    def _record_predictions(self, position: int, rows: Rows, done: Mapping[Cell, Success]) -> None:
        if position not in self._predictions:
            self._predictions[position] = PredictionWriter(
                self.location, position, self.lease.check
            )
            self._predictions[position].arrange(self.scores.labels, rows)
        predictions = [Prediction(cell, s.proba, s.holdout_proba) for cell, s in done.items()]
        self._predictions[position].write(predictions, rows)

    def _record_scores(self, dataset: str, done: Mapping[Cell, Success]) -> None:
        values: dict[str, dict[Cell, float]] = defaultdict(dict)
        for cell, success in done.items():
            for variable in DIAGNOSTICS:
                values[variable.name][cell] = success.diagnostics.get(variable.name, np.nan)
            for calibration, by_metric in success.scores.items():
                scored = self.scores.under(calibration, cell)
                for metric, score in by_metric.items():
                    values[metric][scored] = score
        overlap(partial(self.scores.put, name, dataset, cells) for name, cells in values.items())

    def _place(self, method: str) -> tuple[int, int]:
        return self.scores.place(self.manifest.methods[method])

    def _cell(self, trial: Success | Failure) -> Cell:
        return *self._place(trial.method), trial.repeat, trial.fold

    def _write(self, key: str, text: str) -> None:
        self.location.write(key, text.encode(), self.lease.check)
