"""Contigs as the gene finder reads them: gap-free pieces on both strands, as codon indices.

The forward pieces come first, with padding between them so that windows need no bounds
checks and never see a neighbour. The second half mirrors the first: the span [a, b) on one
strand is [size - b, size - a) on the other.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Indices
from hmmgene.compute.jit import kernel
from hmmgene.sequence.dna import UNKNOWN, Bases, Contigs
from hmmgene.sequence.genetic_codes import UNKNOWN_CODON
from hmmgene.sequence.pieces import Mask, copy_bases, split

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


def lay_out(contigs: Contigs, circular: bool = False, mask: Mask | None = None) -> Layout:
    pieces = split(contigs, circular, mask, CIRCULAR_FLANK)
    placed = np.cumsum(np.append(PADDING, pieces.ends - pieces.starts + PADDING))
    bases = np.empty(2 * placed[-1], np.uint8)
    codons = np.empty_like(bases)
    _place(pieces.bases, pieces.starts, placed, bases, codons)
    core = pieces.origins[pieces.contig] + placed[:-1] - pieces.starts
    return Layout(
        bases,
        codons,
        starts=placed[:-1],
        ends=placed[1:] - PADDING,
        contig=pieces.contig,
        shift=pieces.turns[pieces.contig] - core,
        core_starts=core,
        core_ends=core + contigs.lengths[pieces.contig],
    )


@kernel
def _place(
    unrolled: Bases, starts: Indices, placed: Indices, bases: Bases, codons: NDArray[np.uint8]
) -> None:
    half = len(bases) // 2
    bases[:half] = UNKNOWN
    for piece in range(len(placed) - 1):
        length = placed[piece + 1] - placed[piece] - PADDING
        copy_bases(unrolled[starts[piece] :], bases[placed[piece] :], length)
    forward, mirrored = bases[:half], bases[half:]
    for index in range(half):
        base = forward[np.uint64(half - 1 - index)]
        mirrored[index] = base if base == UNKNOWN else base ^ 3
    seconds, thirds = bases[1:], bases[2:]
    for index in range(len(thirds)):
        first, second, third = bases[index], seconds[index], thirds[index]
        known = (first | second | third) < UNKNOWN
        codons[index] = first * 16 + second * 4 + third if known else UNKNOWN_CODON
    codons[-2:] = UNKNOWN_CODON
