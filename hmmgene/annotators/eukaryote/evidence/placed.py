"""A sample's evidence, laid out for one batch of contigs."""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.evidence.axis import Axis
from hmmgene.annotators.eukaryote.evidence.profiles import (
    PointCounts,
    ReadDepth,
    SpanCounts,
    find_spans,
)
from hmmgene.compute.arrays import Floats, Indices
from hmmgene.io.evidence.hints import DEPTH_STEP, HINT, NO_PHASE, Hints, Kind, depth_points
from hmmgene.io.evidence.sample import Evidence, is_intron
from hmmgene.sequence.dna import Contigs

# A protein weighs this much, times its identity to this power: 2 at 30% and 131 at 90%. So a sum
# of weights follows the closest protein, however many distant ones align there too.
_PROTEIN_WEIGHT, _IDENTITY_POWER = 200, 4
_FRAMES = 3


class SeenIntrons(NamedTuple):
    """Distinct, and sorted along the axis."""

    donor: Indices
    acceptor: Indices
    reads: Indices
    proteins: Indices  # their weight


class IntronProfile:
    """The introns of one kind of evidence, by their ends and by what they span."""

    def __init__(self, introns: SeenIntrons, counts: Indices) -> None:
        is_seen = counts > 0
        donor, acceptor, counts = introns.donor[is_seen], introns.acceptor[is_seen], counts[is_seen]
        self.donors, self.acceptors = PointCounts(donor, counts), PointCounts(acceptor, counts)
        self.across = SpanCounts(donor, acceptor, counts)
        self.distinct = PointCounts(donor, np.ones_like(counts))


class PlacedEvidence:
    """Every position is on `axis`."""

    def __init__(
        self, evidence: Evidence, contigs: Contigs, origins: Indices | None = None
    ) -> None:
        """With `origins`, each contig is a slice that begins there in the contig of its name."""
        origins = np.zeros(len(contigs), np.int64) if origins is None else origins
        self.axis = Axis(contigs, origins)
        self.depth = ReadDepth(_depth_points(evidence, self.axis, origins))
        hints = _on_axis(evidence, self.axis, origins)

        self.introns = _distinct_introns(hints[is_intron(hints)])
        self.junctions = IntronProfile(self.introns, self.introns.reads)
        self.protein_introns = IntronProfile(self.introns, self.introns.proteins)
        starts, stops, exons, transcripts = (
            hints[hints["kind"] == kind]
            for kind in (Kind.START, Kind.STOP, Kind.PROTEIN_EXON, Kind.TRANSCRIPT)
        )
        # A gene begins with its start codon, and ends with its stop codon.
        self.starts, self.start_weights = starts["start"].copy(), _protein_weights(starts)
        self.stops, self.stop_weights = stops["end"].copy(), _protein_weights(stops)
        self.transcript_ends = np.sort(np.append(transcripts["start"], transcripts["end"]))
        self.protein_exons = SpanCounts(exons["start"], exons["end"], _protein_weights(exons))
        self._by_frame = self._protein_exons_by_frame(exons)
        self._any_by_frame = self._by_frame.occupied()

    def _protein_exons_by_frame(self, exons: Hints) -> SpanCounts:
        """On three copies of the axis. An exon without a phase counts on each."""
        frame = (exons["start"] + exons["phase"]) % _FRAMES
        counts_on = (frame[:, None] == range(_FRAMES)) | (exons["phase"] == NO_PHASE)[:, None]
        rows, frames = np.nonzero(counts_on)
        shift, weights = frames * self.axis.size, _protein_weights(exons)[rows]
        return SpanCounts(exons["start"][rows] + shift, exons["end"][rows] + shift, weights)

    def intron_rows(self, donors: Indices, acceptors: Indices) -> Indices:
        """The row of each in `introns`, or -1 if it was not seen."""
        return find_spans(donors, acceptors, self.introns.donor, self.introns.acceptor)

    def proteins_in_frame(self, starts: Indices, ends: Indices, codon_starts: Indices) -> Floats:
        """The mean weight, over each span, of the proteins that have a codon at `codon_starts`."""
        shift = codon_starts % _FRAMES * self.axis.size
        return self._by_frame.mean(starts + shift, ends + shift)

    def share_in_frame(self, starts: Indices, ends: Indices, codon_starts: Indices) -> Floats:
        """The share of each span that any such protein covers."""
        shift = codon_starts % _FRAMES * self.axis.size
        return self._any_by_frame.mean(starts + shift, ends + shift)


def _on_axis(evidence: Evidence, axis: Axis, origins: Indices) -> Hints:
    """The hints that lie wholly inside the contigs. One without a strand is put on both."""
    nothing = np.zeros(0, HINT)
    tables = [evidence.hints.get(name, nothing) for name in axis.contigs.names]
    hints = np.concatenate(tables)
    contig = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    start, end = hints["start"] - origins[contig], hints["end"] - origins[contig]
    is_inside = (start >= 0) & (end <= axis.contigs.lengths[contig])
    is_on = np.column_stack([hints["strand"] >= 0, hints["strand"] <= 0]) & is_inside[:, None]
    rows, reverse = np.nonzero(is_on)
    placed = hints[rows]
    placed["start"], placed["end"] = axis.spans(contig[rows], start[rows], end[rows], reverse > 0)
    return placed


def _depth_points(evidence: Evidence, axis: Axis, origins: Indices) -> np.ndarray:
    points = np.zeros(axis.size // DEPTH_STEP if evidence.coverage else 0, np.uint16)
    firsts, lasts = depth_points(origins), depth_points(origins + axis.contigs.lengths)
    places = depth_points(axis.starts)
    for name, first, last, place in zip(axis.contigs.names, firsts, lasts, places, strict=True):
        if (depth := evidence.coverage.get(name)) is not None:
            points[place : place + last - first] = depth[0, first:last]
            points[::-1][place : place + last - first] = depth[1, first:last]
    return points


def _protein_weights(hints: Hints) -> Indices:
    weights = _PROTEIN_WEIGHT * hints["identity"] ** _IDENTITY_POWER * hints["count"]
    return np.ceil(weights).astype(np.int64)


def _distinct_introns(hints: Hints) -> SeenIntrons:
    hints = hints[np.lexsort([hints["end"], hints["start"]])]
    is_new = (np.diff(hints["start"], prepend=-1) != 0) | (np.diff(hints["end"], prepend=-1) != 0)
    intron, is_junction = np.cumsum(is_new) - 1, hints["kind"] == Kind.JUNCTION
    reads = np.bincount(intron, np.where(is_junction, np.rint(hints["count"]), 0))
    proteins = np.bincount(intron, np.where(is_junction, 0, _protein_weights(hints)))
    donor, acceptor = hints["start"][is_new], hints["end"][is_new]
    return SeenIntrons(donor, acceptor, reads.astype(np.int64), proteins.astype(np.int64))
