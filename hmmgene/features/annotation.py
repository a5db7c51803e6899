"""An annotator's result for a batch of contigs: its features and its posterior tracks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hmmgene.features.kinds import Feature
from hmmgene.sequence.dna import Contigs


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
    features: Sequence[Feature]  # in the order of the contigs, then by start
    tracks: dict[str, Track]  # keyed by the file's infix: "coding.forward", "cpg", a state
    # In place of `tracks` that would not fit in memory: consecutive pieces, made on demand.
    track_pieces: Iterable[TrackPiece] = ()
    # One for each contig. Without them, every contig has the kind that the mode names.
    contig_kinds: Sequence[ContigKind] | None = None
    # Further counts for the summary, which adds up the batches'.
    counts: Mapping[str, int] = field(default_factory=dict)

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
