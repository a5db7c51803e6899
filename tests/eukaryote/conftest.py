"""A simulated genome, whose genes are known exactly."""

import gzip
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from Bio.Seq import reverse_complement

import hmmgene
from hmmgene.sequence.genetic_codes import CODONS, genetic_code


@dataclass
class Genome:
    bases: str
    genes: list  # of (strand, exon spans from left to right)

    def gff3(self, genes=None, contig="chr"):
        rows = ["##gff-version 3"]
        for number, (strand, exons) in enumerate(self.genes if genes is None else genes):
            sign, before = "+" if strand == 1 else "-", 0
            for start, end in exons[::strand]:
                place = f"{start + 1}\t{end}\t.\t{sign}\t{-before % 3}"
                rows.append(f"{contig}\tsimulated\tCDS\t{place}\tParent=t{number}")
                before += end - start
        return "\n".join(rows) + "\n"

    def f1(self, transcripts):
        called = {(t.strand, tuple(exon[:2] for exon in t.exons)) for t in transcripts}
        return 2 * len(called & set(self.genes)) / (len(called) + len(self.genes))


def _simulate(genes, seed, code=1, longest=520):
    rng, is_stop = np.random.default_rng(seed), genetic_code(code).is_stop[:64]
    usage = np.random.default_rng(0).gamma(1.5, size=64) * ~is_stop
    usage[genetic_code(1).is_stop[:64] & ~is_stop] = 4

    def noncoding(length):
        return "".join(rng.choice(list("ACGT"), length, p=[0.32, 0.18, 0.18, 0.32]))

    def motif(consensus):
        return "".join(b if b.isupper() or rng.random() < 0.8 else noncoding(1) for b in consensus)

    bases, found = noncoding(600), []
    for _ in range(genes):
        codons = "".join(rng.choice(CODONS, rng.integers(120, longest), p=usage / usage.sum()))
        coding = "ATG" + codons + rng.choice(np.array(CODONS)[is_stop])
        places = np.arange(30, len(coding) - 30, 40)
        cuts = [0, *np.sort(rng.choice(places, rng.integers(4), replace=False)), len(coding)]
        text, exons = motif("caaaaa"), []
        for start, end in pairwise(cuts):
            if start:
                text += (
                    motif("GCAAGT" if rng.random() < 0.08 else "GTaagt")
                    + noncoding(rng.integers(25, 90))
                    + motif("tactaac")
                )
                text += noncoding(8) + motif("ttttttcAG")
            exons.append((len(text), len(text) + int(end - start)))
            text += coding[start:end]
        strand = int(rng.choice([1, -1]))
        if strand == -1:
            text = reverse_complement(text)
            exons = [(len(text) - end, len(text) - start) for start, end in exons[::-1]]
        found.append((strand, tuple((len(bases) + a, len(bases) + b) for a, b in exons)))
        bases += text + noncoding(rng.integers(200, 1200))
    return Genome(bases.upper(), found)


@pytest.fixture(scope="session")
def simulate():
    return _simulate


@pytest.fixture(scope="session")
def arabidopsis_dna():
    """400 kb that no stored model has learned from."""
    path = Path(__file__).parents[1] / "pinned" / "data" / "arabidopsis.fna.gz"
    return "".join(gzip.decompress(path.read_bytes()).decode().splitlines()[1:])


@pytest.fixture(scope="session")
def training_genome():
    return _simulate(150, seed=1)


@pytest.fixture(scope="session")
def genome():
    return _simulate(60, seed=2)


@pytest.fixture(scope="session")
def train(tmp_path_factory):
    """Train on bases and an annotation's text; gives the model file and the report."""

    def run(bases, annotation=None, **options):
        folder = tmp_path_factory.mktemp("training")
        (folder / "genome.fa").write_text(f">chr\n{bases}\n")
        if annotation is not None:
            options["annotation"] = folder / "genes.gff3"
            options["annotation"].write_text(annotation)
        model = folder / "model.npz"
        return model, hmmgene.train(folder / "genome.fa", model, mode="eukaryote", **options)

    return run


@pytest.fixture(scope="session")
def trained(train, training_genome):
    return train(training_genome.bases, training_genome.gff3(), threads=1)


@pytest.fixture(scope="session")
def find(trained):
    def run(source, **options):
        return hmmgene.find_genes(source, **{"mode": "eukaryote", "model": trained[0], **options})

    return run
