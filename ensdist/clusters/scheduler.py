"""A Dask scheduler in this process, for workers that we start ourselves."""

import socket
from typing import Any

import dask
from distributed import LocalCluster, Scheduler
from tornado.web import Application

from ensdist.clusters.monitoring import LESS_MONITORING

_LOOPBACK = "127.0.0.1"
_DASHBOARD_PORT = 8787
_HEARTBEAT_SECONDS = 4.0


def local_scheduler() -> LocalCluster:
    return start_scheduler(host=_LOOPBACK, protocol="tcp")


def start_scheduler(**listening: Any) -> LocalCluster:
    """A scheduler in this process, without workers. Its dashboard is always on loopback."""
    with dask.config.set(LESS_MONITORING):
        cluster = LocalCluster(
            n_workers=0,
            dashboard_address=_dashboard_address(),
            scheduler_kwargs={"dashboard": False},
            silence_logs=False,
            **listening,
        )
    cluster.scheduler.http_application.add_application(_FirstVisit(cluster.scheduler))
    _slow_heartbeats(cluster.scheduler)
    return cluster


def _slow_heartbeats(scheduler: Scheduler) -> None:
    """At Dask's pace, which has no setting, they cost the scheduler as much as the results do."""

    def answer(**message: Any) -> dict[str, Any]:
        reply = scheduler.heartbeat_worker(**message)
        if "heartbeat-interval" in reply:
            reply["heartbeat-interval"] = max(reply["heartbeat-interval"], _HEARTBEAT_SECONDS)
        return reply

    scheduler.handlers["heartbeat_worker"] = answer


class _FirstVisit(Application):
    """Adds the dashboard's pages when one is asked for: Bokeh would be a fifth of a run's start."""

    def __init__(self, scheduler: Scheduler) -> None:
        super().__init__()
        self._scheduler = scheduler

    def find_handler(self, request: Any, **options: Any) -> Any:
        from distributed.dashboard.scheduler import connect

        server = self._scheduler.http_application
        server.applications.remove(self)
        connect(server, self._scheduler.http_server, self._scheduler)
        return server.find_handler(request, **options)


def _dashboard_address() -> str:
    """Dask's usual port on loopback, or any free one if that is taken."""
    try:
        socket.create_server((_LOOPBACK, _DASHBOARD_PORT)).close()
    except OSError:
        return f"{_LOOPBACK}:0"
    return f"{_LOOPBACK}:{_DASHBOARD_PORT}"
