import shutil
import subprocess
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from Bio import SeqIO
from Bio.Seq import reverse_complement, translate

from hmmgene.annotators.eukaryote.model import GENERAL, KIND, load_model
from hmmgene.annotators.eukaryote.sequence import chunks
from hmmgene.errors import InputError
from hmmgene.io.model_file import stored_model_names
from hmmgene.sequence.genetic_codes import CODONS, genetic_code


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
    for long_piece in (10**9, 0):
        monkeypatch.setattr(annotator, "_LONG_PIECE", long_piece)
        cut = find(genome.bases)
        assert chains(cut) == chains(whole)
        assert [t.probability for t in cut] == pytest.approx(
            [t.probability for t in whole], abs=0.01
        )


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


def test_no_gene_crosses_a_gap_or_a_mask(find, genome, write_fasta, tmp_path):
    start = introns(genome.genes)[4][0] + 10
    gapped = genome.bases[:start] + "N" * 20 + genome.bases[start + 20 :]
    (tmp_path / "mask.bed").write_text(f"chr\t{start}\t{start + 20}\n")
    masked = find(write_fasta("g.fa", {"chr": genome.bases}), mask=tmp_path / "mask.bed")
    assert chains(masked) == chains(find(gapped))
    assert not any(t.start < start < t.end for t in masked)


def test_soft_masking_is_a_penalty_but_all_lower_case_is_not(find, human_dna):
    bases = human_dna[:200_000]
    plain, lower = (find(text, model="human") for text in (bases, bases.lower()))
    masked = find(bases[:100] + bases[100:].lower(), model="human")
    assert list(lower) == list(plain)
    assert 0 < sum(len(t.protein) for t in masked) < sum(len(t.protein) for t in plain)


def test_tracks_follow_the_coding_bases_of_each_strand(find, genome, write_fasta):
    results = find(write_fasta("g.fa", {"chr": genome.bases}), tracks=True)
    for strand, name in ((1, "coding.forward"), (-1, "coding.reverse")):
        truth = np.zeros(len(genome.bases))
        for start, end in (e for s, exons in genome.genes if s == strand for e in exons):
            truth[start:end] = 1
        assert np.abs(results.posterior("chr", name) - truth).mean() < 0.01


@pytest.mark.parametrize(
    "bases",
    ["N" * 5000, "A" * 50_000, "ATG", "ATG" + "GCC" * 60_000, "GTAG" * 20_000, "CAGGTAAGT" * 9_000],
    ids=["unknown", "one base", "tiny", "no stop", "GTAG", "splice sites"],
)
def test_awkward_sequences_give_sound_results(find, bases):
    for gene in find(bases, model="drosophila", tracks=True):
        assert 0 <= gene.probability <= 1 and "*" not in gene.protein[:-1]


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


def test_every_stored_model_finds_a_long_gene_like_its_own(find):
    names = stored_model_names(KIND)
    assert names == ["arabidopsis", "cerevisiae", "drosophila", "elegans", "human", "pombe"]
    rng = np.random.default_rng(0)
    for name in names:
        usage = (
            load_model(name).tables.coding[2].reshape(64, 64).sum(0) * ~genetic_code(1).is_stop[:64]
        )
        codons = "".join(rng.choice(CODONS, 1500, p=usage / usage.sum()))
        left, right = ("".join(rng.choice(list("AACGTT"), 2000)) for _ in range(2))
        genes = find(f"{left}CAAAATG{codons}TAA{right}", model=name)
        assert max(len(gene.protein) for gene in genes) > 1200


def test_a_model_with_a_wrong_shape_is_refused(find, trained, tmp_path):
    model = load_model(trained[0])
    damaged = replace(model, tables=model.tables._replace(content=model.tables.content[:2]))
    (tmp_path / "model.npz").write_bytes(damaged.to_bytes())
    with pytest.raises(InputError, match="damaged model"):
        find("ACGT" * 100, model=tmp_path / "model.npz")
