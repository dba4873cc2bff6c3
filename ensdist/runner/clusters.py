"""Where a study runs. Each kind of cluster is a value that can open a Dask client."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Protocol

from distributed import Client, Security

from ensdist.errors import InputError

_CONNECT_SECONDS = 10


class Cluster(Protocol):
    def connect(self) -> AbstractContextManager[Client]: ...


@dataclass(frozen=True)
class Given:
    """The caller's own client, which stays open."""

    client: Client

    def connect(self) -> AbstractContextManager[Client]:
        if not isinstance(self.client, Client) or self.client.status != "running":
            raise InputError(
                f"client = {self.client!r} is not a running Dask client. Pass "
                "distributed.Client(ADDRESS), or leave it out to run on this machine."
            )
        return nullcontext(self.client)


@dataclass(frozen=True)
class Remote:
    """A scheduler that is already running. Without files, TLS follows Dask's configuration."""

    address: str
    ca_file: str | None = None
    cert: str | None = None
    key: str | None = None

    @contextmanager
    def connect(self) -> Iterator[Client]:
        try:
            client = Client(
                self.address,
                security=self._security(),
                timeout=_CONNECT_SECONDS,
                set_as_default=False,
            )
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"Cannot connect to the scheduler at {self.address}: {error.__cause__ or error}. "
                "Check the address and that the scheduler is running; a tls:// address needs "
                "--tls-ca-file, --tls-cert and --tls-key."
            ) from None
        try:
            yield client
        finally:
            with suppress(Exception):  # the scheduler may be gone
                client.close(timeout=5)

    def _security(self) -> Security | None:
        if not (self.ca_file or self.cert or self.key):
            return None
        return Security(
            require_encryption=True,
            tls_ca_file=self.ca_file,
            tls_client_cert=self.cert,
            tls_client_key=self.key,
        )
