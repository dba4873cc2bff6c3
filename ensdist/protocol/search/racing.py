"""Giving up a candidate that falls behind on its first inner split, which saves its other fits.

Candidates run in stages of 4, 4, 8, 16 and so on. One goes on only if its first score is as good
as the second best of the stages before. So its fate depends neither on the order in which workers
finish, nor on how many candidates come after it.
"""

from collections.abc import Mapping, Sequence

_FIRST_STAGE = 4


def stage_start(index: int) -> int:
    """The number of candidates in the stages before that of the candidate with this index.

    >>> [stage_start(index) for index in (0, 3, 4, 7, 8, 15, 16)]
    [0, 0, 4, 4, 8, 8, 16]
    """
    return 0 if index < _FIRST_STAGE else 2 ** (index.bit_length() - 1)


def score_to_reach(
    earlier: Sequence[int], first_scores: Mapping[int, float], direction: str
) -> float | None:
    """The first score that a candidate needs, after these. None lets it go on with any.

    >>> score_to_reach([-1, 0, 1, 2], {-1: 0.8, 0: 0.9, 2: 0.7, 3: 1.0}, "higher")
    0.8
    """
    scores = [first_scores[position] for position in earlier if position in first_scores]
    return sorted(scores, reverse=direction == "higher")[1] if len(scores) > 1 else None


def is_behind(score: float | None, to_reach: float | None, direction: str) -> bool:
    """Whether a candidate with this first score is given up."""
    if score is None or to_reach is None:
        return False
    return score < to_reach if direction == "higher" else score > to_reach
