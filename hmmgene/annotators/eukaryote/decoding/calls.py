"""The parse with the most exons that are likely to be right, cut into genes."""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.decoding.grammar import CUT
from hmmgene.annotators.eukaryote.decoding.lattice import Exons
from hmmgene.annotators.eukaryote.decoding.posteriors import Posteriors
from hmmgene.compute.arrays import Floats, Indices
from hmmgene.engines.segment import inference as segment

# Of the likely parses, one with more right exons is worth more than the single best. So each
# exon earns this reward times its posterior.
_REWARD = 4.0
_EDGE, _SPECIFIC_INTRON = -1, -2  # in place of a candidate's number


class Call(NamedTuple):
    exons: Indices  # candidates, from left to right
    chances: Floats  # that some exon has each one's ends, in whichever frame
    probability: float  # of the whole chain
    partial_left: bool
    partial_right: bool


def span_posteriors(exons: Exons, posterior: Floats) -> Floats:
    """For each candidate, the sum over all with its start, end and strand."""
    order = np.lexsort([exons.reverse, exons.end, exons.start])
    keys = np.column_stack([exons.start, exons.end, exons.reverse])[order]
    group = np.empty_like(order)
    group[order] = np.cumsum(np.diff(keys, axis=0, prepend=-1).any(1)) - 1
    return np.minimum(np.bincount(group, posterior)[group], 1)


def call_genes(exons: Exons, posteriors: Posteriors, threads: int = 1) -> list[Call]:
    """Every gene of the parse, however doubtful."""
    sites = posteriors.engine.sites
    rewarded = sites.score.copy()
    rewarded[posteriors.exon_sites] += _REWARD * posteriors.exons
    best = segment.viterbi(sites._replace(score=rewarded), posteriors.engine.grammar, threads)
    exon_at = np.full(len(rewarded), _EDGE)
    exon_at[posteriors.exon_sites] = np.arange(len(exons.start))
    exon_at[posteriors.intron_sites] = _SPECIFIC_INTRON
    path = exon_at[best.sites]
    path = path[path != _SPECIFIC_INTRON]
    follows_edge = (np.roll(path, 1) == _EDGE)[path != _EDGE]
    path = path[path != _EDGE]

    firsts = np.flatnonzero(follows_edge | (exons.closes[path] < CUT))
    chains = np.split(path, firsts)[1:]
    chances = np.split(span_posteriors(exons, posteriors.exons)[path], firsts)[1:]
    probabilities = posteriors.chain_probability(chains).tolist()
    return [
        Call(
            chain,
            own,
            whole,
            bool(exons.closes[chain[0]] >= CUT),
            bool(exons.opens[chain[-1]] >= CUT),
        )
        for chain, own, whole in zip(chains, chances, probabilities, strict=True)
    ]
