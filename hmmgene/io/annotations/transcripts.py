"""A coding sequence as an annotation gives it. Coordinates are 0-based and half-open."""

from dataclasses import dataclass, replace
from typing import NamedTuple


class Cds(NamedTuple):
    """One stretch of a coding sequence."""

    start: int
    end: int
    phase: int  # as in GFF3
    score: float | None

    def shifted(self, bases: int) -> "Cds":
        return self._replace(start=self.start + bases, end=self.end + bases)


@dataclass(slots=True)
class CodingTranscript:
    id: str
    gene_id: str  # shared by isoforms; unique only within a contig
    contig: str
    strand: int  # 1 or -1
    exons: tuple[Cds, ...]  # left to right; past the contig's length beyond the origin
    score: float | None = None  # of the transcript's row, or else of its only CDS row
    pseudo: bool = False
    partial_left: bool = False
    partial_right: bool = False
    biotype: str | None = None  # such as protein_coding or nonsense_mediated_decay
    attributes: str = ""  # column 9 of the first CDS row
    line: int = 0

    @property
    def start(self) -> int:
        return self.exons[0].start

    @property
    def end(self) -> int:
        return self.exons[-1].end

    @property
    def phase(self) -> int:
        """The bases before the first whole codon."""
        return self.exons[0 if self.strand == 1 else -1].phase

    @property
    def lacks_stop(self) -> bool:
        return self.partial_right if self.strand == 1 else self.partial_left

    def one_codon_longer(self) -> "CodingTranscript":
        """With the stop codon that some files leave out."""
        if self.strand == 1:
            exons = (*self.exons[:-1], self.exons[-1]._replace(end=self.end + 3))
            return replace(self, exons=exons, partial_right=False)
        exons = (self.exons[0]._replace(start=self.start - 3), *self.exons[1:])
        return replace(self, exons=exons, partial_left=False)


def joined_at_origin(transcript: CodingTranscript, length: int) -> CodingTranscript:
    """A gene that was written in two parts, one at each end of its contig, made continuous."""
    exons = transcript.exons
    if len(exons) < 2 or transcript.start != 0 or transcript.end != length:
        return transcript
    if transcript.partial_left and transcript.partial_right:
        return transcript
    cut = max(range(1, len(exons)), key=lambda index: exons[index].start - exons[index - 1].end)
    before = exons[cut:]
    after = [exon.shifted(length) for exon in exons[:cut]]
    leading = before[-1] if transcript.strand == 1 else after[0]
    joined = leading._replace(start=before[-1].start, end=after[0].end)
    return replace(transcript, exons=(*before[:-1], joined, *after[1:]))
