"""`ensdist init`: write a study file for some data files."""

import json
import logging
import os
import shlex
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ensdist.errors import InputError
from ensdist.outputs import create_file
from ensdist.phrases import count

if TYPE_CHECKING:
    from ensdist.data import DatasetSpec

log = logging.getLogger(__name__)

_STUDY = """\
# A study: every method is run on every dataset, on the same splits.
# Paths are relative to this file. Commented settings show their defaults, or an example.

# An entry is a name from `ensdist data list`, "openml:ID", a path, or a table that may also set
# target, task, positive, drop, keep, groups, categorical, and one of test, fold and time.
# `ensdist data inspect FILE` shows how a file is read.
datasets = [
{datasets}
]

methods = [
  # A random forest, a rotation forest, gradient boosting, a linear model and a constant guess:
  "RF", "RotET", "HGB", {simple},
  # More baselines. The first three need the libraries xgboost, lightgbm and catboost.
  # "XGB", "LGBM", "CatBoost", "SVM", "kNN", "MLP",
  # More tree ensembles, and one tree. A label ending in ET uses extremely randomised trees.
  # "Rot", "Bag", "BagET", "RadP", "RadPET", "CART",
  # Boosting and class switching, for classification only:
  # "Ad", "AdET", "Rotb", "RotbET", "ArcX4", "ArcX4ET", "AdSt", "Logb", "Swt", "SwtET",
  # "Vad", "VadET",
  # One of them with other parameters:
  # {{ name = "RF50", method = "RF", params = {{ n_estimators = 50 }} }},
  # Any scikit-learn estimator, with fixed `params`, and lists or ranges to `tune`:
  # {{ name = "Ridge", estimator = "sklearn.linear_model:{ridge}", \
tune = {{ alpha = {{ low = 0.01, high = 100.0, log = true }} }} }},
  # Your own class. With `raw = true` it gets the columns before imputation and encoding.
  # {{ name = "Mine", estimator = "my_model.py:MyModel", raw = false }},
]

# calibrations = ["none"]  # for classification, also "isotonic" and "platt"

[protocol]
# scheme = "nested"   # tune inside each training fold; "holdout" tunes once, on rows set aside
# trees = 200         # in each of the built-in tree ensembles
# repeats = 3
# folds = 5
# candidates = 20     # the settings tried for each tuned method, in each fold
# inner_folds = 3
# tune_metric = "{tune_metric}" # by default the [analysis] metric, if that is set
# max_features = 0    # keep only this many, the best by {merit}; 0 keeps all
# seed = 0

[analysis]
# metric = "{metric}"   # what compare, the report and the explorer lead with
# alpha = 0.05
# fold_test = "conservative"  # the test within one dataset
# test = "wilcoxon"           # the test across datasets

[limits]              # for each trial; none by default
# seconds = 600
# memory = "4GB"
"""
#: What the study file says if all its datasets have classes, and if some have a numeric target.
_FOR_CLASSES = {
    "simple": '"LogReg", "Majority"',
    "ridge": "RidgeClassifier",
    "tune_metric": "rms",
    "metric": "pr_auc",
    "merit": "signal-to-noise ratio",
}
_FOR_NUMBERS = {
    "simple": '"Linear", "Constant"',
    "ridge": "Ridge",
    "tune_metric": "rmse",
    "metric": "mae",
    "merit": "correlation with the target",
}


@dataclass(frozen=True)
class _Entry:
    """What the study file says of one dataset."""

    #: Comments, and then the entry, which is commented out if the dataset cannot run.
    lines: list[str]
    is_usable: bool = True
    may_be_regression: bool = False


