"""How far the study has come, and why any trials failed."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ensdist.explorer import snippets
from ensdist.explorer.blocks import (
    Blocks,
    Chart,
    Code,
    Listing,
    Tiles,
    Traceback,
    explanation,
    heading,
)
from ensdist.explorer.charts import heat
from ensdist.explorer.question import Question
from ensdist.explorer.results import count_trials
from ensdist.phrases import count, listing
from ensdist.store.manifest import Failure
from ensdist.tables.study import failures_table
from ensdist.tables.table import Table

_FAILED = "#c0392b"
_MOST_TRACEBACKS = 40


def progress(question: Question) -> Blocks:
    yield Tiles({f"trials {kind}": f"{n:,}" for kind, n in question.trials.items()})
    counts = count_trials(question.part["status"], "repeat", "fold")
    done, pending, failed = (counts[kind].to_pandas() for kind in ("done", "pending", "failed"))
    planned = done + pending + failed
    colors = np.where(failed > 0, _FAILED, heat.blues(0.75 * done / planned.where(planned > 0)))
    details = [
        "{} done, {} pending, {} failed".format(*cell)
        for cell in np.stack([done, pending, failed], axis=-1).reshape(-1, 3)
    ]
    texts = done.map(str).where(planned > 0, "")
    plot = heat.heat_map(texts, colors, details, keys=("on", "of"), link={"view": "grid"})
    caption = (
        f"Trials done, of {planned.max(axis=None)} in a cell. A cell darkens as it fills, and is "
        "red if any trial failed. A click opens it. This page keeps up with the store by itself."
    )
    yield Chart("Progress by dataset and method", caption, plot, "full")
    data = counts.to_dataframe()[list(counts)]
    table = Table("Progress as a table", "Trials done.", data, texts.rename_axis("Dataset"))
    yield Listing(table, "full", folded=True)
    yield Code(
        [
            snippets.part(question),
            'done = (part["status"] == 2).sum(["repeat", "fold"]).to_pandas()',
        ]
    )
    failures = [
        failure
        for failure in question.results.failures
        if failure.dataset in question.datasets and failure.method in question.methods
    ]
    if failures:
        yield from _failures(failures)


def _failures(failures: Sequence[Failure]) -> Blocks:
    yield heading("Failures")
    yield Listing(failures_table(failures), "full")
    alike = defaultdict(list)
    for each in failures:
        key = (each.method, each.dataset, each.message, each.traceback)
        alike[key].append(f"{each.repeat}/{each.fold}")
    for (method, dataset, message, traceback), trials in list(alike.items())[:_MOST_TRACEBACKS]:
        summary = f"{method} on {dataset}, {count(len(trials), 'trial')}: {message[:200]}"
        yield Traceback(summary, f"Repeat/fold: {listing(trials)}\n\n{traceback or message}")
    if (hidden := len(alike) - _MOST_TRACEBACKS) > 0:
        yield explanation(f"Select fewer datasets or methods to see the other {hidden:,}.")
    yield Code(["failures = ensdist.read_failures(store)"])
