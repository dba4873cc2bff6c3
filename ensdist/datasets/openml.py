"""A dataset of OpenML, fetched by scikit-learn once and then kept as a Parquet file."""

import io
import logging
import socket
import tempfile
from dataclasses import replace
from http.client import HTTPException

import pandas as pd

from ensdist.datasets.download import cache_folder, find_local, is_offline, keep
from ensdist.datasets.formats.unpacking import parsing
from ensdist.datasets.limits import check_shape
from ensdist.datasets.memory import table_of
from ensdist.datasets.table import Table
from ensdist.errors import InputError, UnavailableError

log = logging.getLogger(__name__)

CITATION = (
    "Vanschoren, van Rijn, Bischl, Torgo (2013). OpenML: networked science in machine learning. "
    "SIGKDD Explorations 15(2):49-60"
)
_TIMEOUT_SECONDS = 20


def read_openml(number: int) -> Table:
    source, name = f"openml:{number}", f"openml-{number}.parquet"
    path = find_local(name)
    if path is None:
        if is_offline():
            raise _unavailable(number, "it is not in the cache, and ENSDIST_OFFLINE is set")
        content = io.BytesIO()
        _fetch(number).to_parquet(content)
        path = keep(content.getvalue(), cache_folder() / name)
    with parsing(str(path), "Parquet"):
        frame = pd.read_parquet(path)
    table = table_of(frame, source, "OpenML")
    # Of several declared targets, one is predicted. The others must not become features.
    targets = tuple(table.find(target, "target") for target in frame.attrs.get("targets", []))
    return replace(table, target=targets[-1] if targets else None, unused=targets)


def _fetch(number: int) -> pd.DataFrame:
    from sklearn.datasets import fetch_openml

    log.info("Fetching openml:%d", number)
    # scikit-learn opens its URLs with the default timeout, which is to wait for ever.
    usual_timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_TIMEOUT_SECONDS)
    try:
        with tempfile.TemporaryDirectory() as folder:
            bunch = fetch_openml(data_id=number, data_home=folder, n_retries=1, delay=0.1)
    except (OSError, HTTPException) as error:
        raise _unavailable(number, str(error)) from error
    except ValueError as error:
        raise InputError(f"openml:{number} cannot be read: {error} Check its number.") from error
    finally:
        socket.setdefaulttimeout(usual_timeout)

    frame = bunch.frame
    if frame is None:  # sparse
        check_shape(f"openml:{number}", *bunch.data.shape)
        frame = pd.DataFrame(bunch.data.toarray(), columns=bunch.feature_names)
        if bunch.target_names:
            frame[bunch.target_names] = bunch.target.reshape(len(frame), -1)
    frame.attrs["targets"] = list(bunch.target_names)
    return frame


def _unavailable(number: int, cause: str) -> UnavailableError:
    return UnavailableError(
        f"openml:{number} is unavailable: {cause}. Run `ensdist data fetch openml:{number}` where "
        f"there is a network, and copy openml-{number}.parquet from that cache into this one."
    )


def members(path: str) -> list[str]:
    if not path.removeprefix("openml:").isdecimal():
        raise InputError(f"{path!r} is no OpenML dataset. Give its number, as in 'openml:31'.")
    return [path]


def fetch(path):
    read(path)
    return [find_local(f"openml-{path.removeprefix('openml:')}.parquet")]


def read(path):
    number = int(path.removeprefix("openml:"))
    origin = {"source": f"https://www.openml.org/d/{number}", "citation": CITATION}
    return read_openml(number), origin, None
