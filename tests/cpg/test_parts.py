"""Each kernel against a slow, obvious version of it."""

import itertools
import re

import numpy as np
import pytest
from Bio.Seq import reverse_complement

from hmmgene.annotators.cpg import decoding, descent, network, steps
from hmmgene.annotators.cpg.classical import dense_segments
from hmmgene.annotators.cpg.repeats import RepeatFilter, find_repeats
from hmmgene.annotators.cpg.training import covered_share
from hmmgene.sequence import dna


def contigs_of(texts):
    return dna.Contigs.from_arrays([""] * len(texts), list(map(dna.encode, texts)))


def random_text(random, length, letters="ACGT"):
    return "".join(random.choice(list(letters), length))


def steps_at(positions):
    lengths = np.diff(positions, append=positions[-1]).astype(np.int32)
    return steps.Steps(None, np.array(positions), None, lengths, None)


@pytest.mark.parametrize("chunk", [97, 1 << 20])
def test_steps_join_cpgs_within_a_contig_but_not_over_gaps(monkeypatch, chunk):
    monkeypatch.setattr(steps, "_CHUNK", chunk)
    random = np.random.default_rng(0)
    fillers = ["N" * 9, "N" * 10, "A" * 3900, "A" * 4001, "R"]
    texts = [random_text(random, size) for size in random.integers(1, 60, 40)]
    texts.append("".join(random_text(random, 200) + filler for filler in fillers * 2))
    positions, lengths, offset = [], [], 0
    for text in texts:
        found = [m.start() for m in re.finditer("CG", text) if 8 <= m.start() <= len(text) - 10]
        positions += [offset + position for position in found]
        for first, last in itertools.pairwise([*found, 10**6]):
            unknown = len(re.findall("[NR]", text[first:last]))
            lengths.append(last - first if last - first <= 4000 and unknown < 10 else 0)
        offset += len(text)
    result = steps.find_steps(contigs_of(texts), 2)
    assert (result.positions.tolist(), result.lengths.tolist()) == (positions, lengths)


def test_tallies_count_what_they_are_named_for():
    random = np.random.default_rng(1)
    text = random_text(random, 2000)
    scores = random.integers(-40, 41, steps.WORDS).astype(np.int8)
    found = steps.find_steps(contigs_of([text]), 1)
    repeated = random.random(len(found.positions)) < 0.5
    tallies = steps.tally_all(found, scores, repeated)
    for step, (first, last) in enumerate(itertools.pairwise(found.positions)):
        words = [text[base - 3 : base + 4] for base in range(first + 1, last + 1)]
        pairs = [word[side : side + 2] for word in words for side in (2, 3)]
        assert tallies[step].tolist() == [
            len(words),
            sum(word[3] in "CG" for word in words),
            sum(pair in ("TG", "CA") for pair in pairs),
            sum(pair in ("AA", "TT") for pair in pairs),
            sum(int(scores[int("".join(map(str, dna.encode(word))), 4)]) for word in words),
            sum(word[2:5] in ("ACG", "CGT") for word in words),
            sum(word[2:5] in ("GCG", "CGC") for word in words),
            repeated[step : step + 2].sum(),
        ]


