"""Methods: from an entry of a study's `methods` to something that a worker can build and fit."""

from ensdist.methods.building import build
from ensdist.methods.method import Method, MethodSpec
from ensdist.methods.resolving import resolve
from ensdist.methods.state import same_state

__all__ = ["Method", "MethodSpec", "build", "resolve", "same_state"]
