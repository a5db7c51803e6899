"""What the RNA finder calls, on real genes."""

import random
import re
import shutil
import subprocess
from collections import Counter

import pytest
from Bio.Seq import reverse_complement

from hmmgene.annotators.rna.recoding import recoded_amino_acids
from hmmgene.sequence.dna import Contigs, encode

# Genes from RefSeq's genomes, with their introns in lower case.
ESCHERICHIA_SEC = (
    "GGAAGATCGTCGTCTCCGGTGAGGCGGCTGGACTTCAAATCCAGTTGGGGCCGCCAGCGG"
    "TCCCGGGCAGGTTCGACTCCTGTGATCTTCCGCCA"
)
METHANOCOCCUS_SEC = (
    "GGCACGGGGTGCTTATCTTGGTAGATGAGGGCGGACTTCAGATCCGTCGAGTTCCGTTGGAATTCGGGGTTCGATTCCCCCCCTGCGCCG"
)
METHANOSARCINA_PYL = "GGAAACCTGATCATGTAGATCGAATGGACTCTAAATCCGTTCAGCCGGGTTAGATTCCCGGGGTTTCCGCCA"
MYCOPLASMA_TRP = "AGGGGTATAGTTCAAAGGTAGAACATCTGTCTTCAAAATAGAGTGTTGTGGGTTCGAGTCCTGCTACCCCTGCCA"
# Escherichia's tRNA-Gln with the anticodon of the amber suppressor supE.
AMBER_SUPPRESSOR = "TGGGGTATCGCCAAGCGGTAAGGCACCGGATTCTAATTCCGGCATTCCGAGGTTCGAATCCTCGTACCCCAGCCA"
HALOFERAX_TRP = (
    "GGGGCTGTGGCCAAGCCCGGCATGGCGACTGACTCCAGaggcttggcgcccgggacgacactccagctgatatactgagcgaccgactgat"
    "catcggtcgtgttgacgaccctctggagttccgaggtgcccaccggagatATCAGTCGATCGGGGGTTCAAATCCCTCCGGCCCCA"
)
AEROPYRUM_THR = (  # its intron is in the D-arm
    "GCCGCCGTAGCTCAGCAGGCAGacccctgcgcggggcctaaAGCGCCGGCCTTGTAAGCCGGTGGTCGCGGGTTCGAATCCCGCCGGCGGCTCCA"
)
NITROSOPUMILUS_LEU = (
    "GGAGGAGTAATCAAGCCTGGCCAAAGtaagcactatgtgcttttggacATGCAGGACTTAAGatcaaataatgggtgATCCTGTCTCTCAGG"
    "AGTTCGTGGGTTCAAATCCCACCTCCTCCA"
)
SYNECHOCOCCUS_LEU = (  # a group I intron divides its anticodon
    "GGGGGCGTGGCGGAACGGTAGACGCAGCGGACTTagaaaactgggcctcgatcgcgaaagggatcgagtggcagctctcaaactcagggaa"
    "acctaaaactttaaacattaaagtcatggcaatcctgagccaagctaaagctaaacaactaacagctttagaaggtgcagagactagacgg"
    "gagctaccctaacggattcagccgagggtaaagggatagtccaattctcaacatcgcgattgttgatggcagcgaaagttgcagagagaat"
    "gAAAATCCGCTGACTGTAAAGGTCGTGAGGGTTCGAGTCCCTCCGCCCCCA"
)
HUMAN_MITOCHONDRIAL_VAL = "CAGAGTGTAGCTTAACACAAAGCACCCAACTTACACTTAGGAGATTTCAACTTAACTTGACCGCTCTGA"
BRUCELLA_TMRNA = (
    "TGTCGGCGCAAGCCGACTATGGTGATAAACGGACGGTGTAATAAACCCATTGGACCCGGGGGCGGTACCCGGCGCCTCCACCACAGCACAG"
    "CTTGCCGATCAGGCTGTGTTGTGGCGGGGGCGAAACAGGATCGACAAGGGTGTAAAGATCGCTCTTTTACTCGGCATGATACCACCGTTAT"
    "CGGGTCAACAGAGTAGTTGCAAATGACAACAATGCTCAGGGTTATGCTCTCGCTGCCTAATGGCGGTGCGGGAAACCCACTCTAAAGTCCT"
    "TAGGGTTAGCCCCTTTAGGCGGGGTTCGGAGGCACCTGGCAACAGAAGCCTCCACTT"
)
FLANK = 200


