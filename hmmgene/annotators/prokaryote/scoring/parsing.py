"""Score a layout's candidates under a model, and weigh them against each other."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.prokaryote.candidates import pruning
from hmmgene.annotators.prokaryote.candidates.orfs import OPEN_END, OPEN_START, Candidates
from hmmgene.annotators.prokaryote.scoring import content, starts, structure
from hmmgene.annotators.prokaryote.scoring.content import Floats, Table, normalised
from hmmgene.annotators.prokaryote.scoring.statistics import Statistics
from hmmgene.compute.arrays import Indices
from hmmgene.engines.segment import inference as segment
from hmmgene.sequence.genetic_codes import GeneticCode
from hmmgene.sequence.layout import Layout

# The parts of the model are not independent, so most count for less than their log-odds.
CONTENT_WEIGHT = 0.6
_START_WEIGHTS = {
    "leader": 1.1,
    "far": 0.7,
    "middle": 0.4,
    "near": 0.7,
    "codon": 1.2,
    "second": 0.7,
    "early": 0.9,
    "later": 0.7,
}
# The least score, and the most that it may trail its frame's best: before and with start scores.
_FIRST_CUT, _SECOND_CUT = (-10.0, 12.0), (-2.0, 11.0)


@dataclass(frozen=True)
class Scorer:
    """Statistics as the tables that kernels read."""

    code: GeneticCode
    mixed: bool  # False for one genome, whose starts and spacing are those of class 0
    content: Table
    starts: starts.StartTables
    stop_scores: Floats
    spacing: structure.Spacing
    mean_length: float
    gc: Floats

    @classmethod
    def build(cls, statistics: Statistics, code: GeneticCode, mixed: bool) -> "Scorer":
        own = statistics if mixed else statistics.take(np.arange(1))
        steps = normalised(statistics.coding + 1e-3), content.chain_steps(statistics.intergenic)
        triplets = normalised(own.intergenic.reshape(-1, 64, 4).sum(-1))
        genes, bases = own.lengths.sum(0)
        return cls(
            code,
            mixed,
            content.pair_table(*steps),
            starts.start_tables(own.starts, triplets, normalised(own.coding.sum(1) + 1e-3)),
            -np.log(triplets[:, code.is_stop[:-1]].sum(1)),
            structure.spacing(own.distances.sum(0)),
            bases / genes,
            own.gc,
        )


class Parse(NamedTuple):
    """The candidates that are worth weighing, with the parts of their scores."""

    found: Candidates
    group: Indices  # the class of each candidate's piece
    content: Table
    start_terms: Table
    score: Floats
    probability: Floats
    log_totals: Floats  # for each piece
    distances: Floats  # expected counts

    def frame_probability(self) -> Floats:
        """For each candidate: the probability that its stop codon ends a gene."""
        frame = self.found.frame_numbers()
        return np.bincount(frame, self.probability)[frame]

    def take(self, index: Indices) -> "Parse":
        columns = (column[index] for column in self[1:-2])
        return Parse._make([self.found.take(index), *columns, *self[-2:]])


def start_scores(terms: Table, codon: bool = True) -> Floats:
    weights = [_START_WEIGHTS[name] * (codon or name != "codon") for name in starts.TERMS]
    return np.einsum("ct,t->c", terms, np.array(weights))


def parse(
    layout: Layout, found: Candidates, scorer: Scorer, priors: Table, bonus: Floats | float = 0.0
) -> Parse:
    odds = content.score_content(layout, found, scorer.content, priors)
    score = CONTENT_WEIGHT * odds + structure.length_scores(found, scorer.mean_length) + bonus
    kept = pruning.hopeful(layout, found, score, *_FIRST_CUT)
    found, odds, score = found.take(kept), odds[kept], score[kept]

    group = priors.argmax(1)[found.piece]
    terms = starts.score_starts(layout, found.start, group, scorer.starts)
    terms[found.edges & OPEN_START != 0] = 0
    score += start_scores(terms)
    score += np.where(found.edges & OPEN_END, 0, scorer.stop_scores[group])
    kept = pruning.hopeful(layout, found, score, *_SECOND_CUT)
    found, odds, score = found.take(kept), odds[kept], score[kept]
    group, terms = group[kept], terms[kept]

    sites, rank = structure.lattice(layout, found, score)
    posterior = segment.posterior(sites, scorer.spacing.grammar)
    probability, distances = posterior.probability[rank], scorer.spacing.counts(posterior)
    return Parse(found, group, odds, terms, score, probability, posterior.log_totals, distances)
