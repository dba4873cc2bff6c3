"""Intervals for the scores on one dataset, and the score of the method that is picked as the best.

They are intervals of the mean score that the models fitted in the folds would get on new rows from
the same source (the target of Bayle et al. 2020). The models are held fixed, so another training
set may give a score outside them.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from ensdist.analysis.decision import bootstrap
from ensdist.analysis.decision.predictions import OutOfFold, Tested, by_repeat, joined
from ensdist.analysis.decision.wording import chosen_finding
from ensdist.analysis.scores.pooling import NEED_EVERY_CLASS
from ensdist.analysis.significance.paired import Floats
from ensdist.analysis.wording import capitalised
from ensdist.errors import InputError, suggest
from ensdist.phrases import count
from ensdist.tasks import TASKS
from ensdist.tasks.metrics.table import ERROR, METRICS, Metric, metrics_of

#: More repeats of the same rows narrow an interval very little, so only the first are resampled.
_MOST_TRIALS = 15
#: A method that is this many standard errors behind the best would hardly ever be picked in a
#: draw. Leaving it out of the draws saves most of the time on a large dataset.
_OUT_OF_REACH = 8


def intervals(
    predictions: OutOfFold,
    metric: str | None = None,
    *,
    against: str | None = None,
    alpha: float = 0.05,
) -> pd.DataFrame:
    """Each method's score with its interval, or its difference from another method's.

    Rows are drawn with replacement, or whole groups where there are groups, and each draw is the
    same for every method and repeat. The interval is Student's, from the draws' standard deviation.
    The best of these scores is too high as the score of a method that you pick: see `chosen`.

    Parameters
    ----------
    predictions
        From `out_of_fold`.
    metric
        A built-in metric. By default "auc", or "rmse" for regression.
    against
        A method, whose score is subtracted from each of the others'.
    alpha
        The intervals' coverage is 1 - alpha, each by itself.

    Returns
    -------
    pandas.DataFrame
        By method, best first: the `score` as in `compare`, or with `against` the `difference`;
        and the interval from `low` to `high`. A perfect score shows no spread, and has none.
    """
    measure = _checked(predictions, metric, alpha)
    methods = [name for name in predictions.methods if name != against]
    if not methods:
        raise InputError(f"A difference needs a method beside {against}.")
    rows = {}
    for method in methods:
        score, draws = _score(predictions, method, measure), _draws(predictions, method, measure)
        if against is None:
            rows[method] = score, *_interval(predictions, score, draws, measure, alpha)
        else:
            gap = score - _score(predictions, against, measure)
            reach = _reach(predictions, draws - _draws(predictions, against, measure), alpha)
            rows[method] = gap, gap - reach, gap + reach
    columns = ["score" if against is None else "difference", "low", "high"]
    frame = pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("method")
    frame = frame.sort_values(columns[0], ascending=measure.direction == "lower", kind="stable")

    title = _title(predictions, measure)
    what = title if against is None else f"{title}, minus that of {against}"
    caption = f"{capitalised(what)}. {_caption(predictions, measure, alpha)}"
    if against is not None:
        caption += (
            " They leave out the luck of the training rows, so to judge the methods themselves, "
            "use the intervals of `stats.compare`."
        )
    if frame["low"].isna().any():
        caption += " Where the draws do not vary, there is no interval."
    frame.attrs = {
        "title": title,
        "dataset": predictions.dataset,
        "against": against,
        "caption": caption,
    }
    return frame


def chosen(predictions: OutOfFold, metric: str | None = None, *, alpha: float = 0.05) -> pd.Series:
    """The best method, and the score to expect of it given that it was picked as the best.

    The best of several scores is too high, because the winner was also lucky with the test rows.
    This corrects it by the bootstrap of Tsamardinos et al. (2018): draw rows (or groups) with
    replacement, pick the best method on the drawn rows, score it on the rest, and average.

    Nothing is fitted again, so the correction is incomplete on data with little signal. On pure
    noise about 28% of the optimism remains, and the interval is wide enough to allow for that.
    A method with `best_of` makes the choice within each training set, and has no such bias.

    Parameters
    ----------
    predictions
        From `out_of_fold`, with all the methods that you would have been willing to pick.
    metric, alpha
        As for `intervals`.

    Returns
    -------
    pandas.Series
        The `method` with the best score; that `optimistic` score; and the corrected `score`, with
        its interval from `low` to `high`. `attrs["finding"]` says so in a sentence.
    """
    measure = _checked(predictions, metric, alpha)
    methods, sign = predictions.methods, 1 if measure.direction == "higher" else -1
    scores = np.array([_score(predictions, method, measure) for method in methods])
    if np.isnan(scores).all():
        raise InputError(f"No method has a {measure.title} on {predictions.dataset}.")
    best = int(np.nanargmax(sign * scores))
    error = pd.Series(_draws(predictions, methods[best], measure)).std()
    is_behind = sign * (scores[best] - scores) > _OUT_OF_REACH * error
    rivals = np.flatnonzero(~is_behind & ~np.isnan(scores))
    merit = sign * np.column_stack([_draws(predictions, methods[i], measure) for i in rivals])
    # A draw scores all folds together, which lowers the AUC of a method whose probabilities have
    # another scale in each fold. Its draws are moved to within a standard error of its score.
    offset = pd.DataFrame(merit).mean().to_numpy() - sign * scores[rivals]
    merit -= offset - offset.clip(-error, error)
    picks = rivals[np.nan_to_num(merit, nan=-np.inf).argmax(axis=1)]

    draws = np.full(len(picks), np.nan)
    for pick in np.unique(picks):
        left_out = _draws(predictions, methods[pick], measure, left_out=True)
        if np.isfinite(left_out).any():
            # A draw scores a third of the rows of all folds together, which shifts a metric such
            # as the RMSE or the average precision. So each method is centred on its own score.
            draws[picks == pick] = (scores[pick] + left_out - np.nanmean(left_out))[picks == pick]
    if np.isfinite(draws).sum() < 2:
        raise InputError(
            f"{predictions.dataset} has too few rows or groups to pick a method on some of them "
            "and score it on the rest."
        )
    score = float(scores[best] if (picks == best).all() else np.nanmean(draws))
    if len(methods) == 1:
        draws = _draws(predictions, methods[0], measure)
    low, high = _interval(predictions, score, draws, measure, alpha)
    values = {"method": methods[best], "optimistic": float(scores[best]), "score": score}
    result = pd.Series(values | {"low": float(low), "high": float(high)})
    title = _title(predictions, measure)
    result.attrs = {
        "title": title,
        "finding": chosen_finding(result, title, predictions, alpha),
        "caption": f"{capitalised(title)} of the best of {count(len(methods), 'method')}, "
        "corrected for the choice by the bootstrap (Tsamardinos et al. 2018). "
        f"{_caption(predictions, measure, alpha)}",
    }
    return result


def _checked(predictions: OutOfFold, metric: str | None, alpha: float) -> Metric:
    """Check a request, and return its metric."""
    bootstrap.check_alpha(alpha)
    if predictions.lost_groups:
        raise InputError(predictions.lost_groups)
    name, usable = metric or TASKS[predictions.task].leading_metric, metrics_of([predictions.task])
    if name in METRICS and name not in usable:
        raise InputError(
            f"{name} has no meaning on {predictions.dataset}, whose task is {predictions.task}. "
            f"Choose one of {', '.join(usable)}."
        )
    if name not in usable:
        raise InputError(f"Intervals are for the built-in metrics. {suggest(name, usable)}")
    return usable[name]


def _score(predictions: OutOfFold, method: str, metric: Metric) -> float:
    """A method's mean score over its trials, as `compare` gives it."""
    read = predictions.scorable if metric.name in NEED_EVERY_CLASS else predictions.trials
    return predictions.remember(
        ("score", method, metric.name),
        lambda: pd.Series(
            [metric.function(y, said) for _, y, said in read(method).values()]
        ).mean(),
    )


