"""A file known by its checksum, from the cache, the mirror or its publisher, in that order."""

import hashlib
import logging
import os
import uuid
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from platformdirs import user_cache_path

from ensdist.errors import InputError, UnavailableError

log = logging.getLogger(__name__)

_TIMEOUTS = (5, 30)  # seconds to connect, and between two packets
_MAX_BYTES = 100_000_000


@dataclass(frozen=True)
class RemoteFile:
    name: str
    #: "sha256:" or "git-blob:", then the digest.
    checksum: str
    urls: tuple[str, ...]

    def matches(self, content: bytes) -> bool:
        kind, _, digest = self.checksum.partition(":")
        if kind == "git-blob":
            return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == digest
        return hashlib.sha256(content).hexdigest() == digest


def cache_folder() -> Path:
    return Path(os.environ.get("ENSDIST_CACHE") or user_cache_path("ensdist")).expanduser()


def is_offline() -> bool:
    return os.environ.get("ENSDIST_OFFLINE", "") not in ("", "0")


def find_local(name: str) -> Path | None:
    """Where the file lies in the cache or in a mirror that is a folder."""
    mirror = os.environ.get("ENSDIST_MIRROR", "")
    folders = [cache_folder()]
    if mirror and not _is_url(mirror):
        folders.append(Path(mirror.removeprefix("file://")).expanduser())
    return next((path for f in folders if (path := f / name).is_file()), None)


def fetch(file: RemoteFile) -> Path:
    """The path of a copy with the right checksum. No file that exists is ever replaced."""
    if path := find_local(file.name):
        if not file.matches(path.read_bytes()):
            raise _wrong_checksum(file, path, "Move it away, or put the right file in its place.")
        return path

    mirror = os.environ.get("ENSDIST_MIRROR", "")
    mirror_urls = [f"{mirror.rstrip('/')}/{quote(file.name)}"] if _is_url(mirror) else []
    attempts = [f"the cache, {cache_folder()}: not there"]
    if mirror and not mirror_urls:
        attempts.append(
            f"the mirror, {mirror}: {'not there' if Path(mirror).is_dir() else 'no such folder'}"
        )
    altered = None
    for url in [*mirror_urls, *(() if is_offline() else file.urls)]:
        try:
            content = _download(url)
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
    if is_offline():
        attempts.append(f"{file.urls[0]}: not tried, since ENSDIST_OFFLINE is set")
    raise UnavailableError(
        "\n  ".join([f"{file.name} cannot be fetched.", *attempts])
        + "\nPut the file in a folder, and set ENSDIST_MIRROR to that folder."
    )


def _is_url(mirror: str) -> bool:
    return mirror.startswith(("http://", "https://"))


def _wrong_checksum(file: RemoteFile, place: Path | str, remedy: str) -> InputError:
    return InputError(f"{place} has the wrong checksum: {file.checksum} is expected. {remedy}")


def _download(url: str) -> bytes:
    import requests

    content = bytearray()
    try:
        with requests.get(url, stream=True, timeout=_TIMEOUTS) as response:
            if not response.ok:
                raise OSError(f"HTTP status {response.status_code}")
            for chunk in response.iter_content(1 << 20):
                content += chunk
                if len(content) > _MAX_BYTES:
                    raise OSError(f"more than {_MAX_BYTES:,} bytes")
    except requests.RequestException as error:
        raise OSError(f"the connection failed ({type(error).__name__})") from error
    return bytes(content)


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
