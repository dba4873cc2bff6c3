"""A Dask scheduler in this process, for workers that we start ourselves."""

import socket
from typing import Any

import dask
from distributed import LocalCluster

from ensdist.clusters.monitoring import LESS_MONITORING

_LOOPBACK = "127.0.0.1"
_DASHBOARD_PORT = 8787


def local_scheduler() -> LocalCluster:
    return start_scheduler(host=_LOOPBACK, protocol="tcp")


def start_scheduler(**listening: Any) -> LocalCluster:
    """A scheduler in this process, without workers. Its dashboard is always on loopback."""
    with dask.config.set(LESS_MONITORING):
        return LocalCluster(
            n_workers=0, dashboard_address=_dashboard_address(), silence_logs=False, **listening
        )


def _dashboard_address() -> str:
    """Dask's usual port on loopback, or any free one if that is taken."""
    try:
        socket.create_server((_LOOPBACK, _DASHBOARD_PORT)).close()
    except OSError:
        return f"{_LOOPBACK}:0"
    return f"{_LOOPBACK}:{_DASHBOARD_PORT}"
