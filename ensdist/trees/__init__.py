"""Exact decision trees, compiled by Numba, and the other arithmetic that ensembles need.

Start at `rule`, which defines a tree, and `growth`, the one loop that grows it. That loop leaves
each node to a `search`, and all the searches agree to the last bit. Only `compile_kernels` and
`kernels_are_cached` are meant for use outside `ensdist.estimators`.
"""

# Importing a module declares its kernels, and `compile_kernels` must know them all.
from ensdist.trees import boosting, grower, rotation  # noqa: F401
from ensdist.trees.jit import compile_kernels, kernels_are_cached

__all__ = ["compile_kernels", "kernels_are_cached"]
