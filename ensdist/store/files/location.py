"""Reading and writing the files of a store in a folder, under an S3 prefix or in a zip file."""

import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from ensdist.errors import InputError
from ensdist.store.files.archive import Archive

StoreLike = str | os.PathLike[str]
Guard = Callable[[], None]

#: The folder of all files but the cube's. It is an empty array, so that Zarr does not search it.
RECORDS = "records/files"
#: In a zip file, the study file that produces the same results again.
STUDY_FILE = f"{RECORDS}/study.toml"
SHIPPED_FOLDER = Path(__file__).parents[1] / "shipped"
#: The stores that come with the package, by the names that stand for them.
SHIPPED = {path.stem: path for path in sorted(SHIPPED_FOLDER.glob("*.zip"))}


@runtime_checkable
class Location(Protocol):
    """Something from which a store's files can be read."""

    @property
    def name(self) -> str:
        """The store as the user named it, for messages."""

    @property
    def url(self) -> str:
        """The address that opens the store from any folder."""

    def read(self, key: str, start: int = 0, stop: int | None = None) -> bytes | None:
        """Read a file, or a range of its bytes. Return None if there is no such file."""

    def names(self, prefix: str = "") -> list[str]:
        """List the files and folders in a folder."""


def locate(store: StoreLike) -> Location:
    name = os.fspath(store)
    if name.startswith("s3://"):
        return Bucket(name)
    if "://" in name:
        raise InputError(
            f"Store {name}: only a folder, a zip file or an s3:// address can hold a store."
        )
    path = Path(name).expanduser().absolute()
    if name in SHIPPED and not path.exists():
        path = SHIPPED[name]
    if path.suffix == ".zip" and path.is_file():
        return Archive(name, path)
    return Folder(name, path)


class Folder:
    def __init__(self, name: str, root: Path) -> None:
        self.name = name
        self.root = root
        self.url = str(root)

    def read(self, key: str, start: int = 0, stop: int | None = None) -> bytes | None:
        with (
            explained(self.name),
            suppress(FileNotFoundError, NotADirectoryError),
            (self.root / key).open("rb") as file,
        ):
            file.seek(start)
            return file.read(None if stop is None else stop - start)
        return None

    def names(self, prefix: str = "") -> list[str]:
        with explained(self.name), suppress(FileNotFoundError, NotADirectoryError):
            return sorted(path.name for path in (self.root / prefix).iterdir())
        return []

    def write(self, key: str, data: bytes, guard: Guard = lambda: None) -> None:
        """Replace a file whole or not at all, and in order, even if the power fails.

        A new writer empties the folder of drafts. So a predecessor that was suspended after its
        guard had passed finds its draft gone when it wakes, and overwrites nothing.
        """
        draft, target = self.root / RECORDS / "drafts" / uuid.uuid4().hex, self.root / key
        with explained(self.name):
            draft.parent.mkdir(parents=True, exist_ok=True)
            try:
                with draft.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                guard()
                target.parent.mkdir(parents=True, exist_ok=True)
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
        _sync_folder(target.parent)

    def create(self, key: str, data: bytes) -> bool:
        """Write a file only if there is none, and say whether this call made it."""
        target = self.root / key
        with explained(self.name):
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                file = target.open("xb")
            except FileExistsError:
                return False
            try:
                with file:
                    file.write(data)
            except OSError:  # on a full disk, an empty file would pass for a damaged one
                target.unlink()
                raise
        return True

    def remove(self, key: str) -> None:
        target = self.root / key
        with explained(self.name), suppress(FileNotFoundError):
            if target.is_dir():
                shutil.rmtree(target)
            else:
                target.unlink()


