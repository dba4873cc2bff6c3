"""The real command, in a real browser."""

import json
import re
import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

import pandas as pd
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect

import ensdist
from ensdist import stats
from ensdist.present.explorer.views import TITLES
from ensdist.store import read_tuned
from tests.analysis.decision.stores import write_store
from tests.present.explorer.awkward import COMPLAINT
from tests.present.explorer.browsing import (
    cell,
    choose,
    column,
    expect_ranks,
    open_tab,
    settled,
    visit,
)
from tests.present.explorer.stores import AWKWARD, CLEAN, DATASET, METHOD, explorer

pytestmark = pytest.mark.system


def test_the_numbers_are_those_of_compare(page, url, store, command):
    visit(page, url)
    expect(page.locator(".key-alpha select")).to_have_value("0.2")
    # In quick succession, as an impatient reader would.
    choose(page, "metric", "RMS error of the probabilities")
    choose(page, "calibration", "Isotonic")
    choose(page, "test", "Wilcoxon-Holm")
    choose(page, "alpha", "0.1")
    options = "--metric rms --calibration isotonic --test wilcoxon --alpha 0.1 --json"
    printed = json.loads(command("compare", store, *options.split()).stdout)

    expect(page.locator(".answer")).to_have_text(printed["findings"][0])
    expect(page.locator(".explanation")).to_have_text(" ".join(printed["findings"][1:]))
    for note in printed["notes"]:
        expect(page.locator(".caution").last).to_contain_text(note)
    expect_ranks(page, printed["mean_ranks"])
    expect(page.locator(".card")).to_have_count(3)

    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").first.click()
    table = pd.read_csv(download.value.path(), index_col=0).rename(
        {f"'{METHOD}": METHOD}, errors="raise"
    )
    assert table["rank"].to_dict() == pytest.approx(printed["mean_ranks"])
    assert table["mean"].to_dict() == pytest.approx(printed["mean_scores"])


def test_a_selection_travels_in_the_url(page, url, store):
    visit(page, url, metric="auc")
    page.get_by_label(DATASET).uncheck()
    page.get_by_label("CART").uncheck()
    expect(page.get_by_text("Methods: 4 of 5")).to_be_visible()
    expect(page).to_have_url(re.compile("method="))
    query = parse_qs(urlsplit(page.url).query)
    assert query["dataset"] == ["iris", "wine", "tumours", "progression"]
    cube, selection = ensdist.open_cube(store), {"metric": "auc", "datasets": query["dataset"]}
    ranks = stats.mean_ranks(cube, methods=query["method"], **selection).to_dict()
    expect_ranks(page, ranks)

    page.reload()
    expect(page.get_by_label("CART")).not_to_be_checked()
    expect_ranks(page, ranks)
    page.locator(".key-method").get_by_role("button", name="None").click()
    expect(page.get_by_text("No method is selected")).to_be_visible()
    expect(page).to_have_url(re.compile("method=$"))
    page.go_back()
    expect_ranks(page, ranks)


def test_the_leaderboard_sorts_and_a_figure_downloads(page, url, store):
    visit(page, url, **CLEAN)
    means = stats.leaderboard(ensdist.open_cube(store), methods=CLEAN["method"])["mean"]
    for ascending in (True, False):
        page.get_by_role("button", name="Mean score").click()
        shown = [f"{mean:.3f}" for mean in means.sort_values(ascending=ascending)]
        expect(column(page, "Leaderboard", 5)).to_have_text(shown)
        with page.expect_download() as download:
            page.get_by_role("link", name="CSV").first.click()
        table = pd.read_csv(download.value.path(), index_col=0)
        assert table.index.tolist() == column(page, "Leaderboard", 1).all_text_contents()
        assert table["caption"].notna().tolist() == [True, False, False, False]

    with page.expect_download() as download:
        page.get_by_role("button", name="PNG").first.click()
    assert download.value.suggested_filename.startswith("mean-ranks-by-accuracy")
    pixels = (255 * imread(download.value.path(), format="png")[..., :3]).round()
    assert (pixels == [0x11, 0x77, 0x33]).all(axis=-1).any(), "Bag's green is missing"


