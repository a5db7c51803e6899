"""Which function writes which output."""

from collections.abc import Callable
from typing import NamedTuple

from hmmgene.features import Annotation
from hmmgene.io.writers import bed, contig_table, gene_sequences, gff3, gtf, prokka
from hmmgene.io.writers.insdc import flat_files, submission
from hmmgene.io.writers.layout import Sample

Formatter = Callable[[Annotation, Sample], str]


class Section(NamedTuple):
    """A stretch of a file: its header, then the text of every batch in turn."""

    format: Formatter
    header: str = ""


def _for_any_sample(format: Callable[[Annotation], str]) -> Formatter:
    return lambda annotation, _: format(annotation)


def _format_bed(annotation: Annotation, sample: Sample) -> str:
    return bed.format_bed(annotation, blocks=sample.mode == "eukaryote")


SECTIONS: dict[str, list[Section]] = {
    "gff3": [Section(_for_any_sample(gff3.format_gff3), gff3.HEADER)],
    "gtf": [Section(_for_any_sample(gtf.format_gtf))],
    "bed": [Section(_format_bed)],
    "proteins": [Section(_for_any_sample(gene_sequences.format_proteins))],
    "nucleotides": [Section(_for_any_sample(gene_sequences.format_nucleotides))],
    "joined": [Section(_for_any_sample(gene_sequences.format_joined_proteins))],
    "contigs": [Section(contig_table.format_contig_table, contig_table.HEADER)],
    "genbank": [Section(flat_files.format_genbank)],
    "embl": [Section(flat_files.format_embl)],
    "tbl": [Section(_for_any_sample(submission.format_table))],
    "fsa": [Section(submission.format_sequences)],
    "prokka": [
        Section(_for_any_sample(prokka.format_lengths), gff3.HEADER),
        Section(_for_any_sample(prokka.format_rows)),
        Section(_for_any_sample(prokka.format_sequences), prokka.SEQUENCE_HEADER),
    ],
}
