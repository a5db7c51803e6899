"""Networks, trained across species, that correct the lattice's probabilities.

The generative model treats its parts as independent, and learns them from its own calls, so it
is overconfident in ways that repeat from genome to genome.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from hmmgene.neural import Perceptron, Weights
from hmmgene.prokaryote import evidence
from hmmgene.prokaryote.content import Floats, Table
from hmmgene.prokaryote.layout import Indices, Layout
from hmmgene.prokaryote.orfs import OPEN_START, Candidates
from hmmgene.prokaryote.parsing import Parse, Scorer
from hmmgene.prokaryote.proteins import LONGEST_READ, ProteinNetwork, peptides

_HOPELESS_GENE = 1e-4
_HOPELESS_START = 3e-4  # as a share of its gene


class Networks(NamedTuple):
    proteins: ProteinNetwork
    starts: Perceptron  # gives a change to each start's log-probability
    genes: Perceptron  # gives each gene's log-odds

    def arrays(self) -> dict[str, Weights]:
        heads = {"proteins": self.proteins.head, "starts": self.starts, "genes": self.genes}
        return {"proteins.filters": self.proteins.filters} | {
            f"{name}.{part}": weights
            for name, head in heads.items()
            for part, weights in head._asdict().items()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Weights]) -> Self:
        proteins, starts, genes = (
            Perceptron._make(arrays[f"{name}.{part}"] for part in Perceptron._fields)
            for name in ("proteins", "starts", "genes")
        )
        return cls(ProteinNetwork(arrays["proteins.filters"], proteins), starts, genes)


class Doubts(NamedTuple):
    """The part of a parse that the networks look at."""

    layout: Layout
    parse: Parse  # only the candidates that have a chance
    scorer: Scorer
    priors: Table
    frame: Indices  # of each candidate
    best: Indices  # each frame's likeliest candidate
    totals: Floats  # each frame's probability
    called: Candidates

    @classmethod
    def of(cls, layout: Layout, parse: Parse, scorer: Scorer, priors: Table) -> Self:
        total = parse.frame_probability()
        hopeful = (total > _HOPELESS_GENE) & (parse.probability > _HOPELESS_START * total)
        parse = parse.take(np.flatnonzero(hopeful))
        best, totals = parse.found.best_of_frames(parse.probability)
        called = parse.found.take(best[totals > 0.5])
        return cls(layout, parse, scorer, priors, parse.found.frame_numbers(), best, totals, called)

    def rival_starts(self) -> Indices:
        """The start codons of those likely genes that have more than one."""
        closed = self.parse.found.edges & OPEN_START == 0
        contested = (np.bincount(self.frame, closed) > 1) & (self.totals > 0.02)
        return np.flatnonzero(closed & contested[self.frame])

    def start_inputs(self, rivals: Indices) -> Weights:
        leader = self.best[self.frame[rivals]]
        share = self.parse.probability[rivals] / self.totals[self.frame[rivals]]
        return evidence.of_starts(*self[:4], rivals, leader, share, self.called)

    def gene_inputs(self, proteins: ProteinNetwork) -> Weights:
        read = peptides(
            self.layout, self.parse.found.take(self.best), self.scorer.code, LONGEST_READ
        )
        protein = proteins(read, self.scorer.gc[self.parse.group[self.best]])
        return evidence.of_genes(*self[:4], self.best, self.totals, protein, self.called)


def rescored(doubts: Doubts, networks: Networks) -> Parse:
    probability, rivals = doubts.parse.probability.copy(), doubts.rival_starts()
    frame, before = doubts.frame[rivals], probability[rivals]
    after = before * np.exp(networks.starts(doubts.start_inputs(rivals)).clip(-30, 30))
    probability[rivals] = (
        after * np.bincount(frame, before)[frame] / np.bincount(frame, after)[frame]
    )

    log_odds = networks.genes(doubts.gene_inputs(networks.proteins)).clip(-30, 30)
    probability *= (1 / (1 + np.exp(-log_odds.astype(np.float64))) / doubts.totals)[doubts.frame]
    return doubts.parse._replace(probability=probability)
