"""A caveat keeps its advice apart, so that a paper's methods section can leave it out."""

from ensdist import stats
from tests.analysis.cubes import make_cube, with_study

CUBE = make_cube(["Bag", "Mine"], datasets=8)


def test_the_remedy_of_a_warning_about_the_data_is_advice():
    seen, remedy = "12.5% of rows are copies. They inflate the scores.", "Remove them."
    (caveat,) = stats.caveats(with_study(CUBE, {"d0": {"warnings": [f"{seen} {remedy}"]}}))
    assert (caveat.text, caveat.advice) == (f"In d0: {seen}", remedy)
