"""Uneven positions must mean the same as missing observations in between."""

import numpy as np
import pytest

from hmmgene import hmm
from hmmgene.hmm import HMM, Spaced

MODELS = [
    HMM([0.3, 0.7], [[0.99, 0.01], [0.03, 0.97]], hmm.Gaussian([0, 2], [1, 1])),
    HMM([1, 0, 0], [[0.9, 0.1, 0], [0, 0.95, 0.05], [0.02, 0, 0.98]], hmm.Poisson([1, 4, 9])),
]


def thinned(model, count, seed):
    """A sequence at uneven positions, and the same one with every step."""
    positions = np.append(0, np.random.default_rng(seed).geometric(0.2, count - 1).cumsum())
    x = model.sample(positions[-1] + 1, seed)[1]
    full = np.ma.masked_all(len(x))
    full[positions] = x[positions]
    return Spaced(positions + 1000, x[positions]), full, positions


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("count", [1, 40, 6000])
def test_inference_equals_that_with_missing_steps(model, count):
    spaced, full, seen = thinned(model, count, 0)
    posterior = model.posterior(full)[seen]
    assert model.log_likelihood(spaced) == pytest.approx(model.log_likelihood(full))
    assert model.posterior(spaced) == pytest.approx(posterior, abs=1e-8)
    assert np.concatenate(list(model.posterior_pieces(spaced))) == pytest.approx(
        posterior, abs=1e-8
    )
    assert model.pairwise_posterior(spaced).sum(axis=1) == pytest.approx(posterior[1:], abs=1e-8)
    assert model.filter(spaced) == pytest.approx(model.filter(full)[seen], abs=1e-8)
    assert model.predict_observations(spaced, 2) == pytest.approx(
        model.predict_observations(full, 2)
    )


@pytest.mark.parametrize("model", MODELS)
def test_a_step_of_fitting_equals_that_with_missing_steps(model):
    spaced, full, _ = zip(*(thinned(model, count, count) for count in (300, 5000)), strict=True)
    found, expected = model.fit(spaced, 1), model.fit(full, 1)
    assert found.start == pytest.approx(expected.start)
    assert found.transitions == pytest.approx(expected.transitions)
    assert found.emission.expectations() == pytest.approx(expected.emission.expectations())
    by_paths = model.fit(spaced, 2, method="viterbi")
    assert by_paths.transitions == pytest.approx(model.transitions, abs=0.04)


def test_the_best_path_and_drawn_paths_follow_the_powers_of_the_transitions():
    model, x = MODELS[0], Spaced([5, 6, 90], [0.3, 1.4, 1.2])
    densities = np.exp(model.emission.log_likelihoods(np.array(x.observations)))
    parts = (
        model.start * densities[0],
        model.n_step(1) * densities[1],
        model.n_step(84) * densities[2],
    )
    joint = np.einsum("a,ab,bc->abc", *parts).ravel()
    path, score = model.viterbi(x)
    assert (path @ [4, 2, 1], score) == (joint.argmax(), pytest.approx(np.log(joint.max())))
    drawn = np.bincount(model.sample_posterior(x, 10_000, 0) @ [4, 2, 1], minlength=8)
    assert drawn / 10_000 == pytest.approx(joint / joint.sum(), abs=0.015)


def test_a_huge_gap_forgets_the_state():
    model = MODELS[0]
    assert model.posterior(Spaced([0, 10**15], [9.0, None]))[1] == pytest.approx(model.stationary())


@pytest.mark.parametrize("positions", [[1, 1], [2, 1], [0, 0.5], [0], ["a", "b"], [0, np.nan]])
def test_bad_positions_are_refused(positions):
    with pytest.raises(hmm.ObservationError, match="positions"):
        Spaced(positions, [1, 2])
