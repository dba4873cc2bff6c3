"""On random cubes, `compare`, the report and the explorer give one winner, p, N and caveats."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest

from ensdist import stats
from ensdist.analysis.scores.origin import origin_of
from ensdist.cube import Status
from ensdist.present.blocks import Answer, Caveats, Paragraph, TableBlock
from ensdist.present.choices import Choices
from ensdist.present.explorer.sidebar import Sidebar
from ensdist.present.explorer.views import compose
from ensdist.present.explorer.watcher import LoadedStore
from ensdist.present.report import page, write_report
from ensdist.present.tables import source
from tests.analysis.cubes import make_cube, mark, with_study

FLAWS = [{}, {}, {"width": 400}, {"classes": {"no": 95, "yes": 5}}]


def random_case(seed):
    """A cube with perhaps ties, a gap and a flaw, and the options to read it with."""
    rng = np.random.default_rng(seed)
    methods = ["Bag", "Mine", "BagET", "Logb"][: (2, 4, 3)[seed % 3]]
    n_datasets = (1, 7, 2, 12)[seed % 4]
    cube = make_cube(methods, n_datasets, seed=seed, metric=str(rng.choice(["acc", "rms"])))
    cube = cube[["status", "method", "acc", "rms"]]
    if rng.random() < 0.4:
        cube = cube.assign({name: cube[name].round(1) for name in ("acc", "rms")})
    if rng.random() < 0.5 and (n_datasets > 1 or len(methods) > 2):
        status = rng.choice([Status.FAILED, Status.PENDING])
        cube = mark(cube, status, dataset="d0", algorithm="Mine", repeat=1, fold=2)
    choices = {
        "calibration": ["none", "isotonic"],
        "test": ["nemenyi", "wilcoxon"],
        "missing": ["drop-method", "rank-last"],
    }
    options = {
        key: str(rng.choice(values)) for key, values in choices.items() if rng.random() < 0.5
    }
    return with_study(cube, {"d0": rng.choice(FLAWS)}), options


def in_compare(command, options):
    arguments = ["compare", ".", *(f"--{key}={value}" for key, value in options.items())]
    found, text = json.loads(command(*arguments, "--json").stdout), command(*arguments).stdout
    assert re.findall("^Note: (.*)", text, re.MULTILINE) == found["notes"]
    assert [caveat["text"] for caveat in found["caveats"]] == found["notes"]
    assert all(words in text for words in (found["coverage"], *found["findings"]))
    winner = next(iter(found["mean_ranks"]))
    p = {pair["b"]: f"{pair['p']:.9g}" for pair in found["pairs"] if pair["a"] == winner}
    # On one dataset, what to expect of the best method follows the first sentence.
    first, *others = found["findings"]
    findings = [first, *re.findall("^If you pick .*", text, re.MULTILINE), *others]
    return winner, p, found["coverage"], " ".join(findings), found["notes"]


def of_table(data, caption):
    n = re.findall(r"N = \d+(?: of \d+)? datasets?", caption)
    assert len(set(n)) == 1
    return data.index[0], data["p"].dropna().map("{:.9g}".format).to_dict(), n[0]


def in_report(cube, options, out):
    opening = write_report(cube, out, **options).read_text(encoding="utf-8").split("<h2 ")[1]
    findings = html.unescape(" ".join(re.findall('<p(?: class="answer")?>(.*)</p>', opening)))
    caveats = [*map(html.unescape, re.findall("<li>(.*)</li>", opening))]
    ranks = pd.read_csv(out / "tables/ranks.csv", index_col=0)
    captions = "\n".join(ranks["caption"].dropna())
    assert all(caveat in captions for caveat in caveats)
    return *of_table(ranks, captions.splitlines()[0]), findings, caveats


def in_explorer(cube, options):
    grid = stats.by_method(cube)
    results = LoadedStore("nowhere", origin_of(grid).manifest, grid, pd.DataFrame(), [])
    choices = Choices({key: [value] for key, value in options.items()})
    blocks = compose("ranking", Sidebar(results, choices))
    findings = [block.text for block in blocks if isinstance(block, Answer | Paragraph)]
    lines = [line for block in blocks if isinstance(block, Caveats) for line in block.lines]
    table = next(block.table for block in blocks if isinstance(block, TableBlock))
    caveats = [line for line in lines if "% complete" not in line]
    return *of_table(table.data, table.caption), " ".join(findings), caveats


@pytest.mark.parametrize(
    "seed", [*range(2), *(pytest.param(seed, marks=pytest.mark.system) for seed in range(2, 24))]
)
def test_every_output_says_the_same(seed, command, monkeypatch, tmp_path, undrawn):
    cube, options = random_case(seed)
    monkeypatch.setattr(source, "open_cube", lambda store: cube)
    # The other sections would read the store, which a made-up cube lacks.
    outline = page.outline
    monkeypatch.setattr(
        page, "outline", lambda c: {k: v for k, v in outline(c).items() if k == "Findings"}
    )
    expected = in_compare(command, options)
    assert in_report(cube, options, tmp_path / "out") == expected
    assert in_explorer(cube, options) == expected
