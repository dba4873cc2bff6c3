"""A reader who does not wait for the page, on a near server and on one 300 ms away."""

import pandas as pd
import pytest
from playwright.sync_api import expect

import ensdist
from ensdist import decision, stats
from ensdist.analysis.wording import format_p
from ensdist.store.files.location import locate
from ensdist.store.schema.manifest import Failure
from ensdist.store.schema.notes import Notes
from ensdist.store.write.recording import Results
from ensdist.store.write.writer import Writer
from tests.analysis.decision.stores import write_store
from tests.present.explorer.awkward import COMPLAINT
from tests.present.explorer.browsing import (
    SLOW_SOCKET,
    cell,
    choose,
    column,
    expect_ranks,
    menu,
    open_tab,
    settled,
    visit,
)
from tests.present.explorer.stores import CLEAN, METHOD, explorer

pytestmark = pytest.mark.system

# The data of the glyphs in the page's figures that have a column of this name.
DATA = """column => [...Bokeh.documents[0].get_model_by_name("body").references()]
    .filter(model => model.type === "ColumnDataSource" && column in model.data)
    .map(source => [...source.data[column]])"""
# Keeps every text that a figure's download is given.
SPY_ON_TEXT = """() => {
    const write = CanvasRenderingContext2D.prototype.fillText
    window.written = []
    CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
        written.push(text)
        write.call(this, text, ...place)
    }
}"""


@pytest.fixture(params=[0, 300], ids=lambda delay: f"{delay} ms")
def page(page, request):
    page.add_init_script(SLOW_SOCKET % {"half": request.param / 2})
    return page


@pytest.fixture(scope="module")
def paper_url():
    with explorer("paper-results", "--port", 0) as url:
        yield url


@pytest.fixture(scope="module")
def paper():
    return stats.by_method(ensdist.open_cube("paper-results"))


def test_every_tick_holds_and_back_undoes_each(page, paper_url, paper):
    methods = paper["method"].values.tolist()
    gone = methods[1:18:3]
    visit(page, paper_url)
    for name in gone:
        page.get_by_label(name, exact=True).click()
        page.wait_for_timeout(60)  # so that answers arrive between the clicks
    kept = [name for name in methods if name not in gone]
    assert settled(page) == {"method": kept}
    ticked = page.locator(".key-method input:checked")
    assert [box.input_value() for box in ticked.all()] == kept
    expect_ranks(page, stats.mean_ranks(paper, methods=kept).to_dict())

    for _ in range(4):
        page.go_back()
        page.wait_for_timeout(60)
    kept = [name for name in methods if name not in gone[:2]]
    assert settled(page) == {"method": kept}
    assert [box.input_value() for box in ticked.all()] == kept
    expect_ranks(page, stats.mean_ranks(paper, methods=kept).to_dict())


def test_quick_steps_back_leave_the_view_that_the_address_names(page, url):
    visit(page, url, view="tuning", **CLEAN)
    for title in ("Progress", "Effects", "Grid", "Ranking"):
        open_tab(page, title)
    for _ in range(3):
        page.go_back()
    assert settled(page)["view"] == ["progress"]
    expect(page.locator("[aria-current=true]")).to_have_text("Progress")
    expect(page.get_by_role("heading", name="Progress by dataset")).to_be_visible()
    assert page.evaluate("history.length") == 6  # a blank page, the visit, and four tabs


def test_two_methods_swap_and_their_own_p_value_is_given(page, paper_url, paper):
    visit(page, paper_url, view="head-to-head", a="RF", b="Bag")
    choose(page, "a", "Bag")
    assert settled(page) == {"view": ["head-to-head"], "a": ["Bag"], "b": ["RF"]}
    expect(menu(page, "b")).to_have_value("RF")
    expect(page.get_by_role("heading", name="Bag against RF", exact=True)).to_be_visible()
    pair, finding = stats.compare(paper).pair("Bag", "RF"), page.locator(".explanation").first
    alone = stats.compare(paper, methods=["Bag", "RF"]).pair("Bag", "RF")
    assert format_p(pair["p"]) != format_p(alone["p"])
    for words in (format_p(pair["p"]), format_p(alone["p"]), "190 pairs", "before"):
        expect(finding).to_contain_text(words)


