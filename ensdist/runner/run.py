"""A run from start to end: plan, refuse what must be refused, arrange the store, and drive."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import xarray as xr

from ensdist.clusters.cluster import Cluster
from ensdist.clusters.existing import Given
from ensdist.clusters.local import Local
from ensdist.cube import Status
from ensdist.errors import InputError
from ensdist.plan import Plan, Work, draw_plan
from ensdist.runner.loop import Observer, drive
from ensdist.runner.preflight import probe
from ensdist.runner.rescoring import add_calibrations
from ensdist.store import StoreLike, open_cube
from ensdist.store.lease import refuse_if_held
from ensdist.store.location import locate
from ensdist.store.writer import Writer, create_whole
from ensdist.study import ResolvedStudy, StudyLike, read_study, resolve_study

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger(__name__)


def run(
    study: StudyLike,
    store: StoreLike,
    client: "Client | None" = None,
    *,
    workers: int | None = None,
    retry_failed: bool = False,
    rerun_stale: bool = False,
    skip_unavailable: bool = False,
) -> xr.Dataset:
    """Run what a store lacks of a study, and return its cube.

    Parameters
    ----------
    study
        A `Study`, a study file, or a preset: "demo", "paper" or "paper-revisited".
    store
        A folder or an `s3://` address. If the run is interrupted, the same call resumes it.
    client
        A Dask client. Without one, a cluster is started on this machine.
    workers
        The size of that local cluster; by default one worker a core. With 0 the fits run in
        this process, without Dask, so that a breakpoint in an estimator works.
    retry_failed
        Run failed trials again.
    rerun_stale
        Replace the trials whose data, parameters or code have changed, instead of refusing.
    skip_unavailable
        Go on without the datasets that cannot be downloaded.

    Returns
    -------
    xarray.Dataset
        As from `open_cube`. A trial that failed has `status` 3 and no scores.

    Raises
    ------
    InputError
        For bad input or a refusal. The message says what to do.
    """
    if client is not None and workers is not None:
        raise InputError("`workers` sizes a local cluster. Give it or `client`, not both.")
    cluster = Local(workers) if client is None else Given(client)
    resolved = resolve_study(read_study(study), skip_unavailable=skip_unavailable)
    Job(resolved, store, retry_failed, rerun_stale).execute(cluster)
    cube = open_cube(store)
    if failed := int((cube.status == Status.FAILED).sum()):
        log.warning("%d trials failed. See why with: ensdist status %s", failed, store)
    return cube


@dataclass(frozen=True)
class Job:
    study: ResolvedStudy
    store: StoreLike
    retry_failed: bool = False
    rerun_stale: bool = False

    def execute(self, cluster: Cluster, observer: Observer = lambda progress: None) -> None:
        if (work := self.check(cluster)) is None:
            return
        if not work.trials:  # only scores or records change, for which no cluster is needed
            with self.open_store():
                return
        with cluster.connect() as client, self.open_store() as (writer, work):
            if client and client.dashboard_link:
                log.info("%-12s%s", "dashboard", client.dashboard_link)
            methods = (self.study.methods[name] for _, name in work.trials)
            if (
                client
                and isinstance(cluster, Local)
                and not all(method.foreign for method in methods)
            ):
                _compile_trees(client, writer)
            self.drive(client, writer, work, observer)

    def check(self, cluster: Cluster) -> Work | None:
        """All that can be refused without touching the store. None if there is nothing to do."""
        plan = self._plan()
        if plan._work.is_settled:
            log.info("Nothing to run: the store has every trial of the study.")
            return None
        refuse_if_held(locate(self.store))
        probe(self.study, plan._work, in_process=cluster == Local(0))
        log.info("%r", plan)
        return plan._work

    @contextmanager
    def open_store(self) -> Iterator[tuple[Writer, Work]]:
        """Take the lease, and bring the store to where only trials are missing."""
        location = locate(self.store)
        create_whole(location, lambda draft: _arrange(draft, self._plan()._work))
        with Writer(location) as writer:
            work = self._plan()._work  # again, now that nobody else can change the store
            _arrange(writer, work)
            yield writer, work

    def drive(
        self, client: "Client | None", writer: Writer, work: Work, observer: Observer
    ) -> None:
        if not work.trials:
            return
        drive(client, self.study, work, writer, observer)
        for name, reference in work.manifest.added_metrics.items():
            log.warning(
                "The new trials have no %s yet, as a store never starts code by itself. "
                "Add it again with: ensdist rescore --metric %s",
                name,
                reference,
            )

    def _plan(self) -> Plan:
        plan = draw_plan(self.study, self.store, retry_failed=self.retry_failed)
        if plan.stale and not self.rerun_stale:
            outside = sum(
                group.trials
                for group in plan._stale
                if (group.dataset, group.method) not in plan._work.trials
            )
            erased = f" (it only erases the {outside:,} that are not in this study)" * bool(outside)
            raise InputError(
                f"Store {self.store} has {plan.stale:,} stale trials, which must not be mixed with "
                "new ones:\n  " + "\n  ".join(plan._stale_lines()) + "\nReplace them with "
                f"--rerun-stale{erased}, or keep them and name another --store."
            )
        return plan


def _compile_trees(client: "Client", writer: Writer) -> None:
    """On a worker, and before the first trial: until then no estimate of the time left holds."""
    from ensdist.trees import compile_kernels, kernels_are_cached

    if not kernels_are_cached():
        log.info("Compiling the trees first. That is done once, and takes about a minute.")
        compiling = client.submit(compile_kernels, pure=False)
        while not (compiling.done() or writer.lease.cancelled.is_set()):
            time.sleep(0.2)


def _arrange(writer: Writer, work: Work) -> None:
    for dataset, methods in work.discards.items():
        writer.discard(dataset, methods)
    writer.scores.make_room(work.manifest)
    scored = [name for name in work.manifest.calibrations if name not in work.new_calibrations]
    writer.describe(work.manifest.model_copy(update={"calibrations": scored}))
    pending: dict[str, list[tuple[str, int, int]]] = {}
    for (dataset, method), trials in work.trials.items():
        pending.setdefault(dataset, []).extend((method, *where) for where in trials)
    writer.set_pending(pending)
    if work.new_calibrations:
        add_calibrations(writer, work.new_calibrations)
