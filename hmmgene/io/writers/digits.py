"""Whole numbers as text, for kernels that write more lines than Python could format."""

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.jit import inline

_ZERO = ord("0")


@inline
def digit_count(number: int) -> int:
    digits, limit = 1, 10
    while number >= limit:
        digits, limit = digits + 1, limit * 10
    return digits


@inline
def write_number(text: NDArray[np.uint8], end: int, number: int) -> None:
    """Its last digit comes just before `end`."""
    for at in range(end - 1, end - 1 - digit_count(number), -1):
        text[at] = _ZERO + number % 10
        number //= 10
