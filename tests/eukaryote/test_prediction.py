import shutil
import subprocess
from itertools import pairwise

import numpy as np
import pytest
from Bio import SeqIO
from Bio.Seq import reverse_complement, translate

from hmmgene.annotators.eukaryote.model import GENERAL
from hmmgene.annotators.eukaryote.sequence import chunks


def chains(transcripts, shift=0):
    return [
        (t.strand, tuple((e.start + shift, e.end + shift) for e in t.exons)) for t in transcripts
    ]


def introns(genes):
    return [(a[1], b[0], strand) for strand, exons in genes for a, b in pairwise(exons)]


def test_finds_the_genes_of_new_sequence(find, genome):
    genes = find(genome.bases)
    assert genome.f1(genes) > 0.85
    assert all(0 < t.probability <= min(e.probability for e in t.exons) <= 1 for t in genes)


def test_both_strands_are_treated_alike(find, genome):
    size = len(genome.bases)
    forward, mirrored = find(genome.bases), find(reverse_complement(genome.bases))
    assert set(chains(forward)) == {
        (-strand, tuple((size - end, size - start) for start, end in exons[::-1]))
        for strand, exons in chains(mirrored)
    }


@pytest.mark.parametrize("code", [1, 2, 6, 22])
def test_no_stop_codon_forms_across_a_splice(find, human_dna, code):
    bases = human_dna[100_000:400_000]
    genes = find(bases, model="human", code=code)
    assert sum(len(t.exons) - 1 for t in genes) > 10
    for gene in genes:
        spliced = "".join(bases[exon.start : exon.end] for exon in gene.exons)
        spliced = spliced if gene.strand == 1 else reverse_complement(spliced)
        spliced = spliced[gene.exons[:: gene.strand][0].phase :]
        assert gene.protein == translate(spliced[: len(spliced) // 3 * 3], table=code)
        assert "*" not in gene.protein[:-1]
        if not (gene.partial_left or gene.partial_right):
            assert spliced.startswith("ATG") and gene.protein.endswith("*")


def test_gc_ag_introns_are_found(find, genome):
    rare = {
        (start, end, strand)
        for start, end, strand in introns(genome.genes)
        if (genome.bases[start : start + 2] if strand == 1 else genome.bases[end - 2 : end]) == "GC"
    }
    assert len(rare.intersection(introns(chains(find(genome.bases))))) > 0.7 * len(rare)


def test_seams_lose_and_cut_nothing(find, genome, monkeypatch):
    whole = find(genome.bases)
    monkeypatch.setattr(chunks, "CORE", 7_001)
    cut = find(genome.bases)
    assert len(set(chains(cut)) & set(chains(whole))) >= len(whole) - 1 > 50


def test_threads_and_neighbours_change_nothing(find, genome, write_fasta, monkeypatch):
    monkeypatch.setattr(chunks, "CORE", 20_000)
    alone = find(write_fasta("a.fa", {"b": genome.bases[:50_000]}), threads=1)
    records = {"a": genome.bases[50_000:57_001], "b": genome.bases[:50_000], "c": "ACGT"}
    among = [t for t in find(write_fasta("b.fa", records), threads=3) if t.contig == "b"]
    assert chains(among) == chains(alone)
    assert [t.probability for t in among] == pytest.approx([t.probability for t in alone], abs=1e-8)


def test_genes_at_contig_ends_are_partial_unless_ends_are_closed(find, genome):
    long = [gene for gene in genome.genes if max(b - a for a, b in gene[1]) > 600]
    (start, _), (_, end) = (max(g[1], key=lambda e: e[1] - e[0]) for g in (long[1], long[5]))
    bases = genome.bases[start + 200 : end - 200]
    first, *middle, last = find(bases)
    assert (first.partial_left, first.partial_right, first.start) == (True, False, 0)
    assert (last.partial_left, last.partial_right, last.end) == (False, True, len(bases))
    assert not any(t.partial_left or t.partial_right for t in middle)
    assert not any(t.partial_left or t.partial_right for t in find(bases, closed_ends=True))


def test_introns_cross_gaps_and_masks(find, genome, write_fasta, tmp_path):
    gaps = [(start + 12, start + 24) for start, _, strand in introns(genome.genes) if strand == 1]
    bases = list(genome.bases)
    for start, end in gaps:
        bases[start:end] = "N" * (end - start)
    (tmp_path / "mask.bed").write_text("".join(f"chr\t{a}\t{b}\n" for a, b in gaps))
    masked = find(write_fasta("g.fa", {"chr": genome.bases}), mask=tmp_path / "mask.bed")
    assert chains(masked) == chains(find("".join(bases)))
    assert genome.f1(masked) > genome.f1(find(genome.bases)) - 0.05


@pytest.mark.parametrize("width", [1, 300])
def test_no_exon_crosses_a_mask(find, genome, write_fasta, tmp_path, width):
    start = next(a for _, exons in genome.genes for a, b in exons if b - a > 1200) + 450
    (tmp_path / "mask.bed").write_text(f"chr\t{start}\t{start + width}\n")
    genes = find(write_fasta("g.fa", {"chr": genome.bases}), mask=tmp_path / "mask.bed")
    assert not any(e.start < start + width and start < e.end for t in genes for e in t.exons)
    assert any(t.end == start and t.partial_right for t in genes)
    assert any(t.start == start + width and t.partial_left for t in genes)


def test_a_gene_crosses_a_gap_that_is_longer_than_a_chunk(find, genome, monkeypatch):
    monkeypatch.setattr(chunks, "CORE", 20_000)
    bases = genome.bases[:30_000] + "N" * 100_000 + genome.bases[30_000:]
    shifted = {(t.strand, t.exons[0].start - 100_000 * (t.start > 30_000)) for t in find(bases)}
    assert len(shifted & {(t.strand, t.start) for t in find(genome.bases)}) > 50


def test_the_threshold_is_on_a_whole_gene(find, human_dna):
    every, usual, sure = (
        find(human_dna[:400_000], model="human", threshold=t) for t in (0, None, 0.3)
    )
    assert chains(sure) == chains(t for t in every if t.probability >= 0.3)
    assert set(chains(usual)) <= set(chains(every)) and 0 < len(sure) < len(every)


def test_a_contig_of_n_changes_no_other_contig(find, genome, write_fasta):
    lower = {"a": genome.bases.lower()}
    alone, beside = (find(write_fasta("g.fa", r)) for r in (lower, lower | {"b": "N" * 500_000}))
    assert list(alone) == list(beside) and genome.f1(alone) > 0.85


def test_soft_masking_is_a_penalty_but_all_lower_case_is_not(find, human_dna):
    bases = human_dna[:200_000]
    plain, lower = (find(text, model="human") for text in (bases, bases.lower()))
    masked = find(bases[:100] + bases[100:].lower(), model="human")
    assert list(lower) == list(plain)
    sure = [sum(exon.probability for t in genes for exon in t.exons) for genes in (masked, plain)]
    assert 0 < sure[0] < sure[1]


def test_masked_introns_cost_a_mammal_no_exons(find, human_dna):
    bases = human_dna[:300_000]
    exons = {
        exon[:2] for t in find(bases, model="human") for exon in t.exons if exon.probability > 0.8
    }
    letters = list(bases.lower())
    for start, end in exons:
        letters[start - 60 : end + 60] = bases[start - 60 : end + 60]
    masked = {exon[:2] for t in find("".join(letters), model="human") for exon in t.exons}
    assert len(exons & masked) > 0.9 * len(exons) > 10


def test_tracks_follow_the_coding_bases_of_each_strand(find, genome, write_fasta):
    results = find(write_fasta("g.fa", {"chr": genome.bases}), tracks=True)
    for strand, name in ((1, "coding.forward"), (-1, "coding.reverse")):
        truth = np.zeros(len(genome.bases))
        for start, end in (e for s, exons in genome.genes if s == strand for e in exons):
            truth[start:end] = 1
        assert np.abs(results.posterior("chr", name) - truth).mean() < 0.01


@pytest.mark.parametrize(
    "awkward",
    ["N" * 5000, "A" * 50_000, "ATG", "ATG" + "GCC" * 30_000, "GTAG" * 9_000, "CAGGTAAGT" * 4_000],
    ids=["unknown", "one base", "tiny", "no stop", "GTAG", "splice sites"],
)
def test_awkward_sequence_harms_no_gene(find, genome, write_fasta, awkward):
    assert len(find(awkward, model=GENERAL, tracks=True)) <= 2
    records = {"alone": awkward, "chr": genome.bases[:30_000] + awkward}
    genes = find(write_fasta("g.fa", records), tracks=True)
    assert all(0 <= gene.probability <= 1 and "*" not in gene.protein[:-1] for gene in genes)
    real = {gene for gene in genome.genes if gene[1][-1][1] < 29_000}
    assert len(real.intersection(chains(genes))) > 0.8 * len(real) > 8


@pytest.mark.skipif(not shutil.which("gffread"), reason="needs gffread")
def test_gffread_extracts_the_same_proteins(hmmgene, trained, genome, write_fasta, tmp_path):
    pieces = {f"c{at}": genome.bases[at : at + 9001] for at in range(0, 90_000, 9001)}
    fasta = write_fasta("g.fa", pieces)
    run = hmmgene("genes", fasta, "-o", tmp_path, "--mode", "eukaryote", "--model", trained[0])
    assert run.status == 0
    subprocess.run(
        ["gffread", "-g", fasta, "-y", "theirs.faa", "g.genes.gff3"], cwd=tmp_path, check=True
    )
    ours, theirs = (
        {r.id: str(r.seq).rstrip("*.") for r in SeqIO.parse(tmp_path / name, "fasta")}
        for name in ("g.proteins.faa", "theirs.faa")
    )
    assert len(ours) > 40 and ours == theirs
