"""Dask logs each worker that comes and each connection that goes, often with a traceback.

What those mean for a run is told by the driver, so a cluster that we own is kept quiet.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quiet_dask() -> Iterator[None]:
    # Levels would not do: Dask sets them on its sub-loggers, which all end in these handlers.
    loggers = [logging.getLogger(name) for name in ("distributed", "tornado", "asyncio", "bokeh")]
    before = [(logger.handlers, logger.propagate) for logger in loggers]
    for logger in loggers:
        logger.handlers, logger.propagate = [logging.NullHandler()], False
    try:
        yield
    finally:
        for logger, settings in zip(loggers, before, strict=True):
            logger.handlers, logger.propagate = settings
