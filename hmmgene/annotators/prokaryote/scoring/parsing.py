"""Score a layout's candidates under a model, and weigh them against each other."""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.prokaryote.candidates.evidence import Evidence, add_evidence
from hmmgene.annotators.prokaryote.candidates.orfs import OPEN_END, OPEN_START, Candidates, Orfs
from hmmgene.annotators.prokaryote.candidates.pruning import prune
from hmmgene.annotators.prokaryote.scoring.content import score_content
from hmmgene.annotators.prokaryote.scoring.scorer import Scorer as Scorer
from hmmgene.annotators.prokaryote.scoring.starts import TERM_WEIGHTS, StartTables, score_start
from hmmgene.annotators.prokaryote.scoring.structure import lattice, length_score
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Floats, Indices, Weights
from hmmgene.compute.jit import kernel
from hmmgene.engines.segment import inference as segment
from hmmgene.sequence.layout import Layout

CONTENT_WEIGHT = 0.6  # neighbouring codons are not independent, so their log-odds overstate
_NEGLIGIBLE = 1e-12  # a probability that cannot change any output


class Cuts(NamedTuple):
    """Each is the least score in nats, and the most that it may trail its ORF's best.

    Start scores are costly, so a lenient cut comes before them.
    """

    before_starts: tuple[float, float]
    after_starts: tuple[float, float]


# A lone gene needs about 7 nats for even odds, and one in an operon about 2.
FOR_A_GENOME = Cuts((-10.0, 13.0), (-2.0, 12.5))
FOR_A_MIXTURE = Cuts((-9.0, 11.0), (-1.0, 9.5))  # general start signals overturn less
FOR_LEARNING = Cuts((-7.0, 9.0), (2.0, 8.0))  # only likely genes and starts are counted


class Parse(NamedTuple):
    """The candidates that are worth weighing, with the parts of their scores."""

    found: Candidates
    group: Indices  # the best class of each candidate's piece
    content: Weights  # log-odds of coding against intergenic
    start_terms: Weights  # (candidates, starts.TERMS); zero for an open start
    score: Weights
    probability: Floats
    posterior: segment.Posterior  # of the whole lattice, whichever candidates are taken

    def orfs(self) -> Orfs:
        """Their totals are the probabilities that each stop codon ends a gene."""
        return self.found.orfs(self.probability)

    def take(self, index: Indices) -> "Parse":
        return Parse(
            self.found.take(index),
            self.group[index],
            self.content[index],
            self.start_terms.take(index, axis=0),
            self.score[index],
            self.probability[index],
            self.posterior,
        )


def start_scores(terms: Weights) -> Weights:
    """What the terms of each start add to its gene's score."""
    return np.einsum("ct,t->c", terms, TERM_WEIGHTS)


def parse(
    layout: Layout,
    found: Candidates,
    scorer: Scorer,
    priors: Weights,
    evidence: Evidence,
    cuts: Cuts,
) -> Parse:
    """Forward-backward over those of `found` that survive pruning."""
    content = score_content(layout, found, scorer.content, priors)
    scores = np.float32(CONTENT_WEIGHT) * content
    if any(map(len, evidence)):
        add_evidence(evidence, found, scores)
    best_class = priors.argmax(1)
    kept, scores, terms = _finish_scores(
        layout,
        found,
        scores,
        best_class,
        scorer.starts,
        scorer.stop_scores,
        scorer.mean_length,
        cuts,
    )
    found, content = found.take(kept), content[kept]

    sites, site = lattice(layout, found, scores)
    posterior = segment.posterior(sites, scorer.spacing.grammar, negligible=_NEGLIGIBLE)
    return Parse(
        found,
        best_class[found.piece],
        content,
        terms,
        scores,
        posterior.probability[site],
        posterior,
    )


@kernel
def _finish_scores(
    layout: Layout,
    found: Candidates,
    scores: Weights,
    best_class: Indices,
    tables: StartTables,
    stop_scores: Floats,
    mean_length: float,
    cuts: Cuts,
) -> tuple[Indices, Weights, Weights]:
    """Add the scores of lengths, starts and stops. The survivors, their scores and start terms."""
    kept = np.empty(len(scores), np.int64)
    for index in range(len(scores)):
        length = found.end[index] - found.start[index]
        scores[index] += length_score(length, found.edges[index], mean_length)
        kept[index] = index
    hopeful = kept[: prune(layout, found, scores, kept, cuts.before_starts)].copy()

    terms = np.zeros((len(hopeful), len(TERM_WEIGHTS)), np.float32)
    for row, index in enumerate(hopeful):
        group = best_class[found.piece[index]]
        if not found.edges[index] & OPEN_START:
            start = found.start[index]
            scores[index] += score_start(layout.codons, start, group, tables, terms[row])
        if not found.edges[index] & OPEN_END:
            scores[index] += stop_scores[group]
    count = prune(layout, found, scores, kept[: len(hopeful)], cuts.after_starts)

    number = 0  # The survivors' scores and terms move up, in place.
    for row, index in enumerate(hopeful):
        if number < count and kept[number] == index:
            scores[number] = scores[index]
            lanes.store(terms, number, lanes.load(terms, row))
            number += 1
    return kept[:count], scores[:count], terms[:count]
