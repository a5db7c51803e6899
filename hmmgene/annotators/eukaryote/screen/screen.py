"""The screen: it drops most candidates, so that the shared network has few to score."""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.columns import take
from hmmgene.annotators.eukaryote.decoding.grammar import GeneGrammar
from hmmgene.annotators.eukaryote.decoding.lattice import Exons, lattice
from hmmgene.annotators.eukaryote.first_pass.candidates import (
    FirstPass,
    Proposal,
    best_in_windows,
    filtered,
    negligible_share,
)
from hmmgene.annotators.eukaryote.first_pass.sites import FavouredSites
from hmmgene.annotators.eukaryote.screen.inputs import end_inputs, exon_inputs, set_end_scores
from hmmgene.annotators.eukaryote.sequence.layout import Layout
from hmmgene.annotators.eukaryote.tables.tables import Tables
from hmmgene.compute.arrays import Flags, Floats, Indices, Weights
from hmmgene.compute.networks import Perceptron
from hmmgene.engines.segment import inference as segment

_LEAST_POSTERIOR = 1.5e-3
# As in the first pass, a sparse genome keeps the next best too.
_LEAST_SPARE_POSTERIOR, _BASES_PER_SPARE_EXON = 3e-6, 240
# The screen has learned from other species, so it may not drop what a genome's own tables like.
_SAFE_FIRST_PASS_POSTERIOR = 0.03


class ScreenWeights(NamedTuple):
    filter: Perceptron  # for the first pass
    ends: tuple[Perceptron, ...]  # one for each signal
    exons: Perceptron  # a correction to an exon's score
    lengths: Floats  # corrections to the scores of introns and of gaps between genes


class Screened(NamedTuple):
    """The exons that are left, with all that is known about them so far."""

    found: Proposal
    exons: Exons  # with the screen's scores
    posterior: Floats  # likewise
    end_scores: Weights
    end_inputs: Weights
    exon_inputs: Weights


def score_ends(
    inputs: Weights, signal: Indices, is_cut: Flags, networks: tuple[Perceptron, ...]
) -> Weights:
    """The log-odds that each end is real; 0 where an exon runs off its piece."""
    scores = np.zeros(len(inputs), np.float32)
    for kind, network in enumerate(networks):
        rows = np.flatnonzero((signal == kind) & ~is_cut)
        scores[rows] = network(inputs[rows])
    return scores


class Screen:
    def __init__(self, tables: Tables, code: int, weights: ScreenWeights) -> None:
        self._code, self._weights, self._is_sparse = code, weights, tables.is_sparse
        self._first_pass = FirstPass(tables, code)
        grammar = GeneGrammar(tables, code)
        self._grammar = grammar.over_exons(grammar.corrected(weights.lengths))

    def __call__(self, layout: Layout, favoured: FavouredSites | None = None) -> Screened:
        proposed = self._first_pass.propose(layout, favoured)
        found = filtered(layout, proposed, self._weights.filter, self._is_sparse)
        gc_classes = self._first_pass.content.classes
        of_ends = end_inputs(layout, found, gc_classes)
        signal, is_cut = found.ends.signal, found.ends.is_cut(layout)
        end_scores = score_ends(of_ends, signal, is_cut, self._weights.ends)
        of_exons = exon_inputs(layout, found, gc_classes)
        set_end_scores(of_exons, signal[found.pairs], end_scores[found.pairs])
        exons = found.exons(layout, self._code)
        exons = exons._replace(score=exons.score + self._weights.exons(of_exons))

        sites, places = lattice(exons.rows(), layout.forward_pieces)
        negligible = negligible_share(favoured)
        posterior = segment.posterior(sites, self._grammar, 1, negligible).probability[places]
        is_likely = posterior >= _LEAST_POSTERIOR * np.exp(-found.bonus)
        if self._is_sparse:
            positions = found.ends.position[found.pairs[:, 1]]
            is_spare = best_in_windows(layout, positions, posterior, _BASES_PER_SPARE_EXON)
            is_likely |= is_spare & (posterior > _LEAST_SPARE_POSTERIOR)
        kept = np.flatnonzero(is_likely | (found.posterior > _SAFE_FIRST_PASS_POSTERIOR))
        found, used = found.only(kept)
        exons = take(exons, kept)
        return Screened(
            found, exons, posterior[kept], end_scores[used], of_ends[used], of_exons[kept]
        )
