"""A reader's choices, as the query of a URL holds them. Anyone may have typed that query."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

from ensdist.phrases import listing

Query: TypeAlias = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Menu:
    """A choice of one."""

    key: str
    title: str
    #: Value to label.
    options: Mapping[str, str]
    value: str


@dataclass(frozen=True)
class Checklist:
    """A choice of any number."""

    key: str
    title: str
    options: list[str]
    values: list[str]

    @property
    def is_whole(self) -> bool:
        return self.values == self.options


class Choices:
    """Reads a query. What cannot be honoured gets the default, and a complaint.

    >>> choices = Choices({"metric": ["f1"], "method": ["RF"]})
    >>> choices.some("method", "Methods", ["Bag", "RF"]).values
    ['RF']
    >>> choices.one("metric", "Metric", ["acc", "auc"]).value, choices.honoured
    ('acc', {'method': ['RF']})
    >>> choices.complaints
    ["Metric: 'f1' is not available here, so this shows acc."]
    """

    def __init__(self, query: Query) -> None:
        #: The query without what was refused.
        self.honoured = dict(query)
        self.complaints: list[str] = []

    def one(
        self,
        key: str,
        title: str,
        options: Mapping[str, str] | Iterable[str],
        default: str = "",
    ) -> Menu:
        """One of the options; by default the first."""
        labels = dict(options) if isinstance(options, Mapping) else {name: name for name in options}
        default = default if default in labels else next(iter(labels))
        value = self.honoured.get(key, [default])[-1]
        if value not in labels:
            del self.honoured[key]
            self._complain(title, [value], f"so this shows {labels[default]}")
            value = default
        return Menu(key, title, labels, value)

    def number(
        self,
        key: str,
        title: str,
        usual: Iterable[float],
        default: float,
        allows: Callable[[float], bool],
    ) -> Menu:
        """One of the usual numbers, or any other that the query names and `allows` accepts."""
        numbers = {*map(float, usual), default}
        with suppress(KeyError, ValueError):
            if allows(asked := float(self.honoured[key][-1])):
                numbers.add(asked)
                self.honoured[key] = [repr(asked)]
        return self.one(key, title, {repr(x): f"{x:.15g}" for x in sorted(numbers)}, repr(default))

    def some(self, key: str, title: str, options: list[str]) -> Checklist:
        """Any of the options; by default all. A query says "none" with one empty value."""
        asked = self.honoured.get(key, options)
        values = [name for name in options if name in asked]
        if unknown := [name for name in asked if name and name not in options]:
            self._complain(title, unknown, "so this shows " + ("the rest" if values else "all"))
            self.honoured[key] = values = values or options
        return Checklist(key, title, options, values)

    def _complain(self, title: str, values: Sequence[str], outcome: str) -> None:
        names = listing((f"{value[:60]!r}" for value in values), most=5)
        verb = "is" if len(values) == 1 else "are"
        self.complaints.append(f"{title}: {names} {verb} not available here, {outcome}.")
