"""The methods section of a paper, written from the settings that were really used."""

from collections.abc import Iterator

from ensdist import __version__
from ensdist.analysis.caveats.tuning import raced_methods
from ensdist.analysis.significance.folds import name_fold_test, usable_fold_test
from ensdist.analysis.wording import ERROR_MEANING, ROW_TESTS
from ensdist.phrases import count, listing
from ensdist.present.question import Question
from ensdist.present.report import protocol
from ensdist.tasks.metrics.table import ERROR

#: With more methods, the text refers to the table that lists them.
_MOST_NAMED = 12

#: Whom to cite, each under the words by which the report shows that it used their method.
_REFERENCES = {
    "": "Demšar, J. (2006). Statistical comparisons of classifiers over multiple data sets. "
    "Journal of Machine Learning Research 7.",
    "Nadeau-Bengio": "Nadeau, C. and Bengio, Y. (2003). Inference for the generalization error. "
    "Machine Learning 52.",
    "DeLong": "DeLong, E., DeLong, D. and Clarke-Pearson, D. (1988). Comparing the areas under two "
    "or more correlated receiver operating characteristic curves. Biometrics 44.",
    "McNemar": "McNemar, Q. (1947). Note on the sampling error of the difference between "
    "correlated proportions or percentages. Psychometrika 12.",
    "Bayesian": "Benavoli, A., Corani, G., Demšar, J. and Zaffalon, M. (2017). Time for a change: "
    "a tutorial for comparing multiple classifiers through Bayesian analysis. Journal of Machine "
    "Learning Research 18.",
    "Kappa-error": "Margineantu, D. and Dietterich, T. (1997). Pruning adaptive boosting. ICML.",
    "Kohavi-Wolpert": "Kohavi, R. and Wolpert, D. (1996). Bias plus variance decomposition for "
    "zero-one loss functions. ICML.",
    "Dominating": "Bibimoune, M., Elghazel, H. and Aussem, A. An empirical comparison of "
    "supervised ensemble learning approaches.",
    "Elo rating": "Erickson, N. et al. (2025). TabArena: a living benchmark for machine learning "
    "on tabular data. NeurIPS.",
    "Caruana": "Caruana, R., Niculescu-Mizil, A., Crew, G. and Ksikes, A. (2004). Ensemble "
    "selection from libraries of models. ICML.",
}


def methods_paragraphs(question: Question) -> list[str]:
    """Write a short paragraph each on the data, the splits, the models, tuning and statistics."""
    scores = question.analysis.scores
    paragraphs = [[*_scope(question)]]
    if scores.origin is not None:
        manifest = scores.origin.narrowed(scores.datasets, scores.methods)
        paragraphs[0] += protocol.data(manifest)
        paragraphs += [
            [*protocol.splits(manifest, scores)],
            [*protocol.models(manifest)],
            [*protocol.tuning(manifest), *_racing(question), *protocol.spaces(manifest)],
            [*protocol.derived(manifest)],
        ]
    paragraphs += [[*_statistics(question)], [*_limitations(question)]]
    return [" ".join(sentences) for sentences in paragraphs if sentences]


def references(text: str) -> list[str]:
    """List the sources of the methods that a report's text mentions."""
    return sorted(source for words, source in _REFERENCES.items() if words in text)


def _scope(question: Question) -> Iterator[str]:
    analysis = question.analysis
    scores = analysis.scores
    methods = count(len(scores.methods), "method")
    if len(scores.methods) <= _MOST_NAMED:
        methods += f" ({listing(scores.methods, most=_MOST_NAMED)})"
    elif scores.own_methods:
        methods += f", among them {listing(scores.own_methods)},"
    yield f"We compared {methods} on {scores.coverage.removeprefix('N = ')}."
    for kind, names in analysis.left_out.items():
        if names:
            n = count(len(names), kind.removesuffix("s"))
            yield f"We left out {n} of the study: {listing(names, most=60)}."


def _racing(question: Question) -> Iterator[str]:
    if methods := raced_methods(question.analysis):
        yield (
            f"For {listing(methods)}, the search ran in stages, and gave up a configuration after "
            "its first inner split if it scored below the second best of the earlier stages."
        )


def _statistics(question: Question) -> Iterator[str]:
    analysis = question.analysis
    lead, scores = analysis.comparison, analysis.scores
    if question.is_single:
        yield f"The methods were ranked by {scores.title}, averaged over the splits."
    else:
        yield f"On each dataset the methods were ranked by {scores.title}, averaged over splits."
    if scores.metric == ERROR:
        yield ERROR_MEANING
    if lead.friedman:
        yield (
            "Elo ratings were fitted to the pairwise wins by a Bradley-Terry model, with bootstrap "
            "intervals over datasets. Mean ranks were compared by Friedman's test without a "
            "correction for ties, and by Iman and Davenport's F."
        )
    if lead.test != "none":
        pairs = "fitted models" if lead.test in ROW_TESTS else "methods"
        yield f"Pairs of {pairs} were compared by the {lead.caption}."
        yield from _fold_test(question)
        if analysis.control is not None:
            test = analysis.rivals.attrs["test"]
            yield f"{analysis.control} was tested against the rest by the {test}."
    yield f"The analysis was made with ensdist {__version__}."


def _fold_test(question: Question) -> Iterator[str]:
    analysis = question.analysis
    test = analysis.comparison.test
    if not question.is_single:
        test = usable_fold_test(analysis.scores, analysis.fold_test)
        if test != "none":
            name = name_fold_test(analysis.scores, test)
            yield f"Within a dataset, wins and losses were decided by the {name}."
    if test == "conservative":
        yield (
            "The conservative test scales the variance over J splits by max(1/J, n_test/n) + "
            "n_test/n_train, since repeats add no new rows."
        )
        if analysis.scores.design.has_groups.any():
            yield "With groups, the factor is at least 2 n_test / max(n_train - n_test, n_train/2)."


def _limitations(question: Question) -> Iterator[str]:
    """Give the caveats without their advice. The paragraph on the data names a store's classes."""
    has_store = question.analysis.origin is not None
    for caveat in question.analysis.caveats:
        if not (has_store and caveat.kind == "positive"):
            yield caveat.text
