"""`ensdist status` and `ensdist cancel`: watching a run from outside, and stopping it."""

import sys
import textwrap
import time
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from ensdist.cli.output import echo_json, json_option
from ensdist.errors import InputError
from ensdist.phrases import count

if TYPE_CHECKING:
    from ensdist.store.read.run_state import State
    from ensdist.store.schema.manifest import Failure

_WATCH_SECONDS = 2.0
_CANCEL_SECONDS = 60.0
_MAX_GROUPS = 20


@click.command()
@click.argument("store")
@click.option(
    "--watch", is_flag=True, help="Follow the run until it ends; fail if it is unfinished."
)
@json_option
def status(store: str, watch: bool, as_json: bool) -> None:
    """Show how far a store has come, whether its run is alive, and what failed."""
    from ensdist.store.read.run_state import read_state

    state, shown = read_state(store), ""
    while watch and state.is_running:
        if (line := _counts(state)) != shown:
            click.echo(shown := line, err=True)
        time.sleep(_WATCH_SECONDS)
        state = read_state(store)

    if as_json:
        echo_json(_as_json(state))
    else:
        click.echo(f"{state.name}: {state.datasets}\n{_counts(state)}\n{state.verdict}")
        if state.rest:
            click.echo(state.rest)
        for notice in state.holder.notices if state.holder else ():
            click.echo(f"The run warned: {notice}")
        show_failures(state.failures, tracebacks=True)
    if watch and (state.failed or not state.is_finished):
        sys.exit(1 if state.is_finished else 2)


@click.command()
@click.argument("store")
def cancel(store: str) -> None:
    """Stop the run that is writing a store. Finished trials are kept."""
    from ensdist.store import read_manifest
    from ensdist.store.files.lease import read_holder, request_cancel
    from ensdist.store.files.location import locate

    read_manifest(store)
    location = locate(store)
    holder = read_holder(location)
    if holder is None or not holder.is_live:
        click.echo(f"No run is writing {store}.")
        return
    request_cancel(location, holder)
    deadline = time.monotonic() + _CANCEL_SECONDS
    while (now := read_holder(location)) and now.token == holder.token and now.is_live:
        if time.monotonic() > deadline:
            raise InputError(
                f"The run of {holder} has not stopped within {_CANCEL_SECONDS:.0f} s, and may be "
                "suspended. It will stop when it wakes; it is also safe to kill that process."
            )
        time.sleep(0.25)
    click.echo("Cancelled. Finished trials are saved, and the command that started it resumes it.")


def show_failures(failures: Sequence["Failure"], *, tracebacks: bool) -> None:
    """One entry for each method and message, the commonest first."""

    def kind(failure: "Failure") -> tuple[str, str, str]:
        return failure.method, failure.reason, failure.message

    groups = [list(group) for _, group in groupby(sorted(failures, key=kind), kind)]
    for group in sorted(groups, key=len, reverse=True)[:_MAX_GROUPS]:
        first, datasets = group[0], ", ".join(dict.fromkeys(each.dataset for each in group))
        trials = count(len(group), "trial")
        click.echo(f"\n{first.method} failed in {trials} on {datasets} ({first.reason}):")
        detail = [first.message]
        if tracebacks and first.traceback:
            detail += [f"In repeat {first.repeat}, fold {first.fold}:", first.traceback.rstrip()]
        click.echo(textwrap.indent("\n".join(detail), "  "))
    if len(groups) > _MAX_GROUPS:
        click.echo(f"\n{len(groups) - _MAX_GROUPS:,} more kinds of failure: ensdist status --json")


def _counts(state: "State") -> str:
    total = state.done + state.pending + state.failed
    rest = f"{state.pending:,} pending, {state.failed:,} failed"
    return f"{state.done:,} of {total:,} trials done, {rest}"


def _as_json(state: "State") -> dict[str, Any]:
    return {
        "pending": state.pending,
        "done": state.done,
        "failed": state.failed,
        "failures": [failure.model_dump() for failure in state.failures],
        "finished": state.is_finished,
        "running": state.is_running,
        "n_datasets": state.n_datasets,
        "unavailable": state.unavailable,
    }
