"""Genes as GTF 2.2, whose CDS rows leave out the stop codon."""

import re
from collections.abc import Iterator

from hmmgene.features import Annotation, AnyTranscript, Feature, Part, whole_exons
from hmmgene.io.writers.layout import STRANDS, by_contig, coding_parts, escaper, score_column

_CODON = 3
_UTR_TYPES = {"five_prime_UTR": "5UTR", "three_prime_UTR": "3UTR"}

_escape = escaper(re.compile(r'[\x00-\x1e\x7f%;"\\]'))  # all but layout.TAG_MARK

Row = tuple[str, int, int, int | None, float | None]  # type, start, end, phase and probability


def format_gtf(annotation: Annotation) -> str:
    return "".join(
        [
            line
            for _, length, _, features in by_contig(annotation)
            for gene in features
            for transcript in gene.transcripts
            for line in _transcript_lines(gene, transcript, length)
        ]
    )


def _transcript_lines(gene: Feature, transcript: AnyTranscript, contig_length: int) -> list[str]:
    """A transcript across the origin becomes two of the same gene, each inside the contig.

    GTF has no circles: a reader would refuse an end past the contig, and would take the two
    sides of one transcript for exons in the wrong order.
    """
    rows = list(_rows(transcript))
    if transcript.end <= contig_length:
        return _lines(gene, transcript, transcript.name, rows)
    before = _cut(rows, 0, contig_length, transcript.strand)
    beyond = _cut(rows, contig_length, transcript.end, transcript.strand)
    return [
        *_lines(gene, transcript, transcript.name, before),
        *_lines(gene, transcript, f"{transcript.name}.wrapped", beyond),
    ]


def _lines(gene: Feature, transcript: AnyTranscript, name: str, rows: list[Row]) -> list[str]:
    """The first of the rows is the transcript's own."""
    opening, strand = f"{gene.contig}\thmmgene\t", STRANDS[gene.strand]
    names = (
        f'gene_id "{_escape(gene.id)}"; transcript_id "{_escape(name)}"; '
        f'locus_tag "{transcript.locus_tag}"; gene_biotype "{gene.biotype}";'
    )
    facts = "".join(f' {key} "{_escape(str(value))}";' for key, value in transcript.facts.items())
    return [
        f"{opening}{kind}\t{start + 1}\t{end}\t{score_column(probability)}\t{strand}\t"
        f"{'.' if phase is None else phase}\t{names}{facts if kind == 'transcript' else ''}\n"
        for kind, start, end, phase, probability in rows
    ]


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
    for part in transcript.parts:
        if part.type in _UTR_TYPES:
            yield _UTR_TYPES[part.type], part.start, part.end, None, None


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


def _cut(rows: list[Row], left: int, right: int, strand: int) -> list[Row]:
    """What the rows have between `left` and `right`, with positions counted from `left`."""
    inside: list[Row] = []
    for kind, start, end, phase, probability in rows:
        first, last = max(start, left), min(end, right)
        if first < last:
            skipped = first - start if strand > 0 else end - last
            phase = None if phase is None else (phase - skipped) % _CODON
            inside.append((kind, first - left, last - left, phase, probability))
    return inside
