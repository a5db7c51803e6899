"""What annotators find. Coordinates are 0-based and half-open, on the forward strand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hmmgene.dna import Contigs


class Start(NamedTuple):
    """A start codon that a gene might have instead of the chosen one."""

    position: int  # the gene's `start` (forward strand) or `end` (reverse) if it began here
    codon: str
    probability: float


@dataclass(slots=True)
class Gene:
    """A gene without introns, in whole codons, stop codon included."""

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


class Exon(NamedTuple):
    """The coding part of an exon."""

    start: int
    end: int
    phase: int  # as in GFF3
    probability: float  # that both ends are right


@dataclass(slots=True)
class Transcript:
    """A spliced gene's coding sequence, stop codon included."""

    id: str  # of the gene; the mRNA and the protein are f"{id}.t1"
    contig: str
    strand: int
    exons: tuple[Exon, ...]  # left to right on either strand
    probability: float  # that every exon is right
    partial_left: bool
    partial_right: bool
    genetic_code: int
    nucleotides: str  # whole codons only
    protein: str

    @property
    def start(self) -> int:
        return self.exons[0].start

    @property
    def end(self) -> int:
        return self.exons[-1].end


@dataclass(slots=True)
class Region:
    """A stretch without a strand: a CpG island, or a run of one state."""

    id: str
    contig: str
    start: int
    end: int
    type: str  # a Sequence Ontology term
    probability: float
    name: str | None = None
    attributes: dict[str, int | float | str] = field(default_factory=dict)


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
