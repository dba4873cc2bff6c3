"""An untuned method is also set beside the baselines that were not tuned."""

import numpy as np
import pytest

from ensdist import stats
from ensdist.protocol.search.rules import Rule
from ensdist.store.schema.manifest import Reuse
from tests.analysis.cubes import make_cube, with_study

REUSED = {"reused": Reuse(study="league", versions={}, machine="")}
TUNED = {"tune": {"depth": [1, 2]}, "candidates": 2}
#: In the order of their scores.
METHODS = {
    "Blend": REUSED | {"rule": Rule(kind="ensemble_of", members=("XGB",))},
    "XGB": REUSED | TUNED,
    "XGB (default)": REUSED | {"rule": Rule(kind="default", members=("XGB",))},
    "Mine": {},
    "RF": REUSED,
}


def findings(changes=None, **selection):
    cube = make_cube(list(METHODS), datasets=12)
    place = np.vectorize(lambda name: list(METHODS).index(name) if name else np.nan, "f")
    cube["acc"] = cube["acc"] * 0 + 0.9 - 0.01 * cube["method"].copy(data=place(cube["method"]))
    cube = with_study(cube, methods=METHODS | (changes or {}))
    return stats.findings(stats.compare(cube, metric="acc", **selection))


def test_the_headline_has_both_places():
    answer, *others = findings()
    assert answer.startswith("Mine ranks 4th of 5 methods")
    assert "on 12 datasets (2nd of the 3 that are not tuned), and is" in answer
    tally = "its best untuned rival, Mine wins on 0 datasets, ties on 0 and loses on 12."
    assert f"Against XGB (default), {tally}" in others


@pytest.mark.parametrize(
    "case",
    [
        {"changes": {"Mine": TUNED}},
        {"changes": {"Mine": {"rule": Rule(kind="predictions")}}},
        {"methods": ["XGB", "Mine", "RF"]},
        {"methods": ["XGB (default)", "Mine", "RF"]},
    ],
)
def test_it_has_one_place_where_a_second_would_say_nothing(case):
    assert "tuned" not in " ".join(findings(**case))
