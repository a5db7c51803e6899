from itertools import pairwise

import numpy as np
import pytest

from hmmgene.engines.segment import inference as segment
from hmmgene.engines.segment.lattice import TERMINAL, UNBOUNDED, Durations, Grammar, Link, Sites

KINDS = 3


def random_grammar(rng):
    slopes = rng.normal(-0.2, 0.2, KINDS)
    links = []
    for source in range(KINDS):
        for target in rng.choice(KINDS, 3):
            scores = rng.normal(size=rng.integers(2, 5))
            scores[:-1][rng.random(len(scores) - 1) < 0.2] = -np.inf
            slope = slopes[source] if rng.random() < 0.6 else None
            durations = Durations(int(rng.integers(-2, 3)), scores, slope)
            links.append(Link(source, int(target), durations, rng.normal()))
    return Grammar(links, KINDS)


def random_sites(rng, size):
    right = np.cumsum(rng.integers(0, 3, size))
    closes, opens = rng.integers(TERMINAL, KINDS, (2, size), np.int32)
    closes[0] = opens[-1] = TERMINAL
    earliest = np.where(rng.random(size) < 0.3, right - rng.integers(0, 9, size), UNBOUNDED)
    score = np.where(rng.random(size) < 0.1, -np.inf, rng.normal(size=size))
    left = right - rng.integers(0, 3, size)
    return Sites(closes, opens, left, right, earliest, score, np.array([0, size]))


def steps(sites, grammar, before, after):
    """Each link that joins two sites, with the slot of its length and its score."""
    length = sites.left[after] - sites.right[before]
    is_staggered = (
        sites.left[before] < sites.left[after] and sites.right[before] < sites.right[after]
    )
    if length < 0 and not is_staggered:
        return
    for index, (source, target, durations, score) in enumerate(grammar.links):
        slot, size = length - durations.shortest, len(durations.scores)
        if (source, target) != (sites.opens[before], sites.closes[after]):
            continue
        if sites.right[before] < sites.earliest[after] or slot < 0:
            continue
        if slot < size:
            yield index, slot, score + durations.scores[slot]
        elif durations.tail_slope is not None:
            excess = slot - size + 1
            yield index, size, score + durations.scores[-1] + excess * durations.tail_slope


def all_paths(sites, grammar):
    def extend(path, used, score):
        if sites.opens[path[-1]] == TERMINAL and score > -np.inf:
            yield path, used, score
        for site in range(path[-1] + 1, len(sites.score)):
            for link, slot, gain in steps(sites, grammar, path[-1], site):
                total = score + gain + sites.score[site]
                yield from extend([*path, site], [*used, (link, slot)], total)

    for first in np.flatnonzero(sites.closes == TERMINAL):
        yield from extend([first], [], sites.score[first])


@pytest.mark.parametrize("seed", range(60))
def test_engine_agrees_with_enumeration(seed):
    rng = np.random.default_rng(seed)
    grammar, sites = random_grammar(rng), random_sites(rng, 13)
    paths = list(all_paths(sites, grammar))
    result, best = segment.posterior(sites, grammar), segment.viterbi(sites, grammar)
    total = np.logaddexp.reduce([-np.inf, *(score for _, _, score in paths)])
    assert result.log_totals[0] == pytest.approx(total)

    visits, pairs = np.zeros(13), np.zeros((13, 13))
    lengths = [np.zeros(len(link.durations.scores) + 1) for link in grammar.links]
    for path, used, score in paths:
        weight = np.exp(score - total)
        visits[path] += weight
        for pair, (link, slot) in zip(pairwise(path), used, strict=True):
            pairs[pair] += weight
            lengths[link][slot] += weight
    assert result.probability == pytest.approx(visits, abs=1e-12)
    assert result.link_counts == pytest.approx([counts.sum() for counts in lengths], abs=1e-12)
    for link, counts in zip(grammar.links, lengths, strict=True):
        assert result.length_counts(link.durations) == pytest.approx(counts, abs=1e-12)
    before, after = np.indices(pairs.shape).reshape(2, -1)
    joint = result.predecessor_probability(before, after) * result.probability[after]
    assert joint == pytest.approx(pairs.ravel(), abs=1e-12)

    path, _, score = max(paths, key=lambda path: path[2], default=([], [], -np.inf))
    assert best.sites.tolist() == path
    assert best.scores[0] == pytest.approx(score)


def test_pieces_are_independent_and_threads_change_nothing():
    rng = np.random.default_rng(1)
    grammar = random_grammar(rng)
    parts = [random_sites(rng, 400) for _ in range(200)]
    columns = map(np.concatenate, zip(*(part[:-1] for part in parts), strict=True))
    sites = Sites(*columns, np.arange(201) * 400)
    alone = np.concatenate([segment.posterior(part, grammar).probability for part in parts])
    paths = [segment.viterbi(part, grammar).sites + 400 * i for i, part in enumerate(parts)]
    for threads in (1, 3):
        assert np.array_equal(segment.posterior(sites, grammar, threads).probability, alone)
        assert np.array_equal(segment.viterbi(sites, grammar, threads).sites, np.concatenate(paths))


def test_probabilities_stay_exact_over_a_billion_positions():
    size, kind = 200_000, np.zeros(200_000, np.int32)
    closes, opens = kind.copy(), kind.copy()
    closes[0] = opens[-1] = TERMINAL
    position = np.arange(size) * 5000
    bounds = np.full(size, UNBOUNDED)
    sites = Sites(closes, opens, position, position, bounds, np.ones(size), np.array([0, size]))
    grammar = Grammar([Link(0, 0, Durations(0, np.zeros(1), -0.1))], 1)
    # Every path has the same total length, so each inner site is an independent coin.
    inner = segment.posterior(sites, grammar).probability[1:-1]
    assert inner == pytest.approx(np.e / (1 + np.e), abs=1e-4)
