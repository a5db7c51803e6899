"""What every kind of evidence file is reduced to. Coordinates are 0-based and half-open."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Indices
from hmmgene.io.text import FilePath

DEPTH_STEP = 10  # the depth of reads is kept at every tenth base: 0.4 bytes a base
MOST_DEPTH = np.iinfo(np.uint16).max
MOST_READS = 10**7  # for one hint; keeps sums far from overflow
LONGEST_INTRON = 2_000_000  # the longest known have about half as many bases
NO_PHASE = -1
UNSTATED_DEPTH = 5.0  # of a transcript: assemblers seldom report one with fewer reads

# Shape (2, points): reads at bases 0, DEPTH_STEP, ... that may come from the forward strand, and
# those that may come from the reverse. A read of unknown strand counts on both.
Coverage = NDArray[np.uint16]


class Kind(IntEnum):
    JUNCTION = 0  # an intron seen in RNA
    TRANSCRIBED = 1  # part of an exon seen in RNA
    PROTEIN_INTRON = 2
    PROTEIN_EXON = 3  # all or part of a coding exon
    START = 4  # the three bases of a codon
    STOP = 5
    TRANSCRIPT = 6  # the span of one that was assembled from reads, or sequenced whole


KIND_NAMES = (
    "junctions",
    "exons",
    "protein_introns",
    "protein_exons",
    "starts",
    "stops",
    "transcripts",
)

HINT = np.dtype(
    [
        ("kind", np.int8),
        ("start", np.int64),
        ("end", np.int64),
        ("strand", np.int8),  # 1, -1, or 0 if unknown
        ("count", np.float32),  # of reads or of proteins
        ("identity", np.float32),  # of a protein's alignment, from 0 to 1
        ("phase", np.int8),  # of a protein exon, as in GFF3, or NO_PHASE
    ]
)
Hints = NDArray[np.void]  # rows of HINT
HintRow = tuple[int, int, int, int, float, float, int]


@dataclass
class EvidenceFile:
    """One file's content. Each mapping is keyed by contig."""

    path: FilePath
    format: str  # for messages
    hints: dict[str, Hints] = field(default_factory=dict)
    # A BAM's depth and junctions are by the strand of the first read of each pair, until splice
    # sites have shown how that relates to the strand of the RNA.
    coverage: dict[str, Coverage] = field(default_factory=dict)
    reads: int = 0
    left_out: Counter[str] = field(default_factory=Counter)  # by cause


def hint_tables(rows: Mapping[str, Iterable[HintRow]]) -> dict[str, Hints]:
    return {contig: np.array(list(own), HINT) for contig, own in rows.items()}


def transcript_hints(
    exons: Sequence[tuple[int, int]], strand: int, depth: float, reads: float
) -> Iterator[HintRow]:
    """For exons from left to right, with a `depth` of reads on them and `reads` across introns."""
    for start, end in exons:
        yield Kind.TRANSCRIBED, start, end, strand, depth, 0, NO_PHASE
    for (_, start), (end, _) in pairwise(exons):
        yield Kind.JUNCTION, start, end, strand, reads, 0, NO_PHASE
    yield Kind.TRANSCRIPT, exons[0][0], exons[-1][1], strand, depth, 0, NO_PHASE


def parse_count(text: str | float | None, default: float = 1) -> float:
    """A number of reads. Files write 0, a dot or nothing where they have none to give."""
    try:
        count = float(text or 0)
    except ValueError:
        return default
    return min(max(count, 1), MOST_READS) if count > 0 else default


def hint_table(
    kind: Kind, start: Indices, end: Indices, strand: NDArray, count: NDArray | float
) -> Hints:
    """Hints of one kind, from columns."""
    hints = np.zeros(len(start), HINT)
    hints["kind"], hints["start"], hints["end"] = kind, start, end
    hints["strand"], hints["count"], hints["phase"] = strand, count, NO_PHASE
    return hints


def depth_points(bases: Indices | int) -> Indices:
    """How many of the points at which depth is kept lie before a position."""
    return np.asarray(-(-bases // DEPTH_STEP))
