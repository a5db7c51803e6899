"""The mRNAs that differ from a called transcript by one event that the reads show.

Each is then read for its longest open frame, as an annotator would, so a variant may shift the
frame or begin at another start codon. `isoforms.py` judges them.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.columns import ranges, take
from hmmgene.annotators.eukaryote.evidence.placed import PlacedEvidence
from hmmgene.annotators.eukaryote.evidence.structures import Spans, Structure, coding_exons
from hmmgene.annotators.eukaryote.sequence.pieces import Pieces
from hmmgene.compute.arrays import Flags
from hmmgene.compute.jit import kernel
from hmmgene.sequence.dna import UNKNOWN, Bases
from hmmgene.sequence.genetic_codes import CODONS, genetic_code
from hmmgene.sequence.intervals import as_intervals

EVENTS = (
    "other_site",
    "lost_exons",
    "new_intron",
    "new_exon",
    "first_exon",
    "last_exon",
    "retained",
)
MOST_EVENTS = 20  # for one gene; those with the most reads

_FEWEST_READS = 2
_LEAST_SHARE = 0.02  # of the reads across the gene's best-supported intron
_LEAST_RETAINED = 0.3  # of the depth beside an intron, all the way through it
_LONGEST_SHIFT = 300  # bases by which another splice site may lengthen an exon
_LONGEST_NEW_EXON = 500
_FIRST_EXON, _LAST_EXON = 300, 1500  # bases of a new outer exon that are searched for its codon
_ANCHOR = 8  # bases of a new outer exon that reads across its junction are sure to show
_ATG = CODONS.index("ATG")


class Variant(NamedTuple):
    called: int  # the structure that it is a variant of
    event: str
    donor: int  # of the intron that is new, or that is retained
    acceptor: int
    reads: float  # that show the event
    leader: Spans
    coding: Spans
    trailer: Spans
    bases: Bases  # of the coding sequence


class _Junctions:
    """The junctions with enough reads, as lists for looking up one at a time."""

    def __init__(self, evidence: PlacedEvidence) -> None:
        donor, acceptor, reads, _ = evidence.introns
        enough = reads >= _FEWEST_READS
        self.donor, self.acceptor, self.reads = donor[enough], acceptor[enough], reads[enough]
        self.rows = np.column_stack([self.donor, self.acceptor, self.reads]).tolist()
        self._donors = self.donor.tolist()

    def starting(self, low: int, high: int) -> list[list[int]]:
        return list(self.rows[bisect_left(self._donors, low) : bisect_left(self._donors, high)])


def find_variants(
    called: Sequence[Structure], evidence: PlacedEvidence, pieces: Pieces
) -> list[Variant]:
    """For each complete gene, the distinct coding sequences that single events would give it."""
    junctions = _Junctions(evidence)
    events = _new_junctions(called, evidence, junctions)
    for index, retained in _retained_introns(called, evidence):
        events.setdefault(index, []).append(retained)
    origins = np.array([each.five for each in called], np.int64)
    limits = evidence.axis.strand_around(origins).tolist()

    variants = []
    for index, own in sorted(events.items()):
        gene, seen = called[index], {tuple(called[index].coding)}
        if not all(gene.has_ends):
            continue
        for reads, donor, acceptor, is_retained in sorted(own, reverse=True)[:MOST_EVENTS]:
            if is_retained:
                options = [("retained", _retaining(gene.coding, donor), reads)]
            else:
                options = list(_splicing(gene.coding, donor, acceptor, reads, junctions))
            for event, exons, shown in options:
                parts = _read(gene, exons, limits[index], evidence)
                if parts and tuple(parts[1]) not in seen:
                    seen.add(tuple(parts[1]))
                    variants.append(Variant(index, event, donor, acceptor, shown, *parts))
    is_sound = _are_sound(variants, called, evidence, pieces)
    return [variant for variant, sound in zip(variants, is_sound, strict=True) if sound]


def _are_sound(
    variants: list[Variant], called: Sequence[Structure], evidence: PlacedEvidence, pieces: Pieces
) -> Flags:
    """An isoform shares coding bases with its own gene only, and has none in a gap or a mask."""
    five, three = as_intervals([span for variant in variants for span in variant.coding]).T
    variant = np.repeat(np.arange(len(variants)), [len(each.coding) for each in variants])
    start, end, _ = evidence.axis.in_batch(five, three)
    piece = np.searchsorted(pieces.start, start, side="right") - 1
    is_masked = (piece < 0) | (end > pieces.end[piece])

    exons = coding_exons(called)
    exons = take(exons, np.argsort(exons.five))  # those of called genes do not overlap
    first, last = (
        np.searchsorted(exons.three, five, side="right"),
        np.searchsorted(exons.five, three),
    )
    sharer = np.repeat(variant, last - first)
    genes = np.array([each.called for each in variants], np.int64)
    is_own = exons.owner[ranges(first, last)] == genes[sharer]
    rows = np.arange(len(variants))
    return np.isin(rows, sharer[is_own]) & ~np.isin(rows, [*sharer[~is_own], *variant[is_masked]])


_Event = tuple[float, int, int, bool]  # reads, donor, acceptor, whether the intron is retained


def _new_junctions(
    called: Sequence[Structure], evidence: PlacedEvidence, junctions: _Junctions
) -> dict[int, list[_Event]]:
    """Those with an end in a gene's coding span, which the gene does not have."""
    exons = coding_exons(called)
    rows = evidence.intron_rows(exons.three, np.roll(exons.five, -1))
    reads = np.append(evidence.introns.reads, 0)[rows] * exons.is_followed
    best = np.zeros(len(called), np.int64)
    np.maximum.at(best, exons.owner, reads)
    is_used = np.isin(evidence.intron_rows(junctions.donor, junctions.acceptor), rows[reads > 0])

    spans = np.array([(each.five, each.three) for each in called], np.int64).reshape(-1, 2)
    events: dict[int, set[_Event]] = {}
    for sites in (junctions.donor, junctions.acceptor):
        order = np.flatnonzero(~is_used)[np.argsort(sites[~is_used], kind="stable")]
        first, last = np.searchsorted(sites[order], spans.T)
        gene, row = np.repeat(np.arange(len(called)), last - first), order[ranges(first, last)]
        matters = junctions.reads[row] >= _LEAST_SHARE * best[gene]
        for index, junction in zip(gene[matters].tolist(), row[matters].tolist(), strict=True):
            donor, acceptor, count = junctions.rows[junction]
            events.setdefault(index, set()).add((count, donor, acceptor, False))
    return {index: list(own) for index, own in events.items()}


