"""What a threshold on one class's probability does, and how well one can be chosen."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ensdist.decision.counts import RATES, Counts, mean_rates
from ensdist.decision.predictions import OutOfFold, Tested, by_repeat, joined
from ensdist.errors import InputError, suggest
from ensdist.stats.paired import Floats

#: The rates that have a best threshold. The others are best at 0 or at 1.
AIMS = ("balanced_acc", "f1", "mcc", "acc")
#: A rare class is decided at small probabilities.
_USUAL = np.union1d(np.arange(101) / 100, [0.001, 0.002, 0.005, 0.995, 0.998, 0.999])
#: The parts into which the test rows of a single split are cut.
_PARTS = 5

Rule = Callable[[NDArray[np.bool_], Floats], float]


def by_threshold(
    predictions: OutOfFold, thresholds: Sequence[float] | None = None, *, label: str | None = None
) -> pd.DataFrame:
    """The scores if a class is predicted whenever its probability reaches a threshold.

    Parameters
    ----------
    predictions
        From `out_of_fold`.
    thresholds
        By default 0 to 1 in steps of 0.01, and finer at the ends.
    label
        The class that is set against the rest: by default the positive one of two classes, and
        the rarest of more.

    Returns
    -------
    pandas.DataFrame
        By (method, threshold), the means over folds of `sensitivity`, `specificity`, `precision`,
        `f1`, `mcc`, `balanced_acc` and `acc`. A fold that calls no row positive has no precision.
    """
    code = predictions.code(label)
    index = pd.Index(_USUAL if thresholds is None else thresholds, dtype=float, name="threshold")
    parts = {}
    for method in predictions.methods:
        counts = [
            Counts.at(y == code, predicted.proba[:, code], index)
            for _, y, predicted in predictions.trials(method).values()
        ]
        parts[method] = pd.DataFrame(mean_rates(counts), index)
    frame = pd.concat(parts, names=["method"])
    frame.attrs["caption"] = (
        f"Means over the folds for {predictions.versus(label)}. {predictions.caption} "
        "A threshold that is read off these scores will do a little worse on new rows."
    )
    return frame


def choose_threshold(
    predictions: OutOfFold,
    metric: str = "balanced_acc",
    *,
    sensitivity: float | None = None,
    label: str | None = None,
) -> pd.DataFrame:
    """Each method's best threshold, and its scores on rows that had no say in the choice.

    Each fold is scored at the threshold that is best on the other folds of its repeat. The test
    rows of a single split are cut into five parts for this, by group where there are groups.

    Parameters
    ----------
    predictions, label
        As for `by_threshold`.
    metric
        What to maximise: "balanced_acc" (as Youden's index does), "f1", "mcc" or "acc".
    sensitivity
        Take instead the highest threshold that reaches this sensitivity.

    Returns
    -------
    pandas.DataFrame
        By method: the `threshold` to use, chosen on all tested rows; the `lowest` and `highest`
        that were chosen for a fold; the scores of `by_threshold` at those folds' thresholds; and
        `optimistic`, the aim's score at `threshold` on the rows that chose it.
    """
    code, rule = predictions.code(label), _rule(metric, sensitivity)
    aim = metric if sensitivity is None else "sensitivity"
    rows = {}
    for method in predictions.methods:
        trials = predictions.trials(method)
        repeats = by_repeat(trials)
        held = [_held_out(folds, code, rule, predictions.groups) for folds in repeats]
        chosen = np.concatenate([thresholds for thresholds, _ in held])
        rates = mean_rates([fold for _, counts in held for fold in counts])
        threshold = rule(*_pooled(list(trials.values()), code))
        same_rows = by_threshold(predictions.of([method]), [threshold], label=label)
        rows[method] = {
            "threshold": threshold,
            "lowest": chosen.min(),
            "highest": chosen.max(),
            **{name: values.item() for name, values in rates.items()},
            "optimistic": same_rows[aim].item(),
        }
    frame = pd.DataFrame.from_dict(rows, "index").rename_axis("method")
    goal = f"the best {RATES[aim]}" if sensitivity is None else f"a sensitivity of {sensitivity:g}"
    others = "the other folds" if len(trials) > len(repeats) else "the other test rows"
    frame.attrs = {
        "aim": aim,
        "goal": goal,
        "caption": f"Thresholds for {goal}, {predictions.versus(label)}. {predictions.caption} "
        f"Each row is scored at a threshold that was chosen on {others}"
        + ", which include later periods" * (predictions.kind == "time")
        + f". The optimistic {RATES[aim]} is that on the rows that chose the threshold.",
    }
    return frame


def _rule(metric: str, sensitivity: float | None) -> Rule:
    if metric not in AIMS:
        raise InputError(f"A threshold cannot be chosen by {metric!r}. {suggest(metric, AIMS)}")
    if sensitivity is not None and not 0 < sensitivity <= 1:
        raise InputError(f"sensitivity must be above 0 and at most 1, not {sensitivity}.")

    def choose(is_positive: NDArray[np.bool_], proba: Floats) -> float:
        """Half way between two probabilities. Of equally good thresholds, the highest."""
        values = np.unique(proba)[::-1]
        below = np.r_[values[1:], 0]
        # Between two neighbouring floats, half way may round down to the lower one.
        middles = np.where((values + below) / 2 > below, (values + below) / 2, values)
        thresholds = np.r_[[(1 + values[0]) / 2] if values[0] < 1 else [], middles]
        rates = Counts.at(is_positive, proba, thresholds).rates()
        merit = rates[metric] if sensitivity is None else rates["sensitivity"] >= sensitivity
        return float(thresholds[np.nan_to_num(merit).argmax()])

    return choose


def _pooled(trials: list[Tested], code: int) -> tuple[NDArray[np.bool_], Floats]:
    _, y, predicted = joined(trials)
    return y == code, predicted.proba[:, code]


def _held_out(
    folds: list[Tested], code: int, rule: Rule, groups: NDArray[np.intp] | None
) -> tuple[Floats, list[Counts]]:
    """The thresholds that the rest of one repeat chooses for each part, and each fold's counts."""
    is_positive, proba = _pooled(folds, code)
    fold = np.repeat(np.arange(len(folds)), [len(y) for _, y, _ in folds])
    part = fold
    if len(folds) == 1:
        rows = folds[0][0]
        _, unit = np.unique(rows if groups is None else groups[rows], return_inverse=True)
        if not unit.max():
            raise InputError("All test rows are of one group, so no other can choose a threshold.")
        part = np.random.RandomState(0).permutation(unit.max() + 1)[unit] % _PARTS
    chosen = np.array([rule(is_positive[part != i], proba[part != i]) for i in np.unique(part)])
    margin = proba - chosen[part]
    return chosen, [
        Counts.at(is_positive[fold == i], margin[fold == i], [0]) for i in np.unique(fold)
    ]
