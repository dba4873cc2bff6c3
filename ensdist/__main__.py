"""The command, in a process of its own."""

import atexit
import gc


def start() -> None:
    # Most of its objects are imports, which stay, so collecting them is wasted time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from ensdist.cli import main

    main(prog_name="ensdist")


if __name__ == "__main__":
    start()
