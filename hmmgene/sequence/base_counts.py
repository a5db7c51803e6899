"""How many of each base the contigs have."""

import numpy as np

from hmmgene.compute.arrays import Indices
from hmmgene.compute.jit import kernel
from hmmgene.sequence.dna import UNKNOWN, Bases, Contigs

_AT_ONCE = 128  # so that a count fits in a byte, of which a vector register holds the most


def base_counts(contigs: Contigs) -> Indices:
    """Shape (contigs, 5): the numbers of A, C, G, T and unknown bases."""
    return _count(contigs.bases, contigs.offsets)


@kernel
def _count(bases: Bases, offsets: Indices) -> Indices:
    counts = np.zeros((len(offsets) - 1, UNKNOWN + 1), np.int64)
    for contig in range(len(counts)):
        for start in range(offsets[contig], offsets[contig + 1], _AT_ONCE):
            stretch = bases[start : min(start + _AT_ONCE, offsets[contig + 1])]
            for base in range(UNKNOWN + 1):
                found = np.uint8(0)
                for index in range(len(stretch)):
                    found = np.uint8(found + (stretch[index] == np.uint8(base)))
                counts[contig, base] += found
    return counts
