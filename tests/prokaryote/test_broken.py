"""Breaks are made in the genes of a real genome, so every answer is known."""

import random
from dataclasses import replace

import numpy as np
import pytest
from Bio.Seq import Seq

from hmmgene.annotators.prokaryote.annotator import prepare
from hmmgene.annotators.prokaryote.broken.genes import Link, chains
from hmmgene.annotators.prokaryote.broken.weighing import join_probabilities
from hmmgene.features import BrokenGene, Gene, coding_genes, of_kind
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.options import GeneOptions
from hmmgene.sequence.dna import Contigs, encode

SIZE = 400_000


def reverse_complement(bases):
    return str(Seq(bases).reverse_complement())


@pytest.fixture(scope="module")
def finder(bacterial_dna):
    options = GeneOptions(mode="prokaryote", features=("cds",))
    return prepare(open_sequences(bacterial_dna), options, threads=1)


def annotate(finder, *sequences, circular=False, recoded=()):
    names = [f"contig{number}" for number in range(len(sequences))]
    contigs = Contigs.from_arrays(names, [encode(bases) for bases in sequences])
    contigs = replace(contigs, circular=np.full(len(contigs), circular))
    finder = replace(finder, model=replace(finder.model, recoded=frozenset(recoded)))
    return finder.annotate(contigs, tracks=False, threads=1).features


@pytest.fixture(scope="module")
def clean(bacterial_dna):
    return bacterial_dna[:SIZE]


@pytest.fixture(scope="module")
def long_genes(finder, clean):
    genes = of_kind(Gene, annotate(finder, clean))
    whole = [gene for gene in genes if not (gene.partial_left or gene.partial_right)]
    return [gene for gene in whole if gene.end - gene.start >= 900]


@pytest.fixture(scope="module")
def damaged(clean, long_genes):
    """The sequence with an indel in every third long gene, and each such gene with its place."""
    rng, parts, made, done, shift = random.Random(1), [], [], 0, 0
    for gene in long_genes[::3]:
        position, change = rng.randrange(gene.start + 200, gene.end - 200), rng.choice((1, -1))
        parts.append(clean[done : position + change])
        made.append((gene, position + shift))
        done, shift = position, shift + change
    return "".join(parts) + clean[done:], made


@pytest.fixture(scope="module")
def broken(finder, damaged):
    return of_kind(BrokenGene, annotate(finder, damaged[0]))


def holding(genes, position):
    return next((gene for gene in genes if gene.start <= position < gene.end), None)


def test_indels_are_found_placed_and_mended(damaged, broken):
    found = [(gene, at, whole) for gene, at in damaged[1] if (whole := holding(broken, at))]
    assert len(found) > 0.85 * len(damaged[1]) > 40
    assert len(found) > 0.85 * len(broken)
    distances = [min(abs(each.position - at) for each in whole.breaks) for _, at, whole in found]
    assert np.median(distances) < 12
    same_ends = [
        whole.protein[-30:] == gene.protein[-30:] and gene.protein[30:50] in whole.protein
        for gene, _, whole in found
    ]
    assert np.mean(same_ends) > 0.85


def test_a_broken_gene_holds_its_pieces_and_breaks(broken):
    assert {len(gene.pieces) for gene in broken} >= {1, 2}
    for gene in broken:
        assert all(gene.start <= piece.start < piece.end <= gene.end for piece in gene.pieces)
        assert all(piece.interrupted and piece.strand == gene.strand for piece in gene.pieces)
        assert [piece.end for piece in gene.pieces] == sorted(piece.end for piece in gene.pieces)
        assert all(gene.start < each.position < gene.end for each in gene.breaks)
        assert all(0.5 < gene.probability <= each.probability <= 1 for each in gene.breaks)
        assert gene.protein.count("X") == len(gene.breaks)
        assert "*" not in gene.protein[:-1]


def test_a_finished_genome_has_hardly_any(finder, clean):
    assert len(of_kind(BrokenGene, annotate(finder, clean))) <= 3


