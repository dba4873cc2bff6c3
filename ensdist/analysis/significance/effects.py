"""What changing one thing does to each method: the base learner, or the calibration."""

from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd
import xarray as xr

from ensdist.analysis.scores.by_method import Results, Source, by_method
from ensdist.analysis.scores.cube_grid import families_of
from ensdist.analysis.scores.origin import Origin
from ensdist.analysis.scores.scores import Scores
from ensdist.analysis.scores.selection import Selection, as_scores, select_scores
from ensdist.analysis.significance.changes import measure_change
from ensdist.analysis.significance.folds import FoldTest, outcomes, usable_fold_test
from ensdist.analysis.significance.paired import subtract, tally
from ensdist.analysis.significance.wins import count_wins, rule, win_rule
from ensdist.analysis.wording import calibration_name, capitalised
from ensdist.errors import InputError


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
        By algorithm: the methods `et` and `dt`; the means `before` (DT) and `after` (ET), and their
        `difference`; the `typical` difference from `low` to `high`, as in `compare`; Wilcoxon's
        `p`, Holm-adjusted over the algorithms, and the `shift` that it shows (1 up, -1 down, 0
        none); ET's `wins`, `ties` and `losses` as in the paper's Table 4; and whether by the sign
        test ET `beats` DT or is `beaten`. All are of the `n` datasets on which both have scores. On
        one dataset, the test is that of `fold_tests`, with "corrected" in the place of "paired".
        For errors that have units, the difference is a share of the error, and there are no means.

    Examples
    --------
    >>> table = pd.DataFrame({"Bag": [0.8, 0.7], "BagET": [0.9, 0.8]}, index=["iris", "wine"])
    >>> base_effect(table)["wins"].to_dict()
    {'Bag': 2}
    """
    scores = as_scores(source, **selection)
    alpha, test = scores.level(alpha), usable_fold_test(scores, fold_test)
    twins = base_twins(scores.folds, scores.origin)
    et, dt = (scores.means.columns.get_indexer(twins[base]) for base in ("et", "dt"))
    change = measure_change(
        scores,
        scores,
        pd.DataFrame({"before": dt, "after": et}, twins.index),
        alpha,
        what=f"{scores.title} from DT to ET",
        claim=f"Extremely randomised trees improve the {scores.title}",
        fold_test=fold_test,
    )
    means = scores.means.to_numpy().T
    results = np.concatenate([outcomes(scores, a, [b], test) for a, b in zip(et, dt, strict=True)])
    results = np.where(np.isnan(means[et] + means[dt]), np.nan, results)
    wins = count_wins(results, alpha).assign(beaten=count_wins(-results, alpha)["beats"])
    frame = twins.join([change, wins.set_index(twins.index)])
    counting = rule(scores, test, alpha)
    if np.isnan(means).any():
        counting = f"{win_rule(scores, test)} The sign test is one-sided; {change.attrs['n']}."
    caption = f"ET against DT for {scores.title}. {counting}"
    frame.attrs = change.attrs | {"caption": caption, "rule": counting}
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
        The level of the tests and their intervals.

    Returns
    -------
    pandas.DataFrame
        By method: `before`, `after`, `difference`, `typical`, `low`, `high`, `p`, `shift` and `n`
        as in `base_effect`, and calibration's `wins`, `ties` and `losses` by the datasets' means.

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
            'Run the study into a new store, with calibrations = ["none", "isotonic"].'
        )
    wanted = selection.get("calibration")
    calibration = others[0] if wanted in (None, "none") else wanted

    def select(**narrower: Unpack[Selection]) -> list[Scores]:
        names = ("none", calibration)
        return [select_scores(grid, **selection | narrower | {"calibration": c}) for c in names]

    plain, calibrated = select()
    common = plain.means.align(calibrated.means, join="inner")[0]
    if not common.shape == plain.means.shape == calibrated.means.shape:
        shared = select(datasets=common.index.tolist(), methods=common.columns.tolist())
        plain, calibrated = (replace(scores, n_asked=plain.n_asked) for scores in shared)
    name = plain.title.removesuffix(f" ({calibration_name('none')})")
    kind = f"{calibration_name(calibrated.calibration)} calibration"
    positions = np.arange(len(plain.methods))
    change = measure_change(
        plain,
        calibrated,
        pd.DataFrame({"before": positions, "after": positions}, plain.means.columns),
        plain.level(alpha),
        what=f"{name} with {kind}",
        claim=f"{capitalised(kind)} improves the {name}",
    )
    gains = plain.sign * subtract(calibrated.means.to_numpy().T, plain.means.to_numpy().T)
    frame = change.assign(**tally(gains))
    frame.attrs["caption"] = frame.attrs["change"]
    return frame


def base_twins(grid: xr.Dataset | xr.DataArray, origin: Origin | None) -> pd.DataFrame:
    """By algorithm, the names `et` and `dt` of its two methods.

    Methods that a study named itself are twins if they are one built-in algorithm with the same
    settings. They are listed under the algorithm of the one on DT.
    """
    families = families_of(grid)
    records = origin.manifest.methods if origin else {}

    def settings(method: str) -> object:
        if (record := records.get(method)) is None:
            return method
        params = {key: value for key, value in record.params.items() if key != "base"}
        return record.origin, params, record.tune, record.raw

    on_dt = {algorithm: name for name, (algorithm, base) in families.items() if base == "DT"}
    on_et = {algorithm: name for name, (algorithm, base) in families.items() if base == "ET"}
    twins = {
        algorithm: (et, on_dt[algorithm]) for algorithm, et in on_et.items() if algorithm in on_dt
    }
    for et in (on_et[algorithm] for algorithm in on_et if algorithm not in on_dt):
        alike = (name for name, dt in on_dt.items() if settings(dt) == settings(et))
        if algorithm := next((name for name in alike if name not in twins), None):
            twins[algorithm] = (et, on_dt[algorithm])
    if not twins:
        raise InputError(
            "No algorithm has scores on both base learners. Add a pair such as Bag and BagET."
        )
    return pd.DataFrame.from_dict(twins, "index", columns=["et", "dt"]).rename_axis("algorithm")
