"""Study files, and the presets that ship as such."""

import codecs
import os
import tomllib
from pathlib import Path

from ensdist.errors import InputError, suggest
from ensdist.paper import PRESETS
from ensdist.study.definition import Study
from ensdist.study.validation import at

StudyLike = Study | str | os.PathLike[str]

MAX_BYTES = 1_000_000
_KEYS = ("name", "datasets", "methods", "calibrations", "protocol", "limits", "analysis")


def read_study(study: StudyLike) -> Study:
    """A preset's name wins over a file of that name, which can be given as ./NAME."""
    if isinstance(study, Study):
        return study
    given = os.fspath(study)
    path = PRESETS.get(given, Path(given).expanduser())
    if not path.is_file():
        raise InputError(
            f"There is no study file {given!r}. Write one with 'ensdist init FILE...', or name a "
            f"preset. {suggest(given, PRESETS)}"
        )
    with at(given):
        table = _parse(path)
        for key in table:
            if key not in _KEYS:
                raise InputError(f"unknown key {key!r}. {_where_it_belongs(key)}")
        for section in ("protocol", "limits", "analysis"):
            if isinstance(table.get(section), dict) and (lost := table[section].keys() & _KEYS):
                raise InputError(
                    f"`{min(lost)}` stands below [{section}], which makes it part of that table. "
                    "Move it above the first [table]."
                )
        if "datasets" not in table:
            raise InputError('`datasets` is missing. Add, say: datasets = ["iris", "mine.csv"]')
        return Study(**{"name": path.stem, **table}, folder=path.parent)


def _parse(path: Path) -> dict:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"a study file may have {MAX_BYTES:,} bytes. If this is data, use: ensdist init FILE"
        )
    try:
        raw = path.read_bytes()
        is_utf16 = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return tomllib.loads(raw.decode("utf-16" if is_utf16 else "utf-8-sig"))
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the file's permissions.") from None
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8. Save the file as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"this is not valid TOML: {error}. Text needs straight quotes, and a path with "
            "backslashes needs 'single' ones. 'ensdist init' writes an example."
        ) from None


def _where_it_belongs(key: str) -> str:
    from ensdist.protocol import Protocol

    return "It belongs below [protocol]." if key in Protocol.model_fields else suggest(key, _KEYS)
