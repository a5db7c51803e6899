from itertools import pairwise, product

import numpy as np
import pytest
from numpy import logaddexp

from hmmgene.engines.position.inference import Chain, Computed, Lookup, Trellis


def random_rows(rng, shape, zeros):
    rows = rng.random(shape) * (rng.random(shape) >= zeros)
    rows[..., 0] += rows.sum(axis=-1) == 0
    return rows / rows.sum(axis=-1, keepdims=True)


def trellis_of(chain, logs, offsets=None):
    offsets = offsets if offsets is not None else [0, len(logs)]
    return Trellis(chain, Computed(logs.__getitem__), offsets, alone=True)


def score(chain, logs, path):
    steps = chain.log_transitions[path[:-1], path[1:]].sum()
    return chain.log_start[path[0]] + steps + logs[np.arange(len(path)), path].sum()


def reference(chain, logs):
    """The textbook recursions: likelihood, filter, posterior, transition counts, best score."""
    moves, ahead, back = chain.log_transitions, np.empty_like(logs), np.zeros_like(logs)
    ahead[0] = best = chain.log_start + logs[0]
    for t in range(1, len(logs)):
        ahead[t] = logaddexp.reduce(ahead[t - 1, :, None] + moves) + logs[t]
        back[-t - 1] = logaddexp.reduce(moves + logs[-t] + back[-t], axis=1)
        best = (best[:, None] + moves).max(axis=0) + logs[t]
    total = logaddexp.reduce(ahead[-1])
    pairs = np.exp(ahead[:-1, :, None] + moves + (logs + back)[1:, None] - total).sum(axis=0)
    filtered = np.exp(ahead - logaddexp.reduce(ahead, axis=1, keepdims=True))
    return total, filtered, np.exp(ahead + back - total), pairs, best.max()


def assert_matches_reference(chain, logs, tolerance):
    total, filtered, posterior, pairs, best = reference(chain, logs)
    trellis = trellis_of(chain, logs)
    assert trellis.log_likelihoods()[0] == pytest.approx(total, rel=1e-10)
    np.testing.assert_allclose(trellis.filter().probability, filtered, atol=tolerance)
    np.testing.assert_allclose(trellis.posterior().probability, posterior, atol=tolerance)
    streamed = np.concatenate(list(trellis.stream().map(lambda _, piece: piece)))
    np.testing.assert_allclose(streamed, posterior, atol=tolerance)
    summary = trellis.summarise(lambda _, piece: piece.sum(axis=0), sum, counts=True)
    for found, expected in zip(summary[1:], (posterior.sum(0), posterior[0], pairs), strict=True):
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
    path, scores = trellis.viterbi()
    assert [scores[0], score(chain, logs, path)] == pytest.approx([best, best], rel=1e-10)
    assert score(chain, logs, trellis.sample(np.random.default_rng(0)).states) > -np.inf


@pytest.mark.parametrize("seed", range(40))
def test_engine_and_reference_agree_with_enumeration(seed):
    rng = np.random.default_rng(seed)
    states, length = rng.choice([1, 2, 5]), rng.integers(1, 6)
    chain = Chain(random_rows(rng, states, 0.3), random_rows(rng, (states, states), 0.4))
    logs = rng.normal(size=(length, states)) * (1000 if seed % 2 else 1)
    logs[rng.random(logs.shape) < 0.15] = -np.inf
    paths = np.array(list(product(range(states), repeat=length)))
    scores = np.array([score(chain, logs, path) for path in paths])
    total, trellis = logaddexp.reduce(scores), trellis_of(chain, logs)
    assert trellis.log_likelihoods()[0] == pytest.approx(total)
    assert trellis.viterbi().scores[0] == pytest.approx(scores.max())
    if total == -np.inf:
        assert np.isfinite(trellis.posterior().probability).all()
        return
    visits, pairs = np.zeros_like(logs), np.zeros((states, states))
    for path, weight in zip(paths, np.exp(scores - total), strict=True):
        visits[np.arange(length), path] += weight
        np.add.at(pairs, (path[:-1], path[1:]), weight)
    assert reference(chain, logs)[2] == pytest.approx(visits, abs=1e-11)
    assert reference(chain, logs)[3] == pytest.approx(pairs, abs=1e-11)
    assert_matches_reference(chain, logs, 1e-11)


def sticky(states, leave):
    return np.eye(states) * (1 - leave) + leave / states


@pytest.mark.parametrize(
    ("transitions", "spread"),
    [
        (random_rows(np.random.default_rng(0), (7, 7), 0.0), 1.0),
        (random_rows(np.random.default_rng(0), (13, 13), 0.7), 1.0),
        (sticky(3, 1e-2), 0.2),
        (sticky(2, 1e-9), 0.01),
        (sticky(6, 1e-6), 0.02),
        (np.eye(3), 0.01),
        (np.eye(3), 10.0),
        (np.roll(np.eye(5), 1, axis=1), 0.02),
        (np.array([[0.999, 0.001, 0], [0, 0.999, 0.001], [0, 0, 1]]), 3.0),
    ],
    ids=[
        "dense",
        "sparse",
        "sticky",
        "slow",
        "slow and wide",
        "stuck",
        "far apart",
        "periodic",
        "left to right",
    ],
)
def test_chunks_join_exactly(transitions, spread):
    rng = np.random.default_rng(1)
    chain = Chain(random_rows(rng, len(transitions), 0.0), transitions)
    logs = rng.normal(-1, spread, (9001, len(transitions)))
    logs[3000:5500] = 0.0
    assert_matches_reference(chain, logs, 1e-7)


