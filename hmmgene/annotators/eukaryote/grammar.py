"""The gene grammar over both strands, from left to right.

A site is one end of an exon in the first pass, and a whole exon in the second. An intron's kind
holds its strand, how it splits a codon, and whether the pending bases could become a stop.
"""

import functools
from itertools import product
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote import lengths
from hmmgene.annotators.eukaryote.model import Tables
from hmmgene.annotators.eukaryote.strands import Scores, stack
from hmmgene.compute.arrays import Flags, Indices
from hmmgene.engines.segment.lattice import TERMINAL, UNBOUNDED, Durations, Grammar, Link, Sites
from hmmgene.sequence.genetic_codes import genetic_code

SHORTEST_EXON, SHORTEST_INTRON = 3, 20
# Kinds 0 and 1 are the outer end of a gene on the forward and on the reverse strand.
_EDGE_OF_GAP, _EDGE_OF_INTRON, _FIRST_EXON, _FIRST_INTRON = 2, 3, 4, 16
_EXON_REACH = 1200
_GAPS = {
    (0, 0): lengths.TANDEM,
    (1, 1): lengths.TANDEM,
    (0, 1): lengths.CONVERGENT,
    (1, 0): lengths.DIVERGENT,
}
_KNOTS = np.log([20, 40, 55, 75, 110, 180, 300, 500, 900, 1600, 3000, 6000])
LENGTH_WEIGHTS_SHAPE = (lengths.KINDS - lengths.INTRON, len(_KNOTS))


class Junctions(NamedTuple):
    """Kinds by strand, bases of the split codon left of the intron, and the exon's outer pair."""

    opens: Indices
    closes: Indices
    allowed: list[list[int]]  # pairs of kinds
    kinds: int


