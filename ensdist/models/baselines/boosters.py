"""The gradient boosting of XGBoost, LightGBM, CatBoost and scikit-learn, as baselines."""

import inspect
import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_class_weight, compute_sample_weight

from ensdist.errors import InputError, suggest
from ensdist.models.algorithms.aliases import CATBOOST_OUTPUT
from ensdist.models.baselines.baseline import TrainingSet
from ensdist.models.baselines.early_stopping import BoostedClassifier, BoostedRegressor, Booster
from ensdist.tasks import Target

#: Each of these decides how many steps CatBoost takes to work out a leaf's value.
_CATBOOST_STEPS = {
    "leaf_estimation_iterations",
    "leaf_estimation_method",
    "loss_function",
    "objective",
}


class _XGB(Booster):
    _name = "XGB"
    _bins_parameter = "max_bin"

    def fitted_params(self) -> dict[str, Any]:
        if not hasattr(self.model_, "get_booster"):
            return {}
        config = json.loads(self.model_.get_booster().save_config())["learner"]["gradient_booster"]
        found = config.get("tree_train_param", {})  # its estimator has None for each default
        numbers = pd.to_numeric(pd.Series(found), errors="coerce").dropna().to_dict()
        return numbers | {k: v for k, v in self.model_.get_params().items() if v is not None}

    def _can_stop(self, params: dict[str, Any]) -> bool:
        return params.get("booster") != "dart"  # whose later rounds rescale the earlier trees

    def _make(self, rounds: int, params: dict[str, Any], n_rows: int) -> Any:
        import xgboost

        own: dict[str, Any] = {"learning_rate": 0.1, "random_state": self.random_state}
        if self._levels:
            kinds = ["c" if j in self._levels else "q" for j in range(len(self._origins))]
            own |= {"enable_categorical": True, "feature_types": kinds}
        own |= params | {"n_estimators": rounds, "n_jobs": 1}
        own.pop("class_weight", None)
        return self._for_task(xgboost.XGBClassifier, xgboost.XGBRegressor)(**own)

    def _train(self, model: Any, rows: TrainingSet, **options: Any) -> Any:
        if weights := rows.params.get("class_weight"):  # XGBoost has weights only for rows
            options["sample_weight"] = compute_sample_weight(weights, rows.y)
        return model.fit(rows.X, rows.y, **options)

    def _best_round(self, model: Any, train: TrainingSet, stop: TrainingSet, patience: int) -> int:
        from xgboost.callback import EarlyStopping

        model.set_params(callbacks=[EarlyStopping(rounds=patience, min_delta=self._tolerance)])
        self._train(model, train, eval_set=[(stop.X, stop.y)], verbose=False)
        return model.best_iteration + 1

    def _ask(self, method: str, X: Any) -> Any:
        is_linear = self.model_.booster == "gblinear"  # whose rounds cannot be told apart
        rounds = (
            0 if is_linear else min(self.n_rounds_, self.model_.get_booster().num_boosted_rounds())
        )
        return getattr(self.model_, method)(X, iteration_range=(0, rounds))


