import gzip
import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from Bio.Data.CodonTable import unambiguous_dna_by_id
from Bio.Seq import Seq

from hmmgene import InputError, UsageError, find_genes
from hmmgene.annotators.prokaryote.model_file import load_model

PINNED = Path(__file__).parents[1] / "pinned" / "data"
proteins_of = partial(find_genes, mode="prokaryote", features="cds")


def stops(genes):
    return {(gene.strand, gene.end if gene.strand == 1 else gene.start) for gene in genes}


def recode(dna, genes, changes):
    """The genome as if it used another genetic code: `changes` maps its codons to new ones."""
    bases = list(dna)
    for gene in genes:
        codons = re.findall("...", gene.nucleotides)
        new = Seq("".join(changes.get(codon, codon) for codon in codons))
        bases[gene.start : gene.end] = new if gene.strand == 1 else new.reverse_complement()
    return "".join(bases)


def test_a_genome_trains_itself_and_matches_its_annotation(genome_genes, reference):
    called, real = stops(genome_genes), stops(reference)
    assert genome_genes.summary["model"] == "self-trained"
    assert genome_genes.summary["genetic_code"] == 11
    assert len(called & real) > 0.975 * max(len(real), len(called))


def test_sequences_agree_with_biopython(genome_genes, bacterial_dna):
    for gene in genome_genes:
        bases = Seq(bacterial_dna[gene.start : gene.end])
        bases = bases if gene.strand == 1 else bases.reverse_complement()
        assert gene.nucleotides == bases
        if not gene.partial_left and not gene.partial_right:
            assert gene.protein == bases.translate(11, cds=True) + "*"
            assert gene.start_codon == bases[:3]
        if gene.rbs_motif:
            upstream = Seq(bacterial_dna[gene.start - 30 : gene.end + 30])
            upstream = (upstream if gene.strand == 1 else upstream.reverse_complement())[:30]
            assert upstream[: -gene.rbs_spacer].endswith(gene.rbs_motif)


def test_tracks_hold_each_genes_probability_at_its_stop(genome_genes):
    tracks = {1: "coding.forward", -1: "coding.reverse"}
    tracks = {strand: genome_genes.posterior(track=name) for strand, name in tracks.items()}
    for gene in genome_genes:
        at_stop = tracks[gene.strand][gene.end - 1 if gene.strand == 1 else gene.start]
        assert gene.probability - 0.006 <= at_stop <= 1
    covered = sum(gene.end - gene.start for gene in genome_genes)
    assert sum(track.sum() for track in tracks.values()) == pytest.approx(covered, rel=0.01)


@pytest.mark.parametrize(
    ("length", "mode"), [(9000, "prokaryote"), (150_000, "prokaryote"), (150_000, "metagenome")]
)
def test_any_rotation_of_a_circle_gives_the_same_genes(bacterial_dna, length, mode):
    dna = bacterial_dna[:length]

    def turned(by):
        genes = proteins_of(dna[by:] + dna[:by], circular=True, mode=mode, tracks=True)
        rows = sorted(((g.start + by) % length, g.strand, g.probability, g.protein) for g in genes)
        return rows, np.roll(genes.posterior(track="coding.forward"), by).tobytes(), genes

    *first, genes = turned(0)
    *second, across = turned(genes[3].start + 50)
    assert first == second
    assert any(gene.end > length for gene in across)
    assert not any(gene.partial_left or gene.partial_right for gene in across)


def test_no_gene_crosses_a_gap_or_a_mask(bacterial_dna, records, tmp_path):
    dna = bacterial_dna[:30_000]
    gene = max(proteins_of(dna), key=lambda gene: gene.end - gene.start)
    middle = (gene.start + gene.end) // 2
    (tmp_path / "mask.bed").write_text(f"one\t{middle}\t{middle + 1}\n")
    gapped = dna[:middle] + "N" * 12 + dna[middle + 12 :]
    for genes in proteins_of(gapped), proteins_of(records(one=dna), mask=tmp_path / "mask.bed"):
        assert not any(other.start <= middle < other.end for other in genes)
        assert any(other.partial_right and 0 <= middle - other.end < 3 for other in genes)
    unsure = proteins_of(dna[:middle] + "N" + dna[middle + 1 :])
    assert [other.protein.count("X") for other in unsure if other.start < middle < other.end] == [1]


