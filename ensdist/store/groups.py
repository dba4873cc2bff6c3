"""Zarr groups that grow along labelled dimensions while other processes read them.

Readers go by a group's consolidated metadata alone. Arrays are therefore resized and labels
appended first, and consolidating is the commit. Labels are never reordered or removed.
"""

import asyncio
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import zarr
from zarr.abc.buffer import Buffer
from zarr.codecs import ZstdCodec
from zarr.storage import WrapperStore

from ensdist.errors import InputError
from ensdist.store.location import Guard, Location
from ensdist.store.overlap import overlap

Labels = Mapping[str, Sequence[Any]]

_CODECS = {"bytes", "vlen-utf8", "zstd"}
_NO_MEMBERS = {
    "consolidated_metadata": {"kind": "inline", "must_understand": False, "metadata": {}}
}


@dataclass(frozen=True)
class Array:
    """How to create one array. A dimension that `chunks` omits starts out as one chunk."""

    dims: tuple[str, ...]
    dtype: Any
    fill: Any
    chunks: Mapping[str, int] = field(default_factory=dict)
    attrs: Mapping[str, Any] = field(default_factory=dict)


def open_group(location: Location, prefix: str = "") -> zarr.Group | None:
    """The group as last committed, for reading; None if it never was."""
    raw = location.read(_join(prefix, "zarr.json"))
    if raw is None:
        return None
    if not (committed := json.loads(raw).get("consolidated_metadata")):
        raise InputError(
            f"Store {location.name} has lost its consolidated metadata, as a write by another "
            "program can cause. Restore it in Python: "
            f"zarr.consolidate_metadata({_join(location.url, prefix)!r})"
        )
    for name, node in committed["metadata"].items():
        # Zarr would unpickle the chunks of an array that asks for it.
        codecs = {codec["name"] for codec in node.get("codecs", [])}
        if node.get("zarr_format") != 3 or codecs - _CODECS:
            raise InputError(
                f"Store {location.name}: {name!r} is encoded in a way that ensdist never writes, "
                "so it is not opened. Get a copy of the store as ensdist wrote it."
            )
    store = location.zarr(prefix, read_only=True)
    return zarr.open_group(store, mode="r", zarr_format=3, use_consolidated=True)


def read(group: zarr.Group, name: str) -> np.ndarray:
    values = np.asarray(group[name][...])  # type: ignore[index]
    return values.astype(object) if values.dtype.kind == "T" else values


