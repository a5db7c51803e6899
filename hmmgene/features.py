"""What annotators find. Coordinates are 0-based and half-open, on the forward strand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hmmgene.sequence.dna import Contigs

# Further facts about a feature. Writers show them as GFF3 attributes, in this order.
Attributes = dict[str, int | float | str]


class Span(NamedTuple):
    start: int
    end: int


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
    strand: int
    pieces: tuple[Gene, ...]  # left to right on either strand
    breaks: tuple[Break, ...]
    probability: float  # that this is one gene, and broken
    protein: str  # joined, with X at each break

    @property
    def start(self) -> int:
        return self.pieces[0].start

    @property
    def end(self) -> int:
        return self.pieces[-1].end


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


@dataclass(slots=True)
class SplicedGene:
    """A eukaryote's protein-coding gene, which spans all of its transcripts."""

    transcripts: tuple[Transcript, ...]  # likeliest first
    attributes: Attributes = field(default_factory=dict)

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


@dataclass(slots=True)
class RnaGene:
    """A gene whose product is a tRNA, an rRNA or a tmRNA."""

    id: str
    contig: str
    start: int
    end: int  # past the contig's length when the gene crosses the origin
    strand: int
    type: Literal["tRNA", "rRNA", "tmRNA"]
    product: str  # such as "tRNA-Ala" or "16S ribosomal RNA"
    probability: float
    partial_left: bool = False
    partial_right: bool = False
    introns: tuple[Span, ...] = ()
    anticodon: str | None = None  # as DNA, such as "TGC"
    anticodon_spans: tuple[Span, ...] = ()  # two if an intron divides it
    attributes: Attributes = field(default_factory=dict)


@dataclass(slots=True)
class Region:
    """A stretch without a strand: a CpG island, a CRISPR array, or a run of one state."""

    id: str
    contig: str
    start: int
    end: int
    type: str  # a Sequence Ontology term
    probability: float
    name: str | None = None
    attributes: Attributes = field(default_factory=dict)


Feature = Gene | Transcript | Region


class Track(NamedTuple):
    """Runs of one posterior probability: sorted, disjoint and each inside one contig.

    Coordinates index `Contigs.bases`. Bases that no run covers have probability 0.
    """

    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    values: NDArray[np.float32]


TRACK_STEPS = 100  # annotators round tracks to 1 / TRACK_STEPS, which makes the runs long


class TrackPiece(NamedTuple):
    """Every track from `start` to `end` of `Contigs.bases`, in the coordinates of the batch."""

    start: int
    end: int
    tracks: dict[str, Track]


@dataclass
class Annotation:
    """An annotator's result for one batch of contigs."""

    contigs: Contigs
    features: Sequence[Feature]  # in the order of the contigs, then by start
    tracks: dict[str, Track]  # keyed by the file's infix: "coding.forward", "cpg", a state
    # In place of `tracks` that would not fit in memory: consecutive pieces, made on demand.
    track_pieces: Iterable[TrackPiece] = ()

    def pieces(self) -> Iterable[TrackPiece]:
        """The tracks, whichever way they were given."""
        return self.track_pieces or [TrackPiece(0, len(self.contigs.bases), self.tracks)]


class Annotator(Protocol):
    """A model that is ready for one sample.

    A contig's result depends on that contig and the model alone, never on its neighbours in
    the batch or on the thread count, so a sample can be split over jobs.
    """

    def annotate(self, contigs: Contigs, *, tracks: bool, threads: int) -> Annotation: ...

    def model_bytes(self) -> bytes:
        """A model file that, given as the `model` option, makes exactly these calls."""
        ...

    def summary(self) -> dict[str, Any]:
        """For the JSON summary: at least `model` and `genetic_code` (None if it has none)."""
        ...


class Trained(NamedTuple):
    """What `hmmgene train` gets from a task."""

    model_bytes: bytes
    report: dict[str, Any]  # plain JSON values, shown to the user
