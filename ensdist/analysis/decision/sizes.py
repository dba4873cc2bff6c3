"""How an ensemble's score grows with its members, and from which size no more is gained."""

from collections import defaultdict
from typing import Unpack

import numpy as np
import pandas as pd
import xarray as xr

from ensdist import store
from ensdist.analysis.cost import timed_apart
from ensdist.analysis.scores.by_method import Results, by_method
from ensdist.analysis.scores.scores import Scores
from ensdist.analysis.scores.selection import Selection, select_scores
from ensdist.analysis.significance.paired import Floats, in_common_unit, mean_difference
from ensdist.analysis.wording import capitalised
from ensdist.errors import InputError
from ensdist.models.algorithms import ALGORITHMS
from ensdist.phrases import count, listing
from ensdist.store.schema.manifest import Manifest

TOLERANCE = 0.005
_WHICH_HAVE_SIZES = (
    "Only ensdist's own ensembles, such as RF, and your estimators with scikit-learn's staged "
    "predictions are scored by size."
)


def by_size(
    source: Results,
    *,
    tolerance: float = TOLERANCE,
    alpha: float | None = None,
    curves: xr.Dataset | None = None,
    **selection: Unpack[Selection],
) -> pd.DataFrame:
    """Each ensemble's mean score at the study's `sizes`, and what more members would still gain.

    Parameters
    ----------
    source, **selection
        As for `stats.select_scores`. It must come from a store.
    tolerance
        A gain up to this counts as none. For an error that has a unit, such as the RMSE, gains
        and the tolerance are shares of the error.
    alpha
        The intervals' coverage is 1 - alpha. They are t-intervals over the datasets, or on one
        dataset the corrected ones over its folds.
    curves
        From `ensdist.open_curves`, if they have been read already.

    Returns
    -------
    pandas.DataFrame
        By (method, size): the mean `score`; the estimated `seconds` a fit; the `gain` that the best
        larger size adds, from `low` to `high`; and whether the size is `enough` by that gain, and
        `surely` so by its upper end. `attrs["finding"]` says from which sizes on. Errors
        that have a unit are not averaged over datasets: `score` is then the improvability.
    """
    grid = by_method(source)
    scores = select_scores(grid, **selection)
    if (origin := scores.origin) is None:
        raise InputError("This needs a store: a table holds no scores by size.")
    if curves is None and not store.has_curves(origin.store):
        raise InputError(_why_none(origin.manifest, scores))
    if any(caveat.kind == "pooled" for caveat in scores.caveats):
        raise InputError(
            f"Some test folds lack a class, so the {scores.title} needs pooled predictions, and "
            "the store keeps none by size. Choose a metric that any fold has, such as rms."
        )
    alpha = scores.level(alpha)
    curves = store.open_curves(origin.store) if curves is None else curves
    datasets = [origin.stored(name) for name in scores.datasets]
    values = curves[scores.metric].sel(calibration=scores.calibration).reindex(dataset=datasets)

    sized = {
        method: _folds_by_size(values, scores, method, _members(origin.manifest, method))
        for method in scores.methods
    }
    sized = {method: folds for method, folds in sized.items() if len(folds) > 1}
    if not sized:
        raise InputError(_why_none(origin.manifest, scores))
    summaries, parts = _summaries(sized, scores), {}
    for method, folds in sized.items():
        seconds = grid["fit_seconds"].loc[scores.datasets, method]
        whole = np.exp(np.log(seconds.mean(["repeat", "fold"]).clip(1e-6)).mean()).item()
        part = _remaining(folds, summaries[method], scores, alpha, tolerance)
        part.insert(
            1, "seconds", whole * part.index / (_members(origin.manifest, method) or np.nan)
        )
        parts[method] = part
    frame = pd.concat(parts, names=["method"])

    over = "the datasets" if len(datasets) > 1 else "the folds, corrected for their overlap"
    negligible = f"{100 * tolerance:g}%" if scores.has_units else f"{tolerance:g}"
    finding = _finding(frame, scores.title, negligible)
    if absent := [method for method in scores.methods if method not in parts]:
        finding += f" There are no scores by size on every dataset for {listing(absent, most=8)}."
    frame.attrs = {
        "title": scores.title,
        "score_title": scores.summary_title,
        "sign": scores.sign,
        "finding": finding,
        "caption": f"{capitalised(scores.summary_title)} by the number of members; "
        f"{scores.coverage}. A size is enough if no larger one gains more than {negligible}, and "
        f"surely enough if the {100 * (1 - alpha):g}% t-interval over {over} agrees. Times are "
        "estimated from the size's share of the whole fit (geometric mean over datasets)."
        + timed_apart(scores, parts),
    }
    return frame


def _why_none(manifest: Manifest, scores: Scores) -> str:
    """Say why no selected method has scores by size, and what would give some."""
    if manifest.protocol.get("sizes"):
        return (
            f"The study has `sizes`, but there is no {scores.title} by size for "
            f"{listing(scores.methods, most=6)}. {_WHICH_HAVE_SIZES}"
        )
    line = "sizes = [1, 3, 10, 30, 100] below [protocol]"
    own = (record for record in manifest.methods.values() if not record.reused)
    if any(record.is_own or record.base != "none" for record in own):
        remedy = f"Put {line}, and run the study again with --rerun-stale."
    else:
        remedy = f"This study runs none of those. Add one to its `methods`, and put {line}."
    return f"The study has no scores by size. {_WHICH_HAVE_SIZES} {remedy}"


