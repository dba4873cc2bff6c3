"""The colours of the charts, and one colour and one marker for each algorithm."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import cycle
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ensdist.analysis.scores.by_method import Source
from ensdist.analysis.scores.cube_grid import families_of
from ensdist.analysis.scores.origin import origin_of
from ensdist.models.algorithms import ALGORITHMS, parse_label
from ensdist.stats import Scores, by_method

Dashes: TypeAlias = Literal["solid", "dashed", "dotted", "dashdot"]

INK, MUTED, FAINT = "#222222", "#666666", "#c8c8c8"
BETTER, WORSE = "#1f5fae", "#c8551b"
#: The colour of a heat map's cell that has no value.
BLANK = "#f1f2f4"
#: The red, green and blue of the palest, the middle and the darkest cell of a heat map.
_BLUES = np.array([[235, 243, 251], [107, 174, 214], [8, 74, 145]])
#: For users' methods: a magenta that no built-in algorithm has, five of Okabe and Ito's colours,
#: which are made for colour-blind readers, and an olive.
_USER_COLORS = ("#E6007E", "#0072B2", "#009E73", "#E69F00", "#56B4E9", "#CC79A7", "#7F7F00")
#: Matplotlib's markers, and the nearest of Bokeh's.
_MARKERS = {
    "o": "circle", "s": "square", "^": "triangle", "D": "diamond", "v": "inverted_triangle",
    "P": "plus", "X": "square_pin", "h": "hex", "p": "circle_cross", "<": "triangle_pin",
    "*": "star", ">": "square_x", "d": "diamond_cross", "H": "hex_dot", "8": "circle_x",
}  # fmt: skip
#: A variant has the colour of the method that it comes from, with a marker and dashes of its own.
_VARIANTS: dict[str, tuple[str, Dashes]] = {
    " (default)": ("<", "dotted"),
    " (ensembled)": (">", "dashdot"),
}
#: The user's methods are highlighted only if there are this many others for each of them.
_OTHERS_EACH = 2


@dataclass(frozen=True)
class Style:
    color: str
    marker: str
    #: Methods on extremely randomised trees are drawn hollow.
    hollow: bool = False
    #: Whether it is the user's own among many others, so that its name is highlighted.
    is_own: bool = field(default=False, repr=False, compare=False)
    #: They tell its line from others of the same colour.
    dashes: Dashes = field(default="solid", repr=False, compare=False)

    @property
    def fill(self) -> str:
        return "white" if self.hollow else self.color

    @property
    def bokeh_marker(self) -> str:
        return _MARKERS.get(self.marker, "circle")


def method_styles(source: Source) -> dict[str, Style]:
    """Each method's `color`, `marker` and `fill`. They are the same whatever is selected.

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
    if isinstance(source, Scores):
        families, origin = source.families, source.origin
    else:
        grid = by_method(source)
        families, origin = families_of(grid), origin_of(grid)
    return _styles(families, origin.own_methods if origin else ())


def styles_by_name(methods: Iterable[str]) -> dict[str, Style]:
    """The styles of some methods, for when there is no study to look them up in."""
    return _styles({method: parse_label(method) for method in methods})


def _styles(families: Mapping[str, tuple[str, str]], own: Collection[str] = ()) -> dict[str, Style]:
    looks = {name: (row.color, row.marker) for name, row in ALGORITHMS.items()}
    variants = {
        name + suffix: (name, suffix) for name in _parents(families) for suffix in _VARIANTS
    }
    users = sorted(_parents(families) - set(ALGORITHMS))
    taken = set(looks.values())
    free = (look for look in zip(cycle(_USER_COLORS), cycle(_MARKERS)) if look not in taken)
    looks |= zip(users, free, strict=False)
    stands_out = len(families) - len(own) >= _OTHERS_EACH * len(own)
    styles = {}
    for method, (algorithm, base) in families.items():
        parent, suffix = variants.get(algorithm, (algorithm, ""))
        color, marker = looks[parent]
        dashes: Dashes = "dashed" if base == "ET" else "solid"
        if suffix:
            own_marker, dashes = _VARIANTS[suffix]
            marker = "d" if own_marker == marker else own_marker
        styles[method] = Style(color, marker, base == "ET", stands_out and method in own, dashes)
    return styles


def _parents(families: Mapping[str, tuple[str, str]]) -> set[str]:
    """The algorithms, with each variant replaced by the one that it comes from."""
    names = {algorithm for algorithm, _ in families.values()}
    for suffix in _VARIANTS:
        names = {name.removesuffix(suffix) for name in names}
    return names


def blues(shares: ArrayLike) -> NDArray[np.str_]:
    """A colour for each share: pale at 0, dark at 1, and `BLANK` for NaN.

    >>> blues([0, 1, np.nan]).tolist()
    ['#ebf3fb', '#084a91', '#f1f2f4']
    """
    values = np.asarray(shares, dtype=float)
    red, green, blue = (
        np.interp(np.nan_to_num(values), [0, 0.5, 1], channel).astype(int) for channel in _BLUES.T
    )
    return np.where(np.isnan(values), BLANK, np.char.mod("#%06x", red << 16 | green << 8 | blue))


def ink_on(color: str) -> str:
    """The colour of text that can be read on a background such as "#1f5fae"."""
    red, green, blue = bytes.fromhex(color[1:])
    brightness = (0.299 * red + 0.587 * green + 0.114 * blue) / 255
    return "white" if brightness < 0.55 else INK
