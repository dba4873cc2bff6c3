"""What the views say, without a browser."""

import shutil

import numpy as np
import pytest
import zarr
from bokeh.document import Document

from ensdist import stats
from ensdist.cube import Status
from ensdist.present.blocks import Answer, Caveats, FigureBlock, TableBlock
from ensdist.present.explorer.markup import banner_html
from ensdist.present.explorer.page import Page
from ensdist.present.explorer.views import TITLES
from ensdist.present.explorer.watcher import Watcher
from ensdist.store.write.merging import pack
from tests.present.explorer.reading import charts, show, tables, words
from tests.present.explorer.stores import CLEAN, DATASET, METHOD


@pytest.fixture(scope="module")
def watcher(store):
    return Watcher(store)


@pytest.fixture
def copy(store, tmp_path):
    return shutil.copytree(store, tmp_path / "copy.zarr")


def is_titled(name, title):
    """A table's title may go on to name the class."""
    return name == title or name.startswith(f"{title} for ")


@pytest.mark.parametrize(
    ("view", "variables"),
    [
        ("ranking", {"board": "Leaderboard"}),
        (
            "one-dataset",
            {
                "intervals": "Scores with intervals",
                "thresholds": "Chosen thresholds",
                "hardest": "The rows most often wrong",
                "confusion": "Confusion matrix as a table",
            },
        ),
        ("across", {"sizes": "Score by ensemble size"}),
        ("grid", {"grid": "The grid as a table"}),
        ("head-to-head", {"tests": "Dataset by dataset", "within": "Dataset by dataset"}),
        (
            "effects",
            {
                "bases": "ET against DT",
                "calibrated": "The effect of calibration on RMS error of the probabilities "
                "(uncalibrated)",
            },
        ),
        (
            "diversity",
            {
                "centroids": "Kappa-error centroids",
                "errors": "Bias and variance",
                "movement": "Relative movement, DT minus ET",
                "cost": "Score and time",
            },
        ),
    ],
)
@pytest.mark.system
def test_the_python_reproduces_the_view(watcher, view, variables):
    blocks = show(
        watcher,
        view,
        metric=["rms"],
        alpha=["0.07"],
        dataset=[DATASET, "iris", "tumours"],
        method=["Bag", "BagET", METHOD],
        shade=["distance"],
        on=[DATASET],
        a=[METHOD],
        b=["Bag"],
    )
    made = {}
    exec("\n".join(blocks[-1].lines), made)
    for variable, title in variables.items():
        frame = made[variable].select_dtypes("number")
        (shown,) = (table for name, table in tables(blocks).items() if is_titled(name, title))
        if variable == "errors":
            shown = shown.loc[DATASET]
        if variable == "tests":
            frame = frame.rename(columns={"a": METHOD, "b": "Bag"})
        shown = shown.loc[frame.index, frame.columns]
        assert frame.size
        np.testing.assert_allclose(frame, shown)


@pytest.fixture(scope="module")
def made_up(made_up_store):
    return Watcher(made_up_store)


def test_a_study_with_baselines_leads_with_its_metric_and_its_own_method(made_up):
    blocks = show(made_up, "ranking")
    assert isinstance(blocks[0], Answer) and blocks[0].text.startswith("Mine ranks")
    assert "area under the ROC curve" in blocks[0].text
    assert [type(block) for block in blocks[2:4]] == [FigureBlock, TableBlock]
    assert tables(blocks)["Reused results"].loc["baselines", "methods"] == "RF, RotET"
    banner = banner_html("", made_up.reading)
    assert "3 methods (2 reused from baselines), 1 to 2 repeats of 2 to 3 folds" in banner
    assert charts(show(made_up, "head-to-head"))["duel"].title.startswith("Mine against")
    assert "of Mine over RF" in words(show(made_up, "across", over=["RF"]))


def test_each_dataset_has_its_own_folds_and_its_own_winners(made_up):
    for dataset, n in (("data-0", 2), ("data-1", 6)):
        summary = words(show(made_up, "grid", on=[dataset]))
        assert f"over {n} of {n} folds" in summary and f"depth = 9 in {n} folds" in summary
    assert "done, of 2 to 6." in show(made_up, "progress")[1].chart.caption
    blocks = show(made_up, "tuning", dataset=["data-0", "data-1"])
    assert len(tables(blocks)["Tuned values of Mine"]) == 2 + 6
    (table,) = (block.table for block in blocks if isinstance(block, TableBlock))
    assert "N = 2 datasets" in table.caption
    assert "the best depth lay at the upper end" in words(blocks)


