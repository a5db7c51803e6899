"""Stretches of a batch that are decoded by themselves."""

import numpy as np

from hmmgene.annotators.eukaryote.columns import ranges, take
from hmmgene.annotators.eukaryote.decoding.posteriors import Candidates, Introns
from hmmgene.annotators.eukaryote.sequence.pieces import SHORTEST_PIECE, Pieces
from hmmgene.compute.arrays import Flags, Indices
from hmmgene.sequence.intervals import Intervals


def window_of(starts: Indices, ends: Indices, windows: Intervals) -> Indices:
    """The one of the sorted, disjoint windows that holds each span, or -1."""
    window = np.searchsorted(windows[:, 0], starts, side="right") - 1
    return np.where(ends <= np.append(windows[:, 1], -1)[window], window, -1)


def within(
    candidates: Candidates, introns: Introns, windows: Intervals, allowed: Flags
) -> tuple[Candidates, Introns, Indices, Indices]:
    """Each of the sorted, disjoint windows as a contig of its own; and the rows that it keeps."""
    pieces = candidates.pieces
    first = np.searchsorted(pieces.end, windows[:, 0], side="right")
    last = np.searchsorted(pieces.start, windows[:, 1])
    window, piece = np.repeat(np.arange(len(windows)), last - first), ranges(first, last)
    start = np.maximum(pieces.start[piece], windows[window, 0])
    end = np.minimum(pieces.end[piece], windows[window, 1])
    pieces = take(Pieces(start, end, window), end - start >= SHORTEST_PIECE)

    spans = np.column_stack([pieces.start, pieces.end])
    exon_rows = np.flatnonzero(allowed & (window_of(*candidates.exons[:2], spans) >= 0))
    intron_rows = np.flatnonzero(window_of(introns.start, introns.end, windows) >= 0)
    part = candidates._replace(exons=take(candidates.exons, exon_rows), pieces=pieces)
    return part, take(introns, intron_rows), exon_rows, intron_rows
