"""The results of `ensdist.decision` as tables."""

import numpy as np
import pandas as pd

from ensdist.analysis.decision.counts import RATES
from ensdist.analysis.decision.sizes import first_size
from ensdist.analysis.decision.traits import Gains
from ensdist.analysis.decision.wording import (
    count_text,
    estimate_text,
    number_format,
    rate_text,
    threshold_text,
)
from ensdist.analysis.wording import capitalised, format_p
from ensdist.present.tables.table import ResultTable, number

_ROWS_SHOWN = 20
_THRESHOLDS_SHOWN = [0.05, 0.1, 0.2, 0.3, 0.5]


def intervals_table(scores: pd.DataFrame, differences: pd.DataFrame | None) -> ResultTable:
    """From `decision.intervals` and `Depth.differences`."""
    data, caption = scores, scores.attrs["caption"]
    cells = scores.apply(estimate_text, axis=1, spec=number_format(scores)).to_frame("Score")
    if differences is not None:
        ends = {end: f"difference_{end}" for end in ("low", "high")}
        data = scores.join(differences.rename(columns=ends))
        against = differences.attrs["against"]
        texts = differences.apply(estimate_text, axis=1, spec=f"+{number_format(scores)}")
        cells[f"Minus {against}"] = texts.reindex(cells.index, fill_value="")
        caption += f" {differences.attrs['caption']}"
    return ResultTable("Scores with intervals", caption, data, cells.rename_axis("Method"))


def confusion_table(frame: pd.DataFrame) -> ResultTable:
    cells = frame.map(count_text).rename_axis(index="True class", columns=None)
    diagonal = np.eye(len(frame), dtype=bool)
    return ResultTable(
        "Confusion matrix as a table", frame.attrs["caption"], frame, cells, diagonal
    )


def thresholds_table(chosen: pd.DataFrame) -> ResultTable:
    """From `decision.choose_threshold`."""
    aim, spans = chosen.attrs["aim"], chosen[["lowest", "highest"]].map(threshold_text)
    rates = dict.fromkeys(["sensitivity", "specificity", "precision", aim])
    columns = {
        "Threshold": chosen["threshold"]
        .map(threshold_text)
        .where(chosen["useful"], "none is useful"),
        "Over the folds": spans.agg(" to ".join, axis=1).where(chosen["useful"], ""),
        **{capitalised(RATES[rate]): chosen.apply(rate_text, axis=1, rate=rate) for rate in rates},
        f"Optimistic {RATES[aim]}": chosen["optimistic"].map(number),
    }
    cells = pd.DataFrame(columns).rename_axis("Method")
    return ResultTable(
        f"Chosen thresholds for {chosen.attrs['versus']}", chosen.attrs["caption"], chosen, cells
    )


def slopes_table(frame: pd.DataFrame) -> ResultTable:
    """The slopes and intercepts of `decision.reliability`."""
    data, cells = {}, {}
    for name in ("slope", "intercept"):
        columns = [name, f"{name}_low", f"{name}_high"]
        data[name] = pd.DataFrame.from_dict(frame.attrs[name], "index", columns=columns)
        cells[name.capitalize()] = data[name].apply(estimate_text, axis=1, spec="z.2f")
    return ResultTable(
        "Calibration slope and intercept",
        frame.attrs["caption"],
        data["slope"].join(data["intercept"]).rename_axis("method"),
        pd.DataFrame(cells).rename_axis("Method"),
    )


def benefit_table(frame: pd.DataFrame) -> ResultTable:
    """From `decision.net_benefit`: a few thresholds, and all of them for CSV."""
    shown = frame[frame.index.isin(_THRESHOLDS_SHOWN, level="threshold")]
    texts = shown[["net_benefit", "low", "high"]].apply(estimate_text, axis=1, spec="z.3f")
    cells = texts.unstack().reindex(frame.index.unique("method"))
    treat_all = shown["treat_all"].groupby("threshold").first().map(number).to_frame("Treat all")
    cells = pd.concat([cells, treat_all.T]).rename(columns="At {:g}".format)
    cells = cells.rename_axis(index="Method", columns=None)
    return ResultTable("Net benefit by threshold", frame.attrs["caption"], frame, cells)


def hardest_table(frame: pd.DataFrame) -> ResultTable:
    """The first rows of `decision.hardest_rows`, and all of them for CSV."""
    first = frame.head(_ROWS_SHOWN)
    if "error" in frame:
        title = "The rows with the largest errors"
        headings = {"true": "True", "predicted": "Predicted", "error": "Mean absolute error"}
        cells = first[list(headings)].map(number, spec=number_format(first["error"]))
        cells = cells.rename(columns=headings)
    else:
        title = "The rows most often wrong"
        wrong = (first["wrong"] * first["predictions"]).round().astype(int)
        columns = {
            "Class": first["label"],
            "Mistaken for": first["mistaken_for"],
            "Wrong": [f"{k} of {n}" for k, n in zip(wrong, first["predictions"], strict=True)],
            "Probability of its class": first["probability"].map(number),
        }
        cells = pd.DataFrame(columns, first.index)
    caption = frame.attrs["caption"]
    if len(frame) > len(first):
        caption += f" These are the first {len(first)} of {len(frame):,} in the CSV file."
    return ResultTable(title, caption, frame, cells.rename_axis("Row"))


def sizes_table(frame: pd.DataFrame) -> ResultTable:
    """From `decision.by_size`, with a row for each method and a column for each size."""
    methods = frame.index.unique("method")
    scores = frame["score"].unstack().reindex(methods)
    enough, surely = (
        pd.Series(first_size(frame, name), dtype=float).reindex(methods)
        for name in ("enough", "surely")
    )
    cells = (
        scores.map(number, spec=number_format(scores))
        .rename(columns="{:,}".format)
        .rename_axis(index="Method", columns=None)
    )
    cells["Enough"], cells["Surely"] = (
        each.apply(number, spec=",.0f") for each in (enough, surely)
    )
    bold = np.zeros(cells.shape, dtype=bool)
    bold[:, :-2] = enough.to_numpy()[:, None] == scores.columns.to_numpy()
    return ResultTable("Score by ensemble size", frame.attrs["caption"], frame, cells, bold)


def traits_table(gains: Gains) -> ResultTable:
    frame = gains.correlations
    estimates = frame[["correlation", "low", "high"]].apply(estimate_text, axis=1, spec="+.2f")
    cells = pd.DataFrame({"Correlation": estimates, "p": frame["p"].map(format_p)})
    title = f"The gain of {gains.method} against the datasets' traits"
    return ResultTable(title, frame.attrs["caption"], frame, cells.rename_axis("Trait"))
