"""From an entry of a study's `datasets` to a `Dataset`.

`expand` turns the entry into one `DatasetSpec` a dataset, reading no data. `load` gets the spec's
`Table` from a file, the catalog, OpenML or memory, then assembles features and labels from it.
`describe` gives a `Reference`, which is enough to plan with, and loads the dataset on demand.
"""

from ensdist.datasets.catalog import PAPER_DATASETS
from ensdist.datasets.dataset import Dataset
from ensdist.datasets.demo import DEMO_DATASETS
from ensdist.datasets.entries import NAMED_SETS, expand
from ensdist.datasets.layout import Layout
from ensdist.datasets.loading import load
from ensdist.datasets.plain import read_table
from ensdist.datasets.reference import Reference, check_width, describe
from ensdist.datasets.spec import DatasetSpec

__all__ = [
    "DEMO_DATASETS",
    "NAMED_SETS",
    "PAPER_DATASETS",
    "Dataset",
    "DatasetSpec",
    "Layout",
    "Reference",
    "check_width",
    "describe",
    "expand",
    "load",
    "read_table",
]
