"""Variants, picked methods, budgets and bad searches, in the report and the explorer."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner

from ensdist import Study, decision, open_cube, run, stats, write_report
from ensdist.analysis.analysis import Analysis
from ensdist.cli.commands.compare import compare
from ensdist.present.explorer.watcher import Watcher
from ensdist.present.question import Question
from ensdist.present.sections import one_dataset
from ensdist.store import read_choices
from tests.present.explorer.reading import charts, show, tables, words
from tests.present.explorer.stores import AWKWARD
from tests.present.report.conftest import Page, undrawn

__all__ = ["undrawn"]

pytestmark = pytest.mark.system

PROTOCOL = {"repeats": 1, "folds": 3, "inner_folds": 2}


@pytest.fixture(scope="module")
def derived(tmp_path_factory):
    """Corked fails on wine."""
    methods = [
        {"name": "kNN", "tune": {"n_neighbors": [1, 3, 9, 15]}},
        {"name": "Corked", "estimator": AWKWARD},
        "Majority",
        {"name": "Picked", "best_of": ["kNN", "Corked", "Majority"]},
        {"name": "Blend", "ensemble_of": ["kNN", "Majority"]},
    ]
    protocol = PROTOCOL | {"variants": ["default", "ensembled"], "budgets": [1, 2]}
    store = str(tmp_path_factory.mktemp("derived") / "s.zarr")
    run(Study(["iris", "wine"], methods, protocol=protocol), store, workers=0)
    return store


def test_the_report_says_how_derived_methods_came_about(derived, tmp_path, undrawn):
    text = Page(write_report(derived, tmp_path, missing="drop-method")).text
    choices = read_choices(derived).query("method == 'Picked' and weight > 0")
    assert f"kNN in {(choices['member'] == 'kNN').sum()}" in text.split("Of 6 splits, Picked")[1]
    assert "Picked passed over Corked in 3 splits of wine" in text
    paragraphs = (tmp_path / "methods.txt").read_text(encoding="utf-8")
    for said in (
        "Picked is the best of kNN, Corked and Majority by their inner scores",
        "Blend is an ensemble of the configurations that kNN and Majority tried",
        '"(default)" has its default hyperparameters',
        "greedy selection with replacement",
    ):
        assert said in paragraphs
    weights = pd.read_csv(tmp_path / "tables/choices.csv").groupby("method")["weight"].sum()
    assert weights.to_dict() == pytest.approx({"Blend": 1, "Picked": 1, "kNN (ensembled)": 1})
    assert {"budget", "total-cost"} <= {path.stem for path in tmp_path.glob("figures/*.pdf")}


def test_a_member_that_was_passed_over_is_a_caveat_of_the_comparisons_that_it_touches(derived):
    def said(**selection):
        caveats = stats.compare(open_cube(derived), **selection).caveats
        return [caveat.text for caveat in caveats if caveat.kind == "members"]

    (text,) = said(methods=["Picked", "kNN"])
    assert text.startswith("Picked passed over Corked in 3 splits of wine, because of a failure")
    assert not said(methods=["Picked", "kNN"], datasets=["iris"])
    assert not said(methods=["Blend", "kNN"])


def test_on_one_dataset_a_difference_has_one_interval_and_the_best_score_is_corrected(derived):
    methods, cube = ["kNN", "Majority", "Blend"], open_cube(derived)
    result = stats.compare(cube, datasets=["wine"], methods=methods)
    analysis = Analysis(stats.by_method(cube), {"datasets": ["wine"], "methods": methods})
    gaps = tables(list(one_dataset.scores(Question(analysis))))["Scores with intervals"]
    shown = gaps.loc["Majority", ["difference", "difference_low", "difference_high"]]
    expected = result.pair("Majority", result.best)[["typical", "low", "high"]]
    assert shown.tolist() == pytest.approx(expected.tolist())

    options = ["--datasets", "wine", "--methods", ",".join(methods), "--json"]
    found = json.loads(CliRunner().invoke(compare, [derived, *options]).stdout)
    best = decision.chosen(decision.out_of_fold(cube, "wine", methods=list(result.ranks.index)))
    assert found["chosen"] == pytest.approx(best.to_dict(), nan_ok=True)


def test_the_explorer_shows_budgets_total_time_and_choices(derived):
    watcher, query = Watcher(derived), {"missing": ["drop-method"]}
    blocks, made = show(watcher, "tuning", **query), {}
    exec("\n".join(blocks[-1].lines), made)
    shown = tables(blocks)["Score by number of candidates"]
    assert shown.loc["kNN"].to_dict() == made["budgets"]["kNN"].to_dict()
    assert "Picked passed over Corked" in words(blocks)
    assert "total-cost" in charts(show(watcher, "diversity", **query))


def test_a_default_that_wins_is_given_with_its_value_and_failures_are_shown(tmp_path):
    weak = {"name": "LogReg", "tune": {"C": {"low": 1e-6, "high": 1e-4, "log": True}}}
    invalid = {"name": "kNN", "tune": {"n_neighbors": [-1, 3, 5]}}
    study = Study(["iris"], [weak, invalid], protocol=PROTOCOL | {"candidates": 3})
    run(study, store := str(tmp_path / "s.zarr"), workers=0)
    blocks = show(Watcher(store), "tuning", tuned=["LogReg"])
    assert "lies outside the range" in words(blocks)
    cells = {block.name: block.table.cells for block in blocks if hasattr(block, "table")}
    assert cells["tuned"]["Chosen"].item() == "1 (default), 1 (default), 1 (default)"
    assert cells["failed-candidates"].loc["kNN", "Failed"] == "3 of 9"