@click.command()
@click.argument("files", nargs=-1)
@click.option(
    "--target",
    help="The column to predict in each file: a name, or a position from 0. By default, a guess.",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="study.toml",
    show_default=True,
    help="The study file to write. It must not exist.",
)
def init(files: tuple[str, ...], target: str | None, out: Path) -> None:
    """Write a commented study file for FILES, or for the bundled datasets.

    Folders, globs, catalog names and openml:ID will do too.
    """
    from ensdist.data import DEMO_DATASETS

    if os.path.lexists(out):
        raise InputError(f"{out} exists, and is left as it is. Name another file with --out.")
    specs = _specs(files or DEMO_DATASETS)
    if target is not None and not any(map(_is_file, specs)):
        raise InputError("--target applies to files of your own. Name one, or leave it out.")
    tests = _test_files(specs)
    entries = [
        _entry(spec, out.parent, tests.get(spec.name), target)
        for spec in specs
        if Path(spec.path or "") not in tests.values()
    ]
    usable = sum(entry.is_usable for entry in entries)
    if not usable:
        raise InputError(
            f"No file can be used as it is, so {out} was not written. If the target is another "
            "column, name it with --target. Otherwise try options with `ensdist data inspect "
            "FILE`, then run `ensdist init` alone and add the file's entry."
        )
    datasets = "\n".join(f"  {line}" for entry in entries for line in entry.lines)
    words = _FOR_NUMBERS if any(entry.may_be_regression for entry in entries) else _FOR_CLASSES
    create_file(out, _STUDY.format(datasets=datasets, **words).encode())
    total = count(len(entries), "dataset")
    included = f"{usable} of {total}" if usable < len(entries) else total
    study = "" if out == Path("study.toml") else f" {shlex.quote(str(out))}"
    click.echo(f"Wrote {out} with {included}. Check it, then:")
    click.echo(f"  ensdist run{study} --report out")


def _specs(files: tuple[str, ...]) -> list["DatasetSpec"]:
    """One spec for each dataset, under a name of its own. READMEs and the like are left out."""
    from ensdist.data import DatasetSpec, expand
    from ensdist.data.expansion import data_files, distinct_names
    from ensdist.data.spec import OPENML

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


def _test_files(specs: list["DatasetSpec"]) -> dict[str, Path]:
    """For each dataset whose test file is among those given, that file."""
    from ensdist.data.proposal import names_of_test_file

    paths = {spec.name: Path(spec.path) for spec in specs if spec.path}
    given = set(paths.values())
    return {
        name: test
        for name, path in paths.items()
        for test in (path.parent / other for other in names_of_test_file(path.name))
        if test in given
    }


def _is_file(spec: "DatasetSpec") -> bool:
    from ensdist.data.spec import OPENML

    if spec.path is None:
        return False
    return not spec.path.startswith(OPENML) or Path(spec.path).exists()


def _entry(spec: "DatasetSpec", folder: Path, test: Path | None, target: str | None) -> _Entry:
    from ensdist.data.proposal import propose
    from ensdist.data.sources.catalog import task_in_catalog
    from ensdist.data.table.table import printable

    if spec.path is None:
        is_regression = task_in_catalog(spec.name) == "regression"
        return _Entry([f"{_toml(spec.name)},"], may_be_regression=is_regression)
    if not _is_file(spec):  # Nothing is fetched, so the task of an OpenML dataset is not known.
        return _Entry([f"{_toml(spec.path)},"], may_be_regression=True)
    path = Path(spec.path)
    fields = {"name": printable(spec.name), "path": _relative(path, folder)}
    try:
        if any("\ud800" <= char <= "\udfff" for char in fields["path"]):
            raise InputError(f"{fields['path']!r}: the name is not valid Unicode. Rename the file.")
        proposal = propose(path, test, target)
    except InputError as error:
        log.warning("%s It is commented out.", error)
        return _Entry([*_comment(str(error)), f"# {printable(_toml(fields))},"], is_usable=False)
    if proposal.test is not None:
        fields["test"] = _relative(proposal.test, folder)
    log.info("%s: %s", fields["name"], proposal.summary)
    lines = _comment(proposal.summary)
    for remark, is_doubt in proposal.remarks:
        level = logging.WARNING if is_doubt else logging.INFO
        log.log(level, "%s: %s", fields["name"], printable(remark))
        lines += _comment(remark)
    lines.append(f"{_toml(fields | proposal.options)},")
    return _Entry(lines, may_be_regression=proposal.options.get("task") == "regression")


def _relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()


def _comment(text: str) -> list[str]:
    from ensdist.data.table.table import printable

    return textwrap.wrap(printable(text), 96, initial_indent="# ", subsequent_indent="#   ")


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {_toml(item)}' for key, item in value.items())} }}"
    # JSON's strings, integers, booleans and lists are TOML's, but for the one character DEL.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
