"""What has been released stays.

Each `fixtures/surface-COMMIT.txt` is the surface of one release, and is never edited. To add the
next, run: python -m tests.test_surface > tests/fixtures/surface-COMMIT.txt
"""

import inspect
import re
from operator import attrgetter
from pathlib import Path

import click
import pytest

import ensdist
from ensdist.cli import main
from ensdist.stats.selection import Selection

ROOT = Path(__file__).parents[1]
MODULES = [ensdist, ensdist.decision, ensdist.estimators, ensdist.plots, ensdist.stats]
#: Users get these from a function, and never make one.
RESULTS = {"Comparison", "Scores", "InputError"}


def python_surface():
    for module in MODULES:
        for name in module.__all__:
            value = getattr(module, name)
            has_arguments = callable(value) and name not in RESULTS
            arguments = inspect.signature(value).parameters if has_arguments else ()
            yield f"{module.__name__}.{name}", list(arguments)
    yield "**selection", list(Selection.__annotations__)


def command_surface(command=main, name="ensdist"):
    yield name, [word for param in command.params for word in param.opts + param.secondary_opts]
    if isinstance(command, click.Group):
        for own, each in command.commands.items():
            yield from command_surface(each, f"{name} {own}")


def surface():
    return dict(sorted([*python_surface(), *command_surface()]))


@pytest.mark.parametrize(
    "release", sorted(ROOT.glob("tests/fixtures/surface-*.txt")), ids=lambda path: path.stem
)
def test_today_has_every_name_argument_and_flag_of_a_release(release):
    today = surface()
    for line in release.read_text().splitlines():
        name, _, released = line.partition(":")
        assert name in today
        assert set(released.split()) <= set(today[name]), name
        if name.startswith("ensdist."):
            assert_can_be_called_as_before(name, released.split())


def assert_can_be_called_as_before(name, released):
    """The released arguments keep their positions, and a new one is optional."""
    value = attrgetter(name.removeprefix("ensdist."))(ensdist)
    for position, each in enumerate(
        inspect.signature(value).parameters.values() if released else ()
    ):
        if each.name not in released:
            assert each.default is not each.empty or each.kind is each.VAR_KEYWORD, name
        elif each.kind is each.POSITIONAL_OR_KEYWORD:
            assert released.index(each.name) == position, name


def test_the_manual_and_the_notebooks_import_nothing_internal():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.ipynb")]:
        for module, names in re.findall(r"from (ensdist[\w.]*) import ([\w, ]+)", page.read_text()):
            public = {each.__name__: each.__all__ for each in MODULES}.get(module, ())
            assert set(names.split(", ")) <= set(public), f"{page.name}: {module}"


if __name__ == "__main__":
    for name, words in surface().items():
        print(f"{name}:", *words)
