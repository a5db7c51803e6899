"""Features as GFF3 1.26."""

import re
from collections.abc import Iterator
from typing import Any

from hmmgene.features import Annotation, Gene, Region, Transcript
from hmmgene.io.writers.layout import STRANDS, by_contig, escaper, partial_flags

HEADER = "##gff-version 3\n"

escape_contig = escaper(re.compile(r"[^a-zA-Z0-9.:^*$@!+_?|-]"))
escape_value = escaper(re.compile(r"[\x00-\x1f\x7f%;=&,]"))


def format_gff3(annotation: Annotation) -> str:
    rows: list[str] = []
    for name, length, circular, features in by_contig(annotation):
        contig = escape_contig(name)
        rows.append(f"##sequence-region {contig} 1 {length}\n")
        if circular and features and isinstance(features[0], Gene):
            rows.append(
                f"{contig}\thmmgene\tregion\t1\t{length}\t.\t.\t.\t"
                f"ID={escape_value(name)}:1..{length};Is_circular=true\n"
            )
        for feature in features:
            if isinstance(feature, Gene):
                rows.append(_gene_row(contig, feature))
            elif isinstance(feature, Transcript):
                rows += _transcript_rows(contig, feature)
            else:
                rows.append(_region_row(contig, feature))
    return "".join(rows)


def _gene_row(contig: str, gene: Gene) -> str:
    """A candidate below the threshold is an ORF, so that no reader counts it as a gene."""
    kind, phase = ("CDS", "0") if gene.called else ("ORF", ".")
    extra = ""
    if gene.rbs_motif:
        extra += f";rbs_motif={gene.rbs_motif}"
    if gene.rbs_spacer is not None:
        extra += f";rbs_spacer={gene.rbs_spacer}"
    if gene.alternative_starts:
        extra += ";alternative_starts=" + ",".join(
            f"{start.position + (gene.strand > 0)}:{start.codon}:{start.probability:.4f}"
            for start in gene.alternative_starts
        )
    return (
        f"{contig}\thmmgene\t{kind}\t{gene.start + 1}\t{gene.end}\t{gene.probability:.4f}\t"
        f"{STRANDS[gene.strand]}\t{phase}\tID={escape_value(gene.id)};"
        f"partial={partial_flags(gene)};start_type={gene.start_codon or 'Edge'};"
        f"start_probability={gene.start_probability:.4f};transl_table={gene.genetic_code};"
        f"coding_score={gene.coding_score:.2f};start_score={gene.start_score:.2f}{extra}\n"
    )


def _transcript_rows(contig: str, transcript: Transcript) -> Iterator[str]:
    gene, strand = escape_value(transcript.id), STRANDS[transcript.strand]
    source = f"{contig}\thmmgene"
    span = f"{transcript.start + 1}\t{transcript.end}\t{transcript.probability:.4f}\t{strand}\t."
    partial = f"partial={partial_flags(transcript)}"
    yield f"{source}\tgene\t{span}\tID={gene};{partial}\n"
    yield f"{source}\tmRNA\t{span}\tID={gene}.t1;Parent={gene};{partial}\n"
    coding = f"ID={gene}.t1.cds;Parent={gene}.t1;transl_table={transcript.genetic_code}"
    for exon in transcript.exons:
        span = f"{exon.start + 1}\t{exon.end}\t{exon.probability:.4f}\t{strand}"
        yield f"{source}\texon\t{span}\t.\tParent={gene}.t1\n"
        yield f"{source}\tCDS\t{span}\t{exon.phase}\t{coding}\n"
    yield "###\n"


def _region_row(contig: str, region: Region) -> str:
    name = f";Name={escape_value(region.name)}" if region.name else ""
    extra = "".join(
        f";{key}={_value(value)}" for key, value in region.attributes.items() if value != ""
    )
    return (
        f"{contig}\thmmgene\t{region.type}\t{region.start + 1}\t{region.end}\t"
        f"{region.probability:.4f}\t.\t.\tID={escape_value(region.id)}{name}{extra}\n"
    )


def _value(value: Any) -> str:
    return escape_value(value) if isinstance(value, str) else str(round(value, 4))