def test_marking_changes_no_call(finder, damaged):
    def calls(features):
        genes = coding_genes(features)
        return sorted((gene.start, gene.end, gene.probability, gene.protein) for gene in genes)

    plain = annotate(replace(finder, marks_broken=False), damaged[0])
    assert not of_kind(BrokenGene, plain)
    assert calls(annotate(finder, damaged[0])) == calls(plain)


def test_uncalled_candidates_are_no_pieces(finder, damaged, broken):
    listing = replace(finder, options=replace(finder.options, alternatives=True))
    features = annotate(listing, damaged[0])
    assert not all(gene.called for gene in of_kind(Gene, features))
    assert described(features) == described(broken)


def described(features):
    """The broken genes, in terms that depend on neither strand nor origin."""
    return sorted(
        (gene.protein, gene.end - gene.start, len(gene.pieces), round(gene.probability, 4))
        for gene in of_kind(BrokenGene, features)
    )


def test_the_other_strand_gives_the_mirror_image(finder, damaged, broken):
    size = len(damaged[0])
    mirrored = of_kind(BrokenGene, annotate(finder, reverse_complement(damaged[0])))
    assert described(mirrored) == described(broken)
    assert sorted(size - gene.end for gene in mirrored) == [gene.start for gene in broken]


def test_other_contigs_change_nothing(finder, clean, damaged, broken):
    features = annotate(finder, clean[:50_000], damaged[0], damaged[0][:60_000])
    assert described(f for f in features if f.contig == "contig1") == described(broken)


def test_a_circle_may_be_cut_inside_a_broken_gene(finder, damaged):
    circle = damaged[0][:150_000]
    uncut = of_kind(BrokenGene, annotate(finder, circle, circular=True))
    gene = next(gene for gene in uncut if len(gene.pieces) == 2 and gene.start > 20_000)
    expected = described(uncut)
    for cut in (gene.start + 60, gene.breaks[0].position, gene.end - 60):
        features = annotate(finder, circle[cut:] + circle[:cut], circular=True)
        assert described(features) == expected
        across = next(each for each in features if each.protein == gene.protein)
        assert across.start == len(circle) + gene.start - cut
        assert across.breaks[0].position - across.start == gene.breaks[0].position - gene.start


def test_a_gene_that_runs_off_its_contig_is_partial_unless_ends_are_closed(finder, damaged, broken):
    long_tails = [gene for gene in broken if gene.end - gene.breaks[-1].position > 400]
    contigs = [damaged[0][gene.start - 200 : gene.end - 100] for gene in long_tails[1:]]
    cut = of_kind(BrokenGene, annotate(finder, *contigs))
    sizes = {f"contig{number}": len(bases) for number, bases in enumerate(contigs)}
    at_the_end = [gene for gene in cut if gene.end > sizes[gene.contig] - 3]
    assert len(at_the_end) > 10 and all(gene.partial_right for gene in at_the_end)
    closed = replace(finder, options=replace(finder.options, closed_ends=True))
    features = annotate(closed, *contigs)
    assert features and not any(each.partial_left or each.partial_right for each in features)


def with_codons(bases, gene, codon_number, codons):
    """The sequence with some of a forward gene's codons replaced."""
    position = gene.start + 3 * codon_number
    return bases[:position] + codons + bases[position + len(codons) :]


@pytest.fixture(scope="module")
def forward_genes(long_genes):
    return [gene for gene in long_genes if gene.strand > 0]


def test_a_stop_codon_is_a_break_of_its_own_kind(finder, clean, forward_genes):
    bases, chosen = clean, forward_genes[::2]
    for gene in chosen:
        bases = with_codons(bases, gene, 150, "TAA")
    broken = of_kind(BrokenGene, annotate(finder, bases))
    by_place = {each.position: (each, gene) for gene in broken for each in gene.breaks}
    found = [(gene, *by_place[at]) for gene in chosen if (at := gene.start + 450) in by_place]
    assert len(found) > 0.6 * len(chosen) > 20
    for gene, stop, whole in found:
        assert stop.kind == "stop"
        assert f"{gene.protein[140:150]}X{gene.protein[151:160]}" in whole.protein


