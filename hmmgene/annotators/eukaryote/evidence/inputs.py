"""What the evidence networks see of each candidate exon and of each intron that was seen.

Amounts are logarithms, log(1 + x), so every input from evidence is 0 where there is none. Nothing
says how deep a library is or how noisy. The networks judge that from the exons that the finder is
sure of nearby: a missing junction means much where those all have one, and little elsewhere.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.eukaryote.evidence.placed import PlacedEvidence, SeenIntrons
from hmmgene.annotators.eukaryote.evidence.profiles import PointCounts
from hmmgene.compute.arrays import Flags, Floats, Indices

Columns = dict[str, NDArray]

_SURE = 0.5  # the posterior, without evidence, of an exon that serves as a yardstick
_LEAST_POSTERIOR = 1e-5  # log-odds are not told apart beyond this
_UNIT = 1 << 20  # posteriors and logarithms are summed as multiples of its inverse
_NEIGHBOURS, _REGION = 4, 60  # sure exons on each side: about a gene, and dozens of genes
_NEAR, _FAR = 40, 400  # bases beyond an exon's end in which other splice sites are rivals
_FLANK = 30  # bases on each side of an end whose depth is compared; the shortest introns have more


class AxisExons(NamedTuple):
    """Candidates on the axis."""

    five: Indices
    three: Indices
    codon_start: Indices  # of the first whole codon
    has_start: Flags
    has_acceptor: Flags
    has_donor: Flags
    has_stop: Flags
    posterior: Floats  # without evidence


def log_odds(probability: Floats) -> Floats:
    """Bounded, since the finder's certainty means little beyond `_LEAST_POSTERIOR`."""
    probability = np.clip(probability, 0, 1)
    return np.log((probability + _LEAST_POSTERIOR) / (1 + _LEAST_POSTERIOR - probability))


def _fixed(values: NDArray) -> Indices:
    return np.rint(values * _UNIT).astype(np.int64)


