"""Proteins and coding sequences as FASTA, with headers that readers of Prodigal's can parse."""

from collections.abc import Iterator

from hmmgene.features import Annotation, BrokenGene, Gene, Transcript, of_kind
from hmmgene.io.writers.gff3 import escape_id
from hmmgene.io.writers.layout import partial_flags


def format_proteins(annotation: Annotation) -> str:
    return "".join([f"{_header(t.name, t)}\n{t.protein}\n" for t in _coding(annotation)])


def format_nucleotides(annotation: Annotation) -> str:
    return "".join([f"{_header(t.name, t)}\n{t.nucleotides}\n" for t in _coding(annotation)])


def format_joined_proteins(annotation: Annotation) -> str:
    """The whole protein of each broken gene."""
    broken = of_kind(BrokenGene, annotation.features)
    return "".join([f"{_header(gene.id, gene)}\n{gene.protein}\n" for gene in broken])


def _coding(annotation: Annotation) -> Iterator[Gene | Transcript]:
    return (each for feature in annotation.features for each in feature.coding_transcripts)


def _header(name: str, gene: Gene | Transcript | BrokenGene) -> str:
    return (
        f">{name} # {gene.start + 1} # {gene.end} # {gene.strand} # ID={escape_id(name)};"
        f"partial={partial_flags(gene)};probability={gene.probability:.4f}"
    )
