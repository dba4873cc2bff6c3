"""What fits cost: how many a unit takes, how long each lasts, and how much is stored of them.

A time is first guessed from the size of the data, and then corrected by every fit that is timed.
"""

import math
from collections import defaultdict
from collections.abc import Iterable

from ensdist.models.algorithms import ALGORITHMS
from ensdist.protocol.search.racing import stage_start
from ensdist.store.schema.dependencies import built_in
from ensdist.store.schema.manifest import Manifest
from ensdist.tasks import TASKS

#: Fitted roughly to the times in `paper-results`: seconds for each tree, and for each of its
#: rows x features x levels of depth.
_SECONDS_PER_TREE, _SECONDS_PER_STEP = 6e-5, 0.45e-9
#: Fitted to tables of 200 to 30,000 rows. The time of a booster or a network grows like the root of
#: rows x features x classes, and doubles for regression, where it stops later.
_SECONDS_PER_ROOT, _REGRESSION_FACTOR = 1e-3, 2.0
#: Seconds for each pair of rows and each feature, with some features added for the work on a pair.
_SECONDS_PER_PAIR, _ADDED_FEATURES = 1e-9, 20
_OVERHEAD_SECONDS = 0.002
#: A user's estimator counts as this algorithm until one of its fits has been timed.
STAND_IN = "XGB"
#: An algorithm that races fits twice on an outer split and once on an inner one, which therefore
#: takes this share of the time. Of its later candidates, this share is not given up.
_RACING_FIT_SHARE, _SURVIVING_SHARE = 0.4, 0.25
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

    def of_trials(self, dataset: str, method: str, trials: int) -> float:
        """The expected time of this many outer fits, with any inner fits for their calibrators."""
        inner = (self.fits_per_trial(dataset) - 1) * self._inner_seconds(dataset, method)
        return trials * (self.seconds(dataset, method) + inner)

    def of_search(self, dataset: str, method: str, candidates: int) -> float:
        """The expected time of scoring this many candidates in one search."""
        algorithm = built_in(self._manifest.methods[method])
        if algorithm and algorithm.costly_candidates:
            candidates = min(candidates, algorithm.costly_candidates)
        per_candidate = self.fits_per_candidate(dataset)
        fits = float(candidates * per_candidate)
        if algorithm and algorithm.races:
            at_risk = sum(stage_start(index) > 0 for index in range(candidates))
            fits -= at_risk * (1 - _SURVIVING_SHARE) * (per_candidate - 1)
        return fits * self._inner_seconds(dataset, method)

    def _inner_seconds(self, dataset: str, method: str) -> float:
        """An inner fit has fewer rows than an outer one, unless it is scored on the holdout."""
        seconds, folds = self.seconds(dataset, method), self.fits_per_candidate(dataset)
        if folds == 1:
            return seconds
        return seconds * (_RACING_FIT_SHARE if self._races(method) else 1 - 1 / folds)

    def _races(self, method: str) -> bool:
        algorithm = built_in(self._manifest.methods[method])
        return algorithm is not None and algorithm.races

    def _is_calibrated(self, dataset: str) -> bool:
        applicable = TASKS[self._manifest.datasets[dataset].task].calibrations
        return any(name != "none" and name in applicable for name in self._manifest.calibrations)

    def _guess(self, dataset: str, method: str) -> float:
        data, record = self._manifest.datasets[dataset], self._manifest.methods[method]
        if record.rule and record.rule.kind != "default":
            return _OVERHEAD_SECONDS  # Nothing is fitted.
        algorithm = built_in(record) or ALGORITHMS[STAND_IN]
        columns = data.features if algorithm.takes_categories else data.width
        columns = self._manifest.max_features(dataset) or columns
        rows = data.rows / (1 + data.splits.test_ratio)
        if algorithm.has_trees:
            steps = data.rows * math.log2(data.rows) * columns
            each = _SECONDS_PER_TREE + _SECONDS_PER_STEP * algorithm.cost * steps
            return _OVERHEAD_SECONDS + record.params.get("n_estimators", 1) * each
        if algorithm.is_quadratic:
            seconds = _SECONDS_PER_PAIR * rows**2 * (columns + _ADDED_FEATURES)
        else:
            outputs = len(data.classes) if len(data.classes) > 2 else 1
            seconds = _SECONDS_PER_ROOT * math.sqrt(rows * columns * outputs)
            if data.task == "regression":
                seconds *= _REGRESSION_FACTOR
        return _OVERHEAD_SECONDS + algorithm.cost * seconds
