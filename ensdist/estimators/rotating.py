"""Members that each see the features through a random rotation of their own."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np

from ensdist.estimators.averaging import average
from ensdist.estimators.committee import boost
from ensdist.estimators.ensemble import Answer, Seeds, Stages, TreeEnsemble, estimator
from ensdist.estimators.parameters import COUNT
from ensdist.trees.grower import Grower
from ensdist.trees.rotation import Rotation, draw_rotations
from ensdist.trees.tiles import LARGEST, Tiles


@estimator
class _Rotating(TreeEnsemble):
    group_size: Annotated[int, COUNT] = 3

    def _growers(self, X: np.ndarray, labels: np.ndarray, seeds: Seeds) -> Iterator[Grower]:
        """Learn the scale, then yield without end growers on new rotations, which are kept."""
        X = np.clip(X, -LARGEST, LARGEST)
        self._lowest, span = X.min(axis=0), np.ptp(X, axis=0)
        self._span = np.where(span > 0, span, 1.0)
        self._rotations: list[Rotation] = []
        columns = self._scaled_columns(X)
        for rotation in draw_rotations(columns, labels, int(self.group_size), seeds):
            self._rotations.append(rotation)
            yield self._grower(rotation.apply(columns))

    def _views(self, X: np.ndarray) -> Iterator[Tiles]:
        columns = self._scaled_columns(X)
        return (rotation.apply(columns) for rotation in self._rotations)

    def _scaled_columns(self, X: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            scaled = (np.clip(X, -LARGEST, LARGEST) - self._lowest) / self._span
        return np.ascontiguousarray(np.clip(scaled, -LARGEST, LARGEST).T)


@estimator
class RotationForest(_Rotating):
    """Rot: a tree on all rows for each rotation (Rodríguez, Kuncheva and Alonso 2006).

    A rotation turns random groups of `group_size` features to their principal axes.
    """

    def _fit(self, X: np.ndarray, labels: np.ndarray, seeds: Seeds) -> int:
        growers, weights = self._growers(X, labels, seeds), np.ones(len(X))
        self._trees = [
            next(growers).classify(labels, weights, next(seeds)) for _ in range(self.n_estimators)
        ]
        return len(self._trees)

    def _predict(self, X: np.ndarray, votes: np.ndarray, sizes: list[int]) -> Stages:
        return average(self._trees, self._views(X), votes, sizes)


@estimator
class RotBoost(_Rotating):
    """Rotb: `n_rounds` of AdaBoost for each rotation (Zhang and Zhang 2008).

    Each of these committees has one vote. `n_estimators` counts the trees of them all.
    """

    n_rounds: Annotated[int, COUNT] = 5

    def _fit(self, X: np.ndarray, labels: np.ndarray, seeds: Seeds) -> int:
        growers, self._rounds = self._growers(X, labels, seeds), int(self.n_rounds)
        self._committees = [
            boost(next(growers), labels, min(self._rounds, remaining), seeds)
            for remaining in range(self._size, 0, -self._rounds)
        ]
        return sum(len(committee.trees) for committee in self._committees)

    def _predict(self, X: np.ndarray, votes: np.ndarray, sizes: list[int]) -> Stages:
        ballots = np.eye(len(self.classes_))
        total, start = np.zeros((len(X), len(ballots))), 0
        views = zip(self._committees, self._views(X), strict=True)
        for n_full, (committee, tiles) in enumerate(views):
            # A size that is no multiple of the rounds ends within a committee, as its fit would.
            before = n_full * self._rounds
            rounds = [size - before for size in sizes if 0 < size - before < self._rounds]
            for n, shares in committee.vote_shares(tiles, votes[start:], [*rounds, self._rounds]):
                tally = total + (ballots[shares.argmax(axis=1)] if committee.trees else shares)
                if before + n in sizes:
                    yield before + n, Answer(tally / (n_full + 1))
            total, start = tally, start + len(committee.trees)
