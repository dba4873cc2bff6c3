"""Tables of the scores themselves: means over datasets, and each dataset's."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensdist.analysis.score_tables.grid import usual_order
from ensdist.analysis.wording import ERROR_MEANING, calibration_name, capitalised
from ensdist.phrases import listing
from ensdist.present.tables.paper import COMPLEMENTED, HEADINGS
from ensdist.present.tables.table import ResultTable, decimals, number
from ensdist.stats import Comparison, Scores, dataset_ranks
from ensdist.tasks.metrics.table import ERROR

#: Results by (calibration, metric).
Comparisons = Mapping[tuple[str, str], Comparison]

_SHORT_NAMES = {name: name.upper() for name in ("acc", "auc", "rms", "rmse", "mae")} | {"r2": "R²"}
_MEANINGS = {
    "rms": "RMS is the root mean squared error of the probabilities.",
    ERROR: ERROR_MEANING,
}


@dataclass(frozen=True)
class _Column:
    calibration: str
    heading: str
    values: pd.Series
    #: The factor that makes higher better.
    sign: int
    #: The format of a value.
    spec: str
    #: The methods that are significantly worse than the first; None if there was no test.
    worse: Sequence[str] | None = None


def means_table(
    title: str,
    selected: Mapping[tuple[str, str], Scores],
    comparisons: Comparisons | None = None,
    *,
    as_paper: bool = False,
) -> ResultTable:
    """Each method's mean of each (calibration, metric), with the best in bold.

    With `comparisons`, a star marks the significantly worse. `as_paper` shows 1-RMS in place of
    RMS, and adds the mean of the paper's three metrics.
    """
    columns = [
        _column(scores, comparisons[key].worse if comparisons else None, as_paper)
        for key, scores in selected.items()
    ]
    if as_paper:
        columns = _with_overall_means(columns)
    methods = usual_order(list(dict.fromkeys(m for s in selected.values() for m in s.methods)))
    cells, bold, data = {}, [], {}
    for column in columns:
        values = column.values.reindex(methods)
        is_worse = values.index.isin(column.worse or ())
        texts = values.apply(number, spec=column.spec) + np.where(is_worse, "*", "")
        cells[capitalised(calibration_name(column.calibration)), column.heading] = texts
        merit = column.sign * values
        bold.append(np.isclose(merit, merit.max(), rtol=1e-10, atol=0))
        data[f"{column.calibration} {column.heading}"] = values
        if column.worse is not None:
            data[f"{column.calibration} {column.heading} worse"] = is_worse

    shown = pd.DataFrame(cells).rename_axis("Method")
    if {calibration for calibration, _ in selected} == {"none"}:
        shown = shown.droplevel(0, axis=1)
    caption = _means_caption(columns, list(selected.values()), comparisons)
    frame = pd.DataFrame(data).rename_axis("method")
    return ResultTable(title, caption, frame, shown, np.column_stack(bold))


def _column(scores: Scores, worse: Sequence[str] | None, as_paper: bool) -> _Column:
    heading, values, sign = short_name(scores.metric), scores.summary, scores.sign
    if not scores.can_average:
        return _Column(scores.calibration, f"{heading} gap", values.abs(), -1, ".1%", worse)
    if as_paper and scores.metric == COMPLEMENTED:
        heading, values, sign = HEADINGS[COMPLEMENTED], 1 - values, 1
    return _Column(scores.calibration, heading, values, sign, f".{decimals(values)}f", worse)


def _with_overall_means(columns: list[_Column]) -> list[_Column]:
    """Add the mean of the paper's metrics to each calibration that has just those three."""
    extended = []
    for calibration in dict.fromkeys(column.calibration for column in columns):
        own = [column for column in columns if column.calibration == calibration]
        extended += own
        if {column.heading for column in own} == {*HEADINGS.values()}:
            mean = pd.concat([column.values for column in own], axis=1).mean(axis=1, skipna=False)
            extended.append(_Column(calibration, "Mean", mean, 1, ".3f"))
    return extended


