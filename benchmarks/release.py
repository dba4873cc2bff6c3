"""Earlier releases, which benchmarks run beside today's code."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]
FIRST, SECOND = "0f4e799", "a210228"


def unpack_release(folder, commit=FIRST):
    """Take a release from git, unless the folder has it already."""
    if not Path(folder, "ensdist").exists():
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", commit])
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
