"""Rebuild the two example models of `hmmgene segment`.

    python training/segment_examples.py DATA

DATA holds data/prokaryote/ (annotated genomes) and data/cpg/hg19_chr20/
(GRCh37 chromosome 20, Genome Reference Consortium, with the UCSC Genome Browser's CpG islands).
"""

import argparse
from pathlib import Path

import numpy as np

from hmmgene.annotators.segment.model import EXAMPLES
from hmmgene.compute.arrays import Floats
from hmmgene.hmm import HMM, Categorical, DnaContext
from hmmgene.hmm.files import Document
from hmmgene.io.annotations.bed_rows import read_bed
from hmmgene.io.annotations.genes import read_annotation
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.sequence.dna import UNKNOWN, Bases, Contigs

GENOMES = "saureus", "mmazei", "bsubtilis", "ecoli", "apernix"  # from 33% to 56% GC


def read_genome(folder: Path) -> Bases:
    return Contigs.join(open_sequences(folder / "genome.fa.gz").batches())[0]


def rounded(rows: Floats, digits: int) -> Floats:
    """Short enough to read, and still summing to one."""
    short = rows.round(digits)
    largest = np.arange(rows.shape[-1]) == rows.argmax(axis=-1, keepdims=True)
    return np.asarray((short + largest * (1 - short.sum(axis=-1, keepdims=True))).round(digits))


def readable(model: HMM) -> HMM:
    return model.replace(
        start=rounded(model.stationary(), 6), transitions=rounded(model.transitions, 7)
    )


def codon_positions(folder: Path, size: int, edges: Floats) -> np.ma.MaskedArray:
    path = np.zeros(size, np.int8)
    for gene in read_annotation(folder / "reference.gff3.gz").transcripts:
        stretch = path[gene.start : gene.end]
        if len(gene.exons) == 1 and not gene.pseudo and len(stretch) % 3 == 0:
            stretch[:] = np.tile([1, 2, 3] if gene.strand > 0 else [6, 5, 4], len(stretch) // 3)
    # A gene that overlaps the one before leaves a jump between frames, which is left unlabelled.
    jumps = np.flatnonzero(edges[path[:-1], path[1:]] == 0)
    unsure = np.zeros(size, np.bool_)
    unsure[(jumps[:, None] + np.arange(-6, 7)).clip(0, size - 1)] = True
    return np.ma.masked_array(path, unsure)


def coding_model(data: Path) -> Document:
    names = ["noncoding", *(f"{side}_{n}" for side in ("forward", "reverse") for n in (1, 2, 3))]
    edges = np.zeros((7, 7))
    edges[[0, 0, 0, 1, 2, 3, 3, 6, 5, 4, 4], [0, 1, 6, 2, 3, 1, 0, 5, 4, 6, 0]] = 1
    genomes = {name: read_genome(data / name) for name in GENOMES}
    labels = [codon_positions(data / name, len(bases), edges) for name, bases in genomes.items()]
    moves = edges / edges.sum(axis=1, keepdims=True)
    blank = HMM(np.full(7, 1 / 7), moves, DnaContext.uniform(7, 2), names)
    model = blank.fit(list(genomes.values()), 3, labels=labels, pseudocount=1)
    assert isinstance(model.emission, DnaContext)
    model = readable(model).replace(emission=DnaContext(rounded(model.emission.probabilities, 6)))
    notes = {name: {"label": "coding"} for name in names[1:]}
    text = "Non-coding, or a codon position on either strand. Fitted to five prokaryote genomes."
    return Document(model, text, notes)


def island_model(folder: Path) -> Document:
    bases = read_genome(folder)
    path = bases + 4
    for start, end in read_bed(folder / "ucsc.bed")["chr20"]:
        path[start:end] = bases[start:end]
    names = [base + sign for sign in "+-" for base in "ACGT"]
    emission = Categorical(np.tile(np.eye(4), (2, 1)), "ACGT")
    cuts = np.flatnonzero(np.diff(bases == UNKNOWN)) + 1
    pieces = zip(np.split(bases, cuts), np.split(path, cuts), strict=True)
    sequences, labels = zip(*(piece for piece in pieces if piece[0][0] != UNKNOWN), strict=True)
    model = HMM.from_labels(emission, sequences, labels, names, pseudocount=1)
    island, rest = {"label": "island", "type": "CpG_island"}, {"label": "background"}
    notes = {name: island if "+" in name else rest for name in names}
    text = "Each base inside (+) or outside (-) an island. Counted on UCSC's islands of hg19 chr20."
    return Document(readable(model), text, notes)


def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild the example models of `segment`.")
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data / "data"
    (EXAMPLES / "coding.toml").write_text(coding_model(data / "prokaryote").to_text())
    (EXAMPLES / "cpg8.toml").write_text(island_model(data / "cpg" / "hg19_chr20").to_text())


if __name__ == "__main__":
    main()
