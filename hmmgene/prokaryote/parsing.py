"""Score a layout's candidates under a model, and weigh them against each other."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hmmgene.engines import segment
from hmmgene.genetic_codes import GeneticCode
from hmmgene.prokaryote import content, starts, structure
from hmmgene.prokaryote.content import Floats, Table, normalised
from hmmgene.prokaryote.layout import Indices, Layout
from hmmgene.prokaryote.orfs import OPEN_END, OPEN_START, Candidates
from hmmgene.prokaryote.statistics import Statistics

W = dict(
    content=0.6,
    floor=-10.0,
    window=14.0,
    atyp=-5.0,
    leader=1.0,
    far=0.5,
    middle=0.3,
    near=1.0,
    codon=1.0,
    second=1.0,
    early=0.7,
    later=0.5,
    temper=2000.0,
    bias=0.0,
)


@dataclass(frozen=True)
class Scorer:
    """Statistics as the tables that kernels read."""

    code: GeneticCode
    content: Table
    starts: starts.StartTables
    stop_scores: Floats
    spacing: structure.Spacing
    mean_length: float

    @classmethod
    def build(cls, statistics: Statistics, code: GeneticCode, mixed: bool) -> "Scorer":
        own = statistics if mixed else statistics.take(np.arange(1))
        steps = normalised(statistics.coding + 1e-3), content.chain_steps(statistics.intergenic)
        triplets = normalised(own.intergenic.reshape(-1, 64, 4).sum(-1))
        genes, bases = own.lengths.sum(0)
        return cls(
            code,
            content.pair_table(*steps),
            starts.start_tables(own.starts, triplets, normalised(own.coding.sum(1) + 1e-3)),
            -np.log(triplets[:, code.is_stop[:-1]].sum(1)),
            structure.spacing(own.distances.sum(0)),
            bases / genes,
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

    def take(self, index: Indices) -> "Parse":
        columns = (column[index] for column in self[1:-2])
        return Parse._make([self.found.take(index), *columns, *self[-2:]])


def parse(layout: Layout, found: Candidates, scorer: Scorer, priors: Table) -> Parse:
    odds = content.score_content(layout, found, scorer.content, priors)
    score = W["content"] * odds + structure.length_scores(found, scorer.mean_length)
    frames = found.frames()
    best = np.repeat(score[found.best_of_frames(score)[0]], np.diff(frames))
    hopeful = np.flatnonzero((score > W["floor"]) & (score > best - W["window"]))
    found, odds, score = found.take(hopeful), odds[hopeful], score[hopeful]

    group = priors.argmax(1)[found.piece]
    terms = starts.score_starts(layout, found.start, group, scorer.starts)
    terms[found.edges & OPEN_START != 0] = 0
    score += (terms * np.array([W[name] for name in starts.TERMS])).sum(1)
    score += np.where(found.edges & OPEN_END, 0, scorer.stop_scores[group])
    return Parse(found, group, odds, terms, score, *weigh(layout, found, score, scorer))


def weigh(
    layout: Layout, found: Candidates, score: Floats, scorer: Scorer
) -> tuple[Floats, Floats, Floats]:
    sites, rank = structure.lattice(layout, found, score)
    posterior = segment.posterior(sites, scorer.spacing.grammar)
    return posterior.probability[rank], posterior.log_totals, scorer.spacing.counts(posterior)
