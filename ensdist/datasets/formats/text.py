"""Text in any usual encoding and line ending, as UTF-8 with line feeds."""

import codecs
import logging
import unicodedata

from ensdist.errors import InputError

log = logging.getLogger(__name__)

_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_DOS_END_OF_FILE = b"\x1a"


def to_utf8(content: bytes, source: str, encoding: str | None) -> bytes:
    """Follow `encoding`, else a byte-order mark, else try UTF-8 and then Windows-1252."""
    encoding = encoding or next((e for bom, e in _BOMS.items() if content.startswith(bom)), None)
    if encoding is None and b"\0" in content:
        raise _not_text(content, source)
    if encoding is not None or not content.isascii():
        text = _decode(content, source, encoding).replace("\N{BYTE ORDER MARK}", "")
        content = unicodedata.normalize("NFC", text).encode()
    if b"\0" in content:
        raise _not_text(content, source)
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content.removesuffix(_DOS_END_OF_FILE)


def _decode(content: bytes, source: str, encoding: str | None) -> str:
    try:
        return content.decode(encoding or "utf-8")
    except LookupError:
        raise InputError(
            f"{source}: `encoding` is {encoding!r}, which is unknown. Try 'utf-8' or 'cp1252'."
        ) from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        if encoding is not None:
            raise InputError(
                f"{source}, line {line}: the text is not {encoding}. Set `encoding` to what it is."
            ) from None
    text = _decode(content, source, "cp1252")
    log.warning(
        "%s, line %d, is not UTF-8, so the file was read as cp1252. If names look wrong, "
        "set `encoding`.",
        source,
        line,
    )
    return text


def _not_text(content: bytes, source: str) -> InputError:
    line = content.count(b"\n", 0, content.index(b"\0")) + 1
    return InputError(
        f"{source} is no Excel, Parquet, MATLAB or npz file, nor text: line {line} has a NUL "
        'byte. Save it as CSV or, if it is UTF-16, set `encoding = "utf-16-le"`.'
    )