def _retained_introns(
    called: Sequence[Structure], evidence: PlacedEvidence
) -> Iterator[tuple[int, _Event]]:
    exons = coding_exons(called)
    before = np.flatnonzero(exons.is_followed)
    donor, acceptor = exons.three[before], exons.five[before + 1]
    _, least = evidence.depth.mean_and_least(donor, acceptor)
    depth = evidence.depth.mean(exons.five, exons.three)
    beside = np.maximum(depth[before], depth[before + 1])
    for row in np.flatnonzero((least >= _FEWEST_READS) & (least >= _LEAST_RETAINED * beside)):
        yield int(exons.owner[before[row]]), (least[row], int(donor[row]), int(acceptor[row]), True)


def _retaining(coding: Spans, donor: int) -> Spans:
    at = bisect_left(coding, (donor, 0)) - 1
    return [*coding[:at], (coding[at][0], coding[at + 1][1]), *coding[at + 2 :]]


def _splicing(
    coding: Spans, donor: int, acceptor: int, reads: float, junctions: _Junctions
) -> Iterator[tuple[str, Spans, float]]:
    """The ways to give the gene this intron: the event, the exons, and the reads that show it."""
    starts, ends = [five for five, _ in coding], [three for _, three in coding]
    before, after = bisect_left(starts, donor), bisect_right(ends, acceptor)
    head = [*coding[: before - 1], (starts[before - 1], donor)] if before else []
    tail = [(acceptor, ends[after]), *coding[after + 1 :]] if after < len(coding) else []
    # How far each end lies beyond the exon next to it; at most 0 if it lies inside.
    donor_shift = donor - ends[before - 1] if head else np.inf
    acceptor_shift = starts[after] - acceptor if tail else np.inf

    if donor_shift <= 0 < acceptor_shift:
        for second, landing, count in junctions.starting(
            acceptor + 1, acceptor + _LONGEST_NEW_EXON
        ):
            if landing in starts[after:]:
                exons = [*head, (acceptor, second), *coding[starts.index(landing) :]]
                if second < starts[after]:
                    yield "new_exon", exons, min(reads, count)
    if max(donor_shift, acceptor_shift) <= _LONGEST_SHIFT and min(donor_shift, acceptor_shift) <= 0:
        event = {-1: "new_intron", 0: "other_site"}.get(after - before, "lost_exons")
        yield event, head + tail, reads
    if acceptor_shift <= 0 < donor_shift:
        yield "first_exon", [(donor - _FIRST_EXON, donor), *tail], reads
    if donor_shift <= 0 < acceptor_shift:
        yield "last_exon", [*head, (acceptor, acceptor + 1)], reads


