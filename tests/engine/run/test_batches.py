"""The sizes of batches keep all threads busy at the start and at the end of a run."""

from contextlib import contextmanager

import numpy as np

from ensdist import Study
from ensdist.engine.fit import Tuned
from ensdist.engine.run.fit_queue import FitQueue
from ensdist.engine.run.run import Job
from ensdist.engine.run.write_buffer import WriteBuffer
from ensdist.study import resolve_study


@contextmanager
def queue_of_candidates(folder):
    """A queue of 600 candidates with three inner fits each, which are guessed to be very quick."""
    method = {"method": "RF", "tune": {"n_estimators": list(range(1, 41))}}
    study = resolve_study(Study(["iris"], [method], protocol={"candidates": 40}))
    with Job(study, folder / "s.zarr").open_store() as (writer, work):
        yield FitQueue(study, work, WriteBuffer(writer))


def test_batches_are_small_until_a_fit_is_timed_and_shrink_as_the_work_runs_out(tmp_path):
    with queue_of_candidates(tmp_path) as queue:
        first = queue.take(1.0)
        assert len(first.units) == 2
        queue.settle(first, [Tuned((0.5,), "digest", seconds=0.3, cpu_seconds=0.3)] * 2)
        queue.share_among(threads=20)
        lengths = [batch.seconds for batch in iter(lambda: queue.take(6.0), None)]
    assert np.isclose(lengths[0], 6.0) and np.isclose(sum(lengths), 598 * 0.3)
    assert lengths == sorted(lengths, reverse=True) and lengths[-1] < 1.5
