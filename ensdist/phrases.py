"""Counts and lists in words, for messages and captions."""

from collections.abc import Iterable


def listing(names: Iterable[str], *, most: int = 20) -> str:
    """Names as a phrase.

    >>> listing("ABC"), listing("ABCDE", most=2)
    ('A, B and C', 'A, B and 3 more')
    """
    items = list(names)
    if len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def count(number: int, noun: str) -> str:
    """A number with its noun.

    >>> count(1, "dataset"), count(3, "dataset")
    ('1 dataset', '3 datasets')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
