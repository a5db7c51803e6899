"""The operations on float64 lanes that the per-position engine adds to `hmmgene.compute.lanes`.

Lanes never mix, so a result does not depend on the lane that computed it. Indices are not checked.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from hmmgene.compute.jit import inline
from hmmgene.compute.lanes import WIDTH as LANES
from hmmgene.compute.lanes import Lanes, LanesType, intrinsic, lanewise

_lanes = LanesType(types.float64)
_FLOATS = ir.VectorType(ir.DoubleType(), LANES)
_PAIR = ir.VectorType(ir.DoubleType(), 2)
_BITS = ir.VectorType(ir.IntType(64), LANES)
_MANTISSA_BITS, _BIAS = 52, 1023
_WHOLE = 2.0**_MANTISSA_BITS  # adding this leaves a small whole number in the lowest bits
LOG_2 = math.log(2.0)
# Enough terms for 14 digits, on the ranges that the arguments are reduced to.
_EXP_SERIES = tuple((1 / math.factorial(n), 1 / math.factorial(n + 1)) for n in range(10, -1, -2))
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


def _pair_pointers(builder: Any, data: Any, rows: Any, column: Any) -> list[Any]:
    base = builder.gep(data, [column])
    starts = (builder.gep(base, [row]) for row in cgutils.unpack_tuple(builder, rows))
    return [builder.bitcast(start, _PAIR.as_pointer()) for start in starts]


def _shuffled(builder: Any, left: Any, right: Any, order: Iterable[int]) -> Any:
    picks = list(order)
    return builder.shuffle_vector(left, right, ir.VectorType(cgutils.int32_t, len(picks))(picks))


def _interleaved(builder: Any, left: Any, right: Any) -> list[Any]:
    """The even items of both in turn, and the odd ones: one instruction each, on any CPU."""
    evens = [pick for lane in range(0, LANES, 2) for pick in (lane, LANES + lane)]
    return [_shuffled(builder, left, right, (pick + odd for pick in evens)) for odd in (0, 1)]


@intrinsic
def gather_pair(_: Any, array: Any, rows: Any, column: Any) -> Any:
    """`gather` for this column and the next, at less than the cost of one of them."""

    def emit(builder: Any, data: Any, rows: Any, column: Any) -> Any:
        def joined(parts: list[Any]) -> Any:
            if len(parts) == 1:
                return parts[0]
            left, right = joined(parts[: len(parts) // 2]), joined(parts[len(parts) // 2 :])
            return _shuffled(builder, left, right, range(2 * len(parts)))

        pairs = [builder.load(at, align=8) for at in _pair_pointers(builder, data, rows, column)]
        columns = _interleaved(builder, joined(pairs[::2]), joined(pairs[1::2]))
        return cgutils.pack_array(builder, columns)

    return _on_array(emit, types.UniTuple(_lanes, 2)(array, rows, types.int64))


@intrinsic
def scatter_pair(_: Any, array: Any, rows: Any, column: Any, first: Any, second: Any) -> Any:
    """The reverse of `gather_pair`."""

    def emit(builder: Any, data: Any, rows: Any, column: Any, first: Any, second: Any) -> None:
        by_parity = _interleaved(builder, first, second)
        for lane, at in enumerate(_pair_pointers(builder, data, rows, column)):
            pairs, start = by_parity[lane % 2], lane - lane % 2
            builder.store(_shuffled(builder, pairs, pairs, (start, start + 1)), at, align=8)

    return _on_array(emit, types.none(array, rows, types.int64, _lanes, _lanes))


@intrinsic
def scatter(_: Any, array: Any, rows: Any, column: Any, value: Any) -> Any:
    """The reverse of `gather`."""

    def emit(builder: Any, data: Any, rows: Any, column: Any, value: Any) -> None:
        base = builder.gep(data, [column])
        for lane, row in enumerate(cgutils.unpack_tuple(builder, rows)):
            number = builder.extract_element(value, cgutils.int32_t(lane))
            builder.store(number, builder.gep(base, [row]))

    return _on_array(emit, types.none(array, rows, types.int64, _lanes))


@intrinsic
def _add_pair(_: Any, sums: Any, at: Any, values: Any, first: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def pointer(argument: int) -> Any:
            kind, (value, index) = signature.args[argument], arguments[argument : argument + 2]
            array = context.make_array(kind)(context, builder, value)
            return builder.bitcast(builder.gep(array.data, [index]), _PAIR.as_pointer())

        target, source = pointer(0), pointer(2)
        added = builder.fadd(builder.load(target, align=8), builder.load(source, align=8))
        builder.store(added, target, align=8)

    return types.none(sums, types.int64, values, types.int64), generate


@inline
def add_row(sums: Any, at: int, values: Any, first: int, width: int) -> None:
    """`sums.flat[at:][:width] += values.flat[first:][:width]`, for rows too short to vectorise."""
    for column in range(0, width - 1, 2):
        _add_pair(sums, at + column, values, first + column)
    if width % 2:
        sums.flat[np.uint64(at + width - 1)] += item(values, first + width - 1)


@inline
def row_starts(first: int, count: int, width: int) -> tuple[int, ...]:
    """Where eight rows from `first` begin. Past the last of `count`, that one is repeated."""
    last = count - 1
    return (
        first * width,
        min(first + 1, last) * width,
        min(first + 2, last) * width,
        min(first + 3, last) * width,
        min(first + 4, last) * width,
        min(first + 5, last) * width,
        min(first + 6, last) * width,
        min(first + 7, last) * width,
    )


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
    # The even and the odd terms of the series are summed side by side, which halves the latency.
    square, even, odd = rest * rest, spread(_EXP_SERIES[0][0]), spread(_EXP_SERIES[0][1])
    for of_even, of_odd in _EXP_SERIES[1:]:
        even, odd = multiply_add(even, square, of_even), multiply_add(odd, square, of_odd)
    return multiply_add(odd, rest, even) * power_of_two(power)


@inline
def log1p(value: Lanes) -> Lanes:
    """For values from 0 to 1."""
    ratio = value / (value + 2.0)
    square, total = ratio * ratio, spread(0.0)
    for coefficient in _ATANH_SERIES:
        total = multiply_add(total, square, coefficient)
    return total * ratio
