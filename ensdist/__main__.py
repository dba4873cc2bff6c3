"""The command, in a process of its own."""

import atexit
import gc

#: Most of its objects are imports, which stay, so collecting them often is wasted time.
GC_THRESHOLD = 50_000


def start() -> None:
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)
    from ensdist.cli import main

    main(prog_name="ensdist")


if __name__ == "__main__":
    start()
