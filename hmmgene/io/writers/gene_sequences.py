"""Proteins and coding sequences as FASTA, with headers that readers of Prodigal's can parse."""

from collections.abc import Sequence

from hmmgene.features import Annotation, BrokenGene, Gene, Transcript, of_kind
from hmmgene.io.writers.gff3 import escape_id
from hmmgene.io.writers.layout import partial_flags


def format_proteins(annotation: Annotation) -> str:
    genes = _coding(annotation)
    return _fasta(genes, [gene.name for gene in genes], [gene.protein for gene in genes])


def format_nucleotides(annotation: Annotation) -> str:
    genes = _coding(annotation)
    return _fasta(genes, [gene.name for gene in genes], [gene.nucleotides for gene in genes])


def format_joined_proteins(annotation: Annotation) -> str:
    """The whole protein of each broken gene."""
    genes = of_kind(BrokenGene, annotation.features)
    return _fasta(genes, [gene.id for gene in genes], [gene.protein for gene in genes])


def _coding(annotation: Annotation) -> list[Gene | Transcript]:
    return [each for feature in annotation.features for each in feature.coding_transcripts]


def _fasta(
    genes: Sequence[Gene | Transcript | BrokenGene], names: list[str], sequences: list[str]
) -> str:
    ids = escape_id(" ".join(names)).split(" ") if names else []  # one search serves them all
    return "".join(
        [
            f">{name} # {gene.start + 1} # {gene.end} # {gene.strand} # ID={id};"
            f"partial={partial_flags(gene)};probability={gene.probability:.4f}\n{letters}\n"
            for gene, name, id, letters in zip(genes, names, ids, sequences, strict=True)
        ]
    )