def test_effects_claim_no_more_than_their_test_can(watcher):
    pair = {"method": ["Bag", "BagET"], "metric": ["rms"]}
    few = words(show(watcher, "effects", **pair, dataset=["iris", "wine"]))
    assert "too few" in few and "No change is significant" not in few
    effect, duel = (
        show(watcher, view, **pair, dataset=["wine"]) for view in ("effects", "head-to-head")
    )
    p = tables(duel)["Dataset by dataset"]["p"].item()
    assert tables(effect)["ET against DT"]["p"].item() == pytest.approx(p) and p < 1


def test_a_method_that_ranks_last_is_named_and_not_tested(watcher):
    query = {"missing": ["rank-last"], "a": [METHOD]}
    assert METHOD in charts(show(watcher, "diversity", **query))["cost"].caption
    duel = tables(show(watcher, "head-to-head", **query))["Dataset by dataset"]
    assert duel.loc["wine", "outcome"] == "incomplete"


def test_the_python_of_progress_counts_as_the_page_does(watcher):
    blocks, made = show(watcher, "progress"), {}
    exec("\n".join(blocks[-1].lines), made)
    shown = tables(blocks)["Progress as a table"]
    assert made["done"].stack().to_dict() == shown["done"].to_dict()
    assert len(made["failures"]) == shown.loc[("wine", METHOD), "failed"] == 6


@pytest.mark.system
@pytest.mark.parametrize("view", [view for view in TITLES if view != "progress"])
def test_no_view_is_silent_about_gaps(watcher, view):
    caveats = [block for block in show(watcher, view) if isinstance(block, Caveats)]
    assert "96% complete: of its 150 trials, 144 are done, 0 pending and 6 failed" in words(caveats)
    assert words(caveats).count("dataset wine is left out") == 1
    assert "complete" not in words(show(watcher, view, **CLEAN))


NARROW = [
    ({"dataset": ["iris"]}, "ranking", "holds for iris alone"),
    ({"method": ["CART"]}, "head-to-head", "needs two methods"),
    ({"dataset": ["iris"], "method": ["kNN"]}, "effects", "No algorithm has scores on both"),
    ({"dataset": ["wine"], "method": [METHOD]}, "grid", "No trial of this selection is done"),
    ({"on": ["wine"], "of": [METHOD]}, "grid", "No fold has a score"),
    ({"missing": ["rank-last"], "a": [METHOD]}, "ranking", "ranks last where it is incomplete"),
    (
        {"missing": ["rank-last"], "dataset": ["wine"], "a": [METHOD]},
        "head-to-head",
        "not both",
    ),
    (
        {"dataset": ["iris", "wine"], "missing": ["drop-method"]},
        "ranking",
        f"method {METHOD} is left out",
    ),
    ({"dataset": [""]}, "progress", "No dataset is selected"),
]


@pytest.mark.parametrize(("query", "view", "sentence"), NARROW)
def test_narrow_selections_are_explained(watcher, query, view, sentence):
    assert sentence in words(show(watcher, view, **query))


@pytest.mark.system
@pytest.mark.parametrize("query", [query for query, _, _ in NARROW])
def test_every_view_has_something_to_say_of_a_narrow_selection(watcher, query):
    assert all(show(watcher, view, **query) for view in TITLES)


@pytest.mark.parametrize(
    ("key", "value", "outcome"),
    [
        ("metric", "f2", "so this shows Accuracy"),
        ("calibration", "platt", "so this shows Uncalibrated"),
        ("test", "", "so this shows Automatic"),
        ("dataset", "gone", "so this shows all"),
        ("a", "gone", "First method: 'gone' is not available"),
        ("rope", "-1", "so this shows 0.01"),
        ("rope", "inf", "so this shows 0.01"),
        *(("alpha", bad, "so this shows 0.2") for bad in ("0", "1", "nan", "five", "1e-300")),
    ],
)
def test_a_bad_value_in_the_url_gets_the_default(watcher, key, value, outcome):
    blocks = show(watcher, "head-to-head", **{key: [value]})
    assert outcome in words(blocks[:1])
    assert "all-pairs" in charts(blocks)


def test_a_page_draws_what_it_is_asked(watcher):
    document = Document()
    Page(document, watcher, {"view": ["nowhere"], "method": ["Bag", "CART", "gone"]})
    top = document.get_model_by_name("body").children[0].text
    assert "so this shows Ranking" in top and "so this shows the rest" in top
    document.get_model_by_name("asked").value = "method=Bag&method=CART"
    assert document.get_model_by_name("drawn").value == "method=Bag&method=CART"
    assert "not available" not in document.get_model_by_name("body").children[0].text


