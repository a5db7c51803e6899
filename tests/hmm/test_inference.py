import tracemalloc
from itertools import product

import numpy as np
import pytest
from hmmlearn import hmm as peer

from hmmgene import hmm
from hmmgene.hmm import (
    HMM,
    Categorical,
    DnaContext,
    Gaussian,
    GaussianMixture,
    ImpossibleSequenceError,
    LogLikelihoods,
    Poisson,
)

START, MOVES = [0.6, 0.4], [[0.7, 0.3], [0.4, 0.6]]
WEATHER = HMM(
    START,
    MOVES,
    Categorical([[0.1, 0.4, 0.5], [0.6, 0.3, 0.1]], ["walk", "shop", "clean"]),
    ["Rainy", "Sunny"],
)


def rows(rng, *shape):
    values = rng.random(shape) * (rng.random(shape) > 0.3)
    values[..., -1] += 0.05
    return values / values.sum(axis=-1, keepdims=True)


@pytest.mark.parametrize("seed", range(20))
def test_every_query_agrees_with_enumeration(seed):
    rng = np.random.default_rng(seed)
    count, length = rng.choice([2, 5]), 4
    model = HMM(rows(rng, count), rows(rng, count, count), Categorical(rows(rng, count, 3)))
    x, table = model.sample(length, seed)[1], model.emission.probabilities
    joint = np.zeros((count,) * (length + 2))
    for path in product(range(count), repeat=length + 2):
        steps = model.transitions[path[:-1], path[1:]].prod()
        joint[path] = model.start[path[0]] * steps * table[path[:length], x].prod()

    def marginal(*steps):
        return np.einsum(joint, range(length + 2), steps) / joint.sum()

    assert model.log_likelihood(x) == pytest.approx(np.log(joint.sum()))
    assert model.posterior(x) == pytest.approx(np.array([marginal(t) for t in range(length)]))
    pairs = np.array([marginal(t, t + 1) for t in range(length - 1)])
    assert model.pairwise_posterior(x) == pytest.approx(pairs)
    ahead = np.array([marginal(length), marginal(length + 1)])
    assert model.predict_states(x, 2) == pytest.approx(ahead)
    assert model.predict_observations(x, 2) == pytest.approx(ahead @ table)
    filtered = [model.posterior(x[: t + 1])[-1] for t in range(length)]
    assert model.filter(x) == pytest.approx(np.array(filtered))
    assert model.posterior_path(x).tolist() == model.posterior(x).argmax(axis=1).tolist()
    paths, (path, score) = joint.sum(axis=(-2, -1)), model.viterbi(x)
    assert [paths[*path], np.exp(score)] == pytest.approx([paths.max()] * 2)
    drawn = np.zeros_like(paths)
    np.add.at(drawn, tuple(model.sample_posterior(x, 5000, seed).T), 1 / 5000)
    assert drawn == pytest.approx(paths / paths.sum(), abs=0.03)
    assert not drawn[paths == 0].any()


FULL = [[[1.0, 0.5], [0.5, 2.0]], [[1.0, -0.3], [-0.3, 0.5]]]
MEANS = [[0.0, 0.0], [0.3, 0.1]]
TABLE = [[0.3, 0.3, 0.4], [0.31, 0.29, 0.4]]
MIXED = [[0.3, 0.7], [0.5, 0.5]], [MEANS, [[1.0, 1.0], [0.0, -1.0]]], [FULL, FULL]
PLAIN = {"covars_prior": 0, "covars_weight": 0}
FAMILIES = {
    "categorical": (Categorical(TABLE), peer.CategoricalHMM, {}, ["emissionprob_"]),
    "diagonal": (Gaussian(MEANS, [[1, 2], [1, 3]]), peer.GaussianHMM, PLAIN, ["means_", "covars_"]),
    "full": (
        Gaussian(MEANS, FULL),
        peer.GaussianHMM,
        PLAIN | {"covariance_type": "full"},
        ["means_", "covars_"],
    ),
    "mixture": (
        GaussianMixture(*MIXED),
        peer.GMMHMM,
        {"n_mix": 2, "covariance_type": "full"},
        ["weights_", "means_", "covars_"],
    ),
    "poisson": (Poisson([[1.0, 300.0], [1.1, 301.0]]), peer.PoissonHMM, {}, ["lambdas_"]),
}


