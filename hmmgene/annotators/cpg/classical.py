"""Stretches that meet the classical definition of an island, as the UCSC track applies it."""

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Indices
from hmmgene.compute.jit import kernel

SHORTEST = 201
LEAST_GC = 0.5
LEAST_RATIO = 0.6

_BREAK_EVEN = 18  # a CpG gains 17 and every other dinucleotide loses 1


def dense_segments(lengths: NDArray[np.int32]) -> tuple[Indices, Indices]:
    """The first and the last CpG of each maximal-scoring segment (Ruzzo and Tompa)."""
    heights = np.append(0, np.cumsum(_BREAK_EVEN - lengths))
    firsts, lasts, lower = np.empty((3, len(lengths)), np.int64)
    count = _merge_rises(lengths, heights, firsts, lasts, lower)
    return firsts[:count], lasts[:count]


@kernel
def _merge_rises(
    lengths: NDArray[np.int32],
    heights: Indices,
    firsts: Indices,
    lasts: Indices,
    lower: Indices,
) -> int:
    """A segment starts strictly below and ends strictly above all else in it, on either strand.

    `lower` links each segment to the nearest one before it that starts lower.
    """
    count = floor = 0
    for step in range(len(lengths)):
        if lengths[step] == 0:
            floor = count
        elif lengths[step] < _BREAK_EVEN:
            first, other = step, count - 1
            while True:
                while other >= floor and heights[firsts[other]] >= heights[first]:
                    other = lower[other]
                if other < floor or heights[lasts[other]] >= heights[step + 1]:
                    break
                first, count, other = firsts[other], other, lower[other]
            firsts[count], lasts[count], lower[count] = first, step + 1, other
            count += 1
    return count
