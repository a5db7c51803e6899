"""Contigs cut into chunks for threads.

Chunks only propose and score exons, each from sequence that reaches well beyond its own part.
Genes are put together afterwards over whole contigs, so no seam can cut one.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.columns import ranges, take
from hmmgene.annotators.eukaryote.sequence.pieces import Pieces
from hmmgene.compute.arrays import Flags, Indices
from hmmgene.sequence.intervals import Intervals

CORE = 250_000  # bases; a chunk needs about 170 bytes for each
MARGIN = 12_000  # on each side of the core
_PIECE_COST = 500  # in bases: exons run off each end of a piece in every frame
_SHORTEST_REMNANT = 10  # of a piece that a window's margin cuts short


class Chunk(NamedTuple):
    """Windows that do not overlap, in the coordinates of the batch."""

    pieces: Pieces  # clipped to their windows; `contig` numbers the windows
    cores: Intervals  # a window keeps the exons whose middle is in its core
    seams: Indices  # where a window ends although its piece goes on

    def owns(self, start: Indices, end: Indices) -> Flags:
        """Which exons are this chunk's. One that runs into a seam is an artefact."""
        middle = (start + end) // 2
        in_core = np.searchsorted(self.cores.ravel(), middle, side="right") % 2 == 1
        return in_core & ~np.isin(start, self.seams) & ~np.isin(end, self.seams)

    def clipped_to_cores(self, spans: Intervals) -> Intervals:
        """Each span must lie in one window. Those outside its core become empty."""
        window = np.searchsorted(self.pieces.contig_spans[:, 0], spans[:, 0], side="right") - 1
        return np.clip(spans, self.cores[window, :1], self.cores[window, 1:])


def chunks(pieces: Pieces) -> Iterator[Chunk]:
    """A contig is cut in the same places whatever its neighbours are."""
    spans = pieces.contig_spans
    counts = -(-np.diff(spans)[:, 0] // CORE)
    contig = np.repeat(np.arange(len(spans)), counts)
    part = ranges(np.zeros_like(counts), counts)
    low, high = spans[contig].T
    cores = np.column_stack([low + (high - low) * n // counts[contig] for n in (part, part + 1)])
    starts, ends = np.maximum(cores[:, 0] - MARGIN, low), np.minimum(cores[:, 1] + MARGIN, high)

    first_piece = np.searchsorted(pieces.end, starts + _SHORTEST_REMNANT)
    last_piece = np.searchsorted(pieces.start, ends - _SHORTEST_REMNANT, side="right")
    loads = np.cumsum(ends - starts + _PIECE_COST * (last_piece - first_piece)) // CORE
    # The windows of one contig overlap, so each after the first begins a new chunk.
    firsts = np.flatnonzero((np.diff(loads, prepend=-1) > 0) | (part > 0))
    for first, last in pairwise([*firsts, len(cores)]):
        own = slice(first, last)
        whole = take(pieces, ranges(first_piece[own], last_piece[own]))
        if not len(whole.start):  # nothing but a long gap
            continue
        window = np.repeat(np.arange(first, last), last_piece[own] - first_piece[own])
        start, end = np.maximum(whole.start, starts[window]), np.minimum(whole.end, ends[window])
        seams = np.append(start[start > whole.start], end[end < whole.end])
        yield Chunk(Pieces(start, end, window), cores[np.unique(window)], seams)
