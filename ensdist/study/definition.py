"""A study as its author states it. Making one checks its form, and reads no data."""

import html
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ensdist.errors import InputError, suggest
from ensdist.models.methods.method import Method
from ensdist.models.user_code.own_metrics import OwnMetric, resolve_metric
from ensdist.phrases import count
from ensdist.protocol.search.rules import members_of
from ensdist.store import StoreLike
from ensdist.study.baselines import find_baselines
from ensdist.study.entries import (
    calibration_names,
    dataset_specs,
    method_specs,
    metric_entries,
    refuse_repeats,
)
from ensdist.study.methods import resolve_methods
from ensdist.study.options import Limits, resolve_settings
from ensdist.study.validation import at, validated
from ensdist.tasks.metrics.table import METRICS

MAX_TRIALS = 5_000_000
_CALIBRATIONS = {"holdout": ("none", "isotonic"), "nested": ("none",)}


class Study:
    """Datasets and methods under one protocol. The arguments are the keys of a study file.

    Parameters
    ----------
    datasets
        A list of catalog names, paths and dicts, or a mapping of names to DataFrames (whose last
        column is the target), `(X, y)` pairs and dicts.
    methods
        A list of built-in labels, estimators and dicts, or a mapping of names to any of those.
        "paper", the default, stands for the paper's 20.
    calibrations
        Any of "none", "isotonic" and "platt". By default "none", and under the holdout scheme
        "isotonic" too.
    protocol, limits, analysis
        Dicts, as in the study file.
    name
        The title of the report.
    folder
        What paths are relative to; by default the working directory.
    metrics
        Metrics beyond the built-in ones: functions, "file.py:function" or dicts.
    baselines
        A store whose results are shown beside those of `methods`. The datasets, calibrations,
        protocol and leading metric are by default its own.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> Study({"wine": load_wine(return_X_y=True)}, ["RF", GaussianNB()], protocol={"repeats": 2})
    <Study 'study': 1 dataset x 2 methods x 2 repeats x 5 folds = 20 trials>
    """

    def __init__(
        self,
        datasets: Sequence[Any] | Mapping[str, Any] | None = None,
        methods: Sequence[Any] | Mapping[str, Any] | None = None,
        *,
        calibrations: Sequence[str] | None = None,
        protocol: Mapping[str, Any] | None = None,
        limits: Mapping[str, Any] | None = None,
        analysis: Mapping[str, Any] | None = None,
        name: str = "study",
        folder: str | os.PathLike[str] = ".",
        metrics: Sequence[Any] = (),
        baselines: StoreLike | None = None,
    ) -> None:
        if not isinstance(name, str) or not name:
            raise InputError(f"name = {name!r} is not allowed: it should be some text.")
        self.name = name
        self._folder = Path(folder).absolute()
        self._baselines = None
        self._lists_datasets = datasets is not None
        if baselines is not None:
            with at("baselines"):
                self._baselines = reused = find_baselines(baselines, self._folder)
                datasets = reused.datasets if datasets is None else datasets
            if methods is None:
                raise InputError("`methods` is missing. List those to set beside the baselines.")
            calibrations = reused.manifest.calibrations if calibrations is None else calibrations
        if datasets is None:
            raise InputError('`datasets` is missing. Add, say: datasets = ["iris", "mine.csv"]')

        self._metric_entries = metric_entries(metrics)
        own = self._metrics()
        # A direction that was not stated is found, and announced, only once.
        for (_, entry), metric in zip(self._metric_entries, own, strict=True):
            entry["direction"] = metric.direction
        known = [*METRICS, *(metric.name for metric in own)]
        self._protocol, self._analysis, self._stated = resolve_settings(
            protocol, analysis, self._baselines.manifest if self._baselines else None, known
        )
        self._check_metric_names(known)
        with at("[limits]"):
            self._limits = validated(Limits, {} if limits is None else limits)
        self._calibrations = calibration_names(
            _CALIBRATIONS[self._protocol.scheme] if calibrations is None else calibrations
        )
        self._datasets = dataset_specs(datasets, self._folder)
        if self._baselines:
            self._datasets = [*map(self._baselines.as_read_there, self._datasets)]
        self._method_specs = method_specs(["paper"] if methods is None else methods)
        resolved = self._methods()
        self._n_methods = len(resolved)
        if self._n_trials > MAX_TRIALS:
            raise InputError(
                f"the study has {self._n_trials:,} trials, and the limit is {MAX_TRIALS:,}. "
                "Split it by datasets into several stores."
            )
        self._check_holdout(resolved)

    def _methods(self) -> list[Method]:
        """Resolve the methods anew, so that each run sees the user's files as they are by then."""
        reused = self._baselines.manifest.methods if self._baselines else {}
        return resolve_methods(self._method_specs, self._folder, self._protocol, reused)

    def _metrics(self) -> list[OwnMetric]:
        metrics = []
        for place, entry in self._metric_entries:
            with at(place):
                metrics.append(resolve_metric(entry, self._folder))
        refuse_repeats("metrics", (metric.name for metric in metrics))
        return metrics

    def _check_metric_names(self, known: Sequence[str]) -> None:
        chosen = {
            "[analysis]: metric": self._analysis.metric if "metric" in self._stated else None,
            "[protocol]: tune_metric": self._protocol.tune_metric,
        }
        for place, name in chosen.items():
            if name is not None and name not in known:
                raise InputError(
                    f"{place} = {name!r} is no metric. {suggest(name, known)} One of your own is "
                    "listed under `metrics`."
                )

    def _check_holdout(self, methods: Sequence[Method]) -> None:
        """Refuse what needs a holdout if there is none, and what needs inner splits if there is.

        A dataset with splits of its own has inner splits and no holdout, under either scheme.
        """
        if self._protocol.scheme == "nested" or all(s.has_own_splits for s in self._datasets):
            return
        if self._protocol.holdout:
            if choices := [method.name for method in methods if members_of(method)]:
                raise InputError(
                    f"[protocol]: {choices[0]!r} cannot be chosen on a holdout, because the fits "
                    'that are scored there train on every test row. Use scheme = "nested", or '
                    'remove `best_of`, `ensemble_of` and the variant "ensembled".'
                )
            return
        if needy := [name for name in self._calibrations if name != "none"]:
            raise InputError(
                f"[protocol]: holdout = 0 leaves no rows to learn the {needy[0]} calibration on. "
                'Use scheme = "nested", raise it, or set calibrations = ["none"].'
            )
        if tuned := [method for method in methods if method.points]:
            raise InputError(
                f"[protocol]: holdout = 0 leaves no rows to tune {tuned[0].name} on. Use scheme = "
                f'"nested", raise it, or fix {" and ".join(tuned[0].tuned_parameters)} in the '
                "method's `params`."
            )

    @property
    def _n_trials(self) -> int:
        n_splits = self._protocol.repeats * self._protocol.folds
        return len(self._datasets) * self._n_methods * n_splits

    def _grid(self) -> str:
        sizes = {
            "dataset": len(self._datasets),
            "method": self._n_methods,
            "repeat": self._protocol.repeats,
            "fold": self._protocol.folds,
        }
        factors = " x ".join(count(n, noun) for noun, n in sizes.items())
        return f"{factors} = {self._n_trials:,} trials"

    def __repr__(self) -> str:
        return f"<Study {self.name!r}: {self._grid()}>"

    def _repr_html_(self) -> str:
        facts = {
            "datasets": [spec.name for spec in self._datasets],
            "methods": [method.name for method in self._methods()],
            "calibrations": self._calibrations,
            "protocol": [f"{key} = {value}" for key, value in self._protocol],
        }
        cell = "<td style='text-align:left'>"
        rows = "".join(
            f"<tr><th>{key}</th>{cell}{html.escape(', '.join(items))}</td></tr>"
            for key, items in facts.items()
        )
        return f"<p><b>Study {html.escape(self.name)}</b>: {self._grid()}</p><table>{rows}</table>"
