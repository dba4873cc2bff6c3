"""The first release, which benchmarks run beside today's code."""

import subprocess
from pathlib import Path

ROOT, COMMIT = Path(__file__).parents[1], "0f4e799"


def unpack_release(folder):
    """Take it from git, unless the folder has it already."""
    if not Path(folder, "ensdist").exists():
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", COMMIT])
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