class Inputs:
    """The inputs for one batch's candidates."""

    def __init__(self, evidence: PlacedEvidence, exons: AxisExons) -> None:
        self._evidence, self._exons = evidence, exons
        posterior = _fixed(exons.posterior)
        self._acceptors = PointCounts(exons.five, posterior * exons.has_acceptor)
        self._donors = PointCounts(exons.three, posterior * exons.has_donor)
        self._starts = PointCounts(exons.five, posterior * exons.has_start)
        self._stops = PointCounts(exons.three, posterior * exons.has_stop)
        self._own = self._own_evidence()
        self._yardsticks = _Yardsticks(evidence, exons, self._own)

    def exon_context(self) -> Columns:
        """What is known of each exon without evidence."""
        exons = self._exons
        five = np.where(
            exons.has_start, self._starts.at(exons.five), self._acceptors.at(exons.five)
        )
        three = np.where(exons.has_stop, self._stops.at(exons.three), self._donors.at(exons.three))
        return {
            "has_start": exons.has_start,
            "has_stop": exons.has_stop,
            "is_whole_gene": exons.has_start & exons.has_stop,
            "length": np.log(exons.three - exons.five),
            "log_odds": log_odds(exons.posterior),
            "five.log_odds": log_odds(five / _UNIT),
            "three.log_odds": log_odds(three / _UNIT),
        }

    def exon_evidence(self) -> Columns:
        exons = self._exons
        return self._own | self._yardsticks.around(exons.five, exons.three)

    def _own_evidence(self) -> Columns:
        evidence, (five, three, codon_start, *_) = self._evidence, self._exons
        junctions, size = evidence.junctions, evidence.axis.size
        depth, least_depth = evidence.depth.mean_and_least(five, three)
        in_frame = evidence.proteins_in_frame(five, three, codon_start)
        amounts = {
            "depth": depth,
            "least_depth": least_depth,
            "opposite_depth": evidence.depth.mean(size - three, size - five),
            "reads_across": junctions.across.mean(five, three),
            "opposite_reads_across": junctions.across.mean(size - three, size - five),
            "donors_inside": junctions.donors.between(five + 1, three),
            "acceptors_inside": junctions.acceptors.between(five + 1, three),
            "proteins": in_frame,
            "proteins_out_of_frame": np.maximum(
                evidence.protein_exons.mean(five, three) - in_frame, 0
            ),
            "opposite_proteins": evidence.protein_exons.mean(size - three, size - five),
            "proteins_across": evidence.protein_introns.across.mean(five, three),
        }
        columns = {name: np.log1p(amount, dtype=np.float32) for name, amount in amounts.items()}
        columns["protein_share"] = evidence.share_in_frame(five, three, codon_start)
        return columns | self._end_evidence(-1) | self._end_evidence(1)

    def _end_evidence(self, outward: int) -> Columns:
        """For the 5' ends if `outward` is -1, or else the 3' ends.

        A splice site and a codon have columns of their own, as the same amount means other things.
        """
        evidence, exons = self._evidence, self._exons
        junctions, introns = evidence.junctions, evidence.protein_introns
        if outward < 0:
            at, kinds = exons.five, {"acceptor": exons.has_acceptor, "start": exons.has_start}
            reads, proteins = junctions.acceptors, introns.acceptors
            codons = PointCounts(evidence.starts, evidence.start_weights)
        else:
            at, kinds = exons.three, {"donor": exons.has_donor, "stop": exons.has_stop}
            reads, proteins = junctions.donors, introns.donors
            codons = PointCounts(evidence.stops, evidence.stop_weights)

        def span(near: int, far: int) -> tuple[Indices, Indices]:
            """Distances from the end: positive outside the exon, and negative inside."""
            return (at + near, at + far) if outward > 0 else (at - far, at - near)

        def sites(near: int, far: int) -> Indices:
            starts, ends = span(near, far)
            return reads.between(starts + (outward > 0), ends + (outward > 0))

        own_reads = reads.at(at)
        amounts = {
            "reads": own_reads,
            "is_seen": own_reads > 0,
            "reads_across": junctions.across.at(span(-1, 0)[0]),
            "reads_near": sites(0, _NEAR),
            "reads_far": sites(_NEAR, _FAR),
            "depth_inside": evidence.depth.mean(*span(-_FLANK, 0)),
            "depth_outside": evidence.depth.mean(*span(0, _FLANK)),
            "protein_introns": proteins.at(at),
            "protein_codons": codons.at(at),
            "proteins_inside": evidence.proteins_in_frame(*span(-_FLANK, 0), exons.codon_start),
            "proteins_outside": evidence.proteins_in_frame(*span(0, _FLANK), exons.codon_start),
        }
        logs = {name: np.log1p(amount, dtype=np.float32) for name, amount in amounts.items()}
        return {
            f"{kind}.{name}": values * is_kind
            for kind, is_kind in kinds.items()
            for name, values in logs.items()
        }

    def usable_introns(self) -> Indices:
        """The rows of the seen introns that have a candidate exon on each side."""
        exons, introns = self._exons, self._evidence.introns
        has_donor = np.isin(introns.donor, exons.three[exons.has_donor])
        return np.flatnonzero(has_donor & np.isin(introns.acceptor, exons.five[exons.has_acceptor]))

    def intron_inputs(self, introns: SeenIntrons) -> Columns:
        evidence, (donor, acceptor, reads, proteins) = self._evidence, introns
        junctions, protein_introns = evidence.junctions, evidence.protein_introns
        size = evidence.axis.size
        amounts = {
            "reads": reads,
            "is_seen": reads > 0,
            "donor.reads": junctions.donors.at(donor),
            "acceptor.reads": junctions.acceptors.at(acceptor),
            "donor.reads_across": junctions.across.at(donor),
            "acceptor.reads_across": junctions.across.at(acceptor - 1),
            "donor.reads_before": junctions.acceptors.between(donor - _FAR, donor),
            "acceptor.reads_after": junctions.donors.between(acceptor, acceptor + _FAR),
            "donors_inside": junctions.donors.between(donor + 1, acceptor),
            "acceptors_inside": junctions.acceptors.between(donor + 1, acceptor),
            "opposite_reads_across": junctions.across.mean(size - acceptor, size - donor),
            "depth": evidence.depth.mean(donor, acceptor),
            "donor.depth": evidence.depth.mean(donor - _FLANK, donor),
            "acceptor.depth": evidence.depth.mean(acceptor, acceptor + _FLANK),
            "proteins": proteins,
            "donor.proteins": protein_introns.donors.at(donor),
            "acceptor.proteins": protein_introns.acceptors.at(acceptor),
            "protein_exons_inside": evidence.protein_exons.mean(donor, acceptor),
            "donor.protein_exons": evidence.protein_exons.at(donor - 1),
            "acceptor.protein_exons": evidence.protein_exons.at(acceptor),
            "length": acceptor - donor,
            "exons_inside": self._donors.between(donor + 1, acceptor) / _UNIT,
            "starts_inside": self._starts.between(donor, acceptor) / _UNIT,
            "stops_inside": self._stops.between(donor, acceptor) / _UNIT,
            "genes_inside": self._genes_between(donor, acceptor)
            + self._genes_between(size - acceptor, size - donor),
        }
        return (
            {name: np.log1p(amount, dtype=np.float32) for name, amount in amounts.items()}
            | {"donor.log_odds": log_odds(self._donors.at(donor) / _UNIT)}
            | {"acceptor.log_odds": log_odds(self._acceptors.at(acceptor) / _UNIT)}
            | self._yardsticks.around(donor, acceptor)
        )

    def _genes_between(self, starts: Indices, ends: Indices) -> Floats:
        """At most so many whole genes are expected on that strand."""
        codons = self._starts.between(starts, ends), self._stops.between(starts, ends)
        return np.minimum(*codons) / _UNIT


