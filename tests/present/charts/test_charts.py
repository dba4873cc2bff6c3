"""What the charts show, and that both libraries draw every kind of it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bokeh.document import Document
from bokeh.models import ColorBar, ColumnDataSource, Plot

from ensdist import decision, stats
from ensdist.present.charts import diagnostics, heat, predictions, scores
from ensdist.present.charts.kinds import Chart
from ensdist.present.charts.palette import styles_by_name
from ensdist.present.explorer.interactive import drawing as interactive
from ensdist.present.figures import drawing as static
from tests.analysis.decision.made_up import made_up, made_up_values

STYLES = styles_by_name(["A", "B"])


def cost_chart(accuracies):
    names = list("ABCDEFGH")[: len(accuracies)]
    table = pd.DataFrame({"dataset": "iris", "method": names, "acc": accuracies})
    table["fit_seconds"] = np.arange(len(names), 0, -1)
    return diagnostics.fit_cost(stats.fit_cost(table), stats.select_scores(table))


def budget_chart():
    curves = pd.DataFrame({"A": [0.3, 0.2, 0.1], "B": [0.4, 0.3, np.nan]}, [1, 3, 10])
    curves.attrs = {"caption": "N = 1.", "score_title": "mean log loss", "lower_is_better": True}
    return scores.by_budget(curves, STYLES)


def grid_chart():
    losses = pd.DataFrame(
        np.geomspace(0.01, 20, 54).reshape(2, 27), ["ionosphere", "sonar"]
    ).add_prefix("M")
    return Chart("Log loss", "N = 2.", heat.score_grid(losses, losses.map("{:.3f}".format), True))


CHARTS = {
    "ranks": lambda: scores.critical_difference(
        stats.compare(pd.DataFrame({"A": 0.9, "B": 0.8}, list("uvwxyz")))
    ),
    "rows": lambda: predictions.score_intervals(decision.intervals(made_up(), "acc"), STYLES),
    "bands": lambda: predictions.net_benefit(decision.net_benefit(made_up()), STYLES),
    "bars": lambda: predictions.calibration(decision.reliability(made_up()), STYLES),
    "clouds": lambda: predictions.residuals(decision.residuals(made_up_values()), STYLES),
    "budget": budget_chart,
    "cost": lambda: cost_chart([0.9, 0.8]),
    "grid": grid_chart,
}


@pytest.mark.parametrize("name", CHARTS)
def test_both_libraries_name_what_a_chart_shows(name):
    chart, document = CHARTS[name](), Document()
    expected = {"M0", "M26"} if name == "grid" else {"A", "B"}
    written = {text.get_text().split(" (")[0] for text in static.draw(chart).texts}
    assert expected <= written
    document.add_root(interactive.draw(chart))
    sent = {
        str(value).split(":")[0]
        for source in document.select({"type": ColumnDataSource})
        for column in ("name", "label", "column")
        for value in source.data.get(column, ())
    }
    assert expected <= sent and document.to_json()


def test_a_method_that_is_far_behind_does_not_squeeze_the_others():
    content = cost_chart([0.86, 0.85, 0.84, 0.83, 0.5]).content
    assert content.y.limits[0] > 0.82
    assert content.table.loc["E", "label"] == "E (0.5, off the scale)"
    assert content.y.limits[0] < content.table.loc["E", "y"] < 0.83
    assert cost_chart([0.9, 0.8, 0.7, 0.6, 0.5]).content.y.limits[0] < 0.5
    # A second straggler must not hide the gap.
    assert cost_chart([*np.linspace(0.86, 0.84, 6), 0.76, 0.62]).content.y.limits[0] > 0.83


def test_a_wide_grid_keeps_its_numbers_and_has_a_scale_from_worst_to_best():
    chart = grid_chart()
    assert chart.content.texts.to_numpy().ravel()[[0, -1]].tolist() == [".010", "20.0"]
    assert [chart.content.scale.labels[i] for i in (0, -1)] == ["20", "0.01"]
    plot = interactive.draw(chart).select_one({"type": Plot})
    assert all(plot.renderers[0].data_source.data["text"]) and plot.select({"type": ColorBar})


def test_a_long_label_of_the_upright_axis_stays_beside_its_axis():
    chart = cost_chart([0.9, 0.8])
    label = "mean area under the ROC curve, with isotonic calibration"
    content = replace(chart.content, y=replace(chart.content.y, label=label))
    figure = static.draw(replace(chart, content=content))
    lines = [text for text in figure.texts if text.get_rotation() == 90]
    assert " ".join(line.get_text() for line in lines) == label
    top = figure.axes[-1].get_window_extent().y1
    assert all(line.get_window_extent().y1 <= top for line in lines)


def test_better_is_up_against_the_budget():
    (panel,) = budget_chart().content.panels
    assert panel.y.limits[0] > 0.4 > 0.1 > panel.y.limits[1]
    assert [list(series.x) for series in panel.series] == [[1, 3, 10], [1, 3]]


def test_a_variant_has_its_methods_colour_and_a_look_of_its_own():
    styles = styles_by_name(["XGB", "XGB (default)", "XGB (ensembled)"]).values()
    assert len({style.color for style in styles}) == 1
    assert len({style.marker for style in styles}) == len({style.dashes for style in styles}) == 3
