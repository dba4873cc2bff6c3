"""The manifest: the study that a store holds, as it was resolved, with digests of data and code.

These are plain JSON records. Nothing in them is ever imported or run.
"""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from ensdist.phrases import count
from ensdist.protocol import Protocol, SplitsRecord
from ensdist.protocol.search.rules import Rule
from ensdist.store.files.location import RECORDS
from ensdist.tasks import TaskName

MANIFEST = f"{RECORDS}/manifest.json"
NO_MANIFEST = (
    "Only it says what the scores are of. Restore it from a copy, or run the study into a new "
    "store."
)
FORMAT_VERSION = 3


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class DatasetRecord(Record):
    #: A digest of the values, labels and groups as they were read.
    fingerprint: str
    rows: int
    features: int
    #: Features after one-hot encoding, before the filter.
    width: int
    #: Label to count, in the order of the probability columns. Empty for regression.
    classes: dict[str, int]
    missing: int
    grouped: bool
    source: str
    #: File name to checksum; empty for data that came from memory.
    checksums: dict[str, str]
    citation: str
    #: A digest of the columns' names, which only `raw` methods see. Empty if it is not known.
    names: str = ""
    splits: SplitsRecord
    task: TaskName = "classification"
    #: The dataset's own filter, in place of the protocol's. Ask `Manifest.max_features`.
    max_features: int | None = None
    is_sparse: bool = False
    #: The number of groups; 0 if there are none, or it is not known.
    groups: int = 0
    #: Its entry in the study, with a relative path, by which another study can ask for the same
    #: data. Empty for data from memory.
    entry: dict[str, Any] = {}
    #: Findings in the data that limit any conclusion, such as a column that gives the target away.
    warnings: list[str] = []
    #: A digest that copies of the data share, in any order of rows. Empty if it is not known.
    content: str = ""
    #: Whether all of its results are known to have had the correction "levels".
    levels_corrected: bool = False

    @property
    def may_mistake_levels(self) -> bool:
        """Whether its results may lack that correction, which needs a column of three values."""
        return not self.levels_corrected and self.width > self.features


class Reuse(Record):
    """Where a method's results were copied from."""

    #: The name of the study that they were run in.
    study: str
    versions: dict[str, str]
    machine: str


class MethodRecord(Record):
    algorithm: str
    base: str
    #: A built-in algorithm's name, or where a user's estimator came from.
    origin: str
    params: dict[str, Any]
    #: A parameter to its values, to a range {low, high, log} or to {distribution: its name}; or
    #: a list of such spaces.
    tune: dict[str, Any] | list[dict[str, Any]]
    #: Whether the method sees the columns without imputation, encoding and filter.
    raw: bool
    #: A digest of the code: the user's source and libraries, or the built-in trees' revision.
    code: str
    #: What its probabilities are made from.
    output: Literal["predict_proba", "decision_function", "predict"] = "predict_proba"
    #: The candidates that each search tries; 0 if it is not tuned.
    candidates: int = 0
    #: Whether the study gave it as an `estimator`, and not by a built-in label.
    is_own: bool = False
    #: The numbers of members at which it is sure to have been scored.
    sizes: list[int] = []
    #: The files that a user's estimator has read, each with a digest, and those that it wrote.
    files: dict[str, str] = {}
    reused: Reuse | None = None
    #: The names in `algorithms.corrections` that concern the method, and that its trials have had.
    corrections: list[str] = []
    #: By dataset, what is wrong with trials that an earlier ensdist is known to have misscored.
    faults: dict[str, str] = {}
    #: How it derives from other methods or from a file. None if it is simply tuned and fitted.
    rule: Rule | None = None
    #: The default values of its tuned parameters, as far as a fit with the defaults has shown.
    defaults: dict[str, Any] = {}


class LastRun(Record):
    """The part of a store that its latest study asked for."""

    #: Each dataset with its number of repeats.
    datasets: dict[str, int]
    methods: list[str]
    #: The study's own `repeats`. The manifest's protocol has the most that were ever run.
    repeats: int


class Manifest(Record):
    format: int = FORMAT_VERSION
    name: str
    #: The study's `[protocol]` and `[analysis]` tables as they were resolved. Every key is there,
    #: so no default has a say in how a store is read.
    protocol: dict[str, Any]
    analysis: dict[str, Any]
    datasets: dict[str, DatasetRecord]
    #: Datasets that the study asks for and that were skipped.
    unavailable: list[str]
    methods: dict[str, MethodRecord]
    #: The calibrations under which every finished trial has been scored.
    calibrations: list[str]
    #: Name to `module:function` of the metrics that the study or `rescore` added.
    added_metrics: dict[str, str] = {}
    #: Of those, the ones that the study lists, each with a digest of its code and direction.
    metric_code: dict[str, str] = {}
    #: Library name to version, at the latest run.
    versions: dict[str, str]
    #: The processor of the machine that started the latest run.
    machine: str = ""
    #: The digests of the added metrics that the study does not list, where they are known.
    rescored_code: dict[str, str] = {}
    #: None if the latest study asked for all that the store holds.
    last_run: LastRun | None = None

    @property
    def tasks(self) -> set[TaskName]:
        return {record.task for record in self.datasets.values()}

    @property
    def settings(self) -> Protocol:
        return Protocol(**self.protocol)

    def max_features(self, dataset: str) -> int:
        """How many features the filter keeps of a dataset; 0 if it drops none."""
        record = self.datasets[dataset]
        limit = (
            self.protocol["max_features"] if record.max_features is None else record.max_features
        )
        return limit if limit < record.width else 0


class Failure(Record):
    """A trial that gave no score, and why."""

    dataset: str
    method: str
    algorithm: str
    base: str
    repeat: int
    fold: int
    #: "stopped": not tried, because the method's first trials on this dataset all failed.
    reason: Literal["exception", "crash", "timeout", "memory", "stopped"]
    message: str
    traceback: str = ""


def count_datasets(present: int, unavailable: Sequence[str]) -> str:
    """Count datasets in words, and name those that were skipped.

    >>> count_datasets(18, ["smk-can"])
    '18 of 19 datasets (unavailable: smk-can)'
    """
    if not unavailable:
        return count(present, "dataset")
    asked = present + len(unavailable)
    return f"{present} of {asked} datasets (unavailable: {', '.join(unavailable)})"
