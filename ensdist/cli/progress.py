"""A run's progress on standard error: a bar on a terminal, and an occasional line in a log."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import rich.progress

from ensdist.cli.output import console
from ensdist.phrases import count
from ensdist.runner.loop import Observer, Progress

_LOG_SECONDS = 15.0


@contextmanager
def progress_bar() -> Iterator[Observer]:
    screen = console(stderr=True)
    bar = rich.progress.Progress(
        rich.progress.BarColumn(bar_width=24),
        rich.progress.TimeElapsedColumn(),
        rich.progress.TextColumn("{task.description}", markup=False),
        console=screen,
        refresh_per_second=2,
        disable=not screen.is_terminal,
    )
    logged = -math.inf

    def observe(progress: Progress) -> None:
        nonlocal logged
        if not bar.tasks:
            bar.add_task("", total=progress.total)
            bar.start()
        bar.update(bar.task_ids[0], completed=progress.ended, description=_sentence(progress))
        is_due = time.monotonic() - logged > _LOG_SECONDS or progress.ended == progress.total
        if bar.disable and is_due:
            logged = time.monotonic()
            screen.print(_sentence(progress))

    try:
        yield observe
    finally:
        if not bar.disable and bar.tasks:
            bar.stop()


def _sentence(progress: Progress) -> str:
    parts = [f"{progress.ended:,} of {progress.total:,} fits"]
    if progress.failed:
        parts.append(f"{progress.failed:,} failed")
    if progress.ended == progress.total:
        return ", ".join(parts)
    if not progress.threads:
        return ", ".join([*parts, "waiting for workers"])
    left = timedelta(seconds=math.ceil(progress.seconds / progress.threads))
    return ", ".join([*parts, count(progress.threads, "worker"), f"about {left} left"])
