"""Real studies with nested tuning, their own splits and reused results, in every output."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from statsmodels.stats.contingency_tables import mcnemar

from ensdist import Study, decision, open_cube, stats, write_report
from ensdist.analysis.sentences import pair_findings
from ensdist.errors import InputError
from tests.engine.run.conftest import run
from tests.present.report.conftest import Page

pytestmark = [pytest.mark.system, pytest.mark.usefixtures("undrawn")]

BAYES = {"name": "Bayes", "estimator": "sklearn.naive_bayes:GaussianNB"}
NEAR = {"name": "Near", "estimator": "sklearn.neighbors:KNeighborsClassifier"}
NESTED = {"scheme": "nested", "repeats": 2, "folds": 3, "inner_folds": 2, "trees": 3}


def table(n_rows=240, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(n_rows) % 2
    frame = pd.DataFrame(rng.normal(size=(n_rows, 4)) + 0.6 * y[:, None]).add_prefix("x")
    return frame.assign(y=np.array(["ill", "well"])[y])


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """A store with a test file, three sites in three folds, and plain folds with a filter."""
    folder = tmp_path_factory.mktemp("mixed")
    table().to_csv(folder / "train.csv", index=False)
    table(seed=1).to_csv(folder / "test.csv", index=False)
    datasets = [
        {
            "name": "official",
            "path": str(folder / "train.csv"),
            "test": str(folder / "test.csv"),
            "target": "y",
            "positive": "ill",
        },
        {
            "name": "sites",
            "data": table().assign(site=np.arange(240) % 3),
            "target": "y",
            "groups": "site",
        },
        {"name": "wide", "data": table(seed=2), "target": "y", "max_features": 2},
    ]
    tuned = NEAR | {"name": "Tuned", "tune": {"n_neighbors": [1, 2, 25]}}
    idle = NEAR | {"name": "Idle", "tune": {"leaf_size": [20, 30]}}
    study = Study(datasets, [BAYES, NEAR, tuned, idle], protocol=NESTED, analysis={"metric": "auc"})
    run(study, store := str(folder / "mixed.zarr"))
    return store


def test_one_split_is_tested_on_its_rows_under_any_name(mixed, command):
    train, test = table(), table(seed=1)
    right = [
        model.fit(train.drop(columns="y"), train["y"]).predict(test.drop(columns="y")) == test["y"]
        for model in (GaussianNB(), KNeighborsClassifier())
    ]
    options = [
        "--datasets=official",
        "--methods=Bayes,Near",
        "--rename=Bayes=NB",
        "--rename=official=o",
    ]

    def compare(*more):
        return json.loads(command("compare", mixed, *options, *more, "--json").stdout)

    found = compare("--metric=acc")
    assert (found["test"], found["notes"], {*found["mean_ranks"]}) == (
        "mcnemar",
        [],
        {"NB", "Near"},
    )
    assert found["pairs"][0]["p"] == approx(mcnemar(pd.crosstab(*right)).pvalue)
    assert found["left_out"] == {"methods": ["Tuned", "Idle"], "datasets": ["sites", "wide"]}
    assert [compare()["test"], compare("--metric=f1")["test"]] == ["delong", "bootstrap"]


def test_a_verdict_from_one_split_is_about_the_fitted_models(mixed):
    scores = stats.select_scores(open_cube(mixed), datasets=["official"], methods=["Bayes", "Near"])
    result = stats.compare(scores, alpha=0.1)
    verdicts = [
        stats.findings(result)[0],
        pair_findings(result, "Near", "Bayes")[0],
        stats.against_control(scores, control="Bayes", alpha=0.1).loc["Near", "verdict"],
    ]
    for verdict in verdicts:
        assert re.match("The fitted model of Bayes .*better than the fitted model of Near", verdict)


def test_an_export_names_the_positive_class(mixed, command):
    command("export", mixed, "--out=named.csv")
    found = command("compare", "named.csv", "--metric=sensitivity").stdout
    assert "The positive class is 'ill' in official" in found


def test_each_dataset_gets_the_test_that_fits_it(mixed):
    cube = open_cube(mixed)
    tests = stats.fold_tests(cube, a="Bayes", b="Near")
    assert (
        "Nadeau-Bengio t-test on folds (on a single split, the DeLong test" in tests.attrs["test"]
    )
    for dataset, p in tests["p"].items():
        alone = stats.compare(cube, datasets=[dataset], methods=["Bayes", "Near"])
        assert alone.pairs["p"].item() == approx(p)
    changed = stats.compare(
        cube.assign(auc=cube["auc"].copy(data=cube["auc"] ** 2)), datasets=["official"]
    )
    assert (changed.test, "not those of one stored split" in changed.notes[-1]) == ("none", True)


@pytest.mark.parametrize("dataset", ["sites", "wide"])
def test_an_export_gives_its_stores_p_and_caveats(mixed, command, dataset):
    command("export", mixed, "--out=part.csv", f"--datasets={dataset}", "--methods=Bayes,Near")
    rows = pd.read_csv("part.csv")
    assert (rows["splits"].nunique(), {*rows["method"]}) == (1, {"Bayes", "Near"})
    ours, theirs = (
        json.loads(command("compare", *source, "--metric=auc", "--json").stdout)
        for source in ([mixed, f"--datasets={dataset}", "--methods=Bayes,Near"], ["part.csv"])
    )
    assert theirs["pairs"][0]["p"] == approx(ours["pairs"][0]["p"])
    assert theirs["caveats"] == ours["caveats"] != []


def test_the_report_says_what_was_done_to_each_dataset(mixed, tmp_path):
    text = Page(write_report(mixed, tmp_path)).text
    for words in (
        "by area under the ROC curve on 3 datasets",
        "For official, there was one split: 240 rows to train on",
        "run 2 times, which gave 1 distinct split",
        "run 2 times, which gave 3 distinct splits",
        "For wide, the rows were split at random into 3 stratified folds. Cross-validation was run"
        " twice.",
        "of the positive class 'ill'",
        "sites has 240 rows in 3 groups, 4 features and 120 events (50.0%)",
        "For wide we kept the 2 features",
        "tuned for area under the ROC curve, within each training set, on 2 inner splits",
        "3 configurations for Tuned",
        "For Tuned we searched n_neighbors in {1, 2, 25}",
        "the best n_neighbors lay at the upper end of its range (25)",
        "all candidates of Idle gave the same predictions",
    ):
        assert words in text
    paragraph = (tmp_path / "methods.txt").read_text(encoding="utf-8")
    assert "can drop ones that matter" in paragraph
    assert "Set max_features" in text and "Set max_features" not in paragraph
    assert not re.search(r"--|`|\b(Set|Run|Give|Add|Compare by) ", paragraph)
    assert len(paragraph.split("\n\n")) >= 5
    assert {*pd.read_csv(tmp_path / "tables/bias-variance.csv")["dataset"]} == {"wide"}
    tuned = pd.read_csv(tmp_path / "tables/tuned.csv").query(
        "method == 'Tuned' and dataset == 'wide'"
    )
    assert sorted(zip(tuned["repeat"], tuned["fold"], strict=True)) == [*np.ndindex(2, 3)]


def test_a_report_of_one_dataset_leads_with_its_curves_and_has_no_ranks(mixed, tmp_path):
    choice = {"datasets": ["wide"], "methods": ["Bayes", "Near"], "rename": {"Near": "k-NN"}}
    text = Page(write_report(mixed, tmp_path, **choice, aim=0.87)).text
    assert "sensitivity of 0.87" in text
    picked = decision.chosen(
        decision.out_of_fold(open_cube(mixed), "wide", methods=choice["methods"]), "auc"
    )
    assert text.index(f"{picked['score']:.3f}") < text.index("Keep in mind")
    assert text.index("ROC and precision-recall curves") < text.index("Mean scores")
    assert "Left out by choice: 2 methods (Tuned and Idle) and 2 datasets" in text
    assert not any(words in text for words in ("Friedman", "ean rank"))
    assert [path.name for path in tmp_path.glob("tables/*.csv") if "Near" in path.read_text()] == []


def test_the_methods_section_names_the_searches_that_gave_up_candidates(tmp_path):
    methods = [{"name": name, "method": "LGBM", "params": {"n_estimators": 5}} for name in "AB"]
    methods[1]["tune"] = {"num_leaves": [1, 2, 4]}  # A grid is not raced, and 1 fails.
    protocol = NESTED | {"repeats": 1, "folds": 2, "candidates": 8}
    run(Study(["wine"], methods, protocol=protocol), store := str(tmp_path / "raced.zarr"))
    assert "For A, the search ran in stages" in Page(write_report(store, tmp_path / "out")).text


def test_datasets_with_other_repeats_are_described_truly_and_lose_no_section(tmp_path):
    store, protocol = str(tmp_path / "grown.zarr"), {"folds": 2, "trees": 3}
    run(Study(["iris"], ["Bag", BAYES], protocol=protocol | {"repeats": 3}), store)
    run(Study(["iris", "wine"], ["Bag", BAYES], protocol=protocol | {"repeats": 1}), store)
    text = Page(write_report(store, tmp_path / "out", all_runs=True)).text
    paragraph = (tmp_path / "out/methods.txt").read_text(encoding="utf-8")
    iris, wine = paragraph.split("For iris,")[1].split("For wine,")
    assert ("run 3 times" in iris, "run once" in wine) == (True, True)
    assert "1 to 3 repeats of 2 folds" in text
    assert all(
        (tmp_path / f"out/figures/{name}.png").exists() for name in ("reliability", "bias-variance")
    )


def test_reused_results_are_named_and_the_users_method_stands_out(tmp_path, command):
    theirs = str(tmp_path / "theirs.zarr")
    run(Study(["iris", "wine"], ["Bag", "RF", "CART"], protocol=NESTED, name="theirs"), theirs)
    run(Study(methods=[BAYES], baselines=theirs), ours := str(tmp_path / "ours.zarr"))
    index = write_report(ours, tmp_path / "out")
    text = Page(index).text
    assert "The results of 3 methods were reused from theirs" in text
    assert "taken on different machines or days" in text
    assert '<tr class="own"><th scope="row">Bayes' in index.read_text(encoding="utf-8")
    assert "ensdist" in pd.read_csv(tmp_path / "out/tables/reused.csv")["versions"].item()
    assert any(
        line.startswith("Bayes") and "yours" in line
        for line in command("compare", ours).stdout.splitlines()
    )


def test_size_curves_say_when_their_times_are_of_two_studies(tmp_path):
    theirs, protocol = str(tmp_path / "theirs.zarr"), NESTED | {"sizes": [1]}
    alone = run(Study(["iris"], ["Bag", "RF"], protocol=protocol, name="theirs"), theirs)
    joined = run(Study(methods=["BagET"], baselines=theirs), tmp_path / "ours.zarr")
    assert "different machines" not in decision.by_size(alone).attrs["caption"]
    assert "; BagET in this study" in decision.by_size(joined).attrs["caption"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rename": {"bayes": "NB"}}, "Did you mean 'Bayes'"),
        ({"rename": {"Bayes": "Near"}}, "a name of its own"),
        ({"methods": ["Bayes", "near"]}, "Did you mean 'Near'"),
        ({"columns": {"score": "auc"}}, "this is a store"),
    ],
)
def test_a_bad_choice_is_refused_and_writes_nothing(mixed, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        write_report(mixed, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
