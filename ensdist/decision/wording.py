"""What the report and the explorer say of one dataset, in the same words."""

import numpy as np
import pandas as pd

from ensdist.decision.counts import RATES

HOW_TO_GET_PREDICTIONS = (
    "To compute those of a method that was reused or shipped, list it under the study's `methods` "
    "and run with --rerun-stale."
)


def count_text(rows: float) -> str:
    """A mean number of rows.

    >>> [count_text(rows) for rows in (12.0, 0.333, 1234.6)]
    ['12', '0.3', '1,235']
    """
    return f"{rows:,.0f}" if rows >= 1000 or rows == round(rows) else f"{rows:.1f}"


def estimate_text(row: pd.Series, spec: str = ".3f") -> str:
    """A row of `intervals`."""
    value, low, high = row
    return f"{value:{spec}}" + f" ({low:{spec}} to {high:{spec}})" * bool(np.isfinite(low))


def threshold_finding(chosen: pd.DataFrame, method: str) -> str:
    """A row of `choose_threshold`."""
    row, aim = chosen.loc[method], chosen.attrs["aim"]
    rates = dict.fromkeys([aim, "sensitivity", "specificity", "precision"])
    scores = ", ".join(f"{RATES[rate]} {row[rate]:.3f}" for rate in rates if pd.notna(row[rate]))
    return (
        f"For {chosen.attrs['goal']}, {method} needs a threshold of {row['threshold']:.3g}. "
        f"Chosen on other rows than it is scored on, a threshold gives: {scores}. On the rows that "
        f"chose it, the {RATES[aim]} is {row['optimistic']:.3f}."
    )
