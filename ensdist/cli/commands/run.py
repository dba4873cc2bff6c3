"""`ensdist run` and `ensdist plan`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ensdist.cli.cluster_options import choose_cluster, cluster_options
from ensdist.cli.output import echo_json, json_option, outlive_readers
from ensdist.errors import InputError

if TYPE_CHECKING:
    from ensdist.engine.clusters.cluster import Cluster
    from ensdist.engine.run.run import Job
    from ensdist.study import ResolvedStudy

study_argument = click.argument("study", default="study.toml")
store_option = click.option(
    "--store",
    metavar="PATH",
    help="A folder or s3:// address.  [default: the study's name + .zarr]",
)
skip_option = click.option(
    "--skip-unavailable",
    is_flag=True,
    help="Go on without datasets that cannot be downloaded or are too large.",
)


@click.command()
@study_argument
@store_option
@click.option("--report", "report_dir", metavar="DIR", help="Write the report here at the end.")
@click.option("--detach", is_flag=True, help="Return once the cluster has the study.")
@click.option("--retry-failed", is_flag=True, help="Run failed trials again.")
@click.option(
    "--rerun-stale", is_flag=True, help="Replace trials whose data, parameters or code changed."
)
@skip_option
@cluster_options
def run(
    study: str,
    store: str | None,
    report_dir: str | None,
    detach: bool,
    retry_failed: bool,
    rerun_stale: bool,
    skip_unavailable: bool,
    **where: Any,
) -> None:
    """Run what the store lacks of a study.

    STUDY is a study file (study.toml by default) or a preset: demo, paper or paper-revisited.
    If the run is interrupted, the same command resumes it.
    """
    if detach and report_dir:
        raise InputError("--report has to wait for the end. With --detach, use 'ensdist report'.")
    if report_dir and Path(report_dir).is_file():
        raise InputError(f"--report {report_dir} is a file. Name a folder.")
    cluster, context = choose_cluster(**where), click.get_current_context()
    outlive_readers()
    if not detach:  # before the imports, so that the workers' own overlap them
        context.with_resource(cluster.prepare())

    from ensdist.cli.progress import progress_bar
    from ensdist.engine.clusters.monitoring import quiet_dask
    from ensdist.engine.run.run import Job

    resolved, store = _resolve(study, store, skip_unavailable)
    job = Job(resolved, store, retry_failed, rerun_stale)
    if uses_dask := where["workers"] != 0:
        context.with_resource(quiet_dask())
    if not detach:
        # A live bar would garble a debugger's prompt.
        with progress_bar(live=uses_dask) as observer:
            job.execute(cluster, observer)
    elif _detach(job, cluster, store):
        return

    from ensdist.cli.summary import show_results

    if not show_results(store, resolved, report_dir):
        sys.exit(1)


@click.command()
@study_argument
@store_option
@skip_option
@json_option
def plan(study: str, store: str | None, skip_unavailable: bool, as_json: bool) -> None:
    """Count what a run would do, and run nothing."""
    from ensdist.engine.plan import plan_work

    drawn = plan_work(*_resolve(study, store, skip_unavailable, to_plan=True)).plan
    if not as_json:
        click.echo(repr(drawn))
        return
    counts = ("to_run", "done", "stale", "failed", "tuning_fits", "fits")
    costs = ("disk_bytes", "download_bytes", "seconds", "untimed")
    echo_json(
        {key: getattr(drawn, key) for key in (*counts, *costs)}
        | {"stale_reasons": [vars(group) for group in drawn.stale_reasons]}
        | {"unstated": [vars(setting) for setting in drawn.unstated]}
        | {"n_datasets": drawn.n_datasets, "unavailable": drawn.unavailable}
    )


def _detach(job: "Job", cluster: "Cluster", store: str) -> bool:
    from ensdist.engine.run.detached import detach

    if is_detached := detach(job, cluster):
        click.echo(f"Detached. Follow it with: ensdist status {shlex.quote(store)} --watch")
        click.echo(f"Stop it with:             ensdist cancel {shlex.quote(store)}")
    return is_detached


def _resolve(
    study: str, store: str | None, skip_unavailable: bool, *, to_plan: bool = False
) -> tuple["ResolvedStudy", str]:
    from ensdist.store.files.location import locate
    from ensdist.store.read.reader import stored_manifest
    from ensdist.study import read_study, resolve_study

    definition = read_study(study)
    store = store or f"{Path(study).stem}.zarr"
    stored_manifest(locate(store))  # a wrong path is refused before any download
    return resolve_study(definition, skip_unavailable=skip_unavailable, to_plan=to_plan), store
