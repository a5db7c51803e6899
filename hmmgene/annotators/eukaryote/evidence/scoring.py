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
from hmmgene.annotators.eukaryote.evidence.weights import Columns, Weights
from hmmgene.annotators.eukaryote.evidence.windows import within
from hmmgene.annotators.eukaryote.finder import Finder
from hmmgene.annotators.eukaryote.first_pass.sites import FavouredSites
from hmmgene.annotators.eukaryote.tables.signals import ACCEPTOR, DONOR, START, STOP
from hmmgene.compute.arrays import Flags, Floats, Indices

# A site's bonus only keeps its exons from being pruned. It is in nats, and grows with the logarithm
# of the reads or of the proteins' weight.
_LEAST_BONUS, _MOST_BONUS = -0.5, 3.0
_MINOR = 0.2  # an intron with less than this share of what spans its ends loses bonus in proportion
_FEWEST_USUAL_READS = 3
_SHORTEST_HOST = 600  # bases of an intron that could hold a gene
# More for the ends of such an intron. A parse that takes it may give up a whole gene, so its
# exons are kept even with a posterior of 0.
_LONG_BONUS = 1000.0


def favoured_sites(evidence: PlacedEvidence) -> FavouredSites:
    """The splice sites and codons that the finder must not prune lightly."""
    donor, acceptor, reads, proteins = evidence.introns
    bonus = np.zeros(len(donor))
    for counts, profile in ((reads, evidence.junctions), (proteins, evidence.protein_introns)):
        rivals = np.maximum(profile.across.at(donor), profile.across.at(acceptor - 1))
        share = np.minimum((counts + 1) / (_MINOR * rivals + 1), 1)
        bonus = np.maximum(bonus, np.where(counts > 0, _bonus(counts) + 2 * np.log(share), 0))
    bonus += _LONG_BONUS * (_is_usual(evidence) & (acceptor - donor >= _SHORTEST_HOST))
    sites = {DONOR: donor, ACCEPTOR: acceptor, START: evidence.starts, STOP: evidence.stops}
    positions = np.concatenate(list(sites.values()))
    position, _, reverse = evidence.axis.in_batch(positions, positions)
    signal = np.repeat(list(sites), [len(at) for at in sites.values()])
    codons = _bonus(evidence.start_weights), _bonus(evidence.stop_weights)
    favoured = FavouredSites(position, reverse, signal, np.concatenate([bonus, bonus, *codons]))
    return take(favoured, favoured.bonus > 0)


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
    is_usual: Flags  # for each intron: that most reads across its ends take it

    def scored(self, weights: Weights) -> tuple[Candidates, Introns]:
        changes = weights.exon_changes(self.context, self.evidence)
        bonus = weights.intron_bonuses(self.intron_inputs)
        return with_changes(self.candidates, changes), self.introns._replace(bonus=bonus)


def with_changes(candidates: Candidates, changes: Floats) -> Candidates:
    exons = candidates.exons
    return candidates._replace(exons=exons._replace(score=exons.score + changes))


def describe(
    finder: Finder, candidates: Candidates, evidence: PlacedEvidence, threads: int = 1
) -> Described:
    """The networks' inputs, for which the candidates are first decoded without evidence."""
    is_usual = _is_usual(evidence)
    alone = finder.posteriors(candidates, None, threads).exons
    inside = _posteriors_inside(finder, candidates, take(evidence.introns, is_usual), evidence.axis)
    exons = on_axis(candidates.exons, np.maximum(alone, inside), evidence.axis)
    inputs = Inputs(evidence, exons)
    usable = inputs.usable_introns()
    seen = take(evidence.introns, usable)
    return Described(
        candidates,
        exons,
        inputs.exon_context(),
        inputs.exon_evidence(),
        seen,
        _in_batch(seen, evidence.axis),
        inputs.intron_inputs(seen),
        is_usual[usable],
    )


def _in_batch(seen: SeenIntrons, axis: Axis) -> Introns:
    return Introns(*axis.in_batch(seen.donor, seen.acceptor), np.zeros(len(seen.donor)))


def _is_usual(evidence: PlacedEvidence) -> Flags:
    """A junction between two tandem copies of a gene has fewer reads than their own introns."""
    (donor, acceptor, reads, _), across = evidence.introns, evidence.junctions.across
    rivals = np.maximum(across.at(donor), across.at(acceptor - 1))
    return (2 * reads > rivals) & (reads >= _FEWEST_USUAL_READS)


def _posteriors_inside(
    finder: Finder, candidates: Candidates, usual: SeenIntrons, axis: Axis
) -> Floats:
    """Of the exons in long introns, were each a contig. Otherwise a host hides a gene inside it."""
    introns = _in_batch(take(usual, usual.acceptor - usual.donor >= _SHORTEST_HOST), axis)
    spans = np.column_stack([introns.start, introns.end])[np.argsort(introns.start, kind="stable")]
    # Of those that overlap, the first.
    windows = spans[spans[:, 0] >= np.maximum.accumulate(np.append(0, spans[:, 1]))[:-1]]
    posterior = np.zeros(len(candidates.exons.start))
    part, _, rows, _ = within(candidates, introns, windows, np.ones(len(posterior), np.bool_))
    if len(rows):
        posterior[rows] = finder.closed.posteriors(part).exons
    return posterior
