"""The report of a real study, with awkward names and a method that fails on one dataset."""

import json
import re
import shutil
import subprocess

import pandas as pd
import pytest
import xarray as xr
from pytest import approx
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import ensdist
from ensdist import stats
from ensdist.present.report import write_report
from tests.conftest import require
from tests.present.report.conftest import Page

pytestmark = pytest.mark.system

NAMES = ["a_b & 50%", "<b>$x$</b>", "=1+1"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    # Iris has too few rows for so many neighbours.
    estimators = [SVC(), GaussianNB(), KNeighborsClassifier(65)]
    own = [{"name": name, "estimator": e} for name, e in zip(NAMES, estimators, strict=True)]
    study = ensdist.Study(
        ["iris", "wine", "tumours", "ionosphere"],
        ["Swt", "SwtET", *own],
        protocol={
            "scheme": "holdout",
            "trees": 5,
            "repeats": 2,
            "folds": 2,
            "max_features": 5,
            "selection": "all",
        },
        analysis={"fold_test": "paired"},
    )
    path = str(tmp_path_factory.mktemp("study") / "small.zarr")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ENSDIST_CACHE", path + ".cache")
        patch.delenv("ENSDIST_MIRROR", raising=False)
        ensdist.run(study, path, workers=0, skip_unavailable=True)
    return path


@pytest.fixture(scope="module")
def report(store, tmp_path_factory):
    return write_report(store, tmp_path_factory.mktemp("report"), control=NAMES[0]).parent


def test_the_page_needs_nothing_else_and_its_links_lead_somewhere(report):
    page = Page(report / "index.html")
    assert page.tags.isdisjoint({"script", "b"})
    files = [link for link in page.links if not link.startswith(("#", "data:"))]
    written = {path for path in report.rglob("[!.]*.*") if path.name != "index.html"}
    assert {report / link for link in files} == written
    assert len(list(report.glob("figures/cd-*.pdf"))) == 6


def test_the_page_states_the_findings_and_what_limits_them(store, report):
    text = Page(report / "index.html").text
    assert text.index(f"{NAMES[0]} ranks") < text.index("Leaderboard") < text.index("Keep in mind")
    for words in (
        *NAMES,
        "N = 2 of 4 datasets",
        "ionosphere was unavailable",
        "test labels leak into training. Scores on wine",
        "is unfair to a_b & 50%, which has no predict_proba",
        "=1+1 on iris (failed)",
        "4 trials failed",
        "Draw conclusions from the tables that use the corrected test",
        "into 2 stratified folds. Cross-validation was run twice",
        "too few datasets for any such change",
        "The hyperparameters of Swt and SwtET were tuned",
    ):
        assert words in text
    left_out = text[text.rindex("Left out") :]
    assert "One dataset in depth" in left_out
    assert not any(title in left_out for title in ("Reliability", "Bias", "Diversity", "Cost"))


def test_tables_hold_the_cubes_numbers_and_no_formula(store, report):
    cube = ensdist.open_cube(store)
    table = pd.read_csv(report / "tables/summary.csv", index_col="method")
    rms = cube["rms"].sel(algorithm="=1+1", base="none", calibration="isotonic")
    assert table.loc["'=1+1", "isotonic 1-RMS"] == approx(1 - rms.mean().item())
    for path in report.glob("tables/*"):
        if path.stem not in ("methods", "versions", "failures"):
            assert " of 4 datasets" in path.read_text(encoding="utf-8"), path.name


def pdf_text(path):
    require(shutil.which("pdftotext"), "pdftotext")
    return subprocess.check_output(["pdftotext", path, "-"], encoding="utf-8")


def test_figures_show_names_as_typed(report):
    text = pdf_text(report / "figures/cd-acc-none.pdf")
    assert all(name in text for name in NAMES)


def test_the_latex_compiles_and_shows_names_as_typed(report, tmp_path):
    require(shutil.which("pdflatex"), "pdflatex")
    source = (report / "tables.tex").read_text().replace(r"\end{doc", r"\input{methods}\end{doc")
    (tmp_path / "all.tex").write_text(source)
    command = ["pdflatex", "-halt-on-error", "-output-directory", tmp_path, tmp_path / "all.tex"]
    result = subprocess.run(command, cwd=report, capture_output=True, stdin=subprocess.DEVNULL)
    assert result.returncode == 0, result.stdout[-2000:]
    assert b"Overfull" not in result.stdout
    # In LaTeX's default encoding an underscore is a rule, not a letter.
    text = pdf_text(tmp_path / "all.pdf")
    assert all(name.replace("_", " ") in text for name in NAMES)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_an_export_compares_like_its_store(store, command, tmp_path, suffix):
    command("export", store, "--out", export := str(tmp_path / f"scores.{suffix}"))
    options = ("--json", "--metric", "rms", "--calibration", "isotonic")
    ours, theirs = (
        json.loads(command("compare", source, *options).stdout) for source in (store, export)
    )
    for key in ("mean_ranks", "mean_scores", "groups", "pairs", "friedman", "missing"):
        assert theirs[key] == ours[key]
    assert ours["coverage"] == "N = 2 of 4 datasets"


def test_a_cube_opened_by_xarray_alone_gives_the_same_scores(store):
    plain, ours = (stats.select_scores(read(store)) for read in (xr.open_zarr, ensdist.open_cube))
    pd.testing.assert_frame_equal(plain.means, ours.means)


@pytest.mark.parametrize("source", ["uci-results", "paper-results"])
def test_every_table_fits_the_page_of_a_paper(source, tmp_path, undrawn):
    require(shutil.which("pdflatex"), "pdflatex")
    names = {"RF": "My gradient-free naive Bayes, version 2.1", "Swt": "W" * 41}
    write_report(source, tmp_path, rename=names, datasets=["wdbc", "wpbc", "parkinson"])
    command = ["pdflatex", "-halt-on-error", "-draftmode", "tables.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    log = result.stdout.decode(errors="replace")
    assert result.returncode == 0, log[-2000:]
    assert re.findall(r"(?:Overfull|.*too large).*\n.*", log) == []


def test_a_store_without_predictions_leaves_their_sections_out(tmp_path, undrawn):
    index = write_report(
        "paper-results", tmp_path, methods=["RF", "Bag"], datasets=["wdbc", "wpbc"]
    )
    assert "Reliability, Bias and variance. This store holds scores only" in Page(index).text
