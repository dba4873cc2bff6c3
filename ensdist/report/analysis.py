"""What a report is about: a source, the user's choices, and the comparisons that follow."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd
import xarray as xr

from ensdist import stats, store
from ensdist.errors import InputError
from ensdist.stats.bayes import choose_rope
from ensdist.stats.comparison import Test
from ensdist.stats.folds import FoldTest, usable_fold_test
from ensdist.stats.gaps import IncompleteError
from ensdist.stats.grid import KNOWN_METRICS, metric_names
from ensdist.stats.selection import Selection
from ensdist.store.manifest import Failure, Manifest
from ensdist.tables import open_scores
from ensdist.tables.means import HEADINGS
from ensdist.tables.scores import Comparisons

#: Bytes of one dataset's predictions up to which they are read in one go, not method by method.
_LOAD_AT_ONCE = 32_000_000


@dataclass(frozen=True, eq=False)
class Analysis:
    """Each part is computed when first needed, and raises `InputError` if it does not apply."""

    source: store.StoreLike
    selection: Selection = field(default_factory=Selection)
    test: Test | None = None
    alpha: float | None = None
    fold_test: FoldTest | None = None
    control: str | None = None
    rope: float | None = None
    #: Why metrics are missing from `main` and `further`.
    skipped: list[str] = field(default_factory=list, init=False)

    @cached_property
    def grid(self) -> xr.Dataset:
        return open_scores(self.source)

    @cached_property
    def manifest(self) -> Manifest | None:
        """None for a table of scores."""
        return store.read_manifest(self.source) if store.is_store(self.source) else None

    @cached_property
    def failures(self) -> list[Failure]:
        return store.read_failures(self.source) if self.manifest else []

    @cached_property
    def lead(self) -> stats.Comparison:
        """The comparison that the findings start with."""
        return self._compare(self.selection)

    @cached_property
    def main(self) -> Comparisons:
        """The paper's three metrics, those that `rescore` added, and the lead's."""
        added = self.manifest.added_metrics if self.manifest else ()
        return self._compare_all({*HEADINGS, *added, self.lead.scores.metric})

    @cached_property
    def further(self) -> Comparisons:
        """Our other metrics, which get one table."""
        return self._compare_all(KNOWN_METRICS.keys() - {metric for _, metric in self.main})

    @cached_property
    def needs_correcting(self) -> bool:
        """Whether wins are decided by the paper's t-test, where the corrected one can be had."""
        tests = [usable_fold_test(self.lead.scores, test) for test in (self.fold_test, "corrected")]
        return tests == ["paired", "corrected"]

    @cached_property
    def rivals(self) -> pd.DataFrame:
        if self.control is None:
            raise InputError("No control was named. Name your method with --control.")
        return stats.against_control(
            self.lead.scores,
            control=self.control,
            test=self.test,
            alpha=self.alpha,
            fold_test=self.fold_test,
        )

    @cached_property
    def calibration_effects(self) -> dict[tuple[str, str], pd.DataFrame]:
        keys = [key for key in self.main if key[0] != "none"] or [*self.main]
        return {
            key: stats.calibration_effect(self.grid, alpha=self.alpha, **self.selection_of(*key))
            for key in keys
        }

    @cached_property
    def from_predictions(self) -> dict[str, pd.DataFrame]:
        """`reliability` and, given repeats, `bias_variance` by dataset, one dataset at a time."""
        repeats, scores = self.require_manifest().protocol["repeats"], self.lead.scores
        summaries = [stats.reliability, stats.bias_variance] if repeats > 1 else [stats.reliability]
        tables: dict[str, dict[str, pd.DataFrame]] = defaultdict(dict)
        for dataset in scores.datasets:
            if not store.has_predictions(self.source, dataset):
                continue
            predictions = store.open_predictions(self.source, dataset)[["y", "fold", "proba"]]
            if predictions.nbytes < _LOAD_AT_ONCE:
                predictions.load()
            for summarise in summaries:
                tables[summarise.__name__][dataset] = summarise(predictions, methods=scores.methods)
        if not tables:
            raise InputError("This store holds scores only. Run the study to get its predictions.")
        frames = {name: pd.concat(parts, names=["dataset"]) for name, parts in tables.items()}
        for frame in frames.values():
            frame.attrs["n_asked"] = scores.n_asked
        return frames

    def require_manifest(self) -> Manifest:
        if self.manifest is None:
            raise InputError("This needs a store: a table holds only scores.")
        return self.manifest

    def check(self) -> None:
        """Refuse a bad option. A store with too little finished is no mistake, and is reported."""
        try:
            scores = self.lead.scores
        except IncompleteError:
            if self.manifest is None or self.selection.get("missing"):
                raise
            return
        if self.rope is not None:
            choose_rope(scores, self.rope)
        if self.control is not None:
            scores.position(self.control)

    def selection_of(self, calibration: str, metric: str) -> Selection:
        """The user's choices for another metric. A direction that was given is the lead's alone."""
        is_lead = metric == self.lead.scores.metric
        lower = self.selection.get("lower_is_better") if is_lead else None
        return self.selection | Selection(
            metric=metric, calibration=calibration, lower_is_better=lower
        )

    def _compare(self, selection: Selection) -> stats.Comparison:
        scores = stats.select_scores(self.grid, **selection)
        return stats.compare(scores, test=self.test, alpha=self.alpha, fold_test=self.fold_test)

    def _compare_all(self, metrics: Collection[str]) -> Comparisons:
        comparisons = {}
        for calibration in self.grid["calibration"].values.tolist():
            for metric in filter(metrics.__contains__, metric_names(self.grid)):
                try:
                    result = self._compare(self.selection_of(calibration, metric))
                except InputError as error:
                    self.skipped.append(f"{metric} ({calibration}) is left out. {error}")
                else:
                    comparisons[calibration, metric] = result
        return comparisons
