"""Features as GFF3 1.26."""

import re
from collections.abc import Callable
from operator import attrgetter

from hmmgene.features import Annotation, AnyTranscript, Feature, whole_exons
from hmmgene.io.writers.gff3_attributes import gene_attributes, own_attributes
from hmmgene.io.writers.layout import STRANDS, by_contig, escaper, partial_flags, score_column

HEADER = "##gff-version 3\n"

escape_contig = escaper(re.compile(r"[^a-zA-Z0-9.:^*$@!+_?|-]"))
escape_id = escaper(re.compile(r"[\x00-\x1e\x7f%;=&,]"))  # all but layout.TAG_MARK

Escape = Callable[[str], str]


def format_gff3(annotation: Annotation) -> str:
    rows: list[str] = []
    for name, length, circular, features in by_contig(annotation):
        contig = escape_contig(name)
        # An ID is the contig's name and a plain ending, so most need no escaping.
        escape: Escape = str if contig == name else escape_id
        rows.append(f"##sequence-region {contig} 1 {length}\n")
        if circular and any(feature.strand or feature.end > length for feature in features):
            rows.append(
                f"{contig}\thmmgene\tregion\t1\t{length}\t.\t.\t.\t"
                f"ID={escape(name)}:1..{length};Is_circular=true\n"
            )
        opening = f"{contig}\thmmgene\t"
        for feature in features:
            if feature.transcripts:
                rows += _gene_rows(opening, feature, escape)
            else:
                rows.append(_lone_row(opening, feature, escape))
    return "".join(rows)


def _lone_row(opening: str, feature: Feature, escape: Escape) -> str:
    """A region, or a candidate below the threshold."""
    partial = f";partial={partial_flags(feature)}" if feature.strand else ""
    return (
        f"{opening}{feature.type}\t{feature.start + 1}\t{feature.end}\t"
        f"{feature.probability:.4f}\t{STRANDS[feature.strand]}\t.\t"
        f"ID={escape(feature.id)}{partial}{own_attributes(feature)}\n"
    )


def _gene_rows(opening: str, gene: Feature, escape: Escape) -> list[str]:
    """The gene, then each transcript with its parts."""
    transcripts, strand = gene.transcripts, STRANDS[gene.strand]
    # A gene that is its own transcript leaves its name to that row.
    gene_id = escape(f"{gene.id}.gene" if gene.id == transcripts[0].name else gene.id)
    rows = [
        f"{opening}gene\t{gene.start + 1}\t{gene.end}\t{gene.probability:.4f}\t{strand}\t.\t"
        f"ID={gene_id};partial={partial_flags(gene)};locus_tag={gene.locus_tag};"
        f"gene_biotype={gene.biotype}{gene_attributes(gene)}\n"
    ]
    for transcript in transcripts:
        name, kind = escape(transcript.name), transcript.type
        start, end = transcript.span
        phase = "0" if kind == "CDS" else "."
        rows.append(
            f"{opening}{kind}\t{start + 1}\t{end}\t{transcript.probability:.4f}\t{strand}\t"
            f"{phase}\tID={name};Parent={gene_id};partial={partial_flags(transcript)};"
            f"locus_tag={transcript.locus_tag}{own_attributes(transcript)}\n"
        )
        if transcript.is_spliced:
            rows += _part_rows(opening, transcript, name)
    if transcripts[0].is_spliced:
        rows.append("###\n")
    return rows


def _part_rows(opening: str, transcript: AnyTranscript, name: str) -> list[str]:
    """Each exon, followed by the CDS and UTRs that it holds."""
    parent, strand = f"Parent={name}", STRANDS[transcript.strand]
    coding = f"ID={name}.cds;{parent};transl_table={transcript.genetic_code}"
    contents = [part for part in transcript.parts if part.type != "exon"]
    parts = sorted([*whole_exons(transcript), *contents], key=attrgetter("start"))
    return [
        f"{opening}{kind}\t{start + 1}\t{end}\t{score_column(probability)}\t{strand}\t"
        + (f".\t{parent}\n" if phase is None else f"{phase}\t{coding}\n")
        for kind, start, end, phase, probability in parts
    ]
