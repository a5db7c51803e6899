"""What a gene's call may depend on, and what it may not."""

from functools import partial

import numpy as np
import pytest
from Bio.Seq import reverse_complement

from hmmgene import find_genes
from hmmgene.annotators.prokaryote.mixtures import is_mixture
from hmmgene.features import Gene, RnaGene
from hmmgene.io.sequences.samples import open_sequences

proteins_of = partial(find_genes, mode="prokaryote", features="cds")


def described(genes):
    """Whichever strand each contig was given on."""
    return sorted((g.contig, g.nucleotides, round(g.probability, 5)) for g in genes)


@pytest.mark.parametrize("mode", ["prokaryote", "metagenome"])
@pytest.mark.parametrize("circular", [False, True])
def test_order_and_strand_change_nothing(bacterial_dna, records, mode, circular):
    rng = np.random.default_rng(0)
    cuts = np.sort(rng.integers(0, 450_000, 60))
    contigs = {f"c{i}": bacterial_dna[cuts[i] : cuts[i + 1]] for i in range(len(cuts) - 1)}
    turned = {name: reverse_complement(contigs[name]) for name in rng.permutation(list(contigs))}
    one, other = (
        proteins_of(records(**c), mode=mode, circular=circular) for c in (contigs, turned)
    )
    assert len(one) > 300
    assert described(one) == described(other)


def test_a_few_changed_bases_leave_the_other_genes_alone(bacterial_dna, genome_genes):
    bases, rng = list(bacterial_dna), np.random.default_rng(0)
    changed = rng.integers(len(bases), size=12)
    for position in changed:
        bases[position] = "ACGT"["ACGT".index(bases[position]) - 1]

    def untouched(genes):
        spans = {(gene.start, gene.end) for gene in genes}
        return {(a, b) for a, b in spans if not any((a - 300 < changed) & (changed < b + 300))}

    assert len(untouched(genome_genes) ^ untouched(proteins_of("".join(bases)))) <= 2


def test_a_foreign_contig_is_called_as_if_alone(bacterial_dna, gc_rich_dna, records, tmp_path):
    both = records(host=bacterial_dna[:400_000], plasmid=gc_rich_dna[:25_000])
    genes = proteins_of(both)
    alone = proteins_of(both[1:])
    assert len(alone) > 10
    assert [gene for gene in genes if gene.contig == "plasmid"] == list(alone)
    genes.save_model(tmp_path / "model")
    assert list(proteins_of(both, model=tmp_path / "model")) == list(genes)


def test_a_long_contig_of_a_metagenome_trains_itself(bacterial_dna, gc_rich_dna, records):
    both = records(long=bacterial_dna[:150_000], other=gc_rich_dna[:25_000])
    genes = proteins_of(both, mode="metagenome")
    assert [gene for gene in genes if gene.contig == "long"] == list(proteins_of(both[:1]))


def test_short_foreign_genes_are_found_inside_a_chromosome(bacterial_dna, gc_rich_dna):
    short = [g for g in proteins_of(gc_rich_dna) if g.end - g.start < 700 and g.probability > 0.9]
    islands = [gc_rich_dna[max(gene.start - 60, 0) : gene.end + 60] for gene in short]
    host = [bacterial_dna[start : start + 40_000] for start in range(0, 1_000_000, 40_000)]
    found = proteins_of("".join(a + b for a, b in zip(host, islands + [""] * 25, strict=False)))
    tails = {gene.protein[-20:] for gene in found}
    assert len(short) >= 3
    assert np.mean([gene.protein[-20:] in tails for gene in short[:25]]) > 0.8


@pytest.mark.parametrize("unit", ["GGAAT", "TTAGGG", "CAG", "GCTGAAGATCTG", "ATGGCA"])
@pytest.mark.parametrize("flank", [0, 3000, 100_000])
def test_a_satellite_has_no_genes(bacterial_dna, unit, flank):
    satellite = unit * 300
    genes = proteins_of(bacterial_dna[:flank] + satellite + bacterial_dna[flank : 2 * flank])
    for gene in genes:
        inside = min(gene.end, flank + len(satellite)) - max(gene.start, flank)
        assert inside < gene.end - gene.start - 200 or inside <= 30  # a real gene may hold it


def test_a_gene_with_a_repeated_domain_stays(bacterial_dna, genome_genes):
    gene = next(g for g in genome_genes[20:] if g.strand == 1 and g.end - g.start > 1200)
    middle = gene.start + 600
    dna = bacterial_dna[:middle] + "TCAGAT" * 150 + bacterial_dna[middle:90_000]
    assert gene.protein[:200] + "SD" * 150 + gene.protein[200:] in [
        g.protein for g in proteins_of(dna)
    ]


def test_rna_genes_join_the_result_and_push_proteins_out(bacterial_dna):
    features = find_genes(bacterial_dna, mode="prokaryote").features
    assert [each.start for each in features] == sorted(each.start for each in features)
    proteins = [gene for each in features for gene in each.coding_transcripts]
    assert [gene.id for gene in proteins] == [f"sequence_{n + 1}" for n in range(len(proteins))]
    rnas = [each for each in features if isinstance(each, RnaGene)]
    assert {each.type for each in rnas} == {"tRNA", "rRNA", "tmRNA"}
    for rna in rnas:
        assert max(min(g.end, rna.end) - max(g.start, rna.start) for g in proteins) < 60


@pytest.mark.parametrize(
    ("features", "types"), [("rrna", {"rRNA"}), ("cds,trna", {"CDS", "tRNA"}), ("cds", {"CDS"})]
)
def test_only_the_chosen_features_are_reported(bacterial_dna, features, types):
    found = find_genes(
        bacterial_dna[800_000:890_000], mode="prokaryote", features=features, tracks=True
    )
    assert {each.type for each in found.features if isinstance(each, Gene | RnaGene)} == types
    assert found.posterior(track="coding.forward").any() == ("CDS" in types)


def test_the_smallest_ribosomal_protein_is_found(genome_genes):
    assert any(len(gene.protein) < 50 and "RLYVIN" in gene.protein for gene in genome_genes)  # L36


def test_one_genome_is_told_from_a_mixture(bacterial_dna, gc_rich_dna, records):
    draft = {
        f"c{start}": bacterial_dna[start : start + 10_000] for start in range(0, 300_000, 10_000)
    }
    others = {f"g{start}": gc_rich_dna[start:][:10_000] for start in range(0, 20_000, 1000)}
    assert not is_mixture(open_sequences(records(**draft)))
    assert not is_mixture(open_sequences(records(**draft, plasmid=gc_rich_dna[:20_000])))
    assert is_mixture(open_sequences(records(**draft, **others)))
