"""How far the study has come, and why any trials failed."""

import zlib
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import xarray as xr

from ensdist.cube import Status
from ensdist.phrases import count, listing
from ensdist.present.blocks import (
    Blocks,
    Code,
    FigureBlock,
    Heading,
    Paragraph,
    TableBlock,
    Tiles,
    Traceback,
)
from ensdist.present.charts import heat
from ensdist.present.charts.kinds import Chart, HeatMap
from ensdist.present.charts.palette import blues
from ensdist.present.question import Question
from ensdist.present.sections import snippets
from ensdist.present.sections.provenance import selected_failures
from ensdist.present.tables.study import failures_table
from ensdist.present.tables.table import ResultTable
from ensdist.store.schema.manifest import Failure

_FAILED = "#c0392b"
_KINDS = {"done": Status.DONE, "pending": Status.PENDING, "failed": Status.FAILED}
_MOST_TRACEBACKS = 40


def progress(question: Question) -> Blocks:
    yield Tiles({f"trials {kind}": f"{n:,}" for kind, n in count_trials(question).items()})
    status = question.analysis.part["status"]
    counts = xr.Dataset({kind: (status == x).sum(["repeat", "fold"]) for kind, x in _KINDS.items()})
    done, pending, failed = (counts[kind].to_pandas() for kind in _KINDS)
    planned = done + pending + failed
    colors = np.where(failed > 0, _FAILED, blues(0.75 * done / planned.where(planned > 0)))
    details = done.map("{} done, ".format) + pending.map("{} pending, ".format)
    details += failed.map("{} failed".format)
    texts = done.map(str).where(planned > 0, "").rename_axis(index=None, columns=None)
    # A cell with a failure opens its errors on this page, and any other opens in Grid.
    links = np.char.add(heat.links(texts, "on", "of"), np.where(failed > 0, "", "&view=grid"))
    dataset, method = question.choices.asked("on"), question.choices.asked("of")
    opened = failures_of_cell(question, dataset, method)
    marked = (dataset, method) if opened else None
    cells = HeatMap(texts, colors, details, links, True, marked, question.styles)
    sizes = sorted(set(planned.to_numpy()[planned > 0])) or [0]
    span = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else sizes[0]
    caption = (
        f"Each cell counts the trials that are done, of {span}. It darkens as it fills, and is "
        "red if any trial failed. Click it for its errors or its scores. The page updates itself."
    )
    chart = Chart("Progress by dataset and method", caption, cells)
    yield FigureBlock("progress", chart, width="full")
    if opened:
        yield Heading(f"Why {method} failed on {dataset}")
        yield from tracebacks(opened, folded=False)
    data = counts.to_dataframe()[list(counts)]
    table = ResultTable("Progress as a table", "Trials done.", data, texts.rename_axis("Dataset"))
    yield TableBlock("progress", table, folded=True)
    yield snippets.part(question)
    yield Code(['done = (part["status"] == 2).sum(["repeat", "fold"]).to_pandas()'])
    if failures := selected_failures(question):
        yield Heading("Failures")
        yield TableBlock("failures", failures_table(failures))
        yield from tracebacks(failures)
        yield Code(["failures = ensdist.read_failures(store)"])


def count_trials(question: Question) -> dict[str, int]:
    """Count the selected trials that are `done`, `pending` and `failed`."""
    status = question.analysis.part["status"].values
    return {kind: int((status == value).sum()) for kind, value in _KINDS.items()}


def failures_of_cell(question: Question, dataset: str | None, method: str | None) -> list[Failure]:
    failures = selected_failures(question)
    return [each for each in failures if (each.dataset, each.method) == (dataset, method)]


def tracebacks(failures: Sequence[Failure], *, folded: bool = True) -> Blocks:
    """Give one traceback for each way in which trials failed."""
    alike = defaultdict(list)
    for each in failures:
        key = (each.method, each.dataset, each.message, each.traceback)
        alike[key].append(f"{each.repeat}/{each.fold}")
    for key, trials in list(alike.items())[:_MOST_TRACEBACKS]:
        method, dataset, message, traceback = key
        summary = f"{method} on {dataset}, {count(len(trials), 'trial')}: {message[:200]}"
        text = f"Repeat/fold: {listing(trials)}\n\n{traceback or message}"
        yield Traceback(summary, text, f"{zlib.crc32(repr((key, folded)).encode()):x}", folded)
    if (hidden := len(alike) - _MOST_TRACEBACKS) > 0:
        yield Paragraph(f"Select fewer datasets or methods to see the other {hidden:,}.")
