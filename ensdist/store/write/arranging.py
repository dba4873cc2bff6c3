"""Making a store ready for a study: erase what is stale, grow, plan the trials, and describe.

Erased trials are marked as pending before they are erased, and the study's trials before its
manifest is written. So wherever this is interrupted, `status` says what is missing.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from ensdist.cube import Status
from ensdist.protocol.search.rules import ensembled_methods
from ensdist.store.files.chunks import read_block
from ensdist.store.files.overlap import overlap
from ensdist.store.files.parts import Part, Place
from ensdist.store.read.arrays import Mask, per_calibration
from ensdist.store.read.snapshot import with_metrics
from ensdist.store.schema.dependencies import search_basis
from ensdist.store.schema.layout import EMPTY, Layout, variable_of
from ensdist.store.schema.manifest import Manifest
from ensdist.store.schema.metadata import commit
from ensdist.store.schema.notes import Notes
from ensdist.store.write.additions import (
    add_calibrations,
    add_lacking_variables,
    add_metric,
    check_calibrations,
    refuse_taken_name,
    storable_variables,
)
from ensdist.store.write.editor import Editor
from ensdist.tasks.metrics.table import Metric

Discards = Mapping[str, Sequence[str] | None]
Pending = Mapping[tuple[str, str], Iterable[Place]]


def arrange(
    editor: Editor,
    manifest: Manifest,
    discards: Discards,
    pending: Pending,
    metrics: Mapping[str, Metric],
) -> None:
    if editor.snapshot is None:
        _start(editor, manifest, pending, metrics)
        return
    for name in manifest.metric_code:
        refuse_taken_name(editor.store, name)
    old = editor.store.manifest
    # A metric from `rescore` that the study now lists keeps its scores, or is refused.
    for name in manifest.metric_code.keys() & (old.added_metrics.keys() - old.metric_code.keys()):
        reference, code = manifest.added_metrics[name], manifest.metric_code[name]
        add_metric(editor, metrics[name], reference, code, listed=True)
    old = editor.store.manifest
    kept = [name for name in old.datasets if _keeps_results(editor, name, discards)]
    new_calibrations = [c for c in manifest.calibrations if kept and c not in old.calibrations]
    check_calibrations(editor.store, new_calibrations, kept)
    for dataset, methods in discards.items():
        discard(editor, dataset, methods, manifest)

    # Until finished trials have been scored by them, the manifest leaves these out.
    due = [name for name, code in manifest.metric_code.items() if old.metric_code.get(name) != code]
    standing = (old.added_metrics.keys() & manifest.added_metrics.keys()) - set(due)
    editor.drop_variables(old.added_metrics.keys() - standing)
    scored = [name for name in manifest.calibrations if name not in new_calibrations]
    layout = editor.store.layout.holding(manifest)
    planned = _plan(editor, editor.store.layout, layout, manifest, pending)
    if layout.labels != editor.store.layout.labels or _places(old) != _places(manifest):
        editor.commit(layout, manifest)
    editor.describe(with_metrics(manifest, standing).model_copy(update={"calibrations": scored}))
    for dataset, (status, wanted) in planned.items():
        if (unwanted := (status == Status.PENDING) & ~wanted).any():
            status[unwanted] = Status.NOT_PLANNED
            editor.put_blocks(dataset, {"status": status})

    add_calibrations(editor, new_calibrations, [metrics[n] for n in metrics if n in standing])
    for name in due:
        reference, code = manifest.added_metrics[name], manifest.metric_code[name]
        add_metric(editor, metrics[name], reference, code, listed=True)
    editor.describe(with_metrics(manifest, editor.store.layout.arrays))
    add_lacking_variables(editor)


def discard(
    editor: Editor, name: str, methods: Sequence[str] | None, new: Manifest | None = None
) -> None:
    """Erase some methods' trials on a dataset, or with None all of its results.

    Candidates' inner scores stay, since each search records what they depend on. Their kept
    predictions stay if an ensemble of the `new` manifest can use them.
    """
    dataset = editor.contents(name)
    status, erased = dataset.blocks()["status"], _mask(editor, methods)
    if (ended := erased & (status >= Status.DONE)).any():
        status[ended] = Status.PENDING
        editor.put_blocks(name, {"status": status})

    blocks, emptied = editor.contents(name).blocks(editor.store.layout.variables), {}
    for variable in editor.store.layout.variables:
        cells = per_calibration(erased, blocks[variable])
        if not np.isnan(blocks[variable][cells]).all():
            emptied[variable] = np.where(cells, np.nan, blocks[variable])
    editor.put_blocks(name, emptied)

    notes, parts = Notes(), []
    if methods is not None:
        # A search does not record what was in the files that a user's estimator read, nor whether
        # it has had the correction "levels".
        old = editor.store.manifest
        unsure = {each for each in methods if each in old.methods and old.methods[each].files}
        if name in old.datasets and old.datasets[name].may_mistake_levels:
            unsure.update(methods)
        notes = dataset.notes().without_trials(methods)
        notes.searches = [search for search in notes.searches if search.method not in unsure]
        new = new or old
        members = ensembled_methods(new.methods) - unsure
        usable = {(member, search_basis(new, name, member)) for member in members}

        def stays(part: Part) -> bool:
            if part.kind == "inner":
                return (part.method, part.basis) in usable
            return part.method not in methods

        parts = list(filter(stays, dataset.parts.listed))
    editor.put_notes(dataset.position, notes)
    dataset.parts.keep(parts, editor.guard)


def _start(
    editor: Editor, manifest: Manifest, pending: Pending, metrics: Mapping[str, Metric]
) -> None:
    """Start a store. The manifest goes first, since a committed store without one is damaged."""
    commit(editor.location, EMPTY, None, editor.guard)
    layout = EMPTY.holding(manifest).adding(map(variable_of, metrics.values()))
    layout = layout.adding(storable_variables(layout, manifest))
    _plan(editor, EMPTY, layout, manifest, pending)
    manifest = with_metrics(manifest, layout.arrays)
    editor.describe(manifest)
    editor.commit(layout, manifest)


def _plan(
    editor: Editor, old: Layout, new: Layout, manifest: Manifest, pending: Pending
) -> dict[str, tuple[np.ndarray, Mask]]:
    """Mark trials as pending. Returns each dataset's `status`, and a mask of those trials."""
    array, datasets = new.arrays["status"], new.labels["dataset"]
    wanted = {dataset: np.zeros(array.shape[1:], dtype=bool) for dataset in datasets}
    for (dataset, method), places in pending.items():
        cells = np.array([*places], dtype=np.intp).reshape(-1, 2).T
        wanted[dataset][new.place(manifest.methods[method])][*cells] = True

    def plan(position: int, dataset: str) -> tuple[np.ndarray, Mask]:
        status, before = array.blank(array.shape[1:]), None
        if position >= len(old.labels["dataset"]):
            editor.start_dataset(position)
        else:
            if dataset in editor.store.manifest.datasets:
                editor.contents(dataset).blocks()  # a lost chunk must not be written over
            before = read_block(editor.location, old.arrays["status"], position)[0]
            status[tuple(map(slice, before.shape))] = before
        status[wanted[dataset]] = Status.PENDING
        if before is None or not np.array_equal(status, before):
            editor.put_blocks(dataset, {"status": status}, new)
        return status, wanted[dataset]

    planned = overlap(partial(plan, *each) for each in enumerate(datasets))
    return dict(zip(datasets, planned, strict=True))


def _mask(editor: Editor, methods: Sequence[str] | None) -> Mask:
    layout, manifest = editor.store.layout, editor.store.manifest
    names = layout.method_names(manifest)
    chosen = np.ones(names.shape, dtype=bool) if methods is None else np.isin(names, methods)
    return np.broadcast_to(chosen[:, :, None, None], layout.arrays["status"].shape[1:])


def _keeps_results(editor: Editor, dataset: str, discards: Discards) -> bool:
    done = editor.contents(dataset).blocks()["status"] == Status.DONE
    return bool((done & ~_mask(editor, discards.get(dataset, []))).any())


def _places(manifest: Manifest) -> dict[str, tuple[str, str]]:
    return {name: (record.algorithm, record.base) for name, record in manifest.methods.items()}
