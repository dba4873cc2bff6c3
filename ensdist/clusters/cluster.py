"""What every kind of cluster is: a value that can open a Dask client."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from distributed import Client


class Cluster(Protocol):
    def connect(self) -> AbstractContextManager["Client | None"]:
        """A client, or None if the fits are to run in this process. Only this imports Dask."""
