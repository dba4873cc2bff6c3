"""The report: one page that leads with the findings, with tables and figures for a paper."""

from pathlib import Path
from typing import Unpack

from ensdist.errors import InputError
from ensdist.report.analysis import Analysis
from ensdist.report.folder import publish, refuse_to_clobber
from ensdist.report.page import render
from ensdist.stats.comparison import Test
from ensdist.stats.folds import FoldTest
from ensdist.stats.selection import Selection
from ensdist.store import StoreLike

__all__ = ["write_report"]


def write_report(
    source: StoreLike,
    out: str | Path,
    *,
    test: Test | None = None,
    alpha: float | None = None,
    fold_test: FoldTest | None = None,
    control: str | None = None,
    rope: float | None = None,
    **selection: Unpack[Selection],
) -> Path:
    """Write a report into a folder, and return the path of its `index.html`.

    Parameters
    ----------
    source
        A store, or a file with a table of scores.
    out
        The folder. An earlier report in it is replaced. Other files are left alone, and if one
        has the name of a report's file, nothing is written.
    test, alpha, fold_test, control, rope, **selection
        As for the functions of `ensdist.stats`. `metric` and `calibration` choose what the
        findings lead with.
    """
    if "://" in str(out):
        raise InputError(f"A report is written to a folder on this machine, not to {out}.")
    folder = Path(out).expanduser()
    refuse_to_clobber(folder, ["index.html"])
    analysis = Analysis(source, selection, test, alpha, fold_test, control, rope)
    analysis.check()
    publish(folder, render(analysis))
    return folder / "index.html"
