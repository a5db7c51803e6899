"""What annotators find. Coordinates are 0-based and half-open, on the forward strand.

Every kind of feature has one shape: feature → `transcripts` → `parts`.

    Feature       Its transcripts                 Their parts
    Gene          itself                          one CDS
    BrokenGene    its pieces, which are Genes     one CDS each
    SplicedGene   its isoforms                    CDS and UTRs
    RnaGene       itself                          exons
    Region        none

Features and transcripts all have `id`, `type`, `contig`, `start`, `end`, `strand`, `probability`,
`partial_left`, `partial_right` and `locus_tag`. A feature also has `biotype`, and lists the
transcripts that have a protein as `coding_transcripts`. A transcript also has `name`, `number`,
`span`, `genetic_code`, `is_spliced` and `facts`, which every format shows if it has room.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from hmmgene.sequence.dna import Contigs

# Further facts about a feature. Writers show them as GFF3 attributes, in this order.
Attributes = dict[str, int | float | str]

_UTR_TYPES: tuple[Literal["five_prime_UTR", "three_prime_UTR"], ...] = (
    "five_prime_UTR",
    "three_prime_UTR",
)


class Span(NamedTuple):
    start: int
    end: int


class Part(NamedTuple):
    """A stretch of a transcript that no intron divides."""

    type: Literal["CDS", "five_prime_UTR", "three_prime_UTR", "exon"]
    start: int
    end: int
    phase: int | None = None  # of a CDS, as in GFF3
    probability: float | None = None  # of a CDS, that both ends are right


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
    recodings: ClassVar[tuple[Recoding, ...]] = ()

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
    locus_tag: str | None = field(default=None, compare=False)

    coding_transcripts: ClassVar[tuple[()]] = ()
    genetic_code: ClassVar[None] = None
    number: ClassVar[int] = 1

    @property
    def biotype(self) -> str:
        return self.type

    @property
    def transcripts(self) -> "tuple[RnaGene, ...]":
        return (self,)

    @property
    def name(self) -> str:
        return self.id

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end

    @property
    def is_spliced(self) -> bool:
        return bool(self.introns)

    @property
    def facts(self) -> Attributes:
        anticodon = {"anticodon": self.anticodon} if self.anticodon else {}
        return {"product": self.product, **anticodon, **self.attributes}

    @property
    def parts(self) -> tuple[Part, ...]:
        """Left to right."""
        edges = [self.start, *(edge for intron in self.introns for edge in intron), self.end]
        return tuple(Part("exon", *span) for span in zip(edges[::2], edges[1::2], strict=True))

    def take_locus_tag(self, tags: Iterator[str], rename: bool) -> None:
        """With `rename`, the tag also becomes the `id`."""
        self.locus_tag = next(tags)
        if rename:
            self.id = self.locus_tag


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

    strand: ClassVar[int] = 0
    partial_left: ClassVar[bool] = False
    partial_right: ClassVar[bool] = False
    biotype: ClassVar[None] = None
    locus_tag: ClassVar[None] = None
    transcripts: ClassVar[tuple[()]] = ()
    coding_transcripts: ClassVar[tuple[()]] = ()

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end


AnyGene = Gene | BrokenGene | SplicedGene | RnaGene
Feature = AnyGene | Region
AnyTranscript = Gene | Transcript | RnaGene
Kind = TypeVar("Kind")


def of_kind(kind: type[Kind], features: Iterable[object]) -> list[Kind]:
    """The features, or transcripts, of one class."""
    return [feature for feature in features if isinstance(feature, kind)]


def called_genes(features: Iterable[Feature]) -> list[AnyGene]:
    """Genes of every kind, without regions and without candidates below the threshold."""
    return cast(list[AnyGene], [feature for feature in features if feature.transcripts])


def coding_genes(features: Iterable[Feature]) -> list[Gene | Transcript]:
    """Each called Gene, pieces of broken genes too, and each spliced gene's likeliest isoform."""
    return [each for feature in features for each in feature.coding_transcripts if each.number == 1]


def whole_exons(transcript: AnyTranscript) -> list[Part]:
    """The parts, with those that touch joined. An exon has the probability of its CDS."""
    exons: list[Part] = []
    for _, start, end, _, probability in transcript.parts:
        if exons and exons[-1].end == start:
            before = exons.pop()
            start = before.start
            probability = before.probability if probability is None else probability
        exons.append(Part("exon", start, end, None, probability))
    return exons


class ContigKind(NamedTuple):
    """What a contig is taken to be, for `{sample}.contigs.tsv` and the summary."""

    kind: Literal["prokaryote", "eukaryote", "organelle", "unknown"]
    probability: float | None  # of that kind; None if the user's options settled it
    genetic_code: int | None  # None for that of the contig's genes, or else the sample's
    organelle: Literal["mitochondrion", "plastid"] | None = None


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
    features: Sequence[Any]  # each a Feature, in the order of the contigs, then by start
    tracks: dict[str, Track]  # keyed by the file's infix: "coding.forward", "cpg", a state
    # In place of `tracks` that would not fit in memory: consecutive pieces, made on demand.
    track_pieces: Iterable[TrackPiece] = ()
    # One for each contig. Without them, every contig has the kind that the mode names.
    contig_kinds: Sequence[ContigKind] | None = None
    # Further counts for the summary, which adds up the batches'.
    counts: Mapping[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.features and isinstance(self.features[0], Transcript):  # stands for its gene
            self.features = [
                SplicedGene((each,)) if isinstance(each, Transcript) else each
                for each in self.features
            ]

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
