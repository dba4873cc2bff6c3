"""The report's sections. Each yields its blocks, or raises `InputError` to say why it cannot."""

import re
import sys
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from importlib.metadata import version

import pandas as pd
from matplotlib.figure import Figure

from ensdist import __version__, stats, store
from ensdist.errors import InputError
from ensdist.phrases import listing
from ensdist.plots import cost, diagram, diversity, intervals, probabilities
from ensdist.plots.palette import method_styles
from ensdist.report.analysis import Analysis
from ensdist.stats.folds import usable_fold_test
from ensdist.stats.probabilities import require_repeats
from ensdist.tables import ranks, scores, study, wins
from ensdist.tables.table import Table, plain_table

#: Panels in one kappa-error figure: a page's worth.
_PANELS = 9


@dataclass(frozen=True)
class Exhibit:
    #: The stem of its files.
    name: str
    content: Table | Figure
    #: Whether the page shows only its title until that is clicked.
    folded: bool = False


#: A paragraph, or a table or figure.
Blocks = Iterator[str | Exhibit]


def headline(analysis: Analysis) -> Blocks:
    yield Exhibit(_name("cd", analysis.lead), diagram.critical_difference(analysis.lead))


def control(analysis: Analysis) -> Blocks:
    rivals, lead = analysis.rivals, analysis.lead
    yield from rivals["verdict"]
    title = f"{analysis.control} against the rest"
    yield Exhibit("control", intervals.differences(rivals, lead.scores, title, "control", "rival"))
    yield Exhibit("control", ranks.difference_table(rivals, title, lead.scores, lead.alpha))


def means(analysis: Analysis) -> Blocks:
    yield Exhibit("summary", scores.means_table(analysis.main, "Mean scores by method"))
    if analysis.further:
        table = scores.means_table(analysis.further, "Further metrics")
        yield Exhibit("further-metrics", table, folded=True)


def rankings(analysis: Analysis) -> Blocks:
    lead = analysis.lead
    if len(lead.scores.datasets) > 1:
        yield Exhibit("ranks", intervals.leaderboard(lead.scores, alpha=lead.alpha))
    yield Exhibit("ranks", ranks.leaderboard_table(lead), folded=True)
    for result in analysis.main.values():
        if result.scores.title != lead.scores.title:
            yield Exhibit(_name("cd", result), diagram.critical_difference(result))


def omnibus(analysis: Analysis) -> Blocks:
    yield Exhibit("friedman", ranks.friedman_table(analysis.main))


def pairs(analysis: Analysis) -> Blocks:
    yield Exhibit("pairs", ranks.pairs_table(analysis.lead), folded=True)
    yield from _by_fold_test(analysis, "dominating", wins.dominating_table)
    for result in analysis.main.values():
        table = wins.wins_table(result, analysis.fold_test)
        yield Exhibit(_name("wins", result), table, folded=True)


def bayesian(analysis: Analysis) -> Blocks:
    lead, rope = analysis.lead, analysis.rope
    own = lead.best if analysis.control is None else analysis.control
    rivals = lead.ranks.index.drop(own)
    if rivals.empty:
        raise InputError("There is only one method.")
    if len(lead.scores.datasets) > 1:
        rows = {b: stats.bayesian_signed_rank(lead.scores, a=own, b=b, rope=rope) for b in rivals}
        caption = " ".join(dict.fromkeys(row.attrs["caption"] for row in rows.values()))
        if analysis.control is None:
            caption += f" {own} is taken because it ranks first, which flatters it."
        frame = pd.DataFrame(rows).T.rename_axis("rival")
        title = f"The probability that {own} is better than each rival"
        yield Exhibit("bayesian", ranks.bayesian_table(frame, title, caption))
    if len(lead.scores.datasets) == 1 or usable_fold_test(lead.scores, "corrected") != "none":
        frame = stats.bayesian_correlated_t(lead.scores, a=own, b=rivals[0], rope=rope)
        title = f"The probability that {own} is better than {rivals[0]}, by dataset"
        table = ranks.bayesian_table(frame, title, frame.attrs["caption"])
        yield Exhibit("bayesian-by-dataset", table, folded=len(frame) > 1)


def bases(analysis: Analysis) -> Blocks:
    yield from _by_fold_test(analysis, "et-against-dt", wins.base_table)
    yield Exhibit(
        "et-against-dt", intervals.base_effect(analysis.lead.scores, alpha=analysis.alpha)
    )


def calibration(analysis: Analysis) -> Blocks:
    for key, effect in analysis.calibration_effects.items():
        result = analysis.main[key]
        name, title = (
            _name("calibration", result),
            f"The effect of calibration on {result.scores.title}",
        )
        yield Exhibit(
            name, intervals.differences(effect, result.scores, title, "calibrated", "uncalibrated")
        )
        table = ranks.difference_table(effect, title, result.scores, result.alpha)
        yield Exhibit(name, table, folded=True)