def test_downloads_and_code_say_what_they_hold(page, url, tmp_path):
    visit(page, url, metric="<gone>", **CLEAN)
    choose(page, "metric", "Log loss")
    choose(page, "calibration", "Isotonic")
    page.get_by_label("CART").click()
    settled(page)
    said = ("Metric: Log loss.", "Calibration: Isotonic.", "Methods: Bag, BagET and kNN.")

    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").first.click()
    assert download.value.suggested_filename == "leaderboard-log_loss-isotonic.csv"
    table = pd.read_csv(download.value.path(), index_col=0)
    assert all(words in table["caption"].iloc[0] for words in said)
    page.evaluate(SPY_ON_TEXT)
    with page.expect_download() as download:
        page.get_by_role("button", name="PNG").first.click()
    assert download.value.suggested_filename.endswith("-log_loss-isotonic.png")
    assert all(words in "".join(page.evaluate("written")) for words in said)

    # The server was given the store's path from another folder.
    made = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        exec(page.locator(".code pre").text_content(), made)
    assert made["board"]["rank"].to_dict() == pytest.approx(table["rank"].to_dict())


def test_a_refused_value_goes_with_the_next_choice(page, url):
    visit(page, url, view="nowhere", method=["Bag", "CART", "gone"])
    expect(page.locator(".caution").first).to_contain_text("so this shows the rest")
    choose(page, "metric", "Log loss")
    assert settled(page) == {"method": ["Bag", "CART"], "metric": ["log_loss"]}
    expect(page.get_by_text("is not available here")).to_have_count(0)


def test_a_failed_cell_opens_its_error(page, url):
    visit(page, url, view="progress")
    page.mouse.click(*cell(page, "wine", METHOD))
    expect(page.get_by_role("heading", name=f"Why {METHOD} failed on wine")).to_be_visible()
    expect(page.locator(".failure pre").first).to_be_in_viewport()
    expect(page.locator(".failure pre").first).to_contain_text(COMPLAINT)
    assert settled(page)["view"] == ["progress"]


def test_the_best_trade_offs_are_named(page, paper_url, paper):
    visit(page, paper_url, view="diversity")
    cost = stats.fit_cost(paper)
    settled(page)
    # The browser places the names, so this shows that it found room for those on the front.
    labels = {label for labels in page.evaluate(DATA, "shown") for label in labels}
    named = {label.partition(" (")[0] for label in labels}  # one off the scale adds its score
    assert named >= set(cost.index[cost["pareto"]])


def test_the_grid_sorts(page, paper_url, paper):
    def order(side):
        settled(page)
        (names,) = (names for names in page.evaluate(DATA, side) if isinstance(names[0], str))
        return list(dict.fromkeys(names))

    visit(page, paper_url, view="grid")
    choose(page, "columns", "By mean rank")
    choose(page, "rows", "By features")
    records = ensdist.store.read_manifest("paper-results").datasets
    assert order("column") == stats.mean_ranks(paper).index.tolist()
    assert [records[name].features for name in order("row")] == sorted(
        record.features for record in records.values()
    )
    choose(page, "columns", "By name")
    assert order("column") == sorted(paper["method"].values, key=str.casefold)


def test_the_slider_moves_the_threshold(page, url, store):
    visit(page, url, view="one-dataset", on="tumours", of="Bag", method="Bag")
    slider = page.get_by_role("slider")
    slider.fill("0.748")
    slider.press("ArrowRight")
    settled(page)
    page.keyboard.press("ArrowRight")  # the redraw has left the focus where it was
    assert settled(page)["threshold"] == ["0.75"]
    predictions = decision.out_of_fold(ensdist.open_cube(store), "tumours", methods=["Bag"])
    rates = decision.by_threshold(predictions, [0.75]).iloc[0]
    names = ["sensitivity", "specificity", "precision", "f1", "balanced_acc"]
    expect(page.locator(".tile b")).to_have_text([f"{rates[name]:.3f}" for name in names])
    hardest = decision.hardest_rows(predictions).index[:20]
    expect(column(page, "The rows most often wrong", 1)).to_have_text(list(map(str, hardest)))
    choose(page, "on", "iris")
    assert "threshold" not in settled(page)
    expect(menu(page, "label")).to_be_visible()


def test_a_traceback_stays_open_while_more_trials_fail(page, tmp_path):
    store = write_store(tmp_path / "store.zarr", ["Mine"], 1)
    with Writer(locate(store)) as writer, explorer(store, "--port", 0) as url:
        writer.discard("data-0")
        visit(page, url, view="progress")
        for fold, trials in enumerate(["1 trial:", "2 trials:"]):
            trial = {"dataset": "data-0", "method": "Mine", "algorithm": "Mine", "base": "none"}
            failure = Failure(**trial, repeat=0, fold=fold, reason="exception", message="no luck")
            writer.record("data-0", Results(notes=Notes(failures=[failure])))
            summary = page.get_by_text(f"Mine on data-0, {trials}")
            expect(summary).to_be_visible()
            if not fold:
                summary.click()
            expect(page.locator(".failure pre")).to_be_visible()
        page.close()
