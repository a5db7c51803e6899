"""`--mode auto` on real DNA that the stored models never saw."""

import csv
import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from Bio.Seq import reverse_complement

from hmmgene import UsageError, find_genes
from hmmgene.annotators.auto.judging import judge
from hmmgene.io.annotations.genes import read_annotation
from hmmgene.io.sequences import samples
from hmmgene.options import GeneOptions
from hmmgene.running import run, scatter
from hmmgene.sequence.dna import Contigs, encode

DATA = Path(__file__).parents[1] / "pinned" / "data"


def bases_of(name):
    return "".join(gzip.decompress((DATA / f"{name}.fna.gz").read_bytes()).decode().split()[1:])


BACTERIUM, PLANT = bases_of("hepatoplasma"), bases_of("arabidopsis")[:150_000]
STREPTOMYCES, MITOCHONDRION = bases_of("streptomyces"), bases_of("human_mitochondrion")


def as_contigs(sequences):
    return Contigs.from_arrays([str(n) for n in range(len(sequences))], [*map(encode, sequences)])


def pieces(bases, length):
    return [bases[start : start + length] for start in range(0, len(bases) - length + 1, length)]


def kinds(folder, sample):
    with open(folder / f"{sample}.contigs.tsv") as table:
        return {row["contig"]: row for row in csv.DictReader(table, delimiter="\t")}


def calls(results):
    return [(gene.contig, gene.start, gene.end, gene.probability) for gene in results]


@pytest.mark.parametrize(("length", "least_right"), [(5000, 0.93), (20_000, 1.0)])
def test_pieces_get_the_right_kind(length, least_right):
    prokaryote = pieces(BACTERIUM, length) + pieces(STREPTOMYCES, length)
    log_odds, organelles = judge(as_contigs(prokaryote + pieces(PLANT, length)))
    assert np.mean(log_odds[: len(prokaryote)] < 0) >= least_right
    assert np.mean(log_odds[len(prokaryote) :] > 0) >= least_right
    assert not organelles


def test_a_verdict_depends_on_neither_strand_nor_neighbours():
    sequences = [BACTERIUM[:1501], PLANT[:7000], "N" * 3000, PLANT[9000:90_001], "ACGT" * 50]
    together = judge(as_contigs(sequences)).log_odds
    assert together.tolist() == [judge(as_contigs([each])).log_odds[0] for each in sequences]
    assert together[[2, 4]].tolist() == [0, 0]
    mirrored = judge(as_contigs([*map(reverse_complement, sequences)])).log_odds
    np.testing.assert_allclose(mirrored, together, atol=0.1)


@pytest.mark.parametrize(
    ("bases", "mode"), [(BACTERIUM, "prokaryote"), (PLANT, "eukaryote")], ids=[0, 1]
)
def test_a_pure_sample_gets_the_calls_of_its_mode(bases, mode):
    chosen = find_genes(bases)
    assert (chosen.summary["mode"], chosen.summary["settings"]["mode"]) == (mode, "auto")
    assert f"look {mode[:-1]}ic" in chosen.summary["mode_reason"]
    assert calls(chosen) == calls(find_genes(bases, mode=mode)) != []


def test_a_sample_of_short_reads_is_judged_as_a_whole():
    reads = {f"read{n}": read for n, read in enumerate(pieces(PLANT[:100_000], 500))}
    assert find_genes(reads).summary["mode"] == "eukaryote"
    reads = {f"read{n}": read for n, read in enumerate(pieces(BACTERIUM[:100_000], 500))}
    assert find_genes(reads).summary["mode"] != "eukaryote"


def test_a_model_settles_the_mode():
    summary = find_genes(BACTERIUM[:20_000], model="arabidopsis").summary
    assert (summary["mode"], list(summary["contig_kinds"])) == ("eukaryote", ["eukaryote"])
    modes = [
        find_genes(dna[:20_000], model="general").summary["mode"] for dna in (BACTERIUM, PLANT)
    ]
    assert modes == ["prokaryote", "eukaryote"]


@pytest.fixture
def contaminated(write_fasta):
    records = {"nuclear": PLANT, "stray": STREPTOMYCES, "chrM": MITOCHONDRION, "tiny": PLANT[:400]}
    return write_fasta("plant.fa", records)


def test_contaminants_and_organelles_stay_out_of_a_eukaryote(hmmgene, contaminated, tmp_path):
    done = hmmgene("genes", contaminated, "-o", tmp_path)
    assert (done.status, "eukaryote mode, since" in done.err) == (0, True)
    table = kinds(tmp_path, "plant")
    assert {name: (row["kind"], row["genetic_code"]) for name, row in table.items()} == {
        "nuclear": ("eukaryote", "1"),
        "stray": ("prokaryote", "11"),
        "chrM": ("organelle", "2"),
        "tiny": ("eukaryote", "1"),
    }
    assert float(table["stray"]["coding_share"]) > 0.75
    genes = read_annotation(tmp_path / "plant.genes.gff3").transcripts
    assert {len(gene.exons) for gene in genes if gene.contig == "stray"} == {1}
    alone = find_genes({"nuclear": PLANT, "tiny": PLANT[:400]}, mode="eukaryote")
    assert [gene.start for gene in genes if gene.contig == "nuclear"] == [
        gene.start for gene in alone if gene.contig == "nuclear"
    ]