def test_a_genome_has_its_published_rna_genes(chlamydia):
    assert Counter(feature.type for feature in chlamydia) == {"tRNA": 37, "rRNA": 6, "tmRNA": 1}
    rrnas = [gene for gene in chlamydia if gene.type == "rRNA"]
    assert [gene.product.split()[0] for gene in rrnas] == ["16S", "23S", "5S"] * 2
    lengths = [gene.end - gene.start for gene in rrnas]
    assert lengths == pytest.approx([1550, 2940, 115] * 2, abs=10)
    isotypes = Counter(gene.product[5:] for gene in chlamydia if gene.type == "tRNA")
    assert len(isotypes) == 22
    assert isotypes["Met"] == isotypes["fMet"] == isotypes["Ile2"] == 1
    assert min(feature.probability for feature in chlamydia) > 0.9
    assert len({feature.id for feature in chlamydia}) == len(chlamydia)


@pytest.mark.skipif(not shutil.which("aragorn"), reason="ARAGORN is not installed")
def test_trnas_agree_with_aragorn(chlamydia, bacterial_dna, write_fasta):
    path = write_fasta("genome.fa", {"c0": bacterial_dna})
    table = subprocess.check_output(["aragorn", "-t", "-l", "-w", path], text=True)
    rows = re.findall(r"(c?)\[(\d+),\d+\]\s+\d+\s+\((\w+)\)", table)
    trnas = [gene for gene in chlamydia if gene.type == "tRNA"]
    assert len(rows) == len(trnas)
    for gene, (complement, start, anticodon) in zip(trnas, rows, strict=True):
        assert (gene.strand < 0, gene.anticodon) == (bool(complement), anticodon.upper())
        assert gene.start == pytest.approx(int(start), abs=4)


@pytest.mark.parametrize("strand", [1, -1])
@pytest.mark.parametrize(
    ("gene", "isotype", "anticodon"),
    [
        (ESCHERICHIA_SEC, "Sec", "TCA"),
        (METHANOCOCCUS_SEC, "Sec", "TCA"),
        (METHANOSARCINA_PYL, "Pyl", "CTA"),
        (MYCOPLASMA_TRP, "Trp", "TCA"),
        (AMBER_SUPPRESSOR, "Xxx", "CTA"),
        (HALOFERAX_TRP, "Trp", "CCA"),
        (AEROPYRUM_THR, "Thr", "TGT"),
        (NITROSOPUMILUS_LEU, "Leu", "TAA"),
        (SYNECHOCOCCUS_LEU, "Leu", "TAA"),
    ],
    ids=lambda value: value[:3],
)
def test_unusual_trnas(find, random_dna, gene, isotype, anticodon, strand):
    contig = random_dna(FLANK) + gene + "T" + random_dna(FLANK - 1)
    contig = contig if strand > 0 else reverse_complement(contig)
    [trna] = find(contig)
    assert (trna.product, trna.anticodon, trna.strand) == (f"tRNA-{isotype}", anticodon, strand)
    assert (trna.start, trna.end) == (FLANK, FLANK + len(gene))
    assert list(trna.introns) == [match.span() for match in re.finditer("[acgt]+", contig)]
    letters = "".join(contig[start:end] for start, end in trna.anticodon_spans)
    assert (letters if strand > 0 else reverse_complement(letters)) == anticodon


def test_only_true_sec_and_pyl_trnas_recode_stop_codons():
    def recoded(*genes):
        return recoded_amino_acids(Contigs.from_arrays(genes, list(map(encode, genes))))

    assert recoded(MYCOPLASMA_TRP, AMBER_SUPPRESSOR) == set()
    assert recoded(ESCHERICHIA_SEC, AMBER_SUPPRESSOR) == {"Sec"}
    assert recoded(METHANOCOCCUS_SEC, METHANOSARCINA_PYL) == {"Sec", "Pyl"}