@pytest.mark.parametrize("leave", [0.2, 1e-7])
@pytest.mark.parametrize("family", FAMILIES)
def test_long_sequences_agree_with_hmmlearn(family, leave):
    emission, kind, options, names = FAMILIES[family]
    model = HMM(START, [[1 - leave, leave], [leave, 1 - leave]], emission)
    x = model.replace(transitions=[[0.999, 0.001], [0.001, 0.999]]).sample(40_000, 0)[1]
    other = kind(2, init_params="", n_iter=1, implementation="scaling", **options)
    other.startprob_, other.transmat_ = model.start.copy(), model.transitions.copy()
    for theirs, ours in zip(names, emission.per_state, strict=True):
        setattr(other, theirs, getattr(emission, ours).copy())
    column = x.reshape(len(x), -1)
    assert model.log_likelihood(x) == pytest.approx(other.score(column), rel=1e-10)
    np.testing.assert_allclose(model.posterior(x), other.predict_proba(column), atol=1e-7)
    assert model.viterbi(x)[1] == pytest.approx(other.decode(column)[0], rel=1e-10)
    fitted = model.fit([x[:30_000], x[30_000:]], iterations=1)
    other.fit(column, [30_000, 10_000])
    assert fitted.start == pytest.approx(other.startprob_, abs=1e-7)
    assert fitted.transitions == pytest.approx(other.transmat_, rel=1e-5)
    # hmmlearn takes a mixture's covariances about the old means, and we about the new ones.
    for theirs, ours in list(zip(names, emission.per_state, strict=True))[:2]:
        expected = other._covars_ if theirs == "covars_" else getattr(other, theirs)
        assert getattr(fitted.emission, ours) == pytest.approx(expected, rel=1e-5, abs=1e-8)


