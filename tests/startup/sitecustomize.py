"""Run by every Python that a test starts: the collector takes a fifth of such a short life."""

import atexit
import gc

gc.set_threshold(100_000)
atexit.register(gc.freeze)
