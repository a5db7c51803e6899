"""Networks, trained across species, that correct the lattice's probabilities.

The generative model treats its parts as independent, and learns them from its own calls, so it
is overconfident in ways that repeat from genome to genome.
"""

import functools
from dataclasses import dataclass

import numpy as np

from hmmgene.annotators.prokaryote.candidates.orfs import Orfs
from hmmgene.annotators.prokaryote.rescoring.gene_inputs import GENE_INPUTS, gene_inputs
from hmmgene.annotators.prokaryote.rescoring.homologs import Library
from hmmgene.annotators.prokaryote.rescoring.proteins import ProteinNetwork
from hmmgene.annotators.prokaryote.rescoring.shortlist import describe, shortlisted
from hmmgene.annotators.prokaryote.rescoring.start_inputs import START_INPUTS, start_inputs
from hmmgene.annotators.prokaryote.scoring.parsing import Parse
from hmmgene.annotators.prokaryote.scoring.scorer import Scorer
from hmmgene.compute.arrays import Floats, Indices, Weights
from hmmgene.compute.jit import kernel
from hmmgene.compute.networks import NamedNetwork, Perceptron
from hmmgene.sequence.layout import Layout

_MOST_NATS = 30.0  # so that no exponential overflows


@dataclass(frozen=True)
class Networks:
    proteins: ProteinNetwork
    library: Library
    starts: NamedNetwork  # gives a change to each start's log-probability
    genes: NamedNetwork  # gives each gene's log-odds

    def rescored(self, layout: Layout, parse: Parse, scorer: Scorer, priors: Weights) -> Parse:
        """The candidates that have a chance, with corrected probabilities."""
        parse = shortlisted(parse)
        if not len(parse.score):
            return parse
        shortlist = describe(layout, parse, scorer, priors)
        start_network, gene_network = self._over_all_inputs
        rivals, inputs = start_inputs(shortlist, scorer.code)
        changes = start_network(inputs) if len(rivals) else np.empty(0, np.float32)
        log_odds = gene_network(gene_inputs(shortlist, scorer, self.proteins, self.library))
        _correct(parse.probability, shortlist.orfs, rivals, changes, log_odds)
        return parse

    @functools.cached_property
    def _over_all_inputs(self) -> tuple[Perceptron, Perceptron]:
        return self.starts.over(START_INPUTS.names), self.genes.over(GENE_INPUTS.names)


@kernel
def _correct(
    probability: Floats, orfs: Orfs, rivals: Indices, changes: Weights, log_odds: Weights
) -> None:
    """Rival starts share out their ORF's probability anew, and then the ORF's own is replaced."""
    before, after = np.zeros(len(orfs.total)), np.zeros(len(orfs.total))
    for number, index in enumerate(rivals):
        before[orfs.number[index]] += probability[index]
        probability[index] *= np.exp(min(max(changes[number], -_MOST_NATS), _MOST_NATS))
        after[orfs.number[index]] += probability[index]
    for index in rivals:
        probability[index] *= before[orfs.number[index]] / after[orfs.number[index]]
    for index, orf in enumerate(orfs.number):
        odds_against = np.exp(-min(max(log_odds[orf], -_MOST_NATS), _MOST_NATS))
        probability[index] /= orfs.total[orf] * (1 + odds_against)
