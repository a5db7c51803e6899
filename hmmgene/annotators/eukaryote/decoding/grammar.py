"""The gene grammar over both strands, from left to right.

A site is one end of an exon in the first pass, and a whole exon afterwards. It closes one kind of
segment and opens another. An intron's kind holds its strand, how it splits a codon, and whether
the pending bases could become a stop codon.
"""

import functools
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.tables import lengths
from hmmgene.annotators.eukaryote.tables.tables import Tables
from hmmgene.compute.arrays import Flags, Floats, Indices
from hmmgene.engines.segment.lattice import Durations, Grammar, Link
from hmmgene.sequence.genetic_codes import genetic_code

SHORTEST_EXON, SHORTEST_INTRON = 3, 20
# The longest intron, or gap between genes, whose length has a score of its own.
FIRST_PASS_REACH, REACH = 150, 6000
_EXON_REACH = 1200
# One geometric tail from so short a reach would rule out a mammal's longest introns. So the first
# pass stretches it, and charges for only part of the mass that this adds.
_LONGER_TAIL, _LONGER_TAIL_COST = 3, 0.5

# Kinds 0 and 1 are the outer end of a gene on the forward and on the reverse strand.
CUT = 2  # the end of an exon that runs off its piece
# A piece begins and ends between genes, or inside an intron of the forward or the reverse strand.
_EDGE_BETWEEN_GENES, _EDGE_IN_INTRON = 3, (4, 5)
EDGE_KINDS = _EDGE_BETWEEN_GENES, *_EDGE_IN_INTRON
ACROSS_GAP = 6  # from the end of a piece to the start of the next, where a gene may be lost
_FIRST_EXON, FIRST_INTRON = 7, 19
NO_STRAND = -1

_GAPS = {
    (0, 0): lengths.TANDEM,
    (1, 1): lengths.TANDEM,
    (0, 1): lengths.CONVERGENT,
    (1, 0): lengths.DIVERGENT,
}
_EITHER_STRAND = -np.log(2)
_STRANDS_AND_PHASES = 6
_TOUCHING = Durations(0, np.zeros(1))
# Learned corrections to the scores of lengths are straight lines between these.
_KNOTS = np.log([20, 40, 55, 75, 110, 180, 300, 500, 900, 1600, 3000, 6000])
LENGTH_WEIGHTS_SHAPE = (lengths.KINDS - lengths.INTRON, len(_KNOTS))


