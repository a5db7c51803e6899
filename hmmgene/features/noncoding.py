"""RNA genes, and regions that are no genes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from hmmgene.features.parts import Attributes, Part, Span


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
