"""Counting bits inside kernels."""

from typing import Any

from hmmgene.compute.lanes import intrinsic


@intrinsic
def ones(typing_context: Any, bits: Any) -> Any:
    """The number of set bits in an integer, which most CPUs count in one instruction."""
    return bits(bits), lambda context, builder, signature, values: builder.ctpop(values[0])
