"""Protein-coding genes without introns, whole or broken."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

from hmmgene.features.parts import Attributes, Part


class Start(NamedTuple):
    """A start codon that a gene might have instead of the chosen one."""

    position: int  # the gene's `start` (forward strand) or `end` (reverse) if it began here
    codon: str
    probability: float


class Recoding(NamedTuple):
    """A stop codon that the ribosome reads as an amino acid."""

    start: int  # the leftmost of the codon's three bases
    amino_acid: Literal["Sec", "Pyl"]


@dataclass(slots=True)
class Gene:
    """A protein-coding gene without introns, in whole codons, stop codon included."""

    id: str
    contig: str
    start: int
    end: int  # past the contig's length when the gene crosses the origin
    strand: int  # 1 or -1
    probability: float  # that the stop codon ends a real gene
    start_probability: float  # that the start is right, given that the gene is real
    partial_left: bool
    partial_right: bool
    start_codon: str | None  # None when the start lies outside the contig
    rbs_motif: str | None
    rbs_spacer: int | None  # bases between the motif and the start codon
    genetic_code: int
    coding_score: float  # log-odds in nats
    start_score: float
    nucleotides: str
    protein: str  # ends in * if the gene has a stop codon, unless the options say otherwise
    alternative_starts: tuple[Start, ...] = ()
    called: bool = True  # False for a candidate that is listed although below the threshold
    interrupted: Literal["frameshift", "stop"] | None = None  # for a piece of a BrokenGene
    recodings: tuple[Recoding, ...] = ()
    locus_tag: str | None = field(default=None, compare=False)

    biotype: ClassVar[str] = "protein_coding"
    is_spliced: ClassVar[bool] = False
    number: ClassVar[int] = 1  # it has no other isoform

    @property
    def transcripts(self) -> "tuple[Gene, ...]":
        """A candidate below the threshold has none."""
        return (self,) if self.called else ()

    coding_transcripts = transcripts

    @property
    def name(self) -> str:
        """Of the protein."""
        return self.id

    @property
    def type(self) -> str:
        """A candidate below the threshold is an ORF, so that no reader counts it as a gene."""
        return "CDS" if self.called else "ORF"

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end

    @property
    def parts(self) -> tuple[Part, ...]:
        return (Part("CDS", self.start, self.end, 0, self.probability),)

    @property
    def coding_spans(self) -> list[tuple[int, int]]:
        return [(self.start, self.end)]

    @property
    def facts(self) -> Attributes:
        return {"interrupted": self.interrupted} if self.interrupted else {}

    def take_locus_tag(self, tags: Iterator[str], rename: bool) -> None:
        """With `rename`, the tag also becomes the `id`."""
        self.locus_tag = next(tags)
        if rename:
            self.id = self.locus_tag


class Break(NamedTuple):
    """Where a gene's reading frame is interrupted."""

    position: int  # the likeliest place of a frameshift, or the leftmost base of a stop codon
    kind: Literal["frameshift", "stop"]
    probability: float
    programmed: bool = False  # the ribosome shifts frame here, as in prfB, so the gene works


@dataclass(slots=True)
class BrokenGene:
    """One gene that frameshifts or stop codons have cut into pieces."""

    id: str
    contig: str
    start: int  # of the whole gene, which holds every piece and every break
    end: int  # past the contig's length when the gene crosses the origin, as a break may be
    strand: int
    pieces: tuple[Gene, ...]  # one or more, left to right; a stretch without a start is no piece
    breaks: tuple[Break, ...]
    probability: float  # that this is one gene, and broken
    protein: str  # joined, with X at each break that is not programmed
    partial_left: bool = False
    partial_right: bool = False

    type: ClassVar[str] = "gene"

    @property
    def is_programmed(self) -> bool:
        """Whether the ribosome passes every break, so that the gene works."""
        return bool(self.breaks) and all(each.programmed for each in self.breaks)

    @property
    def biotype(self) -> str:
        return "protein_coding" if self.is_programmed else "pseudogene"

    @property
    def transcripts(self) -> tuple[Gene, ...]:
        return self.pieces

    coding_transcripts = transcripts

    @property
    def locus_tag(self) -> str | None:
        return self.pieces[0].locus_tag

    def take_locus_tag(self, tags: Iterator[str], rename: bool) -> None:
        """Each piece is a protein with a tag of its own, and the gene shares the first's."""
        for piece in self.pieces:
            piece.take_locus_tag(tags, rename)
        if rename:
            self.id = self.pieces[0].id
