"""Repeats, recognised without masking: CpGs whose flanks occur again and again."""

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.cpg.steps import NO_FLANK, Steps
from hmmgene.compute.arrays import Flags

_LEAST_COPIES = 3
_APART = 20_000  # closer copies count once: a tandem array says nothing about other places
_LARGEST_SHARE = 0.35  # beyond this the input itself is redundant, as with several haplotypes
_SLOT_BITS = 24
_MIXER = np.uint32(0x9E3779B1)  # a prime near 2**32 over the golden ratio, which scatters bits well


def find_repeats(steps: Steps) -> tuple[NDArray[np.uint32], Flags]:
    """The flanks of repeats, and for each CpG whether the other copies alone mark it as one."""
    order = np.argsort(steps.flanks, kind="stable")
    flanks, positions = steps.flanks[order].astype(np.int64), steps.positions[order]
    is_first = np.diff(flanks, prepend=-1) > 0
    is_copy = (is_first | (np.diff(positions, prepend=0) > _APART)) & (flanks != NO_FLANK)
    family = np.cumsum(is_first) - 1
    copies = np.empty(len(order))
    copies[order] = np.bincount(family, is_copy)[family]
    usual = np.quantile(copies, 1 - _LARGEST_SHARE) if len(copies) else 0
    least = max(_LEAST_COPIES, 2 * usual)
    return np.unique(steps.flanks[copies >= least]), copies > least


class RepeatFilter:
    """A set of flanks as one bit for each hash value; about 1 in 1,000 strangers gets through."""

    def __init__(self, flanks: NDArray[np.uint32]) -> None:
        self._bits = np.zeros(2**_SLOT_BITS // 8, np.uint8)
        np.bitwise_or.at(self._bits, *_slots(flanks))

    def holds(self, flanks: NDArray[np.uint32]) -> Flags:
        byte, bit = _slots(flanks)
        return self._bits.take(byte) & bit > 0


def _slots(flanks: NDArray[np.uint32]) -> tuple[NDArray[np.uint32], NDArray[np.uint8]]:
    slot = (flanks * _MIXER) >> np.uint32(32 - _SLOT_BITS)
    return slot >> np.uint32(3), np.left_shift(1, slot.astype(np.uint8) & 7, dtype=np.uint8)