# The active sites of a formate dehydrogenase and of a methyltransferase, unlike the stored ones.
SEC_SITE = "ACCAATAACGTTGACTGCTGCGCTCGTGTCTGACACGGCCCATCGGTTGCAGGTCTGCACCAA"
PYL_SITE = "TATGGACTTCCAGCATTTGTAGCAGGTTCCTAGTCTGATGCTAAAGTACCTGACGACCAAGCA"


@pytest.mark.parametrize(
    ("amino_acid", "letter", "site"),
    [("Sec", "U", SEC_SITE), ("Pyl", "O", PYL_SITE)],
    ids=["Sec", "Pyl"],
)
@pytest.mark.parametrize("codon_number", [12, 150])
@pytest.mark.parametrize("strand", [1, -1])
def test_a_stop_is_read_through_only_with_its_trna(
    finder, clean, forward_genes, amino_acid, letter, site, codon_number, strand
):
    gene = forward_genes[3]
    bases = with_codons(clean, gene, codon_number, site)[: gene.end + 5000]
    stop = gene.start + 3 * codon_number + 30
    if strand < 0:
        bases, stop = reverse_complement(bases), len(bases) - stop - 3

    def recoded(*trnas):
        return [g for g in of_kind(Gene, annotate(finder, bases, recoded=trnas)) if g.recodings]

    assert not recoded() and not recoded(*{"Sec", "Pyl"} - {amino_acid})
    (whole,) = recoded(amino_acid)
    assert whole.recodings == ((stop, amino_acid),)
    span = bases[whole.start : whole.end]
    assert whole.nucleotides == (span if strand > 0 else reverse_complement(span))
    translation = str(Seq(whole.nucleotides).translate(11))
    assert whole.protein == "M" + translation[1:-1].replace("*", letter) + "*"
    assert whole.protein[-50:] == gene.protein[-50:] and whole.interrupted is None


def test_a_nonsense_codon_is_not_selenocysteine(finder, clean, forward_genes):
    bases = clean
    for gene in forward_genes:
        bases = with_codons(bases, gene, 147, "AAAGCTGAATGAGAAGCTAAA")
    features = annotate(finder, bases, recoded=["Sec"])
    assert len(of_kind(BrokenGene, features)) > 20
    assert not any(gene.recodings for gene in coding_genes(features))


def test_release_factor_2_is_one_working_gene(finder, bacterial_dna):
    broken = of_kind(BrokenGene, annotate(finder, bacterial_dna))
    (gene,) = [gene for gene in broken if gene.is_programmed]
    (site,) = gene.breaks
    around = bacterial_dna[site.position - 3 : site.position + 4]
    assert (around if gene.strand > 0 else reverse_complement(around)) == "CTTTGAC"
    assert gene.protein.startswith("M") and "X" not in gene.protein and "GGQ" in gene.protein
    assert 360 < len(gene.protein) < 390
    assert {piece.interrupted for piece in gene.pieces} == {"frameshift"}


def test_the_same_evidence_weighs_more_on_a_contig_with_many_breaks():
    log_odds = np.array([[-9, -1]] * 2 + [[-9, 8]] * 100, np.float32)
    contig = np.array([0] + [1] * 101)
    probability = join_probabilities(log_odds, contig, np.ones(102), np.array([1000.0, 1000.0]))
    assert probability[0] < 0.1 and probability[1] > 0.7


def test_a_frame_is_entered_and_left_once_and_in_that_order():
    def link(upstream_stop, position, stop):
        return Link(0, position, 2, stop, upstream_stop, 0, 0, 0.0, 1.0, 0.9, None)

    first, second = link(300, 290, 701), link(701, 650, 1002)
    rival, too_early = link(300, 280, 500), link(1002, 600, 1500)
    assert list(chains([second, first, rival, too_early])) == [[first, second]]
