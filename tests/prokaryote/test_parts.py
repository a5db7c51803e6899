import re

import numpy as np
import pytest
from Bio.Seq import Seq

from hmmgene.annotators.prokaryote.candidates.evidence import Evidence, add_evidence
from hmmgene.annotators.prokaryote.candidates.orfs import (
    OPEN_END,
    OPEN_START,
    Candidates,
    GeneRules,
    find_candidates,
)
from hmmgene.annotators.prokaryote.candidates.satellites import find_satellites
from hmmgene.annotators.prokaryote.codes import Reader
from hmmgene.annotators.prokaryote.model_file import load_model
from hmmgene.annotators.prokaryote.rescoring.homologs import END, Library
from hmmgene.annotators.prokaryote.rescoring.proteins import Peptides
from hmmgene.annotators.prokaryote.rescoring.start_marks import count_stems, match_shine_dalgarno
from hmmgene.annotators.prokaryote.scoring import content, parsing, starts, structure
from hmmgene.compute.jit import kernel
from hmmgene.engines.segment.inference import posterior
from hmmgene.sequence.dna import Contigs, decode, encode
from hmmgene.sequence.genetic_codes import genetic_code
from hmmgene.sequence.layout import lay_out
from hmmgene.sequence.pieces import split


def contigs_of(*texts):
    return Contigs.from_arrays([str(i) for i in range(len(texts))], list(map(encode, texts)))


def random_dna(rng, length, letters="ACGT"):
    return "".join(rng.choice(list(letters), length))


def candidates_by_hand(strand, code):
    """The bases of every possible gene on one strand."""
    for start in range(len(strand)):
        codons = re.findall("...", strand[start:])
        residues = [code.translate(encode(codon)) for codon in codons]
        ends = "*" in residues
        gene = "".join(codons[: residues.index("*") + 1] if ends else codons)
        if gene[:3] in ("ATG", "GTG", "TTG") and len(gene) >= (90 if ends else 60):
            yield gene
        if start < 3 and len(gene) >= 60:
            yield gene


@pytest.mark.parametrize("seed", range(6))
def test_the_scan_finds_every_candidate(seed):
    rng = np.random.default_rng(seed)
    texts = [random_dna(rng, length, "ACGTGCGC") for length in (400, 61, 250)]
    code, layout = genetic_code((11, 4)[seed % 2]), lay_out(contigs_of(*texts))
    found = find_candidates(layout, code, GeneRules())
    spelt = [decode(layout.bases[start:end]) for start, end in zip(*found[:2], strict=True)]
    strands = [*texts, *(str(Seq(text).reverse_complement()) for text in texts)]
    assert sorted(spelt) == sorted(gene for s in strands for gene in candidates_by_hand(s, code))


@pytest.mark.parametrize("seed", range(20))
def test_a_circle_opens_at_its_first_rotation(seed):
    rng = np.random.default_rng(seed)
    text = random_dna(rng, rng.integers(10, 30), "AC") * rng.integers(1, 3)
    pieces = split(contigs_of(text), True, None, flank=0)
    opened = decode(pieces.bases[pieces.starts[0] : pieces.ends[0]])
    assert opened == min(text[i:] + text[:i] for i in range(len(text)))


def test_content_is_the_best_coding_class_against_the_best_intergenic_one(bacterial_dna):
    layout, model = lay_out(contigs_of(bacterial_dna[:900])), load_model(None)
    found = find_candidates(layout, genetic_code(11), GeneRules())
    table, priors = model.scorer(11).content, model.class_priors(layout, np.arange(1))
    expected = []
    for start, end in zip(*found[:2], strict=True):
        codons = layout.codons[start : end - 3 : 3].astype(int)
        sums = table[:, codons[:-1] * content.SYMBOLS + codons[1:]].sum(1, dtype=float)
        coding, intergenic = (sums.transpose(1, 0, 2).reshape(2, -1) + priors).max(1)
        expected.append(coding - intergenic)
    assert content.score_content(layout, found, table, priors) == pytest.approx(expected, abs=1e-3)


def test_pruning_leaves_the_probabilities_alone(bacterial_dna):
    layout, model = lay_out(contigs_of(bacterial_dna[:100_000])), load_model(None)

    reader = Reader.of(layout, model, GeneRules())
    parse = reader.read(11)[0].parse
    pruned = dict(zip(zip(*parse.found[:2], strict=True), parse.probability, strict=True))
    found, scorer = find_candidates(layout, genetic_code(11), GeneRules()), model.scorer(11)
    group = reader.priors.argmax(1)[found.piece]
    terms = starts.score_starts(layout, found.start, group, scorer.starts)
    lengths = zip(found.end - found.start, found.edges, strict=True)
    scores = parsing.CONTENT_WEIGHT * content.score_content(
        layout, found, scorer.content, reader.priors
    )
    scores += [structure.length_score.py_func(*each, scorer.mean_length) for each in lengths]
    scores += parsing.start_scores(terms) * (found.edges & OPEN_START == 0)
    scores += scorer.stop_scores[group] * (found.edges & OPEN_END == 0)
    sites, site = structure.lattice(layout, found, scores)
    probability = posterior(sites, scorer.spacing.grammar).probability[site]
    exact = dict(zip(zip(*found[:2], strict=True), probability, strict=True))
    assert len(pruned) < len(exact) / 3
    assert max(abs(pruned.get(gene, 0) - p) for gene, p in exact.items()) < 0.03


