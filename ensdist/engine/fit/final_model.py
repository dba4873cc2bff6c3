"""The pipeline that a user takes away from a study. It reads new rows as the study read its own."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn, Self

import cloudpickle
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from ensdist.data import ColumnLayout
from ensdist.engine.fit.handover import Form
from ensdist.engine.fit.level_pairs import LevelPairs
from ensdist.errors import InputError
from ensdist.models.methods.method import Method
from ensdist.models.user_code.in_process import private_import
from ensdist.models.user_code.objects import unpickle
from ensdist.protocol import Features, encode, feature_names
from ensdist.tasks import TASKS, ModelOutput, Prediction
from ensdist.tasks.calibration import Calibrator

#: The modules of a user's file are swapped in and out of the whole process.
_swapping = threading.RLock()


@dataclass(frozen=True, eq=False)
class Encoding:
    """How rows that are coded as `Dataset.X` become what one method saw in the study."""

    layout: ColumnLayout
    #: The indicators and the filter; None for a method that takes the columns as they are.
    features: Features | None
    #: (columns,) the values that replace missing numbers.
    medians: NDArray[np.float64] | None
    pairs: LevelPairs

    def apply(self, X: Any) -> Any:
        if self.features is None or self.medians is None:
            return X if sparse.issparse(X) else self.layout.frame(X)
        # `encode` imputes from its training rows, so it is given one row that holds their medians.
        if sparse.issparse(X):
            X = sparse.vstack([sparse.csr_array([self.medians]), X], format="csr")
        else:
            X = np.vstack([self.medians, X])
        encoded = encode(X, self.features, np.arange(X.shape[0]) == 0)
        return self.pairs.mark(encoded[1:], X[1:])


@dataclass(eq=False)
class FittedMember:
    """One fitted estimator of a final model. It is pickled with the user's code that it needs."""

    method: Method
    candidate: int | None
    weight: float
    estimator: Any
    task: str
    encoding: Encoding
    form: Form

    def predict(self, encoded: Any) -> Prediction:
        return self.encoding.pairs.average(self._ask_estimator, encoded).predicted

    def _ask_estimator(self, X: Any) -> ModelOutput:
        n_classes = len(self.encoding.layout.labels)
        with self._own_code():
            return TASKS[self.task].predict(self.estimator, self.form(X), n_classes, ())

    def __getstate__(self) -> dict[str, Any]:
        with self._own_code():
            return vars(self) | {"estimator": cloudpickle.dumps(self.estimator)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        with self._own_code():
            self.estimator = unpickle(state["estimator"])

    @contextmanager
    def _own_code(self) -> Iterator[None]:
        if self.method.payload and self.method.payload.sources:
            with _swapping, private_import(self.method.payload, seed=0):
                yield
        else:
            yield


def predict_together(members: Sequence[FittedMember], X: Any) -> Prediction:
    """Predict rows that are coded as `Dataset.X`, by one member or by the mean of several."""
    parts = [member.predict(member.encoding.apply(X)) for member in members]
    if len(parts) == 1:
        return parts[0]
    return type(parts[0]).mean(parts, [member.weight for member in members])


class _Fitted(BaseEstimator):
    def fit(self, X: Any, y: Any = None) -> NoReturn:
        # To do nothing, as a frozen estimator does, would let cross-validation test on seen rows.
        raise InputError(
            "A pipeline from ensdist.refit has seen all rows, and cannot be fitted again. Its "
            "scores are in the store. For other data, run a study on those and refit that."
        )

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {}

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return f"{type(self).__name__}()"

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True


class Preparation(TransformerMixin, _Fitted):
    """The first step. It turns a file, or rows with the file's columns, into the model's input.

    The members of an ensemble each encode the rows in their own way, so for an ensemble this step
    only finds the columns and numbers their levels.
    """

    def __init__(self, members: Sequence[FittedMember], is_sparse: bool) -> None:
        self._layout, self._is_sparse = members[0].encoding.layout, is_sparse
        self._encoding = members[0].encoding if len(members) == 1 else None
        self.feature_names_in_ = np.array(self._layout.columns, dtype=object)
        self.n_features_in_ = len(self._layout.columns)

    def transform(self, X: Any) -> Any:
        X = self._layout.read(X)
        if self._is_sparse != sparse.issparse(X):
            X = sparse.csr_array(X) if self._is_sparse else X.toarray()
        return X if self._encoding is None else self._encoding.apply(X)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of the columns that `transform` gives. An indicator is named "column=level"."""
        if self._encoding is None or self._encoding.features is None:
            return self.feature_names_in_.copy()
        names = feature_names(self._encoding.features, self._layout.columns, self._layout.levels)
        return np.array(names, dtype=object)


class FinalModel(_Fitted):
    """The last step: one fitted estimator, or the weighted mean of several.

    Attributes
    ----------
    members_ : the method, tuned parameters and weight of each estimator, as a list of dicts.
    estimator_ : the estimator itself, if there is only one. A classifier's labels are positions in
        the dataset's classes.
    best_params_ : what tuning chose, if there is only one estimator.
    """

    def __init__(self, members: Sequence[FittedMember]) -> None:
        self._members = list(members)
        self.members_ = [
            {
                "method": m.method.name,
                "params": dict(m.method.point(m.candidate)),
                "weight": m.weight,
            }
            for m in members
        ]

    @property
    def estimator_(self) -> Any:
        return self._only_member().estimator

    @property
    def best_params_(self) -> dict[str, Any]:
        member = self._only_member()
        return dict(member.method.point(member.candidate))

    def _only_member(self) -> FittedMember:
        if len(self._members) > 1:
            raise AttributeError("This model is an ensemble. `members_` lists its estimators.")
        return self._members[0]

    def _ask(self, X: Any) -> Any:
        """The task's `Prediction` for rows that the first step has prepared."""
        if len(self._members) == 1:
            return self._members[0].predict(X)
        return predict_together(self._members, X)


class FinalRegressor(RegressorMixin, FinalModel):
    def predict(self, X: Any) -> NDArray[np.float64]:
        return self._ask(X).value


class FinalClassifier(ClassifierMixin, FinalModel):
    """It predicts the user's own labels.

    Attributes
    ----------
    classes_ : the labels, sorted as scikit-learn expects, whichever is the positive one.
    positive_class_, positive_column_ : the positive one of two classes, and its column in
        `predict_proba`. Both are None if there are more classes.
    calibration_, threshold_ : as given to `refit`.
    """

    def __init__(
        self,
        members: Sequence[FittedMember],
        calibrator: Calibrator | None,
        threshold: float | None,
    ) -> None:
        super().__init__(members)
        labels = members[0].encoding.layout.labels
        self.classes_, self._order = np.unique(np.array(labels), return_index=True)
        self.positive_class_ = labels[1] if len(labels) == 2 else None
        self.positive_column_ = int(self._order.argmax()) if len(labels) == 2 else None
        self.calibration_ = calibrator.name if calibrator else None
        self.threshold_, self._calibrator = threshold, calibrator

    def predict(self, X: Any) -> NDArray[Any]:
        said = self._calibrated(X)
        if self.threshold_ is None:
            codes = said.labels
        else:
            codes = (said.proba[:, 1] >= self.threshold_).astype(np.intp)
        return self.classes_[np.argsort(self._order)[codes]]

    @available_if(lambda self: not self._is_bare() or hasattr(self.estimator_, "predict_proba"))
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        return self._calibrated(X).proba[:, self._order]

    @available_if(lambda self: self._is_bare() and hasattr(self.estimator_, "decision_function"))
    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The values by which the study ranked rows."""
        scores = self._ask(X).ranking[:, self._order]
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def _is_bare(self) -> bool:
        """Whether the model is a single estimator without a calibration."""
        return len(self._members) == 1 and self._calibrator is None

    def _calibrated(self, X: Any) -> Any:
        said = self._ask(X)
        return self._calibrator(said) if self._calibrator else said


class FinalPipeline(Pipeline):
    """A pipeline of `Preparation` and a `FinalModel`, which shows what users ask of them."""

    @property
    def positive_class_(self) -> Any:
        return self[-1].positive_class_

    @property
    def positive_column_(self) -> int | None:
        return self[-1].positive_column_

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        return self[0].get_feature_names_out()
