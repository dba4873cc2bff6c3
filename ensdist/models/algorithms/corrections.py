"""Corrections that change the results of some methods on some datasets, and of no others.

A method's record in a store lists the corrections that concern it. A record that was written
before a correction lacks it, and so its trials are stale on the datasets that the correction
concerns. A change to all of an algorithm's results raises its `revision` instead.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from ensdist.models.algorithms.aliases import main_names

#: Each correction, and what was wrong with the results that were made without it.
CORRECTIONS = {
    "stopping": "an earlier ensdist ignored `groups` and `time` when it stopped the method early",
    "groups": "an earlier ensdist did not give the estimator the groups",
    "time": "an earlier ensdist did not give the estimator the order in time",
    "labels": "an earlier ensdist took the keys of class weights for positions, and not for labels",
    "lists": "an earlier ensdist did not read a list of priors or weights in the labels' order",
    "parameters": "an earlier ensdist misread one of the booster's parameters",
    "sparse": "an earlier ensdist gave the estimator the sparse table as a dense one",
    "order": "an earlier ensdist let a calibration reverse the order of the rows",
    "levels": "an earlier ensdist took a level that the training rows lacked for another",
}

_BOOSTERS = ("XGB", "LGBM", "CatBoost", "HGB")
#: The aliases that worked before the correction, unless they clashed with a tuned parameter.
_HEEDED = {
    "XGB": "min_split_loss alpha lambda",
    "LGBM": "boosting min_data_in_leaf min_sum_hessian_in_leaf min_gain_to_split feature_fraction "
    "bagging_fraction bagging_freq bin_construct_sample_cnt lambda_l1 lambda_l2 seed verbosity "
    "max_bins",
    "CatBoost": "iterations class_weights max_depth reg_lambda random_state max_bin",
    "HGB": "max_iter",
}
#: The parameters that were misread without being aliases.
_MISREAD = {
    "XGB": "class_weight",
    "LGBM": "",
    "CatBoost": "eval_metric custom_metric custom_loss",
    "HGB": "early_stopping validation_fraction",
}
_WORD = r"""(?:['"]\w+['"]|None)"""
_IS_SET = r"""['"]?\s*[=:]"""
#: A parameter that may have labels as keys, since it is not set to numbers or to a word.
_BY_KEY = re.compile(
    rf"(?:class_weights?|sampling_strategy){_IS_SET}"
    rf"(?!\s*(?:\[*\d|{_WORD}|\[{_WORD}(?:,\s*{_WORD})*\]))"
)
#: A parameter that may list one value for each class.
_BY_ORDER = re.compile(rf"(?:class_weights|class_prior|priors){_IS_SET}(?!\s*\[?None\b(?!, \[))")


def of_method(algorithm: str, values: Mapping[str, Sequence[object]], code: str) -> list[str]:
    """The corrections that concern a method.

    `algorithm` is empty for a user's estimator, and `code` is then the text that defines it.
    `values` has every value that each fixed or tuned parameter takes.

    >>> of_method("LGBM", {"eta": [0.05]}, "")
    ['stopping', 'parameters', 'order']
    """
    main = {main_names(algorithm, [name])[0]: taken for name, taken in values.items()}
    kinds = [*main.get("boosting_type", ()), *main.get("booster", ())]
    if is_booster := algorithm in _BOOSTERS:
        stops = any(main.get("early_stopping_rounds", [True]))
    else:
        stops = algorithm == "MLP" and any(main.get("early_stopping", ()))
    misread = is_booster and (_has_misread(algorithm, values) or "dart" in kinds or "rf" in kinds)
    text = f"{code} {dict(values)}"
    concerns = {
        "stopping": stops,
        "groups": re.search(r"def fit\([^)]*\bgroups\b", code),
        "time": re.search(r"TimeSeriesSplit|def fit\([^)]*\btimes\b", text),
        "labels": _BY_KEY.search(text),
        "lists": _BY_ORDER.search(text),
        "parameters": misread,
        "order": True,
    }
    return [name for name in CORRECTIONS if concerns.get(name)]


def on_dataset(
    corrections: Collection[str],
    classes: Iterable[str],
    grouped: bool,
    in_time: bool,
    is_sparse: bool = False,
) -> list[str]:
    """Those of a method's corrections that change its fits on a dataset.

    Whether "order" changes anything shows only in the stored predictions, and whether "levels"
    does only in the features. `engine/plan/staleness.py` looks at both.
    """
    labels = list(classes)
    positions = [str(n) for n in range(len(labels))]
    are_positions = [label.lower() for label in labels] in (positions, ["false", "true"])
    try:
        are_sorted = labels == sorted(labels, key=float)
    except ValueError:
        are_sorted = labels == sorted(labels)
    concerns = {
        "stopping": grouped or in_time,
        "groups": grouped,
        "time": in_time,
        "labels": not are_positions,
        "lists": not are_sorted,
        "parameters": True,
        "sparse": is_sparse,
    }
    return [name for name in corrections if concerns.get(name)]


def _has_misread(algorithm: str, names: Collection[str]) -> bool:
    aliases = {name for name in names if main_names(algorithm, [name]) != [name]}
    misread = aliases - set(_HEEDED[algorithm].split()) | set(_MISREAD[algorithm].split())
    return not misread.isdisjoint(names)