def test_recoding_keeps_the_proteins():
    old, new = genetic_code(11), genetic_code(4)
    pairs = np.random.default_rng(0).random((1, 64, 64))
    pairs[:, old.is_stop[:-1]] = pairs[:, :, old.is_stop[:-1]] = 0
    moved = content.recoded(pairs, old, new)
    for residue in set(old.residues) - {"*", "X"}:
        before, after = (np.array(list(code.residues[:-1])) == residue for code in (old, new))
        assert moved[:, after].sum() == pytest.approx(pairs[:, before].sum())


@pytest.mark.parametrize("unit", [1, 5, 6, 23, 171])
def test_a_satellite_is_found_on_both_strands(unit):
    rng = np.random.default_rng(unit)
    repeat = np.array(list((random_dna(rng, unit) * 3000)[:3000]))
    changed = rng.random(len(repeat)) < 0.02
    repeat[changed] = rng.choice(list("ACGT"), changed.sum())
    layout = lay_out(contigs_of(random_dna(rng, 2000) + "".join(repeat) + random_dna(rng, 1000)))
    start = layout.starts[0] + 2000
    expected = [[start, start + 3000], [layout.size - start - 3000, layout.size - start]]
    assert find_satellites(layout) == pytest.approx(np.array(expected), abs=45)


def test_ordinary_dna_and_amplified_genes_are_no_satellites(bacterial_dna):
    assert np.diff(find_satellites(lay_out(contigs_of(bacterial_dna)))).sum() < 0.005 * len(
        bacterial_dna
    )
    assert not len(find_satellites(lay_out(contigs_of(bacterial_dna[5000:5540] * 12))))


def test_an_rna_gene_costs_each_candidate_for_the_bases_that_they_share():
    layout = lay_out(contigs_of(random_dna(np.random.default_rng(0), 5000, "ACGTGCGC")))
    found = find_candidates(layout, genetic_code(11), GeneRules())
    rna = np.array([[900, 2400], [2450, 2525], [4000, 4010]])
    scores = np.zeros(len(found.end), np.float32)
    add_evidence(Evidence.gather(layout, rna), found, scores)
    left, right, _ = found.forward_span(layout)
    shared = (np.minimum(right[:, None], rna[:, 1]) - np.maximum(left[:, None], rna[:, 0])).clip(0)
    assert scores == pytest.approx(-0.2 * (shared.sum(1) - 24).clip(0), abs=1e-3)
    assert 0 < np.count_nonzero(scores) < len(scores)


def test_a_homolog_gets_the_score_of_its_alignment():
    rng, scores = np.random.default_rng(0), load_model(None).networks.library.substitutions
    proteins = rng.integers(0, 20, (50, 18), np.uint8)
    ended = np.pad(proteins, [(0, 0), (0, 1)], constant_values=END)
    library = Library(np.append(np.uint8(END), ended), scores)
    queries = np.array([proteins[0], proteins[49], rng.integers(0, 20, 18, np.uint8)])
    queries[:, [9, 14]] = 0
    starts, whole = np.arange(3) * 18, np.zeros(3, np.uint8)
    genes = Candidates(0 * starts, np.full(3, 81), 0 * starts, whole)
    first, last, stranger = library.best_scores(
        Peptides(queries.ravel(), starts, starts + 18), genes
    )
    assert [first, last] == scores[queries[:2], proteins[[0, 49]]].sum(1).tolist()
    assert stranger < 30


@kernel
def binding_site(bases, start):
    return match_shine_dalgarno(bases, start)


def test_the_longest_match_to_shine_dalgarno_is_found():
    rng = np.random.default_rng(0)
    for _ in range(300):
        upstream = random_dna(rng, 30, "AAGGGTC")
        matches = [
            (length, -(30 - spacer - length - first), -first, spacer)
            for first in range(7)
            for length in range(1, 8 - first)
            for spacer in range(3, 16)
            if upstream[:-spacer].endswith("AGGAGGT"[first : first + length])
        ]
        length, _, first, spacer = max(matches)
        assert binding_site(encode(upstream + "ATG"), 30) == (-first, length, spacer)


@kernel
def stems_around(bases, centre):
    return count_stems(bases, centre)


def test_a_hairpin_has_stems():
    arm = "GCCGTAG"
    hairpin = "A" * 30 + arm + "AAAA" + str(Seq(arm).reverse_complement()) + "A" * 30
    fours, fives, _ = stems_around(encode(hairpin), 39)
    assert (fours, fives) == (4, 3)
    assert stems_around(encode("A" * 78), 39) == (0, 0, 0)
