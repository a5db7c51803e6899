"""Contigs cut into chunks for threads.

Chunks only propose and score exons, each from sequence that reaches well beyond its own part.
Genes are put together afterwards over whole pieces, so no seam can cut one.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.eukaryote.candidates import Exons
from hmmgene.annotators.eukaryote.hints import Introns
from hmmgene.annotators.eukaryote.signals import ACCEPTOR, DONOR
from hmmgene.annotators.eukaryote.strands import Strands, Window, both_strands, ranges, take
from hmmgene.compute.arrays import Indices
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.pieces import split

CORE, MARGIN = 400_000, 16_000
SHORTEST_PIECE = 60
_WINDOW_COST = 500  # in bases: exons run off each end in every frame


def gap_free_pieces(contigs: Contigs, mask: Mapping[str, Indices] | None) -> Indices:
    """The spans of `contigs.bases` between runs of N and masked regions."""
    pieces = split(replace(contigs, circular=np.zeros(len(contigs), np.bool_)), False, mask, 0)
    shift = (contigs.offsets[:-1] - pieces.origins)[pieces.contig]
    spans = np.column_stack([pieces.starts + shift, pieces.ends + shift])
    return spans[pieces.ends - pieces.starts >= SHORTEST_PIECE]


class Chunk(NamedTuple):
    """Windows in the coordinates of the batch. Each has the exons with a middle in its core."""

    piece: Indices
    start: Indices
    end: Indices
    core_start: Indices
    core_end: Indices

    def strands(self, contigs: Contigs) -> Strands:
        repeats, spans = contigs.lower_case, map(slice, self.start.tolist(), self.end.tolist())
        return both_strands(
            [Window(contigs.bases[s], None if repeats is None else repeats[s]) for s in spans]
        )

    def hinted_sites(self, strands: Strands, introns: Introns) -> NDArray[np.uint8]:
        hinted = np.zeros(strands.size, np.uint8)
        for at, forward, reverse in (
            (introns.start, DONOR, ACCEPTOR),
            (introns.end, ACCEPTOR, DONOR),
        ):
            near = np.flatnonzero((at > self.start[0]) & (at < self.end[-1]))
            # Windows of one piece overlap, but they never share a chunk.
            window = np.searchsorted(self.start, at[near]) - 1
            inside = at[near] < self.end[window]
            place = (at[near] + strands.starts[window] - self.start[window])[inside]
            is_reverse = introns.reverse[near[inside]]
            hinted[place[~is_reverse]] |= 1 << forward
            hinted[strands.size - place[is_reverse]] |= 1 << reverse
        return hinted

    def own_exons(self, strands: Strands, exons: Exons) -> Exons:
        window = exons.piece
        shift = self.start[window] - strands.starts[window]
        moved = exons._replace(start=exons.start + shift, end=exons.end + shift)
        middle = (moved.start + moved.end) // 2
        own = (middle >= self.core_start[window]) & (middle < self.core_end[window])
        # An exon that runs off a window which is not the end of its piece is an artefact.
        own &= (moved.start > self.start[window]) | (self.start == self.core_start)[window]
        own &= (moved.end < self.end[window]) | (self.end == self.core_end)[window]
        return take(moved._replace(piece=self.piece[window]), own)


def chunks(pieces: Indices) -> Iterator[Chunk]:
    """A piece is cut in the same places whatever its neighbours are."""
    sizes = pieces[:, 1] - pieces[:, 0]
    counts = -(-sizes // CORE)
    piece, part = np.repeat(np.arange(len(pieces)), counts), ranges(0 * counts, counts)
    low, high = pieces[piece].T
    core_start, core_end = (low + sizes[piece] * n // counts[piece] for n in (part, part + 1))
    start, end = np.maximum(core_start - MARGIN, low), np.minimum(core_end + MARGIN, high)
    windows = Chunk(piece, start, end, core_start, core_end)
    loads = np.cumsum(end - start + _WINDOW_COST) // CORE
    firsts = np.flatnonzero((np.diff(loads, prepend=-1) > 0) | (part > 0))
    for first, last in zip(firsts, [*firsts[1:], len(piece)], strict=False):
        yield take(windows, slice(first, last))
