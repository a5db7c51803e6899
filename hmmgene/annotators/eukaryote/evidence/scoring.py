"""Evidence reaches the finder as scores: on sites, on candidate exons and on specific introns."""

from dataclasses import dataclass

import numpy as np

from hmmgene.annotators.eukaryote.columns import take
from hmmgene.annotators.eukaryote.decoding.grammar import CUT
from hmmgene.annotators.eukaryote.decoding.lattice import Exons
from hmmgene.annotators.eukaryote.decoding.posteriors import Candidates, Introns
from hmmgene.annotators.eukaryote.evidence.axis import Axis
from hmmgene.annotators.eukaryote.evidence.inputs import AxisExons, Inputs
from hmmgene.annotators.eukaryote.evidence.placed import PlacedEvidence, SeenIntrons
from hmmgene.annotators.eukaryote.evidence.weights import Columns, Weights, change
from hmmgene.annotators.eukaryote.finder import Finder
from hmmgene.annotators.eukaryote.first_pass.sites import FavouredSites
from hmmgene.annotators.eukaryote.tables.signals import ACCEPTOR, DONOR, SIGNAL_NAMES, START, STOP
from hmmgene.compute.arrays import Floats, Indices

# A site's bonus only keeps its exons from being pruned. It is in nats, and grows with the logarithm
# of the reads or of the proteins' weight.
_LEAST_BONUS, _MOST_BONUS = 2.5, 7.0
_MINOR = 0.2  # an intron with less than this share of what spans its ends loses bonus in proportion
_HOPELESS = 5e-4  # of a posterior with its ends' bonuses; about 1 real exon in 400 has less
_SIGNALS = len(SIGNAL_NAMES)


def favoured_sites(evidence: PlacedEvidence) -> FavouredSites:
    """The splice sites and codons that the finder must not prune lightly."""
    positions, signals, bonuses = _site_bonuses(evidence)
    position, _, reverse = evidence.axis.in_batch(positions, positions)
    return FavouredSites(position, reverse, signals, bonuses)


def _site_bonuses(evidence: PlacedEvidence) -> tuple[Indices, Indices, Floats]:
    """Distinct positions on the axis and signals, in order, each with its best bonus."""
    donor, acceptor, reads, proteins = evidence.introns
    bonus = np.zeros(len(donor))
    for counts, profile in ((reads, evidence.junctions), (proteins, evidence.protein_introns)):
        rivals = np.maximum(profile.across.at(donor), profile.across.at(acceptor - 1))
        share = np.minimum((counts + 1) / (_MINOR * rivals + 1), 1)
        bonus = np.maximum(bonus, np.where(counts > 0, _bonus(counts) + 2 * np.log(share), 0))
    sites = {DONOR: donor, ACCEPTOR: acceptor, START: evidence.starts, STOP: evidence.stops}
    keys = np.concatenate([at * _SIGNALS + signal for signal, at in sites.items()])
    codons = _bonus(evidence.start_weights), _bonus(evidence.stop_weights)
    bonuses = np.concatenate([bonus, bonus, *codons])
    order = np.lexsort([-bonuses, keys])
    order = order[(np.diff(keys[order], prepend=-1) > 0) & (bonuses[order] > 0)]
    return keys[order] // _SIGNALS, keys[order] % _SIGNALS, bonuses[order]


def _bonus(counts: Indices) -> Floats:
    return np.minimum(_LEAST_BONUS + np.log1p(counts), _MOST_BONUS)


def on_axis(exons: Exons, posterior: Floats, axis: Axis) -> AxisExons:
    five, three = axis.batch_spans(exons.start, exons.end, exons.reverse)
    before = np.where(exons.reverse, exons.opens, exons.closes)
    after = np.where(exons.reverse, exons.closes, exons.opens)
    ends = before < CUT, before > CUT, after > CUT, after < CUT
    return AxisExons(five, three, five + exons.phase, *ends, posterior)


@dataclass(frozen=True)
class Described:
    """The finder's candidates and the introns between them, with the networks' inputs for each."""

    candidates: Candidates
    exons: AxisExons
    context: Columns
    evidence: Columns
    seen: SeenIntrons
    introns: Introns  # the same as `seen`, in the batch's coordinates and without a bonus
    intron_inputs: Columns

    def scored(self, weights: Weights) -> tuple[Candidates, Introns]:
        changes = change(weights.exons, self.context, self.evidence)
        bonus = weights.introns(self.intron_inputs).astype(np.float64)
        return with_changes(self.candidates, changes), self.introns._replace(bonus=bonus)


def with_changes(candidates: Candidates, changes: Floats) -> Candidates:
    exons = candidates.exons
    return candidates._replace(exons=exons._replace(score=exons.score + changes))


def describe(
    finder: Finder, candidates: Candidates, evidence: PlacedEvidence, threads: int = 1
) -> Described:
    """Also drops the candidates that are hopeless with or without the evidence."""
    posterior = finder.posteriors(candidates, None, threads).exons
    exons = on_axis(candidates.exons, posterior, evidence.axis)
    kept = posterior * np.exp(_end_bonuses(exons, evidence)) > _HOPELESS
    candidates, exons = candidates._replace(exons=take(candidates.exons, kept)), take(exons, kept)

    inputs = Inputs(evidence, exons)
    seen = take(evidence.introns, inputs.usable_introns())
    introns = Introns(*evidence.axis.in_batch(seen.donor, seen.acceptor), np.zeros(len(seen.donor)))
    columns = inputs.exon_context(), inputs.exon_evidence()
    return Described(candidates, exons, *columns, seen, introns, inputs.intron_inputs(seen))


def _end_bonuses(exons: AxisExons, evidence: PlacedEvidence) -> Floats:
    """The sum for each exon's two ends."""
    positions, signals, bonuses = _site_bonuses(evidence)
    keys = np.append(positions * _SIGNALS + signals, np.iinfo(np.int64).max)
    fives = exons.five * _SIGNALS + np.where(exons.has_start, START, ACCEPTOR)
    threes = exons.three * _SIGNALS + np.where(exons.has_stop, STOP, DONOR)
    rows = np.searchsorted(keys, [fives, threes])
    return np.where(keys[rows] == [fives, threes], np.append(bonuses, 0)[rows], 0).sum(0)