class _LGBM(Booster):
    _name = "LGBM"
    _bins_parameter = "max_bin"

    def _can_stop(self, params: dict[str, Any]) -> bool:
        # Dart's later rounds rescale the earlier trees, and a forest's trees are averaged.
        return str(params.get("boosting_type")).lower() not in ("dart", "rf", "random_forest")

    def _make(self, rounds: int, params: dict[str, Any], n_rows: int) -> Any:
        import lightgbm

        _refuse_unknown_to_lightgbm(params)
        is_goss = "goss" in (params.get("boosting_type"), params.get("data_sample_strategy"))
        own: dict[str, Any] = {
            "min_child_samples": _scaled_down(20, n_rows),
            "min_data_per_group": _scaled_down(100, n_rows),
            "cat_smooth": _scaled_down(10, n_rows),
            "subsample_freq": 0 if is_goss else 1,  # `subsample` needs it, and GOSS refuses it
            "deterministic": True,
            "force_col_wise": not params.get("force_row_wise"),  # or it times both to choose
            "verbose": -1,
            "random_state": self.random_state,
        }
        own |= params | {"n_estimators": rounds, "n_jobs": 1}
        return self._for_task(lightgbm.LGBMClassifier, lightgbm.LGBMRegressor)(**own)

    def _train(self, model: Any, rows: TrainingSet, **options: Any) -> Any:
        categories = list(self._levels) or "auto"
        model.fit(rows.X, rows.y, categorical_feature=categories, **options)
        self._booster = model.booster_  # A fit that `_best_round` ends has no `booster_`.
        return model

    def _best_round(self, model: Any, train: TrainingSet, stop: TrainingSet, patience: int) -> int:
        from lightgbm.callback import EarlyStopException, early_stopping

        watch, best = early_stopping(patience, verbose=False, min_delta=self._tolerance), 0

        def stop_and_keep_all_rounds(progress: Any) -> None:
            nonlocal best
            try:
                watch(progress)
            except EarlyStopException as end:
                # Left to end the fit itself, LightGBM would drop the rounds after the best, and
                # copy the others by way of text, which takes a tenth of the time.
                self._booster, best = progress.model, end.best_iteration
                raise StopIteration from None

        is_new = "eval_X" in inspect.signature(model.fit).parameters  # from LightGBM 4.7
        rows = {"eval_X": stop.X, "eval_y": stop.y} if is_new else {"eval_set": [(stop.X, stop.y)]}
        with suppress(StopIteration):
            self._train(model, train, callbacks=[stop_and_keep_all_rounds], **rows)
        return best + 1

    def _ask(self, method: str, X: Any) -> Any:
        # The checks of LightGBM's estimator would take longer than predicting a small table.
        said = self._booster.predict(X, num_iteration=self.n_rounds_, num_threads=1)
        is_binary = method == "predict_proba" and said.ndim == 1
        return np.column_stack([1 - said, said]) if is_binary else said


class _CatBoost(Booster):
    _name = "CatBoost"
    _bins_parameter = "border_count"

    def fitted_params(self) -> dict[str, Any]:
        with_defaults = getattr(self.model_, "get_all_params", dict)
        return with_defaults() | self.model_.get_params()

    def _make(self, rounds: int, params: dict[str, Any], n_rows: int) -> Any:
        import catboost

        # Left open, the first two would follow the number of rounds, and so differ between the
        # fit that counts the rounds and the fit that runs them.
        own: dict[str, Any] = {
            "learning_rate": 0.1,
            "max_ctr_complexity": 4,
            "random_seed": self.random_state,
        }
        if CATBOOST_OUTPUT.isdisjoint(params):
            own["logging_level"] = "Silent"
        fixed = {"iterations": rounds, "thread_count": 1, "allow_writing_files": False}
        own |= params | fixed
        own.pop("class_weight", None)
        return self._for_task(catboost.CatBoostClassifier, catboost.CatBoostRegressor)(**own)

    def _train(self, model: Any, rows: TrainingSet, **options: Any) -> Any:
        if weights := rows.params.get("class_weight"):
            if not isinstance(weights, list):
                weights = compute_class_weight(weights, classes=np.unique(rows.y), y=rows.y)
            model.set_params(class_weights=list(weights))
        is_binary = self._for_task(rows.y.max() == 1, False)
        if is_binary and _CATBOOST_STEPS.isdisjoint(rows.params):
            # This is its default, which it would lower to 1 for a fit of few rounds.
            model.set_params(leaf_estimation_iterations=10)
        return model.fit(self._pool(rows.X, rows.y), **options)

    def _best_round(self, model: Any, train: TrainingSet, stop: TrainingSet, patience: int) -> int:
        pool = self._pool(stop.X, stop.y)
        self._train(
            model, train, eval_set=pool, early_stopping_rounds=patience, use_best_model=False
        )
        losses, *others = model.get_evals_result()["validation"].values()
        # If the user asked for more metrics, only CatBoost knows which one leads, and which way.
        if others:
            return model.get_best_iteration() + 1
        return _first_near_best(losses, self._tolerance) + 1

    def _ask(self, method: str, X: Any) -> Any:
        rounds = min(self.n_rounds_, self.model_.tree_count_)
        return getattr(self.model_, method)(self._pool(X), ntree_end=rounds, thread_count=1)

    def _pool(self, X: Any, y: Target | None = None) -> Any:
        from catboost import Pool

        if self._levels:  # it takes a category as an integer, and none as missing
            X = pd.DataFrame(X).fillna(dict.fromkeys(self._levels, -1))
            X = X.astype(dict.fromkeys(self._levels, np.int64))
        return Pool(X, y, cat_features=list(self._levels), thread_count=1)


