"""The sections that set the leading metric beside the others."""

import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from ensdist.analysis.analysis import Analysis
from ensdist.analysis.scores.cube_grid import metric_names
from ensdist.errors import InputError
from ensdist.phrases import listing
from ensdist.present.blocks import Blocks, Caveats, Paragraph, TableBlock
from ensdist.present.question import Question
from ensdist.present.sections.answer import SHORT, named_methods
from ensdist.present.tables import paper
from ensdist.present.tables.scores import Comparisons, dataset_scores_table, means_table
from ensdist.stats import Comparison, Scores
from ensdist.tasks.metrics.table import ERROR, METRICS

#: The built-in metrics that get figures and tables of their own, beside the leading one.
_MAIN = (*paper.HEADINGS, "rmse", "mae", "r2")
#: It stands for the title of a metric in a caveat that several metrics share.
_TITLE = "\0"


@dataclass(frozen=True)
class MetricResults:
    """The comparisons of the methods by several metrics, under every calibration."""

    comparisons: Comparisons
    #: The metrics that could not be compared, by the reason.
    skipped: dict[str, list[str]]

    @property
    def scores(self) -> dict[tuple[str, str], Scores]:
        return {key: result.scores for key, result in self.comparisons.items()}


def main_results(question: Question) -> MetricResults:
    """Compare by the leading metric, the usual ones and the study's own.

    The explorer has a control for the metric, so there it is only the chosen one.
    """
    analysis = question.analysis
    if question.is_interactive:
        return MetricResults({(question.calibration, question.metric): analysis.comparison}, {})
    return question.remember("main", lambda: _compare_by(analysis, _main_metrics(analysis)))


def further_results(question: Question) -> MetricResults:
    """Compare by the other built-in metrics but `error`, which only repeats one of them."""
    metrics = METRICS.keys() - _main_metrics(question.analysis) - {ERROR}
    return question.remember("further", lambda: _compare_by(question.analysis, metrics))


def means(question: Question) -> Blocks:
    main, further = main_results(question), further_results(question)
    yield from _firsts(question, main.comparisons)
    as_paper = question.shows_papers_analyses
    table = means_table("Mean scores by method", main.scores, main.comparisons, as_paper=as_paper)
    yield TableBlock("summary", table)
    results = [*main.comparisons.values(), *further.comparisons.values()]
    if lines := _other_caveats(question.analysis.comparison, results):
        yield Caveats(lines)
    if further.comparisons:
        table = means_table("Further metrics", further.scores, further.comparisons)
        yield TableBlock("further-metrics", table, folded=True)


def untested_means(question: Question) -> Blocks:
    """Give the main metrics' means without their tests, which can take long on a large test set."""
    analysis = question.analysis
    manifest, ranked = analysis.require_manifest(), analysis.comparison.ranks.index
    datasets = [*manifest.datasets, *manifest.unavailable]
    if paper.is_papers_study(datasets, manifest.methods) and "none" in manifest.calibrations:
        yield TableBlock("summary", paper.beside_published(paper.summary(analysis.grid)))
        return
    selected = {}
    for key, each in _analyses(analysis, _main_metrics(analysis)):
        try:
            selected[key] = each.scores
        except InputError:  # The report says why.
            continue
    table = means_table("Mean scores", selected, as_paper=question.shows_papers_analyses)
    in_order = table.part(table.cells.index.get_indexer(ranked), slice(None))
    table = in_order.shortened(SHORT, named_methods(question))
    yield TableBlock("summary", replace(table, bold=False))


def by_dataset(question: Question) -> Blocks:
    comparisons = main_results(question).comparisons
    for result in comparisons.values():
        table = dataset_scores_table(result.scores)
        yield TableBlock(file_name("scores", result), table, folded=len(comparisons) > 1)


def file_name(kind: str, result: Comparison) -> str:
    """Make a file name that is safe everywhere, and distinct whatever a user called the metric."""
    text = f"{result.scores.metric}-{result.scores.calibration}"
    if re.fullmatch(r"[a-z0-9_]{1,40}-[a-z0-9_]{1,40}", text):
        return f"{kind}-{text}"
    safe = re.sub(r"[^a-z0-9]+", "-", text.lower())[:40].strip("-")
    return f"{kind}-{safe}-{zlib.crc32(text.encode()):08x}"


def _main_metrics(analysis: Analysis) -> set[str]:
    own = analysis.manifest.added_metrics if analysis.manifest else ()
    return {*_MAIN, *own, analysis.scores.metric}


def _analyses(
    analysis: Analysis, metrics: Collection[str]
) -> Iterator[tuple[tuple[str, str], Analysis]]:
    """Put the same question for each (calibration, metric) that applies to the datasets."""
    lead = analysis.scores.calibration, analysis.scores.metric
    for calibration in analysis.grid["calibration"].values.tolist():
        for metric in metric_names(analysis.grid):
            if (calibration, metric) == lead and metric in metrics:
                yield lead, analysis
            elif metric in metrics and _applies(analysis, metric, calibration):
                yield (calibration, metric), analysis.of(metric, calibration)


def _applies(analysis: Analysis, metric: str, calibration: str) -> bool:
    """Whether any selected dataset has a task with this metric and this calibration."""
    if analysis.manifest is None or metric not in METRICS:
        return True
    tasks = {record.task for record in analysis.manifest.datasets.values()}
    if metric == "rmse" and analysis.scores.metric == ERROR and tasks == {"regression"}:
        return False  # Unlike AUC and log loss, it has no mean to add to the error's gap.
    if calibration != "none":
        tasks &= {"classification"}
    return not tasks.isdisjoint(METRICS[metric].tasks)


def _compare_by(analysis: Analysis, metrics: Collection[str]) -> MetricResults:
    comparisons, skipped = {}, defaultdict(list)
    for (calibration, metric), each in _analyses(analysis, metrics):
        try:
            comparisons[calibration, metric] = each.comparison
        except InputError as error:
            skipped[str(error)].append(f"{metric} ({calibration})")
    return MetricResults(comparisons, dict(skipped))


def _firsts(question: Question, comparisons: Comparisons) -> Blocks:
    """Say which method comes first by each of the other metrics."""
    lead = question.analysis.comparison
    titles = defaultdict(list)
    for result in comparisons.values():
        if result is lead:
            continue
        title = result.scores.title
        if any(caveat.kind == "imbalance" for caveat in result.caveats):
            title += " (which misleads here)"
        leaders = result.ranks.index[result.ranks == result.ranks.iloc[0]]
        titles[listing(leaders, most=3)].append(title)
    if titles and len(lead.ranks) > 1:
        firsts = (f"By {listing(won)}, first place goes to {name}." for name, won in titles.items())
        yield Paragraph(f"{' '.join(firsts)} Such a lead need not be significant.")


def _other_caveats(lead: Comparison, results: list[Comparison]) -> list[str]:
    """Find what limits the other metrics and not the leading one, and say each thing once."""

    def patterns(result: Comparison) -> list[str]:
        title = result.scores.title
        return [
            str(c).replace(title, _TITLE, 1) if title in c.text else f"For {_TITLE}: {c}"
            for c in result.caveats
            # The tables' captions name the positive class, and count each metric's datasets.
            if c.metric and c.kind not in ("positive", "task")
        ]

    titles, known = defaultdict(list), patterns(lead)
    for result in results:
        for pattern in patterns(result):
            if pattern not in known:
                titles[pattern].append(result.scores.title)
    return [pattern.replace(_TITLE, listing(names), 1) for pattern, names in titles.items()]
