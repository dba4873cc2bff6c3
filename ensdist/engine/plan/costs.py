"""What fits cost: how many a unit takes, how long each lasts, and how much is stored of them.

A time is first guessed from the size of the data, and then corrected by every fit that is timed.
"""

import math
from collections import defaultdict
from collections.abc import Iterable

from ensdist.models.algorithms import ALGORITHMS
from ensdist.store.schema.manifest import Manifest
from ensdist.tasks import TASKS

#: Fitted roughly to the times in `paper-results`: seconds for each tree, and for each of its
#: rows x features x levels of depth.
_SECONDS_PER_TREE, _SECONDS_PER_STEP = 6e-5, 0.45e-9
#: A method that is not built on ensdist's trees counts as this many trees. A user's estimator
#: counts as this many times as costly as bagging.
_OTHER_TREES, _OWN_COST = 100, 4.0
_BYTES_PER_NUMBER = 8


class Costs:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        #: (dataset, method) to [seconds, fits].
        self._timed: dict[tuple[str, str], list[float]] = defaultdict(lambda: [0.0, 0.0])
        #: Method to [seconds, seconds that were guessed].
        self._bias: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])

    def fits_per_candidate(self, dataset: str) -> int:
        has_holdout = self._manifest.datasets[dataset].splits.has_holdout
        return 1 if has_holdout else self._manifest.protocol["inner_folds"]

    def fits_per_trial(self, dataset: str) -> int:
        """Without a holdout, a calibrator needs the inner fits too."""
        inner = self.fits_per_candidate(dataset)
        return 1 + inner if inner > 1 and self._is_calibrated(dataset) else 1

    def bytes_per_candidate(self, dataset: str) -> int:
        """The size of a prediction for every row, as an ensemble keeps it of each candidate."""
        record = self._manifest.datasets[dataset]
        return record.rows * max(len(record.classes), 1) * _BYTES_PER_NUMBER

    def bytes_per_trial(self, dataset: str) -> int:
        """The size of a prediction for the test rows and the rows that calibrators learn from."""
        splits = self._manifest.datasets[dataset].splits
        share = splits.test_ratio / (1 + splits.test_ratio)
        if splits.has_holdout:
            holdout = self._manifest.protocol["holdout"]
            share = holdout + (1 - holdout) * share
        elif self._is_calibrated(dataset):
            share = 1.0
        return round(share * self.bytes_per_candidate(dataset))

    def observe(self, dataset: str, method: str, seconds: float, fits: int = 1) -> None:
        self._timed[dataset, method][0] += seconds
        self._timed[dataset, method][1] += fits
        self._bias[method][0] += seconds
        self._bias[method][1] += fits * self._guess(dataset, method)

    def is_timed(self, dataset: str, method: str) -> bool:
        return (dataset, method) in self._timed

    def untimed(self, methods: Iterable[str]) -> list[str]:
        """Of these methods, list the user's own that no fit has been timed for."""
        own = (name for name in dict.fromkeys(methods) if self._manifest.methods[name].is_own)
        return [name for name in own if name not in self._bias]

    def seconds(self, dataset: str, method: str) -> float:
        """The expected time of one fit."""
        if self.is_timed(dataset, method):
            seconds, fits = self._timed[dataset, method]
            return seconds / fits
        seconds, guessed = self._bias.get(method, (1.0, 1.0))
        return self._guess(dataset, method) * seconds / guessed

    def _is_calibrated(self, dataset: str) -> bool:
        applicable = TASKS[self._manifest.datasets[dataset].task].calibrations
        return any(name != "none" and name in applicable for name in self._manifest.calibrations)

    def _guess(self, dataset: str, method: str) -> float:
        data, record = self._manifest.datasets[dataset], self._manifest.methods[method]
        width = self._manifest.max_features(dataset) or data.width
        trees = _OTHER_TREES if record.base == "none" else record.params.get("n_estimators", 1)
        if record.rule and record.rule.kind != "default":
            trees = 0  # nothing is fitted
        algorithm = None if record.is_own else ALGORITHMS.get(record.origin)
        steps = data.rows * math.log2(data.rows) * width
        weight = algorithm.cost if algorithm else _OWN_COST
        return 0.002 + trees * (_SECONDS_PER_TREE + _SECONDS_PER_STEP * weight * steps)
