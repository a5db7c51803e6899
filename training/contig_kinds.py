"""Train the network that tells prokaryote contigs from eukaryote ones.

    python -m training.contig_kinds DATA CORPUS -o hmmgene/models/auto/kinds.npz

DATA is the benchmark data and CORPUS comes from `training.prokaryote_corpus`.
`benchmarks/auto.py` measures accuracy by leaving out one fold of the species at a time.
"""

import argparse
import csv
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.auto import sketch
from hmmgene.annotators.auto.model import KindModel
from hmmgene.annotators.auto.traits import Tables, contig_traits, spread_windows, trait_names
from hmmgene.compute.arrays import Flags, Indices, Weights
from hmmgene.compute.descent import descend, minibatches
from hmmgene.compute.networks import (
    InputScaling,
    NamedNetwork,
    Perceptron,
    logistic,
    stack_inputs,
)
from hmmgene.io.annotations.annotated_bases import coding_bases
from hmmgene.io.annotations.genes import read_annotation
from hmmgene.io.annotations.transcripts import CodingTranscript
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.sequence.dna import UNKNOWN, A, Bases, C, Contigs, G, T
from hmmgene.sequence.genetic_codes import (
    CODONS,
    NO_RESIDUE,
    UNKNOWN_CODON,
    codon_indices,
    genetic_code,
    residue_table,
)

# Close relatives share a fold, so that leaving a fold out leaves no near copy in.
EUKARYOTE_FOLDS = (
    ("human", "mouse", "cerevisiae"),
    ("aspergillus", "zymoseptoria", "elegans"),
    ("arabidopsis", "plasmodium"),
    ("drosophila", "daphnia", "pombe", "trypanosoma"),
)
FOLDS = len(EUKARYOTE_FOLDS)
PROKARYOTE_SETS = ("prokaryote", "refseq", "unannotated", "mobile")

_SHORTEST, _LONGEST = 250, 60_000  # pieces are drawn evenly on a log scale between these
_PIECES_OF_EUKARYOTE, _PIECES_OF_GENOME, _PIECES_OF_PHAGE = 2400, 300, 100
_EUKARYOTE_BASES = 12_000_000
_PHAGE_BASES = 400_000  # anything shorter is a phage, a plasmid or a tiny genome
_MEMBERS, _WIDTH, _STEPS, _BATCH = 3, 64, 6000, 256
_CODON_TRUST = 0.75  # the rest of a codon's score is that of its amino acid
_RESIDUES_OF_SPECIES = 500_000  # no one species may count for more
_INPUT_NOISE = 0.3  # in standard deviations; a new species differs from all known ones
# Some genomes read TGA or TAG as an amino acid, so a stretch may pass one at a price.
_STOP_SCORES = {"TAA": -1000.0, "TAG": -7.0, "TGA": -5.0}


class Source(NamedTuple):
    name: str
    folder: Path
    is_eukaryote: bool
    fold: int

    def contigs(self) -> Contigs:
        path = self.folder / "genome.fa.gz" if self.folder.is_dir() else f"{self.folder}.fa.gz"
        return Contigs.join(open_sequences(path).batches())

    def genes(self) -> list[CodingTranscript]:
        path = self.folder / "reference.gff3.gz"
        return read_annotation(path).transcripts if path.exists() else []


class Examples(NamedTuple):
    traits: Weights
    is_eukaryote: Flags


def prokaryote_sources(*folders: Path) -> Iterator[Source]:
    """A genus is in one fold, and so are the phages that are named after it."""
    for folder in folders:
        with open(folder / "manifest.tsv") as manifest:
            for row in csv.DictReader(manifest, delimiter="\t"):
                words = row.get("organism", row["name"]).lower().replace("_", " ").split()
                genus = words[words[0] == "candidatus"].replace("shigella", "escherichia")
                fold = zlib.crc32(genus.encode()) % FOLDS
                yield Source(row["name"], folder / row["name"], False, fold)


def eukaryote_sources(data: Path, part: str) -> Iterator[Source]:
    for fold, names in enumerate(EUKARYOTE_FOLDS):
        for name in names:
            if (folder := data / "eukaryote" / name / part).exists():
                yield Source(name, folder, True, fold)


def training_sources(data: Path, *corpora: Path) -> list[Source]:
    sets = [data / name for name in PROKARYOTE_SETS]
    return [*prokaryote_sources(*sets, *corpora), *eukaryote_sources(data, "train")]


