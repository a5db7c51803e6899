import re

import numpy as np
import pytest
from Bio.Seq import Seq

from hmmgene.annotators.prokaryote.candidates.orfs import GeneRules, find_candidates
from hmmgene.annotators.prokaryote.model import starting_model
from hmmgene.annotators.prokaryote.sampling import sample_windows
from hmmgene.annotators.prokaryote.scoring import content, parsing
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
    layout, model = lay_out(contigs_of(bacterial_dna[:900])), starting_model(None)
    found = find_candidates(layout, genetic_code(11), GeneRules())
    table, priors = model.scorer(11).content, model.class_priors(layout)
    expected = []
    for start, end in zip(*found[:2], strict=True):
        codons = layout.codons[start : end - 3 : 3].astype(int)
        sums = table[:, codons[:-1] * content.SYMBOLS + codons[1:]].sum(1, dtype=float)
        coding, intergenic = (sums.transpose(1, 0, 2).reshape(2, -1) + priors).max(1)
        expected.append(coding - intergenic)
    assert content.score_content(layout, found, table, priors) == pytest.approx(expected, abs=1e-3)


def test_pruning_leaves_the_probabilities_alone(bacterial_dna, monkeypatch):
    layout, model = lay_out(contigs_of(bacterial_dna[:100_000])), starting_model(None)
    found = find_candidates(layout, genetic_code(11), GeneRules())

    def probabilities():
        parse = parsing.parse(layout, found, model.scorer(11), model.class_priors(layout))
        return dict(zip(zip(*parse.found[:2], strict=True), parse.probability, strict=True))

    pruned = probabilities()
    monkeypatch.setattr(parsing.pruning, "hopeful", lambda _, kept, *__: np.arange(len(kept.end)))
    exact = probabilities()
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


def test_a_sample_is_bounded_and_even():
    batches = [contigs_of(*[base * 500] * 100) for base in "ACGT"]
    sample = sample_windows(batches, False, None, window=100, limit=8000)
    assert len(sample.bases) == 8000
    assert np.bincount(sample.bases) == pytest.approx([2000] * 4, abs=200)