def test_names_numbers_and_containers_are_interchangeable():
    expected = WEATHER.log_likelihood([0, 1, 2])
    assert expected == pytest.approx(np.log(0.033612))
    forms = [["walk", "shop", "clean"], ("walk", 1, "clean"), np.array(["walk", "shop", "clean"])]
    forms += [range(3), [[0], [1], [2]], [0.0, 1.0, 2.0], np.arange(6)[::2] // 2]
    forms += [np.arange(3, dtype=kind) for kind in ("u1", "i2", "u8", ">i4", "f4")]
    assert [WEATHER.log_likelihood(x) for x in forms] == [expected] * len(forms)
    assert WEATHER.state_names(WEATHER.viterbi(forms[0])[0]) == ["Sunny", "Rainy", "Rainy"]
    assert WEATHER.stationary() == pytest.approx([4 / 7, 3 / 7])
    assert WEATHER.n_step(10**18) == pytest.approx(np.array([[4 / 7, 3 / 7]] * 2))


def test_numbers_as_names_are_never_read_as_codes():
    die = HMM([1], [[1]], Categorical([[0.5, 0.3, 0.2]], [1, 2, 3]))
    assert die.log_likelihood(np.array([1, 3])) == pytest.approx(np.log(0.1))
    x = die.sample(5000, 0)[1]
    assert set(x) == {1, 2, 3}
    assert die.fit(x).emission.probabilities[0] == pytest.approx([0.5, 0.3, 0.2], abs=0.03)


def test_a_missing_observation_is_summed_out():
    total = np.logaddexp.reduce([WEATHER.log_likelihood([0, x, 2]) for x in range(3)])
    assert WEATHER.log_likelihood(["walk", None, "clean"]) == pytest.approx(total)
    assert WEATHER.log_likelihood(np.ma.masked_less([0, -1, 2], 0)) == pytest.approx(total)
    pair = HMM(START, MOVES, Gaussian(MEANS, FULL))
    first = HMM(START, MOVES, Gaussian([0.0, 0.3], [1.0, 1.0]))
    expected = first.log_likelihood([0.5, None, 2.0])
    assert pair.log_likelihood([[0.5, None], None, [2.0, None]]) == pytest.approx(expected)
    hidden = np.ma.masked_equal([[0.5, 9], [9, 9], [2.0, 9]], 9)
    assert pair.log_likelihoods([hidden, list(hidden)]) == pytest.approx([expected] * 2)
    assert WEATHER.log_likelihood([0, np.ma.masked, 2]) == pytest.approx(total)
    masked = np.ma.masked_invalid([0.5, np.nan, 2.0])
    assert first.log_likelihoods([masked, masked]) == pytest.approx([expected] * 2)
    assert first.posterior([None, None]) == pytest.approx(np.array([START, first.start @ MOVES]))


def test_empty_sequences_have_probability_one():
    for model in WEATHER, HMM(START, MOVES, Gaussian(MEANS, FULL)):
        assert model.log_likelihood([]) == model.viterbi([])[1] == 0
        assert model.posterior([]).shape == model.filter([]).shape == (0, 2)
        assert model.predict_states([])[0] == pytest.approx(START)
        assert len(model.sample(0)[1]) == len(model.posterior_path([])) == 0


def test_a_matrix_of_log_likelihoods_stands_for_an_emission():
    x = WEATHER.sample(6000, 0)[1]
    logs = np.log(WEATHER.emission.probabilities.T[x]) - 5000
    direct, before = HMM(START, MOVES, LogLikelihoods(2)), logs.copy()
    assert direct.posterior(logs) == pytest.approx(WEATHER.posterior(x))
    expected = WEATHER.fit(x, 2, frozen=["emissions"]).transitions
    assert direct.fit(logs, 2).transitions == pytest.approx(expected)
    assert np.array_equal(logs, before)


def test_a_state_far_behind_can_still_win():
    model = HMM([0.5, 0.5], np.eye(2), Gaussian([0.0, 100.0], [1.0, 1.0]))
    x = [0.0] * 5 + [100.0] * 6
    assert model.posterior(x) == pytest.approx(np.array([[0, 1]] * 11))
    assert model.pairwise_posterior(x)[:, 1, 1] == pytest.approx(1)
    online = model.online_filter()
    assert [online.update([value])[0, 1] for value in x][-3:] == pytest.approx([0, 0.5, 1])
    assert online.log_likelihood == pytest.approx(model.log_likelihood(x))


def test_filtering_in_pieces_keeps_the_context():
    rng = np.random.default_rng(0)
    model = HMM(START, MOVES, DnaContext(rng.dirichlet(np.ones(4), (2, 64))))
    x, online = "".join(rng.choice(list("ACGT" * 9 + "N"), 9000)), model.online_filter()
    pieces = [online.update(piece) for piece in (x[:1], x[1:2], "", x[2:5000], x[5000:])]
    assert np.concatenate(pieces) == pytest.approx(model.filter(x))
    assert online.log_likelihood == pytest.approx(model.log_likelihood(x))


def test_a_refused_piece_leaves_the_filter_unchanged():
    online = HMM([0.5, 0.5], np.eye(2), Categorical(np.eye(2))).online_filter()
    online.update([0, 0])
    with pytest.raises(ImpossibleSequenceError, match="position 3"):
        online.update([0, 1])
    assert online.update([0]).tolist() == [[1, 0]]


@pytest.mark.parametrize("past", ["", "A", "ACG", "ACNT"])
def test_dna_context_is_a_distribution_and_predicts_exactly(past):
    rng = np.random.default_rng(1)
    model = HMM(START, MOVES, DnaContext(rng.dirichlet(np.ones(4), (2, 16))))
    futures = [past + "".join(word) for word in product("ACGT", repeat=3)]
    joint = np.exp(model.log_likelihoods(futures) - model.log_likelihood(past)).reshape(4, 4, 4)
    assert joint.sum() == pytest.approx(1)
    expected = np.array([np.einsum(joint, range(3), [step]) for step in range(3)])
    assert model.predict_observations(past, 3) == pytest.approx(expected)


def test_dna_is_read_as_letters_numbers_or_records():
    from Bio.Seq import Seq
    from Bio.SeqRecord import SeqRecord

    table = np.random.default_rng(2).dirichlet(np.ones(4), (1, 4))
    model = HMM([1], [[1]], DnaContext(table))
    expected = np.log(table[0, :, 0].mean() * table[0, 0, 2] * table[0, :, 3].mean())
    forms = "AGNT", "agru", list("AGNT"), [0, 2, None, 3], Seq("AGNT"), SeqRecord(Seq("AGNT"))
    assert model.log_likelihoods(forms) == pytest.approx([expected] * len(forms))
    assert [model.fit(x, 1).history.log_likelihoods[0] for x in forms] == pytest.approx(
        [expected] * 6
    )


def test_streaming_and_fitting_hold_only_a_piece_of_the_posterior():
    rng = np.random.default_rng(0)
    table = rng.dirichlet(np.ones(4), 16)
    model = HMM(np.full(16, 1 / 16), rng.dirichlet(np.ones(16), 16), Categorical(table), threads=1)
    x = rng.integers(0, 4, 2_000_000, np.uint8)
    model.fit(x[:9000], 1), list(model.posterior_pieces(x[:9000]))
    tracemalloc.start()
    model.fit(x, 1)
    total = sum(piece.sum() for piece in model.posterior_pieces(x))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == pytest.approx(len(x))
    assert peak < len(x) * 16 * 8 / 10


@pytest.mark.parametrize(
    "call",
    [
        *("log_likelihood", "filter", "posterior", "pairwise_posterior", "posterior_path"),
        *("predict_states", "predict_observations", "bic"),
    ],
)
def test_every_call_takes_threads(call):
    model = hmm.HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], hmm.Poisson([1, 4]))
    method, x = getattr(model, call), [0, 1, 5, 3]
    assert np.array_equal(method(x, threads=1), method(x))
    with pytest.raises(hmm.ModelError, match="threads"):
        method(x, threads=0)
    assert model.fit(x, 1, threads=1).viterbi(x, threads=1)[0].tolist() == [0, 0, 1, 1]


def test_the_rows_of_an_array_are_sequences():
    model = hmm.HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], hmm.Categorical([[0.5, 0.5], [0.9, 0.1]]))
    rows = model.sample(60, 0)[1].reshape(12, 5)
    assert np.array_equal(model.posteriors(rows), model.posteriors(list(rows)))
    assert np.array_equal(model.viterbi_paths(rows)[0], model.viterbi_paths(list(rows))[0])
    rows[3, 2] = 7
    with pytest.raises(hmm.ObservationError, match=r"sequence 3: .* position 2"):
        model.log_likelihoods(rows)
