"""Statistics of scores: free functions of a cube, a slice of one, or a DataFrame.

`compare` answers the usual question. `select_scores` documents the keywords that all share, and
`docs/statistics.md` says which test to use when. Results are labelled data, and a DataFrame's
`attrs["caption"]` names its test, alpha and N.
"""

from ensdist.stats.analysis import caveats
from ensdist.stats.bayes import bayesian_correlated_t, bayesian_signed_rank
from ensdist.stats.caveat import Caveat
from ensdist.stats.comparison import Comparison, compare
from ensdist.stats.control import against_control
from ensdist.stats.diagnostics import fit_cost, kappa_error, relative_movement
from ensdist.stats.effects import base_effect, calibration_effect
from ensdist.stats.folds import fold_tests
from ensdist.stats.probabilities import bias_variance, reliability
from ensdist.stats.ranks import (
    critical_difference,
    dataset_ranks,
    friedman,
    leaderboard,
    mean_ranks,
)
from ensdist.stats.scores import Scores
from ensdist.stats.selection import select_scores
from ensdist.stats.sentences import findings
from ensdist.stats.sources import by_method
from ensdist.stats.wins import dominating, win_tie_loss

__all__ = [
    "Caveat",
    "Comparison",
    "Scores",
    "against_control",
    "base_effect",
    "bayesian_correlated_t",
    "bayesian_signed_rank",
    "bias_variance",
    "by_method",
    "calibration_effect",
    "caveats",
    "compare",
    "critical_difference",
    "dataset_ranks",
    "dominating",
    "findings",
    "fit_cost",
    "fold_tests",
    "friedman",
    "kappa_error",
    "leaderboard",
    "mean_ranks",
    "relative_movement",
    "reliability",
    "select_scores",
    "win_tie_loss",
]
