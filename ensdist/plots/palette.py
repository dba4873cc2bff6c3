"""One colour and one marker for each algorithm. Nothing here needs matplotlib."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ensdist.cube import ALGORITHMS
from ensdist.stats import Scores, by_method
from ensdist.stats.grid import families_of, method_family
from ensdist.stats.sources import Source

# Both sets are made for colour-blind readers: CARTO's "Safe", after Paul Tol, for the paper's
# algorithms, and Okabe and Ito's for users'. The first's sand and blues are darkened here, or they
# would fade in greyscale, where the markers tell the algorithms apart.
_PAPER_COLORS = (
    "#332288", "#117733", "#CC6677", "#44AA99", "#AA4499", "#999933",
    "#661100", "#888888", "#C09A3A", "#4FA8D8", "#4466AA", "#882255",
)  # fmt: skip
_USER_COLORS = ("#D55E00", "#0072B2", "#009E73", "#E69F00", "#CC79A7", "#000000", "#56B4E9")
#: Matplotlib's markers, and the nearest of Bokeh's.
_MARKERS = {
    "o": "circle", "s": "square", "^": "triangle", "D": "diamond", "v": "inverted_triangle",
    "P": "plus", "X": "square_pin", "h": "hex", "p": "circle_cross", "<": "triangle_pin",
    "*": "star", ">": "square_x",
}  # fmt: skip


@dataclass(frozen=True)
class Style:
    color: str
    marker: str
    #: Methods on extremely randomised trees are drawn hollow.
    hollow: bool

    @property
    def fill(self) -> str:
        return "white" if self.hollow else self.color

    @property
    def bokeh_marker(self) -> str:
        return _MARKERS[self.marker]


def method_styles(source: Source) -> dict[str, Style]:
    """Each method's `color`, `marker` and `fill`, which no selection of scores changes.

    Parameters
    ----------
    source
        A cube, a DataFrame of scores, or selected `Scores`.

    Examples
    --------
    >>> import pandas as pd
    >>> styles = method_styles(pd.DataFrame({"Rot": [0.9], "RotET": [0.8]}, index=["iris"]))
    >>> styles["RotET"]
    Style(color='#332288', marker='o', hollow=True)
    """
    return _styles(
        source.families if isinstance(source, Scores) else families_of(by_method(source))
    )


def styles_by_name(methods: Iterable[str]) -> dict[str, Style]:
    """The styles of methods of which only the names are known."""
    return _styles({method: method_family(method) for method in methods})


def _styles(families: Mapping[str, tuple[str, str]]) -> dict[str, Style]:
    markers = list(_MARKERS)
    looks = dict(zip(ALGORITHMS, zip(_PAPER_COLORS, markers, strict=True), strict=True))
    users = sorted({algorithm for algorithm, _ in families.values()} - set(ALGORITHMS))
    for i, algorithm in enumerate(users):
        looks[algorithm] = (_USER_COLORS[i % len(_USER_COLORS)], markers[i % len(markers)])
    return {
        method: Style(*looks[algorithm], hollow=base == "ET")
        for method, (algorithm, base) in families.items()
    }
