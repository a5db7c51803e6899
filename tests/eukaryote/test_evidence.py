"""Genes with evidence, on a simulated genome whose genes are known exactly."""

import json
import re
from itertools import pairwise

import numpy as np
import pytest
from Bio.Seq import reverse_complement, translate

import hmmgene
from hmmgene.annotators.eukaryote.evidence.profiles import PointCounts, SpanCounts
from hmmgene.annotators.eukaryote.finder import Finder
from hmmgene.annotators.eukaryote.model import load_model
from hmmgene.cli.main import main
from hmmgene.sequence.dna import Contigs, encode
from training import evidence as fitting
from training.evidence_lessons import Stretch, lessons
from training.evidence_simulation import Gene

SIGNS = {1: "+", -1: "-"}


def introns(exons):
    return [(before[1], after[0]) for before, after in pairwise(exons)]


def junction_rows(genes, reads=40, contig="chr"):
    spans = [intron for _, exons in genes for intron in introns(exons)]
    return "".join(f"{contig}\t{start}\t{end}\t.\t{reads}\n" for start, end in spans)


def transcript_rows(name, strand, exons, depth=40):
    names = f'gene_id "{name}"; transcript_id "{name}"; cov "{depth}";'
    return "".join(
        f"chr\tStringTie\texon\t{start + 1}\t{end}\t.\t{SIGNS[strand]}\t.\t{names}\n"
        for start, end in exons
    )


def widened(exons, left, right):
    exons = [list(exon) for exon in exons]
    exons[0][0] -= left
    exons[-1][1] += right
    return exons


def chain(transcript):
    return transcript.strand, tuple(exon[:2] for exon in transcript.exons)


def mirrored(genes, size):
    return [(-s, tuple((size - b, size - a) for a, b in exons[::-1])) for s, exons in genes]


