"""Checking every file of a store against its `status`, and making the lost trials pending."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ensdist.cube import SCORE_DIMS, Status
from ensdist.store.chunks import read_block
from ensdist.store.contents import Contents, Loss, Mask, per_calibration
from ensdist.store.damage import DamagedFileError, damaged, problem_of
from ensdist.store.editor import Editor
from ensdist.store.layout import FORMAT_VERSION, ROOT, arrays_of, consolidated, layout_of
from ensdist.store.lease import Lease, lease_problem
from ensdist.store.location import RECORDS, Location, StoreLike, locate, writable
from ensdist.store.manifest import MANIFEST
from ensdist.store.notes import Notes
from ensdist.store.overlap import overlap
from ensdist.store.parts import Part, Parts
from ensdist.store.snapshot import Snapshot, reading, snapshot_of
from ensdist.store.upgrade import bring_up_to_date


@dataclass(frozen=True)
class Damage:
    #: A path within the store.
    file: str
    #: The rest of a sentence, such as "is missing".
    problem: str
    dataset: str | None = None
    #: How many trials have to run again for it.
    trials: int = 0


def verify(store: StoreLike) -> list[Damage]:
    """All that is missing or damaged. Beside a writer, that is what two checks both find."""
    location = locate(store)
    first = {(damage.file, damage.problem) for damage in _find(location)}
    again = _find(location) if first else []
    return [damage for damage in again if (damage.file, damage.problem) in first]


def repair(store: StoreLike) -> int:
    """Make the store whole, and return the number of trials that became pending."""
    location = writable(locate(store))
    _recovered(location)  # refuses what cannot be repaired, before anything is written
    lease, outcome = Lease(location), "a repair was stopped"
    try:
        editor = Editor(location, lease.check, _recovered(location))
        lost = sum(_repair(editor, name) for name in editor.store.manifest.datasets)
        if editor.store.layout.version == FORMAT_VERSION:
            editor.commit(editor.store.layout)
        bring_up_to_date(editor)
        outcome = "repaired"
    finally:
        lease.release(outcome)
    return lost


def _find(location: Location) -> list[Damage]:
    def check(store: Snapshot) -> list[Damage]:
        found = [*_of_metadata(store)]
        if store.layout.version > 1 and (lost := lease_problem(location)):
            found.append(Damage(*lost))
        names = store.manifest.datasets
        losses = overlap(partial(_losses, Contents(store, name)) for name in names)
        for name, of_dataset in zip(names, losses, strict=True):
            found += [Damage(x.file, x.problem, name, int(x.trials.sum())) for x in of_dataset]
        return found

    try:
        return reading(location, check)
    except DamagedFileError as error:  # without this file, the others cannot be told
        return [Damage(error.file, error.problem)]


def _of_metadata(store: Snapshot) -> Iterator[Damage]:
    """The files that only Zarr and xarray read."""
    location = store.location
    nodes = consolidated(location, ROOT, location.read(ROOT))
    for key in (f"{name}/{ROOT}" for name in nodes):
        try:
            json.loads((content := location.read(key)) or b"")
        except ValueError:
            yield Damage(key, problem_of(content))
    arrays = arrays_of(location, "", nodes)
    for name in (*SCORE_DIMS, "method"):
        is_unwritten = store.layout.version == 1 and store.layout.labels.get(name) == [0]
        gaps = [] if is_unwritten else read_block(location, arrays[name])[1]
        yield from (Damage(gap.file, gap.problem) for gap in gaps)


def _losses(dataset: Contents) -> list[Loss]:
    """One for each damaged file."""
    layout, manifest = dataset.store.layout, dataset.store.manifest
    done, methods = dataset.status == Status.DONE, layout.method_names(manifest)[:, :, None, None]
    rescored = manifest.added_metrics.keys() - manifest.metric_code.keys()
    losses = {}
    for loss in dataset.inspect(layout.variables)[1]:
        is_rescored = loss.file.partition("/")[0] in rescored  # which no run would bring back
        losses[loss.file] = replace(loss, trials=np.zeros_like(done)) if is_rescored else loss

    def passes(read: Callable[[], object], trials: Mask) -> bool:
        try:
            read()
        except DamagedFileError as error:
            earlier = losses[error.file].trials if error.file in losses else False
            losses[error.file] = Loss(error.file, error.problem, trials | earlier)
            return False
        return True

    tuned = np.isin(methods, [name for name, record in manifest.methods.items() if record.tune])
    passes(dataset.notes, (done & tuned) | (dataset.status == Status.FAILED))
    if (done.any() or not dataset.old) and passes(lambda: dataset.rows, done):
        for method in manifest.methods:
            check = dataset.predictions if dataset.old else partial(_check_listed, dataset)
            passes(partial(check, method), done & (methods == method))
        for part in dataset.parts.listed:
            passes(partial(dataset.parts.read, part), done & _trials_of(dataset, part))
    return list(losses.values())


def _check_listed(dataset: Contents, method: str) -> None:
    dataset.parts_for(method, dataset.places(method))


def _trials_of(dataset: Contents, part: Part) -> Mask:
    trials, methods = np.zeros_like(dataset.possible), dataset.store.manifest.methods
    if part.method in methods and part.trials:
        trials[dataset.store.layout.place(methods[part.method])][*np.transpose(part.trials)] = True
    return trials


def _repair(editor: Editor, name: str) -> int:
    dataset, variables = editor.contents(name), editor.store.layout.variables
    if not (losses := _losses(dataset)):
        return 0
    lost, files = np.any([loss.trials for loss in losses], axis=0), {x.file for x in losses}
    blocks = dataset.inspect(variables)[0]
    status = np.where(lost, np.int8(Status.PENDING), blocks.pop("status"))
    editor.put_blocks(name, {"status": status})
    for block in blocks.values():
        block[per_calibration(lost, block)] = np.nan
    editor.put_blocks(name, blocks)

    if dataset.old:
        if dataset.notes_key in files:
            editor.remove(dataset.notes_key)
        if not (status == Status.DONE).any():
            editor.remove(dataset.old.folder)
    else:
        if dataset.notes_key in files:
            editor.put_notes(dataset.position, Notes())
        _drop_damaged_parts(editor, editor.contents(name))
    return int(lost.sum())


def _drop_damaged_parts(editor: Editor, dataset: Contents) -> None:
    try:
        parts = dataset.parts
    except DamagedFileError:
        parts = Parts(editor.location, dataset.position, [])
    kept = []
    for part in parts.listed:
        with suppress(DamagedFileError):
            parts.read(part)
            kept.append(part)
    parts.keep(kept, editor.guard)


def _recovered(location: Location) -> Snapshot:
    """The store as its root describes it or, if that is lost, as its arrays describe themselves."""
    try:
        return reading(location, lambda store: store)
    except DamagedFileError as error:
        if error.file != ROOT:
            raise
        problem = error.problem
    with suppress(KeyError, ValueError):
        folders = [RECORDS if name == "records" else name for name in location.names()]
        found = {name: location.read(f"{name}/{ROOT}") for name in folders}
        nodes = {name: json.loads(content) for name, content in found.items() if content}
        if nodes[RECORDS]["attributes"]["labels"]:
            layout = layout_of(location, FORMAT_VERSION, nodes)
            store = snapshot_of(location, layout, location.read(MANIFEST))
            return replace(store, layout=layout.holding(store.manifest))
    raise damaged(location.name, ROOT, problem, "It cannot be rebuilt. Restore it from a copy.")
