"""Gene lengths and the distances between neighbours, as a lattice with one site for each gene."""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.prokaryote.candidates.orfs import (
    OPEN_END,
    OPEN_START,
    Candidates,
    forward_span,
)
from hmmgene.annotators.prokaryote.candidates.pruning import LONGEST_OVERLAP
from hmmgene.compute.arrays import Floats, Indices, Weights
from hmmgene.compute.jit import inline, kernel
from hmmgene.engines.segment.inference import Posterior
from hmmgene.engines.segment.lattice import TERMINAL, UNBOUNDED, Durations, Grammar, Link, Sites
from hmmgene.sequence.layout import Layout

DISTANCES = np.arange(-LONGEST_OVERLAP, 181)  # bases between genes; longer ones share one count
TANDEM, CONVERGENT, DIVERGENT = ORIENTATIONS = range(3)

_FORWARD, _REVERSE, _EDGE = _KINDS = range(3)  # of site
_TAIL_SLOPE = -1 / 400  # beyond the table, distances are exponential with this mean
_GENES_PER_BASE = 1e-3
# A piece's edge is a random point: this share of such points lies outside close neighbours...
_APART_AT_EDGE = 0.85
_CLOSE_DISTANCE = 50  # ...and the rest of the short distances to it fade with this mean.
# In ATGA and TAATG a stop and a start share bases, whose rarity both genes are paid for.
_SHARED_BASES = {-4: 16 / 3, -1: 8 / 3}


@inline
def length_score(length: int, edges: int, mean_length: float) -> float:
    """Log-probability of a length under a gamma of shape 2, or of the part of it that we see."""
    scale = mean_length / 2
    span = length / scale
    if edges == 0:
        density = span * (3 / scale)  # lengths are multiples of three
    elif edges == OPEN_START | OPEN_END:
        density = (2 + span) * (scale / 3)  # summed over every place where the gene could begin
    else:
        density = 1 + span
    return np.log(np.float32(density)) - span


class Spacing(NamedTuple):
    grammar: Grammar
    durations: list[Durations]  # for each of ORIENTATIONS

    def counts(self, posterior: Posterior) -> Floats:
        """Expected pairs of neighbours, as (ORIENTATIONS, DISTANCES and then all longer ones)."""
        return np.array([posterior.length_counts(table) for table in self.durations])


def spacing(counts: Floats) -> Spacing:
    """The lattice's grammar, from counts as `Spacing.counts` gives them."""
    # A gene's neighbour on its right is tandem or else opposed. Half of the genes can be followed
    # by a convergent one and half by a divergent one, so those counts are doubled.
    scores = np.log(counts * np.array([[1], [2], [2]]) / counts.sum())
    # The count beyond the table is spread along the tail, which continues from the last entry.
    scores[:, -2] = scores[:, -1] + np.log(-_TAIL_SLOPE)
    scores[TANDEM, :LONGEST_OVERLAP:3] = -np.inf  # one reading frame holds one gene
    for distance, paid_twice in _SHARED_BASES.items():
        scores[TANDEM, LONGEST_OVERLAP + distance] -= np.log(paid_twice)
    tables = [Durations(-LONGEST_OVERLAP, row[:-1], _TAIL_SLOPE) for row in scores]

    far = counts[:, -1].sum() / counts.sum()
    close = (_APART_AT_EDGE - far) * np.exp(-np.arange(DISTANCES[-1] + 1) / _CLOSE_DISTANCE)
    to_edge = Durations(0, np.log(far + close), _TAIL_SLOPE)
    links = [
        Link(_FORWARD, _FORWARD, tables[TANDEM]),
        Link(_REVERSE, _REVERSE, tables[TANDEM]),
        Link(_FORWARD, _REVERSE, tables[CONVERGENT]),
        Link(_REVERSE, _FORWARD, tables[DIVERGENT]),
        Link(_EDGE, _EDGE, to_edge, np.log(_GENES_PER_BASE / -_TAIL_SLOPE)),
    ]
    for strand in (_FORWARD, _REVERSE):
        links.append(Link(_EDGE, strand, to_edge, np.log(_GENES_PER_BASE / 2)))
        links.append(Link(strand, _EDGE, to_edge))
    return Spacing(Grammar(links, len(_KINDS)), tables)


def lattice(layout: Layout, found: Candidates, scores: Weights) -> tuple[Sites, Indices]:
    """The sites of all pieces, and the site of each candidate."""
    _, right, _ = found.forward_span(layout)
    *columns, site = _list_sites(layout, found, scores, right.argsort(kind="stable"))
    return Sites(*columns), site


@kernel
def _list_sites(layout: Layout, found: Candidates, scores: Weights, order: Indices) -> tuple:
    """Each piece has a site for its left edge, then its candidates in `order`, then its right."""
    pieces = len(layout.starts)
    size = len(order) + 2 * pieces
    closes, opens = np.empty(size, np.int32), np.empty(size, np.int32)
    left, right, score = np.empty(size, np.int64), np.empty(size, np.int64), np.zeros(size)
    firsts, site_of = np.empty(pieces + 1, np.int64), np.empty(len(order), np.int64)
    site = rank = 0
    for piece in range(pieces):
        firsts[piece] = site
        closes[site], opens[site] = TERMINAL, _EDGE
        left[site] = right[site] = layout.starts[piece]
        site += 1
        while rank < len(order) and found.piece[order[rank]] == piece:
            index = order[rank]
            start, end = found.start[index], found.end[index]
            left[site], right[site], reverse = forward_span(start, end, len(layout.codons))
            closes[site] = opens[site] = _REVERSE if reverse else _FORWARD
            score[site], site_of[index] = scores[index], site
            site, rank = site + 1, rank + 1
        closes[site], opens[site] = _EDGE, TERMINAL
        left[site] = right[site] = layout.ends[piece]
        site += 1
    firsts[pieces] = site
    return closes, opens, left, right, np.full(size, UNBOUNDED), score, firsts, site_of