class Junctions(NamedTuple):
    """The kinds of intron under one genetic code."""

    # By strand, bases of the split codon left of the intron, and the exon's outer two bases.
    opens: Indices
    closes: Indices
    allowed: list[list[int]]  # pairs of an opened and a closed kind that spell no stop codon
    strand: Indices  # for each kind of site: the strand of its intron, or NO_STRAND

    def seen(self, kind: Indices | int) -> Indices:
        """The kind that leads into and out of a specific intron, in place of an ordinary one."""
        return np.asarray(kind + (len(self.strand) - FIRST_INTRON) // 2)


@functools.cache
def junctions(code: int) -> Junctions:
    forward = np.pad(genetic_code(code).is_stop[:64].reshape(4, 4, 4), (0, 1))
    complement = [3, 2, 1, 0, 4]
    stops = forward, forward[np.ix_(complement, complement, complement)].T
    pairs = np.arange(25)  # of bases, each of which may be unknown
    opens, closes = np.zeros((2, 2, 3, len(pairs)), np.int64)
    allowed: list[list[int]] = []
    strands = [NO_STRAND] * FIRST_INTRON
    strands[_EDGE_IN_INTRON[0]], strands[_EDGE_IN_INTRON[1]] = 0, 1
    for strand, split in product(range(2), range(3)):
        # Whether the pair before an intron and the pair after it spell a stop codon.
        by_parts = stops[strand].reshape(5**split, -1)
        blocked = by_parts[pairs % 5**split][:, pairs // 5 ** max(split - 1, 0)] & (split > 0)
        # Pairs that block the same partners share a kind.
        _, rows, row_kinds = np.unique(blocked, True, True, axis=0)
        _, columns, column_kinds = np.unique(blocked, True, True, axis=1)
        first = len(strands)
        opens[strand, split] = first + row_kinds.ravel()
        closes[strand, split] = first + column_kinds.ravel()
        allowed += (first + np.argwhere(~blocked[np.ix_(rows, columns)])).tolist()
        strands += [strand] * max(len(rows), len(columns))
    seen_kinds = [NO_STRAND] * (len(strands) - FIRST_INTRON)
    return Junctions(opens, closes, allowed, np.array(strands + seen_kinds))


def exon_kind(reverse: Flags | int, frame: Indices | int, spliced: Flags | int) -> Indices:
    """The kind of segment inside an exon, seen from one of its ends."""
    return np.asarray(_FIRST_EXON + 6 * reverse + 2 * frame + spliced)


def exon_length_scores(tables: Tables, exon_type: int, sizes: Indices) -> Floats:
    """The log of the chance of an exon's type and length."""
    single, initial, terminal, internal = tables.exon_types
    rivals = single + initial if exon_type < lengths.TERMINAL else terminal + internal
    # Frames allow only every third length for an exon whose phases are both given.
    in_frame = np.log(3) if exon_type in (lengths.SINGLE, lengths.TERMINAL) else 0
    share = np.log(tables.exon_types[exon_type] / rivals) + in_frame
    return share + lengths.log_density(tables.lengths[exon_type], sizes)


@functools.cache
def length_basis(shortest: int) -> Floats:
    """How much each length weight adds to the score of each length, as (knots, lengths)."""
    return np.array([_correction(shortest, unit) for unit in np.eye(len(_KNOTS))])


def _correction(shortest: int, weights: Floats) -> Floats:
    return np.interp(np.log(np.arange(shortest, REACH + 1) + 1), _KNOTS, weights)


class GeneGrammar:
    def __init__(self, tables: Tables, code: int, reach: int = REACH) -> None:
        self._tables, self._junctions = tables, junctions(code)
        introns, gaps = tables.lengths[lengths.INTRON], tables.gap_lengths
        intron_excess, gap_excess = (lengths.mean_excess(mass, reach) for mass in (introns, gaps))
        self.durations = [lengths.durations(introns, SHORTEST_INTRON, reach, intron_excess)]
        if reach == FIRST_PASS_REACH and tables.is_sparse:
            intron_excess *= _LONGER_TAIL
            self.durations[0].scores[-1] -= _LONGER_TAIL_COST
            self.durations[0] = replace(self.durations[0], tail_slope=-1 / intron_excess)
        for mass in tables.lengths[lengths.TANDEM :]:
            self.durations.append(lengths.durations(mass, 0, reach, gap_excess))
        self._edge_links = self._links_of_edges(lengths.cut_short(gaps, reach, gap_excess))
        self._partial_links = self._links_of_partial_genes(
            lengths.cut_short(introns, reach, intron_excess)
        )

    def _links_of_edges(self, cut_gap: Durations) -> list[Link]:
        """The scores of a piece's ways to begin add up to the number of bases for each gene."""
        edge = _EDGE_BETWEEN_GENES
        assert cut_gap.tail_slope is not None
        links = [Link(edge, edge, cut_gap, np.log(-1 / cut_gap.tail_slope))]
        links += [Link(edge, strand, cut_gap, _EITHER_STRAND) for strand in range(2)]
        links += [Link(strand, edge, cut_gap) for strand in range(2)]
        restart = -np.log(self._tables.bases_per_gene)
        return [*links, Link(ACROSS_GAP, ACROSS_GAP, _TOUCHING, restart)]

    def _links_of_partial_genes(self, cut_intron: Durations) -> list[Link]:
        known, introns = self._junctions, self._tables.introns
        in_intron, in_exon = np.log(np.array([introns, introns + 1]) / _STRANDS_AND_PHASES)
        links = [
            Link(_EDGE_BETWEEN_GENES, CUT, _TOUCHING, in_exon),
            Link(CUT, _EDGE_BETWEEN_GENES, _TOUCHING),
        ]
        for strand, edge in enumerate(_EDGE_IN_INTRON):
            links += [Link(edge, k, cut_intron, in_intron) for k in np.unique(known.closes[strand])]
            links += [Link(k, edge, cut_intron) for k in np.unique(known.opens[strand])]
        return links

    def over_ends(self) -> Grammar:
        """For the first pass, where an exon is a segment between two sites."""
        links = list(self._partial_links)
        all_exons = self._tables.lengths[: lengths.INTRON].sum(0)
        slope = -1 / lengths.mean_excess(all_exons, _EXON_REACH)
        sizes = np.arange(SHORTEST_EXON, _EXON_REACH)
        for exon_type in range(lengths.INTRON):
            scores = exon_length_scores(self._tables, exon_type, sizes)
            table = Durations(SHORTEST_EXON, scores, slope)
            five_spliced, three_spliced = divmod(exon_type, 2)
            for reverse, frame in product(range(2), range(3)):
                five = int(exon_kind(reverse, frame, five_spliced))
                three = int(exon_kind(reverse, frame, three_spliced))
                links.append(Link(three, five, table) if reverse else Link(five, three, table))
        return self._grammar(self.durations, links)

    def corrected(self, weights: Floats) -> list[Durations]:
        """The tables for introns and for each kind of gap, with their learned corrections."""
        return [
            replace(table, scores=table.scores + _correction(table.shortest, own))
            for table, own in zip(self.durations, weights, strict=True)
        ]

    def over_exons(
        self, durations: list[Durations], *, seen_introns: bool = False, closed_ends: bool = False
    ) -> Grammar:
        """For lattices whose sites are whole exons, and perhaps specific introns."""
        links, known = [] if closed_ends else list(self._partial_links), self._junctions
        if seen_introns:
            links += [Link(k, int(known.seen(k)), _TOUCHING) for k in np.unique(known.opens)]
            links += [Link(int(known.seen(a)), b, _TOUCHING) for a, b in known.allowed]
        return self._grammar(durations, links)

    def _grammar(self, durations: list[Durations], more: list[Link]) -> Grammar:
        links = [Link(left, right, durations[0]) for left, right in self._junctions.allowed]
        for (left, right), kind in _GAPS.items():
            links.append(Link(left, right, durations[kind - lengths.INTRON], _EITHER_STRAND))
        return Grammar(links + self._edge_links + more, len(self._junctions.strand))
