"""A user's own metric: checked where the study is read, and loaded where predictions are scored."""

import hashlib
import inspect
import json
import logging
import math
import pkgutil
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ensdist.cube import DIAGNOSTICS, SCORE_DIMS
from ensdist.errors import InputError, suggest
from ensdist.methods.identity import library_versions
from ensdist.methods.objects import Survey, unpickle
from ensdist.methods.process import left_as_found, seed_generators
from ensdist.methods.resolving import find_code
from ensdist.methods.sources import Source, importable
from ensdist.metrics import Metric, Predicted
from ensdist.metrics.scores import Labels
from ensdist.metrics.table import Direction

log = logging.getLogger(__name__)

_KEYS = ("function", "name", "direction")
#: The first metrics' names are taken. Those of later ones were free, and stay a user's to take.
_TAKEN = {"acc", "auc", "rms", "log_loss", "balanced_acc", "ece", "status", "method", "records"}
_TAKEN |= {*SCORE_DIMS, *(diagnostic.name for diagnostic in DIAGNOSTICS)}
_PROBE_ROWS = 120


class MetricError(InputError):
    """A user's metric cannot be imported, or fails on the predictions."""


@dataclass(frozen=True, eq=False)
class OwnMetric:
    name: str
    direction: Direction
    #: Where it came from: "module:function" or "file.py:function".
    reference: str
    #: A digest of its code.
    code: str
    #: A pickle of the function, or of a reference that `sources` make importable.
    pickled: bytes
    sources: Mapping[str, Source]
    #: Installed distributions that a worker must have, with their versions.
    libraries: Mapping[str, str]

    @property
    def title(self) -> str:
        return self.name

    def load(self) -> Metric:
        """Import the user's code. The metric raises `MetricError`, and is not for threads."""
        function = _load(self.reference, self.pickled, tuple(self.sources.items()))
        return Metric(self.name, self.title, self.direction, function)


def resolve_metric(entry: Any, folder: Path) -> OwnMetric:
    """Check a reference, a function, or a table with `function`, `name` and `direction`.

    Without a direction, the function is run here, on made-up predictions, to see which way the
    right ones score.
    """
    table = dict(entry) if isinstance(entry, Mapping) else {"function": entry}
    for key in table.keys() - _KEYS:
        raise InputError(f"A metric has no key {key!r}. {suggest(str(key), _KEYS)}")
    function, name, direction = (table.get(key) for key in _KEYS)
    sources: dict[str, Source] = {}
    installed: set[str] = set()
    if isinstance(function, str):
        reference = function
        try:
            function, sources, installed = find_code(reference, folder)
        except InputError as error:
            raise MetricError(f"Metric {reference}: {error}") from None
    elif callable(function):
        own_name = getattr(function, "__name__", type(function).__name__)
        reference = f"{function.__module__}:{own_name}"
    else:
        raise InputError(
            f"{entry!r:.80} is not a metric. Give a function, 'file.py:function', or a table "
            "with one of these as `function`."
        )
    name = _checked_name(name or re.split(r"[:.]", reference)[-1])
    survey = Survey(function)
    try:
        pickled = survey.pickle()
    except Exception as error:
        raise MetricError(
            f"Metric {reference} cannot be sent to the workers ({error}). Put it in a file, and "
            "give 'file.py:function'."
        ) from error
    if direction is None:
        loaded = _load(reference, pickled, tuple(sources.items()))
        direction = _observed_direction(loaded, reference)
        log.warning(
            "Metric %s: %s is taken as better, since right predictions score %s than wrong ones. "
            'To state it, write { function = "%s", direction = "%s" }.',
            *(name, direction, direction, reference, direction),
        )
    elif direction not in ("higher", "lower"):
        raise InputError(
            f'Metric {reference}: `direction` is "higher" or "lower", not {direction!r}.'
        )
    identity = [survey.digest, {module: source.text for module, source in sources.items()}]
    code = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()
    libraries = library_versions(installed | survey.installed)
    return OwnMetric(name, direction, reference, code, pickled, sources, libraries)


def _checked_name(name: Any) -> str:
    is_word = isinstance(name, str) and re.fullmatch(r"[A-Za-z]\w{0,63}", name, re.ASCII)
    if not is_word or name.lower() in _TAKEN:
        raise InputError(
            f"{name!r} cannot name a new metric: it is taken, or is more than letters, digits and "
            "underscores. Give another as `name`, or with --name."
        )
    return name


def _observed_direction(
    function: Callable[[Labels, Predicted], float], reference: str
) -> Direction:
    """The way that the metric moves, without ever turning back, as more predictions are right."""
    for n_classes in range(2, 21):
        y = np.arange(_PROBE_ROWS) % n_classes
        with suppress(MetricError):  # it may be made for a certain number of classes
            scores = [function(y, _made_up(y, n_classes, right)) for right in (0.2, 0.5, 0.7, 1)]
            steps = np.diff(scores)
            if steps.any() and ((steps >= 0).all() or (steps <= 0).all()):
                return "higher" if steps.sum() > 0 else "lower"
            break
    raise MetricError(
        f"Metric {reference} does not show whether higher or lower is better: on made-up "
        "predictions it fails, or does not move one way as more of them are right. Write "
        f'{{ function = "{reference}", direction = "higher" }}, or "lower".'
    )


def _made_up(y: Labels, n_classes: int, share_right: float) -> Predicted:
    said = np.where(np.arange(len(y)) < share_right * len(y), y, (y + 1) % n_classes)
    return Predicted(0.98 * np.eye(n_classes)[said] + 0.02 / n_classes)


@lru_cache(maxsize=64)
def _load(
    reference: str, pickled: bytes, sources: tuple[tuple[str, Source], ...]
) -> Callable[[Labels, Predicted], float]:
    modules: dict[str, ModuleType] = {}
    try:
        with left_as_found(), importable(dict(sources), modules):
            function = unpickle(pickled)
            function = pkgutil.resolve_name(function) if isinstance(function, str) else function
    except (Exception, SystemExit) as error:
        raise MetricError(
            f"Metric {reference} cannot be imported ({error!r}). Mend the name or the file."
        ) from error

    def score(y: Labels, predicted: Predicted) -> float:
        try:
            with left_as_found(), importable(dict(sources), modules):
                seed_generators(0)
                value = _call(function, y, predicted)
        except (Exception, SystemExit) as error:
            raise MetricError(
                f"Metric {reference} failed ({error!r}). It is called with labels {y.shape} and "
                f"probabilities {predicted.proba.shape}, and should return one number."
            ) from error
        return value if math.isfinite(value) else math.nan

    return score


def _call(function: Callable[..., Any], y: Labels, predicted: Predicted) -> float:
    """With the probabilities; if it rejects two columns, with the positive class's alone."""
    extras = {"labels": predicted.labels, "scores": predicted.ranking}
    wanted = {key: extras[key].copy() for key in _keywords(function) if key in extras}
    try:
        return float(function(y.copy(), predicted.proba.copy(), **wanted))
    except ValueError:
        if predicted.proba.shape[1] != 2:
            raise
        return float(function(y.copy(), predicted.proba[:, 1].copy(), **wanted))


def _keywords(function: Callable[..., Any]) -> list[str]:
    """Its keyword-only parameters that have no default."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # a compiled function
        return []
    return [p.name for p in parameters if p.kind is p.KEYWORD_ONLY and p.default is p.empty]
