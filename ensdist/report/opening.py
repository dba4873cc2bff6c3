"""The report's opening: what was found, and what to keep in mind when reading it."""

from collections.abc import Iterator
from contextlib import suppress

import pandas as pd

from ensdist import stats
from ensdist.errors import InputError
from ensdist.phrases import count, listing
from ensdist.plots.canvas import can_draw
from ensdist.report.analysis import Analysis
from ensdist.stats.grid import KNOWN_METRICS, metric_names
from ensdist.stats.paired import signed_rank_can_reject
from ensdist.stats.wording import ALPHA, calibration_name, capitalised
from ensdist.store.manifest import Manifest
from ensdist.tables.latex import can_set
from ensdist.tables.study import OUTPUTS


def findings(analysis: Analysis) -> list[str]:
    """A short paragraph for each question that the study can answer."""
    paragraphs = []
    for answer in (_lead, _control, _other_metrics, _bases, _calibrations):
        with suppress(InputError):  # The section that belongs to it gives the reason.
            paragraphs.append(" ".join(answer(analysis)))
    return [paragraph for paragraph in paragraphs if paragraph]


def caveats(analysis: Analysis) -> list[str]:
    """Gaps, assumptions and known flaws of the protocol."""
    try:
        results = [analysis.lead, *analysis.main.values(), *analysis.further.values()]
        notes = [note for result in results for note in result.notes] + analysis.skipped
        compared = {result.scores.metric for result in results} | KNOWN_METRICS.keys()
        if unused := [name for name in metric_names(analysis.grid) if name not in compared]:
            notes.append(f"Not analysed: {listing(unused)}. Choose one with --metric.")
        if analysis.needs_correcting:
            notes.append(
                "Wins are counted with the plain paired t-test, as in the paper. It ignores that "
                "training sets overlap, and finds too many differences: draw conclusions from the "
                "tables that use the corrected test."
            )
    except InputError as error:
        notes = [str(error)]
    if analysis.failures:
        notes.append(f"{count(len(analysis.failures), 'trial')} failed: see Failures below.")
    names = [*analysis.grid["method"].values, *analysis.grid["dataset"].values]
    if odd := [name for name in map(str, names) if not (can_draw(name) and can_set(name))]:
        notes.append(
            f"Some letters of {listing(odd)} have no font: LaTeX tables give their code points, "
            "and figures may show boxes. Use Latin names for those."
        )
    if analysis.manifest:
        notes += _flaws(analysis.manifest)
    return list(dict.fromkeys(notes))


def filtered(manifest: Manifest) -> list[str]:
    """The datasets that have more features than the filter keeps."""
    keep = manifest.protocol["max_features"]
    return [name for name, facts in manifest.datasets.items() if 0 < keep < facts.width]


def _flaws(manifest: Manifest) -> Iterator[str]:
    if manifest.protocol["selection"] == "all":
        leaky = filtered(manifest)
        effect = f"Scores on {listing(leaky)} are therefore too good."
        yield (
            'With selection = "all", features are ranked on every row, so test labels leak into '
            f"training. {effect if leaky else 'No dataset here is wide enough to be filtered.'}"
        )
    for name, record in manifest.methods.items():
        if record.output != "predict_proba":
            yield (
                f"{name} has no predict_proba: its probabilities are {OUTPUTS[record.output]}. "
                "Uncalibrated, its RMS, log loss and calibration error say little"
                + (", and neither does its AUC." if record.output == "predict" else ".")
            )


def _lead(analysis: Analysis) -> list[str]:
    return stats.findings(analysis.lead)


def _control(analysis: Analysis) -> Iterator[str]:
    rivals = analysis.rivals
    sides = {
        "is significantly better than": rivals["winner"] == analysis.control,
        "is significantly worse than": rivals["winner"] == rivals.index,
        "cannot be told apart from": rivals["winner"] == "",
    }
    clauses = [f"{side} {listing(rivals.index[on])}" for side, on in sides.items() if on.any()]
    yield f"As the control, {analysis.control} {'; it '.join(clauses)} ({rivals.attrs['test']})."


def _other_metrics(analysis: Analysis) -> Iterator[str]:
    others = [r for r in analysis.main.values() if r.scores.title != analysis.lead.scores.title]
    titles: dict[str, list[str]] = {}
    for result in others:
        leaders = result.ranks.index[result.ranks == result.ranks.iloc[0]]
        titles.setdefault(listing(leaders, most=3), []).append(result.scores.title)
    if titles and len(analysis.lead.ranks) > 1:
        firsts = "; ".join(f"{name} for {listing(won)}" for name, won in titles.items())
        yield f"First by the other measures, not necessarily by a significant margin: {firsts}."


def _bases(analysis: Analysis) -> Iterator[str]:
    lead = analysis.lead
    effect = stats.base_effect(lead.scores, alpha=lead.alpha)
    claim = f"Extremely randomised trees improve mean {lead.scores.title}"
    yield from _changes(claim, effect, lead)


def _calibrations(analysis: Analysis) -> Iterator[str]:
    effects = analysis.calibration_effects
    # Calibration is about probabilities, so their error is the measure to quote.
    for calibration, metric in [key for key in effects if key[1] == "rms"] or [*effects]:
        name = analysis.grid[metric].attrs.get("long_name", metric)
        claim = f"{capitalised(calibration_name(calibration))} calibration improves the {name}"
        yield from _changes(claim, effects[calibration, metric], analysis.main[calibration, metric])


def _changes(claim: str, effect: pd.DataFrame, result: stats.Comparison) -> Iterator[str]:
    scores, alpha = result.scores, result.alpha
    gains = (scores.sign * effect["difference"] > 0).sum()
    yield f"{claim} for {gains} of {count(len(effect), effect.index.name)}."
    test = f"Wilcoxon with Holm's adjustment, {ALPHA} = {alpha:g}, {scores.coverage}"
    shift = scores.sign * effect["shift"]
    sides = {"gain": effect.index[shift > 0], "loss": effect.index[shift < 0]}
    found = [f"{side} is significant for {listing(on)}" for side, on in sides.items() if len(on)]
    if found:
        yield f"The {'; the '.join(found)} ({test})."
    elif signed_rank_can_reject(len(scores.datasets), len(effect), alpha):
        yield f"No change is significant ({test})."
    else:
        yield f"There are too few datasets for any such change to be significant ({test})."
