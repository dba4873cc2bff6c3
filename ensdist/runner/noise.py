"""Dask logs each worker that comes and each connection that goes, often with a traceback.

What those mean for a run is told by the driver, so a cluster that we own is kept quiet.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

_LIBRARIES = ("distributed", "tornado", "asyncio", "bokeh")


@contextmanager
def quiet_dask() -> Iterator[None]:
    # Dask gives some sub-loggers levels and handlers of their own, so each is silenced by name.
    known = {*_LIBRARIES, *logging.root.manager.loggerDict}
    loggers = [logging.getLogger(name) for name in known if name.split(".")[0] in _LIBRARIES]
    before = [(logger.handlers, logger.propagate) for logger in loggers]
    for logger in loggers:
        logger.handlers, logger.propagate = [logging.NullHandler()], False
    try:
        yield
    finally:
        for logger, settings in zip(loggers, before, strict=True):
            logger.handlers, logger.propagate = settings
