"""What one change does to each method: the base learner, and calibration."""

from dataclasses import replace

import pandas as pd

from ensdist import stats
from ensdist.explorer import snippets
from ensdist.explorer.blocks import (
    Blocks,
    Chart,
    Code,
    Listing,
    Text,
    explanation,
    heading,
    if_possible,
)
from ensdist.explorer.charts.rows import difference_intervals
from ensdist.explorer.question import Question
from ensdist.phrases import count, listing
from ensdist.tables.ranks import difference_table


def effects(question: Question) -> Blocks:
    yield heading("Extremely randomised trees (ET) against decision trees (DT)")
    yield from if_possible(_base(question))
    yield heading("Calibrated against uncalibrated")
    yield from if_possible(_calibration(question))


def _base(question: Question) -> Blocks:
    scores, alpha = question.scores, question.alpha
    effect = stats.base_effect(scores, alpha=alpha)
    frame = effect.reset_index().set_index("et").rename_axis("method")
    frame.attrs = effect.attrs
    yield _summary(question, frame, "ET")
    plot = difference_intervals(frame, question.styles, "ET minus DT")
    yield Chart("The change from DT to ET", _caption(question, frame), plot)
    table = difference_table(frame, "ET against DT", scores, alpha)
    # These wins are decided by the test on folds, and not by the means.
    caption = f"{effect.attrs['caption']} The interval and p are those of the figure."
    yield Listing(replace(table, caption=caption), of_methods=True)
    yield Code([snippets.scores(question), f"bases = stats.base_effect(scores, alpha={alpha!r})"])


def _calibration(question: Question) -> Blocks:
    options = {"alpha": question.alpha, **question.selection}
    frame = stats.calibration_effect(question.results.grid, **options)
    yield _summary(question, frame, "Calibration")
    plot = difference_intervals(frame, question.styles, "calibrated minus uncalibrated")
    yield Chart("The change from calibration", _caption(question, frame), plot)
    table = difference_table(frame, "Calibrated against not", question.scores, question.alpha)
    yield Listing(table, of_methods=True)
    yield Code(["calibrated = " + snippets.call("stats.calibration_effect", "cube", **options)])


def _summary(question: Question, frame: pd.DataFrame, cause: str) -> Text:
    gain = question.scores.sign * frame["difference"]
    sentences = [
        f"{cause} improves the mean of {(gain > 0).sum()} of {count(len(frame), 'method')}, and "
        f"worsens that of {(gain < 0).sum()}."
    ]
    shift = question.scores.sign * frame["shift"]  # the test's own direction, as in the report
    for word, names in (("better", shift > 0), ("worse", shift < 0)):
        if names.any():
            sentences.append(f"Significantly {word}: {listing(shift.index[names])}.")
    if not shift.any():
        sentences.append("No change is significant.")
    return explanation(" ".join(sentences))


def _caption(question: Question, frame: pd.DataFrame) -> str:
    side = "Left" if question.scores.lower_is_better else "Right"
    return f"{side} of the line is better. {frame.attrs['change']}"
