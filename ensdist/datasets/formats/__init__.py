"""One reader a file format. Each makes a `Table` of a file's bytes."""

from pathlib import Path

from ensdist.datasets.formats.arff import read_arff
from ensdist.datasets.formats.delimited import read_delimited
from ensdist.datasets.formats.text import to_utf8
from ensdist.datasets.formats.unpacking import read_unpacked
from ensdist.datasets.memory import table_of
from ensdist.datasets.spec import DatasetSpec
from ensdist.datasets.table import Table


def read_file(path: Path, spec: DatasetSpec) -> Table:
    return read_content(read_unpacked(path), path.name, spec)


def read_content(content: bytes, source: str, spec: DatasetSpec) -> Table:
    if content.startswith(b"MATLAB"):
        import io

        from scipy.io import loadmat

        arrays = loadmat(io.BytesIO(content))
        return table_of(arrays["X"], source, "MATLAB", arrays["Y"])
    text = to_utf8(content, source, spec.encoding)
    if text.lstrip().startswith((b"@", b"%")):
        return read_arff(text, source, spec)
    return read_delimited(text, source, spec)