def _means_caption(
    columns: list[_Column], selected: list[Scores], comparisons: Comparisons | None
) -> str:
    has_several = any(len(scores.datasets) > 1 for scores in selected)
    means = "Means over folds, then datasets" if has_several else "Means over folds"
    if comparisons:
        sentences = [
            f"{means}. The best is bold. A star marks a method that is significantly worse than "
            f"the one that ranks first ({shared_caption(comparisons)})."
        ]
    else:
        sentences = [f"{means}; {_by_metric((each.coverage, each) for each in selected)}."]
    sentences += [_MEANINGS[scores.metric] for scores in selected if scores.metric in _MEANINGS]
    if lower := dict.fromkeys(column.heading for column in columns if column.sign < 0):
        sentences.append(f"Lower is better for {listing(lower)}.")
    else:
        sentences.append("Higher is better.")
    if not all(scores.can_average for scores in selected):
        sentences.append(
            "Errors on different scales cannot be averaged, so a gap is the share of a method's "
            "error that each dataset's best method saves (its improvability)."
        )
    sentences += [c.text for scores in selected for c in scores.caveats if c.kind == "positive"]
    return " ".join(dict.fromkeys(sentences))


def dataset_scores_table(scores: Scores) -> ResultTable:
    """Each dataset's mean and standard deviation over its folds."""
    means, ranks = scores.means, dataset_ranks(scores)
    values = pd.DataFrame(scores.by_trial.swapaxes(0, 1).reshape(means.size, -1))
    data = pd.DataFrame(
        {
            "mean": means.to_numpy().ravel(),
            "sd": values.std(axis=1).to_numpy(),
            "folds": values.count(axis=1).to_numpy(),
            "rank": ranks.to_numpy().ravel(),
        },
        pd.MultiIndex.from_product([scores.datasets, scores.methods], names=["dataset", "method"]),
    )
    specs = score_formats(scores)
    texts = [
        number(mean, specs[dataset]) + ("" if np.isnan(sd) else f" ± {number(sd, specs[dataset])}")
        for (dataset, _), mean, sd in data[["mean", "sd"]].itertuples()
    ]
    cells = pd.DataFrame(np.reshape(texts, means.shape), means.index, means.columns)
    cells = cells.where(scores.applies, "n/a").rename_axis("Dataset")
    caption = f"The best on each dataset is bold; no test, {scores.coverage}."
    if data["sd"].notna().any():
        caption = f"Mean ± standard deviation over folds. {caption}"
    best = ranks.eq(ranks.min(axis=1), axis=0).to_numpy()
    return ResultTable(f"{capitalised(scores.title)} by dataset", caption, data, cells, best)


def score_formats(scores: Scores, extra_digits: int = 0) -> dict[str, str]:
    """The format of each dataset's scores. It differs by dataset only if their scales do."""
    shared = decimals(scores.means)
    return {
        str(dataset): f".{(shared if scores.can_average else decimals(row)) + extra_digits}f"
        for dataset, row in scores.means.iterrows()
    }


def shared_caption(comparisons: Comparisons) -> str:
    """The test, alpha and N of several comparisons, said once where they agree."""
    results = comparisons.values()
    tests = {result.caption.removesuffix(result.scores.coverage) for result in results}
    if len(tests) > 1:
        return _by_metric((result.caption, result.scores) for result in results)
    return tests.pop() + _by_metric((result.scores.coverage, result.scores) for result in results)


def _by_metric(texts: Iterable[tuple[str, Scores]]) -> str:
    """Give each different text once, with the metrics that it holds for if there are several."""
    metrics = defaultdict(list)
    for text, scores in texts:
        metrics[text].append(short_name(scores.metric))
    if len(metrics) == 1:
        return next(iter(metrics))
    return "; ".join(f"{text} for {listing(dict.fromkeys(own))}" for text, own in metrics.items())


def short_name(metric: str) -> str:
    """A metric's name where space is tight."""
    return _SHORT_NAMES.get(metric, metric)
