"""GFF3 as Prokka lays it out, for pangenome programs such as Roary and Panaroo.

The file has three sections: every contig's length, the rows, and the sequence. Its readers cut
each CDS out of that sequence, and drop or refuse one that passes a contig's end or holds a stop
codon. So a contig is continued past the origin as far as a gene reaches, and a gene that reads
through stop codons is given by its longest stretch without one.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import singledispatch
from itertools import pairwise

import numpy as np

from hmmgene.features import Annotation, AnyTranscript, Feature, Gene, Region, RnaGene, Transcript
from hmmgene.io.writers.gff3 import escape_contig
from hmmgene.io.writers.gff3_attributes import listed
from hmmgene.io.writers.layout import INFERENCE, PRODUCT, STRANDS, by_contig, leaves, partial_flags
from hmmgene.io.writers.sequence_lines import format_fasta
from hmmgene.sequence.dna import Contigs

SEQUENCE_HEADER = "##FASTA\n"

Row = tuple[str, int, int, int | str, str]  # type, start, end, phase and further attributes


def format_lengths(annotation: Annotation) -> str:
    sizes = zip(annotation.contigs.names, _lengths(annotation), strict=True)
    return "".join([f"##sequence-region {escape_contig(name)} 1 {n}\n" for name, n in sizes])


def format_rows(annotation: Annotation) -> str:
    lines = []
    for name, _, _, features in by_contig(annotation):
        opening = f"{escape_contig(name)}\thmmgene\t"
        for shown in _shown(features):
            tag, score = shown.locus_tag, f"{shown.probability:.4f}"
            names = f"ID={tag};inference={INFERENCE};locus_tag={tag}" if tag else ""
            lines += [
                f"{opening}{kind}\t{start + 1}\t{end}\t{score}\t{STRANDS[shown.strand]}\t{phase}\t"
                f"{(names + more).lstrip(';')}\n"
                for kind, start, end, phase, more in _rows(shown)
            ]
    return "".join(lines)


def format_sequences(annotation: Annotation) -> str:
    contigs, lengths = annotation.contigs, _lengths(annotation)
    if sum(lengths) > len(contigs.bases):
        continued = [np.resize(*pair) for pair in zip(contigs, lengths, strict=True)]
        contigs = Contigs.from_arrays(contigs.names, continued)
    return format_fasta(contigs, list(map(escape_contig, contigs.names)))


def _lengths(annotation: Annotation) -> list[int]:
    """Of the contigs, each with what a feature needs beyond the origin."""
    return [
        max([length, *(each.end for each in _shown(features))]) if circular else length
        for _, length, circular, features in by_contig(annotation)
    ]


def _shown(features: Iterable[Feature]) -> list[AnyTranscript | Region]:
    """The layout has no rows for genes, and no place for a second isoform."""
    return [each for each in leaves(features) if getattr(each, "number", 1) == 1]


@singledispatch
def _rows(shown: AnyTranscript | Region) -> Iterator[Row]:
    raise TypeError(f"{shown!r} is neither a transcript nor a region")


@_rows.register
def _(region: Region) -> Iterator[Row]:
    yield region.type, region.start, region.end, ".", listed(region.attributes)


@_rows.register
def _(rna: RnaGene) -> Iterator[Row]:
    yield rna.type, rna.start, rna.end, ".", listed({"product": rna.product})


@_rows.register
def _(transcript: Transcript) -> Iterator[Row]:
    for exon in transcript.exons:
        yield "CDS", exon.start, exon.end, exon.phase, _coding_attributes(transcript)


@_rows.register
def _(gene: Gene) -> Iterator[Row]:
    if gene.recodings:
        gene = _longest_open_stretch(gene)
    interrupted = f";interrupted={gene.interrupted}" if gene.interrupted else ""
    yield "CDS", gene.start, gene.end, 0, _coding_attributes(gene) + interrupted


def _coding_attributes(gene: Gene | Transcript) -> str:
    return f";product={PRODUCT};partial={partial_flags(gene)};transl_table={gene.genetic_code}"


def _longest_open_stretch(gene: Gene) -> Gene:
    """Each recoded codon ends a stretch, as the stop codon that other programs take it for."""
    cuts = sorted(codon.start + (3 if gene.strand > 0 else 0) for codon in gene.recodings)
    start, end = max(pairwise([gene.start, *cuts, gene.end]), key=lambda span: span[1] - span[0])
    return replace(
        gene,
        start=start,
        end=end,
        partial_left=gene.partial_left or start > gene.start,
        partial_right=gene.partial_right or end < gene.end,
    )
