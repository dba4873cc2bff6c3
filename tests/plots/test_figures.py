"""Every figure is measured as drawn: no text may overlap other text or leave the page."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from ensdist import plots, stats
from ensdist.paper import PAPER_METHODS
from ensdist.plots.palette import styles_by_name
from tests.stats.cubes import make_cube, wide

LONG = "gradient_boosting_with_a_name_that_lists_all_of_its_many_parameters"
STUDIES = {
    "twenty": PAPER_METHODS,
    "two": ["Bag", "BagET"],
    "odd names": ["Bag", "BagET", "a_b & 50%", "<b>$x$</b>", r"$\nope{$", LONG],
}


def summaries(cube, columns, **levels):
    methods = stats.select_scores(cube).methods
    index = pd.MultiIndex.from_product([["x", "y"], methods, *levels.values()])
    values = np.random.default_rng(0).uniform(0.1, 0.9, (len(index), len(columns)))
    return pd.DataFrame(values, index.set_names(["dataset", "method", *levels]), columns)


FIGURES = {
    "nemenyi": lambda cube: plots.critical_difference(cube, test="nemenyi"),
    "wilcoxon": lambda cube: plots.critical_difference(cube, test="wilcoxon"),
    "leaderboard": plots.leaderboard,
    "control": lambda cube: plots.against_control(cube, control="Bag"),
    "base": plots.base_effect,
    "calibration": lambda cube: plots.calibration_effect(cube, metric="rms"),
    "kappa": lambda cube: plots.kappa_error(cube, datasets=["d0", "d1", "d2"]),
    "movement": plots.relative_movement,
    "cost": plots.fit_cost,
    "reliability": lambda cube: plots.reliability(
        summaries(cube, ["predicted", "observed", "count"], bin=[0, 1])
    ),
    "bias": lambda cube: plots.bias_variance(summaries(cube, ["error", "bias", "variance"])),
}


def drawn_texts(figure, monkeypatch):
    """What is really drawn, which leaves out the tick labels that matplotlib keeps in reserve."""
    found = []
    monkeypatch.setattr(Text, "draw", lambda text, renderer: found.append(text))
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    shown = [text for text in found if text.get_visible() and text.get_text()]
    return [(text.get_text(), text.get_window_extent(canvas.get_renderer())) for text in shown]


@pytest.fixture(scope="module", params=STUDIES)
def cube(request):
    return stats.by_method(make_cube(STUDIES[request.param], datasets=18, unavailable=["gone"]))


@pytest.mark.parametrize("name", FIGURES)
def test_labels_are_clear_of_each_other_and_of_the_edges(cube, name, monkeypatch):
    figure = FIGURES[name](cube)
    texts = drawn_texts(figure, monkeypatch)
    outside = [text for text, box in texts if not all(map(figure.bbox.contains, *box.corners().T))]
    overlaps = [(a, b) for (a, one), (b, other) in combinations(texts, 2) if one.overlaps(other)]
    assert (outside, overlaps) == ([], [])
    n = "N = 2 datasets" if name in ("reliability", "bias") else "N = 18 of 19 datasets"
    assert any(n in text for text, _ in texts)


def lines(figure, gid):
    return [line.get_xydata() for line in figure.axes[0].lines if line.get_gid() == gid]


def test_the_best_is_on_the_right_and_a_bar_covers_its_group_only():
    errors = wide([[0.3, 0.1, 0.2]] * 8)
    figure = plots.critical_difference(errors, lower_is_better=True)
    elbows = [line for line in figure.axes[0].lines if len(line.get_xdata()) == 3]
    method_of = {style.color: name for name, style in plots.method_styles(errors).items()}
    x = {method_of[line.get_color()]: line.get_xdata()[0] for line in elbows}
    assert x["A"] < x["C"] < x["B"]
    bars = lines(figure, "group")
    covered = [{name for name in x if bar[0, 0] <= x[name] <= bar[1, 0]} for bar in bars]
    assert covered == [{"B", "C"}, {"C", "A"}]
    assert bars[0][0, 1] != bars[1][0, 1]


def test_a_group_that_skips_a_method_is_drawn_as_dots_on_its_members():
    result = stats.compare(make_cube(datasets=18), test="wilcoxon")
    skipping = [len(bar.members) for bar in result.bars if not bar.solid]
    assert skipping
    assert list(map(len, lines(plots.critical_difference(result), "members"))) == skipping


def test_an_algorithm_keeps_its_look_and_no_two_methods_look_alike_in_grey():
    cube = make_cube([*PAPER_METHODS, "Mine", "Yours"])
    styles = plots.method_styles(cube)
    assert styles["Rot"].color == styles["RotET"].color
    assert len({(styles[name].marker, styles[name].hollow) for name in PAPER_METHODS}) == 20
    assert plots.method_styles(stats.select_scores(cube, methods=["Yours"])) == styles
    assert styles_by_name(reversed(styles)) == styles