def test_a_redraw_leaves_the_reader_in_place(page, url):
    visit(page, url, **CLEAN)
    page.set_viewport_size({"width": 1280, "height": 500})
    page.get_by_role("button", name="Method", exact=True).first.click()
    page.get_by_text("This view in Python").click()
    assert (scrolled := page.evaluate("scrollY")) > 300
    choose(page, "metric", "Log loss")
    expect(page.locator(".code pre")).to_contain_text("metric='log_loss'")
    expect(page.locator(".code pre")).to_be_visible()
    expect(column(page, "Leaderboard", 1)).to_have_text(["Bag", "BagET", "CART", "kNN"])
    assert page.evaluate("scrollY") == scrolled


def test_a_click_opens_a_cell(page, url, store):
    visit(page, url, view="grid")
    page.mouse.click(*cell(page, "wine", "kNN"))
    expect(page.get_by_role("heading", name="kNN on wine")).to_be_in_viewport()
    folds = stats.by_method(ensdist.open_cube(store))["acc"].sel(
        {"dataset": "wine", "method": "kNN", "calibration": "none"}
    )
    tuned = read_tuned(store).query("dataset == 'wine'")["value"].item()
    summary = page.locator(".explanation")
    expect(summary).to_contain_text(f"Mean accuracy {folds.mean():.4f} over 6 of 6 folds")
    expect(summary).to_contain_text(f"n_neighbors = {tuned}")
    expect(page.get_by_role("heading", name="Reliability")).to_be_visible()


def test_choices_stay_in_their_view(page, url):
    visit(page, url, view="across", of="CART", **CLEAN)
    open_tab(page, "Grid")
    settled(page)
    page.mouse.click(*cell(page, "wine", "kNN"))
    assert settled(page) == CLEAN | {"view": ["grid"], "on": ["wine"], "of": ["kNN"]}
    open_tab(page, "Size and traits")
    assert settled(page) == CLEAN | {"view": ["across"], "of": ["CART"]}
    open_tab(page, "Grid")
    expect(page.get_by_role("heading", name="kNN on wine")).to_be_visible()


def test_a_moved_threshold_gives_way_to_the_one_for_a_new_calibration(page, url):
    visit(page, url, view="one-dataset", on="tumours", method="Bag", threshold="0.123")
    expect(page.locator(".tile").first).to_contain_text("at 0.123")
    choose(page, "calibration", "Isotonic")
    assert "threshold" not in settled(page)
    said = page.get_by_text("Bag should predict").text_content()
    threshold = re.search(r"probability of ([\d.]*\d)", said)[1]
    assert page.locator(".tile span").first.text_content().split()[:3] == [
        "sensitivity",
        "at",
        threshold,
    ]


def test_a_duel_downloads_under_the_methods_names_in_the_order_shown(page, url):
    visit(page, url, view="head-to-head", a="CART", b="Bag", **CLEAN)
    page.get_by_role("button", name="Difference").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").first.click()
    table = pd.read_csv(download.value.path(), index_col=0)
    assert table.columns[:2].tolist() == ["CART", "Bag"]
    assert table.index.tolist() == column(page, "Dataset by dataset", 1).all_text_contents()


def test_no_table_is_cut_at_1280_pixels(page, tmp_path, monkeypatch):
    monkeypatch.setattr("ensdist.present.report.page._image", lambda *args: b"")
    long_name = "My gradient-free naive Bayes, version 2.1"
    store = write_store(tmp_path / "long.zarr", ["RF", "RotET", long_name], 3)
    cut = (
        "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth).map(box => box.innerText)"
    )
    with explorer(store, "--port", 0) as url:
        for view in ("ranking", "one-dataset", "head-to-head", "across"):
            visit(page, url, view=view)
            settled(page)
            assert page.locator(".scroll").count()
            assert page.locator(".scroll").evaluate_all(cut) == []
        page.goto("about:blank")
    datasets = ["sick", "colic", "haberman"]
    names = {"RF": long_name}
    report = ensdist.write_report("uci-results", tmp_path / "out", rename=names, datasets=datasets)
    page.set_content(report.read_text(encoding="utf-8").replace("<details", "<details open"))
    assert page.locator(".scroll").evaluate_all(cut) == []


