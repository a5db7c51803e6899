"""The conditional likelihood of known genes among an example's candidates, and its gradient."""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.columns import stack, take
from hmmgene.annotators.eukaryote.decoding.grammar import CUT, GeneGrammar, length_basis
from hmmgene.annotators.eukaryote.decoding.lattice import Exons, exons_between, lattice
from hmmgene.annotators.eukaryote.learning.examples import Example, known_exons
from hmmgene.annotators.eukaryote.sequence.layout import Layout
from hmmgene.annotators.eukaryote.sequence.pieces import gap_free_pieces
from hmmgene.compute.arrays import Flags, Floats, Indices
from hmmgene.engines.segment import inference as segment
from hmmgene.engines.segment.lattice import Sites
from hmmgene.sequence.intervals import overlapping

_REQUIRED = 60.0  # a bonus that no path can afford to miss, beyond the exon's own cost
_LENGTH_BITS = 26


class Labels(NamedTuple):
    """For each candidate."""

    is_real: Flags
    is_known: Flags  # otherwise it may or may not be real


class Truth(NamedTuple):
    """The known genes of one layout."""

    exons: Exons  # each once
    is_required: Flags  # the others belong to only some of a gene's isoforms
    end_keys: Indices
    unclear: Indices

    def exon_labels(self, exons: Exons) -> Labels:
        is_real = np.isin(exon_keys(exons), exon_keys(self.exons))
        return Labels(is_real, is_real | ~overlapping(exons.start, exons.end, self.unclear))

    def end_labels(self, size: int, position: Indices, signal: Indices, frame: Indices) -> Labels:
        """`size` is the layout's."""
        is_real = np.isin(_end_keys(position, signal, frame), self.end_keys)
        at = np.minimum(position, size - position)
        return Labels(is_real, is_real | ~overlapping(at - 1, at + 1, self.unclear))


def exon_keys(exons: Exons) -> Indices:
    """Equal for exons with the same span, strand, phase and kinds of end."""
    span = (exons.start << _LENGTH_BITS | exons.end - exons.start) * 2 + exons.reverse
    return (span * 3 + exons.phase) * 4 + 2 * (exons.closes >= CUT) + (exons.opens >= CUT)


def _end_keys(position: Indices, signal: Indices, frame: Indices) -> Indices:
    return (position * 4 + signal) * 3 + frame


def truth_in(layout: Layout, example: Example, code: int) -> Truth:
    """A gene that a gap or the end of a stretch cuts is known in parts."""
    is_required = []
    for gene in example.genes:
        isoforms = [[tuple(exon) for exon in exons.tolist()] for exons in gene.isoforms]
        shared = set(isoforms[0]).intersection(*isoforms) or set(isoforms[0])
        for chain in isoforms:
            is_required += [exon in shared for exon in (chain[::-1] if gene.reverse else chain)]
    whole = known_exons(example.genes, all_isoforms=True)
    known, source = whole.clipped(gap_free_pieces(example.contigs))
    spans, frame = known.on_own_strands(layout)
    exons = exons_between(layout, code, spans, known.signals, frame)
    _, firsts = np.unique(exon_keys(exons), return_index=True)
    last_bases = example.unclear - np.array([0, 1])
    unclear = example.unclear + layout.shift_from_source(last_bases)
    required = np.array(is_required, np.bool_)[source[firsts]]
    end_keys = _end_keys(spans, known.signals, frame[:, None])
    return Truth(take(exons, firsts), required, end_keys, unclear)


class Parses(NamedTuple):
    """All the parses of one example, and those that fit its known genes."""

    sites: Sites  # the candidates, and with the score -inf the known exons that are not among them
    places: Indices  # of the candidates
    clamp: Floats  # added to the sites' scores, it leaves the parses that fit


def parses(layout: Layout, candidates: Exons, truth: Truth) -> Parses:
    missed = take(truth.exons, ~np.isin(exon_keys(truth.exons), exon_keys(candidates)))
    every = stack([candidates, missed._replace(score=np.full(len(missed.start), -np.inf))])
    is_real, is_known = truth.exon_labels(every)
    is_required = np.isin(exon_keys(every), exon_keys(truth.exons)[truth.is_required])
    sites, places = lattice(every.rows(), layout.forward_pieces)
    clamp = np.zeros(len(sites.score))
    clamp[places] = np.where(is_real | ~is_known, _REQUIRED * is_required, -np.inf)
    return Parses(sites, places[: len(candidates.start)], clamp)


class ParseLoss(NamedTuple):
    """Minus the log of the chance of the parses that fit, up to a constant, and its gradients."""

    loss: float
    at_sites: Floats
    at_length_weights: Floats


def parse_loss(
    known: Parses, changes: Floats, grammar: GeneGrammar, length_weights: Floats
) -> ParseLoss:
    """`changes` are added to the scores of all the sites."""
    durations = grammar.corrected(length_weights)
    links, sites = grammar.over_exons(durations), known.sites
    free = segment.posterior(sites._replace(score=sites.score + changes), links)
    fitting = np.where(sites.score > -np.inf, sites.score, 0) + changes + known.clamp
    clamped = segment.posterior(sites._replace(score=fitting), links)
    at_lengths = []
    for table in durations:
        excess = free.length_counts(table) - clamped.length_counts(table)
        excess[-2] += excess[-1]  # the tail continues from the table's last score
        at_lengths.append(length_basis(table.shortest) @ excess[:-1])
    bonuses = (np.maximum(known.clamp, 0) * clamped.probability.round()).sum()
    loss = free.log_totals.sum() - clamped.log_totals.sum() + bonuses
    return ParseLoss(float(loss), free.probability - clamped.probability, np.array(at_lengths))
