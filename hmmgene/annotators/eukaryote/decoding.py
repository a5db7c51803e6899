"""The second pass: exact posteriors over the candidate exons, and the genes that they support."""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote import exon_inputs
from hmmgene.annotators.eukaryote.candidates import Candidates, Exons
from hmmgene.annotators.eukaryote.grammar import Rows, lattice
from hmmgene.annotators.eukaryote.model import Networks
from hmmgene.annotators.eukaryote.strands import Scores, Strands, stack, take
from hmmgene.compute.arrays import Indices
from hmmgene.engines.segment import inference as segment
from hmmgene.engines.segment.lattice import Grammar

LEAST_CONFIDENCE = 0.4  # the mean posterior that a gene's exons need
# Of the likely parses, one with more right exons is worth more than the single best.
_REWARD, _BREAK_EVEN = 4.0, 0.1
_OUTER_KINDS = 2  # kinds below this end a gene


class Call(NamedTuple):
    exons: Indices  # from left to right
    chances: Scores  # that some exon has each one's ends, in whichever frame
    probability: float
    partial_left: bool
    partial_right: bool


class Decoded(NamedTuple):
    calls: list[Call]
    posterior: Scores  # of each candidate


def rescored(strands: Strands, found: Candidates, networks: Networks | None) -> Exons:
    if networks is None:
        return found.exons
    inner = ~exon_inputs.at_edge(strands, found.ends)
    real = found._replace(ends=take(found.ends, inner), gc_class=found.gc_class[inner])
    ends, context = np.zeros(len(inner), np.float32), exon_inputs.end_evidence(strands, real)
    ends[inner] = exon_inputs.end_scores(networks.ends, real.ends.signal, context)
    seen = exon_inputs.exon_evidence(strands, found)
    change = networks.exons(exon_inputs.with_end_scores(seen, ends[found.five], ends[found.three]))
    return found.exons._replace(score=found.exons.score + change)


def exon_posteriors(exons: Exons, bounds: Indices, grammar: Grammar) -> Scores:
    sites, places = lattice(exons.rows(), bounds)
    return segment.posterior(sites, grammar).probability[places]


def decode(
    exons: Exons, bounds: Indices, grammar: Grammar, hints: Rows | None = None, threads: int = 1
) -> Decoded:
    sites, places = lattice(stack([exons.rows(), hints]) if hints else exons.rows(), bounds)
    places = places[: len(exons.start)]
    result = segment.posterior(sites, grammar, threads)
    posterior = result.probability[places]
    sizes = exons.end - exons.start
    _, same = np.unique((exons.start << 27 | sizes) * 2 + exons.reverse, return_inverse=True)
    probability = np.minimum(np.bincount(same, posterior)[same], 1)
    exon_at = np.full(len(sites.score), -1)
    exon_at[places] = np.arange(len(places))
    favoured = sites.score.copy()
    favoured[places] += _REWARD * (posterior - _BREAK_EVEN)
    path = exon_at[segment.viterbi(sites._replace(score=favoured), grammar, threads).sites]
    path = path[path >= 0]
    if not len(path):
        return Decoded([], posterior)
    steps = _step_probabilities(result, places[path], exon_at)
    begins = (exons.closes[path] < _OUTER_KINDS) | (np.diff(exons.piece[path], prepend=-1) > 0)
    firsts = np.flatnonzero(begins)
    lasts = np.append(firsts[1:], len(path)) - 1
    chains = np.multiply.reduceat(np.where(begins, 1, steps), firsts) * posterior[path[lasts]]
    confidence = np.add.reduceat(probability[path], firsts) / (lasts - firsts + 1)
    calls = [
        Call(
            path[first : last + 1],
            probability[path[first : last + 1]],
            min(float(chain), 1.0),
            bool(exons.closes[path[first]] >= _OUTER_KINDS),
            bool(exons.opens[path[last]] >= _OUTER_KINDS),
        )
        for first, last, chain, mean in zip(firsts, lasts, chains, confidence, strict=True)
        if mean >= LEAST_CONFIDENCE
    ]
    return Decoded(calls, posterior)


def _step_probabilities(result: segment.Posterior, path: Indices, exon_at: Indices) -> Scores:
    """That each exon follows the one before it, through a plain or a hinted intron."""
    before = np.append(path[0], path[:-1])
    steps = result.predecessor_probability(before, path)
    sites = result.sites
    hinted = np.flatnonzero((exon_at < 0) & (sites.left < sites.right))
    step = np.minimum(np.searchsorted(path, hinted), len(path) - 1)
    through = result.predecessor_probability(before[step], hinted)
    np.add.at(steps, step, through * result.predecessor_probability(hinted, path[step]))
    return steps
