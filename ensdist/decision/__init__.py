"""From a ranking to a decision: one dataset in depth, ensemble size, and where a method gains.

`out_of_fold` opens one dataset's predictions, which most functions here take. Results are labelled
data, and a DataFrame's `attrs["caption"]` says what it shows. `docs/decisions.md` explains them.
"""

from ensdist.decision.mistakes import confusion, hardest_rows
from ensdist.decision.predictions import out_of_fold
from ensdist.decision.roc import curves
from ensdist.decision.sizes import by_size
from ensdist.decision.thresholds import by_threshold, choose_threshold
from ensdist.decision.traits import by_trait
from ensdist.decision.uncertainty import intervals

__all__ = [
    "by_size",
    "by_threshold",
    "by_trait",
    "choose_threshold",
    "confusion",
    "curves",
    "hardest_rows",
    "intervals",
    "out_of_fold",
]
