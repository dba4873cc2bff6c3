"""Reports of plain tables: small and odd studies, and the folder that is written to."""

import re
import shutil
import subprocess

import pandas as pd
import pytest

from ensdist.errors import InputError
from ensdist.present.report import write_report
from ensdist.present.tables.latex import document, escape, to_latex
from ensdist.present.tables.table import ResultTable
from tests.analysis.cubes import wide
from tests.conftest import require
from tests.present.report.conftest import Page

pytestmark = [pytest.mark.system, pytest.mark.usefixtures("undrawn")]


@pytest.fixture
def report(tmp_path):
    def write(table, **options):
        table.to_csv(tmp_path / "scores.csv")
        options.setdefault("lower_is_better", False)
        return write_report(tmp_path / "scores.csv", tmp_path / "out", **options)

    return write


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (wide([[0.9, 0.8, 0.7]] * 2), "2 datasets are too few"),
        (wide([[90, 80 - i] for i in range(6)]), "with --rope"),
        (
            pd.DataFrame({"dataset": "x", "method": [*"AB"], "acc": 0.5, "lift": 1}),
            "analysed: lift",
        ),
        (wide([[0.9], [0.8]]), "only one method"),
        (wide([[0.9, 0.8]]), "Nothing is tested"),
        (wide([[0.5, 0.5]] * 3, ["森", "B"]), "Some letters of 森 have no font"),
        (pd.DataFrame({"fold": [0, 1, 2], "A": [0.9, 0.8, 0.9], "B": 0.7}), "Nadeau-Bengio"),
    ],
)
def test_small_studies_say_what_they_cannot_show(report, table, words):
    text = Page(report(table)).text
    assert words in text
    assert "This needs a store" in text
    assert "nan" not in text.split()


def test_errors_in_shuffled_columns_give_the_same_ranks_and_marks(report):
    def results(table, **options):
        tables = report(table, **options).parent / "tables"
        ranks = pd.read_csv(tables / "ranks.csv", index_col=0)[["rank", "low", "high", "p"]]
        summary = (tables / "summary.tex").read_text().splitlines()
        marks = sorted((row[0], "bf" in row, "*" in row) for row in summary if row[1:3] == " &")
        return ranks.fillna(1).to_dict(), marks

    table = wide(
        [[0.9, 0.8, 0.7]] * 8 + [[0.8, 0.9, 0.7]]
    )  # by Wilcoxon, A and B have p = 20 / 512
    plain = results(table)
    assert plain[1] == [("A", True, False), ("B", False, True), ("C", False, True)]
    assert results(1 - table[["C", "A", "B"]], lower_is_better=True) == plain


def test_a_method_that_ranks_last_for_a_gap_has_no_mean(report):
    index = report(wide([[0.9, 0.8, 0.7], [0.9, None, 0.7]] * 3), missing="rank-last", control="B")
    summary = pd.read_csv(index.parent / "tables/summary.csv", index_col=0)
    assert summary["none score"].isna().tolist() == [False, True, False]
    assert "nan" not in Page(index).text.split()


def test_a_metrics_name_cannot_lead_out_of_the_folder(report):
    table = pd.DataFrame({"dataset": [*"xxyy"], "method": [*"ABAB"], "../../F1": [1, 0, 1, 0]})
    out = report(table).parent
    assert len(list(out.glob("figures/cd-f1-none-*.png"))) == 1
    assert sorted(path.name for path in out.parent.iterdir()) == ["out", "scores.csv"]


def test_the_papers_analyses_need_its_kind_of_study_or_a_request(report):
    def names(methods, **options):
        rows = [
            (f"d{i}", name, 0.1 * i + 0.01 * j) for i in range(6) for j, name in enumerate(methods)
        ]
        table = pd.DataFrame(rows, columns=["dataset", "method", "rms"]).set_index("dataset")
        index = report(table, lower_is_better=True, **options)
        found = {path.stem for path in index.parent.glob("tables/*.csv")}
        return found & {"dominating", "et-against-dt"}, "1-RMS" in Page(index).text

    papers = ({"dominating", "et-against-dt"}, True)
    assert names(["Bag", "BagET"]) == papers
    assert names(["Bag", "BagET", "XGB"]) == (set(), False)
    assert names(["Bag", "BagET", "XGB"], all_sections=True) == papers


def test_a_long_leaderboard_is_cut_short_but_keeps_the_control(report):
    names = [f"M{i}" for i in range(14)]
    index = report(wide([[0.9 - 0.01 * i for i in range(14)]] * 6, names), control="M12")
    opening = index.read_text(encoding="utf-8").split('id="table-ranks"')[0]
    assert re.findall('<th scope="row">(.*?)<', opening) == [*names[:10], "M12"]
    assert len(pd.read_csv(index.parent / "tables/ranks.csv")) == 14


def test_figures_can_be_had_without_titles_and_captions(report, monkeypatch):
    def written(figure, *args):
        return " ".join(text.get_text() for text in figure.texts).encode()

    monkeypatch.setattr("ensdist.present.report.page._image", written)
    for captions in (True, False):
        index = report(wide([[0.9, 0.8]] * 6), captions=captions)
        assert (
            b"Wilcoxon" in (index.parent / "figures/cd-score-none.pdf").read_bytes()
        ) == captions
    assert "Critical-difference diagram" in Page(index).text


@pytest.mark.parametrize("aim", ["sensitivity", "0", "95", "nan"])
def test_an_aim_is_a_metric_or_a_sensitivity(report, aim):
    with pytest.raises(InputError, match=r"such as 0\.95"):
        report(wide([[0.9, 0.8]] * 3), aim=aim)


def test_a_bad_option_writes_nothing(tmp_path, command):
    wide([[0.9, 0.8]] * 3).to_csv(source := tmp_path / "scores.csv")
    assert (
        "no method 'Z'"
        in command(
            "report", source, "--out=out", "--control=Z", "--higher-is-better", status=2
        ).stderr
    )
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["index.html", "tables/summary.tex", "tables"])
def test_a_users_file_in_the_way_stops_the_report(report, tmp_path, name):
    path = tmp_path / "out" / name
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    with pytest.raises(InputError, match=name):
        report(wide([[0.9, 0.8]] * 3))
    assert [file for file in (tmp_path / "out").rglob("*") if file.is_file()] == [path]
    assert path.read_text() == "mine"


def test_any_letter_and_any_size_of_table_compiles(tmp_path):
    require(shutil.which("pdflatex"), "pdflatex")
    letters = "".join(map(chr, [*range(0x3FF), 0x2013, 0x2212, 0x68EE, 0x1F332]))
    names = [letters[start : start + 9] for start in range(0, len(letters), 9)] + ["[1cm]", "*"]
    cells = pd.DataFrame("-0.5*", names, [rf"\input{{{i}}}" for i in range(30)])
    (tmp_path / "table.tex").write_text(to_latex(ResultTable("#", "%", cells, cells), "t"), "utf-8")
    (tmp_path / "all.tex").write_text(document(["table.tex"]))
    command = ["pdflatex", "-halt-on-error", "-draftmode", "all.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert result.returncode == 0, result.stdout[-2000:]
    assert b"too large" not in result.stdout and b"Overfull" not in result.stdout
    assert escape("a--b") == "a-{}-b"
