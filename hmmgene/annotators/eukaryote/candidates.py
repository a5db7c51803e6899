"""The first pass: a generative model over the ends of exons picks the exons worth a closer look."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.eukaryote import lengths
from hmmgene.annotators.eukaryote.content import Sums, prefix_sums
from hmmgene.annotators.eukaryote.ends import Ends, find_ends, is_spliced, outer_kinds
from hmmgene.annotators.eukaryote.grammar import GeneGrammar, Rows, exon_kind, exon_scores, lattice
from hmmgene.annotators.eukaryote.model import Tables
from hmmgene.annotators.eukaryote.signals import ACCEPTOR, DONOR
from hmmgene.annotators.eukaryote.strands import Scores, Strands, ranges, take
from hmmgene.compute.arrays import Flags, Indices
from hmmgene.engines.segment import inference as segment
from hmmgene.engines.segment.lattice import UNBOUNDED

FIRST_REACH, SECOND_REACH = 150, 6000
LEAST_POSTERIOR = 2e-4
_MOST_PARTNERS = 12  # exons that share one end; ties in tandem repeats would be endless
_BASES_PER_EXON = 25  # on one strand; real sequence stays far below this density
_HINT_BONUS = 4.0  # keeps hinted sites alive until the second pass can pair them


class Exons(NamedTuple):
    """In forward coordinates."""

    start: Indices
    end: Indices
    reverse: Flags
    phase: Indices  # as in GFF3
    closes: Indices
    opens: Indices
    piece: Indices
    score: Scores

    def rows(self) -> Rows:
        free, rank = np.full(len(self.start), UNBOUNDED), np.full(len(self.start), 2)
        return Rows(
            self.closes, self.opens, self.start, self.end, free, self.score, self.piece, rank
        )


class Candidates(NamedTuple):
    sums: Sums
    ends: Ends
    end_posterior: Scores
    five: Indices  # each exon's ends
    three: Indices
    posterior: Scores
    exons: Exons
    gc_class: Indices  # of each end
    log_odds: float  # of the sequence with genes against that without


def exon_types(five_signal: Indices, three_signal: Indices) -> Indices:
    return 2 * (five_signal == ACCEPTOR) + (three_signal == DONOR)


def exons_between(
    strands: Strands, code: int, spans: Indices, signals: Indices, frame: Indices, score: Scores
) -> Exons:
    """Exons from their spans and their 5' and 3' signals, all on their own strands."""
    at, _, kinds = outer_kinds(strands, code, spans, signals, frame[:, None])
    reverse = spans[:, 0] > strands.size // 2
    start, end, closes, opens = (
        np.where(reverse, pair[:, 1 - side], pair[:, side])
        for pair in (at, kinds)
        for side in (0, 1)
    )
    piece = np.searchsorted(strands.starts, start, side="right") - 1
    return Exons(start, end, reverse, (frame - spans[:, 0]) % 3, closes, opens, piece, score)


class FirstPass:
    def __init__(self, tables: Tables, code: int) -> None:
        self.tables, self.code = tables, code
        self._grammar = GeneGrammar(tables, code, FIRST_REACH).over_ends()

    def __call__(self, strands: Strands, hinted: NDArray[np.uint8] | None = None) -> Candidates:
        hinted = np.zeros(strands.size, np.uint8) if hinted is None else hinted
        sums = prefix_sums(strands, self.tables.content, self.tables.gc_bounds)
        ends = find_ends(strands, sums, self.tables, self.code, hinted)
        bonus = _HINT_BONUS * (hinted[ends.position] >> ends.signal & 1)
        sites, places = lattice(self._rows(strands, ends, ends.score + bonus), strands.bounds)
        result = segment.posterior(sites, self._grammar)
        alive = result.probability[places] > LEAST_POSTERIOR
        ends, places = take(ends, alive), places[alive]
        five, three = _pairs(ends)
        before, after = np.sort([places[five], places[three]], axis=0)
        posterior = result.probability[after] * result.predecessor_probability(before, after)
        kept = np.flatnonzero(posterior > LEAST_POSTERIOR)
        kept = kept[_among_best(three[kept], posterior[kept], _MOST_PARTNERS)]
        window = np.searchsorted(strands.starts, ends.position[three[kept]], side="right") - 1
        room = (strands.ends - strands.starts + 4000) // _BASES_PER_EXON
        kept = kept[_among_best(window, posterior[kept], room[window])]
        used, pairs = np.unique([five[kept], three[kept]], return_inverse=True)
        ends, pairs = take(ends, used), pairs.reshape(2, -1).T
        spans, signals = ends.position[pairs], ends.signal[pairs]
        types, score = exon_types(*signals.T), ends.score[pairs].sum(1)
        for kind in range(lengths.INTRON):
            score[types == kind] += exon_scores(self.tables, kind, np.diff(spans)[types == kind, 0])
        exons = exons_between(strands, self.code, spans, signals, ends.frame[pairs[:, 0]], score)
        end_posterior, total = result.probability[places[used]], float(result.log_totals.sum())
        gc_class = np.searchsorted(self.tables.gc_bounds, strands.gc[ends.position], side="right")
        five, three = np.ascontiguousarray(pairs.T)
        return Candidates(
            sums, ends, end_posterior, five, three, posterior[kept], exons, gc_class, total
        )

    def _rows(self, strands: Strands, ends: Ends, score: Scores) -> Rows:
        at, is_left, outer = outer_kinds(strands, self.code, *ends[:3])
        reverse = at != ends.position
        frame = np.where(reverse, strands.size - ends.frame, ends.frame) % 3
        inner = exon_kind(reverse, frame, is_spliced(ends.signal))
        limit = np.where(reverse, strands.size - ends.orf_end, ends.orf_start)
        return Rows(
            np.where(is_left, outer, inner),
            np.where(is_left, inner, outer),
            at,
            at,
            np.where(is_left, UNBOUNDED, limit),
            score,
            np.searchsorted(strands.starts, at, side="right") - 1,
            1 + is_left,
        )


def _pairs(ends: Ends) -> tuple[Indices, Indices]:
    """Every 5' end with every later 3' end in its open reading frame."""
    orf = np.cumsum(np.diff(ends.orf_start * 3 + ends.frame, prepend=-1) != 0)
    fives, threes = np.flatnonzero(ends.signal <= ACCEPTOR), np.flatnonzero(ends.signal > ACCEPTOR)
    first, last = np.searchsorted(orf[fives], orf[threes]), np.searchsorted(fives, threes)
    return fives[ranges(first, last)], np.repeat(threes, last - first)


def _among_best(group: Indices, posterior: Scores, most: Indices | int) -> Flags:
    if (np.bincount(group)[group] <= most).all():
        return np.ones(len(group), np.bool_)
    order, ranks = np.lexsort([-posterior, group]), np.empty_like(group)
    ranks[order] = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    return ranks < most