class GrowingGroup:
    """A group open for writing. Every write passes `guard` first."""

    def __init__(
        self,
        location: Location,
        prefix: str,
        guard: Guard,
        dims: Sequence[str],
        attrs: Mapping[str, Any] | None = None,
    ) -> None:
        self._location, self._prefix, self._guard = location, prefix, guard
        self._store = _GuardedStore(location, prefix, guard)
        self._arrays: dict[str, zarr.Array] = {}
        committed = open_group(location, prefix)
        if committed is None:
            # Written here, as Zarr would take two writes to make an empty group and commit it.
            node = {"zarr_format": 3, "node_type": "group", "attributes": dict(attrs or {})}
            self._write_root(node | _NO_MEMBERS)
        self._reserved: set[str] = set()
        self.names = set(committed.array_keys() if committed is not None else ())
        self.labels: dict[str, list[Any]] = {
            dim: read(committed, dim).tolist()
            if committed is not None and dim in self.names
            else []
            for dim in dims
        }

    def __getitem__(self, name: str) -> zarr.Array:
        if name not in self._arrays:
            self._arrays[name] = zarr.open_array(self._store, path=name, mode="r+", zarr_format=3)
        return self._arrays[name]

    def grow(self, labels: Labels, arrays: Mapping[str, Array]) -> bool:
        """Append the new labels and create the new arrays. True if there is something to commit."""
        grown = {dim: list(dict.fromkeys([*old, *labels[dim]])) for dim, old in self.labels.items()}
        if grown == self.labels and self.names >= arrays.keys():
            return False
        self.labels = grown
        overlap(partial(self._label, dim) for dim in grown)
        overlap(partial(self._fit, name, array) for name, array in arrays.items())
        return True

    def _label(self, dim: str) -> None:
        values = self.labels[dim]
        text = not values or isinstance(values[0], str)
        room = {dim: max(len(values), 1024)}
        self._fit(dim, Array((dim,), str if text else "int64", "" if text else 0, room))
        self[dim][...] = np.array(values, dtype=object if text else None)

    def _fit(self, name: str, array: Array) -> None:
        shape = tuple(len(self.labels[dim]) for dim in array.dims)
        if name in self.names:
            if self[name].shape != shape:
                self[name].resize(shape)
            return
        self._arrays[name] = zarr.create_array(
            self._store,
            name=name,
            shape=shape,
            chunks=tuple(
                array.chunks.get(dim, max(size, 1))
                for dim, size in zip(array.dims, shape, strict=True)
            ),
            dtype=array.dtype,
            fill_value=array.fill,
            dimension_names=array.dims,
            attributes=dict(array.attrs),
            compressors=ZstdCodec(level=1, checksum=True),
            chunk_key_encoding={"name": "default", "separator": "."},
            overwrite=True,  # an earlier writer may have died before it committed this array
        )
        self.names.add(name)

    def reserve(self, path: str) -> None:
        """Make `path` an empty array, below which any file may live without a warning from Zarr."""
        try:
            zarr.open_array(self._store, path=path, mode="r", zarr_format=3)
        except FileNotFoundError:
            zarr.create_array(
                self._store, name=path, shape=(0,), chunks=(1,), dtype="uint8",
                dimension_names=("nothing",),
            )  # fmt: skip
        self._reserved.update(accumulate(path.split("/"), _join))

    def commit(self) -> None:
        """As `zarr.consolidate_metadata`, whose warning no filter can hide from a second thread."""
        root = self._node("")
        members = root["consolidated_metadata"]["metadata"]
        for path in sorted(self.names | self._reserved):
            node = self._node(path)
            members[path] = node | _NO_MEMBERS if node["node_type"] == "group" else node
        self._write_root(root)

    def _node(self, path: str) -> dict[str, Any]:
        key = _join(self._prefix, _join(path, "zarr.json"))
        if (raw := self._location.read(key)) is None:
            self._guard()  # explains a store that has been moved or deleted
            raise InputError(f"Store {self._location.name} has lost {key}. Restore it from a copy.")
        return json.loads(raw)

    def _write_root(self, node: Mapping[str, Any]) -> None:
        text = json.dumps(node, indent=1)
        self._location.write(_join(self._prefix, "zarr.json"), text.encode(), self._guard)


class _GuardedStore(WrapperStore):
    """Sends Zarr's writes through the location, which makes them atomic, durable and guarded."""

    def __init__(self, location: Location, prefix: str, guard: Guard) -> None:
        super().__init__(location.zarr(prefix, read_only=False))
        self._location, self._prefix, self._guard = location, prefix, guard

    def with_read_only(self, read_only: bool = False) -> Any:
        return self._location.zarr(self._prefix, read_only=True) if read_only else self

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Buffer | None:
        try:
            return await super().get(key, prototype, byte_range)
        except Exception:
            await asyncio.to_thread(self._guard)  # explains a store that has gone out of reach
            raise

    async def set(self, key: str, value: Buffer) -> None:
        await asyncio.to_thread(self.set_sync, key, value)

    # Newer Zarr may call the two synchronous methods, which would otherwise pass the guard by.
    def set_sync(self, key: str, value: Buffer) -> None:
        self._location.write(_join(self._prefix, key), value.to_bytes(), self._guard)

    def delete_sync(self, key: str) -> None:
        self._guard()
        self._location.remove(_join(self._prefix, key))

    async def set_if_not_exists(self, key: str, value: Buffer) -> None:
        if not await self.exists(key):
            await self.set(key, value)

    async def delete(self, key: str) -> None:
        await asyncio.to_thread(self._guard)
        await super().delete(key)


def _join(prefix: str, key: str) -> str:
    return "/".join(filter(None, [prefix, key]))
