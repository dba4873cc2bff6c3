"""Tables as LaTeX that needs only booktabs, with users' text as typed."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ensdist.present.tables.table import GAP, ResultTable, runs, text_width

Widths = NDArray[np.float64]

#: How many digits of small type fit across the page of a plain article, and how many lines down it.
_PAGE_WIDTH = 80
_PAGE_ROWS = 38
#: In a table of numbers, a name that is wider than this wraps.
_WIDEST_COLUMN = 34
#: How much wider bold type may be.
_BOLD = 1.1
#: A cell of numbers, such as "-0.5*" or "0.1 (-0.2 to 0.4)".
_NUMBERS = re.compile(r"[-+\d][-+\d.,*()± toe]*")

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma "
    "sigma tau upsilon phi chi psi omega"
)
_ESCAPES = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    **{
        chr(code): "$o$" if name == "o" else f"$\\{name}$"
        for code, name in enumerate(_GREEK.split(), ord("\N{GREEK SMALL LETTER ALPHA}"))
    },
    # After a line break, `[` and `*` would be read as its options.
    **{letter: f"{{{letter}}}" for letter in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\texttt{\char18}",
    "±": r"$\pm$",
    "²": "$^2$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{MINUS SIGN}": "$-$",
    "\N{EN DASH}": "--",
    "\N{EM DASH}": "---",
    "\N{LEFT SINGLE QUOTATION MARK}": "`",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    "\N{LEFT DOUBLE QUOTATION MARK}": "``",
    "\N{RIGHT DOUBLE QUOTATION MARK}": "''",
}
#: Latin letters that LaTeX's default encoding lacks, and those that T1 lacks as well.
_NEED_T1 = "ÐðÞþĄąĘęĐđĮįŊŋŲų"
_UNSET = "ĦħĸĿŀŉŦŧ\N{LATIN SMALL LETTER LONG S}"


def escape(text: str) -> str:
    r"""Escape text for pdflatex. A letter that it has no font for becomes its code point.

    >>> print(escape("a_b & 50% <é> 森"))
    a\_b \& 50\% \textless{}é\textgreater{} {[}U+68EE{]}
    """
    # An empty group keeps pairs such as "--" from becoming ligatures.
    pieces = re.split(r"(?<=-)(?=-)|(?<=')(?=')|(?<=,)(?=,)", _printable(text))
    return "{}".join("".join(map(_letter, piece)) for piece in pieces)


def can_set(text: str) -> bool:
    """Whether pdflatex has all its letters."""
    return escape(text).count("U+") == text.count("U+")


def _letter(letter: str) -> str:
    if letter in _ESCAPES:
        return _ESCAPES[letter]
    if letter in _NEED_T1:
        return rf"{{\fontencoding{{T1}}\selectfont {letter}}}"
    return letter


def _printable(text: str) -> str:
    """Put text on one line, and write each letter that pdflatex lacks as its code point."""

    def printed(letter: str) -> str:
        is_latin = "À" <= letter <= "ž" and letter not in _UNSET
        if " " <= letter <= "~" or is_latin or letter in _ESCAPES:
            return letter
        return f"[U+{ord(letter):04X}]"

    return "".join(map(printed, unicodedata.normalize("NFC", " ".join(text.split()))))


def to_latex(table: ResultTable, label: str) -> str:
    """Set a table as a float, or as several under one number if it is larger than a page."""
    title = escape(table.title)
    opening = "" if table.caption.startswith(table.title) else f"{title}. "
    first = rf"\caption{{{opening}{escape(table.caption)}}}\label{{tab:{label}}}"
    later = rf"\addtocounter{{table}}{{-1}}\caption{{{title} (continued).}}"
    floats: list[str] = []
    for part, room in _pages(table):
        lines = [
            r"\begin{table}[htbp]",
            r"\centering\sloppy\footnotesize\setlength{\tabcolsep}{3.5pt}",
            later if floats else first,
            r"\smallskip",
            *_tabular(part, room),
            r"\end{table}",
        ]
        floats.append("\n".join(lines) + "\n")
    # LaTeX can hold back only a few dozen floats.
    return ("\\clearpage\n" if len(floats) > 12 else "\n").join(floats)


def document(paths: Iterable[str]) -> str:
    """Write a whole document that sets these files, each on new pages."""
    inputs = "".join(f"\\input{{{path}}}\\clearpage\n" for path in paths)
    preamble = "\\documentclass{article}\n\\usepackage{booktabs}\n"
    return f"{preamble}\\begin{{document}}\n{inputs}\\end{{document}}\n"


def _pages(table: ResultTable) -> Iterator[tuple[ResultTable, Widths]]:
    """Split a table into parts that fit a page, and give each with its columns' widths."""
    # Widths are measured on the text as it will be printed.
    cells = table.cells.astype(str).map(_printable)
    cells = cells.rename(index=lambda name: _printable(str(name)), columns=_printable)
    table = replace(table, cells=cells)
    for part in table.split(_PAGE_WIDTH, _room(table)):
        room = _room(part)
        heights = [
            max(_count_lines(text, width - GAP) for text, width in zip(row, room, strict=True))
            for row in part.texts
        ]
        for rows in runs(heights, _PAGE_ROWS):
            yield part.part(rows, np.s_[:]), room


