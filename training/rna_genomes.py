"""The genomes that the RNA model learns from, with their annotated RNAs where they have any."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hmmgene.io.annotations.gff_rows import GffRows, attribute
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.sequence.dna import Bases, Contigs, reverse_complement

KINDS = {"tRNA": "trna", "rRNA": "rrna", "tmRNA": "tmrna", "CRISPR": "crispr"}


class Label(NamedTuple):
    kind: str
    contig: str
    start: int
    end: int
    strand: int
    product: str


@dataclass
class Genome:
    name: str
    genus: str
    contigs: Contigs
    labels: list[Label]
    is_archaeon: bool  # known only for those with labels
    lists_all_kinds: bool  # older annotations leave tmRNAs and CRISPR arrays out

    def bases_of(self, label: Label) -> Bases:
        bases = self.contigs[self.contigs.names.index(label.contig)][label.start : label.end]
        return reverse_complement(bases) if label.strand < 0 else bases


def read_genomes(folders: Sequence[Path]) -> Iterator[Genome]:
    """Each folder has a manifest.tsv, and NAME/genome.fa.gz or NAME.fa.gz for each of its rows."""
    for folder in folders:
        with (folder / "manifest.tsv").open() as manifest:
            rows = list(csv.DictReader(manifest, delimiter="\t"))
        for row in rows:
            if row.get("kind", "genome") == "genome":
                yield _read_genome(folder / row["name"], row)


def _read_genome(path: Path, row: dict[str, str]) -> Genome:
    fasta = path / "genome.fa.gz" if path.is_dir() else path.with_suffix(".fa.gz")
    organism = row.get("organism", row["name"]).removeprefix("Candidatus ")
    labels = []
    if "tRNA" in row:
        for gene in GffRows(path / "reference.gff3.gz", wanted=KINDS.__contains__):
            product = attribute(gene.attributes, "product") or ""
            place = gene.contig, gene.start, gene.end, gene.strand
            labels.append(Label(KINDS[gene.type], *place, product))
    annotation = row.get("annotation", "")
    return Genome(
        name=f"{path.parent.name}/{path.name}",
        genus=organism.replace("_", " ").split()[0].lower(),
        contigs=Contigs.join(open_sequences(fasta).batches()),
        labels=labels,
        is_archaeon=row.get("lineage", "").startswith("Archaea"),
        lists_all_kinds="PGAP" in annotation and "not PGAP" not in annotation,
    )