class Bucket:
    """A store on S3. The endpoint and the keys come from the usual AWS variables and files."""

    # A cached listing would hide another writer's lease, and a file that is fetched in several
    # parts at once could be half old and half new.
    _OPTIONS: dict[str, Any] = {"use_listings_cache": False, "max_concurrency": 1}  # noqa: RUF012

    def __init__(self, name: str) -> None:
        try:
            from s3fs import S3FileSystem
        except ImportError:
            raise InputError(
                f"Store {name}: S3 needs the 's3' extra. Install it with: "
                "pip install s3fs 'aiobotocore>=2.19'"
            ) from None
        self.name = name
        self.url = name.rstrip("/")
        # s3fs would take these for patterns, and delete whatever matches.
        if not re.fullmatch(r"s3://[\w.-]+(/[^/*?[\]]+)*", self.url) or "::" in name:
            raise InputError(
                f"Store {name}: write s3://BUCKET/NAME, with no * ? [ ] or :: and no empty part."
            )
        self._fs = S3FileSystem(**self._OPTIONS)

    def read(self, key: str, start: int = 0, stop: int | None = None) -> bytes | None:
        with self._asking():
            return self._fs.cat_file(f"{self.url}/{key}", start=start or None, end=stop)
        return None

    def names(self, prefix: str = "") -> list[str]:
        with self._asking():
            paths = self._fs.ls(f"{self.url}/{prefix}".rstrip("/"), detail=False)
            return sorted(filter(None, (path.rpartition("/")[2] for path in paths)))
        return []

    def write(self, key: str, data: bytes, guard: Guard = lambda: None) -> None:
        guard()
        with explained(self.name, Exception):
            self._fs.pipe_file(f"{self.url}/{key}", data)

    def create(self, key: str, data: bytes) -> bool:
        """Write a file only if there is none, and say whether this call made it."""
        with explained(self.name, Exception):
            try:
                self._fs.pipe_file(f"{self.url}/{key}", data, mode="create")
            except OSError:
                # Servers differ in how they refuse a second creation, and it may have been our own
                # request, sent again after its answer was lost.
                if (found := self.read(key)) is None:
                    raise
                return found == data
        self._check_exclusive(key, data)
        return True

    def _check_exclusive(self, key: str, data: bytes) -> None:
        """Create the same file again. Where that succeeds, two runs could both take the store."""
        with explained(self.name, Exception):
            try:
                self._fs.pipe_file(f"{self.url}/{key}", data, mode="create")
            except OSError:
                return
        self.remove(key)
        raise InputError(
            f"Store {self.name}: a conditional write (If-None-Match) was ignored, so two runs "
            "could overwrite each other's results. Check that aiobotocore is 2.19 or newer. If it "
            "is, the server is the cause: run into a folder, and then copy that to the bucket."
        )

    def remove(self, key: str) -> None:
        path = f"{self.url}/{key}"
        with self._asking():
            # S3 reports refusals key by key inside a success, which s3fs may drop.
            with suppress(PermissionError):
                self._fs.rm(path, recursive=True)
            if self._fs.exists(path):
                raise InputError(
                    f"Store {self.name}: S3 refused to delete {key}. Get the permission "
                    f"s3:DeleteObject for {self.url}, then give the same command again."
                )

    @contextmanager
    def _asking(self) -> Iterator[None]:
        """Ignore a missing file or range, but not a missing bucket, which s3fs reports alike."""
        with explained(self.name, Exception):
            try:
                yield
            except OSError as error:
                code = _s3_code(error)
                is_absent = isinstance(error, FileNotFoundError) or code == "InvalidRange"
                if code == "NoSuchBucket" or not is_absent:
                    raise


Writable = Folder | Bucket


def writable(location: Location) -> Writable:
    """Return the same location, unless it is a zip file, which is refused."""
    if isinstance(location, Writable):
        return location
    if Path(location.url) in SHIPPED.values():
        raise InputError(
            f"{location.name} ships with ensdist and is read-only. To add methods to it, write "
            f'baselines = "{Path(location.url).stem}" in a study file, and name another --store.'
        )
    raise InputError(
        f"{location.name} is a zip file, and so is read-only. Unzip it to write to it, or name "
        "another store."
    )


@contextmanager
def explained(name: str, kind: type[Exception] = OSError) -> Iterator[None]:
    """Turn an error of the disk or of S3 into a message that names the store and the remedy."""
    try:
        yield
    except InputError:
        raise
    except kind as error:
        remedy = "Check the free space and the permissions there"
        if name.startswith("s3://"):
            remedy = _s3_remedy(error)
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"Store {name}: {cause}. {remedy}, then give the same command again: "
            "whatever was saved is kept."
        ) from error


def _s3_code(error: Exception) -> str | None:
    """The server's name for an error, which s3fs keeps in the cause."""
    return (getattr(error.__cause__, "response", None) or {}).get("Error", {}).get("Code")


def _s3_remedy(error: Exception) -> str:
    # Servers that lack botocore's default checksums reject an upload under many different codes.
    is_upload = getattr(error.__cause__, "operation_name", None) in ("PutObject", "UploadPart")
    if is_upload and _s3_code(error) not in ("AccessDenied", "InvalidAccessKeyId", "NoSuchBucket"):
        return (
            "Some S3 servers reject the checksums that botocore adds to an upload. If this one is "
            "not AWS, set AWS_REQUEST_CHECKSUM_CALCULATION=when_required"
        )
    return "Check the bucket, the endpoint (AWS_ENDPOINT_URL) and the keys"


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # not every file system can
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
