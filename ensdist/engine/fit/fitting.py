"""One fit: one configuration of a method, trained on some rows and asked about others.

Outer, inner and holdout splits all go through here.
"""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ensdist.engine.fit.level_pairs import LevelPairs
from ensdist.engine.fit.problem import FitData, Problem, TrainingRows
from ensdist.engine.fit.units import Fault, fault_from
from ensdist.models.baselines.baseline import Baseline, InnerSplit
from ensdist.models.methods.building import build
from ensdist.models.methods.identity import as_json
from ensdist.models.methods.method import Method
from ensdist.models.user_code.fork_server import run_in_fork
from ensdist.models.user_code.process_tree import cpu_seconds
from ensdist.models.user_code.processes import notify
from ensdist.models.user_code.watching import joined
from ensdist.protocol import derive_seed
from ensdist.protocol.search import DEFAULTS
from ensdist.tasks import ModelOutput, Prediction, task_of
from ensdist.tasks.metrics.table import Reads

#: Called as the clock of a fit starts, with the id of the process that fits.
OnFit = Callable[[int], None]


class FaultError(Exception):
    """Ends a unit with the `Fault` that is its argument."""


@dataclass(frozen=True)
class Fitted:
    """What one fit said of its unseen rows, and how long it took."""

    output: ModelOutput
    n_members: float
    #: The time that passed.
    seconds: float
    #: The CPU time of fitting and predicting, and that of predicting alone.
    cpu_seconds: float
    predict_seconds: float
    #: If the candidate sets nothing, the values that the tuned parameters had.
    defaults: Mapping[str, Any]
    #: If an inner fit was asked for it: its prediction of the outer test rows, and the CPU time.
    test: Prediction | Fault | None = None
    test_seconds: float = 0.0

    def at_size(self, size: int | None) -> Prediction:
        """The prediction of an ensemble's first members, or with None that of the whole model."""
        return self.output.predicted if size is None else self.output.by_size[size]


@dataclass
class Configuration:
    """A method with one candidate's parameters, ready to be fitted on a problem's splits."""

    problem: Problem
    method: Method
    candidate: int | None
    on_fit: OnFit = lambda pid: None
    #: The files that its fits have used so far.
    files: dict[str, str] = field(default_factory=dict)

    def fit_outer(self, repeat: int, fold: int) -> tuple[FitData, Fitted]:
        """Fit on a split's training rows, and predict its test rows and then the holdout."""
        data = self.problem.outer_part(self.method, repeat, fold)
        return data, self._fit(data, self._seed(repeat, fold), self.problem.protocol.sizes)

    def fit_inner(
        self,
        repeat: int | None,
        fold: int | None,
        sizes: Sequence[int] = (),
        *,
        predict_test: bool = False,
        reads: Reads | None = None,
    ) -> Iterator[Fitted]:
        """Fit on each of `Problem.inner_splits`, and predict the rows that it leaves out.

        With `reads`, only that part of the predictions and what an ensemble averages are right.
        """
        # All candidates of a search get one seed, so that they differ only by their parameters.
        seed = self._seed("tuning", repeat, fold)
        for data in self.problem.inner_parts(self.method, repeat, fold):
            X_test = data.X_test if predict_test else None
            yield self._fit(data, seed, sizes, X_test, self._inner(data), reads)

    def _inner(self, data: FitData) -> InnerSplit | None:
        """What a built-in baseline may know of an inner split. No other method is told."""
        if self.method.is_own:
            return None
        return InnerSplit(data.X_unseen, self.problem.dataset.y[data.unseen], data.cache)

    def _seed(self, *place: str | int | None) -> int:
        names = self.problem.dataset.name, self.method.seed_name
        return derive_seed(self.problem.protocol.seed, *names, *(p for p in place if p is not None))

    def _fit(
        self,
        data: FitData,
        seed: int,
        sizes: Sequence[int],
        X_test: Any = None,
        inner: InnerSplit | None = None,
        reads: Reads | None = None,
    ) -> Fitted:
        method, training = self.method, self.problem.training(data.train)
        rows = data.X_train, data.X_unseen, X_test
        fit = _Fit(method, self.candidate, seed, training, *rows, data.pairs, sizes, inner, reads)
        if not (method.is_own and method.payload):
            # A built-in method works in the thread that calls it. Other threads do other work.
            return fit.run(time.thread_time, self.on_fit)
        fitted, files = run_in_fork(
            method.payload, seed, _run_forked, fit, on_error=fault_from, on_notice=self.on_fit
        )
        if isinstance(fitted, Fault):
            raise FaultError(fitted)
        self.files = joined(self.files, files)
        return fitted


@dataclass(frozen=True)
class _Fit:
    """All that one fit needs. A fork is sent only this, so it never sees a test row's target."""

    method: Method
    candidate: int | None
    seed: int
    training: TrainingRows
    X_train: Any
    X_unseen: Any
    X_test: Any
    pairs: LevelPairs
    sizes: Sequence[int]
    inner: InnerSplit | None
    reads: Reads | None

    def run(self, clock: Callable[[], float], on_fit: OnFit) -> Fitted:
        training, task = self.training, task_of(self.training.y)
        estimator = build(self.method, self.candidate, self.seed, task.name)
        X_train, X_unseen = self._private(self.X_train), self._private(self.X_unseen)
        if self.method.payload is None:  # Compiling counts toward no fit's time or time limit.
            estimator.compile(len(training.classes), X_train)
        on_fit(os.getpid())
        began, started = time.perf_counter(), clock()
        inner = self.inner if isinstance(estimator, Baseline) else None
        in_form = training.fit(estimator, X_train, inner)
        trained = clock()

        def predict(X: Any, sizes: Sequence[int], reads: Reads | None) -> ModelOutput:
            def ask(rows: Any) -> ModelOutput:
                return task.predict(estimator, in_form(rows), len(training.classes), sizes, reads)

            return self.pairs.average(ask, X)

        output = predict(X_unseen, self.sizes, self.reads)
        ended = clock()
        fitted = Fitted(
            output=output,
            n_members=float(getattr(estimator, "n_members_", np.nan)),
            seconds=time.perf_counter() - began,
            cpu_seconds=ended - started,
            predict_seconds=ended - trained,
            defaults=self._defaults(estimator),
        )
        if self.X_test is None:
            return fitted
        # The test rows come last and apart, so that they cannot affect the inner score.
        try:
            test = predict(self._private(self.X_test), (), "proba").predicted
        except Exception as error:
            return replace(fitted, test=fault_from(error))
        return replace(fitted, test=test, test_seconds=clock() - ended)

    def _defaults(self, estimator: Any) -> dict[str, Any]:
        """Read the tuned parameters' values off an estimator that was fitted with its defaults."""
        if self.candidate != DEFAULTS:
            return {}
        if isinstance(estimator, Baseline):
            params = estimator.fitted_params()
        else:
            params = estimator.get_params() if hasattr(estimator, "get_params") else {}
        values = {name: params.get(name) for name in self.method.tuned_parameters}
        return {name: as_json(v) for name, v in values.items() if isinstance(v, int | float | str)}

    def _private(self, X: Any) -> Any:
        """Fits share their data, and an estimator that is not ensdist's may change them."""
        return X.copy() if self.method.payload else X


def _run_forked(fit: _Fit) -> Fitted | Fault:
    return fit.run(cpu_seconds, notify)
