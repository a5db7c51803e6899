"""Repeats, recognised without masking: CpGs whose flanks occur again and again."""

import numpy as np
from numpy.typing import NDArray

from hmmgene.cpg.steps import NO_FLANK

_LEAST_COPIES = 2
_LARGEST_SHARE = 0.35  # beyond this the input itself is redundant, as with several haplotypes
_SLOT_BITS = 24


def find_repeats(
    flanks: NDArray[np.uint32], *, for_itself: bool = False
) -> tuple[NDArray[np.uint32], NDArray[np.bool_]]:
    """The flanks of repeats, and for each CpG whether the others alone mark it as one.

    A list that is meant `for_itself` asks for one more copy, since a CpG there counts too.
    """
    codes, index, copies = np.unique(flanks, return_inverse=True, return_counts=True)
    copies[codes == NO_FLANK] = 0
    usual = np.quantile(copies[index], 1 - _LARGEST_SHARE) if len(flanks) else 0
    least = max(_LEAST_COPIES, 2 * int(usual))
    return codes[copies >= least + for_itself], copies[index] > least


class RepeatFilter:
    """A set of flanks as one bit for each hash value; about 1 in 1,000 strangers gets through."""

    def __init__(self, flanks: NDArray[np.uint32]) -> None:
        self._bits = np.zeros(2**_SLOT_BITS // 8, np.uint8)
        np.bitwise_or.at(self._bits, *_slots(flanks))

    def holds(self, flanks: NDArray[np.uint32]) -> NDArray[np.bool_]:
        byte, bit = _slots(flanks)
        return self._bits.take(byte) & bit > 0


def _slots(flanks: NDArray[np.uint32]) -> tuple[NDArray[np.uint32], NDArray[np.uint8]]:
    slot = (flanks * np.uint32(0x9E3779B1)) >> np.uint32(32 - _SLOT_BITS)
    return slot >> np.uint32(3), np.left_shift(1, slot.astype(np.uint8) & 7, dtype=np.uint8)
