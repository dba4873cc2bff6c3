"""The study behind some scores, and the names under which its methods and datasets are shown."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ensdist import store
from ensdist.errors import InputError, suggest
from ensdist.store.read.last_run import has_trial
from ensdist.store.schema.dependencies import known_faults
from ensdist.store.schema.layout import split_shape
from ensdist.store.schema.manifest import Manifest
from ensdist.tasks import Target
from ensdist.tasks.calibration import calibrate

Codes = NDArray[np.intp]

#: The attributes of a table's grid that are keyed by dataset.
_BY_DATASET = ("test_ratio", "identities", "n_groups", "pooled_df", "dataset_tasks")


@dataclass(frozen=True, eq=False)
class Origin:
    """The study behind some scores. Its methods use the names as shown, after any renaming."""

    stored_manifest: Manifest
    #: The store's address.
    store: str
    #: For each new name, the name in the store.
    old_names: Mapping[str, str]

    @cached_property
    def manifest(self) -> Manifest:
        stored, names = self.stored_manifest, {old: new for new, old in self.old_names.items()}
        parts = {key: _rekeyed(getattr(stored, key), names) for key in ("datasets", "methods")}
        return stored.model_copy(update=parts)

    @cached_property
    def faults(self) -> dict[tuple[str, str], str]:
        """By (dataset, method), what is known to be wrong with results of an earlier ensdist."""
        of_algorithms = known_faults(self.manifest)
        found = {
            (dataset, method): of_algorithms.get(method) or record.faults.get(self.stored(dataset))
            for dataset in self.manifest.datasets
            for method, record in self.manifest.methods.items()
        }
        return {cell: fault for cell, fault in found.items() if fault}

    def stored(self, name: str) -> str:
        """The name that a method or a dataset has in the store."""
        return self.old_names.get(name, name)

    def shown(self, stored: str) -> str:
        """The name under which a method or a dataset of the store is shown."""
        return next((new for new, old in self.old_names.items() if old == stored), stored)

    @cached_property
    def own_methods(self) -> list[str]:
        """The user's methods: those beside reused ones, or else those that are not built in."""
        records = self.manifest.methods
        if any(record.reused for record in records.values()):
            return [name for name, record in records.items() if not record.reused]
        return [name for name, record in records.items() if record.is_own]

    def narrowed(self, datasets: Collection[str], methods: Collection[str]) -> Manifest:
        """The manifest of some of the datasets and methods."""
        whole = self.manifest
        chosen = {
            "datasets": {name: r for name, r in whole.datasets.items() if name in datasets},
            "methods": {name: r for name, r in whole.methods.items() if name in methods},
        }
        return whole.model_copy(update=chosen)

    def trials(
        self, dataset: str, method: str, calibration: str = "none"
    ) -> dict[tuple[int, int], tuple[Codes, Target, Any]]:
        """Read each finished trial's test rows, true target and `Prediction`, by (repeat, fold)."""
        repeats, _ = split_shape(self.manifest, dataset)
        found = store.read_trials(self.store, self.stored(dataset), self.stored(method))
        return {
            (repeat, fold): (rows, y, calibrate(calibration, predicted, seen, seen_y))
            for repeat, fold, rows, y, predicted, seen_y, seen in found
            if repeat < repeats
        }

    def choices(self) -> pd.DataFrame:
        """Read what the methods that pick or mix others chose, as `read_choices` does."""
        choices = store.read_choices(self.store)
        trials = zip(choices["dataset"], choices["method"], choices["repeat"], strict=True)
        choices = choices.loc[[has_trial(self.stored_manifest, *trial) for trial in trials]]
        names = {key: choices[key].map(self.shown) for key in ("dataset", "method", "member")}
        return choices.assign(**names)

    def groups(self, dataset: str) -> Codes | None:
        """Each row's group, if the dataset has groups."""
        if not self.manifest.datasets[dataset].grouped:
            return None
        groups = store.read_splits(self.store, self.stored(dataset)).groups
        if groups is None:
            raise InputError(
                f"The store does not hold the groups of {dataset}. Run its study again, which "
                "adds them and repeats no trial."
            )
        return groups


def origin_of(grid: xr.Dataset) -> Origin | None:
    """Find the study behind a grid. A table has none, nor has a cube that xarray itself opened."""
    if "study" not in grid.attrs or "store" not in grid.attrs:
        return None
    old_names = tuple(grid.attrs.get("old_names", {}).items())
    return _origin(grid.attrs["study"], grid.attrs["store"], old_names)


def renamed(grid: xr.Dataset, names: Mapping[str, str]) -> xr.Dataset:
    """The grid with new names for some of its methods or datasets."""
    if not names:
        return grid
    labels = {dim: grid[dim].values.tolist() for dim in ("dataset", "method")}
    known = [*labels["method"], *labels["dataset"]]
    for old, new in names.items():
        if old not in known:
            raise InputError(f"There is no method or dataset {old!r}. {suggest(old, known)}")
        taken = {names.get(name, name) for name in known if name != old}
        if new in taken or not new.strip():
            raise InputError(f"{old!r} cannot be renamed {new!r}. Give it a name of its own.")

    attrs = {key: _rekeyed(grid.attrs.get(key, {}), names) for key in _BY_DATASET}
    shown = {dim: np.array([names.get(x, x) for x in labels[dim]], dtype=object) for dim in labels}
    return grid.assign_coords(shown).assign_attrs(
        attrs, old_names={new: old for old, new in names.items()}
    )


def _rekeyed(values: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    return {names.get(name, name): value for name, value in values.items()}


@lru_cache(maxsize=8)
def _origin(study: str, address: str, old_names: tuple[tuple[str, str], ...]) -> Origin:
    return Origin(Manifest.model_validate_json(study), address, dict(old_names))
