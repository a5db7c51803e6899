"""Eight floats as one value in a kernel, held in vector registers.

Numba vectorises long loops, but not a running sum of short table rows, nor a recursion over
eight chunks. `Lanes` of float32 or float64 support `+`, `-`, `*`, `/`, `min` and `max`, lane by
lane, where a plain number stands for eight of itself. LLVM lowers them to whatever the CPU has.
Lanes of int32 can only be loaded, added and stored.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

intrinsic: Any = extending.intrinsic  # its own type would make callers pass the typing context

WIDTH = 8
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)

Lanes = Any  # for annotations: it exists only inside kernels


class LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes[{dtype}]")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, WIDTH))


def lanewise(emit: Callable[..., Any], *operands: Any, dtype: Any = None) -> Any:
    """The signature and code of an intrinsic, from `emit(builder, *vectors)`."""
    dtype = dtype or next(kind.dtype for kind in operands if isinstance(kind, LanesType))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def as_vector(value: Any, kind: Any) -> Any:
            if isinstance(kind, LanesType):
                return value
            number = context.cast(builder, value, kind, dtype)
            empty = ir.VectorType(number.type, WIDTH)(None)
            first = builder.insert_element(empty, number, cgutils.int32_t(0))
            return builder.shuffle_vector(first, first, _INDICES(None))

        return emit(builder, *map(as_vector, values, signature.args))

    return LanesType(dtype)(*operands), generate


def _row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    vector = context.get_value_type(LanesType(signature.args[0].dtype))
    return builder.gep(builder.bitcast(table.data, vector.as_pointer()), [row])


def _is_table(table: Any) -> bool:
    kinds = {*types.real_domain, types.int32}
    return isinstance(table, types.Array) and table.dtype in kinds and table.is_c_contig


@intrinsic
def load(typing_context: Any, table: Any, row: Any) -> Any:
    """Row `row` of a contiguous float array, seen as rows of WIDTH values."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row(context, builder, signature, arguments), align=4)

    return (LanesType(table.dtype)(table, row), generate) if _is_table(table) else None


@intrinsic
def store(typing_context: Any, table: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row(context, builder, signature, arguments), align=4)

    return (types.none(table, row, LanesType(table.dtype)), generate) if _is_table(table) else None


@intrinsic
def spread(typing_context: Any, value: Any) -> Any:
    """The same number in every lane, as float32."""
    return lanewise(lambda builder, vector: vector, value, dtype=types.float32)


def _sum(builder: Any, first: Any, second: Any) -> Any:
    return (builder.add if first.type == _INDICES else builder.fadd)(first, second)


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _smaller(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", first, second), first, second)


def _reduction(combine: Callable[..., Any]) -> Any:
    @intrinsic
    def reduce(typing_context: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            lanes = arguments[0]
            for step in (4, 2, 1):
                partners = _INDICES([lane ^ step for lane in range(WIDTH)])
                lanes = combine(builder, lanes, builder.shuffle_vector(lanes, lanes, partners))
            return builder.extract_element(lanes, cgutils.int32_t(0))

        return value.dtype(value), generate

    return reduce


def _define(combine: Callable[..., Any], *functions: Callable[..., Any]) -> None:
    def result_type(first: Any, second: Any) -> Any:
        kinds = {kind for kind in (first, second) if not isinstance(kind, types.Number)}
        return kinds.pop() if [type(kind) for kind in kinds] == [LanesType] else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return lanewise(combine, *signature.args)[1](context, builder, signature, values)

    for function in functions:
        type_callable(function)(lambda context: result_type)
        for pair in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
            lower_builtin(function, *pair)(generate)


total = _reduction(ir.IRBuilder.fadd)
largest = _reduction(_larger)
_define(_sum, operator.add, operator.iadd)
_define(ir.IRBuilder.fsub, operator.sub, operator.isub)
_define(ir.IRBuilder.fmul, operator.mul, operator.imul)
_define(ir.IRBuilder.fdiv, operator.truediv)
_define(_larger, max)
_define(_smaller, min)
