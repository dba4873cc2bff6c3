import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.system
def test_the_wheel_has_every_file_of_the_package_and_works_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)

    def files(root):
        paths = (path for path in (root / "ensdist").rglob("*") if "__pycache__" not in path.parts)
        return {path.relative_to(root) for path in paths if path.is_file()}

    assert files(tmp_path) == files(ROOT)
    script = "import ensdist; print(ensdist.__file__, ensdist.open_cube('paper-results').acc.size)"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.split() == [str(tmp_path / "ensdist" / "__init__.py"), str(18 * 24 * 2 * 50)]