class Usage(NamedTuple):
    """Of one annotated genome."""

    source: Source
    gc: float
    codons: Indices  # (65,)
    peptides: Indices  # (32, 32, 32)


def count_usage(sources: Sequence[Source]) -> Iterator[Usage]:
    for source in sources:
        genes = {gene.gene_id: gene for gene in source.genes() if not (gene.phase or gene.pseudo)}
        if not genes:
            continue
        contigs = source.contigs()
        by_name = dict(zip(contigs.names, contigs, strict=True))
        chosen = list(genes.values())[:: 1 if source.is_eukaryote else 2]
        codons = np.concatenate([codon_indices(coding_bases(g, by_name[g.contig])) for g in chosen])
        residues, size = residue_table(1)[codons], sketch.RESIDUE_CODES
        peptides = np.ravel_multi_index((residues[:-2], residues[1:-1], residues[2:]), [size] * 3)
        yield Usage(
            source,
            float(np.isin(contigs.bases[::16], (C, G)).mean()),
            np.bincount(codons, minlength=UNKNOWN_CODON + 1),
            np.bincount(peptides, minlength=sketch.PEPTIDES).reshape([size] * 3),
        )


def fit_peptide_scores(usages: Sequence[Usage]) -> Weights:
    """How much commoner each tripeptide is in eukaryotes, beyond what its residues explain.

    That excess hardly depends on GC content, which drives the use of single amino acids.
    """
    excess = {}
    for is_eukaryote in (False, True):
        seen, expected = np.ones((2, *[NO_RESIDUE] * 3))
        for usage in usages:
            if usage.source.is_eukaryote == is_eukaryote:
                counts = usage.peptides[:NO_RESIDUE, :NO_RESIDUE, :NO_RESIDUE]
                singles = counts.sum(axis=(1, 2)) / counts.sum()
                weight = min(1, _RESIDUES_OF_SPECIES / counts.sum())
                seen += weight * counts
                expected += weight * counts.sum() * np.einsum("a,b,c->abc", *[singles] * 3)
        excess[is_eukaryote] = np.log(seen / expected)
    scores = np.zeros([sketch.RESIDUE_CODES] * 3, np.float32)
    scores[:NO_RESIDUE, :NO_RESIDUE, :NO_RESIDUE] = excess[True] - excess[False]
    return scores.ravel()


def fit_codon_scores(usages: Sequence[Usage]) -> Weights:
    """Log-odds of each codon in prokaryote genes against random bases, for each GC class."""
    centres = np.append(sketch.GC_CLASS_EDGES - 0.02, sketch.GC_CLASS_EDGES[-1] + 0.02)
    counts = np.ones((len(centres), UNKNOWN_CODON + 1))
    for usage in usages:
        if not usage.source.is_eukaryote:
            nearness = np.exp(-0.5 * ((centres - usage.gc) / 0.03) ** 2)
            counts += np.outer(nearness, usage.codons / usage.codons.sum() ** 0.5) * 100
    in_genes = counts[:, :UNKNOWN_CODON] / counts[:, :UNKNOWN_CODON].sum(axis=1, keepdims=True)
    bases = np.column_stack([1 - centres, centres, centres, 1 - centres]) / 2
    random = np.einsum("ga,gb,gc->gabc", bases, bases, bases).reshape(in_genes.shape)
    # Species differ far more in their codons than in their amino acids, so the codons count less.
    residues = list(genetic_code(1).residues[:UNKNOWN_CODON])
    synonymous = np.equal.outer(residues, residues)
    by_residue = np.log((in_genes @ synonymous) / (random @ synonymous))
    scores = _CODON_TRUST * np.log(in_genes / random) + (1 - _CODON_TRUST) * by_residue
    for codon, score in _STOP_SCORES.items():
        scores[:, CODONS.index(codon)] = score
    return np.column_stack([scores, np.full(len(scores), _STOP_SCORES["TAA"])]).astype(np.float32)


