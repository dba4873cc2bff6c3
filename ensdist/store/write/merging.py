"""Merging stores that were run in parts, and packing a store into one file."""

import logging
import os
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import xarray as xr

from ensdist.cube import Status
from ensdist.errors import InputError
from ensdist.outputs import draft_folder
from ensdist.phrases import listing
from ensdist.store.files.lease import LEASES, MERGED, Holder, read_holder
from ensdist.store.files.location import (
    STUDY_FILE,
    Bucket,
    Folder,
    Location,
    StoreLike,
    Writable,
    explained,
    locate,
)
from ensdist.store.files.parts import Place
from ensdist.store.read.contents import Contents
from ensdist.store.read.reader import open_cube, stored_manifest
from ensdist.store.read.snapshot import Snapshot, reading
from ensdist.store.write.copying import copy_results
from ensdist.store.write.joining import joined_manifest
from ensdist.store.write.writer import Writer
from ensdist.tasks.metrics.table import Metric

log = logging.getLogger(__name__)


def merge(stores: Iterable[StoreLike], out: StoreLike) -> xr.Dataset:
    """Join stores that were run in parts into a new one, and return its cube.

    Parameters
    ----------
    stores
        They are only read. The first gives the result its name and its settings for analysis.
    out
        A new folder, `s3://` address, or file whose name ends in ".zip", which is read-only.

    Raises
    ------
    InputError
        For trials that were scored on other data or splits or by another method of the same name,
        and for two different results of one trial. Nothing is written then.
    """
    if isinstance(stores, str | os.PathLike) or not (stores := list(stores)):
        raise InputError("`stores` is a list of the stores to merge, such as ['a.zarr', 'b.zarr'].")
    location = locate(out)
    if _is_taken(location) and not _is_stopped_merge(location, stores):
        raise InputError(
            f"{location.name} exists, and is left as it is. Name a new store for --out."
        )
    assert isinstance(location, Folder | Bucket)
    if isinstance(location, Folder) and location.root.suffix == ".zip":
        pack(stores, location.root)
        return open_cube(out)
    with _draft(location) as folder:
        draft = Folder(location.name, folder / "store")
        _join(stores, draft)
        if isinstance(location, Bucket):
            _join([draft.url], location)
        else:
            draft.root.replace(location.root)
    return open_cube(out)


def _is_taken(location: Location) -> bool:
    if location.names():
        return True
    return (
        isinstance(location, Folder)
        and os.path.lexists(location.root)
        and not location.root.is_dir()
    )


def _is_stopped_merge(location: Location, stores: Sequence[StoreLike]) -> bool:
    """Whether this same merge was stopped on S3, where a store cannot appear all at once."""
    if not isinstance(location, Bucket):
        return False
    holder = read_holder(location)
    if holder is None or not holder.is_merge or holder.outcome == MERGED:
        return False
    return stored_manifest(location) in (None, joined_manifest(_snapshots(stores)))


def _snapshots(stores: Sequence[StoreLike]) -> list[Snapshot]:
    return [reading(store, lambda snapshot: snapshot) for store in stores]


def pack(
    stores: Sequence[StoreLike], out: Path, *, predictions: bool = True, study_file: str = ""
) -> None:
    """Write stores as one zip file. `study_file` is the text of the study that remakes it."""
    with _draft(Folder(str(out), out)) as folder:
        root, archive = folder / "store", folder / "store.zip"
        _join(stores, Folder(str(out), root), predictions=predictions)
        files = {p.relative_to(root).as_posix(): p for p in sorted(root.rglob("*")) if p.is_file()}
        # The lease would give away the names of the user and the host.
        extra = {
            f"{LEASES}/1": Holder(outcome=MERGED).model_dump_json(),
            STUDY_FILE: study_file,
        }
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
            for key, path in files.items():
                if not key.startswith(LEASES):
                    is_compressed = path.suffix == ".parts"  # and read in ranges
                    packed.write(path, key, zipfile.ZIP_STORED if is_compressed else None)
            for key, text in extra.items():
                if text:
                    packed.writestr(key, text)
        archive.replace(out)


@contextmanager
def _draft(location: Writable) -> Iterator[Path]:
    """Make a temporary folder on the same disk as the store, so that it can be renamed there."""
    parent = location.root.parent if isinstance(location, Folder) else Path(tempfile.gettempdir())
    with explained(location.name), draft_folder(parent) as folder:
        yield folder


def _join(stores: Sequence[StoreLike], out: Writable, *, predictions: bool = True) -> None:
    sources = _snapshots(stores)
    manifest = joined_manifest(sources)
    own = {name: _declared(name, sources) for name in manifest.added_metrics}
    with Writer(out, is_merge=True) as writer:
        writer.arrange(manifest, pending=_planned(sources), metrics=own)
        for store in stores:
            chosen = manifest.datasets, manifest.methods
            copy_results(store, writer, *chosen, predictions=predictions, must_agree=True)
        writer.outcome = MERGED


def _planned(sources: Sequence[Snapshot]) -> dict[tuple[str, str], list[Place]]:
    planned: dict[tuple[str, str], list[Place]] = defaultdict(list)
    for source in sources:
        for name in source.manifest.datasets:
            status = Contents(source, name).blocks()["status"]
            for method, record in source.manifest.methods.items():
                cells = status[source.layout.place(record)] != Status.NOT_PLANNED
                planned[name, method] += [(r, f) for r, f in np.argwhere(cells).tolist()]
    return planned


def _declared(name: str, sources: Sequence[Snapshot]) -> Metric:
    """Describe a user's metric without its code, since reading a store never runs code."""
    holder = next(source for source in sources if name in source.manifest.added_metrics)
    if lacking := [s.location.name for s in sources if name not in s.manifest.added_metrics]:
        log.warning(
            "The trials of %s have no %s. Add it again with: ensdist rescore --metric %s",
            *(listing(lacking), name, holder.manifest.added_metrics[name]),
        )
    attrs = holder.layout.arrays[name].attrs
    return Metric(name, attrs["long_name"], attrs["direction"], lambda y, predicted: np.nan)
