"""Gene lengths and the distances between neighbours, as a lattice with one site for each gene."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.candidates.orfs import OPEN_END, OPEN_START, Candidates
from hmmgene.annotators.prokaryote.scoring.content import Floats
from hmmgene.compute.arrays import Indices
from hmmgene.engines.segment.inference import Posterior
from hmmgene.engines.segment.lattice import TERMINAL, UNBOUNDED, Durations, Grammar, Link, Sites
from hmmgene.sequence.layout import Layout

LONGEST_OVERLAP = 201
DISTANCES = np.arange(-LONGEST_OVERLAP, 181)  # longer ones share one count
TANDEM, CONVERGENT, DIVERGENT = range(3)

_FORWARD, _REVERSE, _EDGE = range(3)
_TAIL_SLOPE = -1 / 400
_GENES_PER_BASE = 1e-3


def seed_distances() -> Floats:
    """One gene's worth of counts for each of TANDEM, CONVERGENT and DIVERGENT."""
    apart = np.exp(-np.abs(DISTANCES) / np.where(DISTANCES < 0, 12, 120))
    counts = np.append(apart + 1e-3, 40) * np.array([[0.7], [0.15], [0.15]])
    counts[DIVERGENT, :-1][DISTANCES < 20] *= 0.1
    counts[TANDEM, :-1][DISTANCES < -60] *= 0.1
    counts[TANDEM, LONGEST_OVERLAP - 4] *= 15
    return counts / counts.sum()


def length_scores(found: Candidates, mean_length: float) -> Floats:
    """Log-probability of each length under a gamma of shape 2, or of its part that we see."""
    scale = mean_length / 2
    span = (found.end - found.start) / scale
    density = span * (3 / scale)
    partial = np.flatnonzero(found.edges)
    both = found.edges[partial] == OPEN_START | OPEN_END
    density[partial] = np.where(both, (2 + span[partial]) * (scale / 3), 1 + span[partial])
    return np.log(density) - span


class Spacing(NamedTuple):
    grammar: Grammar
    durations: list[Durations]

    def counts(self, posterior: Posterior) -> Floats:
        return np.array([posterior.length_counts(table) for table in self.durations])


def spacing(counts: Floats) -> Spacing:
    # Each gene has one neighbour on its right: half of the tandem pairs follow each strand.
    scores = np.log(counts * np.array([[1], [2], [2]]) / counts.sum())
    # The count beyond the table is spread along the tail, which continues from the last entry.
    scores[:, -2] = scores[:, -1] + np.log(-_TAIL_SLOPE)
    scores[TANDEM, :LONGEST_OVERLAP:3] = -np.inf  # one reading frame holds one gene
    # In ATGA and TAATG a stop and a start share bases, whose rarity both genes are paid for.
    scores[TANDEM, [LONGEST_OVERLAP - 4, LONGEST_OVERLAP - 1]] -= np.log([16 / 3, 8 / 3])
    tables = [Durations(-LONGEST_OVERLAP, row[:-1], _TAIL_SLOPE) for row in scores]
    tandem, convergent, divergent = tables
    far = counts[:, -1].sum() / counts.sum()
    reach = np.arange(DISTANCES[-1] + 1)
    beyond = np.log(far + (0.85 - far) * np.exp(-reach / 50))
    to_edge = Durations(0, beyond, _TAIL_SLOPE)
    links = [
        Link(_FORWARD, _FORWARD, tandem),
        Link(_REVERSE, _REVERSE, tandem),
        Link(_FORWARD, _REVERSE, convergent),
        Link(_REVERSE, _FORWARD, divergent),
        Link(_EDGE, _EDGE, to_edge, np.log(_GENES_PER_BASE / -_TAIL_SLOPE)),
    ]
    for strand in (_FORWARD, _REVERSE):
        links += [
            Link(_EDGE, strand, to_edge, np.log(_GENES_PER_BASE / 2)),
            Link(strand, _EDGE, to_edge),
        ]
    return Spacing(Grammar(links, 3), tables)


def lattice(layout: Layout, found: Candidates, scores: Floats) -> tuple[Sites, Indices]:
    """The sites of all pieces, and the site of each candidate."""
    left, right, reverse = found.forward_span(layout)
    pieces = len(layout.starts)
    edges = np.full(pieces, _EDGE, np.int32), np.full(pieces, TERMINAL, np.int32)
    order = np.argsort(np.concatenate([layout.starts, right, layout.ends]), kind="stable")
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))

    def column(first: NDArray, genes: NDArray, last: NDArray) -> NDArray:
        return np.concatenate([first, genes, last])[order]

    strand = reverse.astype(np.int32)
    sites = Sites(
        closes=column(edges[1], strand, edges[0]),
        opens=column(edges[0], strand, edges[1]),
        left=column(layout.starts, left, layout.ends),
        right=column(layout.starts, right, layout.ends),
        earliest=np.full(len(order), UNBOUNDED),
        score=column(np.zeros(pieces), scores, np.zeros(pieces)),
        pieces=np.append(rank[:pieces], len(order)),
    )
    return sites, rank[pieces : len(rank) - pieces]
