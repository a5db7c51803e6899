"""Spliced genes as GTF 2.2, whose CDS rows leave out the stop codon."""

import re
from collections.abc import Iterator

from hmmgene.features import Annotation, Transcript
from hmmgene.io.writers.layout import STRANDS, escaper

_escape = escaper(re.compile(r'[\x00-\x1f\x7f%;"\\]'))


def format_gtf(annotation: Annotation) -> str:
    transcripts = (each for each in annotation.features if isinstance(each, Transcript))
    return "".join(row for transcript in transcripts for row in _rows(transcript))


def _rows(transcript: Transcript) -> Iterator[str]:
    gene, strand = _escape(transcript.id), STRANDS[transcript.strand]
    names = f'gene_id "{gene}"; transcript_id "{gene}.t1";'

    def row(kind: str, start: int, end: int, probability: float, phase: int | str = ".") -> str:
        place = f"{start + 1}\t{end}\t{probability:.4f}\t{strand}\t{phase}"
        return f"{transcript.contig}\thmmgene\t{kind}\t{place}\t{names}\n"

    yield row("transcript", transcript.start, transcript.end, transcript.probability)
    for exon in transcript.exons:
        yield row("exon", exon.start, exon.end, exon.probability)
    length = sum(exon.end - exon.start for exon in transcript.exons)
    no_start, no_stop = (transcript.partial_left, transcript.partial_right)[:: transcript.strand]
    stop = length if no_stop else length - 3
    spans = {
        "start_codon": (0, 0 if no_start else 3),
        "CDS": (0, stop),
        "stop_codon": (stop, length),
    }
    for kind, (first, last) in spans.items():
        for piece in sorted(_pieces(transcript, first, last)):
            yield row(kind, *piece)


def _pieces(transcript: Transcript, first: int, last: int) -> Iterator[tuple[int, int, float, int]]:
    """Where bases `first` to `last` of the spliced sequence lie, since a codon can be split."""
    done = 0
    for exon in transcript.exons[:: transcript.strand]:
        size = exon.end - exon.start
        skip, stop = max(first - done, 0), min(last - done, size)
        if skip < stop:
            start = exon.start + skip if transcript.strand > 0 else exon.end - stop
            yield start, start + stop - skip, exon.probability, (exon.phase - skip) % 3
        done += size