@functools.cache
def junctions(code: int) -> Junctions:
    forward = np.pad(genetic_code(code).is_stop[:64].reshape(4, 4, 4), (0, 1))
    complement = [3, 2, 1, 0, 4]
    stops = forward, forward[np.ix_(complement, complement, complement)].T
    opens, closes = np.zeros((2, 2, 3, 25), np.int64)
    allowed, kinds, pairs = [], _FIRST_INTRON, np.arange(25)
    for strand, split in product(range(2), range(3)):
        spelt = stops[strand].reshape(5**split, -1)
        blocked = spelt[pairs % 5**split][:, pairs // 5 ** max(split - 1, 0)] & (split > 0)
        _, rows, row_kinds = np.unique(blocked, True, True, axis=0)
        _, columns, column_kinds = np.unique(blocked, True, True, axis=1)
        opens[strand, split] = kinds + row_kinds.ravel()
        closes[strand, split] = kinds + column_kinds.ravel()
        allowed += (kinds + np.argwhere(~blocked[np.ix_(rows, columns)])).tolist()
        kinds += max(len(rows), len(columns))
    return Junctions(opens, closes, allowed, kinds)


def exon_kind(reverse: Flags | int, frame: Indices | int, spliced: Flags | int) -> Indices:
    return np.asarray(_FIRST_EXON + 6 * reverse + 2 * frame + spliced)


def hint_kind(kind: Indices | int, code: int) -> Indices:
    """The kind that leads into and out of a hinted intron, in place of an ordinary one."""
    return np.asarray(kind + junctions(code).kinds - _FIRST_INTRON)


def exon_scores(tables: Tables, kind: int, sizes: Indices) -> Scores:
    """The chance of an exon's type and length."""
    single, initial, terminal, internal = tables.exon_types
    rivals = single + initial if kind < lengths.TERMINAL else terminal + internal
    # Frames allow only every third length for an exon whose phases are both given.
    in_frame = np.log(3) if kind in (lengths.SINGLE, lengths.TERMINAL) else 0
    share = np.log(tables.exon_types[kind] / rivals) + in_frame
    return share + lengths.log_density(tables.lengths[kind], sizes)


@functools.cache
def length_basis(shortest: int, reach: int) -> Scores:
    """How much each length weight adds to the score of each length."""
    sizes = np.log(np.arange(shortest, reach + 1) + 1)
    return np.array([np.interp(sizes, _KNOTS, unit) for unit in np.eye(len(_KNOTS))])


class GeneGrammar:
    """`reach` is the longest intron or gap that has a score of its own."""

    def __init__(self, tables: Tables, code: int, reach: int) -> None:
        self.code, self.reach, self._tables = code, reach, tables
        masses = tables.lengths[lengths.INTRON :]
        gaps = np.average(masses[1:], axis=0, weights=[2, 1, 1])
        intron_excess, gap_excess = (lengths.mean_excess(m, reach) for m in (masses[0], gaps))
        self.durations = [lengths.durations(masses[0], SHORTEST_INTRON, reach, intron_excess)]
        self.durations += [lengths.durations(mass, 0, reach, gap_excess) for mass in masses[1:]]
        cut_gap = lengths.cut_short(gaps, reach, gap_excess)
        self._fixed = [Link(_EDGE_OF_GAP, _EDGE_OF_GAP, cut_gap, np.log(gap_excess))]
        for strand in range(2):
            self._fixed += [Link(_EDGE_OF_GAP, strand, cut_gap, -np.log(2))]
            self._fixed += [Link(strand, _EDGE_OF_GAP, cut_gap)]
        self._partial = self._partial_links(lengths.cut_short(masses[0], reach, intron_excess))

    def _partial_links(self, cut_intron: Durations) -> list[Link]:
        known = junctions(self.code)
        entries = [
            Link(_EDGE_OF_INTRON, kind, cut_intron, np.log(self._tables.introns / 6))
            for kind in np.unique(known.closes)
        ]
        return entries + [Link(k, _EDGE_OF_INTRON, cut_intron) for k in np.unique(known.opens)]

    def over_ends(self) -> Grammar:
        links = list(self._partial)
        for kind in range(lengths.INTRON):
            scores = exon_scores(self._tables, kind, np.arange(SHORTEST_EXON, _EXON_REACH))
            slope = -1 / lengths.mean_excess(self._tables.lengths[:4].sum(0), _EXON_REACH)
            table, spliced = Durations(SHORTEST_EXON, scores, slope), divmod(kind, 2)
            for reverse, frame in product(range(2), range(3)):
                left, right = (exon_kind(reverse, frame, s) for s in spliced[:: 1 - 2 * reverse])
                links.append(Link(int(left), int(right), table))
        return self._grammar(self.durations, links)

    def corrected(self, weights: Scores | None) -> list[Durations]:
        """The tables for introns and for each kind of gap, with their learned corrections."""
        if weights is None:
            return self.durations
        return [
            Durations(d.shortest, d.scores + w @ length_basis(d.shortest, self.reach), d.tail_slope)
            for d, w in zip(self.durations, weights, strict=True)
        ]

    def over_exons(
        self, tables: list[Durations], hints: bool = False, closed_ends: bool = False
    ) -> Grammar:
        links = [] if closed_ends else list(self._partial)
        if hints:
            touching, known = Durations(0, np.zeros(1)), junctions(self.code)
            hinted = functools.partial(hint_kind, code=self.code)
            links += [Link(kind, int(hinted(kind)), touching) for kind in np.unique(known.opens)]
            links += [Link(int(hinted(left)), right, touching) for left, right in known.allowed]
        return self._grammar(tables, links)

    def _grammar(self, tables: list[Durations], more: list[Link]) -> Grammar:
        known = junctions(self.code)
        links = [Link(left, right, tables[0]) for left, right in known.allowed]
        for (left, right), kind in _GAPS.items():
            links.append(Link(left, right, tables[kind - lengths.INTRON], -np.log(2)))
        return Grammar(links + self._fixed + more, int(hint_kind(known.kinds, self.code)))


class Rows(NamedTuple):
    """Sites in any order, without the edges of their pieces."""

    closes: Indices
    opens: Indices
    left: Indices
    right: Indices
    earliest: Indices
    score: Scores
    piece: Indices
    rank: Indices  # 1 or 2: the order of sites with the same `right`


def lattice(rows: Rows, bounds: Indices) -> tuple[Sites, Indices]:
    """The sites of pieces with the given starts and ends, and each row's place among them."""
    count = len(bounds)
    kinds = _EDGE_OF_GAP, _EDGE_OF_INTRON
    at = np.repeat(bounds, 2, axis=1).ravel()
    edges = Rows(
        np.tile([TERMINAL, TERMINAL, *kinds], count),
        np.tile([*kinds, TERMINAL, TERMINAL], count),
        at,
        at,
        np.full(4 * count, UNBOUNDED),
        np.zeros(4 * count),
        np.repeat(np.arange(count), 4),
        np.tile([0, 0, 3, 3], count),
    )
    every = stack([rows, edges])
    order = np.argsort((every.right + every.piece) * 4 + every.rank, kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    sites = Sites(
        every.closes[order].astype(np.int32),
        every.opens[order].astype(np.int32),
        every.left[order],
        every.right[order],
        every.earliest[order],
        every.score[order],
        np.append(places[len(rows.score) :: 4], len(order)),
    )
    return sites, places[: len(rows.score)]
