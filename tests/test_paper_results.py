"""The shipped results are complete, near the paper's, and what the code gives today."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ensdist
from ensdist.cli.summary import show_scores
from ensdist.cube import CALIBRATIONS, Status
from ensdist.engine.fit import Candidate, Trial, attempt
from ensdist.engine.plan import plan_work
from ensdist.engine.run.driver import load_problem
from ensdist.present.tables import summary
from ensdist.present.tables.paper import TABLE_2
from ensdist.store import read_manifest, read_searches
from ensdist.store.files.location import SHIPPED
from ensdist.store.schema.dependencies import differences
from ensdist.study import Study, resolve_study
from ensdist.study.paper import PAPER_METHODS
from ensdist.tasks.metrics.table import metrics_of

METRICS = metrics_of(["classification"])


@pytest.fixture(scope="module")
def cube():
    return ensdist.open_cube("paper-results")


def test_they_are_complete_and_small(cube):
    assert int((cube.status == Status.DONE).sum()) == 18 * 20 * 50
    assert set(np.unique(cube.status)) == {Status.NOT_PLANNED, Status.DONE}
    assert cube.attrs["unavailable"] == ["smk-can"]
    assert SHIPPED["paper-results"].stat().st_size < 3_000_000


def test_they_are_near_table_2_with_cart_last(cube, shared):
    printed = pd.read_csv(shared / "paper" / "table2.csv").set_index(["calibration", "method"])
    for calibration in ("none", "isotonic"):
        assert np.array_equal(TABLE_2[calibration], printed.loc[calibration].loc[TABLE_2.index])
    ours = summary(cube)["none"]
    gaps = (ours - TABLE_2["none"]).abs().mean()
    # Two implementations were expected to agree within 0.02. Accuracy misses that, by an amount
    # which docs/reproduction.md reports and cannot fully explain. It is pinned, to show any change.
    assert gaps["AUC"] < 0.02 and gaps["1-RMS"] < 0.02
    assert gaps["ACC"] == pytest.approx(0.0204974, abs=1e-7)
    assert ours["ACC"].idxmin() == "CART"


def test_a_run_with_a_third_calibration_is_shown_beside_table_2(cube, capsys):
    wider = cube.isel(calibration=[0, 1, 1]).assign_coords(calibration=list(CALIBRATIONS))
    show_scores(wider)
    printed = capsys.readouterr().out
    assert "0.818 (0.811)" in printed and "Platt" in printed
    assert "uncalibrated: ACC 0.020, AUC 0.019, 1-RMS 0.017" in printed


# Missing cells, categories with the filter, sparse counts, and more features than rows.
@pytest.mark.parametrize("name", ["cleve", "promoters", "relathe", "colon"])
@pytest.mark.system
def test_trials_recompute(cube, mirror, tmp_path, name):
    stored = read_manifest("paper-results")
    study = resolve_study(Study([name], protocol=stored.protocol))
    work = plan_work(study, tmp_path / "new.zarr")
    assert work.manifest.datasets[name].splits == stored.datasets[name].splits
    for method in stored.methods:
        assert differences(stored, work.manifest, name, method) == []

    problem = load_problem(study, work, name).compact()
    assert np.array_equal(ensdist.open_splits("paper-results", name).role, problem.splits.role)
    tuning = {search.method: search for search in read_searches("paper-results")[name]}
    for label in PAPER_METHODS:
        method, best = study.methods[label], tuning[label].best if label in tuning else None
        outcome = attempt(problem, method, Trial(label, 7, 3, best))
        cell = cube.sel(
            dataset=name, algorithm=method.algorithm, base=method.base, repeat=7, fold=3
        )
        for calibration, scores in outcome.scores.items():
            shipped = {name: cell[name].sel(calibration=calibration).item() for name in METRICS}
            assert scores == pytest.approx(shipped, abs=1e-12), label
        if best is not None:
            tuned = attempt(problem, method, Candidate(label, best))
            assert tuned.score == pytest.approx(tuning[label].scores[best], abs=1e-12)


@pytest.mark.system
def test_they_are_what_the_preset_asks_for(mirror):
    plan = ensdist.make_plan("paper", "paper-results", skip_unavailable=True)
    assert (plan.to_run, plan.stale, plan.done, plan.unstated) == (0, 0, 18_000, [])


def test_they_cannot_be_written():
    with pytest.raises(ensdist.InputError, match="read-only"):
        ensdist.rescore("paper-results", calibration="platt")


@pytest.mark.system
def test_the_tables_of_the_reproduction_are_made_from_them():
    script = Path(__file__).parents[1] / "docs" / "scripts" / "reproduction.py"
    assert subprocess.run([sys.executable, script, "--check"]).returncode == 0


def test_they_say_which_datasets_keep_the_papers_ungrouped_splits():
    said = " ".join(map(str, ensdist.stats.caveats(ensdist.open_cube("paper-results"))))
    assert "In musk: Rows of one molecule" in said and "In parkinson: Rows of one person" in said
