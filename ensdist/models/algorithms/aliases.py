"""The other names that the boosters' libraries accept for a parameter.

Only the parameters that ensdist or a library's scikit-learn class gives a value are listed. An
alias of any other parameter reaches the library as it is, and works there.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from ensdist.errors import InputError

#: These set how much CatBoost prints, and it takes only one of them at a time.
CATBOOST_OUTPUT = {"verbose", "silent", "logging_level", "verbose_eval"}
#: For each algorithm, the name that ensdist uses for a parameter, and that parameter's other names.
_ALIASES = {
    "XGB": {
        "n_estimators": "num_boost_round num_round",
        "learning_rate": "eta",
        "gamma": "min_split_loss",
        "reg_alpha": "alpha",
        "reg_lambda": "lambda",
        "random_state": "seed",
        "n_jobs": "nthread",
    },
    "LGBM": {
        "n_estimators": "num_iterations num_iteration n_iter num_tree num_trees num_round "
        "num_rounds nrounds num_boost_round max_iter",
        "early_stopping_rounds": "early_stopping_round early_stopping n_iter_no_change",
        "boosting_type": "boosting boost",
        "objective": "objective_type app application loss",
        "learning_rate": "eta shrinkage_rate",
        "num_leaves": "num_leaf max_leaves max_leaf max_leaf_nodes",
        "min_child_samples": "min_data_in_leaf min_data_per_leaf min_data min_samples_leaf",
        "min_child_weight": "min_sum_hessian_in_leaf min_sum_hessian_per_leaf min_sum_hessian "
        "min_hessian",
        "min_split_gain": "min_gain_to_split",
        "colsample_bytree": "feature_fraction sub_feature",
        "subsample": "bagging_fraction sub_row bagging",
        "subsample_freq": "bagging_freq",
        "subsample_for_bin": "bin_construct_sample_cnt",
        "max_bin": "max_bins",
        "reg_alpha": "lambda_l1 l1_regularization",
        "reg_lambda": "lambda_l2 lambda l2_regularization",
        "random_state": "seed random_seed",
        "n_jobs": "num_threads num_thread nthread nthreads",
        "verbose": "verbosity",
    },
    "CatBoost": {
        "n_estimators": "iterations num_boost_round num_trees",
        "early_stopping_rounds": "od_wait",
        "validation_fraction": "eval_fraction",
        "class_weight": "class_weights",
        "learning_rate": "eta",
        "depth": "max_depth",
        "l2_leaf_reg": "reg_lambda",
        "border_count": "max_bin",
        "random_seed": "random_state",
        "thread_count": "n_jobs",
    },
    "HGB": {"n_estimators": "max_iter", "early_stopping_rounds": "n_iter_no_change"},
}
_MAIN_NAMES = {
    algorithm: {alias: main for main, aliases in names.items() for alias in aliases.split()}
    for algorithm, names in _ALIASES.items()
}


def main_names(algorithm: str, names: Iterable[str]) -> list[str]:
    """The name that ensdist uses for each parameter. Two names of one parameter are refused.

    >>> main_names("LGBM", ["eta", "max_bin"])
    ['learning_rate', 'max_bin']
    """
    found: dict[str, str] = {}
    for name in names:
        main = _MAIN_NAMES.get(algorithm, {}).get(name, name)
        if main in found:
            raise InputError(
                f"{found[main]!r} and {name!r} are the same parameter of {algorithm}. Keep one."
            )
        found[main] = name
    return list(found)


def with_main_names(algorithm: str, params: Mapping[str, Any]) -> dict[str, Any]:
    """The same parameters, each under the name that ensdist uses for it."""
    return dict(zip(main_names(algorithm, params), params.values(), strict=True))
