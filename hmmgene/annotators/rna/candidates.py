"""What every search hands back: a scored stretch of a two-strand layout."""

from typing import Any, NamedTuple

from hmmgene.features import Attributes, Span


class Candidate(NamedTuple):
    """Coordinates are those of the layout, so each gene reads from left to right."""

    kind: str  # as in `--features`
    model: str  # which calibration turns `evidence` into a probability
    evidence: dict[str, float]
    score: float  # bits; of two that overlap, the higher stands
    start: int
    end: int
    product: str = ""
    introns: tuple[Span, ...] = ()  # from 5' to 3'
    anticodon: tuple[int, ...] = ()  # the positions of its three bases
    lacks_5_prime: bool = False
    lacks_3_prime: bool = False
    attributes: Attributes | None = None
    repeats: tuple[int, ...] = ()  # of a CRISPR array: where each copy begins
    fold: Any = None  # how the search parsed it, which training learns from

    @property
    def exons(self) -> list[Span]:
        edges = [self.start, *(edge for intron in self.introns for edge in intron), self.end]
        return list(map(Span, edges[::2], edges[1::2]))