def test_the_matrix_leads_to_a_pair(page, url, store):
    visit(page, url, view="head-to-head", **CLEAN)
    page.mouse.click(*cell(page, "CART", "Bag"))
    expect(page.get_by_role("heading", name="CART against Bag", exact=True)).to_be_visible()
    scores = stats.select_scores(ensdist.open_cube(store), methods=CLEAN["method"])
    lead = (scores.means["CART"] - scores.means["Bag"]).round(12)
    odds = stats.bayesian_signed_rank(scores, a="CART", b="Bag")
    tiles = page.locator(".tile b").all_text_contents()
    assert tiles[0] == f"{(lead > 0).sum()} / {(lead == 0).sum()} / {(lead < 0).sum()}"
    assert tiles[2:] == [f"{p:.3f}" for p in odds]


def test_names_and_failures_stay_text_in_every_view(page, url):
    visit(page, url, view="grid", on=DATASET, of=METHOD, a=METHOD, metric="<u>f2</u>")
    expect(page).to_have_title("</title><i>a study</i> - ensdist")
    expect(page.get_by_role("heading", name=f"{METHOD} on {DATASET}")).to_be_visible()
    expect(page.locator(".caution").first).to_contain_text("Metric: '<u>f2</u>' is not available")
    page.mouse.move(*cell(page, DATASET, METHOD))
    expect(page.locator(".bk-tooltip-content")).to_contain_text(METHOD)
    expect(page.locator(".bk-tooltip-content")).to_contain_text(DATASET)

    landmarks = ["Leaderboard", "ROC", "Fold scores", "All pairs", "ET against DT"]
    landmarks += ["Score against ensemble size", "Kappa", "Tuned values", "Failures"]
    for title, landmark in zip(TITLES.values(), landmarks, strict=True):
        open_tab(page, title)
        expect(page.get_by_role("heading", name=landmark).first).to_be_visible()
        expect(page.locator("#x, img, u")).to_have_count(0)
    failure = page.locator(".failure").last
    failure.click()
    expect(failure.locator("pre")).to_be_visible()
    expect(failure.locator("pre")).to_contain_text(f"RuntimeError: {COMPLAINT}")
    expect(failure.locator("pre")).to_contain_text("in fit")


def test_a_page_outlives_a_restart_of_the_server(browser, store):
    page = browser.new_page()  # one that may log the refused connections
    with explorer(store, "--port", 0) as url:
        visit(page, url, view="effects")
    expect(page.get_by_text("The explorer does not answer")).to_be_visible()
    with explorer(store, "--port", urlsplit(url).port):
        expect(page.get_by_text("The explorer does not answer")).to_be_hidden()
        expect(page.get_by_role("heading", name="ET against DT")).to_be_visible()
        open_tab(page, "Progress")
        expect(page.locator(".tile b")).to_have_text(["144", "0", "6"])
        page.close()


def test_a_study_is_watched_from_before_its_start_to_its_end(page, tmp_path):
    store, gate, study = tmp_path / "live.zarr", tmp_path / "gate", tmp_path / "study.toml"

    def start(*datasets):
        study.write_text(
            f"datasets = {list(datasets)}\n"
            f"methods = [{{name = 'NB', estimator = '{AWKWARD}', params = {{gate = '{gate}'}}}}]\n"
            "protocol = {repeats = 1, folds = 3}"
        )
        arguments = ["run", study, "--store", store, "--workers", "0"]
        return subprocess.Popen([sys.executable, "-m", "ensdist", *arguments])

    with explorer(store, "--port", 0, "--wait") as url:
        visit(page, url)
        expect(page.get_by_text("There are no results yet")).to_be_visible()
        assert not store.exists()
        assert start("iris").wait() == 0
        expect(page.get_by_role("heading", name="ROC").first).to_be_visible()
        expect(page.locator(".answer")).to_contain_text("NB has")

        with start("iris", "wine") as run:
            try:
                expect(page.get_by_text("50% complete")).to_be_visible()
                expect(page.get_by_text("dataset wine is left out")).to_be_visible()
                expect(page.locator(".state")).to_contain_text("Running")
                open_tab(page, "Progress")
                expect(page.locator(".tile b")).to_have_text(["3", "3", "0"])
            finally:
                gate.touch()
        assert run.returncode == 0
        expect(page.locator(".tile b")).to_have_text(["6", "0", "0"])
        expect(page.locator(".state")).to_contain_text("Finished")
        page.close()  # before the server goes, or Bokeh tries to rejoin it and logs an error
