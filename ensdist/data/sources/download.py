"""A file known by its checksum, from the cache, a mirror or its publisher, in that order."""

import hashlib
import logging
import os
import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from platformdirs import user_cache_path

from ensdist.errors import InputError, UnavailableError

log = logging.getLogger(__name__)

_TIMEOUTS = (5, 30)  # seconds to connect, and between two packets
_MAX_BYTES = 100_000_000
#: A URL has colons of its own, so it ends only where a path or another URL begins.
_MIRROR = re.compile(
    rf"https?://.*?(?={os.pathsep}(?:[/~.]|https?:|file:|$)|$)|(?:file://)?[^{os.pathsep}]+"
)


@dataclass(frozen=True)
class RemoteFile:
    name: str
    #: "sha256:", "md5:" or "git-blob:", then the digest. Empty if the publisher gives none.
    checksum: str
    urls: tuple[str, ...]
    #: In bytes; 0 if it is not known.
    size: int = 0

    def matches(self, content: bytes) -> bool:
        kind, _, digest = self.checksum.partition(":")
        if kind == "git-blob":
            kind, content = "sha1", b"blob %d\0" % len(content) + content
        return not kind or hashlib.new(kind, content, usedforsecurity=False).hexdigest() == digest


class StatusError(OSError):
    """A server answered, but not with the file."""

    def __init__(self, status: int, body: bytes) -> None:
        super().__init__(f"HTTP status {status}")
        self.status, self.body = status, body


def cache_folder() -> Path:
    return Path(os.environ.get("ENSDIST_CACHE") or user_cache_path("ensdist")).expanduser()


def find_local(name: str) -> Path | None:
    """Where the file lies in the cache or in a mirror that is a folder."""
    folders = [cache_folder(), *_mirrors()[0]]
    return next((path for folder in folders if (path := folder / name).is_file()), None)


def download(url: str, max_bytes: int = _MAX_BYTES) -> bytes:
    """The body of a reply. Raises OSError with the cause."""
    import requests
    from urllib3.exceptions import HTTPError

    try:
        with requests.get(url, stream=True, timeout=_TIMEOUTS) as reply:
            content = reply.raw.read(max_bytes + 1, decode_content=True)
    except (requests.RequestException, HTTPError) as error:
        raise ConnectionError(f"the connection failed ({type(error).__name__})") from error
    if not reply.ok:
        raise StatusError(reply.status_code, content)
    if len(content) > max_bytes:
        raise OSError(f"more than {max_bytes:,} bytes")
    return content


def fetch(file: RemoteFile, get: Callable[[str], bytes] = download) -> Path:
    """The path of a copy with the right checksum. No file that exists is ever replaced."""
    if path := find_local(file.name):
        if not file.matches(path.read_bytes()):
            raise _wrong_checksum(file, path, "Move it away, or put the right file in its place.")
        return path

    folders, servers = _mirrors()
    mirror_urls = [f"{server.rstrip('/')}/{quote(file.name)}" for server in servers]
    attempts = [f"the cache, {cache_folder()}: not there"]
    attempts += [
        f"the mirror, {f}: {'not there' if f.is_dir() else 'no such folder'}" for f in folders
    ]
    is_offline = os.environ.get("ENSDIST_OFFLINE", "") not in ("", "0")
    altered = None
    for url in [*mirror_urls, *(() if is_offline else file.urls)]:
        try:
            content = get(url)
        except OSError as error:
            attempts.append(f"{url}: {error}")
            continue
        if file.matches(content):
            log.info("Downloaded %s from %s", file.name, url)
            return keep(content, cache_folder() / file.name)
        altered = url
        if url in mirror_urls:
            break
        log.warning("%s does not have the checksum of %s, and was not used.", url, file.name)
    if altered:
        raise _wrong_checksum(file, altered, "Point ENSDIST_MIRROR at a copy of the right file.")
    if is_offline:
        attempts.append(f"{file.urls[0]}: not tried, since ENSDIST_OFFLINE is set")
    raise UnavailableError(
        "\n  ".join([f"{file.name} cannot be fetched.", *attempts])
        + "\nPut the file in a folder, and set ENSDIST_MIRROR to that folder."
    )


def keep(content: bytes, path: Path) -> Path:
    """Write through a rename, so that neither a kill nor a second process leaves half a file."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        return partial.replace(path)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Set ENSDIST_CACHE to a writable folder."
        ) from error


def _mirrors() -> tuple[list[Path], list[str]]:
    """The folders and the base URLs in ENSDIST_MIRROR, which is separated as PATH is."""
    setting = os.environ.get("ENSDIST_MIRROR", "")
    mirrors = [setting] if os.path.isdir(setting) else _MIRROR.findall(setting)  # noqa: PTH112 ("" is none)
    urls = [mirror for mirror in mirrors if mirror.startswith(("http://", "https://"))]
    folders = [Path(m.removeprefix("file://")).expanduser() for m in mirrors if m not in urls]
    return folders, urls


def _wrong_checksum(file: RemoteFile, place: Path | str, remedy: str) -> InputError:
    return InputError(f"{place} has the wrong checksum: {file.checksum} is expected. {remedy}")
