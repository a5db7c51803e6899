"""What the writers of features share."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby, repeat
from operator import attrgetter
from typing import NamedTuple

from hmmgene._version import __version__
from hmmgene.features import Annotation, AnyTranscript, BrokenGene, Feature, Part, Region

STRANDS = {1: "+", -1: "-", 0: "."}
PRODUCT = "hypothetical protein"  # naming proteins is a job for other programs
INFERENCE = f"ab initio prediction:hmmgene:{__version__}"
# Encloses a locus tag that has no final number yet. As it is white space, no contig's name has
# it, and the escaping of IDs leaves it alone.
TAG_MARK = "\x1f"


class Sample(NamedTuple):
    """What some formats need to know about the sample as a whole."""

    mode: str | None = None  # of `hmmgene genes`, once auto mode has chosen
    genetic_code: int | None = None  # None if each contig has its own
    organism: str | None = None


def by_contig(annotation: Annotation) -> Iterator[tuple[str, int, bool, Sequence[Feature]]]:
    """Every contig's name, length, circularity and features."""
    groups = {name: list(rows) for name, rows in groupby(annotation.features, attrgetter("contig"))}
    contigs = annotation.contigs
    found = map(groups.get, contigs.names, repeat(()))
    lengths, circular = contigs.lengths.tolist(), contigs.circular.tolist()
    return zip(contigs.names, lengths, circular, found, strict=True)


def leaves(features: Iterable[Feature]) -> list[AnyTranscript | Region]:
    """For formats without rows for genes: every transcript, and every region."""
    found: list[AnyTranscript | Region] = []
    for feature in features:
        if isinstance(feature, Region):
            found.append(feature)
        else:
            found += feature.transcripts
    return found


def partial_flags(gene: Feature | AnyTranscript) -> str:
    """Prodigal's notation: a digit for the left end and one for the right, 1 if it is open."""
    return ("00", "01", "10", "11")[2 * gene.partial_left + gene.partial_right]


def break_list(gene: BrokenGene) -> str:
    """Each break as position:kind:probability, with the position counted from 1."""
    return ",".join(
        f"{position + 1}:{'programmed' if programmed else kind}:{probability:.4f}"
        for position, kind, probability, programmed in gene.breaks
    )


def score_column(probability: float | None) -> str:
    """Column 6 of GFF3 and GTF."""
    return "." if probability is None else f"{probability:.4f}"


def coding_parts(transcript: AnyTranscript) -> list[Part]:
    """From the 5' end to the 3' end. An RNA gene has none."""
    return [part for part in transcript.parts if part.type == "CDS"][:: transcript.strand]


def within_contig(start: int, end: int, length: int) -> list[tuple[int, int]]:
    """A span as it is or, if it crosses the origin, as the part before and the part after."""
    if end <= length:
        return [(start, end)]
    if start >= length:
        return [(start - length, end - length)]
    return [(start, length), (0, end - length)]


def escaper(reserved: re.Pattern[str]) -> Callable[[str], str]:
    """A function that percent-encodes the reserved characters."""

    def percent_encoded(match: re.Match[str]) -> str:
        return "".join(f"%{byte:02X}" for byte in match[0].encode())

    return partial(reserved.sub, percent_encoded)
