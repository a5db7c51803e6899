"""Eight float32 values as one value in a kernel, held in a vector register.

Numba vectorises long loops, but not a running sum of short table rows. `Lanes` supports
`+`, `-`, `*` and `max`, lane by lane; LLVM lowers them to whatever the CPU has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 8
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)

Lanes = Any  # for annotations: it exists only inside kernels


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(table.data, _VECTOR.as_pointer()), [row])


def _is_table(table: Any) -> bool:
    return isinstance(table, types.Array) and table.dtype == types.float32 and table.layout == "C"


@intrinsic
def load(typing_context: Any, table: Any, row: Any) -> Any:
    """Row `row` of a contiguous float32 array, seen as rows of WIDTH values."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row(context, builder, signature, arguments), align=4)

    return (_LANES(table, row), generate) if _is_table(table) else None


@intrinsic
def store(typing_context: Any, table: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row(context, builder, signature, arguments), align=4)

    return (types.none(table, row, _LANES), generate) if _is_table(table) else None


@intrinsic
def spread(typing_context: Any, value: Any) -> Any:
    """The same number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, _INDICES(None))

    return _LANES(types.float32), generate


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _reduction(combine: Callable[..., Any]) -> Any:
    @intrinsic
    def reduce(typing_context: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            lanes = arguments[0]
            for step in (4, 2, 1):
                partners = _INDICES([lane ^ step for lane in range(WIDTH)])
                lanes = combine(builder, lanes, builder.shuffle_vector(lanes, lanes, partners))
            return builder.extract_element(lanes, cgutils.int32_t(0))

        return types.float32(_LANES), generate

    return reduce


def _define(function: Callable[..., Any], combine: Callable[..., Any]) -> None:
    @intrinsic
    def apply(typing_context: Any, first: Any, second: Any) -> Any:
        return _LANES(_LANES, _LANES), lambda _, builder, __, pair: combine(builder, *pair)

    def choose(first, second):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        if first == second == _LANES:
            return lambda first, second: apply(first, second)

    overload(function, jit_options={"forceinline": True})(choose)


total = _reduction(ir.IRBuilder.fadd)
largest = _reduction(_larger)
_define(operator.add, ir.IRBuilder.fadd)
_define(operator.iadd, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.imul, ir.IRBuilder.fmul)
_define(max, _larger)
