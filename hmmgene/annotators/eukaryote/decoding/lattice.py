"""Candidate exons, and their arrangement as sites for the per-segment engine."""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.columns import stack
from hmmgene.annotators.eukaryote.decoding.grammar import (
    ACROSS_GAP,
    CUT,
    EDGE_KINDS,
    FIRST_INTRON,
    junctions,
)
from hmmgene.annotators.eukaryote.sequence.layout import Layout
from hmmgene.annotators.eukaryote.sequence.pieces import Pieces
from hmmgene.annotators.eukaryote.tables.signals import ACCEPTOR, is_spliced
from hmmgene.compute.arrays import Flags, Floats, Indices
from hmmgene.engines.segment.lattice import TERMINAL, UNBOUNDED, Sites

# The order of sites that end at the same position.
_PIECE_START, BEFORE_EXON, AFTER_EXON, _PIECE_END = range(4)
# The chance that a gap hides part of a gene rises with its length, and is a half at this one.
_HIDING_GAP, _LEAST_HIDING_CHANCE = 1000, 0.1


class Rows(NamedTuple):
    """Sites in any order, without the edges of their pieces. See `Sites` for the columns."""

    closes: Indices
    opens: Indices
    left: Indices
    right: Indices
    earliest: Indices
    score: Floats
    rank: Indices  # BEFORE_EXON or AFTER_EXON


class Exons(NamedTuple):
    """In forward coordinates."""

    start: Indices
    end: Indices
    reverse: Flags
    phase: Indices  # as in GFF3
    closes: Indices  # the kind of segment to the left
    opens: Indices  # and to the right
    score: Floats
    repeat_share: Floats  # of its bases

    @property
    def left_is_spliced(self) -> Flags:
        return self.closes >= FIRST_INTRON

    @property
    def right_is_spliced(self) -> Flags:
        return self.opens >= FIRST_INTRON

    def rows(self) -> Rows:
        unbounded, rank = np.full(len(self.start), UNBOUNDED), np.full(len(self.start), AFTER_EXON)
        return Rows(self.closes, self.opens, self.start, self.end, unbounded, self.score, rank)


def outer_kinds(
    layout: Layout, code: int, position: Indices, signal: Indices, frame: Indices
) -> tuple[Indices, Flags, Indices]:
    """Each end's forward position, whether it is a left end, and the kind of segment beyond it."""
    reverse = position > layout.size // 2
    at = np.where(reverse, layout.size - position, position)
    is_left = (signal <= ACCEPTOR) != reverse
    split = np.where(reverse, frame - position, position - frame) % 3
    inner = np.where(is_left, at, at - 2)
    pair = layout.strands.bases[inner] * 5 + layout.strands.bases[inner + 1]
    known, strand = junctions(code), reverse.astype(np.int64)
    intron = np.where(is_left, known.closes[strand, split, pair], known.opens[strand, split, pair])
    spliced = np.where(layout.is_piece_edge(position), CUT, intron)
    return at, is_left, np.where(is_spliced(signal), spliced, strand)


def exons_between(
    layout: Layout, code: int, spans: Indices, signals: Indices, frame: Indices
) -> Exons:
    """Unscored exons from their 5' and 3' positions and signals, each as (exons, 2)."""
    at, _, kinds = outer_kinds(layout, code, spans, signals, frame[:, None])
    reverse = spans[:, 0] > layout.size // 2
    start, end = np.where(reverse, at.T[::-1], at.T)
    closes, opens = np.where(reverse, kinds.T[::-1], kinds.T)
    phase = (frame - spans[:, 0]) % 3
    return Exons(start, end, reverse, phase, closes, opens, *np.zeros((2, len(start))))


def lattice(rows: Rows, pieces: Pieces) -> tuple[Sites, Indices]:
    """The sites of all the pieces, with a path for each contig, and each row's place among them."""
    count, kinds = len(rows.score), len(EDGE_KINDS)
    every = stack([rows, *_edges(pieces)])
    piece_of_edge = np.tile(np.repeat(np.arange(len(pieces.start)), kinds), 2)
    piece = np.append(np.searchsorted(pieces.end, rows.right), piece_of_edge)
    # Adding the piece's number keeps apart two contigs that touch.
    order = np.argsort((every.right + piece) * 4 + every.rank, kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    firsts = places[count + kinds * np.flatnonzero(pieces.is_first)]
    sites = Sites(
        every.closes[order].astype(np.int32),
        every.opens[order].astype(np.int32),
        every.left[order],
        every.right[order],
        every.earliest[order],
        every.score[order],
        np.append(firsts, len(order)),
    )
    return sites, places[:count]


def _edges(pieces: Pieces) -> tuple[Rows, Rows]:
    """The sites where pieces start, and those where they end.

    A path may ignore those beside a gap, as an intron that crosses it does. Or it may end there
    in any state and begin again in any other, which leaves partial genes.
    """
    is_first = pieces.is_first
    previous_end = np.where(is_first, pieces.start, np.roll(pieces.end, 1))
    gap = pieces.start - previous_end
    hiding = np.log(np.maximum(gap / (gap + _HIDING_GAP), _LEAST_HIDING_CHANCE))
    kinds = np.tile(EDGE_KINDS, len(gap))
    unbounded = np.full(len(kinds), UNBOUNDED)

    def each(values: np.ndarray) -> np.ndarray:
        return np.repeat(values, len(EDGE_KINDS))

    starts = Rows(
        each(np.where(is_first, TERMINAL, ACROSS_GAP)),
        kinds,
        each(previous_end),
        each(pieces.start),
        unbounded,
        each(np.where(is_first, 0, hiding)),
        np.full(len(kinds), _PIECE_START),
    )
    ends = Rows(
        kinds,
        each(np.where(pieces.is_last, TERMINAL, ACROSS_GAP)),
        each(pieces.end),
        each(pieces.end),
        unbounded,
        np.zeros(len(kinds)),
        np.full(len(kinds), _PIECE_END),
    )
    return starts, ends
