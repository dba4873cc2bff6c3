"""What a store holds, sorted into what a study can keep and what it makes stale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ensdist.cube import Status
from ensdist.engine.plan.plan import Pair, Stale
from ensdist.engine.plan.staleness import (
    as_it_would_be,
    edited_files,
    mistaken_levels,
    stale_reason,
)
from ensdist.protocol.search.rules import all_members
from ensdist.store import StoreLike, read_manifest
from ensdist.store.files.location import locate
from ensdist.store.read.last_run import with_last_run
from ensdist.store.read.reader import open_stored_cube, stored_manifest
from ensdist.store.schema.dependencies import differences
from ensdist.store.schema.layout import split_shape
from ensdist.store.schema.manifest import DatasetRecord, Manifest
from ensdist.study import ResolvedStudy

Cells = NDArray[np.int8]


@dataclass(frozen=True)
class StoredTrials:
    """One method's trials on one dataset."""

    #: Their status, (repeats, folds).
    cells: Cells = field(default_factory=lambda: np.zeros((0, 0), dtype=np.int8))
    seconds: float = 0.0
    #: Why they are stale; empty if they are not.
    change: str = ""

    @property
    def n_done(self) -> int:
        return int(np.sum(self.cells == Status.DONE))

    @property
    def n_repeats(self) -> int:
        """The number of repeats up to the last one in which a trial has ended."""
        return int(np.nonzero(self.cells >= Status.DONE)[0].max(initial=-1)) + 1

    def within(self, present: NDArray[np.bool_]) -> Cells:
        """Give the status of exactly these splits. Those that the store lacks are pending."""
        cells = np.full(present.shape, Status.PENDING, dtype=np.int8)
        stored = self.cells[: present.shape[0], : present.shape[1]]
        cells[: stored.shape[0], : stored.shape[1]] = np.maximum(stored, Status.PENDING)
        cells[~present] = Status.NOT_PLANNED
        return cells


@dataclass(frozen=True)
class Stored:
    #: None for a store that does not exist yet.
    manifest: Manifest | None
    pairs: Mapping[Pair, StoredTrials]
    #: The methods whose fits read a file that has changed since.
    edited: frozenset[str] = frozenset()

    @property
    def stale(self) -> list[Stale]:
        changed = ((pair, held) for pair, held in self.pairs.items() if held.change and held.n_done)
        return [Stale(*pair, held.n_done, held.change) for pair, held in changed]

    @property
    def kept(self) -> dict[Pair, StoredTrials]:
        return {pair: held for pair, held in self.pairs.items() if not held.change}

    def merged(self, wanted: Manifest) -> Manifest:
        """The study's manifest, with whatever else the store has results for."""
        wanted = self._with_learnt(wanted)
        ended = {pair: held.n_repeats for pair, held in self.kept.items() if held.n_repeats}
        if (old := self.manifest) is None or not ended:
            return wanted
        repeats: dict[str, int] = {}
        for (dataset, _), n_repeats in ended.items():
            repeats[dataset] = max(repeats.get(dataset, 0), n_repeats)
        datasets = {n: record for n, record in old.datasets.items() if n in repeats}
        datasets |= wanted.datasets
        for name, n_repeats in repeats.items():
            datasets[name] = _with_repeats(datasets[name], old.datasets[name], n_repeats)
        in_use = {method for _, method in ended}
        in_use.update(*(all_members(old.methods, name) for name in set(in_use)))
        methods = {n: record for n, record in old.methods.items() if n in in_use} | wanted.methods
        for name in {method for _, method in ended}:
            methods[name] = methods[name].model_copy(update={"output": old.methods[name].output})
        most = min(max(repeats.values()), old.protocol["repeats"])
        known_code = old.rescored_code | old.metric_code
        unlisted = {n: code for n, code in known_code.items() if n not in wanted.metric_code}
        whole = as_it_would_be(old, wanted).model_copy(
            update={
                "protocol": wanted.protocol | {"repeats": max(most, wanted.protocol["repeats"])},
                "datasets": datasets,
                "unavailable": [name for name in wanted.unavailable if name not in datasets],
                "methods": methods,
                "added_metrics": old.added_metrics | wanted.added_metrics,
                "rescored_code": unlisted,
                "versions": old.versions | wanted.versions,
            }
        )
        return with_last_run(whole, [wanted])

    def _with_learnt(self, wanted: Manifest) -> Manifest:
        """Keep what fits have shown of each method whose earlier fits may still be used."""
        methods = dict(wanted.methods)
        for name, old in (self.manifest.methods if self.manifest else {}).items():
            if (new := methods.get(name)) is None or name in self.edited:
                continue
            if (old.code, old.params, old.tune) == (new.code, new.params, new.tune):
                learnt = {"files": old.files | new.files, "defaults": old.defaults}
                methods[name] = new.model_copy(update=learnt)
        return wanted.model_copy(update={"methods": methods})

    def discards(self, new: Manifest) -> dict[str, Sequence[str] | None]:
        """List what to erase: stale results, and those that the new manifest does not describe."""
        if (old := self.manifest) is None:
            return {}
        discards: dict[str, Sequence[str] | None] = {}
        for dataset in old.datasets:
            if dataset not in new.datasets or differences(old, new, dataset):
                discards[dataset] = None
            elif methods := [
                name
                for name in old.methods
                if name not in new.methods or self.pairs[dataset, name].change
            ]:
                discards[dataset] = methods
        return discards


