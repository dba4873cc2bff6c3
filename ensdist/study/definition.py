"""A study as its author states it. Making one checks its form, and reads no data."""

import html
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from dask.utils import parse_bytes
from pydantic import BaseModel, ConfigDict, Field, field_validator

from ensdist.cube import CALIBRATIONS, PAPER_METHODS
from ensdist.datasets import DEMO_DATASETS, PAPER_DATASETS, DatasetSpec, expand
from ensdist.errors import InputError, suggest
from ensdist.methods import Method, MethodSpec, resolve
from ensdist.phrases import count
from ensdist.protocol import Protocol
from ensdist.study.validation import at, validated

MAX_TRIALS = 5_000_000
_DATASET_SETS = {"paper": PAPER_DATASETS, "demo": DEMO_DATASETS}


class Limits(BaseModel):
    """What one fit may use. It is no part of a trial's identity: raising it makes nothing stale."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    seconds: float | None = Field(default=None, gt=0)
    #: Bytes, of the whole process that fits.
    memory: int | None = None

    @field_validator("memory", mode="before")
    @classmethod
    def _parse_size(cls, size: Any) -> int | None:
        try:
            n_bytes = None if size is None else parse_bytes(size)
        except (ValueError, TypeError, AttributeError):
            raise ValueError('write a size, such as "4GB"') from None
        if n_bytes is not None and n_bytes < 10**6:
            raise ValueError('write a size with its unit, such as "4GB"')
        return n_bytes


class Analysis(BaseModel):
    """The defaults of `compare`, `report` and `explore` for this study's store."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    alpha: float = Field(default=0.05, gt=0, lt=1)
    fold_test: Literal["corrected", "paired"] = "corrected"