def _room(table: ResultTable) -> Widths:
    """The width that each column is given. Text that is wider than its column wraps."""
    widths = table.widths * (_BOLD if np.any(table.bold) else 1)
    if not table.prose:
        return widths.clip(max=_WIDEST_COLUMN)
    # The widest columns are narrowed alike until the table fits.
    caps = (cap for cap in range(_PAGE_WIDTH, 8, -1) if widths.clip(max=cap).sum() <= _PAGE_WIDTH)
    return widths.clip(max=next(caps, 8))


def _count_lines(text: str, width: float) -> int:
    if text_width(text) <= width:
        return 1
    return len(runs((text_width(word) + 1 for word in _pieces(text, width)), width + 1))


def _pieces(text: str, width: float) -> list[str]:
    return [piece for word in text.split() for piece in _break(word, width)]


def _break(word: str, width: float) -> list[str]:
    """Cut a word that is wider than its column, such as a checksum, into short pieces."""
    if _BOLD * text_width(word) <= width:
        return [word]
    return [word[start : start + 3] for start in range(0, len(word), 3)]


def _tabular(table: ResultTable, room: Widths) -> Iterator[str]:
    wraps = room < table.widths
    kinds = [
        _paragraph_column(width) if is_wrapped else alignment
        for width, is_wrapped, alignment in zip(room, wraps, _alignments(table), strict=True)
    ]

    def line(cells: Iterable[tuple[str, bool]]) -> str:
        texts = []
        for (text, is_bold), width, is_wrapped in zip(cells, room, wraps, strict=True):
            shown = _wrapped(text, width - GAP) if is_wrapped else _unwrapped(text, table.prose)
            texts.append(rf"\textbf{{{shown}}}" if is_bold else shown)
        return " & ".join(texts) + r" \\"

    yield rf"\begin{{tabular}}{{{''.join(kinds)}}}"
    yield r"\toprule"
    if spans := table.spans:
        ends = 1 + np.cumsum([n for _, n in spans])
        starts = [2, *(ends[:-1] + 1)]
        headings = (
            _span(text, n, room[end - n : end].sum())
            for (text, n), end in zip(spans, ends, strict=True)
        )
        yield f" & {' & '.join(headings)} \\\\"
        yield " ".join(rf"\cmidrule(lr){{{a}-{b}}}" for a, b in zip(starts, ends, strict=True))
    yield line((heading, False) for heading in table.headings)
    yield r"\midrule"
    for name, cells in table.rows():
        yield line([(name, False), *cells])
    yield r"\bottomrule"
    yield r"\end{tabular}"


def _paragraph_column(room: float) -> str:
    return rf"p{{{(room - GAP) / _PAGE_WIDTH:.3f}\linewidth}}"


def _span(text: str, n_columns: int, room: float) -> str:
    """Set a heading above several columns, and wrap it if it is wider than they are."""
    if text_width(text) + GAP <= room + 1:
        kind, shown = "c", escape(text)
    else:
        kind, shown = _paragraph_column(room), _wrapped(text, room - GAP)
    return rf"\multicolumn{{{n_columns}}}{{{kind}}}{{{shown}}}"


def _alignments(table: ResultTable) -> list[str]:
    return ["l", *("l" if table.prose else "r" for _ in table.cells.columns)]


def _unwrapped(text: str, is_prose: bool) -> str:
    if is_prose or not _NUMBERS.fullmatch(text):
        return escape(text)
    shown = escape(re.sub(r"-(?=\d)", "\N{MINUS SIGN}", text))
    # A star hangs in the margin, so that the digits stay aligned.
    return re.sub(r"\{\*\}$", r"\\rlap{*}", shown)


def _wrapped(text: str, width: float) -> str:
    words = (r"\allowbreak{}".join(map(escape, _break(word, width))) for word in text.split())
    # \raggedright would redefine the row's end.
    return r"\rightskip=0pt plus 1fil\relax " + " ".join(words)
