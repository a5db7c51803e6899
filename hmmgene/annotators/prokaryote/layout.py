"""Contigs as the gene finder reads them: gap-free pieces on both strands, as codon indices.

The forward pieces come first, with padding between them so that windows need no bounds
checks and never see a neighbour. The second half mirrors the first: the span [a, b) on one
strand is [size - b, size - a) on the other.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Indices
from hmmgene.sequence.dna import Bases, Contigs
from hmmgene.sequence.pieces import SHORTEST_GAP, Mask, split
from hmmgene.sequence.strands import both_strands

PADDING = 72
CIRCULAR_FLANK = 120_000  # the longest gene that may cross the point where a circle is opened


@dataclass(frozen=True)
class Layout:
    bases: Bases
    codons: NDArray[np.uint8]  # the triplet that begins at each position
    starts: Indices  # of each forward piece
    ends: Indices
    contig: Indices  # of each piece
    shift: Indices  # from a position in the piece to one in its contig, before wrapping
    # A circle is unrolled with flanks. Each of its bases lies once between these positions.
    core_starts: Indices
    core_ends: Indices

    @property
    def size(self) -> int:
        return len(self.codons)


def lay_out(
    contigs: Contigs,
    circular: bool = False,
    mask: Mask | None = None,
    shortest_gap: int = SHORTEST_GAP,
) -> Layout:
    pieces = split(contigs, circular, mask, CIRCULAR_FLANK, shortest_gap)
    strands = both_strands(pieces.bases, pieces.starts, pieces.ends, PADDING)
    core = pieces.origins[pieces.contig] + strands.starts - pieces.starts
    return Layout(
        *strands,
        contig=pieces.contig,
        shift=pieces.turns[pieces.contig] - core,
        core_starts=core,
        core_ends=core + contigs.lengths[pieces.contig],
    )
