"""The errors that a user can act on. Each message names the place, the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input or a refusal. The command line prints the message and exits with status 2."""


class UnavailableError(InputError):
    """A dataset cannot be had from the cache, the mirror or its publisher."""


class StaleError(InputError):
    """A store has finished trials that the study, as it is now, would not reproduce."""


class StoreBusyError(InputError):
    """Another process is writing the store."""


class DamagedStoreError(InputError):
    """A part of a store is missing or cannot be read."""


class NotComparableError(InputError):
    """Results were scored on other data or splits, or under another protocol."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to a misspelt word, or else lists the choices.

    >>> suggest("rotet", ["RF", "RotET"])
    "Did you mean 'RotET'?"
    >>> suggest("svm", ["RF", "RotET"])
    'Choose from: RF, RotET.'
    """
    by_folded = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    names = list(by_folded.values())
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else '.'}"
