"""The chapters of a report, in order."""

from functools import partial

from ensdist.present.blocks import Section
from ensdist.present.question import Question
from ensdist.present.sections import (
    answer,
    cost,
    diagnostics,
    effects,
    metrics,
    one_dataset,
    provenance,
    significance,
    tuning,
)


def outline(question: Question) -> dict[str, list[Section]]:
    """Each chapter's sections by its title. One dataset is shown in depth, and several by rank."""
    in_depth: dict[str, list[Section]] = {"One dataset in depth": [one_dataset.controls]}
    if question.is_single:
        in_depth |= {title: [section] for title, section in one_dataset.SECTIONS.items()}
    return {
        "Findings": [partial(answer.opening, is_short=True)],
        "Against the control": [answer.control],
        **in_depth,
        "Ranks": [significance.mean_ranks, significance.friedman],
        "Mean scores": [metrics.means],
        "Pair by pair": [significance.pairs],
        "Practical equivalence": [significance.explain_equivalence, significance.bayesian],
        "Cost": [cost.time],
        "Base learners": [effects.bases],
        "Calibration": [effects.calibration],
        "Diversity": [diagnostics.diversity],
        "Reliability": [diagnostics.reliability],
        "Bias and variance": [diagnostics.bias_variance],
        "Ensemble size": [effects.sizes],
        "Gain against the datasets' traits": [effects.traits],
        "Scores by dataset": [metrics.by_dataset],
        "Tuning": [cost.budgets, tuning.searches],
        "Picked and ensembled methods": [tuning.picks],
        "Reused results": [provenance.reused],
        "Failures": [provenance.failures],
        "Data and settings": [provenance.materials],
        "Software": [provenance.software],
    }
