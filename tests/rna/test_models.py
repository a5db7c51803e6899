"""The searches against plain versions of themselves, and the training against known answers."""

from itertools import pairwise

import numpy as np
import pytest

from hmmgene.annotators.rna.model import INTERCEPT, stored_model
from hmmgene.annotators.rna.rrna import profiles
from hmmgene.annotators.rna.words import WORD, Words, find_words
from hmmgene.compute.networks import logistic
from hmmgene.sequence.dna import UNKNOWN, Contigs
from hmmgene.sequence.layout import lay_out
from training.rna_calibration import ANNOTATED_SHARE, regress
from training.rna_profiles import fit_profile


def laid_out(*contigs):
    layout = lay_out(Contigs.from_arrays(["c"] * len(contigs), contigs))
    return layout.bases, layout.starts, layout.ends


def mutated(gene, rng, substitutions, indels):
    gene = np.where(rng.random(len(gene)) < substitutions, rng.integers(0, 4, len(gene)), gene)
    gene = np.delete(gene, rng.integers(10, len(gene) - 10, indels))
    places = rng.integers(10, len(gene) - 10, indels)
    return np.insert(gene, places, rng.integers(0, 4, indels)).astype(np.uint8)


def test_words_are_found_on_both_strands():
    rng = np.random.default_rng(1)
    shares = [0.245] * 4 + [0.02]
    contigs = [rng.choice(5, size, p=shares).astype(np.uint8) for size in (3000, 10, 500)]
    bases, starts, ends = laid_out(*contigs)
    sets = [np.append(rng.integers(0, 4**WORD, 100_000), 0) for _ in range(2)]
    windows = np.lib.stride_tricks.sliding_window_view(bases, WORD)
    words = np.where(windows.max(axis=1) < UNKNOWN, windows @ 4 ** np.arange(WORD)[::-1], -1)
    for wanted, hits in zip(sets, find_words(bases, starts, ends, Words.of(*sets)), strict=True):
        expected = np.flatnonzero(np.isin(words, wanted))
        assert len(expected) > 100
        assert hits.position.tolist() == expected.tolist()
        assert hits.word.tolist() == words[expected].tolist()
        assert all(hits.piece_start <= expected) and all(expected + WORD <= hits.piece_end)


def whole_alignment_score(gene, match, gaps):
    """Viterbi's algorithm over every cell, from both first to both last positions."""
    any_path, deleting = np.full((2, len(gene) + 1), -np.inf)
    any_path[0] = 0
    for column, (before, after) in enumerate(pairwise(gaps)):
        opened = any_path + before[profiles.DELETE_EDGE]
        deleting = np.maximum(opened, deleting) + before[profiles.DELETE]
        matched = np.append(-np.inf, any_path[:-1] + match[column, gene])
        inserting = np.full(len(gene) + 1, -np.inf)
        for base in range(1, len(gene) + 1):
            extended = inserting[base - 1] + after[profiles.INSERT_EXTEND]
            inserting[base] = max(matched[base - 1] + after[profiles.INSERT_OPEN], extended)
        any_path = np.max([matched, deleting + after[profiles.DELETE_EDGE], inserting], axis=0)
    return matched[-1]


@pytest.mark.parametrize("seed", range(5))
def test_extending_a_seed_finds_the_best_alignment(seed):
    model = stored_model()
    columns = model.rrna.bounds[1]
    match, gaps = model.rrna.match[:columns], model.rrna.gaps[: columns + 1]
    gene = mutated(match.argmax(axis=1), np.random.default_rng(seed), 0.03, 2)
    bases, starts, ends = laid_out(gene)
    _, seeds = find_words(bases, starts, ends, model.words)
    [found] = [a for a in profiles.find_alignments(bases, seeds, model.rrna) if a.profile == 0]
    assert (found.start, found.end) == (starts[0], ends[0])
    assert found.score == whole_alignment_score(gene, match, gaps)


@pytest.mark.parametrize("name", ["trna", "mitochondrial_trna", "tmrna"])
def test_grammars_are_probability_distributions(name):
    grammar = getattr(stored_model(), name)
    assert np.exp2(grammar.scores[:, :4, :4]).mean(axis=2) == pytest.approx(1, abs=1e-5)
    for bounds in grammar.first_variant:
        for part in filter(len, np.split(np.exp2(grammar.prior), bounds)[1:-1]):
            assert part.sum() == pytest.approx(1, abs=1e-5)


def test_a_profile_recovers_the_ancestor_of_its_genes():
    rng = np.random.default_rng(2)
    ancestor = rng.integers(0, 4, 300)
    profile = fit_profile([mutated(ancestor, rng, 0.15, 3) for _ in range(25)])
    assert profile.bases.argmax(axis=1).tolist() == ancestor.tolist()


def test_calibration_recovers_known_weights_from_incomplete_labels():
    rng = np.random.default_rng(3)
    scores = rng.uniform(10, 60, 20_000)
    is_annotated = rng.random(len(scores)) < ANNOTATED_SHARE * logistic(0.25 * scores - 8)
    examples = [({"score": s}, label) for s, label in zip(scores, is_annotated, strict=True)]
    weights = regress(examples, {INTERCEPT: -12.0, "score": 0.4})
    assert weights == pytest.approx({INTERCEPT: -8, "score": 0.25}, rel=0.05)
