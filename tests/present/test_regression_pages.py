"""Studies of regression, and of both tasks, in the terminal, the report and the explorer."""

import numpy as np
import pandas as pd
import pytest

from ensdist import Study, open_cube, run, write_report
from ensdist.cli.summary import show_scores
from ensdist.present.explorer.views import TITLES, titles
from ensdist.present.explorer.watcher import Watcher
from tests.present.explorer.reading import charts, show, tables, words
from tests.present.report.conftest import Page, undrawn

__all__ = ["undrawn"]

PROTOCOL = {"repeats": 1, "folds": 3, "inner_folds": 2}
BAYES = {"name": "Bayes", "estimator": "sklearn.naive_bayes:GaussianNB"}
NEAR = {"name": "kNN", "tune": {"n_neighbors": [3, 9]}}


def quantities(name, unit):
    rng = np.random.default_rng(len(name))
    X = rng.normal(size=(90, 3))
    return {"name": name, "data": X, "y": unit * (X @ [1, 2, 0] + rng.normal(size=90))}


def store_of(made_once, name, datasets, methods):
    study = Study(datasets, methods, protocol=PROTOCOL)
    return str(made_once(name, lambda folder: run(study, folder / "s.zarr", workers=0)) / "s.zarr")


@pytest.fixture(scope="module")
def regression(made_once):
    datasets = [quantities("prices", 1e5), quantities("lengths", 1e-3)]
    return store_of(made_once, "regression-pages", datasets, ["Linear", "Constant", NEAR])


@pytest.fixture(scope="module")
def mixed(made_once):
    datasets = [quantities("prices", 1e5), "iris", "wine"]
    return store_of(made_once, "mixed-pages", datasets, ["Linear", "Constant", BAYES])


@pytest.mark.system
def test_a_report_of_regression_has_no_calibration_and_no_mean_of_errors(
    regression, tmp_path, undrawn
):
    text = Page(write_report(regression, tmp_path)).text
    for absent in ("alibrat", "Reliability", "Bias and variance", "ACC", "positive class", "kappa"):
        assert absent not in text
    assert "nan" not in text.split()
    assert "prices has 90 rows, 3 features and a numeric target" in text
    assert "tuned for root mean squared error" in text
    errors = open_cube(regression)["rmse"].sel(base="none", calibration="none")
    errors = errors.mean(["repeat", "fold"]).to_pandas()
    gaps = 1 - errors.rdiv(errors.min(axis=1), axis=0)
    summary = pd.read_csv(tmp_path / "tables/summary.csv", index_col=0)
    assert summary["none RMSE gap"].to_dict() == pytest.approx(gaps.mean().to_dict())
    # Each dataset's errors are written to the digits that its unit needs.
    assert f"{errors.loc['lengths', 'Linear']:.4f}" in text
    assert f"{errors.loc['prices', 'Linear']:,.0f} ±" in text


@pytest.mark.system
def test_one_dataset_of_regression_shows_its_residuals(regression, tmp_path, undrawn):
    text = Page(write_report(regression, tmp_path, datasets=["prices"])).text
    figures = {path.stem for path in tmp_path.glob("figures/*.png")}
    assert {"predicted", "residuals"} <= figures
    assert not any(absent in text for absent in ("ROC", "threshold", "alibrat"))


def test_rmse_is_not_shown_again_beside_an_error_that_equals_it(tmp_path, capsys):
    datasets = [quantities("prices", 1e5), quantities("lengths", 1e-3)]
    protocol = PROTOCOL | {"tune_metric": "error"}
    study = Study(datasets, ["Constant", NEAR], protocol=protocol)
    show_scores(run(study, tmp_path / "s.zarr", workers=0))
    printed = capsys.readouterr().out
    assert "error gap" in printed and "MAE gap" in printed and "RMSE gap" not in printed


def test_the_explorer_shows_regression_without_what_needs_classes(regression):
    watcher = Watcher(regression)
    assert "effects" not in titles(watcher.reading.results)
    assert "Bias" not in words(show(watcher, "diversity"))
    grid = charts(show(watcher, "grid"))
    assert "reliability" not in grid
    # Both datasets rank the methods alike, and are shaded alike whatever their units.
    first, second = np.asarray(grid["grid"].content.colors)
    assert first.tolist() == second.tolist()


def test_a_duel_of_errors_with_units_shows_relative_differences(regression):
    duel = charts(show(Watcher(regression), "head-to-head", a=["Linear"], b=["Constant"]))["duel"]
    drawn = [y for series in duel.content.panels[0].series[1:] for y in series.y]
    errors = open_cube(regression)["rmse"].sel(base="none", calibration="none")
    a, b = (errors.sel(algorithm=name).mean(["repeat", "fold"]) for name in ("Linear", "Constant"))
    assert sorted(drawn) == pytest.approx(sorted((200 * (a - b) / (a + b)).values))


def test_the_summary_of_regression_gives_gaps(regression, capsys):
    show_scores(open_cube(regression))
    text = capsys.readouterr().out
    assert "Gap to best" in text and "Mean score " not in text and "ACC" not in text


@pytest.mark.system
def test_a_method_of_one_task_is_shown_where_it_applies(mixed, tmp_path, undrawn):
    text = Page(write_report(mixed, tmp_path)).text
    assert "nan" not in text.split() and "incomplete" not in text
    assert "The error is 1 - AUC for two classes" in text and "covers only" not in text
    assert "N = 2 datasets for ACC, AUC and RMS" in text
    assert "n/a" in (tmp_path / "tables/scores-error-none.tex").read_text()
    summary = pd.read_csv(tmp_path / "tables/summary.csv", index_col=0)
    assert summary.loc["Bayes", ["none ACC", "none R²"]].isna().tolist() == [False, True]
    datasets = pd.read_csv(tmp_path / "tables/datasets.csv", index_col=0)
    assert datasets["task"].tolist() == ["regression", "classification", "classification"]


@pytest.mark.system
@pytest.mark.parametrize("metric", ["error", "auc", "rmse"])
def test_every_view_has_something_to_say_of_both_tasks(mixed, metric):
    watcher = Watcher(mixed)
    query = {"metric": [metric], "on": ["prices"]}
    assert all(show(watcher, view, **query) for view in TITLES)
    assert "cannot do the task of prices" in words(show(watcher, "grid", **query, of=["Bayes"]))
    assert (
        "Linear"
        in tables(show(watcher, "ranking", **query))[
            "Root mean squared error on prices" if metric == "rmse" else "Leaderboard"
        ].index
    )
