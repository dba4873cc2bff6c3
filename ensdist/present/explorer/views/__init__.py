"""The explorer's views, each a list of sections."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from ensdist.analysis.scores.gaps import IncompleteError
from ensdist.errors import InputError
from ensdist.present.blocks import Answer, Block, Blocks, Caveats, Code, Heading, Paragraph, Section
from ensdist.present.explorer.sidebar import Sidebar
from ensdist.present.explorer.views import head_to_head, progress, score_grid
from ensdist.present.explorer.watcher import LoadedStore
from ensdist.present.question import Question
from ensdist.present.sections import (
    answer,
    cost,
    diagnostics,
    effects,
    one_dataset,
    provenance,
    significance,
    snippets,
    tuning,
)

_TOO_LITTLE = (
    "There is too little to compare: a method counts on a dataset only once every fold has a "
    "score. Progress shows what is pending and what failed. If some cells there are complete, "
    "select those, or choose on the left what to do where scores are missing."
)


@dataclass(frozen=True)
class View:
    #: The name on its tab.
    title: str
    #: Its sections under their headings. An empty heading is not shown.
    chapters: dict[str, list[Section]]


def _answer_for_one_dataset(question: Question) -> Blocks:
    if len(question.datasets) == 1:
        yield from answer.sentences(question)
        yield from answer.caveats(question)


_VIEWS = {
    "ranking": View("Ranking", {"": [answer.opening, significance.mean_ranks, provenance.reused]}),
    "one-dataset": View(
        "One dataset",
        {
            "": [_answer_for_one_dataset, one_dataset.controls],
            **{title: [section] for title, section in one_dataset.SECTIONS.items()},
        },
    ),
    "grid": View("Grid", {"": [score_grid.heat_map, score_grid.cell, score_grid.reliability]}),
    "head-to-head": View("Head to head", {"": [head_to_head.duel, head_to_head.all_pairs]}),
    "effects": View(
        "Effects",
        {
            "Extremely randomised trees (ET) against decision trees (DT)": [effects.bases],
            "Calibrated against uncalibrated": [effects.calibration],
        },
    ),
    "across": View(
        "Size and traits",
        {"Ensemble size": [effects.sizes], "Gain against the datasets' traits": [effects.traits]},
    ),
    "diversity": View(
        "Cost and diversity",
        {
            "Cost": [cost.time],
            "Diversity of the members": [diagnostics.diversity],
            "Bias and variance of the error": [diagnostics.bias_variance],
        },
    ),
    "tuning": View(
        "Tuning",
        {
            "": [tuning.searches],
            "Score against the budget": [cost.budgets],
            "Picked and ensembled methods": [tuning.picks],
        },
    ),
    "progress": View("Progress", {"": [progress.progress]}),
}
#: Each view's name in the URL, and on its tab.
TITLES = {name: view.title for name, view in _VIEWS.items()}


def titles(results: LoadedStore | None) -> dict[str, str]:
    """The views that mean something for a store. Regression has no calibration."""
    if results is None or results.has_classes or results.is_of_papers_kind:
        return TITLES
    return {name: title for name, title in TITLES.items() if name != "effects"}


def first_view(results: LoadedStore | None) -> str:
    """A study of one dataset has no ranks to speak of."""
    return "one-dataset" if results and len(results.manifest.datasets) == 1 else "ranking"


def compose(view: str, sidebar: Sidebar) -> list[Block]:
    """Make a whole view: any warning, then its sections, what limits them, and their Python."""
    try:
        question = sidebar.question
    except InputError as error:
        return [Paragraph(str(error))]
    blocks: list[Block] = []
    if view == "progress" or progress.count_trials(question)["done"]:
        for heading, sections in _VIEWS[view].chapters.items():
            found = [block for section in sections for block in _if_possible(section, question)]
            new = _without_repeats(found, blocks)
            blocks += [Heading(heading), *new] if heading and new else new
    else:
        blocks = [Answer("No trial of this selection is done."), Paragraph("Progress says why.")]

    warnings = list(sidebar.choices.complaints)
    if view != "progress":
        warnings += _incompleteness(question)
        blocks += _caveats_not_in(blocks, question)
    lines = [line for block in blocks if isinstance(block, Code) for line in block.lines]
    blocks = [block for block in blocks if not isinstance(block, Code)]
    if warnings:
        blocks.insert(0, Caveats(warnings))
    if lines:
        blocks.append(Code([*snippets.opening(sidebar.results.address).lines, *lines]))
    return blocks or [Paragraph("This view has no meaning for the selected datasets.")]


def _if_possible(section: Section, question: Question) -> Blocks:
    """Give a section's blocks, and then the reason if it cannot go on."""
    try:
        yield from section(question)
    except IncompleteError:  # Its own advice is for the command line.
        yield Paragraph(_TOO_LITTLE)
    except InputError as error:
        yield Paragraph(str(error))


def _without_repeats(found: list[Block], earlier: list[Block]) -> list[Block]:
    """Several sections may offer the same control, or give the same reason or line of Python."""
    new: list[Block] = []
    for block in found:
        if block not in earlier and block not in new:
            new.append(block)
    return new


def _incompleteness(question: Question) -> Iterator[str]:
    trials = progress.count_trials(question)
    done, pending, failed = trials["done"], trials["pending"], trials["failed"]
    if pending or failed:
        total = done + pending + failed
        yield (
            f"This selection is {100 * done // total}% complete: of its {total:,} trials, "
            f"{done:,} are done, {pending:,} pending and {failed:,} failed."
        )


def _caveats_not_in(blocks: list[Block], question: Question) -> list[Block]:
    given = [line for block in blocks if isinstance(block, Caveats) for line in block.lines]
    with suppress(InputError):  # The view has said why.
        if lines := [line for line in map(str, question.analysis.caveats) if line not in given]:
            return [Heading("Keep in mind"), Caveats(lines)]
    return []
