"""Proteins and coding sequences as FASTA, with headers that readers of Prodigal's can parse."""

from collections.abc import Iterator
from typing import Any

from hmmgene.features import Annotation, Gene, Transcript
from hmmgene.io.writers.gff3 import escape_value
from hmmgene.io.writers.layout import is_called, partial_flags


def format_proteins(annotation: Annotation) -> str:
    return "".join([f"{_header(gene)}\n{gene.protein}\n" for gene in _genes(annotation)])


def format_nucleotides(annotation: Annotation) -> str:
    return "".join([f"{_header(gene)}\n{gene.nucleotides}\n" for gene in _genes(annotation)])


def _genes(annotation: Annotation) -> Iterator[Any]:
    return filter(is_called, annotation.features)


def _header(gene: Gene | Transcript) -> str:
    name = gene.id if isinstance(gene, Gene) else f"{gene.id}.t1"
    return (
        f">{name} # {gene.start + 1} # {gene.end} # {gene.strand} # ID={escape_value(name)};"
        f"partial={partial_flags(gene)};probability={gene.probability:.4f}"
    )
