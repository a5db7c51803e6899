"""Whole contigs on both strands (see `strands`), with the way back to contig coordinates."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Indices
from hmmgene.sequence.dna import Bases, Contigs
from hmmgene.sequence.pieces import SHORTEST_GAP, Mask, split
from hmmgene.sequence.strands import both_strands

PADDING = 72  # no window around a start codon reaches further
CIRCULAR_FLANK = 120_000  # the longest gene that may cross the point where a circle is opened


class Layout(NamedTuple):
    """The fields of `Strands`, and then more about each gap-free piece."""

    bases: Bases
    codons: NDArray[np.uint8]  # the triplet that begins at each position
    starts: Indices  # of each piece, on the forward strand
    ends: Indices
    contig: Indices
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
    """Contigs are cut at masks, and at runs of `shortest_gap` unknown bases or more."""
    pieces = split(contigs, circular, mask, CIRCULAR_FLANK, shortest_gap)
    strands = both_strands(pieces.bases, pieces.starts, pieces.ends, PADDING)
    contig = pieces.contig
    core_starts = pieces.origins[contig] + strands.starts - pieces.starts
    core_ends = core_starts + contigs.offsets[1:][contig] - contigs.offsets[contig]
    return Layout(*strands, contig, pieces.turns[contig] - core_starts, core_starts, core_ends)