def _summaries(sized: dict[str, dict[int, Floats]], scores: Scores) -> pd.Series:
    """By (method, size), the mean score over the datasets, or else the mean improvability."""
    means = pd.DataFrame(
        {
            (method, size): np.nanmean(values, axis=1)
            for method, folds in sized.items()
            for size, values in folds.items()
        }
    )
    if scores.can_average:
        return means.mean()
    best = np.minimum(means.min(axis=1), scores.means.min(axis=1).to_numpy())
    return (1 - means.rdiv(best, axis=0)).mask(means == 0, 0.0).mean()


def _members(manifest: Manifest, method: str) -> int | None:
    """The size of the whole ensemble, or None if it is tuned or not known."""
    record = manifest.methods[method]
    spaces = record.tune if isinstance(record.tune, list) else [record.tune]
    if any("n_estimators" in space for space in spaces):
        return None
    is_ours = record.algorithm in ALGORITHMS and record.base != "none"
    return record.params.get("n_estimators", manifest.protocol["trees"] if is_ours else None)


def _folds_by_size(
    values: xr.DataArray, scores: Scores, method: str, members: int | None
) -> dict[int, Floats]:
    """(datasets, folds) scores at each size that has all the folds of the whole ensemble."""
    whole = scores.folds.sel({"method": method})
    place = {dim: whole[dim].item() for dim in ("algorithm", "base")}
    if any(label not in values[dim] for dim, label in place.items()):
        return {}
    own = values.sel(place).reindex(repeat=whole["repeat"].values, fold=whole["fold"].values)
    full = whole.transpose("dataset", "repeat", "fold").values.reshape(len(scores.datasets), -1)
    if np.isnan(full).all(axis=1).any():
        return {}
    sized = own.transpose("size", "dataset", "repeat", "fold").values.reshape(-1, *full.shape)
    folds = {
        size: each
        for size, each in zip(own["size"].values.tolist(), sized, strict=True)
        if np.array_equal(np.isnan(each), np.isnan(full))
    }
    return dict(sorted((folds | {members: full} if folds and members else folds).items()))


def _remaining(
    folds: dict[int, Floats], summary: pd.Series, scores: Scores, alpha: float, tolerance: float
) -> pd.DataFrame:
    """For each size of one method, what the best larger size gains."""
    values = np.array(list(folds.values()))
    means = np.nanmean(values, axis=2)
    merit, correction = scores.sign * means, {}
    if len(scores.datasets) == 1:
        merit = scores.sign * scores.design.averaged(values)[:, 0]
        correction = {"test_ratio": scores.test_ratio.iloc[0], "most_df": scores.design.most_df[0]}
        if scores.fold_test == "conservative":
            correction["least_factor"] = scores.design.least_factor[0]
    order = scores.sign * summary.to_numpy()
    best_larger = [i + 1 + order[i + 1 :].argmax() for i in range(len(order) - 1)]
    larger, smaller = merit[best_larger], merit[:-1]
    if not scores.can_average:
        larger, smaller = in_common_unit(larger, smaller)
    elif scores.has_units:
        size = (means[best_larger] + means[:-1]) / 2
        larger, smaller = (each / np.where(size > 0, size, 1) for each in (larger, smaller))
    gain = mean_difference(larger, smaller, **correction)
    low, high = gain.interval(alpha)
    frame = pd.DataFrame({"score": summary.to_numpy()}, pd.Index(list(folds), name="size"))
    frame = frame.join(
        pd.DataFrame({"gain": gain.mean, "low": low, "high": high}, frame.index[:-1])
    )
    return frame.assign(
        enough=(frame["gain"] <= tolerance).cummax(), surely=(frame["high"] <= tolerance).cummax()
    )


def first_size(frame: pd.DataFrame, column: str) -> dict[str, int]:
    """By method, the smallest size that is `enough`, or `surely` so, if there is one."""
    sizes = frame[frame[column]].index.to_frame(index=False)
    return sizes.groupby("method", sort=False)["size"].min().to_dict()


def _finding(frame: pd.DataFrame, title: str, negligible: str) -> str:
    enough, surely = first_size(frame, "enough"), first_size(frame, "surely")
    methods = defaultdict(list)
    for method, size in sorted(enough.items(), key=lambda item: item[1]):
        methods[size].append(method)
    clauses = [f"{count(size, 'member')} for {listing(m)}" for size, m in methods.items()]
    sentences = []
    if clauses:
        sentences.append(
            f"The {title} improves by at most {negligible} beyond {'; and beyond '.join(clauses)}."
        )
    if unsure := [method for method, size in enough.items() if surely.get(method) != size]:
        sentences.append(f"For {listing(unsure, most=8)}, a larger gain cannot be ruled out.")
    if growing := [method for method in frame.index.unique("method") if method not in enough]:
        sentences.append(
            f"For {listing(growing)}, the largest size still gains more than {negligible}."
        )
    return " ".join(sentences)