def _read(
    gene: Structure, exons: Spans, limits: list[int], evidence: PlacedEvidence
) -> tuple[Spans, Spans, Spans, Bases] | None:
    """The leader, the longest coding sequence, the trailer and the coding bases, if there are any.

    The last exon is read on, in case the frame no longer ends where it did.
    """
    known_start = gene.five if exons[0][0] == gene.five else exons[0][1] - _ANCHOR
    known_end = gene.three if exons[-1][1] == gene.three else exons[-1][0] + _ANCHOR
    exons = list(exons)
    exons[0] = max(exons[0][0], limits[0]), exons[0][1]
    exons[-1] = exons[-1][0], min(exons[-1][1] + _LAST_EXON, limits[1])
    if any(five >= three for five, three in exons):
        return None
    mrna = np.concatenate([evidence.axis.bases(gene.contig, *exon) for exon in exons])
    start, end = _longest_frame(mrna, genetic_code(gene.transcript.genetic_code).is_stop)
    if start == end:
        return None
    five, three = _on_axis(exons, start), _on_axis(exons, end - 1) + 1
    leader = _within(exons, max(known_start, exons[0][0]), five)
    trailer = _within(exons, three, min(known_end, exons[-1][1]))
    return leader, _within(exons, five, three), trailer, mrna[start:end]


def _on_axis(exons: Spans, base: int) -> int:
    """The position of a base of the mRNA."""
    for five, three in exons:
        if base < three - five:
            break
        base -= three - five
    return five + base


def _within(exons: Spans, low: int, high: int) -> Spans:
    clipped = ((max(five, low), min(three, high)) for five, three in exons)
    return [(five, three) for five, three in clipped if five < three]


@kernel
def _longest_frame(mrna: Bases, is_stop: Flags) -> tuple[int, int]:
    """From ATG to a stop codon, with no unknown base between. (0, 0) if there is none."""
    best_start = best_end = 0
    for frame in range(3):
        start = -1
        for at in range(frame, len(mrna) - 2, 3):
            if max(mrna[at], mrna[at + 1], mrna[at + 2]) >= UNKNOWN:
                start = -1
                continue
            codon = 16 * mrna[at] + 4 * mrna[at + 1] + mrna[at + 2]
            if start < 0 and codon == _ATG:
                start = at
            elif start >= 0 and is_stop[codon]:
                if at + 3 - start > best_end - best_start:
                    best_start, best_end = start, at + 3
                start = -1
    return best_start, best_end
