"""The genomes that the stored prokaryote model learns from, and their labels."""

import csv
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.candidates.orfs import Candidates
from hmmgene.compute.arrays import Indices
from hmmgene.io.annotations.genes import read_annotation
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.layout import Layout

_ARCHAEA = ("Aeropyrum", "Halobacterium", "Methanosarcina", "Thermococcus")  # if no column says
_SMALLEST = 150_000  # bases that a genome needs to train itself well


class Spans(NamedTuple):
    """Genes as positions in a genome's `bases`."""

    left: Indices
    right: Indices
    reverse: NDArray[np.bool_]

    def holding(self, others: "Spans") -> Indices:
        """For each of `others`: the gene that holds its last codon in frame, or else -1."""

        def keys(position: Indices, reverse: NDArray[np.bool_]) -> Indices:
            return (position % 3 + 3 * reverse << 40) + position

        order = np.argsort(keys(self.left, self.reverse))
        codon = keys(np.where(others.reverse, others.left, others.right - 3), others.reverse)
        gene = order[np.searchsorted(keys(self.left, self.reverse)[order], codon, "right") - 1]
        first = keys(self.left, self.reverse)[gene]
        return np.where(
            (first <= codon) & (codon < first + (self.right - self.left)[gene]), gene, -1
        )

    def matching(self, others: "Spans") -> NDArray[np.bool_]:
        """Which of `others` have both ends of a gene."""
        if not len(self.left):
            return np.zeros(len(others.left), np.bool_)
        gene = self.holding(others)
        return (gene >= 0) & (self.left[gene] == others.left) & (self.right[gene] == others.right)


@dataclass(frozen=True)
class Genome:
    name: str
    archaeal: bool
    code: int
    contigs: Contigs
    origins: Indices  # of each contig, among the positions that the labels use
    genes: Spans  # empty if the genome has no annotation
    verified: Spans
    unclear: NDArray[np.bool_]  # for each base: in a pseudogene or a spliced gene

    @property
    def annotated(self) -> bool:
        return len(self.genes.left) > 0

    def spans(self, layout: Layout, found: Candidates) -> Spans:
        left, right, reverse = found.forward_span(layout)
        shift = (layout.shift + self.origins[layout.contig])[found.piece]
        return Spans(left + shift, right + shift, reverse)

    def fragments(self, length: int, total: int) -> "Genome":
        """Evenly spread contigs of this length, with about `total` bases in all."""
        step = max(length, len(self.contigs.bases) * length // total)
        ends = zip(self.contigs.offsets[:-1], self.contigs.offsets[1:], strict=True)
        origins = np.concatenate([np.arange(start, end - length, step) for start, end in ends])
        pieces = [self.contigs.bases[origin : origin + length] for origin in origins]
        return replace(
            self, contigs=Contigs.from_arrays([""] * len(pieces), pieces), origins=origins
        )


def read_genomes(folder: Path) -> list[Genome]:
    rows = (row for row in _manifest(folder) if row["kind"] != "phage")
    return [_read(folder, row) for row in rows if int(row["length"]) > _SMALLEST]


def read_annotated_phages(folder: Path) -> list[Genome]:
    rows = (row for row in _manifest(folder) if row["kind"] == "phage")
    return [_read(folder, row) for row in rows if int(row["genes"])]


def _manifest(folder: Path) -> list[dict[str, str]]:
    with (folder / "manifest.tsv").open() as manifest:
        return list(csv.DictReader(manifest, delimiter="\t"))


def _read(parent: Path, row: dict[str, str]) -> Genome:
    folder = parent / row["name"]
    contigs = Contigs.join(open_sequences(folder / "genome.fa.gz").batches())
    contigs = replace(contigs, circular=np.zeros(len(contigs), np.bool_))
    origin = dict(zip(contigs.names, contigs.offsets, strict=False))
    unclear = np.zeros(len(contigs.bases), np.bool_)

    def intact(path: Path) -> Spans:
        rows = []
        for gene in read_annotation(path).transcripts if path.exists() else ():
            left, right = origin[gene.contig] + gene.start, origin[gene.contig] + gene.end
            if gene.pseudo or len(gene.exons) > 1:
                unclear[left:right] = True
            else:
                rows.append((left, right, gene.strand < 0))
        left, right, reverse = np.array(rows, np.int64).reshape(-1, 3).T
        return Spans(left, right, reverse > 0)

    return Genome(
        folder.name,
        row.get("domain") == "archaea" or row["organism"].startswith(_ARCHAEA),
        int(row["genetic_code"]),
        contigs,
        contigs.offsets[:-1],
        intact(folder / "reference.gff3.gz"),
        intact(folder / "verified_starts.gff3.gz"),
        unclear,
    )
