"""Binary search for kernels, where `np.searchsorted` would make every run import SciPy."""

from typing import Any

from numpy.typing import NDArray

from hmmgene.compute.jit import inline


@inline
def bisect(ascending: NDArray[Any], value: int) -> int:
    """The index of the last entry that is at most `value`, or else 0."""
    low, size = 0, len(ascending)
    while size > 1:
        half = size // 2
        low += half * (ascending[low + half] <= value)
        size -= half
    return low
