"""Features as GFF3 1.26."""

import re
from collections.abc import Callable, Sequence
from operator import attrgetter

from hmmgene.features import Annotation, AnyTranscript, Feature, whole_exons
from hmmgene.io.writers.gff3_attributes import OF_GENE_ROW, OF_LONE_ROW, OF_TRANSCRIPT_ROW
from hmmgene.io.writers.layout import STRANDS, by_contig, escaper, partial_flags, score_column

HEADER = "##gff-version 3\n"

escape_contig = escaper(re.compile(r"[^a-zA-Z0-9.:^*$@!+_?|-]"))
escape_id = escaper(re.compile(r"[\x00-\x1e\x7f%;=&,]"))  # all but layout.TAG_MARK

Escape = Callable[[str], str]


def format_gff3(annotation: Annotation) -> str:
    # An ID is its contig's name and a plain ending, so in most batches none needs escaping.
    names = "".join(annotation.contigs.names)
    is_plain = escape_contig(names) == names
    escape: Escape = str if is_plain else escape_id
    rows: list[str] = []
    for name, length, circular, features in by_contig(annotation):
        contig = name if is_plain else escape_contig(name)
        rows.append(f"##sequence-region {contig} 1 {length}\n")
        if circular and any(feature.strand or feature.end > length for feature in features):
            rows.append(
                f"{contig}\thmmgene\tregion\t1\t{length}\t.\t.\t.\t"
                f"ID={escape(name)}:1..{length};Is_circular=true\n"
            )
        for feature in features:
            if transcripts := feature.transcripts:
                rows.append(_gene_rows(contig, feature, transcripts, escape))
            else:  # a region, or a candidate below the threshold
                rows.append(
                    f"{contig}\thmmgene\t{feature.type}\t{feature.start + 1}\t{feature.end}\t"
                    f"{feature.probability:.4f}\t{STRANDS[feature.strand]}\t.\t"
                    f"ID={escape(feature.id)}{OF_LONE_ROW[type(feature)](feature)}\n"
                )
    return "".join(rows)


def _gene_rows(
    contig: str, gene: Feature, transcripts: Sequence[AnyTranscript], escape: Escape
) -> str:
    """The gene, then each transcript with its parts."""
    gene_id = escape(gene.id)
    if gene.id == transcripts[0].name:  # that row keeps the name
        gene_id += ".gene"
    place, status = _shared_text(gene, gene.start, gene.end)
    rows = (
        f"{contig}\thmmgene\tgene\t{place}\t.\tID={gene_id};{status};"
        f"gene_biotype={gene.biotype}{OF_GENE_ROW[type(gene)](gene)}\n"
    )
    for transcript in transcripts:
        if transcript is not gene:
            place, status = _shared_text(transcript, *transcript.span)
        name, kind, parent = escape(transcript.name), transcript.type, gene_id
        if kind == "CDS" and len(transcripts) > 1:
            # Readers take CDS rows with one parent for exons. gffread even crashes if they overlap.
            parent = f"{name}.piece"
            rows += f"{contig}\thmmgene\ttranscript\t{place}\t.\tID={parent};Parent={gene_id}\n"
        rows += (
            f"{contig}\thmmgene\t{kind}\t{place}\t{'0' if kind == 'CDS' else '.'}\tID={name};"
            f"Parent={parent};{status}{OF_TRANSCRIPT_ROW[type(transcript)](transcript)}\n"
        )
        if transcript.is_spliced:
            rows += "".join(_part_rows(contig, transcript, name))
    return f"{rows}###\n" if transcript.is_spliced else rows


def _shared_text(shown: Feature | AnyTranscript, start: int, end: int) -> tuple[str, str]:
    """Columns 4 to 7, and the attributes that genes and transcripts both have."""
    return (
        f"{start + 1}\t{end}\t{shown.probability:.4f}\t{STRANDS[shown.strand]}",
        f"partial={partial_flags(shown)};locus_tag={shown.locus_tag}",
    )


def _part_rows(contig: str, transcript: AnyTranscript, name: str) -> list[str]:
    """Each exon, followed by the CDS and UTRs that it holds."""
    parent, strand = f"Parent={name}", STRANDS[transcript.strand]
    coding = f"ID={name}.cds;{parent};transl_table={transcript.genetic_code}"
    contents = [part for part in transcript.parts if part.type != "exon"]
    parts = sorted([*whole_exons(transcript), *contents], key=attrgetter("start"))
    return [
        f"{contig}\thmmgene\t{kind}\t{start + 1}\t{end}\t{score_column(probability)}\t{strand}\t"
        + (f".\t{parent}\n" if phase is None else f"{phase}\t{coding}\n")
        for kind, start, end, phase, probability in parts
    ]
