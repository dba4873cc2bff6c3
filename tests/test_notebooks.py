"""The notebooks run from top to bottom, and are kept without outputs."""

import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
#: Something that each must have shown by its end, beside a figure.
SHOWN = {
    "1-your-own-study": "<b>Study Soft centroids</b>",
    "2-from-one-dataset-to-a-decision": "<th>refer</th>",
    "3-read-the-paper-results": "ranks first of 20 methods",
    "4-slice-the-cube": "ranks first of 6 methods by area under the ROC curve",
    "5-join-the-league": "<th>Blend</th>",
}


@pytest.mark.system
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_runs(path, tmp_path, monkeypatch, request):
    if "league" in path.stem:
        request.getfixturevalue("mirror")
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)

    # The kernel of this environment, whatever kernels the user has installed.
    monkeypatch.setenv("JUPYTER_PATH", str(Path(sys.prefix, "share", "jupyter")))
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in cells for output in cell.outputs]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert SHOWN[path.stem] in str(outputs)
    assert "Warning" not in "".join(output.get("text", "") for output in outputs)
