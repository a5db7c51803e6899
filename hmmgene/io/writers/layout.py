"""What the writers of features share."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter

from hmmgene.features import Annotation, Feature, Gene, Transcript

STRANDS = {1: "+", -1: "-"}


def by_contig(annotation: Annotation) -> Iterator[tuple[str, int, bool, Sequence[Feature]]]:
    """Every contig's name, length, circularity and features."""
    groups = {name: list(rows) for name, rows in groupby(annotation.features, attrgetter("contig"))}
    contigs = annotation.contigs
    found = (groups.get(name, ()) for name in contigs.names)
    lengths, circular = contigs.lengths.tolist(), contigs.circular.tolist()
    return zip(contigs.names, lengths, circular, found, strict=True)


def is_called(feature: Feature) -> bool:
    return not isinstance(feature, Gene) or feature.called


def partial_flags(gene: Gene | Transcript) -> str:
    """Prodigal's notation: a digit for the left end and one for the right, 1 if it is open."""
    return ("00", "01", "10", "11")[2 * gene.partial_left + gene.partial_right]


def escaper(reserved: re.Pattern[str]) -> Callable[[str], str]:
    """A function that percent-encodes the reserved characters."""

    def percent_encoded(match: re.Match[str]) -> str:
        return "".join(f"%{byte:02X}" for byte in match[0].encode())

    return partial(reserved.sub, percent_encoded)
