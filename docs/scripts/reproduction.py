"""Make the tables of docs/reproduction.md from the cubes, and put them into that page.

    python docs/scripts/reproduction.py [--revisited STORE [--uncapped STORE]]

A table goes below its `<!-- name -->` line. Those of a store that is not given stay as they are.
`--check` changes nothing, and fails if the page differs.
"""

import argparse
import re
import sys
import tomllib
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import pandas as pd
import xarray as xr
from scipy.stats import wilcoxon

from ensdist import open_cube, stats
from ensdist.paper import PAPER_METHODS
from ensdist.paper.published import TABLE_2
from ensdist.tables import summary

PAGE = Path(__file__).parents[1] / "reproduction.md"
PUBLISHED = tomllib.loads(Path(__file__).with_name("published.toml").read_text())
UNCAPPED = tomllib.loads(Path(__file__).with_name("uncapped.toml").read_text())

ROTATION = ["Rot", "RotET", "Rotb", "RotbET"]
WORST = ["CART", "Bag", "AdSt"]
BOOSTING = ["Ad", "AdET", "AdSt", "Vad", "VadET", "Logb"]
BASELINES = ["HGB", "LogReg"]
TWINS = ["Rot", "Bag", "Ad", "Rotb", "ArcX4", "Swt", "RadP", "Vad"]
METRICS = ["acc", "auc", "rms"]
PAPER_VIEWS = list(product(["none", "isotonic"], METRICS))


def views(cube: xr.Dataset, wanted=None) -> Iterator[tuple[str, stats.Scores]]:
    grid = stats.by_method(cube)
    for calibration, metric in wanted or product(cube.calibration.values, METRICS):
        scores = stats.select_scores(grid, metric=metric, calibration=calibration)
        yield f"{metric.upper()}, {calibration}", scores


def published(table: str, scores: stats.Scores) -> list[str]:
    return PUBLISHED[table][scores.metric][scores.calibration].split()


def table_2(cube):
    ours = summary(cube)
    cells = ours.map("{:.3f}".format) + TABLE_2.map(" ({:.3f})".format)
    cells = cells.loc[list(PAPER_METHODS), ours.columns]
    cells.loc["Mean difference"] = (ours - TABLE_2).mean().map("{:+.3f}".format)
    cells.loc["Mean absolute difference"] = (ours - TABLE_2).abs().mean().map("{:.3f}".format)
    return cells.set_axis([f"{metric}, {name}" for name, metric in cells.columns], axis="columns")


def rank_orders(cube):
    rows = {}
    for title, scores in views(cube, PAPER_VIEWS):
        ranks, theirs = stats.mean_ranks(scores), published("figure1", scores)
        agreement = ranks.corr(pd.Series(range(len(theirs)), theirs), method="spearman")
        rows[title] = " ".join(ranks.index), " ".join(theirs), f"{agreement:.2f}"
    return pd.DataFrame.from_dict(rows, "index", columns=["Ours", "The paper's", "Spearman"])


def table_3(cube):
    rows = {}
    for title, scores in views(cube, PAPER_VIEWS):
        ours, theirs = set(stats.dominating(scores)), set(published("table3", scores))
        parts = ours & theirs, ours - theirs, theirs - ours
        rows[title] = [" ".join(sorted(part)) for part in parts]
    return pd.DataFrame.from_dict(rows, "index", columns=["Both", "Ours only", "The paper's only"])


def table_4(cube):
    columns = {}
    for title, scores in views(cube, PAPER_VIEWS):
        ours = stats.base_effect(scores).loc[TWINS].itertuples()
        pairs = zip(ours, published("table4", scores), strict=True)
        columns[title] = [f"{row.wins}/{row.ties}/{row.losses} ({theirs})" for row, theirs in pairs]
    return pd.DataFrame(columns, index=TWINS)


def places(cube):
    """Who leads and who trails, and how much of that a test can tell."""
    rows = {}
    for title, scores in views(cube):
        result = stats.compare(scores)
        order = list(result.ranks.index)
        groups = {"Rot, RotET, Rotb, RotbET": ROTATION, "CART, Bag, AdSt": WORST}
        if set(BASELINES) <= set(order):
            groups["HGB, LogReg"] = BASELINES
        rivals = [name for name in order if name not in ROTATION]
        family = scores.means[ROTATION].mean(axis=1)
        rows[title] = {
            "Best": result.best,
            **{k: ", ".join(str(order.index(m) + 1) for m in group) for k, group in groups.items()},
            "Last three": " ".join(order[-3:]),
            "Worse than the best": len(result.worse),
            "Family against next": (
                f"{rivals[0]}: {scores.sign * (family - scores.means[rivals[0]]).mean():+.3f}, "
                f"p {wilcoxon(family, scores.means[rivals[0]]).pvalue:.2f}"
            ),
        }
    return pd.DataFrame.from_dict(rows, "index")


