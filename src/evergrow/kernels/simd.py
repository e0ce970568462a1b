"""Sixteen float32 lanes as one value inside a kernel.

LLVM splits the vector to fit the processor. Spelling the lanes out keeps sums in registers and
fixes the order of the arithmetic, so a row's result does not depend on the rows around it.
"""

from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
FOUR = 4  # lanes that hold one short record, such as a histogram's cell

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES // 2)
_INTS = ir.VectorType(ir.IntType(32), LANES)
_FOURS = ir.VectorType(ir.FloatType(), FOUR)


class _Vector(types.Type):  # type: ignore[misc]
    pass


_vector = _Vector("float32x16")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _all(value: float, kind: Any = _FLOATS) -> Any:
    return ir.Constant(kind, [value] * LANES)


def _address(
    context: Any, builder: Any, kind: Any, array: Any, offset: Any, held: Any = _FLOATS
) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), held.as_pointer())


def _shuffle(builder: Any, vector: Any, lanes: Iterable[int]) -> Any:
    order = list(lanes)
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    return builder.shuffle_vector(vector, vector, mask)


def _fma(builder: Any, *operands: Any) -> Any:
    signature = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.fmuladd.v16f32")
    return builder.call(function, operands)


def _load(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4, typ=_FLOATS)

    return _vector(array, types.intp), emit


def _store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    return types.none(array, types.intp, _vector), emit


def _spread(_: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = builder.insert_element(_all(0.0), values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _all(0, _INTS))

    return _vector(types.float32), emit


def _add_wide(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Add a vector to the eight float64 sums that take the room of sixteen float32."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        at = _address(context, builder, array, values[0], values[1], _DOUBLES)
        low, high = (_shuffle(builder, values[2], range(i, i + 8)) for i in (0, 8))
        folded = builder.fpext(builder.fadd(low, high), _DOUBLES)
        builder.store(builder.fadd(builder.load(at, align=4, typ=_DOUBLES), folded), at, align=4)

    return types.none(array, types.intp, _vector), emit


def _wide_total(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        sums = builder.bitcast(values[0], _DOUBLES)
        for step in (4, 2, 1):
            sums = builder.fadd(sums, _shuffle(builder, sums, (i ^ step for i in range(8))))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float64(_vector), emit


def _total(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        sums = values[0]
        for half in (8, 4, 2, 1):
            sums = builder.fadd(*(_shuffle(builder, sums, range(i, i + half)) for i in (0, half)))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(_vector), emit


def _load_four(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        at = _address(context, builder, array, values[0], values[1], _FOURS)
        four = builder.load(at, align=4, typ=_FOURS)
        return _shuffle(builder, four, (i % FOUR for i in range(LANES)))

    return _vector(array, types.intp), emit


def _add_four(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        at = _address(context, builder, array, values[0], values[1], _FOURS)
        four = _shuffle(builder, values[2], range(FOUR))
        builder.store(builder.fadd(builder.load(at, align=4, typ=_FOURS), four), at, align=4)

    return types.none(array, types.intp, _vector), emit


def _descend(_: Any, nodes: Any, array: Any, offset: Any, threshold: Any) -> Any:
    """Twice each node's number, plus 1 where the lane's float64 is above the threshold."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        wide = ir.VectorType(ir.DoubleType(), LANES)
        at = _address(context, builder, array, values[1], values[2], wide)
        limit = builder.insert_element(_all(0.0, wide), values[3], ir.IntType(32)(0))
        cells, limits = builder.load(at, align=8, typ=wide), _shuffle(builder, limit, [0] * LANES)
        doubled = builder.fadd(values[0], values[0])
        above = builder.fcmp_ordered(">", cells, limits)
        return builder.select(above, builder.fadd(doubled, _all(1.0)), doubled)

    return _vector(nodes, array, types.intp, types.float64), emit


def _store_whole(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        at = _address(context, builder, array, values[0], values[1], _INTS)
        builder.store(builder.fptosi(values[2], _INTS), at, align=4)

    return types.none(array, types.intp, _vector), emit


def _halve(builder: Any, times: Any) -> Any:
    """2 ** -times: the whole part goes into the exponent, the rest through a polynomial."""
    # Stop at 2 ** -30: far past float32's precision, and its powers stay clear of slow subnormals.
    times = builder.select(builder.fcmp_ordered("<", times, _all(30.0)), times, _all(30.0))
    rounder = _all(1.5 * 2.0**23)
    rounded = builder.fsub(rounder, times)
    rest = builder.fsub(builder.fsub(rounder, rounded), times)
    result = _all(1.5370759e-4)
    for coefficient in (1.3399896e-3, 9.6183736e-3, 5.550329e-2, 0.24022648, 0.69314718, 1.0):
        result = _fma(builder, result, rest, _all(coefficient))
    exponent = builder.shl(builder.bitcast(rounded, _INTS), _all(23, _INTS))
    return builder.bitcast(builder.add(builder.bitcast(result, _INTS), exponent), _FLOATS)


def _unary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a: (_vector(a), lambda _, builder, __, v: emit(builder, *v)))


def _binary(emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a, b: (_vector(a, b), lambda _, builder, __, v: emit(builder, *v)))


# Offsets count elements from the start of a C-ordered float32 array of any shape.
load = intrinsic(_load)
store = intrinsic(_store)
spread = intrinsic(_spread)
add_wide = intrinsic(_add_wide)
wide_total = intrinsic(_wide_total)
total = intrinsic(_total)
load_four = intrinsic(_load_four)  # into every group of four lanes
add_four = intrinsic(_add_four)  # the first four lanes, to the array
descend = intrinsic(_descend)
store_whole = intrinsic(_store_whole)  # into an int32 array
halve = _unary(_halve)
last_of_four = _unary(lambda builder, a: _shuffle(builder, a, (i | 3 for i in range(LANES))))
add = _binary(ir.IRBuilder.fadd)
divide = _binary(ir.IRBuilder.fdiv)
subtract = _binary(ir.IRBuilder.fsub)
multiply = _binary(ir.IRBuilder.fmul)
multiply_add = intrinsic(
    lambda _, a, b, c: (_vector(a, b, c), lambda _, builder, __, v: _fma(builder, *v))
)