def test_a_short_sequence_of_many_states_is_cut_exactly():
    rng = np.random.default_rng(4)
    chain = Chain(random_rows(rng, 65, 0.0), sticky(65, 0.05))
    assert_matches_reference(chain, rng.normal(size=(601, 65)), 1e-8)


def test_a_misleading_run_up_is_caught():
    # The rare third state only shows in evidence from long before, and long after, each cut.
    chain = Chain([0.5, 0.5, 1e-3], [[0.5, 0.5, 0], [0.5, 0.5, 0], [0, 0, 1]])
    logs = np.random.default_rng(0).normal(0, 1e-3, (9000, 3))
    assert_matches_reference(chain, logs, 1e-7)


@pytest.mark.parametrize("leave", [0.3, 1e-7])
def test_neighbours_and_threads_change_no_bit(leave):
    rng = np.random.default_rng(2)
    offsets = np.cumsum([0, 5, 0, 90_000, *rng.integers(0, 300, 40), 5000, 1, 70_000])
    table, codes = rng.normal(-1, 0.05, (4, 9)), rng.integers(0, 4, offsets[-1])
    chain = Chain(np.full(9, 1 / 9), sticky(9, leave))

    def results(codes, offsets, threads):
        trellis = Trellis(chain, Lookup(table, codes.__getitem__), offsets, threads)
        return trellis.log_likelihoods(), *trellis.posterior(), *trellis.viterbi()

    alone = [results(codes[a:b], [0, b - a], 1) for a, b in pairwise(offsets)]
    for threads in (1, 3):
        for index, together in enumerate(results(codes, offsets, threads)):
            assert np.array_equal(together, np.concatenate([parts[index] for parts in alone]))


def test_sampled_paths_follow_the_posterior():
    rng = np.random.default_rng(3)
    chain = Chain(random_rows(rng, 3, 0.0), random_rows(rng, (3, 3), 0.3))
    logs, copies = rng.normal(size=(3, 3)), 20_000
    trellis = trellis_of(chain, np.tile(logs, (copies, 1)), np.arange(copies + 1) * 3)
    drawn = trellis.sample(rng).states.reshape(-1, 3) @ [9, 3, 1]
    scores = np.array([score(chain, logs, np.array(path)) for path in product(range(3), repeat=3)])
    expected = np.exp(scores - logaddexp.reduce(scores))
    assert np.bincount(drawn, minlength=27) / copies == pytest.approx(expected, abs=0.012)


def test_likelihood_stays_exact_over_a_hundred_million_positions():
    def zeros(where):
        return np.zeros(where.stop - where.start if isinstance(where, slice) else len(where), "i4")

    evidence = Lookup(np.log([[0.25, 0.25]]), zeros)
    trellis = Trellis(Chain([0.5, 0.5], sticky(2, 0.5)), evidence, [0, 10**8])
    assert trellis.log_likelihoods()[0] == pytest.approx(1e8 * np.log(0.25), rel=1e-11)


def test_evidence_of_the_wrong_size_is_refused():
    chain = Chain([0.5, 0.5], sticky(2, 0.5))
    for evidence in (
        Lookup(np.zeros((2, 2)), np.array([0, 2]).__getitem__),
        Lookup(np.zeros((2, 2)), np.array([0, -1]).__getitem__),
        Computed(np.zeros((2, 3)).__getitem__),
        Computed(np.zeros((1, 2)).__getitem__),
    ):
        with pytest.raises(ValueError, match="row"):
            Trellis(chain, evidence, [0, 2]).log_likelihoods()


def left_to_right(states):
    moves = np.eye(states) * 0.999 + np.eye(states, k=1) * 0.001
    moves[-1, -1] = 1
    return Chain(np.eye(states)[0], moves)


@pytest.mark.parametrize("states", [2, 11])
def test_states_that_fall_far_behind_for_good_need_no_logarithms(states, monkeypatch):
    rng = np.random.default_rng(5)
    logs = rng.normal(size=(6000, states))
    logs[np.arange(6000), np.arange(6000) * states // 6000] += 1.5
    assert_matches_reference(left_to_right(states), logs, 1e-7)
    monkeypatch.delattr("hmmgene.engines.position.inference.Logs")
    trellis = trellis_of(left_to_right(states), logs)
    assert trellis.log_likelihoods() == pytest.approx(trellis.posterior().log_likelihoods)


@pytest.mark.parametrize("states", [2, 11])
@pytest.mark.parametrize("lead", [150, 185, 197, 600])
def test_a_state_that_comes_back_from_far_behind_is_exact(states, lead):
    # The later states first gain `lead` nats, which the first one then just wins back.
    logs = np.zeros((6000, states))
    logs[:2000, 0], logs[2000:, 1:] = -lead / 2000, -(lead + 5) / 4000
    assert_matches_reference(left_to_right(states), logs, 1e-7)
