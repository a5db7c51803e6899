"""What is known about a sequence besides its codons, as scores on candidates before pruning."""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.prokaryote.candidates.orfs import Candidates
from hmmgene.annotators.prokaryote.candidates.satellites import find_satellites
from hmmgene.compute.arrays import Indices, Weights
from hmmgene.compute.jit import inline, kernel
from hmmgene.sequence.intervals import Intervals, as_intervals, merge_intervals
from hmmgene.sequence.layout import Layout

_FREE_OVERLAP = 24  # bases; a protein gene and an RNA gene often share a few
_RNA_PENALTY = 0.2  # nats for each further base, about twice what a real gene gains
_USUAL_GAIN = 0.06  # nats that a base of an ordinary gene adds to its score
_MOSTLY = 0.6  # the share of satellite from which only a candidate's other bases count
_SATELLITE_PENALTY = 25.0  # nats for a candidate that is nothing but satellite
_SATELLITE_POWER = 3  # so that a real protein with a repeated domain pays little
_NO_SPANS = as_intervals([])
_NO_CANDIDATES = np.empty(0, np.int64)
_CERTAIN = 1000.0  # nats that no rival can make up


class Evidence(NamedTuple):
    # Sorted, disjoint spans on both strands of a layout:
    satellites: Intervals = _NO_SPANS
    rna: Intervals = _NO_SPANS  # RNA genes and CRISPR arrays
    annotated: Indices = _NO_CANDIDATES  # the candidates that are known to be genes

    @classmethod
    def gather(cls, layout: Layout, rna: Intervals | None = None) -> "Evidence":
        """`rna` holds spans on the layout's forward strand."""
        if rna is None or not len(rna):
            return cls(find_satellites(layout))
        both_strands = np.concatenate([rna, layout.size - rna[:, ::-1]])
        return cls(find_satellites(layout), merge_intervals(both_strands))


@inline
def _spans_ended(spans: Intervals, position: int, guess: int) -> int:
    """How many spans end by `position`. Candidates come in order, so `guess` is near."""
    while guess > 0 and spans[guess - 1, 1] > position:
        guess -= 1
    while guess < len(spans) and spans[guess, 1] <= position:
        guess += 1
    return guess


@kernel
def _bases_in(spans: Intervals, found: Candidates) -> tuple[Indices, Indices]:
    """The candidates that touch any span, and how many of their bases the spans cover."""
    touching, covered = np.empty(len(found.end), np.int64), np.empty(len(found.end), np.int64)
    before = np.zeros(len(spans) + 1, np.int64)
    for span in range(len(spans)):
        before[span + 1] = before[span] + spans[span, 1] - spans[span, 0]
    count = first = last = 0
    for index in range(len(found.end) if len(spans) else 0):
        start, end = found.start[index], found.end[index]
        first = _spans_ended(spans, start, first)
        if first < len(spans) and spans[first, 0] < end:
            last = _spans_ended(spans, end, last)
            bases = before[last] - before[first] - max(start - spans[first, 0], 0)
            if last < len(spans):
                bases += max(end - spans[last, 0], 0)
            touching[count], covered[count] = index, bases
            count += 1
    return touching[:count], covered[:count]


@kernel
def add_evidence(evidence: Evidence, found: Candidates, scores: Weights) -> None:
    """`scores` comes in as each candidate's score for its content, in nats."""
    touching, covered = _bases_in(evidence.satellites, found)
    for row, index in enumerate(touching):
        length = found.end[index] - found.start[index]
        share = covered[row] / length
        # A repeated codon is no further evidence, so the score that repeats gained is taken back.
        unearned = max(scores[index] - _USUAL_GAIN * (length - covered[row]), 0.0)
        scores[index] -= unearned * min(share / _MOSTLY, 1.0) ** 2
        scores[index] -= _SATELLITE_PENALTY * share**_SATELLITE_POWER

    touching, covered = _bases_in(evidence.rna, found)
    for row, index in enumerate(touching):
        scores[index] -= _RNA_PENALTY * max(covered[row] - _FREE_OVERLAP, 0)

    for index in evidence.annotated:
        scores[index] += _CERTAIN
