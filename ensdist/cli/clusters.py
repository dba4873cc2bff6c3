"""The options of `ensdist run` that say where it runs."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from ensdist.errors import InputError

if TYPE_CHECKING:
    from ensdist.runner.clusters import Cluster

_PEM = click.Path(exists=True, dir_okay=False)
_OPTIONS = (
    click.option("--workers", type=int, metavar="N", help="Local workers.  [default: one a core]"),
    click.option("--scheduler", metavar="ADDRESS", help="Use a Dask scheduler that is running."),
    click.option("--tls-ca-file", type=_PEM, help="For a tls:// scheduler: its authority."),
    click.option(
        "--tls-cert", type=_PEM, help="For a tls:// scheduler: this client's certificate."
    ),
    click.option("--tls-key", type=_PEM, help="For a tls:// scheduler: this client's key."),
)


def cluster_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def choose_cluster(
    workers: int | None,
    scheduler: str | None,
    tls_ca_file: str | None,
    tls_cert: str | None,
    tls_key: str | None,
) -> "Cluster":
    from ensdist.runner.clusters import Remote
    from ensdist.runner.local import Local

    if scheduler is None:
        if tls_ca_file or tls_cert or tls_key:
            raise InputError("The --tls options go with --scheduler tls://HOST:PORT.")
        return Local(workers)
    if workers is not None:
        raise InputError("--workers sizes a local cluster. Give it or --scheduler, not both.")
    return Remote(scheduler, tls_ca_file, tls_cert, tls_key)
