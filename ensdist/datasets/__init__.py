"""From an entry of a study's `datasets` to a `Dataset`.

`expand` turns the entry into one `DatasetSpec` a dataset, reading no data. `load` gets the spec's
`Table` from a file, the catalog, OpenML or memory, then assembles features and labels from it.
"""

from ensdist.datasets.catalog import PAPER_DATASETS
from ensdist.datasets.dataset import Dataset
from ensdist.datasets.demo import DEMO_DATASETS
from ensdist.datasets.entries import expand
from ensdist.datasets.loading import load, read_table
from ensdist.datasets.spec import DatasetSpec

__all__ = [
    "DEMO_DATASETS",
    "PAPER_DATASETS",
    "Dataset",
    "DatasetSpec",
    "expand",
    "load",
    "read_table",
]
