"""The `[limits]` and `[analysis]` tables of a study. Neither is part of a trial's identity."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator


class Limits(BaseModel):
    """What one fit may use."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    seconds: float | None = Field(default=None, gt=0)
    #: Bytes, of the whole process that fits.
    memory: int | None = None

    @field_validator("memory", mode="before")
    @classmethod
    def _parse_size(cls, size: Any) -> int | None:
        from dask.utils import parse_bytes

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
    #: What every output leads with.
    metric: str | None = None
