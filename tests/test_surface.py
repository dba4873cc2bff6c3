"""What has been released stays. A line of `fixtures/surface.txt` may gain words, never lose one."""

import inspect
import re
from pathlib import Path

import click

import ensdist
from ensdist.cli import main
from ensdist.stats.selection import Selection

ROOT = Path(__file__).parents[1]
MODULES = [ensdist, ensdist.estimators, ensdist.plots, ensdist.stats]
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
    return sorted(
        " ".join([f"{name}:", *words]) for name, words in [*python_surface(), *command_surface()]
    )


def test_names_arguments_and_flags_are_those_that_were_promised():
    assert surface() == (ROOT / "tests" / "fixtures" / "surface.txt").read_text().splitlines()


def test_the_manual_and_the_notebooks_import_nothing_internal():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.ipynb")]:
        for module, names in re.findall(r"from (ensdist[\w.]*) import ([\w, ]+)", page.read_text()):
            public = {each.__name__: each.__all__ for each in MODULES}.get(module, ())
            assert set(names.split(", ")) <= set(public), f"{page.name}: {module}"