@pytest.mark.parametrize("gene", [ESCHERICHIA_SEC, reverse_complement(METHANOSARCINA_PYL)])
def test_a_recoding_trna_counts_wherever_it_crosses_the_origin(random_dna, gene):
    for origin in range(10, len(gene) - 10):
        dna = gene[origin:] + random_dna(FLANK) + gene[:origin]
        contigs = Contigs.from_arrays(["c0"], [encode(dna)])
        assert len(recoded_amino_acids(contigs, circular=True)) == 1
        assert recoded_amino_acids(contigs) == set()


def test_reduced_trnas_are_sought_only_in_mitochondria(find, random_dna):
    contig = random_dna(FLANK) + HUMAN_MITOCHONDRIAL_VAL + "T" + random_dna(FLANK)
    assert find(contig) == []
    [trna] = find(contig, mitochondrial=True)
    assert (trna.product, trna.start, trna.end) == ("tRNA-Val", FLANK, len(contig) - FLANK - 1)


def test_a_two_piece_tmrna(find, random_dna):
    [tmrna] = find(random_dna(FLANK) + BRUCELLA_TMRNA + random_dna(FLANK))
    assert (tmrna.type, tmrna.attributes) == ("tmRNA", {"form": "two-piece"})
    assert (tmrna.start, tmrna.end) == pytest.approx((FLANK, FLANK + len(BRUCELLA_TMRNA)), abs=10)


@pytest.fixture
def large_subunit(chlamydia, bacterial_dna):
    gene = next(gene for gene in chlamydia if gene.product.startswith("23S"))
    return bacterial_dna[gene.start : gene.end]


@pytest.mark.parametrize("first", [300, 1200, 2400])
def test_a_short_contig_inside_an_rrna_is_partial_at_both_ends(find, large_subunit, first):
    [gene] = find(large_subunit[first : first + 250])
    assert (gene.product, gene.start, gene.end) == ("23S ribosomal RNA", 0, 250)
    assert gene.partial_left and gene.partial_right


def test_an_rrna_that_runs_into_a_gap_is_partial_there(find, large_subunit, random_dna):
    [gene] = find(reverse_complement(random_dna(FLANK) + large_subunit[:900] + "N" * 100))
    assert (gene.start, gene.end, gene.strand) == (100, 1000, -1)
    assert (gene.partial_left, gene.partial_right) == (True, False)


def test_an_rrna_is_joined_across_an_intron(find, large_subunit, random_dna):
    [gene] = find(large_subunit[:1950] + random_dna(800) + large_subunit[1950:])
    assert (gene.start, gene.end) == (0, len(large_subunit) + 800)
    assert gene.introns == (pytest.approx((1950, 2750), abs=10),)


def test_tandem_rrnas_stay_apart(find, large_subunit):
    length = len(large_subunit)
    spans = [gene.span for gene in find(large_subunit * 3)]
    assert spans == [(length * copy, length * (copy + 1)) for copy in range(3)]


def test_a_crispr_array(find, crispr_array, random_dna):
    array = crispr_array(9)
    [region] = find(random_dna(FLANK) + array + random_dna(FLANK))
    assert (region.type, region.start, region.end) == ("repeat_region", FLANK, FLANK + len(array))
    assert region.attributes == {
        "rpt_family": "CRISPR",
        "rpt_type": "direct",
        "rpt_unit_seq": array[:36].lower(),
        "repeats": 9,
    }
    assert region.probability > 0.9


def test_tandem_repeats_are_no_arrays(find, random_dna):
    rng = random.Random(0)

    def mutated(unit):
        return "".join(rng.choice("ACGT") if rng.random() < 0.06 else base for base in unit)

    units = [random_dna(length) for length in (5, 21, 48, 66, 90, 120)]
    repeats = ["".join(mutated(unit) for _ in range(3000 // len(unit))) for unit in units]
    assert find(*repeats, *(unit * 50 for unit in units), "A" * 5000, "GGAAT" * 300) == []


@pytest.mark.parametrize("gc", [0.2, 0.5, 0.72])
def test_random_sequence_has_no_rna(find, random_dna, gc):
    assert find(random_dna(1_000_000, gc)) == []
