"""Lanes: eight numbers that a routine handles as one, in a vector register.

Arithmetic and comparisons act lane by lane, and a scalar on the right stands for eight copies.
LLVM's vector types carry this to any CPU with the same rounding as scalar code. Its automatic
vectoriser is no substitute: it leaves loops of eight alone, and it may not reorder a sum.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 8

#: In annotations, a value of the Numba type below.
Lanes = Any

# Callers leave out an intrinsic's first parameter, which a type checker cannot be told.
intrinsic: Any = extending.intrinsic


class _LanesType(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, wanted: _LanesType) -> Any:
    if isinstance(given, _LanesType):
        return value
    scalar = context.cast(builder, value, given, wanted.dtype)
    vector = context.get_value_type(wanted)(ir.Undefined)
    for lane in range(LANES):
        vector = builder.insert_element(vector, scalar, ir.IntType(32)(lane))
    return vector


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """A pointer to the lanes at `array[index]`, the first two arguments."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    index = [context.cast(builder, args[1], index_type, types.intp)]
    index += [context.get_constant(types.intp, 0)] * (array_type.ndim - 1)
    first = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(first, context.get_value_type(_LanesType(array_type.dtype)).as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """`array[index : index + 8]` of a vector, or `array[index, :8]` of a matrix."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=1)

    return _LanesType(array.dtype)(array, index), emit


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write lanes where `load` reads them."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=1)

    return types.void(array, index, _LanesType(array.dtype)), emit


@intrinsic
def gather(_: Any, array: Any, start: Any, offsets: Any) -> Any:
    """`array.flat[start + offset]` for each of eight offsets, which are not negative."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        first = builder.gep(data, [context.cast(builder, args[1], start, types.intp)])
        vector = context.get_value_type(signature.return_type)(ir.Undefined)
        for lane in map(ir.IntType(32), range(LANES)):
            offset = builder.zext(builder.extract_element(args[2], lane), cgutils.intp_t)
            vector = builder.insert_element(
                vector, builder.load(builder.gep(first, [offset])), lane
            )
        return vector

    return _LanesType(array.dtype)(array, start, offsets), emit


@intrinsic
def add_pair(_: Any, matrix: Any, row: Any, first: Any, second: Any) -> Any:
    """`matrix[row] += first, second` for a matrix of two columns of doubles, in one addition."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pair = ir.VectorType(ir.DoubleType(), 2)(ir.Undefined)
        for lane, value in enumerate(args[2:]):
            pair = builder.insert_element(pair, value, ir.IntType(32)(lane))
        data = context.make_array(matrix)(context, builder, args[0]).data
        index = context.cast(builder, args[1], row, types.intp)
        place = builder.gep(builder.bitcast(data, pair.type.as_pointer()), [index])
        builder.store(builder.fadd(builder.load(place, align=1), pair), place, align=1)

    return types.void(matrix, row, types.float64, types.float64), emit


@intrinsic
def pick(_: Any, lanes: Any, lane: Any) -> Any:
    """The number in one lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return lanes.dtype(lanes, types.intp), emit


@intrinsic
def spread(_: Any, scalar: Any) -> Any:
    """Eight copies of a scalar."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as_lanes(context, builder, args[0], scalar, signature.return_type)

    return _LanesType(types.unliteral(scalar))(scalar), emit


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """As `numpy.where`. `other` may be a scalar."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(args[0], args[1], _as_lanes(context, builder, args[2], other, chosen))

    return chosen(mask, chosen, other), emit


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """The outcome of a comparison as an integer, with lane 0 in the lowest bit."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(LANES)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest bit that is set. There must be one."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), emit


def _conversion(dtype: types.Type, instructions: dict[types.Type, str]) -> Any:
    def convert(_: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            target = context.get_value_type(signature.return_type)
            return getattr(builder, instructions[lanes.dtype])(args[0], target)

        return _LanesType(dtype)(lanes), emit

    return intrinsic(convert)


as_double = _conversion(types.float64, {types.int32: "sitofp", types.float32: "fpext"})
as_signed = _conversion(types.int32, {types.uint32: "bitcast"})
as_single = _conversion(types.float32, {types.float64: "fptrunc"})


def _define(operation: Any, on_floats: str, on_ints: str, comparison: str = "") -> None:
    """Give lanes a Python operator, by the names of LLVM's instructions for it."""

    @type_callable(operation)
    def infer(_: Any) -> Any:
        def result(left: Any, right: Any) -> Any:
            if isinstance(left, _LanesType) and (right == left or isinstance(right, types.Number)):
                return _LanesType(types.boolean) if comparison else left
            return None

        return result

    @lower_builtin(operation, _LanesType, _LanesType)
    @lower_builtin(operation, _LanesType, types.Number)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = signature.args
        operands = args[0], _as_lanes(context, builder, args[1], right, left)
        build = getattr(builder, on_floats if isinstance(left.dtype, types.Float) else on_ints)
        return build(comparison, *operands) if comparison else build(*operands)


_define(operator.add, "fadd", "add")
_define(operator.iadd, "fadd", "add")
_define(operator.sub, "fsub", "sub")
_define(operator.mul, "fmul", "mul")
_define(operator.truediv, "fdiv", "")
_define(operator.and_, "", "and_")
_define(operator.or_, "", "or_")
_define(operator.lshift, "", "shl")
_define(operator.rshift, "", "ashr")
_define(operator.lt, "fcmp_ordered", "icmp_signed", "<")
_define(operator.le, "fcmp_ordered", "icmp_signed", "<=")
_define(operator.gt, "fcmp_ordered", "icmp_signed", ">")
_define(operator.ne, "fcmp_ordered", "icmp_signed", "!=")