def centroids(analysis: Analysis) -> Blocks:
    frame = stats.kappa_error(analysis.grid)
    datasets = frame.index.unique("dataset").tolist()
    for page, start in enumerate(range(0, len(datasets), _PANELS), 1):
        figure = diversity.kappa_error(analysis.grid, datasets=datasets[start : start + _PANELS])
        yield Exhibit(f"kappa-error-{page}", figure)
    yield Exhibit("kappa-error", plain_table("Kappa-error centroids", frame), folded=True)


def movement(analysis: Analysis) -> Blocks:
    yield Exhibit("relative-movement", diversity.relative_movement(analysis.grid))
    table = plain_table("Relative movement, DT minus ET", stats.relative_movement(analysis.grid))
    yield Exhibit("relative-movement", table, folded=True)


def reliability(analysis: Analysis) -> Blocks:
    curves = analysis.from_predictions["reliability"]
    yield (
        "With two classes, the probability is that of the positive class. With more, it is that "
        "of the likeliest class, and the frequency is how often that class is right."
    )
    styles = method_styles(analysis.grid)
    yield Exhibit("reliability", probabilities.reliability(curves, styles=styles))


def bias_variance(analysis: Analysis) -> Blocks:
    require_repeats(analysis.require_manifest().protocol["repeats"])
    parts = analysis.from_predictions["bias_variance"]
    figure = probabilities.bias_variance(parts, styles=method_styles(analysis.grid))
    yield Exhibit("bias-variance", figure)
    parts.attrs["caption"] = (
        f"Kohavi-Wolpert decomposition; no test, {probabilities.coverage_of(parts)}."
    )
    yield Exhibit("bias-variance", plain_table("Bias and variance by dataset", parts), folded=True)


def time(analysis: Analysis) -> Blocks:
    frame = stats.fit_cost(analysis.grid, **analysis.selection)
    yield (
        "The Pareto front, where no other method is both faster and better, holds "
        f"{listing(frame.index[frame['pareto']])}. "
        "Times depend on the machines and on what else they were doing."
    )
    yield Exhibit("cost", cost.fit_cost(analysis.grid, **analysis.selection))
    yield Exhibit("cost", plain_table("Score against time", frame), folded=True)


def by_dataset(analysis: Analysis) -> Blocks:
    for result in analysis.main.values():
        table = scores.dataset_scores_table(result.scores)
        yield Exhibit(_name("scores", result), table, folded=len(analysis.main) > 1)


def failures(analysis: Analysis) -> Blocks:
    if analysis.failures:
        yield Exhibit("failures", study.failures_table(analysis.failures))


def materials(analysis: Analysis) -> Blocks:
    manifest = analysis.require_manifest()
    yield Exhibit("datasets", study.datasets_table(manifest))
    table = study.methods_table(manifest, analysis.grid["method"].values.tolist())
    yield Exhibit("methods", table, folded=True)
    if not (tuned := store.read_tuned(analysis.source)).empty:
        yield Exhibit("tuned", study.tuned_table(tuned, manifest), folded=True)
    yield Exhibit("checksums", study.checksums_table(manifest), folded=True)
    yield Exhibit("citations", study.citations_table(manifest), folded=True)


def software(analysis: Analysis) -> Blocks:
    now = {"ensdist": __version__, "python": sys.version.split()[0]}
    now |= {name: version(name) for name in ("numpy", "scipy", "pandas", "xarray", "matplotlib")}
    run = analysis.manifest.versions if analysis.manifest else {}
    yield Exhibit("versions", study.versions_table(run, now), folded=True)


SECTIONS: dict[str, Callable[[Analysis], Blocks]] = {
    "Against the control": control,
    "Mean scores": means,
    "Ranks": rankings,
    "Friedman's test": omnibus,
    "Pair by pair": pairs,
    "Practical equivalence": bayesian,
    "Base learners": bases,
    "Calibration": calibration,
    "Diversity": centroids,
    "Relative movement": movement,
    "Reliability": reliability,
    "Bias and variance": bias_variance,
    "Cost": time,
    "Scores by dataset": by_dataset,
    "Failures": failures,
    "Data and settings": materials,
    "Software": software,
}


def _by_fold_test(analysis: Analysis, name: str, make: Callable[..., Table]) -> Blocks:
    """A table of wins, and after the paper's test the same again with the corrected one."""
    yield Exhibit(name, make(analysis.main, analysis.fold_test))
    if analysis.needs_correcting:
        table = make(analysis.main, "corrected")
        yield Exhibit(f"{name}-corrected", replace(table, title=f"{table.title}, corrected"))


def _name(kind: str, result: stats.Comparison) -> str:
    """A file name that is safe everywhere, and distinct whatever a user called the metric."""
    text = f"{result.scores.metric}-{result.scores.calibration}"
    if re.fullmatch(r"[a-z0-9_]{1,40}-[a-z0-9_]{1,40}", text):
        return f"{kind}-{text}"
    safe = re.sub(r"[^a-z0-9]+", "-", text.lower())[:40].strip("-")
    return f"{kind}-{safe}-{zlib.crc32(text.encode()):08x}"