def test_the_grid_shows_every_finished_score_but_ranks_only_equal_data(watcher):
    scores, ranks, distances = (
        tables(show(watcher, "grid", shade=[shade], metric=["rms"]))["The grid as a table"]
        for shade in ("score", "rank", "distance")
    )
    assert scores.loc["wine"].isna().to_dict() == {name: name == METHOD for name in scores}
    assert ranks.loc["wine"].isna().all()
    errors = scores.loc["iris"]
    assert ranks.loc["iris"].tolist() == errors.rank().tolist()
    np.testing.assert_allclose(distances.loc["iris"], errors - errors.min())


def test_the_diagram_draws_the_ranks_and_groups_of_the_test(watcher):
    result = stats.compare(watcher.reading.results.grid, metric="log_loss")
    diagram = charts(show(watcher, "ranking", metric=["log_loss"]))["cd-log_loss-none"].content
    assert diagram.table["rank"].to_dict() == result.ranks.to_dict()
    assert diagram.bars == result.bars


def test_the_papers_analyses_are_shown_only_in_its_kind_of_study_or_on_request(watcher, made_up):
    assert "et-against-dt" in charts(show(watcher, "effects"))
    assert "Extremely randomised" not in words(show(made_up, "effects"))
    assert "Diversity" not in words(show(made_up, "diversity"))
    assert "Diversity" in words(show(made_up, "diversity", sections=["all"]))


def test_a_failed_method_is_named_with_the_true_cause(watcher):
    said = words(show(watcher, "diversity", on=["wine"]))
    assert f"Trials of {METHOD} failed on wine" in said
    assert "scores only" not in said


def test_with_baselines_no_advice_is_one_that_run_refuses(made_up_store, tmp_path):
    pack([made_up_store], tmp_path / "scores.zip", predictions=False)
    watcher = Watcher(str(tmp_path / "scores.zip"))
    assert "a study without `baselines`" in words(show(watcher, "effects"))
    said = words(show(watcher, "diversity", method=["RF", "RotET"]))
    assert "no predictions, of RF and RotET" in said and "finished" not in said


def test_a_store_with_nothing_done_says_so(copy):
    status = zarr.open_array(copy / "status")
    status[:] = np.minimum(status[:], Status.PENDING)
    watcher = Watcher(str(copy))
    assert "0 of 150 trials done" in banner_html("", watcher.reading)
    for view in TITLES.keys() - {"progress"}:
        assert "No trial of this selection is done" in words(show(watcher, view))
    assert tables(show(watcher, "progress"))["Progress as a table"]["pending"].sum() == 150


def test_a_study_that_has_only_begun_ranks_nothing(copy):
    status = zarr.open_array(copy / "status")
    status[..., 1:] = np.minimum(status[..., 1:], Status.PENDING)
    watcher = Watcher(str(copy))
    for view in TITLES.keys() - {"progress", "tuning", "one-dataset"}:
        assert "too little to compare" in words(show(watcher, view))
    assert "No method has finished iris" in words(show(watcher, "one-dataset"))
    assert not tables(show(watcher, "ranking"))
    assert "over 2 of 6 folds" in words(show(watcher, "grid"))


def test_a_store_of_scores_alone_says_what_it_cannot_show(store, tmp_path):
    pack([store], tmp_path / "scores.zip", predictions=False)
    watcher = Watcher(str(tmp_path / "scores.zip"))
    assert "holds scores only" in words(show(watcher, "one-dataset"))
    blocks = show(watcher, "grid")
    assert "no reliability diagram" in words(blocks)
    assert len(tables(blocks)["Fold scores as a table"]) == 6
    blocks = show(watcher, "diversity")
    assert "holds scores only, and no predictions, of Bag" in words(blocks)
    assert {"cost", "kappa-error-1", "relative-movement"} <= charts(blocks).keys()


def test_the_last_results_outlast_an_outage(copy):
    watcher = Watcher(str(copy))
    results = watcher.reading.results
    away = copy.rename(copy.with_name("away"))
    watcher.refresh()
    assert watcher.reading.results is results
    assert "as it last was" in banner_html("", watcher.reading)
    away.rename(copy)
    watcher.refresh()
    assert watcher.reading.results is results and not watcher.reading.problem
