"""Whole numbers as text, for kernels that write more lines than Python could format."""

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.jit import inline

_ZERO, _ONE, _TEN = np.uint64(ord("0")), np.uint64(1), np.uint64(10)


@inline
def digit_count(number: int) -> int:
    digits, limit = 1, 10
    while number >= limit:
        digits, limit = digits + 1, limit * 10
    return digits


@inline
def write_number(text: NDArray[np.uint8], end: int, number: int) -> None:
    """Its last digit comes just before `end`."""
    rest, at = np.uint64(number), np.uint64(end)  # unsigned, which spares checks of the sign
    while True:
        at -= _ONE
        text[at] = _ZERO + rest % _TEN
        rest //= _TEN
        if not rest:
            return
