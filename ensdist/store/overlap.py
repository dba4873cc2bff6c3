"""Writes that do not depend on each other, made side by side.

A write mostly waits: for the disk or S3, and for the interpreter at each of Zarr's changes of
thread. One after another, those of a single flush can take longer than the fits that they save.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

Write = Callable[[], None]

_THREADS = 8


def overlap(writes: Iterable[Write]) -> None:
    """Return, or raise the first error, only when none of them is still at work."""
    with ThreadPoolExecutor(_THREADS, thread_name_prefix="ensdist-write") as pool:
        for future in [pool.submit(write) for write in writes]:
            future.result()