def bases(cube):
    rows = {}
    for title, scores in views(cube, PAPER_VIEWS):
        effect = stats.base_effect(scores)
        gain, shift = scores.sign * effect["difference"], scores.sign * effect["shift"]
        rows[title] = {
            "Mean gain": f"{gain.mean():+.4f}",
            "ET better, of 8": int((gain > 0).sum()),
            "Significantly better": " ".join(effect.index[shift > 0]),
            "Significantly worse": " ".join(effect.index[shift < 0]),
            "Wins/ties/losses": "/".join(str(effect[k].sum()) for k in ("wins", "ties", "losses")),
        }
    return pd.DataFrame.from_dict(rows, "index")


def calibrations(cube):
    rows, grid = {}, stats.by_method(cube)
    for calibration, metric in product(cube.calibration.values[1:], METRICS):
        selection = {"metric": metric, "calibration": calibration, "methods": PAPER_METHODS}
        effect = stats.calibration_effect(grid, **selection)
        sign = -1 if metric == "rms" else 1
        gain, shift = sign * effect["difference"], sign * effect["shift"]
        rows[f"{metric.upper()}, {calibration}"] = {
            "Mean gain, boosting": f"{gain[BOOSTING].mean():+.3f}",
            "Mean gain, the rest": f"{gain.drop(BOOSTING).mean():+.3f}",
            "Significantly better": " ".join(effect.index[shift > 0]),
            "Significantly worse, of 20": int((shift < 0).sum()),
        }
    return pd.DataFrame.from_dict(rows, "index")


def diversity(cube):
    """Within each dataset: how an ensemble's accuracy follows its members' and their diversity."""
    centroids = -stats.kappa_error(cube).rename(columns={"error": "members", "kappa": "diversity"})
    ensembles = centroids.assign(acc=stats.select_scores(cube).means.stack())
    by_dataset = ensembles.groupby("dataset").corr(method="spearman")
    pairs = {
        "Ensemble's accuracy with members' accuracy": ("acc", "members"),
        "Ensemble's accuracy with diversity (low kappa)": ("acc", "diversity"),
        "Members' accuracy with diversity": ("members", "diversity"),
    }
    rows = {}
    for title, (a, b) in pairs.items():
        rho = by_dataset[a].xs(b, level=1)
        rows[title] = (
            f"{rho.mean():+.2f}",
            f"{(rho > 0).sum()} of {len(rho)}",
            f"{wilcoxon(rho).pvalue:.3f}",
        )
    return pd.DataFrame.from_dict(rows, "index", columns=["Mean Spearman", "Positive on", "p"])


def changes(before, after):
    """The datasets on which a change of protocol moves any score."""
    old, new = (stats.select_scores(cube).means for cube in (before, after))
    old, new = old.align(new, join="inner")
    moved = (old != new).any(axis=1)
    groups = {"All methods": old.columns, "Rotation family": ROTATION}
    table = {
        title: old[group].mean(axis=1).map("{:.3f}".format)
        + new[group].mean(axis=1).map(" to {:.3f}".format)
        for title, group in groups.items()
    }
    table["Best"] = old.idxmax(axis=1) + " to " + new.idxmax(axis=1)
    return pd.DataFrame(table)[moved]


def markdown(frame: pd.DataFrame) -> str:
    rows = [["", *frame.columns], ["---"] * (frame.shape[1] + 1), *frame.itertuples()]
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)


def tables(revisited: str | None, uncapped: str | None) -> dict[str, pd.DataFrame]:
    paper = open_cube("paper-results")
    claims = places, bases, calibrations, diversity
    made = {
        make.__name__: make(paper) for make in (table_2, rank_orders, table_3, table_4, *claims)
    }
    if revisited:
        cube = open_cube(revisited)
        made |= {f"revisited {make.__name__}": make(cube) for make in claims}
        made["revisited changes"] = changes(paper, cube)
    if revisited and uncapped:
        wide = open_cube(uncapped).isel(repeat=slice(UNCAPPED["protocol"]["repeats"]))
        capped = cube.sel(dataset=wide["dataset"], repeat=wide["repeat"])
        sides = {"Capped": capped.assign_attrs(unavailable=[]), "Uncapped": wide}
        both = pd.concat({name: places(c.sel(calibration=["none"])) for name, c in sides.items()})
        made["uncapped places"] = both.set_axis([f"{side} {view[:3]}" for side, view in both.index])
        made["uncapped changes"] = changes(capped, wide)
    return made


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--revisited", metavar="STORE")
    parser.add_argument("--uncapped", metavar="STORE")
    parser.add_argument("--check", action="store_true")
    args = parser.parse_args()
    text = before = PAGE.read_text()
    for name, table in tables(args.revisited, args.uncapped).items():
        start = f"<!-- {name} -->\n"
        text, found = re.subn(rf"{start}(\|.*\n)*", start + markdown(table), text)
        if found != 1:
            sys.exit(f"{PAGE.name} should have the line {start.strip()} once.")
    if args.check:
        sys.exit(f"{PAGE.name} is out of date: run this without --check." if text != before else 0)
    PAGE.write_text(text)
