"""The methods paragraph, written from the settings that were really used."""

from collections.abc import Iterator

from ensdist import __version__
from ensdist.cube import ALGORITHMS
from ensdist.phrases import count, listing
from ensdist.report.analysis import Analysis
from ensdist.report.opening import filtered
from ensdist.stats.folds import usable_fold_test
from ensdist.stats.wins import rule
from ensdist.stats.wording import calibration_name
from ensdist.store.manifest import Manifest

#: Whom to cite, each for the words by which the report shows that it used their method.
REFERENCES = {
    "": "Demšar, J. (2006). Statistical comparisons of classifiers over multiple data sets. "
    "Journal of Machine Learning Research 7.",
    "Nadeau-Bengio": "Nadeau, C. and Bengio, Y. (2003). Inference for the generalization error. "
    "Machine Learning 52.",
    "Bayesian": "Benavoli, A., Corani, G., Demšar, J. and Zaffalon, M. (2017). Time for a change: "
    "a tutorial for comparing multiple classifiers through Bayesian analysis. Journal of Machine "
    "Learning Research 18.",
    "Kappa-error": "Margineantu, D. and Dietterich, T. (1997). Pruning adaptive boosting. ICML.",
    "Kohavi-Wolpert": "Kohavi, R. and Wolpert, D. (1996). Bias plus variance decomposition for "
    "zero-one loss functions. ICML.",
    "Dominating": "Bibimoune, M., Elghazel, H. and Aussem, A. An empirical comparison of "
    "supervised ensemble learning approaches.",
}


def methods_paragraph(analysis: Analysis) -> str:
    scores = analysis.lead.scores
    opening = (
        f"We compared {count(len(scores.methods), 'method')} ({listing(scores.methods, most=40)}) "
        f"on {scores.coverage.removeprefix('N = ')}."
    )
    protocol = _protocol(analysis.manifest) if analysis.manifest else ()
    closing = f"The analysis was made with ensdist {__version__}."
    return " ".join([opening, *scores.notes, *protocol, *_statistics(analysis), closing])


def _protocol(manifest: Manifest) -> Iterator[str]:
    settings, methods = manifest.protocol, manifest.methods
    rows = "each dataset"
    if settings["holdout"]:
        rows = "the rest"
        yield (
            f"A stratified {100 * settings['holdout']:g}% of each dataset was held out for tuning "
            "and calibration, and was never trained on or scored."
        )
    times = "once" if settings["repeats"] == 1 else f"{settings['repeats']} times"
    yield (
        f"On {rows} we ran stratified {settings['folds']}-fold cross-validation {times}, with the "
        f"same splits for every method (seed {settings['seed']})."
    )
    if grouped := [name for name, facts in manifest.datasets.items() if facts.grouped]:
        yield f"In {listing(grouped)}, the rows of a group stayed on one side of every split."
    yield (
        "Within each training fold, missing numbers were replaced by the median and categories "
        "were one-hot encoded."
    )
    if wide := filtered(manifest):
        where = "within each training fold"
        if settings["selection"] == "all":
            where = "on all rows, which leaks test labels and inflates their scores"
        yield (
            f"Of {listing(wide)} we kept the {settings['max_features']} features of highest "
            f"signal-to-noise ratio, ranked {where}."
        )
    if raw := [name for name, record in methods.items() if record.raw]:
        yield f"{listing(raw)} saw the columns without this preparation."
    built_in = set(ALGORITHMS) - {"CART"}
    if any(record.origin in built_in for record in methods.values()):
        own = [
            f"{name}: {record.params['n_estimators']}"
            for name, record in methods.items()
            if record.origin in built_in
            and record.params.get("n_estimators", settings["trees"]) != settings["trees"]
        ]
        exceptions = f" ({', '.join(own)})" if own else ""
        yield f"The built-in ensembles had up to {settings['trees']} trees{exceptions}."
    if tuned := [name for name, record in methods.items() if record.tune]:
        yield f"We tuned {listing(tuned)} once per dataset, by accuracy on the holdout."
    if fitted := [calibration_name(name) for name in manifest.calibrations if name != "none"]:
        yield f"For {listing(fitted)} calibration, each fold's model was calibrated on the holdout."


def _statistics(analysis: Analysis) -> Iterator[str]:
    lead = analysis.lead
    metrics = dict.fromkeys(metric for _, metric in analysis.main)
    names = listing(analysis.grid[metric].attrs.get("long_name", metric) for metric in metrics)
    yield f"On each dataset the methods were ranked by their mean {names}."
    if lead.friedman:
        yield (
            "Mean ranks were compared by Friedman's test without a correction for ties, and by "
            "Iman and Davenport's F."
        )
    if lead.test != "none":
        yield f"Pairs were compared by the {lead.caption}."
        yield rule(lead.scores, usable_fold_test(lead.scores, analysis.fold_test), lead.alpha)
    if analysis.control is not None and lead.test != "none":
        test = analysis.rivals.attrs["test"]
        yield f"{analysis.control} was tested against the rest by the {test}."