def test_options_shape_the_calls(bacterial_dna):
    dna = bacterial_dna[2500:40_000]
    usual = proteins_of(dna)
    assert usual[0].partial_left
    assert {gene.start_codon for gene in usual} > {"ATG"}
    strict = proteins_of(
        dna, closed_ends=True, min_length=600, start_codons="ATG", stop_symbol=False
    )
    assert len(strict) > 15
    for gene in strict:
        assert not gene.partial_left and not gene.partial_right
        assert gene.end - gene.start == 3 * len(gene.protein) + 3 >= 600
        assert gene.start_codon == "ATG"


def test_alternatives_add_to_the_calls_and_change_none(bacterial_dna):
    dna = bacterial_dna[:90_000]
    listed = proteins_of(dna, alternatives=True)
    called = [(gene.id, gene.start, gene.end) for gene in listed if gene.called]
    assert called == [(gene.id, gene.start, gene.end) for gene in proteins_of(dna)]
    assert max(gene.probability for gene in listed if not gene.called) <= 0.5
    others = [(gene, start) for gene in listed for start in gene.alternative_starts]
    assert len(others) > 10
    for gene, (position, codon, probability) in others:
        after, before = dna[position : position + 3], Seq(dna[position - 3 : position])
        assert codon == (after if gene.strand == 1 else before.reverse_complement())
        assert probability <= gene.start_probability <= 1.0001 - probability


def test_a_threshold_holds_for_genes_of_any_length(bacterial_dna):
    listed = proteins_of(bacterial_dna[:90_000], alternatives=True)
    for threshold in 0.05, 0.95:
        called = proteins_of(bacterial_dna[:90_000], threshold=threshold)
        assert stops(called) == stops(gene for gene in listed if gene.probability > threshold)


RECODINGS = {
    4: {"TGA": "TAA", "TGG": "TGA"},
    15: {"TAG": "TAA", "CAG": "TAG"},
    25: {"TGA": "TAA", "GGA": "TGA"},
}


@pytest.mark.parametrize("code", RECODINGS)
def test_a_reassigned_stop_is_found(bacterial_dna, genome_genes, records, code):
    recoded = recode(bacterial_dna, genome_genes, RECODINGS[code])
    genes = proteins_of(recoded[:200_000])
    assert genes.summary["genetic_code"] == code
    proteins = {gene.protein[-25:] for gene in genome_genes}
    assert np.mean([gene.protein[-25:] in proteins for gene in genes]) > 0.9

    mixed = records(usual=bacterial_dna[:30_000], recoded=recoded[30_000:60_000])
    codes = {(gene.contig, gene.genetic_code) for gene in proteins_of(mixed, mode="metagenome")}
    assert codes == {("usual", 11), ("recoded", code)}


def test_a_recoded_contaminant_does_not_carry_its_host(bacterial_dna, genome_genes, records):
    recoded = recode(bacterial_dna, genome_genes, RECODINGS[4])
    genes = proteins_of(records(host=bacterial_dna[:750_000], stray=recoded[-200_000:]))
    assert genes.summary["genetic_code"] == 11
    assert {gene.genetic_code for gene in genes if gene.contig == "host"} == {11}
    assert {gene.genetic_code for gene in genes if gene.contig == "stray"} == {4}


def test_a_large_minority_keeps_its_own_code(bacterial_dna, records):
    with gzip.open(PINNED / "hepatoplasma.fna.gz", "rt") as fasta:
        minority = "".join(fasta.read().splitlines()[1:])[:100_000]
    genes = proteins_of(records(host=bacterial_dna[: 3 * len(minority)], minority=minority))
    assert {(gene.contig, gene.genetic_code) for gene in genes} == {("host", 11), ("minority", 4)}


@pytest.mark.parametrize("code", unambiguous_dna_by_id)
def test_every_genetic_code_works_on_request(bacterial_dna, code):
    table = unambiguous_dna_by_id[code]
    genes = proteins_of(bacterial_dna[:12_000], code=code, closed_ends=True)
    assert genes
    for gene in genes:
        *body, stop = re.findall("...", gene.nucleotides)[1:]
        assert gene.protein == "M" + "".join(table.forward_table[codon] for codon in body) + "*"
        assert stop in table.stop_codons


