"""Tables as LaTeX that needs only booktabs, with users' text as typed."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ensdist.tables.table import Table

#: Characters of small type that fit across, and rows that fit down, the page of a plain article.
_PAGE_WIDTH = 78
_PAGE_ROWS = 36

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
    r"""Text that pdflatex prints as typed. A letter it has no font for becomes its code point.

    >>> print(escape("a_b & 50% <é> 森"))
    a\_b \& 50\% \textless{}é\textgreater{} {[}U+68EE{]}
    """
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    # An empty group keeps pairs such as "--" from becoming ligatures.
    pieces = re.split(r"(?<=-)(?=-)|(?<=')(?=')|(?<=,)(?=,)", text)
    return "{}".join("".join(map(_letter, piece)) for piece in pieces)


def _letter(letter: str) -> str:
    if letter in _ESCAPES:
        return _ESCAPES[letter]
    if letter in _NEED_T1:
        return rf"{{\fontencoding{{T1}}\selectfont {letter}}}"
    is_latin = "À" <= letter <= "ž" and letter not in _UNSET
    return letter if " " <= letter <= "~" or is_latin else f"{{[}}U+{ord(letter):04X}{{]}}"


def to_latex(table: Table, label: str) -> str:
    """A float, or several if the table is wider or longer than a page."""
    floats = []
    for number, part in enumerate(_pages(table)):
        caption = escape(
            f"{table.title} (continued)." if number else f"{table.title}. {table.caption}"
        )
        lines = [
            r"\begin{table}[htbp]",
            r"\centering\footnotesize\setlength{\tabcolsep}{3.5pt}",
            rf"\caption{{{caption}}}" + ("" if number else rf"\label{{tab:{label}}}"),
            r"\smallskip",
            *_tabular(part),
            r"\end{table}",
        ]
        floats.append("\n".join(lines) + "\n")
    # LaTeX can hold back only a few dozen floats.
    return ("\\clearpage\n" if len(floats) > 12 else "\n").join(floats)


def document(paths: Iterable[str]) -> str:
    """A whole document that sets these files, each on new pages."""
    inputs = "".join(f"\\input{{{path}}}\\clearpage\n" for path in paths)
    preamble = "\\documentclass{article}\n\\usepackage{booktabs}\n"
    return f"{preamble}\\begin{{document}}\n{inputs}\\end{{document}}\n"


def _pages(table: Table) -> Iterator[Table]:
    bold = np.broadcast_to(table.bold, table.cells.shape)
    widths = _widths(table)
    starts, used = [0], widths[0]
    for column, width in enumerate(widths[1:]):
        if used + width > _PAGE_WIDTH and column > starts[-1] and not table.prose:
            starts.append(column)
            used = widths[0]
        used += width
    rows = _PAGE_ROWS // (min(3, -(-sum(widths) // _PAGE_WIDTH)) if table.prose else 1)
    for left, right in zip(starts, [*starts[1:], None], strict=True):
        for top in range(0, max(len(table.cells), 1), rows):
            part = np.s_[top : top + rows, left:right]
            yield replace(table, cells=table.cells.iloc[part], bold=bold[part])


def _widths(table: Table) -> list[int]:
    """Each column's width in characters, with the space around it."""
    body = [[name, *(text for text, _ in cells)] for name, cells in table.rows()]
    return [max(map(len, column)) + 2 for column in zip(table.headings, *body, strict=True)]


def _tabular(table: Table) -> Iterator[str]:
    yield rf"\begin{{tabular}}{{{_columns(table)}}}"
    yield r"\toprule"
    if spans := table.spans:
        headings = (rf"\multicolumn{{{n}}}{{c}}{{{escape(text)}}}" for text, n in spans)
        yield f" & {' & '.join(headings)} \\\\"
        ends = 1 + np.cumsum([n for _, n in spans])
        starts = [2, *(ends[:-1] + 1)]
        yield " ".join(rf"\cmidrule(lr){{{a}-{b}}}" for a, b in zip(starts, ends, strict=True))
    yield " & ".join(map(escape, table.headings)) + r" \\"
    yield r"\midrule"
    for name, cells in table.rows():
        texts = (_cell(text, bold, table.prose) for text, bold in cells)
        yield " & ".join([escape(name), *texts]) + r" \\"
    yield r"\bottomrule"
    yield r"\end{tabular}"


def _columns(table: Table) -> str:
    widths = np.array(_widths(table))
    if not table.prose:
        return "l" + "r" * (len(widths) - 1)
    long = widths > 20
    if widths.sum() <= _PAGE_WIDTH or not long.any():
        return "l" * len(widths)
    share = max(0.1, (1 - widths[~long].sum() / _PAGE_WIDTH) / long.sum() - 0.03)
    return "".join(np.where(long, rf"p{{{share:.2f}\linewidth}}", "l"))


def _cell(text: str, bold: bool, prose: bool) -> str:
    if prose:
        shown = " ".join(map(_breakable, text.split()))
    else:
        shown = escape(re.sub(r"-(?=\d)", "\N{MINUS SIGN}", text))
        shown = re.sub(r"\{\*\}$", r"\\rlap{*}", shown)
    return rf"\textbf{{{shown}}}" if bold else shown


def _breakable(word: str) -> str:
    """A checksum or an address has no place to break a line, so it is given some."""
    step = 4 if len(word) > 24 else 24
    pieces = (escape(word[start : start + step]) for start in range(0, len(word), step))
    return r"\hspace{0pt plus 1pt}".join(pieces)
