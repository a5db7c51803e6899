"""One axis for both strands of a batch's contigs, on which evidence is always read from 5' to 3'.

The forward strands come first, with an empty margin around each. The second half mirrors the
first: the span [a, b) of one strand is [size - b, size - a) on the other.
"""

from collections.abc import Sequence

import numpy as np

from hmmgene.compute.arrays import Flags, Indices
from hmmgene.io.evidence.hints import DEPTH_STEP
from hmmgene.sequence.dna import Bases, Contigs, reverse_complement

Pairs = Sequence[tuple[int, int]]

MARGIN = 50 * DEPTH_STEP  # nothing looks further from a feature, so contigs stay independent


class Axis:
    def __init__(self, contigs: Contigs, origins: Indices) -> None:
        """Each contig may be a slice that begins at `origins` in the contig of its name."""
        self.contigs = contigs
        # Depth is known at multiples of DEPTH_STEP in the whole contig, and so it is here.
        lead = origins % DEPTH_STEP
        rooms = -(-(lead + contigs.lengths) // DEPTH_STEP) * DEPTH_STEP + MARGIN
        self.starts = MARGIN + np.cumsum(rooms) - rooms + lead  # of each forward strand
        self.size = 2 * (MARGIN + int(rooms.sum()))
        ends = self.starts + contigs.lengths
        # Shape (2 * contigs, 2): the span of each strand, ascending.
        forward = np.column_stack([self.starts, ends])
        self.strands = np.concatenate([forward, self.size - forward[::-1, ::-1]])

    def spans(
        self, contig: Indices, start: Indices, end: Indices, reverse: Flags
    ) -> tuple[Indices, Indices]:
        """The 5' and 3' edges of spans that are given within their contigs."""
        left, right = start + self.starts[contig], end + self.starts[contig]
        return np.where(reverse, self.size - right, left), np.where(
            reverse, self.size - left, right
        )

    def batch_spans(self, start: Indices, end: Indices, reverse: Flags) -> tuple[Indices, Indices]:
        """The same for spans of `contigs.bases`."""
        contig = np.searchsorted(self.contigs.offsets, start, side="right") - 1
        offset = self.contigs.offsets[contig]
        return self.spans(contig, start - offset, end - offset, reverse)

    def in_batch(self, five: Indices, three: Indices) -> tuple[Indices, Indices, Flags]:
        """The inverse of `batch_spans`."""
        reverse = five > self.size // 2
        left = np.where(reverse, self.size - three, five)
        contig = np.searchsorted(self.starts, left, side="right") - 1
        start = left - self.starts[contig] + self.contigs.offsets[contig]
        return start, start + three - five, reverse

    def from_contig(self, contig: int, spans: Pairs, strand: int) -> list[tuple[int, int]]:
        """Spans from left to right in a contig, as spans from 5' to 3' on the axis."""
        shift = int(self.starts[contig])
        if strand == 1:
            return [(start + shift, end + shift) for start, end in spans]
        mirror = self.size - shift
        return [(mirror - end, mirror - start) for start, end in reversed(spans)]

    def to_contig(self, contig: int, spans: Pairs, strand: int) -> list[tuple[int, int]]:
        """The inverse of `from_contig`."""
        if strand == -1:
            return self.from_contig(contig, spans, strand)  # mirroring undoes itself
        shift = int(self.starts[contig])
        return [(five - shift, three - shift) for five, three in spans]

    def strand_around(self, positions: Indices) -> Indices:
        """Shape (positions, 2): the span of the strand that each lies on."""
        return self.strands[np.searchsorted(self.strands[:, 0], positions, side="right") - 1]

    def bases(self, contig: int, five: int, three: int) -> Bases:
        """The sequence of a span, from 5' to 3'."""
        shift = int(self.starts[contig])
        if five < self.size // 2:
            return self.contigs[contig][five - shift : three - shift]
        mirror = self.size - shift
        return reverse_complement(self.contigs[contig][mirror - three : mirror - five])
