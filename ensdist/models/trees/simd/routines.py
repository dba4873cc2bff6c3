"""Routines: compiled functions that only kernels and other routines call, and their arrays."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import overload

from ensdist.models.trees.compiler import RoutineCompiler
from ensdist.models.trees.jit import OPTIONS, Function
from ensdist.models.trees.simd.lanes import intrinsic

#: Arrays start on a line of the cache, so that no load of lanes spans two.
ALIGNMENT = 64

_ALLOCATOR = OPTIONS | {"pipeline_class": RoutineCompiler, "forceinline": True}
# Counting references takes atomic operations, which would cost more than searching a small node.
_ROUTINE = _ALLOCATOR | {"_nrt": False}


def _declare(function: Any, options: Any) -> Any:
    versions: dict[type, Any] = vars(function).setdefault("versions", {})

    @overload(function, jit_options=options, strict=False)
    def choose(first: Any, *others: Any) -> Any:
        return versions.get(getattr(first, "instance_class", np.ndarray), function)

    return function


def routine(function: Function) -> Function:
    """Declare a routine. It cannot allocate, so it need not count references to its arrays."""
    return cast(Function, _declare(function, _ROUTINE))


def subroutine(function: Function) -> Function:
    """Declare a routine that is too long to be copied into each caller."""
    return cast(Function, _declare(function, _ROUTINE | {"forceinline": False}))


def allocator(function: Function) -> Function:
    """Declare a routine that makes arrays."""
    return cast(Function, _declare(function, _ALLOCATOR))


def generic(function: Callable[..., Any]) -> Callable[..., Any]:
    """Declare a routine with a `version` for each class of its first argument, or else its body.

    The choice is made when compiling, so a kernel holds only the versions that it can reach.
    """
    return _declare(function, _ROUTINE)


def version(of: Any, *classes: type) -> Callable[[Function], Function]:
    """Declare the body of a `generic` routine for some classes."""

    def register(function: Function) -> Function:
        of.versions.update(dict.fromkeys(classes, function))
        return function

    return register


def _allocation(cleared: bool) -> Any:
    def allocate(_: Any, shape: Any, dtype: Any) -> Any:
        sides = getattr(shape, "types", [shape])
        result = types.Array(dtype.dtype, len(sides), "C")

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            given = cgutils.unpack_tuple(builder, args[0]) if len(sides) > 1 else args[:1]
            lengths = [
                context.cast(builder, *each, types.intp) for each in zip(given, sides, strict=True)
            ]
            steps = [cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(result.dtype)))]
            for length in reversed(lengths):
                steps.insert(0, builder.mul(steps[0], length))
            memory = context.nrt.meminfo_alloc_aligned(builder, steps[0], ALIGNMENT)
            data = context.nrt.meminfo_data(builder, memory)
            if cleared:
                cgutils.memset(builder, data, steps[0], 0)
            array = context.make_array(result)(context, builder)
            data = builder.bitcast(data, array.data.type)
            context.populate_array(
                array,
                data=data,
                shape=lengths,
                strides=steps[1:],
                itemsize=steps[-1],
                meminfo=memory,
            )
            return array._getvalue()

        return result(shape, dtype), emit

    return intrinsic(allocate)


#: As NumPy's, but aligned, and far quicker to compile than Numba's own.
empty, zeros = _allocation(cleared=False), _allocation(cleared=True)
