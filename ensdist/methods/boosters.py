"""The gradient boosting of XGBoost, LightGBM, CatBoost and scikit-learn, as baselines."""

import inspect
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from ensdist.methods.boosting import Booster, Labels, Part

#: A smaller fall of the log loss is no progress.
_TOLERANCE = 1e-4


class XGB(Booster):
    def _make(self, rounds: int, params: dict[str, Any], n_rows: int) -> Any:
        from xgboost import XGBClassifier

        own: dict[str, Any] = {"learning_rate": 0.1, "random_state": self.random_state}
        if self._levels:
            kinds = ["c" if j in self._levels else "q" for j in range(len(self._origins))]
            own |= {"enable_categorical": True, "feature_types": kinds}
        return XGBClassifier(**own | params | {"n_estimators": rounds, "n_jobs": 1})

    def _best_round(self, model: Any, train: Part, stop: Part, patience: int) -> int:
        from xgboost.callback import EarlyStopping

        model.set_params(callbacks=[EarlyStopping(rounds=patience, min_delta=_TOLERANCE)])
        return self._train(model, train, eval_set=[stop], verbose=False).best_iteration + 1


class LGBM(Booster):
    def _make(self, rounds: int, params: dict[str, Any], n_rows: int) -> Any:
        from lightgbm import LGBMClassifier

        own: dict[str, Any] = {
            "min_child_samples": _scaled_down(20, n_rows),
            "min_data_per_group": _scaled_down(100, n_rows),
            "cat_smooth": _scaled_down(10, n_rows),
            "subsample_freq": 1,  # or `subsample` does nothing
            "deterministic": True,
            "force_col_wise": True,  # or it chooses by timing both ways
            "verbose": -1,
            "random_state": self.random_state,
        }
        own |= params | {"n_estimators": rounds, "n_jobs": 1}
        return LGBMClassifier(**own)

    def _train(self, model: Any, part: Part, **options: Any) -> Any:
        return model.fit(*part, categorical_feature=list(self._levels) or "auto", **options)

    def _best_round(self, model: Any, train: Part, stop: Part, patience: int) -> int:
        from lightgbm import early_stopping

        is_new = "eval_X" in inspect.signature(model.fit).parameters  # from LightGBM 4.7
        rows = {"eval_X": stop[0], "eval_y": stop[1]} if is_new else {"eval_set": [stop]}
        callbacks = [early_stopping(patience, verbose=False, min_delta=_TOLERANCE)]
        return self._train(model, train, callbacks=callbacks, **rows).best_iteration_


class CatBoost(Booster):
    _rounds_name = "iterations"

    def _make(self, rounds: int, params: dict[str, Any], n_rows: int) -> Any:
        from catboost import CatBoostClassifier

        # Left open, the rate would follow the number of rounds, and so differ between the fits.
        own: dict[str, Any] = {
            "learning_rate": 0.1,
            "random_seed": self.random_state,
            "logging_level": "Silent",
        }
        fixed = {"iterations": rounds, "thread_count": 1, "allow_writing_files": False}
        return CatBoostClassifier(**own | params | fixed)

    def _train(self, model: Any, part: Part, **options: Any) -> Any:
        return model.fit(self._pool(*part), **options)

    def _best_round(self, model: Any, train: Part, stop: Part, patience: int) -> int:
        self._train(model, train, eval_set=self._pool(*stop), early_stopping_rounds=patience)
        losses = next(iter(model.get_evals_result()["validation"].values()))
        return _first_near_best(losses) + 1

    def _proba(self, X: Any) -> Any:
        return self.model_.predict_proba(self._pool(X), thread_count=1)

    def _pool(self, X: Any, y: Labels | None = None) -> Any:
        from catboost import Pool

        if self._levels:  # it takes a category as an integer, and none as missing
            X = pd.DataFrame(X).fillna(dict.fromkeys(self._levels, -1))
            X = X.astype(dict.fromkeys(self._levels, np.int64))
        return Pool(X, y, cat_features=list(self._levels), thread_count=1)


class HGB(Booster):
    _rounds_name = "max_iter"
    _max_levels = 255

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags

    def _make(self, rounds: int, params: dict[str, Any], n_rows: int) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier

        own: dict[str, Any] = {
            "min_samples_leaf": _scaled_down(20, n_rows),
            "categorical_features": list(self._levels) or None,
            "random_state": self.random_state,
        }
        fixed = {"max_iter": rounds, "early_stopping": False}
        return HistGradientBoostingClassifier(**own | params | fixed)

    def _train(self, model: Any, part: Part, **options: Any) -> Any:
        X, y = part  # it cannot bin a column that has no value
        return model.fit(np.where(np.isnan(X).all(axis=0), 0.0, X), y, **options)

    def _best_round(self, model: Any, train: Part, stop: Part, patience: int) -> int:
        model.set_params(early_stopping=True, n_iter_no_change=patience, tol=_TOLERANCE)
        self._train(model, train, X_val=stop[0], y_val=stop[1])
        return _first_near_best(-model.validation_score_)  # the first is that of no round


def _first_near_best(losses: Any) -> int:
    return int(np.argmax(np.asarray(losses) <= np.min(losses) + _TOLERANCE))


def _scaled_down(default: int, n_rows: int) -> int:
    """A library's least number of rows, which on a small table would forbid every split."""
    return max(1, min(default, n_rows // 20))