def _draws(predictions: OutOfFold, method: str, metric: Metric, left_out: bool = False) -> Floats:
    """A method's score on the rows of each draw, or on the rows that the draw left out.

    A draw scores all folds together. A fold by itself may hold one group of a class, and no draw
    would then show how such groups differ.
    """

    def compute() -> Floats:
        read = predictions.comparable if metric.name in NEED_EVERY_CLASS else predictions.trials
        repeats = by_repeat(read(method))
        first = repeats[: max(1, _MOST_TRIALS // len(repeats[0]))]
        tested = joined([trial for repeat in first for trial in repeat])
        units = predictions.units(tested[0])
        n_draws = bootstrap.count_draws(len(units) * max(1, len(predictions.classes) - 1))
        return np.array(
            [
                _weighted_score(tested, weights == 0 if left_out else weights, metric)
                for batch in bootstrap.draw_weights(units, n_draws)
                for weights in batch
            ]
        )

    return predictions.remember(("draws", method, metric.name, left_out), compute)


def _weighted_score(tested: Tested, weights: NDArray, metric: Metric) -> float:
    """The score if each row is taken so many times. NaN if the target is then constant."""
    _, y, predicted = tested
    drawn = np.repeat(np.arange(len(y)), weights)
    if not drawn.size or not np.ptp(y[drawn]):
        return np.nan
    return metric.function(y[drawn], predicted[drawn])


def _reach(predictions: OutOfFold, draws: Floats, alpha: float) -> float:
    return float(bootstrap.half_width(predictions, pd.Series(draws).var(), alpha))


def _interval(
    predictions: OutOfFold, score: float, draws: Floats, metric: Metric, alpha: float
) -> tuple[float, float]:
    """A score's interval, made on a logit or log scale if the metric has bounds.

    A score near its best varies less than the truth behind it would, so an interval that is
    symmetric about it is too short on the side of the worse values.
    """
    is_higher = metric.direction == "higher"
    if score == (1 if is_higher else 0):
        return np.nan, np.nan
    reach = _reach(predictions, draws, alpha)
    sides = np.array([-reach, reach])
    if score <= 0 or (draws < 0).any() or reach == 0:
        low, high = score + sides
        return low, min(high, 1) if is_higher else high
    if is_higher:
        low, high = special.expit(special.logit(score) + sides / (score * (1 - score)))
    else:
        low, high = score * np.exp(sides / score)
    return low, high


def _title(predictions: OutOfFold, metric: Metric) -> str:
    if metric.of_positive_class and len(predictions.classes) == 2:
        return f"{metric.title} with {predictions.classes[1]!r} as positive"
    if metric.name == ERROR:
        kind = {0: "RMSE", 2: "1 - AUC"}.get(len(predictions.classes), "log loss")
        return f"{metric.title} ({kind})"
    return metric.title


def _caption(predictions: OutOfFold, metric: Metric, alpha: float) -> str:
    caption = f"{predictions.caption} {bootstrap.describe(predictions, alpha)}"
    return caption + predictions.pooling_note if metric.name in NEED_EVERY_CLASS else caption
