"""What changing one thing does to each method: the base learner, or the calibration."""

from typing import Unpack

import numpy as np
import pandas as pd
import xarray as xr

from ensdist.errors import InputError
from ensdist.stats.folds import FoldTest, outcomes, usable_fold_test
from ensdist.stats.grid import families_of
from ensdist.stats.paired import Floats, holm, mean_difference, signed_rank_test, subtract, tally
from ensdist.stats.selection import Selection, as_scores, select_scores
from ensdist.stats.sources import Results, Source, by_method
from ensdist.stats.wins import count_wins, rule
from ensdist.stats.wording import ALPHA, TEST_NAMES, calibration_name, coverage


def base_effect(
    source: Source,
    *,
    alpha: float | None = None,
    fold_test: FoldTest | None = None,
    **selection: Unpack[Selection],
) -> pd.DataFrame:
    """Each algorithm on extremely randomised trees against itself on decision trees.

    Parameters
    ----------
    source, alpha, fold_test, **selection
        As for `win_tie_loss`.

    Returns
    -------
    pandas.DataFrame
        By algorithm: the methods `et` and `dt`; the means `before` (DT) and `after` (ET); their
        `difference` with its t-interval `low` to `high`; Wilcoxon's `p`, Holm-adjusted over the
        algorithms, and the `shift` that it shows (1 up, -1 down, 0 none); ET's `wins`, `ties` and
        `losses` as in the paper's Table 4; and whether by the sign test ET `beats` DT or is
        `beaten`.

    Examples
    --------
    >>> table = pd.DataFrame({"Bag": [0.8, 0.7], "BagET": [0.9, 0.8]}, index=["iris", "wine"])
    >>> base_effect(table)["wins"].to_dict()
    {'Bag': 2}
    """
    scores = as_scores(source, **selection)
    alpha, test = scores.level(alpha), usable_fold_test(scores, fold_test)
    twins = base_twins(scores.folds)
    et, dt = (scores.means.columns.get_indexer(twins[base]) for base in ("et", "dt"))
    means = scores.means.to_numpy().T
    results = np.concatenate([outcomes(scores, a, [b], test) for a, b in zip(et, dt, strict=True)])
    wins = count_wins(results, alpha).assign(beaten=count_wins(-results, alpha)["beats"])
    parts = [_change(means[dt], means[et], alpha), wins]
    frame = twins.join([part.set_index(twins.index) for part in parts])
    frame.attrs["caption"] = f"ET against DT for {scores.title}. {rule(scores, test, alpha)}"
    frame.attrs["change"] = _caption(f"{scores.title} from DT to ET", alpha, scores.coverage)
    return frame


def calibration_effect(
    source: Results, *, alpha: float | None = None, **selection: Unpack[Selection]
) -> pd.DataFrame:
    """Each method calibrated against itself uncalibrated.

    Parameters
    ----------
    source, **selection
        As for `select_scores`. `calibration` is by default the first other than "none".
    alpha
        The intervals' coverage is 1 - alpha.

    Returns
    -------
    pandas.DataFrame
        By method: `before`, `after`, `difference`, `low`, `high`, `p` and `shift` as in
        `base_effect`, and calibration's `wins`, `ties` and `losses` by the datasets' means.

    Examples
    --------
    >>> table = pd.DataFrame({"dataset": ["x", "x", "y", "y"], "method": "Ad",
    ...     "calibration": ["none", "platt"] * 2, "rms": [0.4, 0.3, 0.5, 0.2]})
    >>> calibration_effect(table)["difference"].round(2).to_dict()
    {'Ad': -0.2}
    """
    grid = by_method(source)
    calibrations = grid["calibration"].values.tolist()
    others = [name for name in calibrations if name != "none"]
    if "none" not in calibrations or not others:
        raise InputError(
            "The effect of calibration needs scores both with and without it. "
            'Run the study with calibrations = ["none", "isotonic"].'
        )
    wanted = selection.get("calibration")
    selection["calibration"] = others[0] if wanted in (None, "none") else wanted
    calibrated = select_scores(grid, **selection)
    selection["calibration"] = "none"
    plain = select_scores(grid, **selection)
    alpha = plain.level(alpha)
    before, after = plain.means.align(calibrated.means, join="inner")
    old, new = before.to_numpy().T, after.to_numpy().T
    frame = _change(old, new, alpha).assign(**tally(plain.sign * subtract(new, old)))
    frame.index = before.columns
    what = (
        f"{grid[plain.metric].attrs.get('long_name', plain.metric)} with "
        f"{calibration_name(calibrated.calibration)} calibration"
    )
    frame.attrs["caption"] = _caption(what, alpha, coverage(len(before), plain.n_asked))
    frame.attrs["change"] = frame.attrs["caption"]
    return frame


def base_twins(grid: xr.Dataset | xr.DataArray) -> pd.DataFrame:
    """By algorithm, the names `et` and `dt` of its two methods."""
    names = {family: method for method, family in families_of(grid).items()}
    twins = {
        algorithm: (name, names[algorithm, "DT"])
        for (algorithm, base), name in names.items()
        if base == "ET" and (algorithm, "DT") in names
    }
    if not twins:
        raise InputError(
            "No algorithm has scores on both base learners. Add a pair such as Bag and BagET."
        )
    return pd.DataFrame.from_dict(twins, "index", columns=["et", "dt"]).rename_axis("algorithm")


def _change(before: Floats, after: Floats, alpha: float) -> pd.DataFrame:
    """The change in each row of (methods, datasets) means, on the datasets that have both."""
    both = ~np.isnan(before + after)
    change = mean_difference(after, before)
    low, high = change.interval(alpha)
    tests = [
        signed_rank_test(new[None, known], old[None, known])
        for new, old, known in zip(after, before, both, strict=True)
    ]
    plus, minus, p = np.concatenate(tests, axis=1)
    p = holm(p)
    return pd.DataFrame(
        {
            "before": pd.DataFrame(before).where(both).mean(axis=1),
            "after": pd.DataFrame(after).where(both).mean(axis=1),
            "difference": change.mean,
            "low": low,
            "high": high,
            "p": p,
            "shift": np.where(p <= alpha, np.sign(plus - minus), 0).astype(int),
        }
    )


def _caption(what: str, alpha: float, n: str) -> str:
    return (
        f"Change in {what}, with unadjusted {100 * (1 - alpha):g}% t-intervals: "
        f"{TEST_NAMES['wilcoxon']} with Holm's adjustment, {ALPHA} = {alpha:g}, {n}."
    )