class Study:
    """Datasets and methods under one protocol. The arguments are the keys of a study file.

    Parameters
    ----------
    datasets
        A list of catalog names, paths and dicts, or a mapping of names to DataFrames (whose last
        column is the target), `(X, y)` pairs and dicts.
    methods
        A list of built-in labels, classifiers and dicts, or a mapping of names to any of those.
        "paper" stands for the paper's 20.
    calibrations
        Any of "none", "isotonic" and "platt".
    protocol, limits, analysis
        Dicts, as in the study file.
    name
        The title of the report.
    folder
        What paths are relative to; by default the working directory.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> Study({"wine": load_wine(return_X_y=True)}, ["RF", GaussianNB()], protocol={"repeats": 2})
    <Study 'study': 1 dataset x 2 methods x 2 repeats x 5 folds = 20 trials>
    """

    def __init__(
        self,
        datasets: Sequence[Any] | Mapping[str, Any],
        methods: Sequence[Any] | Mapping[str, Any] = ("paper",),
        *,
        calibrations: Sequence[str] = ("none", "isotonic"),
        protocol: Mapping[str, Any] | None = None,
        limits: Mapping[str, Any] | None = None,
        analysis: Mapping[str, Any] | None = None,
        name: str = "study",
        folder: str | os.PathLike[str] = ".",
    ) -> None:
        if not isinstance(name, str) or not name:
            raise InputError(f"name = {name!r} is not allowed: it should be some text.")
        self.name = name
        with at("[protocol]"):
            self._protocol = validated(Protocol, {} if protocol is None else protocol)
        with at("[limits]"):
            self._limits = validated(Limits, {} if limits is None else limits)
        with at("[analysis]"):
            self._analysis = validated(Analysis, {} if analysis is None else analysis)
        self._folder = Path(folder).absolute()
        self._calibrations = _calibrations(calibrations)
        self._datasets = _datasets(datasets, self._folder)
        self._method_specs = _method_specs(methods)
        self._check_whole(self._methods())

    def _methods(self) -> list[Method]:
        """Resolved anew for each run, so that it sees the user's files as they are by then."""
        methods = []
        for place, spec in self._method_specs:
            with at(place):
                methods.append(resolve(spec, self._folder, self._protocol.trees))
        return methods

    def _check_whole(self, methods: Sequence[Method]) -> None:
        _refuse_repeats("datasets", (spec.name for spec in self._datasets))
        _refuse_repeats("methods", (method.name for method in methods))
        if self._n_trials > MAX_TRIALS:
            raise InputError(
                f"the study has {self._n_trials:,} trials, and the limit is {MAX_TRIALS:,}. "
                "Split it by datasets into several stores."
            )
        if self._protocol.holdout:
            return
        if needy := [name for name in self._calibrations if name != "none"]:
            raise InputError(
                f"[protocol]: holdout = 0 leaves no rows to learn the {needy[0]} calibration on. "
                'Raise it, or set calibrations = ["none"].'
            )
        if tuned := [method for method in methods if method.tune]:
            raise InputError(
                f"[protocol]: holdout = 0 leaves no rows to tune {tuned[0].name} on. Raise it, or "
                f"fix {' and '.join(tuned[0].tune)} in the method's `params`."
            )

    @property
    def _n_trials(self) -> int:
        n_splits = self._protocol.repeats * self._protocol.folds
        return len(self._datasets) * len(self._method_specs) * n_splits

    def _grid(self) -> str:
        sizes = {
            "dataset": len(self._datasets),
            "method": len(self._method_specs),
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


def _entries(key: str, entries: Any) -> list[tuple[str, str | None, Any]]:
    """The place, the name (if a mapping gave one) and the value of each entry of a list."""
    if isinstance(entries, Mapping) and entries:
        return [(f"{key}[{name!r}]", name, entry) for name, entry in entries.items()]
    if isinstance(entries, list | tuple) and entries:
        return [(f"{key}, entry {i}", None, entry) for i, entry in enumerate(entries, start=1)]
    raise InputError(f"`{key}` should be a list with at least one entry, not {entries!r:.80}.")


def _calibrations(names: Sequence[str]) -> list[str]:
    for place, _, name in _entries("calibrations", names):
        if name not in CALIBRATIONS:
            hint = suggest(str(name), CALIBRATIONS)
            raise InputError(f"{place}: there is no calibration {name!r}. {hint}")
    return list(dict.fromkeys(names))


def _datasets(entries: Any, folder: Path) -> list[DatasetSpec]:
    specs = []
    for place, name, entry in _entries("datasets", entries):
        with at(place):
            if name is not None:
                entry = {"name": name, **_dataset_fields(entry)}
            if isinstance(entry, str | Path):
                for each in _DATASET_SETS.get(str(entry), [entry]):
                    specs += expand(each, folder)
            elif hasattr(entry, "shape") or isinstance(entry, tuple):
                raise InputError("data in memory needs a name: pass datasets={'name': data}.")
            else:
                specs += expand(validated(DatasetSpec, entry), folder)
    return specs


def _dataset_fields(entry: Any) -> Mapping[str, Any]:
    if isinstance(entry, dict):
        return entry
    if isinstance(entry, DatasetSpec):
        return {key: getattr(entry, key) for key in entry.model_fields_set - {"name"}}
    if isinstance(entry, tuple) and len(entry) == 2:
        return {"data": entry[0], "y": entry[1]}
    return {"path": entry} if isinstance(entry, str | Path) else {"data": entry}


def _method_specs(entries: Any) -> list[tuple[str, MethodSpec]]:
    specs = []
    for place, name, entry in _entries("methods", entries):
        if isinstance(entry, str) and entry == "paper":
            specs += [(place, MethodSpec(method=label)) for label in PAPER_METHODS]
            continue
        if not isinstance(entry, dict):
            is_label = isinstance(entry, str) and ":" not in entry
            entry = {"method" if is_label else "estimator": entry}
        with at(place):
            specs.append((place, validated(MethodSpec, {"name": name, **entry})))
    return specs


def _refuse_repeats(key: str, names: Iterable[str]) -> None:
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise InputError(f"`{key}` has {times} entries named {name!r}. Give each its own `name`.")
