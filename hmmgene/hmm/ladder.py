"""A fixed ladder of whole numbers, for tables and histograms over counts or distances of any size.

It has every number up to 256, and then 128 rungs for each doubling, so that neighbouring rungs
are never more than 0.8% apart.
"""

import math

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.compute.jit import inline, kernel
from hmmgene.engines.position.inference import for_kernel

_BITS = 7
_PER_DOUBLING = 1 << _BITS
_EXACT = 2 * _PER_DOUBLING
TOP = 2**53  # beyond it, floats no longer hold every whole number


def _rungs() -> Indices:
    index = np.arange(_PER_DOUBLING * (TOP.bit_length() - _BITS) + 1)
    doublings = np.maximum(index // _PER_DOUBLING - 1, 0)
    return (index - _PER_DOUBLING * doublings) << doublings


RUNGS = _rungs()


@inline
def _height(number: float) -> float:
    """The index of a number's rung, with a fraction if it lies between two."""
    if number < _EXACT:
        return number
    mantissa, exponent = math.frexp(number)
    return _PER_DOUBLING * (exponent - _BITS - 1 + 2 * mantissa)


def nearest_rungs(numbers: Indices) -> NDArray[np.int16]:
    """For numbers from 0 to TOP, indexes into RUNGS."""
    indexes = np.empty(len(numbers), np.int16)
    _round_heights(for_kernel(numbers, np.int64), indexes)
    return indexes


@kernel
def _round_heights(numbers: Indices, indexes: NDArray[np.int16]) -> None:
    for place in range(len(numbers)):
        indexes[place] = int(_height(float(numbers[place])) + 0.5)


def histogram(counts: Floats, weights: Floats) -> Floats:
    """(rungs, states) sums of (len(counts), states) weights, for counts below TOP.

    A count between two rungs is shared between them in such a way that the mean stays the same.
    """
    sums = np.zeros((len(RUNGS), weights.shape[1]))
    _add_to_rungs(for_kernel(counts), for_kernel(weights), sums)
    return sums


@kernel
def _add_to_rungs(counts: Floats, weights: Floats, sums: Floats) -> None:
    for place in range(len(counts)):
        height = _height(counts[place])
        rung = np.uint64(height)
        above = height - rung
        for state in range(weights.shape[1]):
            sums[rung, state] += (1 - above) * weights[place, state]
        for state in range(weights.shape[1] if above else 0):
            sums[rung + np.uint64(1), state] += above * weights[place, state]
