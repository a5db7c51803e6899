"""The stretches between gaps and masked regions. An exon lies within one; an intron need not."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hmmgene.compute.arrays import Flags, Indices
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.intervals import Intervals
from hmmgene.sequence.pieces import Mask, split

SHORTEST_PIECE = 60  # a shorter one counts as part of the gap


class Pieces(NamedTuple):
    """From left to right, without overlaps."""

    start: Indices
    end: Indices
    contig: Indices  # an intron may join pieces that have the same number

    @property
    def is_first(self) -> Flags:
        """Of its contig."""
        return np.diff(self.contig, prepend=-1) != 0

    @property
    def is_last(self) -> Flags:
        return np.diff(self.contig, append=-1) != 0

    @property
    def contig_spans(self) -> Intervals:
        """From the start of each contig's first piece to the end of its last."""
        return np.column_stack([self.start[self.is_first], self.end[self.is_last]])


def gap_free_pieces(contigs: Contigs, mask: Mask | None = None) -> Pieces:
    """In the coordinates of `contigs.bases`. Every contig is taken to be linear."""
    linear = replace(contigs, circular=np.zeros(len(contigs), np.bool_))
    found = split(linear, False, mask, 0)
    kept = found.ends - found.starts >= SHORTEST_PIECE
    contig = found.contig[kept]
    shift = (contigs.offsets[:-1] - found.origins)[contig]
    return Pieces(found.starts[kept] + shift, found.ends[kept] + shift, contig)