def read_stored(store: StoreLike, wanted: Manifest, study: ResolvedStudy) -> Stored:
    if stored_manifest(locate(store)) is None:
        return Stored(None, {})
    old = read_manifest(store)
    new = as_it_would_be(old, wanted)
    edits = {name: "; ".join(edited_files(old, method)) for name, method in study.methods.items()}
    pairs = {
        pair: replace(held, change=edits.get(pair[1]) or stale_reason(store, old, new, *pair))
        for pair, held in read_pairs(store, old).items()
    }
    for dataset, reference in study.datasets.items():
        for name, change in mistaken_levels(old, new, reference).items():
            held = pairs[dataset, name]
            pairs[dataset, name] = replace(held, change=held.change or change)
    # A choice is stale wherever one of its members is, for whatever reason.
    for (dataset, name), held in pairs.items():
        changes = (pairs[dataset, member].change for member in all_members(old.methods, name))
        if not held.change and (change := next(filter(None, changes), "")):
            pairs[dataset, name] = replace(held, change=change)
    return Stored(old, pairs, frozenset(name for name, edit in edits.items() if edit))


def read_pairs(store: StoreLike, manifest: Manifest) -> dict[Pair, StoredTrials]:
    cube = open_stored_cube(store)[["status", "fit_seconds"]]
    # The cube leaves out repeats and folds that have no trial, and positions need them.
    places = {dim: range(cube[dim].values.max(initial=-1) + 1) for dim in ("repeat", "fold")}
    cube = cube.reindex({"dataset": list(manifest.datasets), **places}, fill_value=0)
    families = list(product(cube["algorithm"].values, cube["base"].values))
    status, seconds = cube["status"].values, cube["fit_seconds"].values
    pairs = {}
    for (d, dataset), (name, method) in product(
        enumerate(manifest.datasets), manifest.methods.items()
    ):
        pairs[dataset, name] = StoredTrials()
        if (family := (method.algorithm, method.base)) in families:
            at = d, *divmod(families.index(family), cube.sizes["base"])
            repeats, _ = split_shape(manifest, dataset)
            pairs[dataset, name] = StoredTrials(status[at][:repeats], float(np.nansum(seconds[at])))
    return pairs


def _with_repeats(new: DatasetRecord, old: DatasetRecord, n_repeats: int) -> DatasetRecord:
    """Give the new record the old one's splits, if the store has results in more repeats."""
    if len(new.splits.identities) >= n_repeats:
        return new
    kept = {key: getattr(old.splits, key)[:n_repeats] for key in ("digests", "identities")}
    return new.model_copy(update={"splits": old.splits.model_copy(update=kept)})
