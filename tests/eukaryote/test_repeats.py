import numpy as np
import pytest

import hmmgene
from hmmgene.annotators.eukaryote.sequence.layout import lay_out
from hmmgene.annotators.eukaryote.sequence.pieces import gap_free_pieces
from hmmgene.annotators.eukaryote.sequence.repeats import RepeatFinder, count_repeats
from hmmgene.sequence.dna import Contigs, encode, reverse_complement


def _random(rng, length):
    return rng.integers(4, size=length).astype(np.uint8)


@pytest.mark.parametrize("haplotypes", [1, 2, 4])
def test_diverged_copies_on_either_strand_are_repeats_and_nothing_else_is(haplotypes):
    rng = np.random.default_rng(0)
    element, parts = _random(rng, 1000), []
    for number in range(12):
        copy = np.where(rng.random(1000) < 0.03, _random(rng, 1000), element)
        parts += [_random(rng, 4000), reverse_complement(copy) if number % 2 else copy]
    contigs = Contigs.from_arrays(["chr"], [np.concatenate([*parts, encode("CAG" * 300)])])
    layout = lay_out(contigs, gap_free_pieces(contigs))
    hits = RepeatFinder(count_repeats([contigs.bases] * haplotypes))(layout)
    starts = layout.strands.starts[0] + 5000 * np.arange(12)
    assert hits.shares(starts + 4000, starts + 5000).min() > 0.9
    assert hits.shares(starts + 20, starts + 3980).max() == 0
    assert hits.shares(starts[-1:] + 5020, starts[-1:] + 5900) == 0


def test_genes_in_repeats_are_marked_and_not_learned(genome, simulate, write_fasta, train):
    copies, unique = genome.bases[:6000] * 8, simulate(70, seed=8)
    model, report = train(unique.bases + copies)
    fasta = write_fasta("g.fa", {"unique": unique.bases, "copies": copies})
    genes = hmmgene.find_genes(fasta, mode="eukaryote", model=model, threshold=0).features
    marked = [gene.contig for gene in genes if "repeat" in gene.attributes]
    assert len(marked) >= 8 and set(marked) == {"copies"}
    assert report["genes"] <= len(unique.genes) + 2
