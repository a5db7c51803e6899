import numpy as np
import pytest

from hmmgene.hmm import (
    HMM,
    HSMM,
    Categorical,
    Gaussian,
    ImpossibleSequenceError,
    ObservationError,
    gamma_durations,
)


def sparse_row(rng, size):
    row = rng.dirichlet(np.ones(size)) * rng.permutation([0, *[1] * (size - 1)]) + (size == 1)
    return row / row.sum()


def segmentations(model, x, before=None):
    """Each list of (state, length) that explains x, with its probability."""
    entering = model.start if before is None else model.transitions[before]
    for (state, index), chance in np.ndenumerate(model.durations[:, : len(x)]):
        length = index + 1
        weight = entering[state] * model.emission.probabilities[state, x[:length]].prod()
        if length == len(x):
            last = model.durations[state, index:].sum() if model.censored else chance
            yield [(state, length)], weight * last
        elif weight * chance:
            for rest, more in segmentations(model, x[length:], state):
                yield [(state, length), *rest], weight * chance * more


@pytest.mark.parametrize("seed", range(30))
def test_agreement_with_enumeration(seed):
    rng = np.random.default_rng(seed)
    start, moves, table = sparse_row(rng, 3), *([sparse_row(rng, 3) for _ in "abc"] for _ in "ab")
    durations = [sparse_row(rng, size) for size in (1, 3, 4)]
    model = HSMM(start, moves, Categorical(table), durations, censored=seed % 3)
    x = model.sample(6, seed)[1] if seed % 5 else rng.integers(0, 3, 6)
    parses = [(parse, weight) for parse, weight in segmentations(model, x) if weight]
    if not (total := sum(weight for _, weight in parses)):
        for query in model.log_likelihood, model.posterior, model.viterbi, model.fit:
            with pytest.raises(ImpossibleSequenceError):
                query(x)
        with pytest.raises(ImpossibleSequenceError):
            model.fit(x, method="viterbi")
        return
    visits, lengths = np.zeros((6, 3)), np.zeros((3, 4))
    for parse, weight in parses:
        visits[np.arange(6), np.repeat(*zip(*parse, strict=True))] += weight / total
        for index, (state, length) in enumerate(parse):
            longest = 4 if model.censored and index == len(parse) - 1 else length
            options = model.durations[state, length - 1 : longest]
            lengths[state, length - 1 : longest] += weight / total * options / options.sum()
    assert model.log_likelihoods([x, [], x]) == pytest.approx(np.log([total, 1, total]))
    assert model.posteriors([x, x])[1] == pytest.approx(visits, abs=1e-12)
    best = max(weight for _, weight in parses)
    path, score = model.viterbi(x)
    assert score == pytest.approx(np.log(best))
    winners = [parse for parse, weight in parses if weight > best * (1 - 1e-9)]
    assert path.tolist() in [np.repeat(*zip(*parse, strict=True)).tolist() for parse in winners]
    fitted, used = model.fit(x, 1), lengths.sum(axis=1) > 1e-9
    assert fitted.start == pytest.approx(visits[0], abs=1e-12)
    assert fitted.durations[used] == pytest.approx(lengths[used] / lengths[used].sum(1)[:, None])
    drawn = np.eye(3)[model.sample_posterior(x, 100, seed)].mean(axis=0)
    assert drawn == pytest.approx(visits, abs=0.2)


def test_durations_of_one_make_an_ordinary_hmm():
    plain = HMM([0.3, 0.7], [[0.9, 0.1], [0.2, 0.8]], Gaussian([0, 2], [1, 1]))
    model = HSMM(plain.start, plain.transitions, plain.emission, [[1], [1]])
    sequences = [plain.sample(length, length)[1] for length in (50_000, 3, 700)]
    np.testing.assert_allclose(
        model.posterior(sequences[0]), plain.posterior(sequences[0]), atol=1e-7
    )
    for method in "baum-welch", "viterbi":
        ours, theirs = (each.fit(sequences, 2, method=method) for each in (model, plain))
        assert ours.history.log_likelihoods == pytest.approx(theirs.history.log_likelihoods)
        assert ours.transitions == pytest.approx(theirs.transitions)


@pytest.mark.parametrize("method", ["baum-welch", "viterbi"])
def test_fitting_recovers_the_durations(method):
    durations = [gamma_durations(10, 2, 25), gamma_durations(4, 1, 25)]
    truth = HSMM([0.5, 0.5], [[0, 1], [1, 0]], Gaussian([0, 4], [1, 1]), durations)
    sequences = [truth.sample(200, seed)[1] for seed in range(60)]
    start = truth.replace(durations=np.full((2, 25), 0.04), emission=Gaussian([1, 3], [2, 2]))
    fitted = start.fit(sequences, 8, method=method)
    assert fitted.durations == pytest.approx(truth.durations, abs=0.05)
    assert fitted.emission.means == pytest.approx([0, 4], abs=0.1)


def test_a_sequence_beyond_the_limit_is_refused():
    model = HSMM([1, 0], [[0, 1], [1, 0]], Categorical(np.eye(2)), [[1], [1]])
    with pytest.raises(ObservationError, match="limited to 10,000,000 steps"):
        model.posterior(np.zeros(10_000_001, np.int8))
