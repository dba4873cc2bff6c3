"""The paper's Table 2: each method's mean scores over the datasets."""

import logging
from collections.abc import Mapping

import pandas as pd

from ensdist.errors import InputError
from ensdist.stats import Scores, by_method, select_scores
from ensdist.stats.gaps import Missing
from ensdist.stats.grid import metric_names
from ensdist.stats.sources import Results

log = logging.getLogger(__name__)

#: The paper's metrics and their headings. It shows 1 - RMS, so that higher is better throughout.
HEADINGS = {"acc": "ACC", "auc": "AUC", "rms": "1-RMS"}


def summary(cube: Results, *, missing: Missing | None = None) -> pd.DataFrame:
    """Mean ACC, AUC and 1-RMS over the datasets, by method and calibration.

    Within a column all means are over the same datasets. What `missing` leaves out is logged and
    listed in `attrs["notes"]`, and `attrs["caption"]` gives N. A mean that cannot be had is NaN.

    Parameters
    ----------
    cube
        A cube, a slice of one, or a table of scores.
    missing
        As for `stats.select_scores`.

    Examples
    --------
    >>> table = pd.DataFrame({"dataset": ["x", "y"], "method": "RF", "rms": [0.25, 0.75]})
    >>> summary(table).loc["RF"].to_dict()
    {('none', '1-RMS'): 0.5}
    """
    grid = by_method(cube)
    metrics = [name for name in HEADINGS if name in grid] or metric_names(grid)
    columns = [(c, metric) for c in grid["calibration"].values.tolist() for metric in metrics]
    selected: dict[tuple[str, str], Scores] = {}
    notes: list[str] = []
    for calibration, metric in columns:
        try:
            scores = select_scores(grid, metric=metric, calibration=calibration, missing=missing)
        except InputError as error:
            # The reason names the metric, and is otherwise the same for every column.
            notes = notes or [str(error)]
        else:
            selected[calibration, metric] = scores
            notes += [note for note in scores.notes if note not in notes]
    for note in notes:
        log.warning(note)
    names = [(calibration, HEADINGS.get(metric, metric)) for calibration, metric in columns]
    frame = mean_scores(selected).reindex(
        index=grid.indexes["method"],
        columns=pd.MultiIndex.from_tuples(names, names=["calibration", "metric"]),
    )
    sizes = dict.fromkeys(scores.coverage for scores in selected.values())
    frame.attrs = {"notes": notes, "caption": f"Mean scores, {' or '.join(sizes) or 'none yet'}."}
    return frame.astype(float)


def mean_scores(selected: Mapping[tuple[str, str], Scores]) -> pd.DataFrame:
    """Methods by (calibration, heading), from the scores of each (calibration, metric)."""
    means = {}
    for (calibration, metric), scores in selected.items():
        mean = scores.means.mean(skipna=False)
        means[calibration, HEADINGS.get(metric, metric)] = 1 - mean if metric == "rms" else mean
    return pd.DataFrame(means)


def short_name(metric: str) -> str:
    """A metric's name where space is tight."""
    return metric.upper() if metric in HEADINGS else metric
