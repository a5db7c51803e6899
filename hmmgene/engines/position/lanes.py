"""The operations on float64 lanes that the per-position engine adds to `hmmgene.compute.lanes`.

Lanes never mix, so a result does not depend on the lane that computed it. Indices are not checked.
"""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from hmmgene.compute.jit import inline
from hmmgene.compute.lanes import WIDTH as LANES
from hmmgene.compute.lanes import Lanes, LanesType, intrinsic, lanewise

_lanes = LanesType(types.float64)
_FLOATS = ir.VectorType(ir.DoubleType(), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)
_MANTISSA_BITS, _BIAS = 52, 1023
_WHOLE = 2.0**_MANTISSA_BITS  # adding this leaves a small whole number in the lowest bits
LOG_2 = math.log(2.0)
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(31, 0, -2))


def _on_array(emit: Callable[..., Any], signature: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, values[0])
        return emit(builder, array.data, *values[1:])

    return signature, generate


@intrinsic
def item(_: Any, array: Any, index: Any) -> Any:
    """`array.flat[index]`, without the cost of allowing negative indexes."""
    return _on_array(
        lambda builder, data, index: builder.load(builder.gep(data, [index])),
        array.dtype(array, types.int64),
    )


@intrinsic
def gather(_: Any, array: Any, rows: Any, column: Any) -> Any:
    """`array.flat[row + column]` for each of a tuple of rows."""

    def emit(builder: Any, data: Any, rows: Any, column: Any) -> Any:
        base = builder.gep(data, [column])
        vector = _FLOATS(None)
        for lane, row in enumerate(cgutils.unpack_tuple(builder, rows)):
            value = builder.load(builder.gep(base, [row]))
            vector = builder.insert_element(vector, value, cgutils.int32_t(lane))
        return vector

    return _on_array(emit, _lanes(array, rows, types.int64))


@intrinsic
def indexes(_: Any, array: Any, index: Any) -> Any:
    """One vector of an integer array, as a tuple."""

    def emit(builder: Any, data: Any, index: Any) -> Any:
        base = builder.gep(data, [builder.mul(index, index.type(LANES))])
        items = [builder.load(builder.gep(base, [index.type(lane)])) for lane in range(LANES)]
        return cgutils.pack_array(builder, items)

    return _on_array(emit, types.UniTuple(array.dtype, LANES)(array, types.int64))


@intrinsic
def truncate(_: Any, value: Any) -> Any:
    """The lanes as a tuple of integers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = builder.fptosi(values[0], ir.VectorType(ir.IntType(32), LANES))
        items = [builder.extract_element(whole, cgutils.int32_t(lane)) for lane in range(LANES)]
        return cgutils.pack_array(builder, items)

    return types.UniTuple(types.int32, LANES)(_lanes), generate


@intrinsic
def lane_of(_: Any, value: Any, lane: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return types.float64(_lanes, types.int64), generate


@intrinsic
def spread(_: Any, number: Any) -> Any:
    return lanewise(lambda builder, vector: vector, number, dtype=types.float64)


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    def emit(builder: Any, *operands: Any) -> Any:
        kind, name = ir.FunctionType(_FLOATS, [_FLOATS] * 3), f"llvm.fmuladd.v{LANES}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)

    return lanewise(emit, left, right, addend)


@intrinsic
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    def emit(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)

    return lanewise(emit, left, right, then, otherwise)


@intrinsic
def exponent(_: Any, value: Any) -> Any:
    """The floor of log2 of a positive number."""

    def emit(builder: Any, value: Any) -> Any:
        biased = builder.lshr(builder.bitcast(value, _BITS), _BITS([_MANTISSA_BITS] * LANES))
        whole = builder.or_(biased, builder.bitcast(_FLOATS([_WHOLE] * LANES), _BITS))
        return builder.fsub(builder.bitcast(whole, _FLOATS), _FLOATS([_WHOLE + _BIAS] * LANES))

    return lanewise(emit, value)


@intrinsic
def power_of_two(_: Any, power: Any) -> Any:
    """For whole numbers from -1022 to 1023."""

    def emit(builder: Any, power: Any) -> Any:
        biased = builder.bitcast(builder.fadd(power, _FLOATS([_WHOLE + _BIAS] * LANES)), _BITS)
        return builder.bitcast(builder.shl(biased, _BITS([_MANTISSA_BITS] * LANES)), _FLOATS)

    return lanewise(emit, power)


@inline
def exp(value: Lanes) -> Lanes:
    """For values from -700 to 700."""
    power = multiply_add(value, 1 / LOG_2, 1.5 * _WHOLE) - 1.5 * _WHOLE
    rest = multiply_add(power, -LOG_2, value)
    total = spread(0.0)
    for coefficient in _EXP_SERIES:
        total = multiply_add(total, rest, coefficient)
    return total * power_of_two(power)


@inline
def log1p(value: Lanes) -> Lanes:
    """For values from 0 to 1."""
    ratio = value / (value + 2.0)
    square, total = ratio * ratio, spread(0.0)
    for coefficient in _ATANH_SERIES:
        total = multiply_add(total, square, coefficient)
    return total * ratio
