"""The program of an `isolation.Child`: read a unit, run it, write the outcome."""

import faulthandler
import os
import pickle
import signal
import threading
import time
from typing import Any

from ensdist.trial.fitting import attempt
from ensdist.trial.isolation import FITTING, LEFT_PROCESSES
from ensdist.trial.offspring import Family, adopt_orphans, has_offspring


def serve() -> None:
    # An estimator that prints or reads must not touch the conversation with the parent.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    faulthandler.register(signal.SIGUSR1, all_threads=False)
    adopt_orphans()
    threading.Thread(target=_die_with, args=(os.getppid(),), daemon=True).start()

    def reply(message: Any) -> None:
        pickle.dump(message, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()

    while requests.peek(1):
        news, method, unit = pickle.load(requests)
        if news is not None:
            problem = news
        outcome = attempt(problem, method, unit, on_fit=lambda: reply(FITTING))
        if has_offspring():
            reply(LEFT_PROCESSES)
        reply(outcome)


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    Family(os.getpid()).kill()


if __name__ == "__main__":
    serve()
    Family(os.getpid()).kill()  # the parent has gone
