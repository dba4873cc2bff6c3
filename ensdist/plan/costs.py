"""How long a fit takes: a guess from the data's size, corrected by every fit that is timed."""

import math
from collections import defaultdict

from ensdist.store.manifest import Manifest

#: Rough fits to the times in `paper-results`: for each tree, and for each of its rows x features x
#: levels of depth.
_SECONDS_PER_TREE, _SECONDS_PER_STEP = 6e-5, 0.45e-9
#: The steps' cost relative to bagging. A user's estimator counts as `None`.
_WEIGHTS = {"Rot": 3.0, "Rotb": 1.5, "Swt": 1.8, "RF": 0.6, "Logb": 0.5, "AdSt": 0.2, None: 4.0}


class Costs:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        #: (dataset, method) to [seconds, fits].
        self._timed: dict[tuple[str, str], list[float]] = defaultdict(lambda: [0.0, 0.0])
        #: Method to [seconds, seconds that were guessed].
        self._bias: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])

    def observe(self, dataset: str, method: str, seconds: float, fits: int = 1) -> None:
        self._timed[dataset, method][0] += seconds
        self._timed[dataset, method][1] += fits
        self._bias[method][0] += seconds
        self._bias[method][1] += fits * self._guess(dataset, method)

    def is_timed(self, dataset: str, method: str) -> bool:
        return (dataset, method) in self._timed

    def seconds(self, dataset: str, method: str) -> float:
        if self.is_timed(dataset, method):
            seconds, fits = self._timed[dataset, method]
            return seconds / fits
        seconds, guessed = self._bias.get(method, (1.0, 1.0))
        return self._guess(dataset, method) * seconds / guessed

    def _guess(self, dataset: str, method: str) -> float:
        data, record = self._manifest.datasets[dataset], self._manifest.methods[method]
        width = min(data.width, self._manifest.protocol["max_features"] or data.width)
        is_builtin = record.base != "none"
        trees = record.params.get("n_estimators", 1) if is_builtin else 100
        weight = _WEIGHTS.get(record.origin if is_builtin else None, 1.0)
        steps = data.rows * math.log2(data.rows) * width
        return 0.002 + trees * (_SECONDS_PER_TREE + _SECONDS_PER_STEP * weight * steps)
