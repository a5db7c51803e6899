"""What features of every kind are made of."""

from typing import Literal, NamedTuple

# Further facts about a feature. Writers show them as GFF3 attributes, in this order.
Attributes = dict[str, int | float | str]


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
