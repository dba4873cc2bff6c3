"""The store: a Zarr cube of scores, with the predictions and records that stand behind it."""

from ensdist.store.location import StoreLike
from ensdist.store.reader import (
    has_predictions,
    is_store,
    open_cube,
    open_predictions,
    read_failures,
    read_manifest,
    read_tuned,
)

__all__ = [
    "StoreLike",
    "has_predictions",
    "is_store",
    "open_cube",
    "open_predictions",
    "read_failures",
    "read_manifest",
    "read_tuned",
]