def test_a_eukaryote_contig_among_bacteria_gets_spliced_genes():
    results = find_genes({"bacterium": BACTERIUM, "plant": PLANT[:60_000]}, tracks=True)
    assert results.summary["mode"] == "prokaryote"
    spliced = [gene for gene in results if gene.contig == "plant"]
    assert max(len(gene.exons) for gene in spliced) > 3
    gene = max(spliced, key=lambda gene: gene.probability)
    track = results.posterior("plant", "coding.forward" if gene.strand == 1 else "coding.reverse")
    assert track[gene.exons[0].start : gene.exons[0].end].min() > 0.5


def test_a_scattered_run_gives_the_same_bytes(contaminated, tmp_path, contents, monkeypatch):
    monkeypatch.setattr(samples, "BATCH_BASES", 60_000)
    (tmp_path / "mask.bed").write_text("stray\t0\t5000\nchrM\t5000\t8000\n")
    options = GeneOptions(mask=tmp_path / "mask.bed")
    job = run.Job("plant", contaminated, options, tmp_path / "whole")
    run.run_job(job, threads=2)
    job = job._replace(folder=tmp_path / "gathered")
    model, description = tmp_path / "model", tmp_path / "description"
    scatter.prepare_model(job, model, description, 1)
    parts = [tmp_path / f"part{number}" for number in range(3)]
    for number, part in enumerate(parts):
        scatter.annotate_part(job, model, number, len(parts), part, 1)
    scatter.gather(job, description, parts)
    assert contents(tmp_path / "gathered") == contents(tmp_path / "whole")
    genes = read_annotation(job.folder / "plant.genes.gff3").transcripts
    on_mitochondrion = [gene for gene in genes if gene.contig == "chrM"]
    assert len(on_mitochondrion) >= 10
    assert all(gene.end <= 5000 or gene.start >= 8000 for gene in on_mitochondrion)


def test_a_saved_model_also_serves_its_named_mode(tmp_path):
    chosen = find_genes(BACTERIUM)
    chosen.save_model(tmp_path / "model.npz")
    for mode in ("auto", "prokaryote"):
        assert calls(find_genes(BACTERIUM, model=tmp_path / "model.npz", mode=mode)) == calls(
            chosen
        )


def test_samples_side_by_side_may_include_a_eukaryote(hmmgene, write_fasta, tmp_path):
    inputs = write_fasta("a.fa", {"c": PLANT[:50_000]}), write_fasta("b.fa", {"c": STREPTOMYCES})
    assert hmmgene("genes", *inputs, "-o", tmp_path, "-t", 2).status == 0
    modes = [json.loads((tmp_path / f"{name}.genes.json").read_text())["mode"] for name in "ab"]
    assert modes == ["eukaryote", "prokaryote"]


@pytest.mark.parametrize(("turn", "circular"), [(0, False), (6500, True)])
def test_the_human_mitochondrion_gets_its_thirteen_proteins(turn, circular):
    genes = find_genes(MITOCHONDRION[turn:] + MITOCHONDRION[:turn], circular=circular)
    assert (genes.summary["genetic_code"], len(genes)) == (2, 13)
    called_starts = {
        ((gene.start if gene.strand == 1 else gene.end) + turn) % len(MITOCHONDRION)
        for gene in genes
    }
    for real in read_annotation(DATA / "human_mitochondrion.gff3.gz").transcripts:
        start = real.start if real.strand == 1 else real.end
        assert called_starts & {start, start + 6}, real.id  # ATA and then ATG open two genes
    assert all("*" not in gene.protein[:-1] for gene in genes)
    # COX3, ND3, ND4 and CYTB end in a T that the poly(A) tail completes.
    assert sorted(len(gene.protein) for gene in genes if gene.partial_right) == [115, 261, 380, 459]


def test_a_nuclear_copy_of_mitochondrial_dna_makes_no_organelle():
    assert not judge(as_contigs([PLANT[:60_000] + MITOCHONDRION[5000:10_000]])).organelles


def test_genomes_with_different_codes_make_a_metagenome(bacterial_dna):
    contigs = pieces(BACTERIUM, 20_000) + pieces(bacterial_dna[:300_000], 20_000)
    genes = find_genes({str(number): bases for number, bases in enumerate(contigs)})
    assert genes.summary["mode"] == "metagenome"
    assert {(int(gene.contig) < 15, gene.genetic_code) for gene in genes} == {
        (True, 4),
        (False, 11),
    }


def test_a_contig_of_ribosomal_rna_follows_its_sample(bacterial_dna):
    operon = bacterial_dna[854_000:859_200]
    assert len(find_genes(operon).rna_genes) == 3
    results = find_genes({"genes": BACTERIUM[:60_000], "operon": operon, "plant": PLANT[:50_000]})
    assert [gene.contig for gene in results.rna_genes if gene.type == "rRNA"].count("operon") == 3


def test_an_option_for_another_kind_is_not_dropped_silently(caplog):
    find_genes(PLANT[:20_000], start_codons="ATG")
    assert "start_codons does not apply in eukaryote mode" in caplog.text
    with pytest.raises(UsageError, match="circular does not apply in eukaryote mode"):
        find_genes(PLANT[:20_000], model="arabidopsis", circular=True)


def test_a_small_genome_beside_a_large_one_keeps_its_code(bacterial_dna):
    small = BACTERIUM + reverse_complement(BACTERIUM[:105_000])
    genes = find_genes({"large": bacterial_dna, "small": small}, features="cds")
    assert genes.summary["mode"] == "metagenome"
    assert {(gene.contig, gene.genetic_code) for gene in genes} == {("large", 11), ("small", 4)}
