"""Handing rows to an estimator in a form that it takes: sparse or dense, and under legal names."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd
from scipy import sparse

from ensdist.data.limits import MAX_CELLS
from ensdist.models.baselines.baseline import InnerSplit
from ensdist.models.methods.building import libraries_of
from ensdist.phrases import listing

#: From rows to the same rows as one fitted estimator takes them. It can be pickled.
Form = Callable[[Any], Any]

#: What XGBoost or LightGBM refuses in the name of a column.
_AWKWARD = re.compile(r'[\[\]<{}":,]')


def fit(estimator: Any, X: Any, y: Any, inner: InnerSplit | None = None, **options: Any) -> Form:
    """Fit the estimator, and return what puts other rows in the form that it was fitted on."""
    form, advice = _choose(estimator, X)
    if inner:
        options["inner"] = replace(inner, X=form(inner.X))
    try:
        estimator.fit(form(X), y, **options)
    except Exception as error:
        # Of a frame's many ways to fail, only one has to do with its names.
        if advice and (sparse.issparse(X) or "name" in str(error)):
            error.add_note(advice)
        raise
    return form


def _choose(estimator: Any, X: Any) -> tuple[Form, str | None]:
    """The form, and what to say if the fit fails on it."""
    if sparse.issparse(X):
        if _takes_sparse(estimator):
            return _as_sparse, None
        if X.shape[0] * X.shape[1] <= MAX_CELLS:
            return _as_dense, None
        return _as_sparse, (  # it may take sparse data without saying so
            f"{type(estimator).__name__} does not declare that it takes sparse data, and "
            f"{X.shape[0]:,} rows by {X.shape[1]:,} columns are past the limit of {MAX_CELLS:,} "
            "cells for making them dense. Give the dataset a `max_features`, or use an estimator "
            "that takes sparse data."
        )
    if isinstance(X, pd.DataFrame):
        awkward = [repr(name) for name in X.columns if _AWKWARD.search(str(name))]
        if not awkward:
            return _as_given, None
        if libraries_of(estimator) & {"xgboost", "lightgbm"}:
            return _with_legal_names, None
        return _as_given, (
            "XGBoost and LightGBM refuse a column that is named like "
            f"{listing(awkward, most=5)}. Rename that, in the file or in your estimator."
        )
    return _as_given, None


def _takes_sparse(estimator: Any) -> bool:
    try:
        return bool(estimator.__sklearn_tags__().input_tags.sparse)
    except AttributeError:  # it, or a step of it, is no scikit-learn estimator
        return False


def _as_given(X: Any) -> Any:
    return X


def _as_dense(X: Any) -> Any:
    return X.toarray()


def _as_sparse(X: Any) -> Any:
    """The older class, with the narrowest indices: not every library takes any other."""
    return sparse.csr_matrix((X.data, X.indices, X.indptr), shape=X.shape)


def _with_legal_names(X: pd.DataFrame) -> pd.DataFrame:
    """The column's position stands for each such character, which keeps the names distinct."""
    names = [_AWKWARD.sub(f"_{position}_", str(name)) for position, name in enumerate(X.columns)]
    return X.set_axis(names, axis="columns")
