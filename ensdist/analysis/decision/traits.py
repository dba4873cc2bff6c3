"""Whether a method gains more on some kinds of dataset than on others."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
import pandas as pd
from scipy import stats

from ensdist.analysis.scores.by_method import Source
from ensdist.analysis.scores.scores import Scores
from ensdist.analysis.scores.selection import Selection, as_scores
from ensdist.analysis.significance.paired import Floats, holm, mean_difference
from ensdist.analysis.wording import ALPHA
from ensdist.errors import InputError
from ensdist.phrases import listing
from ensdist.store.schema.manifest import Manifest

TRAITS = {
    "rows": "rows",
    "features": "features",
    "classes": "classes",
    "imbalance": "imbalance (largest class over smallest)",
}
#: With fewer, not even a perfect order is significant for one of four traits.
_FEWEST_DATASETS = 6
_SHUFFLES = 9999


@dataclass(frozen=True, eq=False)
class Gains:
    """The result of `by_trait`."""

    method: str
    #: By dataset: its traits, and the `gain` with the corrected t-interval `low` to `high`.
    points: pd.DataFrame
    #: By trait that varies: Spearman's `correlation` with the gain, its interval `low` to `high`,
    #: and a permutation test's `p`, Holm-adjusted over the traits.
    correlations: pd.DataFrame
    finding: str


def dataset_traits(manifest: Manifest) -> pd.DataFrame:
    """Each of `TRAITS` by dataset. Regression has no classes, and so NaN for two of them."""
    rows = {}
    for name, record in manifest.datasets.items():
        sizes = list(record.classes.values())
        of_classes = (len(sizes), max(sizes) / max(min(sizes), 1)) if sizes else (np.nan, np.nan)
        rows[name] = (record.rows, record.features, *of_classes)
    return pd.DataFrame.from_dict(rows, "index", columns=list(TRAITS)).rename_axis("dataset")


def by_trait(
    source: Source,
    method: str,
    *,
    against: str | None = None,
    alpha: float | None = None,
    **selection: Unpack[Selection],
) -> Gains:
    """A method's gain on each dataset, against the dataset's rows, features, classes and imbalance.

    Parameters
    ----------
    source, **selection
        As for `stats.select_scores`. It must come from a store, and have six datasets or more.
    method, against
        The gain is by how much the first is better than the second, or than the mean of the rest.
        For an error that has a unit, such as the RMSE, it is a share of the mean of those two.
    alpha
        By default the study's.

    Examples
    --------
    >>> from ensdist import open_cube
    >>> gains = by_trait(open_cube("paper-results"), "RotET", against="RF")
    >>> gains.correlations.columns.tolist()
    ['correlation', 'low', 'high', 'p']
    """
    scores = as_scores(source, **selection)
    alpha = scores.level(alpha)
    if scores.origin is None:
        raise InputError("This needs a store: a table does not tell the datasets' traits.")
    points = dataset_traits(scores.origin.manifest).loc[scores.datasets]
    points = points.assign(**_gains(scores, method, against, alpha)).dropna(subset="gain")
    if len(points) < _FEWEST_DATASETS:
        raise InputError(
            f"Relating a gain to the datasets' traits takes at least {_FEWEST_DATASETS} datasets, "
            f"and this comparison has {len(points)}."
        )
    known = {trait: points.dropna(subset=trait) for trait in TRAITS}
    rows = {
        trait: _correlate(own[trait], own["gain"], alpha)
        for trait, own in known.items()
        if len(own) >= _FEWEST_DATASETS and min(own[trait].nunique(), own["gain"].nunique()) > 1
    }
    if not rows:
        raise InputError("The traits, or the gains, are the same on every dataset.")
    points = points.drop(columns=[trait for trait, own in known.items() if own.empty])
    frame = pd.DataFrame.from_dict(rows, "index", columns=["correlation", "low", "high", "p"])
    frame = frame.assign(p=holm(frame["p"])).rename_axis("trait")

    others = [name for name in scores.methods if name != method]
    rival = against or (others[0] if len(others) == 1 else "the mean of the other methods")
    gain = "relative gain" if scores.has_units else "gain"
    subject = f"{gain} in {scores.title} of {method} over {rival}"
    level, n = f"{100 * (1 - alpha):g}%", f"N = {len(points)} datasets"
    points.attrs["caption"] = (
        f"Each point is the {subject} on one dataset, with the corrected {level} t-interval of its "
        f"folds; {n}."
    )
    frame.attrs["caption"] = (
        f"Spearman's correlation of each trait with the {gain}, with unadjusted {level} "
        f"intervals: permutation test with Holm's adjustment, {ALPHA} = {alpha:g}, {n}. Traits are "
        "related to each other, so a correlation does not show a cause."
    )
    if "classes" in rows and len(known["classes"]) < len(points):
        frame.attrs["caption"] += f" Only {len(known['classes'])} of the datasets have classes."
    return Gains(method, points, frame, _finding(frame, subject, alpha))


def _gains(scores: Scores, method: str, against: str | None, alpha: float) -> dict[str, Floats]:
    if method == against or len(scores.methods) < 2:
        raise InputError(f"A gain needs a method beside {method}.")
    own, folds = scores.position(method), scores.sign * scores.by_split
    rivals = (
        [i for i in range(len(folds)) if i != own]
        if against is None
        else [scores.position(against)]
    )
    # A rival that cannot do a dataset's task has no part in the mean of the rest there.
    applies = scores.applies.to_numpy().T[rivals]
    n_rivals = np.where(applies.any(axis=0), applies.sum(axis=0), np.nan)
    means = scores.sign * scores.means.to_numpy().T
    rest = np.where(applies[..., None], folds[rivals], 0).sum(axis=0) / n_rivals[:, None]
    rest_mean = np.where(applies, means[rivals], 0).sum(axis=0) / n_rivals
    unit = np.ones(len(rest))
    if scores.has_units:
        size = np.abs(means[own] + rest_mean) / 2
        unit = np.where(size > 0, size, 1)
    correction = {"test_ratio": scores.test_ratio.to_numpy(), "most_df": scores.design.most_df}
    if scores.fold_test == "conservative":
        correction["least_factor"] = scores.design.least_factor
    change = mean_difference(folds[own], rest, **correction)
    low, high = change.interval(alpha)
    return {"gain": (means[own] - rest_mean) / unit, "low": low / unit, "high": high / unit}


def _correlate(trait: pd.Series, gain: pd.Series, alpha: float) -> tuple[float, ...]:
    """Spearman's correlation, its interval after Bonett and Wright (2000), and its p-value."""
    x, y = (stats.zscore(stats.rankdata(values)) for values in (trait, gain.round(12)))
    n = len(x)
    rho = float(np.clip(x @ y / n, -1, 1))
    shuffled = np.random.default_rng(0).permuted(np.tile(y, (_SHUFFLES, 1)), axis=1) @ x / n
    p = (1 + np.sum(np.abs(shuffled) >= abs(rho) - 1e-12)) / (1 + _SHUFFLES)
    reach = stats.norm.ppf(1 - alpha / 2) * np.sqrt((1 + rho**2 / 2) / (n - 3))
    # A perfect order would have an interval of no width: it counts as one swap short of perfect.
    most = 1 - 12 / (n**3 - n)
    low, high = np.tanh(np.arctanh(np.clip(rho, -most, most)) + np.array([-reach, reach]))
    return rho, min(low, rho), max(high, rho), p


def _finding(frame: pd.DataFrame, subject: str, alpha: float) -> str:
    found = frame[frame["p"] <= alpha]
    if found.empty:
        widest = frame[["low", "high"]].abs().max(axis=None)
        return (
            f"No trait is significantly related to the {subject}. That rules out little, since "
            f"the intervals allow a correlation as strong as {widest:.2f}."
        )
    trends = [
        f"{'grows' if row.correlation > 0 else 'shrinks'} with the {row.Index} (correlation "
        f"{row.correlation:.2f}, from {row.low:.2f} to {row.high:.2f})"
        for row in found.itertuples()
    ]
    return f"The {subject} {listing(trends)}."
