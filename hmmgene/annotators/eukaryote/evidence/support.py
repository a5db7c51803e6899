"""What the evidence says of each transcript, and how much of the evidence the genes use."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from hmmgene.annotators.eukaryote.evidence.placed import PlacedEvidence
from hmmgene.annotators.eukaryote.evidence.structures import Structure, coding_exons
from hmmgene.features import Support
from hmmgene.io.evidence.hints import Kind
from hmmgene.io.evidence.sample import Evidence


def add_support(structures: Sequence[Structure], placed: PlacedEvidence, sample: Evidence) -> None:
    """A measure is None if the sample has no evidence of its kind on any contig."""
    if not structures:
        return
    exons = coding_exons(structures)
    five, three, owner = exons
    sizes = three - five
    phases = [exon.phase for s in structures for exon in s.transcript.exons[:: s.transcript.strand]]

    def mean(values: np.ndarray) -> list[float]:
        return list((np.bincount(owner, values * sizes) / np.bincount(owner, sizes)).tolist())

    is_seen = exons.is_followed & (placed.intron_rows(three, np.roll(five, -1)) >= 0)
    introns = np.bincount(owner[is_seen], minlength=len(structures)).tolist()
    depths = mean(placed.depth.mean(five, three))
    shares = mean(placed.share_in_frame(five, three, five + phases))
    has_introns = bool(sample.coverage or sample.kinds & {Kind.JUNCTION, Kind.PROTEIN_INTRON})
    for each, seen, depth, share in zip(structures, introns, depths, shares, strict=True):
        each.transcript.support = Support(
            seen if has_introns else None,
            round(depth, 1) if sample.coverage else None,
            round(share, 3) if Kind.PROTEIN_EXON in sample.kinds else None,
        )


def hint_counts(structures: Sequence[Structure], placed: PlacedEvidence) -> dict[str, int]:
    """The distinct introns in the evidence, and those that some transcript has, UTRs included."""
    gaps = [
        (before[1], after[0])
        for each in structures
        for before, after in pairwise(each.leader + each.coding + each.trailer)
    ]
    rows = placed.intron_rows(*np.array(gaps, np.int64).reshape(-1, 2).T)
    used = len(np.unique(rows[rows >= 0]))
    return {"intron_hints": len(placed.introns.donor), "used_intron_hints": used}