class _HGB(Booster):
    _name = "HGB"
    _max_levels = 255

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags

    def _can_stop(self, params: dict[str, Any]) -> bool:
        return params.get("early_stopping") is not False

    def _make(self, rounds: int, params: dict[str, Any], n_rows: int) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        own: dict[str, Any] = {
            "min_samples_leaf": _scaled_down(20, n_rows),
            "categorical_features": list(self._levels) or None,
            "random_state": self.random_state,
        }
        fixed = {"max_iter": rounds, "early_stopping": False}
        kind = self._for_task(HistGradientBoostingClassifier, HistGradientBoostingRegressor)
        return kind(**own | params | fixed)

    def _train(self, model: Any, rows: TrainingSet, **options: Any) -> Any:
        is_empty = np.isnan(rows.X).all(axis=0)  # it cannot bin a column that has no value
        return model.fit(np.where(is_empty, 0.0, rows.X), rows.y, **options)

    def _best_round(self, model: Any, train: TrainingSet, stop: TrainingSet, patience: int) -> int:
        model.set_params(early_stopping=True, n_iter_no_change=patience, tol=self._tolerance)
        self._train(model, train, X_val=stop.X, y_val=stop.y)
        losses = -model.validation_score_  # the first is the loss before any round
        return _first_near_best(losses, self._tolerance)

    def _ask(self, method: str, X: Any) -> Any:
        if self.model_.n_iter_ <= self.n_rounds_:
            return getattr(self.model_, method)(X)
        stages = getattr(self.model_, f"staged_{method}")(X)
        return next(islice(stages, self.n_rounds_ - 1, None))


class XGB(BoostedClassifier, _XGB):
    pass


class XGBRegressor(BoostedRegressor, _XGB):
    pass


class LGBM(BoostedClassifier, _LGBM):
    pass


class LGBMRegressor(BoostedRegressor, _LGBM):
    pass


class CatBoost(BoostedClassifier, _CatBoost):
    pass


class CatBoostRegressor(BoostedRegressor, _CatBoost):
    pass


class HGB(BoostedClassifier, _HGB):
    pass


class HGBRegressor(BoostedRegressor, _HGB):
    pass


def _refuse_unknown_to_lightgbm(names: Iterable[str]) -> None:
    """LightGBM ignores a misspelt parameter, and says so only in the output that we turn off."""
    known = _lightgbm_parameters()
    for name in sorted(set(names) - known):
        raise InputError(f"LightGBM has no parameter {name!r}. {suggest(name, sorted(known))}")


@cache
def _lightgbm_parameters() -> set[str]:
    from lightgbm import LGBMClassifier
    from lightgbm.basic import _ConfigAliases  # it has no public list

    groups = _ConfigAliases._get_all_param_aliases().values()
    return {*LGBMClassifier().get_params(), *(name for group in groups for name in group)}


def _first_near_best(losses: Any, tolerance: float) -> int:
    return int(np.argmax(np.asarray(losses) <= np.min(losses) + tolerance))


def _scaled_down(default: int, n_rows: int) -> int:
    """Lower a library's minimum number of rows, which on a small table would forbid every split."""
    return max(1, min(default, n_rows // 20))
