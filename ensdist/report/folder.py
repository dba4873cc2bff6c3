"""A report's folder. Only files that a report wrote, and that nobody has changed, are replaced."""

import hashlib
import json
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ensdist.errors import InputError
from ensdist.phrases import listing

#: Lists the report's files, each with the checksums by which it is recognised.
WRITTEN = ".ensdist-report.json"
_OWN_NAME = re.compile(r"((tables|figures)/)?[\w-]+\.\w+")


def refuse_to_clobber(out: Path, names: Iterable[str]) -> None:
    """Raise `InputError` if writing these files would destroy something of the user's."""
    with _explained(out):
        for folder in (out, out / "tables", out / "figures"):
            if folder.exists() and not folder.is_dir():
                raise InputError(
                    f"{folder} is a file, where the report needs a folder. Choose another."
                )
        written = _read_written(out)
        taken = [name for name in names if (out / name).exists() or (out / name).is_symlink()]
        if foreign := [name for name in taken if not _is_ours(out / name, written.get(name, []))]:
            raise InputError(
                f"{out} holds {listing(foreign, most=5)}, which a report did not write or which "
                "changed since. Nothing was written. Move that away, or choose another folder."
            )


def publish(out: Path, files: Mapping[str, bytes]) -> None:
    """Write the files, and remove those of an earlier report that this one does not have."""
    refuse_to_clobber(out, files)
    with _explained(out):
        old = _read_written(out)
        new = {name: [_checksum(content)] for name, content in files.items()}
        # If this is interrupted, each file is the old or the new one, and the list has both.
        both = {name: old.get(name, []) + new.get(name, []) for name in old | new}
        _replace(out / WRITTEN, json.dumps(both).encode())
        for name, content in files.items():
            _replace(out / name, content)
        for name in old.keys() - new.keys():
            if _is_ours(out / name, old[name]):
                (out / name).unlink()
        _replace(out / WRITTEN, json.dumps(new, indent=1).encode())


def _read_written(out: Path) -> dict[str, list[str]]:
    with suppress(FileNotFoundError, ValueError, AttributeError, TypeError):
        entries = json.loads((out / WRITTEN).read_bytes())
        return {name: list(sums) for name, sums in entries.items() if _OWN_NAME.fullmatch(name)}
    return {}


def _is_ours(path: Path, checksums: list[str]) -> bool:
    return path.is_file() and not path.is_symlink() and _checksum(path.read_bytes()) in checksums


def _checksum(content: bytes) -> str:
    # Git may give a text file other line ends, which is no edit.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _explained(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"The report cannot be written to {out}: {error.strerror}. Choose another folder."
        ) from None
