"""A run with `workers=0`, and what any run shows and leaves in its caller's process."""

import gc
import os
import signal
import subprocess
import sys

import pytest

import ensdist
from ensdist import Study
from ensdist.cli.out_of_memory import out_of_memory
from ensdist.engine.run.progress import Progress, notebook_bar

PROTOCOL = {"scheme": "holdout", "repeats": 1, "folds": 2}
ESTIMATOR = """
import os, pathlib, time
from sklearn.naive_bayes import GaussianNB

class Mine(GaussianNB):
    def fit(self, X, y):
        with pathlib.Path(__file__).with_name("fits").open("a") as fits:
            print(os.getpid(), file=fits)
        %s
        return super().fit(X, y)
"""


def own_study(folder, line="", **options):
    (folder / "mine.py").write_text(ESTIMATOR % line)
    method = {"name": "Mine", "estimator": f"{folder / 'mine.py'}:Mine", **options}
    return Study(["iris"], [method], protocol=PROTOCOL)


def processes(folder):
    return set(map(int, (folder / "fits").read_text().split()))


def test_a_run_leaves_its_callers_process_as_it_was(tmp_path):
    before = gc.get_freeze_count() > 0, signal.getsignal(signal.SIGINT), dict(os.environ)
    study = own_study(tmp_path, resources={"GPU": 1})
    assert (ensdist.run(study, tmp_path / "s.zarr", workers=0).status == 2).all()
    assert os.getpid() not in processes(tmp_path)
    assert (gc.get_freeze_count() > 0, signal.getsignal(signal.SIGINT), os.environ) == before


@pytest.mark.system
def test_local_workers_give_a_method_with_resources_one_fit_at_a_time(tmp_path):
    # From the top, a fit's ancestors are the workers' program, the origin, and a worker's copy.
    ours = '[p for p in psutil.Process().parents() if "local_worker" in " ".join(p.cmdline()[:4])]'
    note = (
        f'import psutil; print({ours}[-3].pid, file=open(__file__ + ".workers", "a"), flush=True)'
    )
    study = own_study(tmp_path, note, resources={"GPU": 2})
    assert (ensdist.run(study, tmp_path / "s.zarr", workers=2).status == 2).all()
    assert len(set((tmp_path / "mine.py.workers").read_text().split())) == 1


@pytest.mark.system
def test_local_workers_go_on_when_the_processes_that_fork_their_children_are_killed(tmp_path):
    # Once they are gone, a fit has only the worker and the workers' program as such ancestors.
    ours = '[p for p in psutil.Process().parents() if "local_worker" in " ".join(p.cmdline()[:4])]'
    kill = f"import psutil; [p.kill() for p in {ours}[-3:-1] if len({ours}) > 4]"
    study = own_study(tmp_path, kill)
    assert (ensdist.run(study, tmp_path / "s.zarr", workers=1).status == 2).all()


@pytest.mark.system
def test_a_run_without_dask_goes_on_when_its_reader_has_gone(tmp_path):
    (tmp_path / "study.toml").write_text('datasets = ["iris"]\nmethods = ["Majority", "kNN"]')
    script = """
import sys
from ensdist.cli import main
main(["run", "--workers", "0"], standalone_mode=False)
print("the end")
assert "distributed" not in sys.modules
"""
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        command = [sys.executable, "-c", script]
        assert subprocess.call(command, cwd=tmp_path, stdout=pipe, stderr=pipe) == 0
    assert (ensdist.open_cube(tmp_path / "study.zarr").status == 2).all()


def test_running_out_of_memory_names_the_work_and_the_remedy(tmp_path, command, monkeypatch):
    (tmp_path / "study.toml").write_text('datasets = ["iris"]\nmethods = ["Majority"]')

    def read(*args, **options):
        return bytearray(2**60)

    ensdist.make_plan("study.toml", "study.zarr")
    monkeypatch.setattr("ensdist.data.reference.read", read)
    told = command("run", "--workers", 0, status=2).stderr
    assert "ran out of memory while reading a dataset (dataset 'iris'). Use a machine" in told
    assert "at work (no room). Use a machine" in out_of_memory(MemoryError("no room"))


def test_a_notebook_is_shown_one_bar_that_moves(monkeypatch):
    import IPython.display

    shown = []
    for action in ("display", "update"):
        monkeypatch.setattr(
            IPython.display.DisplayHandle,
            action,
            lambda self, forms, raw, action=action: shown.append((action, forms["text/html"])),
        )
    notebook_bar()(Progress(0, 8, 0, 1, 5.0))
    assert not shown, "this is no notebook"
    monkeypatch.setattr(IPython, "get_ipython", lambda: type("Shell", (), {"kernel": None}))
    observe = notebook_bar()
    observe(Progress(0, 8, 0, 0, 5.0, waiting="<b>"))
    observe(Progress(8, 8, 0, 1, 0.0))
    assert shown == [
        ("display", '<progress value="0" max="8"></progress> 0 of 8 fits, waiting for &lt;b&gt;'),
        ("update", '<progress value="8" max="8"></progress> 8 of 8 fits'),
    ]
