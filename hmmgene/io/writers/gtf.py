"""Genes as GTF 2.2, whose CDS rows leave out the stop codon."""

import re
from collections.abc import Iterator

from hmmgene.features import Annotation, AnyTranscript, Part, whole_exons
from hmmgene.io.writers.layout import STRANDS, by_contig, coding_parts, escaper, score_column

_CODON = 3
_UTRS = "five_prime_UTR", "three_prime_UTR"

_escape = escaper(re.compile(r'[\x00-\x1f\x7f%;"\\]'))

Row = tuple[str, int, int, int | None, float | None]  # as a Part, with more types


def format_gtf(annotation: Annotation) -> str:
    lines = []
    for contig, _, _, features in by_contig(annotation):
        for gene in features:
            for transcript in gene.transcripts:
                names = f'gene_id "{_escape(gene.id)}"; transcript_id "{_escape(transcript.name)}";'
                strand = STRANDS[gene.strand]
                lines += [
                    f"{contig}\thmmgene\t{kind}\t{start + 1}\t{end}\t{score_column(probability)}\t"
                    f"{strand}\t{'.' if phase is None else phase}\t{names}\n"
                    for kind, start, end, phase, probability in _rows(transcript)
                ]
    return "".join(lines)


def _rows(transcript: AnyTranscript) -> Iterator[Row]:
    yield "transcript", *transcript.span, None, transcript.probability
    yield from whole_exons(transcript)
    coding = coding_parts(transcript)
    length = sum(part.end - part.start for part in coding)
    no_start, no_stop = (transcript.partial_left, transcript.partial_right)[:: transcript.strand]
    stop = length if no_stop else length - _CODON
    spans = {
        "start_codon": (0, 0 if no_start else _CODON),
        "CDS": (0, stop),
        "stop_codon": (stop, length),
    }
    for kind, (first, last) in spans.items():
        yield from sorted(_pieces(kind, coding, transcript.strand, first, last))
    yield from (part for part in transcript.parts if part.type in _UTRS)


def _pieces(kind: str, coding: list[Part], strand: int, first: int, last: int) -> Iterator[Row]:
    """Where bases `first` to `last` of the spliced sequence lie, since a codon can be split."""
    done = 0
    for part in coding:
        size = part.end - part.start
        skip, stop = max(first - done, 0), min(last - done, size)
        if skip < stop:
            start = part.start + skip if strand > 0 else part.end - stop
            phase = ((part.phase or 0) - skip) % _CODON
            yield kind, start, start + stop - skip, phase, part.probability
        done += size
