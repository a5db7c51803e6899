"""The even sample and the two-strand layout."""

from dataclasses import replace

import numpy as np
import pytest

from hmmgene.sequence.dna import UNKNOWN, Contigs, decode, reverse_complement
from hmmgene.sequence.genetic_codes import codon_indices
from hmmgene.sequence.sampling import even_sample, lot
from hmmgene.sequence.strands import both_strands


def random_contigs(seed, count=40):
    rng = np.random.default_rng(seed)
    arrays = [rng.integers(0, 4, rng.integers(5, 3000), np.uint8) for _ in range(count)]
    arrays[0] = np.concatenate([arrays[0], np.full(30, UNKNOWN, np.uint8), arrays[1]])
    return arrays


def batch(arrays):
    return Contigs.from_arrays([f"c{index}" for index in range(len(arrays))], arrays)


@pytest.mark.parametrize("circular", [False, True])
@pytest.mark.parametrize("limit", [10_000, 10**9])
def test_sample_ignores_order_strand_rotation_and_batches(circular, limit):
    arrays = random_contigs(1)
    rng = np.random.default_rng(2)
    others = [arrays[index] for index in rng.permutation(len(arrays))]
    others = [reverse_complement(each) if rng.random() < 0.5 else each for each in others]
    others = [np.roll(each, 7 * circular) for each in others]
    one = even_sample([batch(arrays)], 400, limit, circular=circular)
    other = even_sample([batch(others[:9]), batch(others[9:])], 400, limit, circular=circular)
    assert len(one) > 20
    assert list(map(decode, one)) == list(map(decode, other))


def test_sample_is_bounded_and_spread_over_the_input():
    rng = np.random.default_rng(3)
    halves = [rng.choice(np.uint8(pair), 500_000) for pair in ([0, 3], [1, 2])]
    sample = even_sample([batch([np.concatenate(halves)])], 500, 200_000)
    assert len(sample.bases) == pytest.approx(200_250, abs=250)
    assert np.isin(sample.bases, (1, 2)).mean() == pytest.approx(0.5, abs=0.08)
    assert np.mean([lot(window) < 0.25 for window in random_contigs(4, 1000)]) == pytest.approx(
        0.25, abs=0.05
    )


def test_insertions_change_only_their_own_windows():
    rng = np.random.default_rng(7)
    genome = rng.integers(0, 4, 400_000, np.uint8)
    strain = np.insert(genome, rng.integers(len(genome), size=5), 0)
    one, other = (even_sample([batch([bases])], 2000, 10**9) for bases in (genome, strain))
    unchanged = set(map(decode, one)) & set(map(decode, other))
    assert len(unchanged) >= len(one) - 10 > 200
    in_order = [[w for w in map(decode, sample) if w in unchanged] for sample in (one, other)]
    assert in_order[0] == in_order[1]


@pytest.mark.parametrize("circular", [False, True])
def test_lower_case_follows_its_bases(circular):
    contigs = batch(random_contigs(5))
    contigs = replace(contigs, lower_case=np.isin(contigs.bases, (1, 2)))
    sample = even_sample([contigs], 400, 20_000, circular=circular)
    assert sample.lower_case.tolist() == np.isin(sample.bases, (1, 2)).tolist()


def test_second_half_mirrors_the_first():
    contigs = batch(random_contigs(6, 5))
    strands = both_strands(contigs.bases, contigs.offsets[:-1], contigs.offsets[1:], padding=9)
    expected = [*contigs, *map(reverse_complement, list(contigs)[::-1])]
    for start, end, bases in zip(*strands.bounds_on_both_strands(), expected, strict=True):
        assert decode(strands.bases[start - 9 : end + 9]) == "N" * 9 + decode(bases) + "N" * 9
        assert strands.codons[start : end - 2 : 3].tolist() == codon_indices(bases).tolist()
    strong = strands.mirrored_values(np.isin(contigs.bases, (1, 2)), contigs.offsets[:-1])
    assert strong.tolist() == np.isin(strands.bases, (1, 2)).tolist()
