"""A study's `baselines`: the store whose results it reuses, and the defaults that it gives."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ensdist.data import DatasetSpec
from ensdist.data.sources.catalog import bytes_to_download
from ensdist.errors import InputError
from ensdist.store import StoreLike, read_manifest
from ensdist.store.read.last_run import as_last_run
from ensdist.store.schema.manifest import DatasetRecord, Manifest

_PATHS = ("path", "test")


@dataclass(frozen=True)
class Baselines:
    #: The store as the study names it, and in a form that opens from any folder.
    name: str
    store: str
    manifest: Manifest

    @property
    def datasets(self) -> list[dict[str, Any]]:
        """List entries that ask for the same data. Their paths start at the study's folder."""
        entries = []
        for name, record in self.manifest.datasets.items():
            if record.source == "in memory":
                raise InputError(
                    f"the data of {name!r} came from memory, so they cannot be found again. List "
                    "the `datasets`."
                )
            entries.append(record.entry or {"name": name})
        return entries

    def as_read_there(self, spec: DatasetSpec) -> DatasetSpec:
        """Give an entry the baselines' filter and positive class unless it states its own.

        A dataset of the catalog also stays without groups if the baselines split it without.
        """
        if (record := self.manifest.datasets.get(spec.name)) is None:
            return spec
        theirs = {"max_features": record.entry.get("max_features")}
        if spec.is_in_catalog:
            theirs["groups"] = None if record.grouped else False
        elif len(record.classes) == 2:
            theirs["positive"] = tuple(record.entry.get("positive", [*record.classes][1:]))
        unstated = {key: value for key, value in theirs.items() if key not in spec.model_fields_set}
        return spec.model_copy(update=unstated)

    def record_before_download(self, spec: DatasetSpec) -> DatasetRecord | None:
        """Their record of a catalog dataset that is yet to be downloaded, if it is read alike."""
        record = self.manifest.datasets.get(spec.name)
        if record is None or not spec.is_in_catalog or not bytes_to_download(spec.name):
            return None
        theirs = self.as_read_there(DatasetSpec.model_validate(record.entry or {"name": spec.name}))
        return record if entry_of(spec, Path()) == entry_of(theirs, Path()) else None


def find_baselines(given: StoreLike, folder: Path) -> Baselines:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"{given!r:.80} is not allowed: it should name a store.")
    name = os.fspath(given)
    path = folder / Path(name).expanduser()
    # Anything else is an address, a shipped name, or missing.
    store = str(path) if path.exists() else name
    return Baselines(name, store, as_last_run(read_manifest(store)))


def entry_of(spec: DatasetSpec, folder: Path) -> dict[str, Any]:
    """Write a dataset's entry for a store: as JSON, with no path outside the study's folder."""
    if spec.data is not None or spec.cv is not None:
        return {}
    entry = spec.model_dump(mode="json", exclude_defaults=True)
    for key in _PATHS:
        if isinstance(entry.get(key), str) and (path := Path(entry[key])).is_absolute():
            entry[key] = str(path.relative_to(folder)) if path.is_relative_to(folder) else path.name
    return entry