class _Yardsticks:
    """The evidence on the exons that the finder is sure of without it."""

    def __init__(self, evidence: PlacedEvidence, exons: AxisExons, own: Columns) -> None:
        self._evidence = evidence
        sure = np.flatnonzero(exons.posterior > _SURE)
        sure = sure[np.argsort(exons.five[sure], kind="stable")]
        self._middles = (exons.five[sure] + exons.three[sure]) // 2
        reads = own["acceptor.reads"][sure], own["donor.reads"][sure]
        proteins = own["acceptor.protein_introns"][sure], own["donor.protein_introns"][sure]
        values = {
            "sites": exons.has_acceptor[sure].astype(np.int64) + exons.has_donor[sure],
            "reads": reads[0] + reads[1],
            "seen": np.sign(reads[0]) + np.sign(reads[1]),
            "protein_introns": np.sign(proteins[0]) + np.sign(proteins[1]),
            "depth": own["depth"][sure],
            "covered": own["least_depth"][sure] > 0,
            "opposite_depth": own["opposite_depth"][sure],
            "proteins": own["proteins"][sure],
        }
        self._totals = {name: np.append(0, np.cumsum(_fixed(v))) for name, v in values.items()}

    def around(self, starts: Indices, ends: Indices) -> Columns:
        """Means over the sure exons before each span, after it, and in its whole region."""
        strands = self._evidence.axis.strand_around(starts)
        first, last = np.searchsorted(self._middles, strands.T)
        before, after = np.searchsorted(self._middles, [starts, ends])
        region = np.maximum(before - _REGION, first), np.minimum(after + _REGION, last)
        windows = {
            "before": (np.maximum(before - _NEIGHBOURS, first), before),
            "after": (after, np.minimum(after + _NEIGHBOURS, last)),
            "region": region,
        }
        columns = {}
        for window, (low, high) in windows.items():
            sums = {name: (t[high] - t[low]) / _UNIT for name, t in self._totals.items()}
            # One more than there are, so that a few exons on a short contig prove little.
            sites, exons = sums.pop("sites") + 1, high - low + 1
            for name, total in sums.items():
                is_of_sites = name in ("reads", "seen", "protein_introns")
                columns[f"{window}.{name}"] = (total / (sites if is_of_sites else exons)).astype(
                    np.float32
                )
        return columns | {"region.junctions": self._junctions_for_each_exon(strands, *region)}

    def _junctions_for_each_exon(self, strands: Indices, low: Indices, high: Indices) -> Floats:
        """A clean library has about one, and a noisy one many."""
        edges = np.concatenate([[0], self._middles, [self._evidence.axis.size]])
        starts = np.maximum(edges[low], strands[:, 0])
        ends = np.minimum(edges[high + 1], strands[:, 1])
        return np.log1p(self._evidence.junctions.distinct.between(starts, ends) / (high - low + 1))
