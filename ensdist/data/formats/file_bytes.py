"""Read a file's bytes, unpack them within the limits on size, and decode them as text."""

import bz2
import gzip
import io
import logging
import lzma
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ensdist.data.limits import check_bytes, check_unpacked
from ensdist.errors import InputError

log = logging.getLogger(__name__)

_DOS_END_OF_FILE = b"\x1a"
ZIP = b"PK\x03\x04"
_STEP_BYTES = 1 << 22
_STREAMS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}


@contextmanager
def parsing(source: str, format: str) -> Iterator[None]:
    """Report whatever a library raises on a damaged file as bad input."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{source} cannot be read as {format}: {str(error)[:200]!r}. "
            "It may be damaged or cut short: save or copy it again."
        ) from error


def read_unpacked(path: Path) -> bytes:
    try:
        check_bytes(path.name, path.stat().st_size)
        if not path.is_file():
            raise InputError(f"{path} is not a regular file. Name a file that holds the data.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}. Check the path.") from error

    with parsing(path.name, "a compressed file"):
        stream = _packed_stream(content, path.name)
        if stream is None:
            return content
        # The size is measured by seeking, so that a file that is too large takes no memory.
        size = 0
        while size < (size := stream.seek(size + _STEP_BYTES)):
            check_unpacked(path.name, len(content), size)
        stream.seek(0)
        return stream.read(size + 1)


def zip_members(content: bytes, source: str) -> list[str]:
    """The files in a zip archive. `zipfile` gives no more of each than the size checked here."""
    with parsing(source, "a zip archive"):
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    check_unpacked(source, len(content), sum(member.file_size for member in members))
    return [
        member.filename
        for member in members
        if not member.is_dir() and not member.filename.startswith(("__MACOSX/", "."))
    ]


def _packed_stream(content: bytes, source: str) -> IO[bytes] | None:
    """The one file that is packed inside, if any. Workbooks and npz files are not unpacked."""
    file = io.BytesIO(content)
    names = zip_members(content, source) if content.startswith(ZIP) else []
    if len(names) == 1 and not names[0].endswith(".npy"):
        return zipfile.ZipFile(file).open(names[0])
    streams = (opener(file) for magic, opener in _STREAMS.items() if re.match(magic, content))
    return next(streams, None)


def decode(content: bytes, source: str) -> str:
    """The text of a file in UTF-8, in Windows-1252, or with a byte-order mark."""
    if content.isascii():
        return content.decode()
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])
    text, encoding = decoded.unicode_markup or "", str(decoded.original_encoding)
    if text and "\0" not in text and not encoding.startswith(("utf-8", "utf-16", "utf-32")):
        log.warning(
            "%s is not UTF-8, and was read as %s. If names look wrong, save it as UTF-8.",
            *(source, encoding),
        )
    return text


def to_utf8(content: bytes, source: str, encoding: str | None) -> bytes:
    """Text in UTF-8 with line feeds, as every reader of text expects it."""
    if encoding is not None or not content.isascii():
        try:
            text = content.decode(encoding) if encoding else decode(content, source)
        except (LookupError, UnicodeError) as error:
            raise InputError(
                f"{source} cannot be read as {encoding!r}: {error}. Set `encoding` to what it is."
            ) from None
        text = unicodedata.normalize("NFC", text.replace("\N{BYTE ORDER MARK}", ""))
        content = text.encode(errors="replace")
    if b"\0" in content:
        line = content.count(b"\n", 0, content.index(b"\0")) + 1
        raise InputError(
            f"{source} is in no format that ensdist reads, and is not text: line {line} has a NUL "
            'byte. Save it as CSV or, if it is UTF-16, set `encoding = "utf-16-le"`.'
        )
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content.removesuffix(_DOS_END_OF_FILE)