def variants_of_eukaryote(
    source: Source, rng: np.random.Generator
) -> Iterator[tuple[Bases, float]]:
    """The sequence, and imitations of lineages that the data lacks, each with its weight.

    The imitations have no introns, shorter gaps between genes, or another GC content.
    """
    contigs = source.contigs()
    bases = contigs.bases[:_EUKARYOTE_BASES]
    offsets = dict(zip(contigs.names, contigs.offsets.tolist(), strict=False))
    is_intron, is_coding, is_fixed = np.zeros((3, len(contigs.bases)), np.bool_)
    for gene in source.genes():
        offset = offsets[gene.contig]
        is_intron[offset + gene.start : offset + gene.end] = True
        for start, end, phase, _ in gene.exons:
            is_coding[offset + start : offset + end] = True
            fixed = is_fixed[offset + start : offset + end][:: gene.strand]
            fixed[phase % 3 :: 3] = fixed[(phase + 1) % 3 :: 3] = True
            if (start, end) == gene.exons[:: gene.strand][-1][:2]:
                fixed[-3:] = True
    is_intron, is_coding, is_fixed = (a[: len(bases)] for a in (is_intron, is_coding, is_fixed))
    yield bases, 1.0
    is_kept = is_coding | ~is_intron
    yield bases[is_kept], 0.3
    # A transition at a third position nearly always keeps the amino acid.
    to_strong, to_weak = np.array([[G, C, G, C, UNKNOWN], [A, T, A, T, UNKNOWN]], np.uint8)
    for transitions, in_genes, elsewhere, weight in (
        (to_strong, 0.63, 0.315, 0.3),
        (to_weak, 0.0, 0.21, 0.1),
    ):
        is_changed = ~is_fixed & (rng.random(len(bases)) < np.where(is_coding, in_genes, elsewhere))
        shifted = np.where(is_changed, transitions[bases], bases)
        yield (shifted[is_kept] if rng.random() < 0.5 else shifted), weight


def piece_traits(bases: Bases, starts: Indices, ends: Indices, tables: Tables) -> Weights:
    windows = spread_windows(bases, starts, ends, _LONGEST // sketch.LONGEST_WINDOW)
    return stack_inputs(contig_traits(windows, tables), trait_names())


def random_pieces(size: int, count: int, rng: np.random.Generator) -> tuple[Indices, Indices]:
    lengths = np.exp(rng.uniform(np.log(_SHORTEST), np.log(min(_LONGEST, size)), count))
    starts = (rng.random(count) * (size - lengths)).astype(np.int64)
    return starts, starts + lengths.astype(np.int64)


def make_examples(sources: Sequence[Source], tables: Tables) -> Examples:
    rng, parts = np.random.default_rng(0), []
    for source in sources:
        if source.is_eukaryote:
            variants = [
                (bases, round(weight * _PIECES_OF_EUKARYOTE))
                for bases, weight in variants_of_eukaryote(source, rng)
            ]
        else:
            bases = source.contigs().bases
            variants = [
                (bases, _PIECES_OF_PHAGE if len(bases) < _PHAGE_BASES else _PIECES_OF_GENOME)
            ]
        for bases, count in variants:
            bases = bases[bases < UNKNOWN]
            traits = piece_traits(bases, *random_pieces(len(bases), count, rng), tables)
            parts.append(Examples(traits, np.full(count, source.is_eukaryote)))
    return Examples._make(map(np.concatenate, zip(*parts, strict=True)))


def fit_network(examples: Examples) -> NamedNetwork:
    """Both kinds weigh the same, so the output is a log-likelihood ratio."""
    scaling = InputScaling(examples.traits, least_spread=0.01)
    inputs, labels = scaling(examples.traits), examples.is_eukaryote
    weight = 1 / np.bincount(labels)[labels.astype(int)]

    def member(rng: np.random.Generator) -> Perceptron:
        network = Perceptron.random(inputs.shape[1], _WIDTH, rng)
        noise = rng.normal(0, _INPUT_NOISE, (8 * _BATCH, inputs.shape[1])).astype(np.float32)

        def gradients(rows: Indices) -> Perceptron:
            first = rng.integers(len(noise) - _BATCH)
            seen = inputs[rows] + noise[first : first + _BATCH]
            return network.gradients(seen, logistic(network(seen)) - labels[rows])[0]

        batches = minibatches(len(labels), _BATCH, rng, weight)
        descend(network, gradients, batches, steps=_STEPS, rate=0.005, decay=0.1)
        return network

    mean = Perceptron.mean([member(np.random.default_rng(seed)) for seed in range(_MEMBERS)])
    return NamedNetwork(trait_names(), scaling.absorbed(mean))


def fit_model(sources: Sequence[Source]) -> KindModel:
    usages = list(count_usage(sources))
    tables = Tables(fit_codon_scores(usages), fit_peptide_scores(usages))
    return KindModel(tables, fit_network(make_examples(sources, tables)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()
    sources = training_sources(arguments.data / "data", arguments.corpus)
    arguments.output.write_bytes(fit_model(sources).to_bytes())


if __name__ == "__main__":
    main()
