"""`ensdist init`: write a study file for some data files."""

import json
import logging
import os
import shlex
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ensdist.errors import InputError

if TYPE_CHECKING:
    from ensdist.datasets import DatasetSpec

log = logging.getLogger(__name__)

_STUDY = """\
# A study: every method is run on every dataset, on the same splits.
# Paths are relative to this file. Commented settings show their defaults, or an example.

# An entry is a name from `ensdist data list`, "openml:ID", a path, or a table that may also set
# positive, drop, groups and categorical. `ensdist data inspect FILE` shows how a file is read.
datasets = [
{datasets}
]

methods = [
  "RF", "RotET", "Ad", "CART",
  # The paper's other methods. "paper" stands for all 20.
  # "Rot", "Bag", "BagET", "AdET", "Rotb", "RotbET", "ArcX4", "ArcX4ET",
  # "AdSt", "Logb", "Swt", "SwtET", "RadP", "RadPET", "Vad", "VadET",
  # One of them with other parameters:
  # {{ name = "RF50", method = "RF", params = {{ n_estimators = 50 }} }},
  # Any scikit-learn classifier, with fixed `params` and a grid to `tune`:
  # {{ name = "HGB", estimator = "sklearn.ensemble:HistGradientBoostingClassifier", \
tune = {{ learning_rate = [0.03, 0.1] }} }},
  # Your own class. With `raw = true` it gets the columns before imputation and encoding.
  # {{ name = "Mine", estimator = "my_model.py:MyClassifier", raw = false }},
]

# calibrations = ["none", "isotonic"]  # also "platt"

[protocol]
# trees = 200
# repeats = 10
# folds = 5
# holdout = 0.2       # the share of rows kept for tuning and calibration
# max_features = 100  # the best by signal-to-noise ratio in each training fold; 0 keeps all
# seed = 0

[analysis]
# alpha = 0.05
# fold_test = "corrected"

[limits]              # for each trial; none by default
# seconds = 600
# memory = "4GB"
"""


@click.command()
@click.argument("files", nargs=-1)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="study.toml",
    show_default=True,
    help="The study file to write. It must not exist.",
)
def init(files: tuple[str, ...], out: Path) -> None:
    """Write a commented study file for FILES, or for the bundled datasets.

    Folders, globs, catalog names and openml:ID will do too.
    """
    from ensdist.datasets import DEMO_DATASETS

    if os.path.lexists(out):
        raise InputError(f"{out} exists, and is left as it is. Name another file with --out.")
    entries = [_entry(spec, out.parent) for spec in _specs(files or DEMO_DATASETS)]
    usable = sum(not lines[-1].startswith("#") for lines in entries)
    if not usable:
        raise InputError(
            f"No file can be used as it is, so {out} was not written. Try options on one with "
            "`ensdist data inspect FILE`, then run `ensdist init` alone and add its entry."
        )
    datasets = "\n".join(f"  {line}" for lines in entries for line in lines)
    try:
        with out.open("x", encoding="utf-8") as file:
            file.write(_STUDY.format(datasets=datasets))
    except OSError as error:
        raise InputError(
            f"Cannot write {out}: {error.strerror}. Name another with --out."
        ) from None
    count = f"{usable} of {len(entries)}" if usable < len(entries) else usable
    study = "" if out == Path("study.toml") else f" {shlex.quote(str(out))}"
    click.echo(f"Wrote {out} with {count} dataset(s). Check it, then:")
    click.echo(f"  ensdist run{study} --report out")


def _specs(files: tuple[str, ...]) -> list["DatasetSpec"]:
    """A spec a dataset, each once and under its own name, without READMEs and the like."""
    from ensdist.datasets import DatasetSpec, expand
    from ensdist.datasets.entries import data_files, distinct_names
    from ensdist.datasets.spec import OPENML

    named, paths = {}, []
    for file in files:
        if os.path.isfile(file):  # noqa: PTH113 (a name may be too long for pathlib)
            paths.append(Path(file))
            continue
        try:
            specs = expand(file, Path())
        except InputError as error:
            if not os.path.isdir(file):  # noqa: PTH112
                raise
            log.warning("%s", error)
            continue
        for spec in specs:
            if spec.path is None or spec.path.startswith(OPENML):
                named[spec.name] = spec
            else:
                paths.append(Path(spec.path))
    paths = data_files(list({path.resolve(): path for path in paths}.values()))
    names = (f"{name}-file" if name in named else name for name in distinct_names(paths))
    own = [DatasetSpec(name=name, path=str(path)) for name, path in zip(names, paths, strict=True)]
    return [*own, *named.values()]


def _entry(spec: "DatasetSpec", folder: Path) -> list[str]:
    """The lines of one dataset: comments, then its entry, commented out if it cannot run."""
    from ensdist.datasets.proposal import propose
    from ensdist.datasets.spec import OPENML
    from ensdist.datasets.table import printable

    if spec.path is None or (spec.path.startswith(OPENML) and not Path(spec.path).exists()):
        return [f"{_toml(spec.path or spec.name)},"]
    path = Path(spec.path)
    relative = Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()
    fields = {"name": printable(spec.name), "path": relative}
    try:
        if any("\ud800" <= char <= "\udfff" for char in relative):
            raise InputError(f"{relative!r}: the name is not valid Unicode. Rename the file.")
        proposal = propose(path)
    except InputError as error:
        log.warning("%s It is commented out.", error)
        return [*_comment(str(error)), f"# {printable(_toml(fields))},"]
    log.info("%s: %s; target %r", fields["name"], proposal.summary, proposal.options["target"])
    lines = _comment(proposal.summary)
    for doubt in proposal.doubts:
        log.warning("%s: %s", fields["name"], doubt)
        lines += _comment(doubt)
    return [*lines, f"{_toml(fields | proposal.options)},"]


def _comment(text: str) -> list[str]:
    from ensdist.datasets.table import printable

    return textwrap.wrap(printable(text), 96, initial_indent="# ", subsequent_indent="#   ")


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {_toml(item)}' for key, item in value.items())} }}"
    # JSON's strings, integers, booleans and lists are TOML's, but for the one character DEL.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
