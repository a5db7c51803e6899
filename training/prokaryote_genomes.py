"""The genomes that the stored prokaryote model learns from, and their labels."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.prokaryote.candidates.orfs import Candidates
from hmmgene.compute.arrays import Flags, Indices
from hmmgene.io.annotations.genes import read_annotation
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.layout import Layout

# For manifests that name no domain
_ARCHAEA = (
    *("Acidianus", "Aeropyrum", "Archaeoglobus", "Bathyarchaeota", "Halobacterium"),
    *("Methanoplasma", "Methanosarcina", "Nitrosopumilus", "Thermococcus"),
)
# These share so many genes with Escherichia that they are left out with it. A phage or a plasmid
# counts as of its host's genus.
_WITH_ESCHERICHIA = ("Enterobacteria", "Shigella", "Yersinia")
_SMALLEST = 150_000  # bases that a genome needs to train itself well
_MOBILE = ("phage", "plasmid")
_POSITION_BITS = 40


class Spans(NamedTuple):
    """Genes as positions in a genome's `bases`."""

    left: Indices
    right: Indices
    reverse: Flags

    def take(self, index: Indices | Flags) -> "Spans":
        return Spans(self.left[index], self.right[index], self.reverse[index])

    def holding(self, others: "Spans") -> Indices:
        """For each of `others`: the gene that holds its last codon in frame, or else -1."""

        def by_frame(position: Indices, reverse: Flags) -> Indices:
            return ((position % 3 + 3 * reverse) << _POSITION_BITS) + position

        if not len(self.left):
            return np.full(len(others.left), -1)
        firsts = by_frame(self.left, self.reverse)
        order = np.argsort(firsts)
        codon = by_frame(np.where(others.reverse, others.left, others.right - 3), others.reverse)
        gene = order[np.searchsorted(firsts[order], codon, "right") - 1]
        offset = codon - firsts[gene]
        return np.where((offset >= 0) & (offset < (self.right - self.left)[gene]), gene, -1)

    def matching(self, others: "Spans") -> Flags:
        """Which of `others` have both ends of a gene."""
        gene = self.holding(others)
        left, right = np.append(self.left, -1)[gene], np.append(self.right, -1)[gene]
        return (left == others.left) & (right == others.right)


NO_SPANS = Spans(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.bool_))


@dataclass(frozen=True)
class Genome:
    name: str
    genus: str
    archaeal: bool
    mobile: bool  # a phage or a plasmid
    modern: bool  # annotated by NCBI's PGAP, whose habits the model should follow
    code: int | None  # None if the manifest gives none
    contigs: Contigs
    origins: Indices  # of each contig, among the positions that the labels use
    genes: Spans  # empty if the genome has no annotation
    verified: Spans  # genes whose starts were found by experiment
    unclear: Flags  # for each position: in a pseudogene or a spliced gene

    @property
    def annotated(self) -> bool:
        return len(self.genes.left) > 0

    def spans(self, layout: Layout, found: Candidates) -> Spans:
        """Candidates in a layout of `contigs`, among the positions that the labels use."""
        left, right, reverse = found.forward_span(layout)
        shift = (layout.shift + self.origins[layout.contig])[found.piece]
        return Spans(left + shift, right + shift, reverse)

    def fragments(self, length: int, total: int) -> "Genome":
        """Evenly spread contigs of this length, with about `total` bases in all."""
        step = max(length, len(self.contigs.bases) * length // total)
        bounds = zip(self.contigs.offsets[:-1], self.contigs.offsets[1:], strict=True)
        origins = np.concatenate([np.arange(start, end - length, step) for start, end in bounds])
        pieces = [self.contigs.bases[origin : origin + length] for origin in origins]
        contigs = Contigs.from_arrays([""] * len(pieces), pieces)
        return replace(self, contigs=contigs, origins=origins)


def chimera(host: Genome, stretches: Sequence[tuple[Genome, int, int]]) -> Genome:
    """One contig made of stretches of genomes. Genes that are cut become unclear."""
    bases, unclear, genes, position = [], [], [], 0
    for genome, start, end in stretches:
        touching = genome.genes.take((genome.genes.left < end) & (genome.genes.right > start))
        is_whole = (touching.left >= start) & (touching.right <= end)
        bases.append(genome.contigs.bases[start:end])
        unclear.append(genome.unclear[start:end].copy())
        for left, right, _ in zip(*touching.take(~is_whole), strict=True):
            unclear[-1][max(left - start, 0) : right - start] = True
        left, right, reverse = touching.take(is_whole)
        genes.append((left + position - start, right + position - start, reverse))
        position += end - start
    return replace(
        host,
        contigs=Contigs.from_arrays([""], [np.concatenate(bases)]),
        origins=np.zeros(1, np.int64),
        genes=Spans._make(map(np.concatenate, zip(*genes, strict=True))),
        verified=NO_SPANS,
        unclear=np.concatenate(unclear),
    )


def read_genomes(folders: Iterable[Path]) -> list[Genome]:
    """The genomes, and the annotated phages and plasmids, in each folder's manifest.tsv."""
    genomes = []
    for folder in folders:
        with (folder / "manifest.tsv").open() as manifest:
            for row in csv.DictReader(manifest, delimiter="\t"):
                if row.get("kind", "genome") in ("genome", *_MOBILE):
                    genomes.append(_read(folder / row["name"], row))
    return [g for g in genomes if (g.annotated if g.mobile else len(g.contigs.bases) > _SMALLEST)]


def genus_of(row: dict[str, str]) -> str:
    """From a row of a manifest."""
    words = row.get("organism", row["name"].replace("_", " ")).removeprefix("Candidatus ").split()
    genus = words[0].capitalize()
    return "Escherichia" if genus in _WITH_ESCHERICHIA else genus


def _read(folder: Path, row: dict[str, str]) -> Genome:
    fasta = folder / "genome.fa.gz" if folder.is_dir() else folder.with_name(f"{folder.name}.fa.gz")
    contigs = Contigs.join(open_sequences(fasta).batches())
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
        lefts, rights, reverse = np.array(rows, np.int64).reshape(-1, 3).T
        return Spans(lefts, rights, reverse > 0)

    domain = row.get("domain", row.get("lineage", "")).lower()
    return Genome(
        name=f"{folder.parent.name}/{folder.name}",
        genus=genus_of(row),
        archaeal=domain.startswith("archaea") or genus_of(row) in _ARCHAEA,
        mobile=row.get("kind") in _MOBILE,
        modern="PGAP" in row.get("annotation", "").replace("not PGAP", ""),
        code=int(row["genetic_code"]) if "genetic_code" in row else None,
        contigs=contigs,
        origins=contigs.offsets[:-1],
        genes=intact(folder / "reference.gff3.gz"),
        verified=intact(folder / "verified_starts.gff3.gz"),
        unclear=unclear,
    )
