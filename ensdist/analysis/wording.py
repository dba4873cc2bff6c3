"""How numbers and names are worded, the same in text, tables, figures and the explorer."""

from collections.abc import Sequence

from ensdist.phrases import count, listing

TEST_NAMES = {
    "nemenyi": "Nemenyi test",
    "wilcoxon": "Wilcoxon signed-rank test",
    "ranks": "z-test on mean ranks",
    "conservative": "conservative Nadeau-Bengio t-test on folds",
    "corrected": "Nadeau-Bengio corrected t-test on folds",
    "paired": "paired t-test on folds",
    "delong": "DeLong test on the test rows",
    "mcnemar": "McNemar test on the test rows",
    "bootstrap": "paired bootstrap of the test rows",
    "none": "no test",
}
#: The tests on the rows of a single split.
ROW_TESTS = ("delong", "mcnemar", "bootstrap")
#: What a method's probabilities are, by what they were made from.
OUTPUTS = {
    "predict_proba": "its own",
    "decision_function": "from the decision function",
    "predict": "0 or 1, from the predicted labels",
}
CALIBRATION_NAMES = {"none": "uncalibrated", "isotonic": "isotonic", "platt": "Platt"}
PLAIN_T_TEST = (
    "the plain paired t-test ignores that training sets overlap, and finds too many differences."
)
ERROR_MEANING = (
    "The error is 1 - AUC for two classes, the log loss for more, and the RMSE for regression."
)
IMPROVABILITY_MEANING = (
    "Improvability is the share of a method's error that the dataset's best method saves."
)
ALPHA = "\N{GREEK SMALL LETTER ALPHA}"


def format_p(p: float, *, named: bool = False) -> str:
    """Write a p-value so that it never reads as 0.

    >>> format_p(0.04716), format_p(0.0, named=True)
    ('0.047', 'p < 0.001')
    """
    if p < 0.001:
        return "p < 0.001" if named else "<0.001"
    return f"p = {p:.3f}" if named else f"{p:.3f}"


def subject(methods: Sequence[str], test: str, *, opens: bool = True, most: int = 20) -> str:
    """Name what a verdict is about. A test on one split judges fitted models, and not methods.

    `opens` says that the phrase begins a sentence.

    >>> subject(["RF"], "wilcoxon"), subject(["RF", "SVM"], "delong", opens=False)
    ('RF', 'the fitted models of RF and SVM')
    """
    names = listing(methods, most=most)
    if test not in ROW_TESTS:
        return names
    phrase = f"the fitted {'model' if len(methods) == 1 else 'models'} of {names}"
    return capitalised(phrase) if opens else phrase


def calibration_name(calibration: str) -> str:
    return CALIBRATION_NAMES.get(calibration, calibration)


def ordinal(number: int) -> str:
    """Write a place in a ranking.

    >>> [ordinal(number) for number in (1, 2, 11, 23)]
    ['first', '2nd', '11th', '23rd']
    """
    if number == 1:
        return "first"
    if number % 100 in (11, 12, 13):
        return f"{number}th"
    suffix = {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def capitalised(text: str) -> str:
    """Make the first letter a capital. Unlike `str.capitalize`, this leaves the rest unchanged."""
    return text[:1].upper() + text[1:]


def coverage(used: int, asked: int) -> str:
    """Say how many datasets were used, and of how many if some were left out."""
    return f"N = {count(used, 'dataset')}" if used == asked else f"N = {used} of {asked} datasets"
