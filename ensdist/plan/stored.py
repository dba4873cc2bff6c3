"""What a store holds, sorted into what a study can keep and what it makes stale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ensdist.cube import Status
from ensdist.plan.plan import Pair, Stale
from ensdist.plan.staleness import dataset_changes, method_changes
from ensdist.store import StoreLike, open_cube
from ensdist.store.location import locate
from ensdist.store.manifest import Manifest
from ensdist.store.reader import stored_manifest

Cells = NDArray[np.int8]


@dataclass(frozen=True)
class Holding:
    """One method's trials on one dataset."""

    #: Their status, (repeats, folds).
    cells: Cells = field(default_factory=lambda: np.zeros((0, 0), dtype=np.int8))
    seconds: float = 0.0
    #: Why they cannot stand; empty if they can.
    change: str = ""

    @property
    def n_done(self) -> int:
        return int(np.sum(self.cells == Status.DONE))

    def within(self, repeats: int, folds: int) -> Cells:
        """The status of exactly these trials, of which those that the store lacks are pending."""
        cells = np.full((repeats, folds), Status.PENDING, dtype=np.int8)
        stored = self.cells[:repeats, :folds]
        cells[: stored.shape[0], : stored.shape[1]] = np.maximum(stored, Status.PENDING)
        return cells


@dataclass(frozen=True)
class Holdings:
    #: None for a store that does not exist yet.
    manifest: Manifest | None
    pairs: Mapping[Pair, Holding]

    @property
    def stale(self) -> list[Stale]:
        changed = ((pair, held) for pair, held in self.pairs.items() if held.change and held.n_done)
        return [Stale(*pair, held.n_done, held.change) for pair, held in changed]

    @property
    def kept(self) -> dict[Pair, Holding]:
        return {pair: held for pair, held in self.pairs.items() if not held.change}

    def merged(self, wanted: Manifest) -> Manifest:
        """The study's manifest, with whatever else the store has results for."""
        repeats = {p: np.nonzero(held.cells >= Status.DONE)[0] for p, held in self.kept.items()}
        last_repeat = {pair: int(found.max()) for pair, found in repeats.items() if found.size}
        if (old := self.manifest) is None or not last_repeat:
            return wanted
        in_use, methods_in_use = map(set, zip(*last_repeat, strict=True))
        datasets = {n: r for n, r in old.datasets.items() if n in in_use} | wanted.datasets
        methods = {n: r for n, r in old.methods.items() if n in methods_in_use} | wanted.methods
        for name in methods_in_use:
            methods[name] = methods[name].model_copy(update={"output": old.methods[name].output})
        n_repeats = max(max(last_repeat.values()) + 1, wanted.protocol["repeats"])
        return wanted.model_copy(
            update={
                "protocol": wanted.protocol | {"repeats": n_repeats},
                "datasets": datasets,
                "unavailable": [name for name in wanted.unavailable if name not in datasets],
                "methods": methods,
                "calibrations": list(dict.fromkeys([*old.calibrations, *wanted.calibrations])),
                "added_metrics": old.added_metrics,
                "versions": old.versions | wanted.versions,
            }
        )

    def discards(self, new: Manifest) -> dict[str, Sequence[str] | None]:
        """What has changed, and what the new manifest forgets and so could never call stale."""
        if (old := self.manifest) is None:
            return {}
        discards: dict[str, Sequence[str] | None] = {}
        for dataset in old.datasets:
            if dataset not in new.datasets or any(dataset_changes(old, new, dataset)):
                discards[dataset] = None
            elif methods := [
                name
                for name in old.methods
                if name not in new.methods or self.pairs[dataset, name].change
            ]:
                discards[dataset] = methods
        return discards


def read_holdings(store: StoreLike, wanted: Manifest) -> Holdings:
    if (old := stored_manifest(locate(store))) is None:
        return Holdings(None, {})
    # `open_cube` leaves out labels that have no trial. With them, a label is a position again.
    cube = open_cube(store)[["status", "fit_seconds"]].reindex(
        dataset=list(old.datasets),
        repeat=range(old.protocol["repeats"]),
        fold=range(old.protocol["folds"]),
        fill_value=0,
    )
    places = list(product(cube["algorithm"].values, cube["base"].values))
    status, seconds = cube["status"].values, cube["fit_seconds"].values
    pairs = {}
    for (d, dataset), (name, method) in product(enumerate(old.datasets), old.methods.items()):
        changes = [*dataset_changes(old, wanted, dataset)]
        change = "; ".join(changes or method_changes(old, wanted, dataset, name))
        pairs[dataset, name] = Holding(change=change)
        if (place := (method.algorithm, method.base)) in places:
            at = d, *divmod(places.index(place), cube.sizes["base"])
            pairs[dataset, name] = Holding(status[at], float(np.nansum(seconds[at])), change)
    return Holdings(old, pairs)