def test_context_averages_rings_within_each_contig():
    random = np.random.default_rng(2)
    found = steps.find_steps(contigs_of([random_text(random, n) for n in (90, 5, 5000, 300)]), 1)
    filler = np.arange(50, 58, dtype=np.float32)
    tallies = np.where(found.lengths[:, None] > 0, steps.tally_all(found), filler)
    span = range(2, len(tallies) - 3)
    table = steps.word_tallies(np.zeros(steps.WORDS, np.int8))
    context = network.read_context(found, span, table, np.zeros(len(tallies), np.bool_), filler)
    owner = np.searchsorted(found.pieces, np.arange(len(tallies)), "right")

    def average(step, others):
        own = [0 <= i < len(owner) and owner[i] == owner[step] for i in others]
        total = sum(tallies[i] if is_own else filler for i, is_own in zip(others, own, strict=True))
        bases = total[0] + 8
        return np.r_[np.log(bases / len(others)), total[1:5] / bases, total[5:] / len(others)]

    for row, step in enumerate(span):
        rings = [np.arange(*bounds) for bounds in itertools.pairwise(network.RINGS)]
        left, right = (np.hstack([average(step, step + s * r) for r in rings]) for s in (-1, 1))
        assert context.sums[row] == pytest.approx(np.r_[average(step, [step]), left + right], 1e-5)
        assert context.differences[row] == pytest.approx(left - right, abs=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_decoding_equals_the_enumeration_of_all_sets_of_islands(seed):
    random = np.random.default_rng(seed)
    positions = np.cumsum(random.choice([2, 15, 90, 350], 12))
    chosen = np.array([0, 1, 2, 3, 4, 5, 7, 9, 10])
    scores = decoding.Scores(chosen, *random.normal(0, 1, (3, len(chosen))))
    lengths = random.normal(0, 1, decoding.LONGEST - decoding.SHORTEST + 1)
    total, inside = 0, np.zeros(len(chosen))
    for flags in itertools.product([0, 1], repeat=len(chosen)):
        rows = np.flatnonzero(flags)
        score = 0
        for run in filter(len, np.split(rows, np.flatnonzero(np.diff(chosen[rows]) > 1) + 1)):
            length = min(
                positions[chosen[run[-1]] + 1] - positions[chosen[run[0]]], decoding.LONGEST
            )
            score += scores.content[run].sum() + scores.first[run[0]] + scores.last[run[-1]]
            score += lengths[length - decoding.SHORTEST] if length >= decoding.SHORTEST else -np.inf
        total, inside = total + np.exp(score), inside + np.exp(score) * np.array(flags)
    usage = decoding.decode(steps_at(positions), scores, decoding.island_grammar(lengths))
    assert usage.content == pytest.approx(inside / total, abs=1e-9)


def test_the_decoder_learns_that_islands_have_one_length():
    positions = np.arange(4001) * 30
    labels = (np.arange(4000) % 20 < 10).astype(np.float32)
    noisy = 2 * labels - 1 + np.random.default_rng(3).normal(0, 1.5, 4000)
    hidden = np.repeat(noisy[:, None], network.HIDDEN, axis=1).astype(np.float32) / 16
    chosen = np.flatnonzero(np.arange(4000) % 200 != 195)
    candidates = descent.Candidates(
        chosen, hidden[chosen], hidden[chosen], labels[chosen], np.ones(len(chosen), np.float32)
    )
    screen = np.append(np.full(network.HIDDEN, 0.5), 0).astype(np.float32)
    _, lengths = descent.fit_decoder(
        steps_at(positions), candidates, screen, np.random.default_rng(0)
    )
    assert abs(np.argmax(lengths) + decoding.SHORTEST - 300) < 50


@pytest.mark.parametrize("seed", range(10))
def test_dense_segments_are_the_maximal_scoring_ones(seed):
    lengths = np.random.default_rng(seed).choice([0, 2, 10, 10, 10, 18, 26, 26, 34, 50], 60)
    heights = np.append(0, np.cumsum(18 - lengths))
    rises = [
        (first, last)
        for first, last in itertools.combinations(range(len(heights)), 2)
        if lengths[first:last].all()
        and heights[first] < heights[first + 1 : last + 1].min()
        and heights[last] > heights[first:last].max()
    ]
    maximal = [r for r in rises if sum(o[0] <= r[0] and r[1] <= o[1] for o in rises) == 1]
    assert list(zip(*dense_segments(lengths.astype(np.int32)), strict=True)) == maximal


def test_repeats_are_dispersed_copies_on_either_strand():
    random = np.random.default_rng(4)
    unit, tandem = "ATTAGGCACGTTCAGGTA", "CCATATGACGGATTACAT"
    copies = [unit, reverse_complement(unit), unit, tandem * 9]
    text = "".join(random_text(random, 25_000) + copy for copy in copies) + "A" * 9
    found = steps.find_steps(contigs_of([text]), 1)
    held = RepeatFilter(find_repeats(found)[0]).holds(found.flanks)
    assert {text[p - 8 : p + 10] for p in found.positions[held]} == set(copies[:2])


def test_a_sequence_given_several_times_is_not_one_repeat():
    found = steps.find_steps(contigs_of([random_text(np.random.default_rng(5), 30_000)] * 5), 1)
    assert len(find_repeats(found)[0]) < 5


def test_labels_are_the_share_of_each_step_in_a_region():
    shares = covered_share(steps_at([9, 19, 39, 49, 89]), np.array([[0, 5], [30, 50], [50, 60]]))
    assert shares.tolist() == [0, 0.5, 1, 0.25, 0]


def assert_gradients(loss, arrays, gradients, step, tolerance):
    """Against central differences, along a random direction in each array."""
    random = np.random.default_rng(0)
    for array, gradient in zip(arrays, gradients, strict=True):
        old, direction = array.copy(), random.normal(size=array.shape)
        losses = []
        for sign in 1, -1, 0:
            array[...] = old + sign * step * direction
            losses.append(loss())
        expected = (losses[0] - losses[1]) / (2 * step)
        assert abs(expected) > 10 * tolerance
        assert (gradient * direction).sum() == pytest.approx(expected, rel=0.01, abs=tolerance)


def log_loss(probability, labels, weights):
    probability = probability.astype(np.float64)
    return -weights @ (labels * np.log(probability) + (1 - labels) * np.log(1 - probability))


def test_the_gradients_of_the_network():
    random = np.random.default_rng(1)

    def draw(*shape):
        return random.normal(0, 0.3, shape).astype(np.float32)

    sizes = network.SUMS, network.DIFFERENCES
    layer = network.Layer(*(draw(size, network.HIDDEN) for size in sizes), draw(network.HIDDEN))
    model = descent.Network(layer, draw(network.HIDDEN + 1))
    batch = network.Context(*(draw(50, size) for size in sizes))
    labels, weights = random.random((2, 50), np.float32)

    def loss():
        decayed = layer.sums, layer.differences, model.head[:-1]
        penalty = 0.1 / 2 * sum(np.square(array, dtype=np.float64).sum() for array in decayed)
        return log_loss(model.probability(*layer.activate(batch)), labels, weights) + penalty

    gradients = descent.network_gradients(model, batch, labels, weights, 0.1)
    assert_gradients(loss, [*layer, model.head], gradients, 3e-4, 0.01)


def test_the_gradients_of_the_decoder():
    random = np.random.default_rng(2)
    found, chosen = steps_at(np.cumsum(random.integers(5, 80, 61))), np.delete(np.arange(60), 25)
    left, right = random.normal(0, 0.3, (2, 59, network.HIDDEN)).astype(np.float32)
    batch = descent.Candidates(chosen, left, right, *random.random((2, 59), np.float32))
    heads = decoding.Heads(*random.normal(0, 0.4, (3, network.HIDDEN + 1)).astype(np.float32))
    knots = random.normal(size=7)

    def loss():
        scores = decoding.score(chosen, left, right, heads)
        grammar = decoding.island_grammar(descent.length_scores(knots))
        inside = decoding.decode(found, scores, grammar).content
        softened = descent.LABEL_NOISE + (1 - 2 * descent.LABEL_NOISE) * inside
        return log_loss(softened, batch.labels, batch.weights)

    gradients = descent.decoder_gradients(found, batch, heads, knots)
    assert_gradients(loss, [heads.content, heads.edge, knots], gradients, 1e-3, 1e-3)
