"""Regression trees that add up to the logarithms of the classes' probabilities."""

from typing import Annotated

import numpy as np

from ensdist.estimators.ensemble import Seeds, TreeEnsemble, estimator
from ensdist.estimators.parameters import COUNT
from ensdist.trees.boosting import softmax, working_response
from ensdist.trees.tiles import Tiles, to_tiles
from ensdist.trees.tree import Tree


@estimator
class LogitBoost(TreeEnsemble):
    """Logb: Newton steps on the logistic loss (Friedman, Hastie and Tibshirani 2000).

    A member is one round: a tree of `max_depth` for each class, or a single one for two classes.
    In `predict_members` it names the class whose score it raises most.
    """

    max_depth: Annotated[int, COUNT] = 3

    _has_committee = False

    def _fit(self, X: np.ndarray, labels: np.ndarray, seeds: Seeds) -> int:
        grower = self._grower(to_tiles(X), max_depth=int(self.max_depth))
        n_classes = len(self.classes_)
        fitted_classes = [1] if n_classes == 2 else range(n_classes)
        scores = np.zeros((n_classes, len(X)))
        self._rounds = []
        for _ in range(self.n_estimators):
            proba = softmax(scores)
            trees = [
                grower.regress(*working_response(proba[label], labels, label), next(seeds))
                for label in fitted_classes
            ]
            self._rounds.append(trees)
            scores += self._step(trees, grower.tiles)
        return len(self._rounds)

    def _predict(self, X: np.ndarray, votes: np.ndarray) -> np.ndarray:
        tiles, scores = to_tiles(X), np.zeros((len(self.classes_), len(X)))
        for trees, vote in zip(self._rounds, votes, strict=True):
            step = self._step(trees, tiles)
            scores += step
            vote[:] = step.argmax(axis=0)
        return np.ascontiguousarray(softmax(scores).T)

    def _step(self, trees: list[Tree], tiles: Tiles) -> np.ndarray:
        """What a round adds to the scores, of shape (classes, rows)."""
        n_classes = len(self.classes_)
        fits = [tree.predict(tiles) for tree in trees]
        if n_classes == 2:
            return fits[0] * np.array([[-0.5], [0.5]])
        return (np.array(fits) - sum(fits) / n_classes) * ((n_classes - 1) / n_classes)
