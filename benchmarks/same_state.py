"""What it costs to start each fit of a user's estimator from the same state."""

import tempfile
import time
import timeit
from pathlib import Path

from ensdist.methods import MethodSpec, resolve, same_state
from ensdist.protocol import Protocol

HEAD = "import numpy as np\nrng = np.random.default_rng(0)\nclass Mine: pass\n"
MODULES = {
    "a class and a generator": HEAD,
    "also 300 functions and 10,000 words": HEAD
    + "".join(f"def f{n}(x=[]): pass\n" for n in range(300))
    + "WORDS = {str(n): n for n in range(10_000)}\n",
    "also an import of 1 s that loads 80 MB": HEAD
    + "import time; time.sleep(1)\nWEIGHTS = np.ones(10**7)\n",
    "also an iterator, so imported anew": HEAD + "import itertools\nids = itertools.count()\n",
}
FITS = 200


def milliseconds(text):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "mine.py").write_text(text)
        method = resolve(MethodSpec(estimator="mine.py:Mine"), Path(folder), Protocol())

    def enter():
        with same_state(method, seed=0):
            pass

    enter()
    return 1e3 * timeit.timeit(enter, number=FITS, timer=time.process_time) / FITS


if __name__ == "__main__":
    for name, text in MODULES.items():
        print(f"{milliseconds(text):6.2f} ms of CPU a fit: {name}")
