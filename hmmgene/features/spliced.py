"""A eukaryote's protein-coding genes and their isoforms."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

from hmmgene.features.parts import Attributes, Part, Span

_UTR_TYPES: tuple[Literal["five_prime_UTR", "three_prime_UTR"], ...] = (
    "five_prime_UTR",
    "three_prime_UTR",
)


class Exon(NamedTuple):
    """The coding part of an exon."""

    start: int
    end: int
    phase: int  # as in GFF3
    probability: float  # that both ends are right


class Support(NamedTuple):
    """What the evidence says of a transcript. A field is None if there was none of its kind."""

    introns: int | None  # how many of the coding sequence's introns the evidence shows
    coverage: float | None  # mean depth of reads over the coding sequence
    protein: float | None  # share of the coding sequence that a protein aligns to, in frame


@dataclass(slots=True)
class Transcript:
    """One mRNA of a spliced gene. `start` and `end` bound its coding sequence, stop included."""

    id: str  # of the gene
    contig: str
    strand: int
    exons: tuple[Exon, ...]  # left to right on either strand
    probability: float  # that every coding exon is right
    partial_left: bool
    partial_right: bool
    genetic_code: int
    nucleotides: str  # whole codons only
    protein: str
    number: int = 1  # among the gene's isoforms, likeliest first
    # The untranslated parts of exons, left to right. The innermost touches the coding sequence,
    # unless an intron lies exactly between them.
    left_utr: tuple[Span, ...] = ()
    right_utr: tuple[Span, ...] = ()
    support: Support | None = None  # None without hints
    locus_tag: str | None = field(default=None, compare=False)

    type: ClassVar[str] = "mRNA"
    is_spliced: ClassVar[bool] = True  # even if it happens to have one exon

    @property
    def name(self) -> str:
        """Of the mRNA and of its protein."""
        return f"{self.id}.t{self.number}"

    @property
    def start(self) -> int:
        return self.exons[0].start

    @property
    def end(self) -> int:
        return self.exons[-1].end

    @property
    def span(self) -> Span:
        """From the first to the last transcribed base."""
        start = self.left_utr[0].start if self.left_utr else self.start
        end = self.right_utr[-1].end if self.right_utr else self.end
        return Span(start, end)

    @property
    def coding_spans(self) -> list[tuple[int, int]]:
        return [(exon.start, exon.end) for exon in self.exons]

    @property
    def facts(self) -> Attributes:
        """The support, under the names that the files give it."""
        names = "supported_introns", "coverage", "protein_support"
        values = zip(names, self.support or (), strict=False)
        return {name: round(value, 4) for name, value in values if value is not None}

    @property
    def parts(self) -> tuple[Part, ...]:
        """Left to right."""
        left, right = _UTR_TYPES[:: self.strand]
        return (
            *(Part(left, *span) for span in self.left_utr),
            *(Part("CDS", *exon) for exon in self.exons),
            *(Part(right, *span) for span in self.right_utr),
        )


@dataclass(slots=True)
class SplicedGene:
    """A eukaryote's protein-coding gene, which spans all of its transcripts."""

    transcripts: tuple[Transcript, ...]  # likeliest first
    attributes: Attributes = field(default_factory=dict)

    type: ClassVar[str] = "gene"
    biotype: ClassVar[str] = "protein_coding"

    @property
    def id(self) -> str:
        return self.transcripts[0].id

    @property
    def contig(self) -> str:
        return self.transcripts[0].contig

    @property
    def strand(self) -> int:
        return self.transcripts[0].strand

    @property
    def probability(self) -> float:
        return self.transcripts[0].probability

    @property
    def start(self) -> int:
        return min(transcript.span.start for transcript in self.transcripts)

    @property
    def end(self) -> int:
        return max(transcript.span.end for transcript in self.transcripts)

    @property
    def partial_left(self) -> bool:
        """Whether the transcript that reaches furthest to the left runs off there."""
        return min(self.transcripts, key=lambda transcript: transcript.span.start).partial_left

    @property
    def partial_right(self) -> bool:
        return max(self.transcripts, key=lambda transcript: transcript.span.end).partial_right

    @property
    def coding_transcripts(self) -> tuple[Transcript, ...]:
        return self.transcripts

    @property
    def locus_tag(self) -> str | None:
        return self.transcripts[0].locus_tag

    def take_locus_tag(self, tags: Iterator[str], rename: bool) -> None:
        """With `rename`, the tag also becomes the `id`."""
        tag = next(tags)
        for transcript in self.transcripts:
            transcript.locus_tag = tag
            if rename:
                transcript.id = tag
