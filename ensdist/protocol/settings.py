"""The `[protocol]` table of a study, and the seeds that follow from it."""

import hashlib
import json
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Protocol(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    trees: int = Field(200, ge=1, le=10_000)
    repeats: int = Field(10, ge=1, le=1_000)
    folds: int = Field(5, ge=2, le=100)
    holdout: float = Field(0.2, ge=0, lt=1)
    #: The signal-to-noise filter keeps this many features; 0 keeps all.
    max_features: int = Field(100, ge=0)
    #: "all" ranks features on every row, test rows included.
    selection: Literal["fold", "all"] = "fold"
    seed: int = 0

    def filters(self, width: int) -> bool:
        """Whether the filter drops any of this many features."""
        return 0 < self.max_features < width


def derive_seed(seed: int, *coordinates: str | int) -> int:
    """A 31-bit seed for one place in the grid.

    It depends on names, not positions, so that order, batching and later additions to a study
    change no number.

    >>> derive_seed(0, "wdbc", "RF", 0, 0) == derive_seed(0, "wdbc", "RF", 0, 1)
    False
    """
    digest = hashlib.sha256(json.dumps([seed, *coordinates]).encode()).digest()
    return int.from_bytes(digest[:4], "big") >> 1