def test_short_input_says_that_it_used_the_stored_model(bacterial_dna):
    assert "too short for self-training" in proteins_of(bacterial_dna[:5000]).summary["model"]


def test_fragments_of_a_hundred_bases_get_their_frames(bacterial_dna, genome_genes, records):
    inside = [gene for gene in genome_genes if gene.end - gene.start > 900][:300]
    pieces = {f"f{i}": gene.nucleotides[301:401] for i, gene in enumerate(inside)}
    genes = proteins_of(records(**pieces), mode="metagenome")
    right = sum(gene.strand == 1 and gene.start == 2 for gene in genes)
    assert right > 0.8 * len(pieces)
    assert right > 0.8 * len(genes)


def test_a_contigs_genes_do_not_depend_on_its_neighbours(bacterial_dna, records):
    pieces = {f"c{i}": bacterial_dna[i * 3001 :][: 700 + 311 * i] for i in range(12)}
    alone = [gene for name in pieces for gene in proteins_of(records(**{name: pieces[name]}))]
    assert list(proteins_of(records(**pieces))) == alone


def test_random_dna_has_almost_no_genes():
    dna = "".join(np.random.default_rng(0).choice(list("ACGT"), 300_000))
    assert sum(gene.end - gene.start for gene in proteins_of(dna)) < 0.02 * len(dna)


@pytest.mark.parametrize("unit", ["N", "A", "ATG", "GCC", "TAA", "ACGTNNNNN", "GTAG"])
@pytest.mark.parametrize("mode", ["prokaryote", "metagenome"])
@pytest.mark.parametrize("length", [2, 150_000])
def test_awkward_sequences_give_valid_probabilities(records, unit, mode, length):
    genes = proteins_of(records(odd="ACGT" + (unit * length)[:length]), mode=mode, tracks=True)
    assert all(0 < gene.probability <= 1 and 0 < gene.start_probability <= 1 for gene in genes)
    assert 0 <= genes.posterior(track="coding.forward").min() <= 1


def test_tracks_of_a_later_contig_are_in_place(bacterial_dna, records, tmp_path):
    last = bacterial_dna[:20_000]
    alone = proteins_of(last, tracks=True)
    alone.save_model(tmp_path / "model")
    both = proteins_of(
        records(first=bacterial_dna, last=last), model=tmp_path / "model", tracks=True
    )
    for track in "coding.forward", "coding.reverse":
        assert np.array_equal(both.posterior("last", track), alone.posterior(track=track))


@pytest.mark.parametrize(
    "limits", [{"min_length": 6}, {"min_length": 900}, {"closed_ends": True}], ids=str
)
def test_limits_on_the_calls_leave_the_other_genes_alone(bacterial_dna, limits):
    dna, shortest = bacterial_dna[:300_000], limits.get("min_length", 0)
    usual = [g for g in proteins_of(dna) if g.end - g.start >= shortest]
    assert len(stops(usual) ^ stops(proteins_of(dna, **limits))) <= 4


def test_a_stop_codon_cannot_be_a_start():
    with pytest.raises(UsageError, match="TAA is a stop codon in genetic code 11"):
        proteins_of("ACGT", start_codons="ATG,TAA")


def test_a_eukaryote_in_prokaryote_mode_gets_advice(human_dna, bacterial_dna, caplog):
    proteins_of(bacterial_dna[:300_000])
    assert "--mode eukaryote" not in caplog.text
    proteins_of(human_dna)
    assert "--mode eukaryote" in caplog.text
    with pytest.raises(InputError, match="stored cpg or eukaryote model, but a prokaryote"):
        proteins_of(human_dna, model="human")


def test_scraps_of_one_genome_train_only_its_own_class(bacterial_dna, records, tmp_path):
    """In GC-rich drafts, the other classes would learn the genes' antisense shadows."""
    scraps = {f"s{start}": bacterial_dna[start : start + 400] for start in range(0, 400_000, 400)}
    genes = proteins_of(records(**scraps))
    genes.save_model(tmp_path / "model")
    own, *foreign = load_model(str(tmp_path / "model")).statistics.coding.sum((1, 2))
    assert own - max(foreign) > 0.8 * sum(gene.end - gene.start for gene in genes) / 3
    assert genes.summary["statistics"]["feature_density"] > 0.85
