"""The members that a `best_of` or an ensemble could not use, because they had failed."""

from functools import lru_cache

import pandas as pd
import xarray as xr

from ensdist.analysis.caveats.caveat import Caveat
from ensdist.analysis.scores.origin import Origin
from ensdist.analysis.scores.scores import Scores
from ensdist.errors import InputError
from ensdist.phrases import count, listing
from ensdist.protocol.search.rules import all_members, members_of

_NAMED = 6


def member_caveats(scores: Scores, grid: xr.Dataset) -> list[Caveat]:
    """Name the members that the compared methods, or the choices within them, passed over."""
    if (origin := scores.origin) is None:
        return []
    records = origin.stored_manifest.methods
    compared = [name for name in map(origin.stored, scores.methods) if name in records]
    within = [member for name in compared for member in all_members(records, name)]
    choosers = [origin.shown(name) for name in (*compared, *within) if members_of(records[name])]
    if not choosers:
        return []
    try:
        rows = _passed_over(origin, grid.get("fit_seconds", grid["status"]).values.tobytes())
    except InputError:  # A cube in memory can outlive its store, and then holds only scores.
        return []
    rows = rows[rows["method"].isin(choosers) & rows["dataset"].isin(scores.datasets)]
    return [
        Caveat("members", sentence, advice="Mend the cause, and run the study with --retry-failed.")
        for sentence in _sentences(origin, rows)
    ]


@lru_cache(maxsize=4)
def _passed_over(origin: Origin, progress: bytes) -> pd.DataFrame:
    """Read the choices only once for all metrics. `progress` changes whenever a trial is run."""
    return origin.choices().dropna(subset="passed_over")


def _sentences(origin: Origin, rows: pd.DataFrame) -> list[str]:
    records, sentences = origin.manifest.methods, []
    for (method, member), own in rows.groupby(["method", "member"], sort=False):
        # An ensemble takes a tuned member's candidates one by one, and may have used the others.
        rule = records[str(method)].rule
        if rule and rule.is_ensemble and records[str(member)].tune:
            member = f"candidates of {member}"
        splits = count(len(own.drop_duplicates(["dataset", "repeat", "fold"])), "split")
        datasets = listing(own["dataset"].unique(), most=_NAMED)
        sentences.append(
            f"{method} passed over {member} in {splits} of {datasets}, because of a failure: "
            f"{own['passed_over'].mode()[0].rstrip('.')}."
        )
    return sentences
