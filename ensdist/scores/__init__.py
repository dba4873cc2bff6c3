"""Anyone's table of scores as a grid, with an account of how it was read.

`docs/score-tables.md` shows the layouts.
"""

from ensdist.scores.files import read_scores
from ensdist.scores.frames import grid_from_frame
from ensdist.scores.roles import parse_columns

__all__ = ["grid_from_frame", "parse_columns", "read_scores"]
