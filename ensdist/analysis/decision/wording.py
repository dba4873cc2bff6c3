"""Sentences and numbers about one dataset, which the report and the explorer share."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ensdist.analysis.decision.counts import RATES
from ensdist.analysis.decision.predictions import OutOfFold
from ensdist.phrases import listing

HOW_TO_GET_PREDICTIONS = (
    "To compute those of a method that was reused or shipped, list it under the study's `methods` "
    "and run with --rerun-stale."
)
#: The figures are from benchmarks/picking.py, and docs/decisions.md has its table.
_REMAINING_BIAS = (
    "If the data hold little signal, the correction is too small: in simulations on pure noise, "
    "it left about 28% of the optimism, give or take 10 points. A method with `best_of` gives a "
    "score without this bias."
)


def count_text(rows: float) -> str:
    """Format a mean number of rows.

    >>> [count_text(rows) for rows in (12.0, 0.333, 1234.6)]
    ['12', '0.3', '1,235']
    """
    return f"{rows:,.0f}" if rows >= 1000 or rows == round(rows) else f"{rows:.1f}"


def estimate_text(row: Iterable[float], spec: str = ".3f") -> str:
    """Format an estimate and the two ends of its interval."""
    value, low, high = row
    if np.isnan(value):
        return "\N{EN DASH}"
    if np.isnan(low):
        return f"{value:{spec}}"
    return f"{value:{spec}} ({low:{spec}} to {high:{spec}})"


def number_format(values: ArrayLike) -> str:
    """A format for some scores: three decimals, or what suits the unit of a regression's target.

    >>> [number_format([value]) for value in (0.862, 12.3456, 31234.5, 0.000123)]
    ['.3f', '.2f', ',.0f', '.6f']
    """
    sizes = np.abs(np.asarray(values, dtype=float))
    largest = sizes[np.isfinite(sizes)].max(initial=0)
    if largest >= 1000:
        return ",.0f"
    power = math.floor(math.log10(largest)) if largest else 0
    if power < -2:
        return f".{2 - power}f"
    return f".{3 - max(power, 0)}f"


def threshold_text(threshold: float) -> str:
    """Print every digit of a threshold, since a rounded one may decide some rows otherwise.

    >>> threshold_text(0.99999996), threshold_text(0.0)
    ('0.99999996', '0')
    """
    return repr(float(threshold)).removesuffix(".0")


def rate_text(row: pd.Series, rate: str) -> str:
    """Format a rate in a row of `by_threshold` or `choose_threshold`, with any interval it has."""
    return estimate_text(
        [row[rate], row.get(f"{rate}_low", np.nan), row.get(f"{rate}_high", np.nan)]
    )


def threshold_finding(chosen: pd.DataFrame, method: str) -> str:
    """Put a row of `choose_threshold` into words."""
    row, aim, goal = chosen.loc[method], chosen.attrs["aim"], chosen.attrs["goal"]
    label = chosen.attrs["label"]
    if not row["useful"]:
        rows = "every row" if row["sensitivity"] else "no row"
        return (
            f"{method} cannot usefully reach {goal}: the threshold for that predicts {label!r} "
            f"for {rows}."
        )
    rates = dict.fromkeys([aim, "sensitivity", "specificity", "precision"])
    scores = listing(
        f"{RATES[rate]} {rate_text(row, rate)}" for rate in rates if pd.notna(row[rate])
    )
    return (
        f"For {goal}, {method} should predict {label!r} from a probability of "
        f"{threshold_text(row['threshold'])}. On rows that were not used to choose it, such a "
        f"threshold gives {scores}, for {chosen.attrs['versus']}. On the rows that chose it, the "
        f"{RATES[aim]} is {row['optimistic']:.3f}."
    )


def chosen_finding(result: pd.Series, title: str, predictions: OutOfFold, alpha: float) -> str:
    """Put the result of `chosen` into words."""
    spec = number_format([result["score"]])
    score, optimistic = (format(result[key], spec) for key in ("score", "optimistic"))
    expected = score
    if pd.notna(result["low"]):
        ends = f"{result['low']:{spec}} to {result['high']:{spec}}"
        expected += f" ({100 * (1 - alpha):g}% interval {ends})"
    if (n_methods := len(predictions.methods)) == 1:
        return f"The {title} of {result['method']} is {expected}."
    sentence = (
        f"If you pick {result['method']} as the best of {n_methods} methods, expect its {title} "
        f"to be about {expected}."
    )
    if score == optimistic:
        return f"{sentence} That score needs no correction for having been picked as the best."
    sentence += f" Its own score of {optimistic} is optimistic, since it was picked for that score."
    # The bias that remains comes from training on each other's test rows, which takes two splits.
    tested = {rows.tobytes() for rows, _, _ in predictions.trials(result["method"]).values()}
    return sentence if len(tested) == 1 else f"{sentence} {_REMAINING_BIAS}"