@pytest.fixture
def annotate(tmp_path, trained):
    def run(bases, *texts, **options):
        contigs = bases if isinstance(bases, dict) else {"chr": bases}
        (tmp_path / "g.fa").write_text("".join(f">{n}\n{b}\n" for n, b in contigs.items()))
        paths = [tmp_path / f"evidence{number}" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        options = {"mode": "eukaryote", "model": trained[0], "hints": paths, **options}
        return list(hmmgene.find_genes(tmp_path / "g.fa", **options).spliced_genes)

    return run


def firsts(genes):
    return [gene.transcripts[0] for gene in genes]


def test_junctions_rescue_a_model_of_another_species(annotate, genome):
    plain = annotate(genome.bases, model="human")
    guided = annotate(genome.bases, junction_rows(genome.genes), model="human")
    assert genome.f1(firsts(guided)) > genome.f1(firsts(plain)) + 0.05
    assert all(t.support is None for t in firsts(plain))
    for transcript in (t for t in firsts(guided) if chain(t) in genome.genes):
        assert transcript.support == (len(transcript.exons) - 1, None, None)


def test_proteins_do_too(annotate, genome):
    rows = re.sub(r"(?m)(Parent=.*)$", r"\1;Identity=0.8", genome.gff3())
    plain, guided = (firsts(annotate(genome.bases, *each, model="human")) for each in ([], [rows]))
    assert genome.f1(guided) > genome.f1(plain) + 0.05
    assert {t.support.protein for t in guided if chain(t) in genome.genes} == {1}


@pytest.mark.parametrize("reads", [1, 500])
def test_junk_junctions_do_no_harm(annotate, genome, reads):
    rng = np.random.default_rng(reads)
    donors, acceptors = (
        np.array([match.start() for match in re.finditer(pair, genome.bases)])
        for pair in ("GT", "AG")
    )
    starts = rng.choice(donors[donors < acceptors[-1] - 2000], 300)
    ends = acceptors[acceptors.searchsorted(starts + rng.integers(40, 2000, 300))] + 2
    junk = "".join(f"chr\t{a}\t{b}\t.\t{reads}\n" for a, b in zip(starts, ends, strict=True))
    plain, guided = (genome.f1(firsts(annotate(genome.bases, *each))) for each in ([], [junk]))
    assert guided >= plain - 0.02


def test_a_contig_without_evidence_is_called_as_without_hints(annotate, genome):
    contigs = {"bare": genome.bases[:30_003], "chr": genome.bases}
    hints = junction_rows(genome.genes)
    plain, guided, alone = (
        annotate(contigs),
        annotate(contigs, hints),
        annotate(genome.bases, hints),
    )
    bare = [[t for t in firsts(genes) if t.contig == "bare"] for genes in (plain, guided)]
    assert list(map(chain, bare[0])) == list(map(chain, bare[1])) != []
    for without, with_hints in zip(*bare, strict=True):
        assert with_hints.probability == pytest.approx(without.probability, abs=0.01)
    assert [gene for gene in guided if gene.contig == "chr"] == alone


@pytest.mark.parametrize("flip", [False, True])
def test_utrs_end_where_assembled_transcripts_do_and_may_be_spliced(annotate, genome, flip):
    bases, genes = genome.bases, genome.genes
    mrnas = [(strand, tuple(map(tuple, widened(exons, 43, 67)))) for strand, exons in genes]
    # The first gene gets an intron to the left of its coding sequence.
    strand, exons = mrnas[0]
    at, motif = exons[0][0], "GTAG" if strand == 1 else "CTAC"
    bases = bases[: at - 150] + motif[:2] + bases[at - 148 : at - 2] + motif[2:] + bases[at:]
    mrnas[0] = strand, ((at - 231, at - 150), *exons)
    if flip:
        genes, mrnas = mirrored(genes, len(bases)), mirrored(mrnas, len(bases))
        bases = reverse_complement(bases)
    rows = "".join(transcript_rows(f"t{n}", *mrna) for n, mrna in enumerate(mrnas))
    called = {chain(t): t for t in firsts(annotate(bases, rows))}
    assert genes[0] in called and len(called.keys() & set(genes)) > 0.9 * len(genes)
    for gene, (_, exons) in zip(genes, mrnas, strict=True):
        if transcript := called.get(gene):
            assert tuple(part[1:3] for part in hmmgene.features.whole_exons(transcript)) == exons
            assert transcript.support.coverage == pytest.approx(40, abs=1)


def test_without_strands_utrs_stop_short_of_the_neighbours(annotate, genome):
    everywhere = f"chr\tw2h\tep\t1\t{len(genome.bases)}\t0\t.\t.\tsrc=W;mult=20\n"
    called = firsts(annotate(genome.bases, everywhere, junction_rows(genome.genes)))
    assert any(t.left_utr and t.right_utr for t in called)
    assert all(a.span.end <= b.start and a.end <= b.span.start for a, b in pairwise(called))


@pytest.mark.parametrize("flip", [False, True])
def test_a_second_acceptor_with_many_reads_gives_an_isoform(annotate, genome, flip):
    bases, genes = genome.bases, genome.genes
    exons = next(e for s, e in genes if s == 1 and len(e) > 2 and (e[0][1] - e[0][0]) % 3 == 0)
    at = exons[1][0]
    bases = bases[:at] + "CAGCAG" + bases[at + 6 :]  # an acceptor one codon further on, and another
    both = [(1, exons), (1, (exons[0], (at + 3, exons[1][1]), *exons[2:]))]
    if flip:
        genes, both = mirrored(genes, len(bases)), mirrored(both, len(bases))
        bases = reverse_complement(bases)
    hints = junction_rows(genes) + junction_rows(both[1:], reads=30)
    (gene,) = (gene for gene in annotate(bases, hints) if len(gene.transcripts) > 1)
    first, second = gene.transcripts
    assert {chain(first), chain(second)} == set(both)
    assert (first.name, second.name) == (f"{gene.id}.t1", f"{gene.id}.t2")
    assert first.probability >= second.probability
    for each in gene.transcripts:
        coding = "".join(bases[start:end] for start, end, *_ in each.exons)
        assert each.nucleotides == (reverse_complement(coding) if flip else coding)
        assert each.protein == translate(each.nucleotides)
    assert [exon.phase for exon in first.exons] == [exon.phase for exon in second.exons]


@pytest.mark.parametrize("inner_strand", [1, -1])
def test_a_gene_inside_an_intron_is_called_with_its_host(annotate, genome, inner_strand):
    strand, host = next(g for g in genome.genes if g[0] == 1 and len(g[1]) == 4)
    _, guest = next(g for g in genome.genes if g[0] == inner_strand and len(g[1]) == 3)
    at, insert = host[1][1] + 15, genome.bases[guest[0][0] - 200 : guest[-1][1] + 200]
    bases = genome.bases[:at] + insert + genome.bases[at:]

    def moved(exons):
        return tuple((a, b) if a < at else (a + len(insert), b + len(insert)) for a, b in exons)

    shift = at + 200 - guest[0][0]
    inner = inner_strand, tuple((start + shift, end + shift) for start, end in guest)
    genes = [inner, *((s, moved(exons)) for s, exons in genome.genes)]
    called = {chain(gene.transcripts[0]): gene for gene in annotate(bases, junction_rows(genes))}
    assert called[inner].attributes["nested_in"] == called[strand, moved(host)].id


def test_the_summary_counts_the_hints_used_and_the_genes_supported(tmp_path, genome, trained):
    (tmp_path / "g.fa").write_text(f">chr\n{genome.bases}\n")
    (tmp_path / "j.bed").write_text(junction_rows(genome.genes))
    words = [
        "genes",
        tmp_path / "g.fa",
        "-o",
        tmp_path,
        "--mode",
        "eukaryote",
        "--model",
        trained[0],
    ]
    assert main([*map(str, words), "--hints", str(tmp_path / "j.bed")]) == 0
    summary = json.loads((tmp_path / "g.genes.json").read_text())
    given = sum(len(exons) - 1 for _, exons in genome.genes)
    assert summary["evidence"]["files"][0]["read"] == {"junctions": given}
    assert summary["counts"]["intron_hints"] == given
    assert 0.95 < summary["statistics"]["used_hints_share"] <= 1
    assert 0.6 < summary["statistics"]["supported_share"] < 1  # genes without introns have none


def test_profiles_equal_sums_over_each_base():
    rng = np.random.default_rng(0)
    for count in (0, 1, 30):
        starts, counts = rng.integers(1, 80, count), rng.integers(1, 9, count)
        ends, low = starts + rng.integers(1, 20, count), rng.integers(0, 90, 50)
        high, bases = low + rng.integers(1, 20, 50), np.arange(110)[:, None]
        across, at = ((starts <= bases) & (bases < ends)) @ counts, (starts == bases) @ counts
        spans, windows = SpanCounts(starts, ends, counts), list(map(slice, low, high))
        assert (spans.at(low) == across[low]).all()
        assert spans.mean(low, high) == pytest.approx([across[w].mean() for w in windows])
        occupied = [(across[w] > 0).mean() for w in windows]
        assert spans.occupied().mean(low, high) == pytest.approx(occupied)
        assert PointCounts(starts, counts).between(low, high).tolist() == [
            at[w].sum() for w in windows
        ]


def test_the_gradient_of_the_fit_is_that_of_its_loss(genome, monkeypatch):
    monkeypatch.setattr(fitting, "_MATTERS", 0)
    rng, contigs = np.random.default_rng(0), Contigs.from_arrays(["c"], [encode(genome.bases)])
    stretch = Stretch(contigs, [Gene(s, [list(exons)]) for s, exons in genome.genes], [], None)
    (lesson,) = lessons(stretch, Finder(load_model("general")), 1, rng)
    exons = fitting.Learner(
        [fitting.exon_columns(lesson)], list(lesson.described.evidence), 16, rng
    )
    introns = fitting.Learner([lesson.described.intron_inputs], [], 16, rng)
    _, gradients = fitting.loss_and_gradients(lesson, exons, introns)
    for weights, gradient in zip([*exons.perceptron, *introns.perceptron], gradients, strict=True):
        step, losses = 1e-3 * gradient / np.linalg.norm(gradient), []
        for change in (step, -2 * step):
            weights += change
            losses.append(fitting.loss_and_gradients(lesson, exons, introns)[0])
        weights += step
        assert (losses[0] - losses[1]) / 2e-3 == pytest.approx(np.linalg.norm(gradient), rel=0.05)
