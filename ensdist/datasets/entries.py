"""From an entry of a study's `datasets` to one spec a dataset. No data are read."""

import glob
import logging
import os
import re
from collections import Counter
from pathlib import Path

from ensdist.datasets.catalog import CATALOG
from ensdist.datasets.demo import DEMOS
from ensdist.datasets.spec import OPENML, DatasetSpec, default_name
from ensdist.errors import InputError, suggest

log = logging.getLogger(__name__)

_NO_DATA = re.compile(
    r"""(?ix)
    ^ (\. | ~\$)                                          # hidden files and editors' locks
    | ~ $
    | ^ (read_?me | licen[cs]e | copying | changelog | citation | makefile) (\. | $)
    | ^ (thumbs\.db | desktop\.ini | __macosx | __pycache__) $
    | \. (md | rst | names | info | pdf | docx? | html? | tex | bib | png | jpe?g | svg | log | bak
          | py | pyc | ipynb | r | m | sh | toml | ya?ml | json | zarr) $
    """
)


def expand(entry: str | Path | DatasetSpec, folder: Path) -> list[DatasetSpec]:
    """The datasets that an entry stands for, with their paths taken from `folder`.

    A string is a name in the catalog, "openml:ID", or a file, glob or folder.

    >>> [spec.name for spec in expand("Ionosphere", Path())]
    ['ionosphere']
    """
    try:
        return _expand(entry if isinstance(entry, DatasetSpec) else _spec_of(entry, folder), folder)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename!r}: {error.strerror}.") from error


def _expand(spec: DatasetSpec, folder: Path) -> list[DatasetSpec]:
    if spec.data is not None:
        return [spec]
    if spec.path is None:
        return [spec.model_copy(update={"name": catalog_name(spec.name)})]
    if spec.path.startswith(OPENML):
        openml_id(spec.path)
        return [spec]
    path = folder / _from_home(spec.path)
    if path.is_file():
        return [spec.model_copy(update={"path": str(path)})]
    paths = data_files(_matches(spec.path, folder))
    if not paths:
        raise InputError(f"{path} holds no data file. Name the files, or a folder that has some.")
    prefix = "" if spec.name == default_name(spec.path) else f"{spec.name}-"
    return [
        spec.model_copy(update={"name": prefix + name, "path": str(path)})
        for name, path in zip(distinct_names(paths), paths, strict=True)
    ]


def catalog_name(name: str) -> str:
    names = [*CATALOG, *DEMOS]
    if name.lower() not in names:
        raise InputError(f"The catalog has no dataset {name!r}. {suggest(name, names)}")
    return name.lower()


def openml_id(path: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", number := path.removeprefix(OPENML)):
        raise InputError(f"{path!r} is no OpenML dataset. Give its number, as in 'openml:31'.")
    return int(number)


def data_files(paths: list[Path]) -> list[Path]:
    """The paths without those that are plainly no datasets, which are named in a notice."""
    kept = [path for path in paths if path.is_file() and not _NO_DATA.search(path.name)]
    if skipped := sorted(set(paths) - set(kept)):
        log.info("Skipped, as not data: %s", ", ".join(repr(path.name) for path in skipped))
    return kept


def distinct_names(paths: list[Path]) -> list[str]:
    """Each file's stem; where stems repeat its whole name, and then its folders too."""
    if not paths:
        return []
    whole = [Path(os.path.normpath(path.absolute())) for path in paths]
    root = os.path.commonpath([path.parent for path in whole])
    names = [default_name(path.name) for path in paths]
    for longer in (
        [path.name for path in paths],
        ["-".join(path.relative_to(root).parts) for path in whole],
    ):
        counts = Counter(names)
        names = [new if counts[old] > 1 else old for old, new in zip(names, longer, strict=True)]
    return names


def _spec_of(entry: str | Path, folder: Path) -> DatasetSpec:
    if isinstance(entry, Path):
        return DatasetSpec(path=str(entry))
    is_word = re.fullmatch(r"[\w -]*", entry) is not None
    if entry.lower() in CATALOG or entry.lower() in DEMOS:
        return DatasetSpec(name=entry)
    if is_word and not (entry and (folder / entry).exists()):
        return DatasetSpec(name=catalog_name(entry))
    return DatasetSpec(path=entry)


def _from_home(path: str) -> Path:
    return Path(path).expanduser() if path.startswith("~/") else Path(path)


def _matches(pattern: str, folder: Path) -> list[Path]:
    if re.match(r"\w+://", pattern):
        raise InputError(f"{pattern} is a URL. Download the file, and give its path.")
    expanded = _from_home(pattern)
    path = folder / expanded
    if path.is_dir():
        return sorted(path.iterdir())
    found = glob.glob(str(expanded), root_dir=folder, recursive=True)  # noqa: PTH207 (may be absolute)
    if not found:
        nearby = [other.name for other in path.parent.glob("*")]
        remedy = suggest(path.name, nearby) if nearby else "Paths are relative to the study file."
        raise InputError(f"There is no file {str(path)!r}. {remedy}")
    return sorted(folder / name for name in found)
